//! Kriging on every device, against the textbook's bordered system.

mod pyramids;
mod tiles;

use std::sync::{Arc, Mutex};

use nalgebra::{DMatrix, DVector};

use super::*;
use crate::Error;
use crate::cluster::testing::assert_same_on_ranks;
use crate::maps::testing::{AREAS, assert_close, centers, distance};
use crate::maps::{Anisotropy, Drift, Shape};
use crate::testing::{Random, on_every_device};

const SHAPES: [Shape; 5] =
    [Shape::Spherical, Shape::Exponential, Shape::Gaussian, Shape::Matern32, Shape::Matern52];

/// The semivariance between two places.
fn gamma(model: &VariogramModel, geometry: Geometry, a: [f64; 2], b: [f64; 2]) -> f64 {
    let h = model.anisotropy.map_or(distance(geometry, a, b), |ellipse| {
        let off_axis = (a[0] - b[0]).atan2(a[1] - b[1]) - ellipse.angle().to_radians();
        distance(geometry, a, b) * off_axis.cos().hypot(off_axis.sin() / ellipse.ratio())
    });
    let u = h / model.range;
    let rise = match model.shape {
        Shape::Spherical => 1.5 * u.min(1.0) - 0.5 * u.min(1.0).powi(3),
        Shape::Exponential => 1.0 - (-u).exp(),
        Shape::Gaussian => 1.0 - (-u * u).exp(),
        Shape::Matern32 => 1.0 - (1.0 + u) * (-u).exp(),
        Shape::Matern52 => 1.0 - (1.0 + u + u * u / 3.0) * (-u).exp(),
    };
    if h == 0.0 { 0.0 } else { model.nugget + model.psill * rise }
}

struct Problem {
    samples: Samples,
    model: VariogramModel,
    options: KrigingOptions,
}

impl Problem {
    /// Samples in one of the areas, under a model whose system is far from singular.
    fn random(random: &mut Random, count: usize, (geometry, area): (Geometry, [f64; 4])) -> Self {
        let places = random.places(count, area.into());
        let [west, south, _, north] = area;
        // With great circles and a range near the globe's size, smooth models are not covariances.
        let span = distance(geometry, [west, south], [west, north]).min(5000.0);
        let range = span * random.between(0.05, 0.3);
        let model =
            VariogramModel::new(random.pick(&SHAPES), random.between(5.0, 100.0), 900.0, range);
        let ellipse =
            Anisotropy::new(random.between(-180.0, 360.0), random.between(0.2, 1.0)).unwrap();
        let has_ellipse = geometry == Geometry::Planar && random.pick(&[true, false]);
        let drift = if count > 4 {
            random.pick(&[Drift::Constant, Drift::Linear])
        } else {
            Drift::Constant
        };
        Self {
            samples: random.samples(geometry, &places),
            model: model.with_anisotropy(has_ellipse.then_some(ellipse)),
            options: KrigingOptions::default().drift(drift),
        }
    }

    fn solver(&self, device: &Device) -> Kriging {
        Kriging::new(device, &self.samples, self.model, self.options).unwrap()
    }

    fn oracle(&self, target: [f64; 2], left_out: Option<usize>) -> [f64; 2] {
        let [prediction, variance, _] = self.solve_bordered(target, left_out);
        [prediction, variance]
    }

