//! Every back end against a plain oracle, on seeded inputs of sizes that fit no tile.

use std::sync::{Arc, Mutex};

use super::*;
use crate::cluster::testing::assert_same_on_ranks;
use crate::maps::testing::{AREAS, NESTED_AREAS, assert_close, centers, distance};
use crate::testing::{Random, on_every_device};
use crate::{Error, Precision};

/// The definition, word for word.
fn oracle(samples: &Samples, options: IdwOptions, place: [f64; 2], left_out: Option<usize>) -> f64 {
    let mut used: Vec<(f64, f64)> = (samples.places().iter().zip(samples.values()).enumerate())
        .filter(|(index, _)| Some(*index) != left_out)
        .map(|(_, (&at, &value))| (distance(samples.geometry(), place, at), value))
        .filter(|(distance, _)| {
            options.neighborhood.radius.is_none_or(|radius| *distance <= radius)
        })
        .collect();
    used.sort_by(|a, b| a.0.total_cmp(&b.0));
    used.truncate(options.neighborhood.neighbors.unwrap_or(usize::MAX));
    match used.first() {
        None => f64::NAN,
        Some(&(0.0, value)) => value,
        Some(&(nearest, _)) => {
            let weight = |distance: f64| (nearest / distance).powf(options.power);
            used.iter().map(|&(d, value)| weight(d) * value).sum::<f64>()
                / used.iter().map(|&(d, _)| weight(d)).sum::<f64>()
        }
    }
}

/// Asks all three questions, and compares each answer within `tolerance`.
fn check(device: &Device, samples: &Samples, options: IdwOptions, grid: &Grid, tolerance: f64) {
    let context = format!("{options:?}, {} samples, {grid:?}", samples.values().len());
    let expect = |places: &[[f64; 2]]| -> Vec<f64> {
        places.iter().map(|&place| oracle(samples, options, place, None)).collect()
    };
    let mut idw = Idw::new(device, samples, options).unwrap();

    let (map, want) = (idw.map(grid).unwrap(), expect(&centers(grid)));
    assert_close(&map.values, &want, tolerance, &context);
    let known = || map.values.iter().copied().filter(|value| !value.is_nan());
    assert_eq!(map.summary.empty as usize, want.len() - known().count(), "{context}");
    assert_eq!(map.summary.min, known().reduce(f64::min), "{context}");
    assert_eq!(map.summary.max, known().reduce(f64::max), "{context}");
    let mean = known().sum::<f64>() / known().count() as f64;
    assert_close(&[map.summary.mean.unwrap_or(f64::NAN)], &[mean], tolerance, &context);

    let points: Vec<_> = centers(grid).into_iter().step_by(7).collect();
    assert_close(&idw.at(&points).unwrap(), &expect(&points), tolerance, &context);
    assert_eq!(idw.at(samples.places()).unwrap(), samples.values(), "{context}");

    let left_out = |(index, &place)| oracle(samples, options, place, Some(index));
    let want: Vec<f64> = samples.places().iter().enumerate().map(left_out).collect();
    assert_close(&idw.cross_validate().unwrap().predictions, &want, tolerance, &context);
}

/// For values up to 100.
const F64_TOLERANCE: f64 = 1e-8;
const F32_TOLERANCE: f64 = 1e-3;

fn matches_the_oracle_over_all_samples(device: &Device) {
    let mut random = Random::new(1);
    for (geometry, area) in AREAS {
        for power in [2.0, 2.0, 0.5, 3.0, 120.0] {
            let count = random.pick(&[1, 2, 31, 33, 64, 101]);
            let places = random.places(count, area.into());
            let samples = random.samples(geometry, &places);
            let grid =
                Grid::new(random.pick(&[1, 31, 67]), random.pick(&[1, 3, 70]), area).unwrap();
            let options = IdwOptions::default().power(power);
            check(device, &samples, options, &grid, F64_TOLERANCE);
            check(device, &samples, options.precision(Precision::F32), &grid, F32_TOLERANCE);
        }
    }
}

fn matches_the_oracle_over_a_few_samples(device: &Device) {
    let mut random = Random::new(8);
    for (geometry, area) in AREAS {
        for count in [1, 3, 4, 7, 8, 9] {
            let (width, height) = random.pick(&[(1, 1), (131, 3), (5, 67), (129, 65)]);
            let grid = Grid::new(width, height, area).unwrap();
            // One lies on a cell, which takes the careful path.
            let mut places = random.places(count - 1, area.into());
            places.push(grid.center(width - 1, height / 2));
            let samples = random.samples(geometry, &places);
            check(device, &samples, IdwOptions::default(), &grid, F64_TOLERANCE);
        }
    }
}

