//! Variograms on every device against a loop over all pairs, and fits against known models.

use nalgebra::{DMatrix, DVector};

use super::*;
use crate::maps::testing::{AREAS, assert_close, distance};
use crate::testing::{Random, on_every_device};

/// `counts` says whether the pair with this offset is wanted.
fn oracle(
    samples: &Samples,
    values: &[f64],
    lags: usize,
    cutoff: f64,
    counts: impl Fn([f64; 2]) -> bool,
) -> Vec<Lag> {
    let (mut bins, places) = (vec![(0, 0.0, 0.0); lags], samples.places());
    for (i, j) in (0..places.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let h = distance(samples.geometry(), places[i], places[j]);
        if h <= cutoff && counts([0, 1].map(|axis| places[i][axis] - places[j][axis])) {
            let bin = &mut bins[(h * lags as f64 / cutoff).ceil() as usize - 1];
            *bin = (bin.0 + 1, bin.1 + h, bin.2 + (values[i] - values[j]).powi(2) / 2.0);
        }
    }
    let lag = |(pairs, h, gamma): (u64, f64, f64)| Lag {
        pairs,
        distance: h / pairs as f64,
        gamma: gamma / pairs as f64,
    };
    bins.into_iter().filter(|bin| bin.0 > 0).map(lag).collect()
}

#[track_caller]
fn assert_same(got: &[Lag], want: &[Lag]) {
    let pairs = |lags: &[Lag]| lags.iter().map(|lag| lag.pairs).collect::<Vec<_>>();
    assert_eq!(pairs(got), pairs(want));
    for (got, want) in got.iter().zip(want) {
        assert_close(
            &[got.distance / want.distance, got.gamma / want.gamma],
            &[1.0; 2],
            1e-9,
            "a bin",
        );
    }
}

fn bins_match_the_oracle(device: &Device) {
    let mut random = Random::new(1);
    for (round, (count, lags)) in
        [(1, 15), (2, 1), (31, 3), (128, 16), (129, 17), (301, 40), (700, 15)]
            .into_iter()
            .enumerate()
    {
        let (geometry, area) = AREAS[round % AREAS.len()];
        let places = random.places(count, area.into());
        let samples = random.samples(geometry, &places);
        let span = distance(geometry, [area[0], area[1]], [area[0], area[3]]);
        let cutoff = (round % 3 != 2).then(|| span * random.between(0.2, 3.0));
        let mut variography = Variography::new(
            device,
            &samples,
            VariogramOptions::default().lags(lags).cutoff(cutoff),
        )
        .unwrap();
        variography.piece_len = 3;
        let got = variography.variogram().unwrap();
        let [low, high] = samples.bounds().corners();
        assert_close(
            &[got.cutoff],
            &[cutoff.unwrap_or(0.33333 * distance(geometry, low, high))],
            1e-9,
            "cutoff",
        );
        assert_same(&got.lags, &oracle(&samples, samples.values(), lags, got.cutoff, |_| true));
    }
}

fn a_pair_on_an_edge_belongs_to_the_nearer_bin(device: &Device) {
    let places: Vec<[f64; 2]> =
        (0..195).map(|it| [it % 15, it / 15].map(|it| f64::from(10 * it))).collect();
    let samples = Random::new(2).samples(Geometry::Planar, &places);
    let options = VariogramOptions::default().lags(7).cutoff(70.0);
    let mut variography = Variography::new(device, &samples, options).unwrap();
    let got = variography.variogram().unwrap();
    assert_eq!((got.lags[0].pairs, got.lags[0].distance.round()), (14 * 13 + 15 * 12, 10.0));
    assert_same(&got.lags, &oracle(&samples, samples.values(), 7, 70.0, |_| true));
    // So does a pair on the edge of a direction's sector.
    let want = oracle(&samples, samples.values(), 7, 70.0, |[x, y]| x.abs() <= y.abs());
    assert_same(&variography.variogram_along(0.0, 45.0).unwrap().lags, &want);
}

fn directions_run_clockwise_from_north(device: &Device) {
    let mut random = Random::new(3);
    let places = random.places(150, AREAS[0].1.into());
    let samples = random.samples(Geometry::Planar, &places);
    let mut variography = Variography::new(device, &samples, VariogramOptions::default()).unwrap();
    for (direction, tolerance) in [(0.0, 22.5), (30.0, 10.0), (-70.0, 45.0), (200.0, 90.0)] {
        let got = variography.variogram_along(direction, tolerance).unwrap();
        let is_along = |[x, y]: [f64; 2]| {
            ((x.atan2(y).to_degrees() - direction + 90.0).rem_euclid(180.0) - 90.0).abs()
                <= tolerance
        };
        assert_same(&got.lags, &oracle(&samples, samples.values(), 15, got.cutoff, is_along));
    }
}