    /// The prediction, its variance, and how much less it varies than the field. It is by Lagrange's
    /// multipliers, and LU with pivoting.
    fn solve_bordered(&self, target: [f64; 2], left_out: Option<usize>) -> [f64; 3] {
        let (geometry, places) = (self.samples.geometry(), self.samples.places());
        let (limits, far) =
            (self.options.neighborhood, |sample: usize| distance(geometry, places[sample], target));
        let in_reach =
            |&it: &usize| Some(it) != left_out && far(it) <= limits.radius.unwrap_or(f64::INFINITY);
        let mut used: Vec<usize> = (0..places.len()).filter(in_reach).collect();
        used.sort_by(|&a, &b| far(a).total_cmp(&far(b)));
        used.truncate(limits.neighbors.unwrap_or(usize::MAX));
        let (count, terms) = (used.len(), if self.options.drift == Drift::Linear { 3 } else { 1 });
        match used.first() {
            Some(&nearest) if far(nearest) == 0.0 => {
                return [self.samples.values()[nearest], 0.0, 0.0];
            }
            _ if count < terms => return [f64::NAN; 3],
            _ => {}
        }

        let term = |[x, y]: [f64; 2], which: usize| {
            let (x, y) = (x - places[0][0], y - places[0][1]);
            [1.0, if geometry == Geometry::LonLat { x - 360.0 * (x / 360.0).round() } else { x }, y]
                [which]
        };
        let against = |place: [f64; 2], row: usize| match used.get(row) {
            Some(&sample) => gamma(&self.model, geometry, places[sample], place),
            None => term(place, row - count),
        };
        let system = DMatrix::from_fn(count + terms, count + terms, |row, column| {
            used.get(row.min(column))
                .map_or(0.0, |&sample| against(places[sample], row.max(column)))
        });
        let right = DVector::from_fn(count + terms, |row, _| against(target, row));
        let weights = system.clone().lu().solve(&right).unwrap();
        let prediction =
            used.iter().zip(&weights).map(|(&it, weight)| weight * self.samples.values()[it]);
        let own = weights.rows(0, count);
        let smoothing = own.dot(&(system.view((0, 0), (count, count)) * own));
        [prediction.sum(), weights.dot(&right), smoothing]
    }

    #[track_caller]
    fn check(&self, places: &[[f64; 2]], got: Estimates<Vec<f64>>) {
        let context = format!(
            "{} samples, {:?}, {:?}",
            self.samples.places().len(),
            self.model,
            self.options
        );
        let want: Vec<_> = places.iter().map(|&place| self.oracle(place, None)).collect();
        assert_eq!(got.variances.is_some(), self.options.variances);
        for (layer, got) in [got.predictions].into_iter().chain(got.variances).enumerate() {
            // A plane through a few samples may put an estimate far outside their values.
            let relative = |(got, want): (&f64, &[f64; 2])| {
                [*got, want[layer]].map(|it| it / want[layer].abs().max(100.0))
            };
            let (got, want): (Vec<_>, Vec<_>) =
                got.iter().zip(&want).map(relative).map(Into::into).unzip();
            assert_close(&got, &want, 1e-9, &format!("layer {layer} of {context}"));
        }
    }

    /// Checks points, some of them on samples, a grid, and each sample from the others.
    #[track_caller]
    fn check_all_targets(&self, kriging: &mut Kriging, random: &mut Random, area: [f64; 4]) {
        let mut places = random.places(9, area.into());
        places.extend(self.samples.places().iter().take(2));
        self.check(&places, kriging.at(&places).unwrap());

        let grid = Grid::new(7, 5, area).unwrap();
        let maps = kriging.map(&grid).unwrap();
        self.check(
            &centers(&grid),
            Estimates::of([maps.predictions].into_iter().chain(maps.variances).map(|it| it.values)),
        );

        let got = kriging.cross_validate().unwrap();
        assert_eq!(got.z_scores.is_some(), self.options.variances);
        for (sample, &place) in self.samples.places().iter().enumerate().step_by(7) {
            let [want, variance] = self.oracle(place, Some(sample));
            assert_close(
                &[got.predictions[sample]],
                &[want],
                1e-9 * want.abs().max(100.0),
                "left out",
            );
            if let Some((variances, scores)) = got.variances.as_ref().zip(got.z_scores.as_ref()) {
                let score = (self.samples.values()[sample] - want) / variance.sqrt();
                assert_close(
                    &[variances[sample]],
                    &[variance],
                    1e-9 * variance.max(100.0),
                    "variance",
                );
                assert_close(&[scores[sample]], &[score], 1e-8, "z-score");
            }
        }
    }
}