fn matches_the_oracle_in_neighbourhoods(device: &Device) {
    let mut random = Random::new(2);
    for (geometry, area) in AREAS {
        for (neighbors, reach) in [
            (Some(1), None),
            (Some(12), None),
            (Some(5), Some(0.1)),
            (None, Some(0.08)),
            (Some(150), Some(0.6)),
        ] {
            let count = random.pick(&[2, 13, 97, 301]);
            let mut places = random.places(count, area.into());
            // A tight cluster makes the tree uneven.
            let [x, y] = places[0];
            places.extend(random.places(count / 2, [x - 1e-3, y - 1e-3, x, y].into()));
            let samples = random.samples(geometry, &places);
            let [south_west, north_east] = Bounds::from(area).corners();
            let radius = reach.map(|share| share * distance(geometry, south_west, north_east));
            let options = IdwOptions::default().neighbors(neighbors).radius(radius);
            let grid = Grid::new(19, 11, area).unwrap();
            check(device, &samples, options.power(random.pick(&[1.0, 2.0])), &grid, F64_TOLERANCE);
        }
    }
}

fn cells_on_samples_get_their_values(device: &Device) {
    for (geometry, area) in AREAS {
        let grid = Grid::new(70, 5, area).unwrap();
        let places: Vec<_> = centers(&grid).into_iter().step_by(3).collect();
        let samples = Random::new(3).samples(geometry, &places);
        for (power, precision) in
            [(2.0, Precision::F64), (2.0, Precision::F32), (0.1, Precision::F64)]
        {
            let options = IdwOptions::default().power(power).precision(precision);
            let map = Idw::new(device, &samples, options).unwrap().map(&grid).unwrap();
            let on_samples: Vec<f64> = map.values.iter().copied().step_by(3).collect();
            assert_eq!(on_samples, samples.values(), "{area:?}, {options:?}");
            assert_eq!(map.summary.empty, 0);
        }
    }
}

fn ties_go_to_the_earlier_sample_and_the_radius_is_inclusive(device: &Device) {
    let lattice = Grid::new(9, 9, [-0.5, -0.5, 8.5, 8.5]).unwrap();
    let mut places = centers(&lattice);
    places.sort_by_key(|&[x, y]| (x * 31.0 + y * 17.0) as u32 % 23);
    let samples = Random::new(4).samples(Geometry::Planar, &places);
    let between = Grid::new(16, 16, [0.25, 0.25, 8.25, 8.25]).unwrap();
    for (neighbors, radius) in
        [(Some(1), None), (Some(3), None), (Some(6), None), (None, Some(5.0))]
    {
        let options = IdwOptions::default().neighbors(neighbors).radius(radius);
        check(device, &samples, options, &between, F64_TOLERANCE);
    }
}

fn mirror_images_on_the_globe_tie(device: &Device) {
    let nearest = IdwOptions::default().neighbors(1);
    for step in (0..90).step_by(7) {
        let (lon, lat) = (f64::from(step * 4 - 179), f64::from(step * 2 - 89));
        for [east, north] in [[1.0, 0.0], [-1.0, 0.0], [0.0, 0.5], [0.0, -0.5], [0.001, 0.0]] {
            let places = [[lon + east, lat + north], [lon - east, lat - north]];
            let samples = Samples::new(Geometry::LonLat, &places, &[1.0, 2.0]).unwrap();
            let found = Idw::new(device, &samples, nearest).unwrap().at(&[[lon, lat]]).unwrap();
            assert_eq!(found, [1.0], "{places:?}");
        }
    }
}

fn a_longitude_is_one_place_in_every_spelling(device: &Device) {
    let options = IdwOptions::default().power(0.1);
    for lon in [350.1, -9.9] {
        let samples = Samples::new(Geometry::LonLat, &[[lon, 10.0], [351.0, 10.0]], &[0.0, 100.0]);
        let mut idw = Idw::new(device, &samples.unwrap(), options).unwrap();
        assert_eq!(idw.at(&[[350.1, 10.0], [-9.9, 10.0]]).unwrap(), [0.0, 0.0]);
        let cell = Grid::new(1, 1, [349.6, 9.5, 350.6, 10.5]).unwrap();
        assert_eq!(idw.map(&cell).unwrap().values, [0.0]);
    }
}