fn a_linear_drift_is_taken_off(device: &Device) {
    let mut random = Random::new(4);
    let places = random.places(60, AREAS[2].1.into());
    let samples = random.samples(Geometry::LonLat, &places);
    let design =
        DMatrix::from_fn(60, 3, |row, column| [1.0, places[row][0], places[row][1]][column]);
    let (values, basis) = (DVector::from_column_slice(samples.values()), design.qr().q());
    let residuals = &values - &basis * (basis.transpose() * &values);
    let options = VariogramOptions::default().drift(Drift::Linear);
    let got = Variography::new(device, &samples, options).unwrap().variogram().unwrap();
    assert_same(&got.lags, &oracle(&samples, residuals.as_slice(), 15, got.cutoff, |_| true));

    let plane: Vec<f64> = places.iter().map(|[x, y]| 3.0 * x - 0.7 * y).collect();
    let samples = Samples::new(Geometry::LonLat, &places, &plane).unwrap();
    let flat = Variography::new(device, &samples, options).unwrap().variogram().unwrap();
    assert_eq!(VariogramModel::fit(&[flat], Shape::Spherical, None), Err(NoFit::NoVariation));
}

on_every_device!(
    bins_match_the_oracle,
    a_pair_on_an_edge_belongs_to_the_nearer_bin,
    directions_run_clockwise_from_north,
    a_linear_drift_is_taken_off,
);

/// Fifteen bins out to 30, with the γ of each distance.
fn bins(direction: Option<f64>, mut gamma: impl FnMut(f64) -> f64) -> Variogram {
    let lag = |bin: u32| {
        let distance = f64::from(2 * bin + 1);
        Lag { pairs: u64::from(20 + 7 * bin), distance, gamma: gamma(distance) }
    };
    Variogram { cutoff: 30.0, direction, lags: (0..15).map(lag).collect() }
}

#[test]
fn a_fit_finds_the_model_that_made_the_bins() {
    let ellipse = Anisotropy::new(25.0, 0.4).unwrap();
    for shape in
        [Shape::Spherical, Shape::Exponential, Shape::Gaussian, Shape::Matern32, Shape::Matern52]
    {
        for (nugget, anisotropy) in [(0.0, None), (2.0, None), (2.0, Some(ellipse))] {
            let want = VariogramModel::new(shape, nugget, 5.0, 12.0).with_anisotropy(anisotropy);
            let all = [0.0, 70.0, 115.0]
                .map(|it| bins(Some(it), |distance| want.gamma(distance, Some(it))));
            let got = VariogramModel::fit(&all, shape, anisotropy).unwrap();
            assert_close(
                &[got.nugget, got.psill, got.range],
                &[nugget, 5.0, 12.0],
                1e-6,
                &format!("{want:?}"),
            );
        }
    }
    let model = VariogramModel::new(Shape::Spherical, 1.0, 2.0, 10.0).with_anisotropy(ellipse);
    let got = [(0.0, 25.0), (5.0, 25.0), (2.0, 115.0), (4.0, -65.0)]
        .map(|(h, it)| model.gamma(h, Some(it)));
    assert_close(&got, &[0.0, 2.375, 2.375, 3.0], 1e-14, "by hand");
}

#[test]
fn no_model_in_a_search_beats_the_fit_to_ragged_bins() {
    let mut random = Random::new(5);
    for round in 0..20 {
        let (shape, slope) =
            (random.pick(&[Shape::Spherical, Shape::Gaussian]), f64::from(round % 3 - 1));
        let ragged = bins(None, |distance| random.between(1.0, 3.0) + slope * distance / 40.0);
        let misfit = |model: VariogramModel| -> f64 {
            let term = |lag: &Lag| {
                lag.pairs as f64
                    * ((lag.gamma - model.gamma(lag.distance, None)) / lag.distance).powi(2)
            };
            ragged.lags.iter().map(term).sum()
        };
        let best = VariogramModel::fit(std::slice::from_ref(&ragged), shape, None).unwrap();
        assert!(
            best.nugget >= 0.0 && best.psill >= 0.0 && (0.0299..=300.01).contains(&best.range),
            "{best:?}"
        );
        for _ in 0..1000 {
            let [nugget, psill, log] = [3.0, 3.0, 4.0].map(|most| random.between(0.0, most));
            assert!(
                misfit(VariogramModel::new(shape, nugget, psill, 0.03 * 10f64.powf(log)))
                    >= misfit(best)
            );
        }
    }
}

#[test]
fn two_bins_fix_no_model() {
    let mut short = bins(None, |distance| distance);
    short.lags.truncate(2);
    assert_eq!(VariogramModel::fit(&[short], Shape::Exponential, None), Err(NoFit::TooFewLags));
}