fn all_samples_match_the_oracle(device: &Device) {
    let mut random = Random::new(1);
    for (round, count) in [1, 2, 5, 8, 9, 31, 32, 33, 47, 64, 70, 131].into_iter().enumerate() {
        let area = AREAS[round % AREAS.len()];
        let mut problem = Problem::random(&mut random, count, area);
        problem.options.variances = round % 5 != 3;
        let mut kriging = problem.solver(device);
        if round % 3 == 1 {
            kriging.avoid_tensor_cores();
        }
        assert_eq!(kriging.singularity().unwrap(), None);
        problem.check_all_targets(&mut kriging, &mut random, area.1);
    }
}

/// An exponential is unbiased once half of what the prediction lacks in variance is added to it.
fn lognormal_estimates_match_the_oracle(device: &Device) {
    let mut random = Random::new(11);
    for (round, neighbors) in [None, Some(12), None, Some(35)].into_iter().enumerate() {
        let area = AREAS[round % AREAS.len()];
        let mut logs = Problem::random(&mut random, 41, area);
        let values: Vec<f64> = (0..41).map(|_| random.between(0.0, 4.0).exp()).collect();
        let samples = Samples::new(area.0, logs.samples.places(), &values).unwrap();
        (logs.samples, logs.model.nugget, logs.model.psill) =
            (samples.logarithms().unwrap(), 0.1, 0.9);
        let drift = [Drift::Constant, Drift::Linear][round / 2];
        logs.options = logs.options.neighbors(neighbors).drift(drift).variances(round != 2);
        let mut kriging =
            Kriging::new(device, &samples, logs.model, logs.options.lognormal(true)).unwrap();
        let assert_unbiased = |got: f64, place, left_out| {
            let [log, _, smoothing] = logs.solve_bordered(place, left_out);
            assert_close(&[got.ln()], &[log + smoothing / 2.0], 1e-9, "lognormal");
        };

        let grid = Grid::new(4, 3, area.1).unwrap();
        let maps = kriging.map(&grid).unwrap();
        assert_eq!(maps.variances.is_some(), round != 2);
        let Map { values: cells, summary } = maps.predictions;
        cells
            .iter()
            .zip(centers(&grid))
            .for_each(|(&got, place)| assert_unbiased(got, place, None));
        assert_close(&[summary.mean.unwrap()], &[cells.iter().sum::<f64>() / 12.0], 1e-10, "mean");
        assert_unbiased(
            kriging.at(&samples.places()[..1]).unwrap().predictions[0],
            samples.places()[0],
            None,
        );
        let validation = kriging.cross_validate().unwrap();
        for (sample, &place) in samples.places().iter().enumerate().step_by(9) {
            assert_unbiased(validation.predictions[sample], place, Some(sample));
            let [log, variance] = logs.oracle(place, Some(sample));
            let score = (values[sample].ln() - log) / variance.sqrt();
            validation
                .z_scores
                .iter()
                .for_each(|it| assert_close(&[it[sample]], &[score], 1e-8, "z-score"));
        }
    }
}

fn neighborhoods_match_the_oracle(device: &Device) {
    let mut random = Random::new(2);
    let sizes = [
        (9, Some(1)),
        (20, Some(7)),
        (30, Some(8)),
        (41, Some(17)),
        (45, Some(32)),
        (43, Some(33)),
        (60, None),
        (50, Some(12)),
    ];
    for (round, (count, neighbors)) in sizes.into_iter().enumerate() {
        let area = AREAS[round % AREAS.len()];
        let mut problem = Problem::random(&mut random, count, area);
        let radius = (round >= 6).then_some(3.0 * problem.model.range);
        problem.options = problem.options.neighbors(neighbors).radius(radius).variances(round != 2);
        problem.check_all_targets(&mut problem.solver(device), &mut random, area.1);
    }
}