fn extreme_magnitudes_change_nothing(device: &Device) {
    let mut random = Random::new(5);
    let places = random.places(40, [0.0, 0.0, 1.0, 1.0].into());
    let plain = random.samples(Geometry::Planar, &places);
    for (length, size) in [(1e-290, 1e290), (1e290, 1e-290)] {
        let places: Vec<_> = places.iter().map(|place| place.map(|it| it * length)).collect();
        let values: Vec<_> = plain.values().iter().map(|it| it * size).collect();
        let samples = Samples::new(Geometry::Planar, &places, &values).unwrap();
        for power in [2.0, 3.0] {
            // The second grid is so far off that all samples weigh the same.
            for bounds in [[0.0, 0.0, length, length], [1e299, 1e299, 1e300, 1e300]] {
                let (options, grid) =
                    (IdwOptions::default().power(power), Grid::new(9, 7, bounds).unwrap());
                check(device, &samples, options, &grid, F64_TOLERANCE * size);
                check(
                    device,
                    &samples,
                    options.precision(Precision::F32),
                    &grid,
                    F32_TOLERANCE * size,
                );
            }
        }
    }
}

fn f32_keeps_many_far_samples_beside_a_near_one(device: &Device) {
    // Each far sample weighs under half an ulp of the near one, and all of them 1e-3 of it.
    let mut places = Random::new(6).places(50_000, [0.99, 0.99, 1.0, 1.0].into());
    places.push([2e-4, 0.0]);
    let mut values = vec![100.0; 50_000];
    values.push(1.0);
    let samples = Samples::new(Geometry::Planar, &places, &values).unwrap();
    let options = IdwOptions::default().precision(Precision::F32);
    let want = oracle(&samples, options, [0.0, 0.0], None);
    let mut idw = Idw::new(device, &samples, options).unwrap();
    assert_close(&idw.at(&[[0.0, 0.0]]).unwrap(), &[want], 1e-5, "a point");
    let map = idw.map(&Grid::new(1, 1, [-1.0, -1.0, 1.0, 1.0]).unwrap()).unwrap();
    assert_close(&map.values, &[want], 1e-5, "a cell");
}

fn pieces_join_up(device: &Device) {
    let mut random = Random::new(7);
    let (geometry, area) = AREAS[2];
    let places = random.places(333, area.into());
    let (samples, grid) = (random.samples(geometry, &places), Grid::new(45, 23, area).unwrap());
    for options in [IdwOptions::default(), IdwOptions::default().neighbors(4).radius(20.0)] {
        let answers = |piece_len, slab_len| {
            let mut idw = Idw::new(device, &samples, options).unwrap();
            (idw.runner.piece_len, idw.runner.slab_len) = (piece_len, slab_len);
            let mut bands = Vec::new();
            let mut keep = |rows: &[f64]| {
                bands.push(rows.to_vec());
                Ok::<_, Error>(())
            };
            let summary = idw.map_in_bands(&grid, &mut keep).unwrap();
            assert_eq!(summary, idw.summarize(&grid).unwrap());
            let (points, validation) = (idw.at(&centers(&grid)), idw.cross_validate());
            let values = [bands.concat(), points.unwrap(), validation.unwrap().predictions];
            (bands.len(), summary, values.concat())
        };
        let (whole, parts) = (answers(1 << 20, 1 << 20), answers(200, 140));
        assert_eq!((whole.0, parts.0), (1, if device.is_cpu() { 8 } else { 11 }));
        assert_eq!(
            (whole.1.empty, whole.1.min, whole.1.max),
            (parts.1.empty, parts.1.min, parts.1.max)
        );
        assert_close(&parts.2, &whole.2, 0.0, "in pieces");
    }
}

fn ranks_change_nothing(device: &Device) {
    let (mut random, (geometry, area)) = (Random::new(7), AREAS[2]);
    let places = random.places(33, area.into());
    let (samples, grid) = (random.samples(geometry, &places), Grid::new(45, 23, area).unwrap());
    for options in [IdwOptions::default(), IdwOptions::default().neighbors(4).radius(50.0)] {
        let solver = |device: &Device| {
            let mut idw = Idw::new(device, &samples, options).unwrap();
            (idw.runner.piece_len, idw.runner.slab_len) = (300, 200);
            idw
        };
        assert_same_on_ranks(device, |device| solver(device).map(&grid));
        assert_same_on_ranks(device, |device| solver(device).summarize(&grid));
        assert_same_on_ranks(device, |device| solver(device).at(&places[..5]));
        assert_same_on_ranks(device, |device| solver(device).cross_validate());
    }
}

