//! Grids whose far samples are interpolated, against the direct sums.

use super::*;
use crate::maps::testing::NESTED_AREAS;

on_every_device!(bands_share_a_pyramid, far_samples_are_interpolated_closely);

impl Problem {
    /// Clustered samples in an area, some of them on the cells of a grid with three levels.
    fn on_a_grid(random: &mut Random, (geometry, area): (Geometry, [f64; 4])) -> (Self, Grid) {
        let (problem, grid) =
            (Self::random(random, 5, (geometry, area)), Grid::new(163, 99, area).unwrap());
        let mut places = random.clustered_places(70, area.into());
        places.extend(centers(&grid).into_iter().step_by(CHECKED_CELLS * 200));
        (Self { samples: random.samples(geometry, &places), ..problem }, grid)
    }

    /// A solver to which any grid is worth a pyramid, if one will do.
    fn nesting_solver(&self, device: &Device) -> Kriging {
        let mut kriging = self.solver(device);
        kriging.model.samples_per_target = 1e4;
        kriging
    }

    /// Holds the maps against the estimates at the same places as points, and says whether a pyramid made them.
    fn check_nested(&self, kriging: &mut Kriging, grid: &Grid) -> bool {
        let context = format!("{:?}, {:?}, {grid:?}", self.model, self.options);
        let some = |map: Map| Vec::from_iter(map.values.into_iter().step_by(CHECKED_CELLS));
        let points = Vec::from_iter(centers(grid).into_iter().step_by(CHECKED_CELLS));
        let (got, want) = (kriging.map(grid).unwrap(), kriging.at(&points).unwrap());
        assert_close(&some(got.predictions), &want.predictions, 1e-8, &context);
        if self.options.variances {
            let (got, want) = (some(got.variances.unwrap()), want.variances.unwrap());
            assert_close(&got, &want, 1e-10 * self.model.sill(), &context);
        }
        kriging.prepare_job(Piece::of_grid(grid)).unwrap().1.is_some()
    }
}

/// One in so many.
const CHECKED_CELLS: usize = 31;

fn far_samples_are_interpolated_closely(device: &Device) {
    let mut random = Random::new(12);
    for (round, area) in NESTED_AREAS.into_iter().enumerate() {
        let (mut problem, grid) = Problem::on_a_grid(&mut random, area);
        problem.model.shape = SHAPES[[0, 2, 0, 3, 1, 1, 4][round]];
        problem.model.range = problem.model.range.max(grid.bounds().height() / 20.0);
        for variances in
            [false, true].into_iter().take(if round < 3 || device.is_cpu() { 2 } else { 1 })
        {
            problem.options.variances = variances;
            assert!(problem.check_nested(&mut problem.nesting_solver(device), &grid), "{area:?}");
        }
    }
}

fn bands_share_a_pyramid(device: &Device) {
    let (problem, grid) = Problem::on_a_grid(&mut Random::new(13), AREAS[2]);
    let (mut whole, mut banded) = (problem.nesting_solver(device), problem.nesting_solver(device));
    (banded.runner.piece_len, banded.runner.slab_len) = (163 * 27, 163 * 11);
    // Another job's levels are not kept.
    banded.summarize(&Grid::new(163, 27, [21.0, 44.0, 25.0, 45.0]).unwrap()).unwrap();
    let [whole, banded] = [&mut whole, &mut banded].map(|it| it.map(&grid).unwrap());
    assert_eq!(banded.predictions.values, whole.predictions.values);
    assert_eq!(banded.variances.unwrap().values, whole.variances.unwrap().values);
}

#[test]
fn variances_are_nested_only_where_that_is_quicker_and_fits() {
    let (mut random, area) = (Random::new(15), [0.0, 0.0, 1000.0, 1000.0]);
    let even = random.places(1000, area.into());
    let town = [&even[..200], &random.places(800, [400.0, 400.0, 420.0, 420.0].into())].concat();
    let mut band_rows = |places: &[[f64; 2]], model, [width, height]: [u32; 2]| {
        let model =
            Model::new(&random.samples(Geometry::Planar, places), model, Default::default());
        let bounds = [0.0, 0.0, 1000.0, 1000.0 * f64::from(height) / f64::from(width)];
        let grid = Piece::of_grid(&Grid::new(width as usize, height as usize, bounds).unwrap());
        far_field::plan(&model, Magnification::default(), &grid).map(|it| it.band_rows)
    };
    let spherical = VariogramModel::new(Shape::Spherical, 0.5, 1.0, 300.0);
    assert_eq!(band_rows(&even, spherical, [100, 100]), None);
    assert_eq!(band_rows(&town, spherical, [700, 700]), None);
    // Lower bands keep the levels small, unless one row of boxes is too much.
    assert!(band_rows(&even, spherical, [1024, 1024]).is_some_and(|rows| rows < 1024));
    assert_eq!(band_rows(&even, spherical, [1_000_000, 64]), None);
}

#[test]
fn huge_weights_do_not_magnify_the_error_of_interpolating() {
    let (mut random, (geometry, area)) = (Random::new(14), AREAS[0]);
    let (places, grid) = (random.places(100, area.into()), Grid::new(320, 120, area).unwrap());
    let samples = random.samples(geometry, &places);
    for variances in [false, true] {
        let is_nested = [1e-1, 1e-3, 1e-9].map(|nugget| {
            let model = VariogramModel::new(Shape::Gaussian, nugget, 1.0, 1.0);
            let options = KrigingOptions::default().variances(variances);
            let problem = Problem { samples: samples.clone(), model, options };
            problem.check_nested(&mut problem.nesting_solver(&Device::cpu()), &grid)
        });
        assert_eq!(is_nested, [true, true, false]);
    }
}