fn a_wide_radius_takes_in_any_number(device: &Device) {
    let mut random = Random::new(3);
    let mut problem = Problem::random(&mut random, 150, AREAS[0]);
    problem.options = problem.options.radius(4.0);
    let places = [[1.0, -0.5], [-6.0, 0.0], [50.0, 50.0]];
    problem.check(&places, problem.solver(device).at(&places).unwrap());
}

fn a_lattice_gives_its_ties_to_the_earlier_sample(device: &Device) {
    let mut random = Random::new(4);
    let mut places: Vec<[f64; 2]> = (0..121).map(|it| [it % 11, it / 11].map(f64::from)).collect();
    places.sort_by_key(|&[x, y]| (x * 37.0 + y * 59.0) as u32 % 121);
    let problem = Problem {
        samples: random.samples(Geometry::Planar, &places),
        model: VariogramModel::new(Shape::Exponential, 0.0, 900.0, 3.0),
        options: KrigingOptions::default().neighbors(6),
    };
    problem.check_all_targets(&mut problem.solver(device), &mut random, [0.0, 0.0, 7.0, 5.0]);
}

fn cutting_a_job_changes_no_value(device: &Device) {
    let (mut random, grid) = (Random::new(5), Grid::new(19, 15, AREAS[2].1).unwrap());
    for neighbors in [None, Some(5)] {
        let mut problem = Problem::random(&mut random, 21, AREAS[2]);
        problem.options = problem.options.neighbors(neighbors);
        let mut kriging = problem.solver(device);
        let whole = kriging.map(&grid).unwrap();
        (kriging.runner.piece_len, kriging.runner.slab_len) = (140, 40);
        let (cut, summaries) = (kriging.map(&grid).unwrap(), kriging.summarize(&grid).unwrap());
        assert_close(&cut.predictions.values, &whole.predictions.values, 1e-11, "predictions");
        assert_close(
            &cut.variances.as_ref().unwrap().values,
            &whole.variances.unwrap().values,
            1e-10,
            "variances",
        );
        assert_eq!(summaries.variances, cut.variances.map(|it| it.summary));
        let mean = cut.predictions.values.iter().sum::<f64>() / grid.cells() as f64;
        assert_close(&[summaries.predictions.mean.unwrap()], &[mean], 1e-11, "mean");
    }
}

fn ranks_change_nothing(device: &Device) {
    let (mut random, grid) = (Random::new(5), Grid::new(13, 11, AREAS[2].1).unwrap());
    for neighbors in [None, Some(5)] {
        let mut problem = Problem::random(&mut random, 21, AREAS[2]);
        problem.options = problem.options.neighbors(neighbors);
        assert_same_on_ranks(device, |device| {
            let mut kriging = problem.solver(device);
            kriging.runner.piece_len = 60;
            kriging.map(&grid)
        });
    }
}