fn progress_is_reported_and_can_cancel(device: &Device) {
    let samples = Random::new(8).samples(Geometry::Planar, &[[0.0, 0.0], [1.0, 1.0]]);
    let grid = Grid::new(70, 70, samples.bounds()).unwrap();
    let mut idw = Idw::new(device, &samples, IdwOptions::default()).unwrap();
    let furthest = Arc::new(Mutex::new(0.0_f64));
    let seen = Arc::clone(&furthest);
    idw.on_progress(move |done| {
        let mut furthest = seen.lock().unwrap();
        *furthest = furthest.max(done);
        ControlFlow::Continue(())
    });
    idw.summarize(&grid).unwrap();
    assert_eq!(*furthest.lock().unwrap(), 1.0);
    idw.on_progress(|_| ControlFlow::Break(()));
    assert!(matches!(idw.map(&grid), Err(Error::Cancelled)));
    assert!(idw.at(&[]).unwrap().is_empty());
}

/// A solver to which any grid is worth a pyramid.
fn nesting_solver(device: &Device, samples: &Samples, options: IdwOptions) -> Idw {
    let mut idw = Idw::new(device, samples, options).unwrap();
    idw.model.samples_per_target = 1e9;
    idw
}

#[test]
fn only_a_grid_over_many_samples_gets_a_pyramid() {
    let (mut random, (geometry, area)) = (Random::new(12), AREAS[0]);
    let grid = Piece::of_grid(&Grid::new(800, 300, area).unwrap());
    let mut is_nested = |count, options, job: Piece| {
        let places = random.places(count, area.into());
        let model = Model::new(&random.samples(geometry, &places), options);
        model.pyramid(&model.rule_within(None), &job).is_some()
    };
    let plain = IdwOptions::default();
    assert!(is_nested(500, plain, grid) && is_nested(500, plain.precision(Precision::F32), grid));
    assert!(!is_nested(20, plain, grid) && !is_nested(500, plain.neighbors(400), grid));
    assert!(!is_nested(500, plain, Piece::of_samples(500)));
}

fn far_samples_are_interpolated_closely(device: &Device) {
    const CHECKED_CELLS: usize = 211;
    let mut random = Random::new(12);
    for ((geometry, area), power) in
        NESTED_AREAS.into_iter().zip([2.0, 3.0, 2.0, 0.5, 2.0, 2.0, 5.0])
    {
        let grid = Grid::new(191, 163, area).unwrap();
        let cells = Vec::from_iter(centers(&grid).into_iter().step_by(CHECKED_CELLS));
        let mut places = random.clustered_places(300, area.into());
        places.extend(cells.iter().step_by(40));
        if area[0] == -60.0 {
            let near_antipode = |&[x, y]: &[f64; 2]| [x - 179.9, 0.1 - y];
            places.extend(cells.iter().skip(1).step_by(9).map(near_antipode));
        }
        let (samples, options) =
            (random.samples(geometry, &places), IdwOptions::default().power(power));
        let got = nesting_solver(device, &samples, options)
            .map(&grid)
            .unwrap()
            .values
            .into_iter()
            .step_by(CHECKED_CELLS);
        let want = Vec::from_iter(cells.iter().map(|&it| oracle(&samples, options, it, None)));
        assert_close(&Vec::from_iter(got), &want, F64_TOLERANCE, &format!("{area:?}"));
    }
}

fn bands_share_a_pyramid(device: &Device) {
    let (mut random, (geometry, area)) = (Random::new(13), AREAS[0]);
    let places = random.clustered_places(1100, area.into());
    let (samples, grid) = (random.samples(geometry, &places), Grid::new(200, 75, area).unwrap());
    let [mut whole, mut banded] =
        [0; 2].map(|_| nesting_solver(device, &samples, IdwOptions::default()));
    (banded.runner.piece_len, banded.runner.slab_len) = (200 * 27, 200 * 11);
    // Another job's levels are not kept.
    banded.summarize(&Grid::new(200, 70, [0.0, 0.0, 2.0, 1.0]).unwrap()).unwrap();
    let map = banded.map(&grid).unwrap().values;
    assert_eq!(map, whole.map(&grid).unwrap().values);
    let want = oracle(&samples, IdwOptions::default(), grid.center(199, 74), None);
    assert_close(&map[map.len() - 1..], &[want], F64_TOLERANCE, "the last cell");
}