fn singular_systems_give_no_numbers(device: &Device) {
    // Twins a millionth of the range apart, far from three other samples.
    let places = [[0.0, 0.0], [1e-8, 0.0], [9.0, 9.0], [9.0, 8.0], [8.0, 9.5]];
    let samples = Random::new(6).samples(Geometry::Planar, &places);
    let smooth = VariogramModel::new(Shape::Gaussian, 0.0, 1.0, 2.0);
    let (targets, plain) = ([[1.0, 1.0], [8.5, 8.5]], KrigingOptions::default());
    let outcome = |samples: &Samples, model, options| {
        let mut kriging = Kriging::new(device, samples, model, options).unwrap();
        let Estimates { predictions, variances } = kriging.at(&targets).unwrap();
        let known = |values: Vec<f64>| values.iter().map(|it| it.is_finite()).collect::<Vec<_>>();
        assert_eq!(known(variances.unwrap()), known(predictions.clone()));
        (kriging.singularity().unwrap(), known(predictions))
    };
    assert_eq!(outcome(&samples, smooth, plain), (Some(Singularity::Covariance), vec![false; 2]));
    assert_eq!(outcome(&samples, smooth, plain.neighbors(3)), (None, vec![false, true]));
    assert_eq!(
        outcome(&samples, VariogramModel { nugget: 0.01, ..smooth }, plain),
        (None, vec![true; 2])
    );

    // Every pivot here is above 1e-7, and yet the condition number is above 1e15.
    let row: Vec<[f64; 2]> = (0..24).map(|it| [f64::from(it), 0.0]).collect();
    let (row, wide) =
        (Random::new(6).samples(Geometry::Planar, &row), VariogramModel { range: 4.6, ..smooth });
    assert_eq!(outcome(&row, wide, plain), (Some(Singularity::Covariance), vec![false; 2]));
    assert_eq!(
        outcome(&row, VariogramModel { range: 3.0, ..smooth }, plain),
        (None, vec![true; 2])
    );

    let line = Random::new(6)
        .samples(Geometry::Planar, &[0.0, 1.0, 2.5, 7.0].map(|it| [it, 0.3 * it + 1.0]));
    let plane = plain.drift(Drift::Linear);
    assert_eq!(outcome(&line, smooth, plane), (Some(Singularity::Drift), vec![false; 2]));
    assert_eq!(outcome(&line, smooth, plane.neighbors(3)), (None, vec![false; 2]));
}

fn units_and_offsets_cost_no_digits(device: &Device) {
    let mut random = Random::new(7);
    let (problem, targets) =
        (Problem::random(&mut random, 20, AREAS[0]), random.places(5, AREAS[0].1.into()));
    let want = problem.solver(device).at(&targets).unwrap();
    for (length, size, offset) in [
        (2f64.powi(300), 2f64.powi(-400), 0.0),
        (2f64.powi(-300), 2f64.powi(400), 0.0),
        (1.0, 1.0, 1e6),
    ] {
        let stretch = |places: &[[f64; 2]]| {
            places.iter().map(|it| it.map(|it| it * length)).collect::<Vec<_>>()
        };
        let values: Vec<f64> =
            problem.samples.values().iter().map(|it| it * size + offset).collect();
        let VariogramModel { nugget, psill, range, .. } = problem.model;
        let [nugget, psill] = [nugget, psill].map(|it| it * size * size);
        let scaled = Problem {
            samples: Samples::new(Geometry::Planar, &stretch(problem.samples.places()), &values)
                .unwrap(),
            model: VariogramModel { nugget, psill, range: range * length, ..problem.model },
            options: problem.options,
        };
        let got = scaled.solver(device).at(&stretch(&targets)).unwrap();
        let predictions: Vec<f64> = got.predictions.iter().map(|it| (it - offset) / size).collect();
        let variances: Vec<f64> =
            got.variances.unwrap().iter().map(|it| it / size / size).collect();
        assert_close(&predictions, &want.predictions, 1e-9, "predictions");
        assert_close(&variances, want.variances.as_ref().unwrap(), 1e-9, "variances");
    }
}

fn progress_rises_to_one_and_can_cancel(device: &Device) {
    let (problem, grid) =
        (Problem::random(&mut Random::new(8), 40, AREAS[0]), Grid::new(9, 9, AREAS[0].1).unwrap());
    let (mut kriging, heard) = (problem.solver(device), Arc::new(Mutex::new(Vec::new())));
    kriging.on_progress(|_| ControlFlow::Break(()));
    assert!(matches!(kriging.map(&grid), Err(Error::Cancelled)));
    let log = Arc::clone(&heard);
    kriging.on_progress(move |done| {
        log.lock().unwrap().push(done);
        ControlFlow::Continue(())
    });
    let maps = kriging.map(&grid).unwrap();
    assert_eq!(
        maps.predictions.values,
        problem.solver(device).map(&grid).unwrap().predictions.values
    );
    let heard = heard.lock().unwrap();
    assert!(
        heard.contains(&1.0) && heard.iter().all(|done| (0.0..=1.0).contains(done)),
        "{heard:?}"
    );
}