/// The worst case: all the weight is in two places, one of them only just far enough from a box.
#[test]
fn samples_on_the_edge_of_a_zone_are_interpolated_closely() {
    let grid = Grid::new(160, 128, [0.0, 0.0, 160.0, 128.0]).unwrap();
    for (power, separation) in [(1.0, 3.0), (2.0, 3.0), (4.0, 3.8), (9.0, 5.8)] {
        for degrees in [0.0_f64, 20.0, 45.0] {
            let (sin, cos) = degrees.to_radians().sin_cos();
            let place =
                |half_sides: f64| [80.0 + 16.0 * half_sides * cos, 80.0 + 16.0 * half_sides * sin];
            let places = [place(1.001 * separation), place(-0.999 * separation)];
            let samples = Samples::new(Geometry::Planar, &places, &[0.0, 1.0]).unwrap();
            let options = IdwOptions::default().power(power);
            let got = nesting_solver(&Device::cpu(), &samples, options).map(&grid).unwrap().values;
            let want = Vec::from_iter(
                centers(&grid).iter().map(|&it| oracle(&samples, options, it, None)),
            );
            assert_close(&got, &want, 1e-10, &format!("power {power} at {degrees}°"));
        }
    }
}

on_every_device!(
    far_samples_are_interpolated_closely,
    bands_share_a_pyramid,
    ranks_change_nothing,
    matches_the_oracle_over_all_samples,
    matches_the_oracle_over_a_few_samples,
    matches_the_oracle_in_neighbourhoods,
    cells_on_samples_get_their_values,
    ties_go_to_the_earlier_sample_and_the_radius_is_inclusive,
    mirror_images_on_the_globe_tie,
    a_longitude_is_one_place_in_every_spelling,
    extreme_magnitudes_change_nothing,
    f32_keeps_many_far_samples_beside_a_near_one,
    pieces_join_up,
    progress_is_reported_and_can_cancel,
);

fn bits_of_a_map(device: &Device, options: IdwOptions) -> Vec<u64> {
    let mut random = Random::new(9);
    let (geometry, area) = AREAS[2];
    let places = random.places(75, area.into());
    let mut idw = Idw::new(device, &random.samples(geometry, &places), options).unwrap();
    let map = idw.map(&Grid::new(190, 97, area).unwrap()).unwrap();
    map.values.into_iter().chain(map.summary.mean).map(f64::to_bits).collect()
}

#[test]
fn bits_depend_on_neither_threads_nor_schedule() {
    for options in [IdwOptions::default(), IdwOptions::default().neighbors(5)] {
        let with_threads = |count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
            pool.install(|| bits_of_a_map(&Device::cpu(), options))
        };
        assert_eq!(with_threads(1), with_threads(5));
        let with_seed = |seed| bits_of_a_map(&Device::emulated(seed, usize::MAX), options);
        assert_eq!(with_seed(1), with_seed(1000));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn threads_share_a_gpu_and_get_the_same_bits() {
    let device = Device::gpu(0).unwrap();
    let want = bits_of_a_map(&device, IdwOptions::default());
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| assert_eq!(bits_of_a_map(&device, IdwOptions::default()), want));
        }
    });
}

#[test]
fn a_full_card_is_an_error_unless_auto_chose_it() {
    fn is_send(_: &impl Send) {}
    let samples = Random::new(10).samples(Geometry::Planar, &[[0.0, 0.0], [1.0, 1.0]]);
    let grid = Grid::new(100, 100, samples.bounds()).unwrap();
    let mut idw = Idw::new(&Device::emulated(0, 10_000), &samples, IdwOptions::default()).unwrap();
    is_send(&idw);
    assert!(matches!(idw.map(&grid), Err(Error::Gpu { .. })));

    idw.backend.device = Device::auto();
    assert_eq!(idw.map(&grid).unwrap().summary.empty, 0);
    assert_eq!(idw.device().gpu_name(), None);
    assert!(idw.device().note().unwrap().contains("too little memory"));
}

#[test]
fn bad_options_and_targets_are_refused() {
    let samples = Random::new(11).samples(Geometry::LonLat, &[[0.0, 0.0]]);
    let plain = IdwOptions::default();
    for options in [
        plain.power(0.0),
        plain.power(f64::NAN),
        plain.neighbors(0),
        plain.radius(-1.0),
        plain.radius(f64::NAN),
    ] {
        assert!(Idw::new(&Device::cpu(), &samples, options).is_err(), "{options:?}");
    }
    let mut idw = Idw::new(&Device::cpu(), &samples, plain).unwrap();
    assert!(idw.at(&[[0.0, f64::NAN]]).unwrap_err().is_bad_input());
    assert!(
        idw.map(&Grid::new(4, 4, [0.0, 80.0, 1.0, 100.0]).unwrap()).unwrap_err().is_bad_input()
    );
}