on_every_device!(
    lognormal_estimates_match_the_oracle,
    ranks_change_nothing,
    all_samples_match_the_oracle,
    neighborhoods_match_the_oracle,
    a_wide_radius_takes_in_any_number,
    a_lattice_gives_its_ties_to_the_earlier_sample,
    cutting_a_job_changes_no_value,
    singular_systems_give_no_numbers,
    units_and_offsets_cost_no_digits,
    progress_rises_to_one_and_can_cancel,
);

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let grid = Grid::new(61, 37, AREAS[2].1).unwrap();
    for neighbors in [None, Some(11)] {
        let mut problem = Problem::random(&mut Random::new(9), 300, AREAS[2]);
        problem.options = problem.options.neighbors(neighbors);
        let [one, five] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let maps = pool.install(|| problem.solver(&Device::cpu()).map(&grid).unwrap());
            (maps.predictions.values, maps.predictions.summary, maps.variances.unwrap().values)
        });
        assert!(one == five);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn large_jobs_agree_on_both_devices() {
    let (mut random, grid) = (Random::new(10), Grid::new(701, 403, AREAS[2].1).unwrap());
    for (count, neighbors) in [(1111, None), (20_000, Some(24)), (3000, Some(70))] {
        let mut problem = Problem::random(&mut random, count, AREAS[2]);
        problem.options = problem.options.neighbors(neighbors);
        let [gpu, again] = [(); 2].map(|()| {
            let maps = problem.solver(&Device::gpu(0).unwrap()).map(&grid).unwrap();
            [maps.predictions.values, maps.variances.unwrap().values]
        });
        assert!(gpu == again);
        let some: Vec<_> = centers(&grid).into_iter().step_by(997).collect();
        let cpu = problem.solver(&Device::cpu()).at(&some).unwrap();
        for (gpu, cpu) in gpu.into_iter().zip([cpu.predictions, cpu.variances.unwrap()]) {
            let gpu: Vec<_> = gpu.into_iter().step_by(997).collect();
            assert_close(&gpu, &cpu, 1e-8, "the GPU against the CPU");
        }
    }
}

#[test]
fn a_system_that_cannot_fit_is_refused_at_once() {
    let model = VariogramModel::new(Shape::Spherical, 0.0, 1.0, 1.0);
    for (device, count) in [(Device::cpu(), 2_000_000), (Device::emulated(1, 1 << 20), 400)] {
        let places: Vec<[f64; 2]> = (0..count).map(|it| [f64::from(it), 0.0]).collect();
        let samples = Samples::new(Geometry::Planar, &places, &vec![1.0; places.len()]).unwrap();
        let refusal =
            Kriging::new(&device, &samples, model, KrigingOptions::default()).err().unwrap();
        assert_eq!(refusal.is_bad_input(), device.is_cpu());
        assert!(refusal.to_string().contains("--neighbors"), "{refusal}");
        KrigingOptions::default().neighbors(32).check(&device, &samples).unwrap();
    }
}

#[test]
fn bad_models_and_options_are_refused() {
    let Problem { samples, model, options } = Problem::random(&mut Random::new(11), 5000, AREAS[2]);
    for (model, options, want) in [
        (VariogramModel { nugget: -1.0, ..model }, options, "nugget"),
        (VariogramModel { psill: f64::NAN, ..model }, options, "partial sill"),
        (VariogramModel { nugget: 0.0, psill: 0.0, ..model }, options, "above 0"),
        (VariogramModel { range: f64::INFINITY, ..model }, options, "range"),
        (model.with_anisotropy(Anisotropy::new(0.0, 0.5).unwrap()), options, "planar"),
        (model, options.neighbors(0), "at least 1"),
        (model, options.neighbors(4097), "at most 4096"),
        (model, options.radius(1e9), "smaller one"),
    ] {
        let outcome = Kriging::new(&Device::cpu(), &samples, model, options)
            .and_then(|mut it| it.at(&[[25.0, 45.0]]));
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(want), "{message}");
    }
}
