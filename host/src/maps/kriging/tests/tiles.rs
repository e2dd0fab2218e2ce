//! Neighbourhoods on grids so fine that a GPU's tiles share most of their neighbours.

use super::*;

on_every_device!(
    fine_grids_match_the_oracle,
    a_drift_along_a_transect_ignores_the_next,
    a_tile_has_the_same_bits_wherever_it_is_cut
);

impl Problem {
    #[track_caller]
    fn check_grid(&self, device: &Device, grid: &Grid) {
        let maps = self.solver(device).map(grid).unwrap();
        let layers = [maps.predictions].into_iter().chain(maps.variances);
        self.check(&centers(grid), Estimates::of(layers.map(|it| it.values)));
    }
}

/// A grid over a share of an area's width and height, at its middle.
fn window([west, south, east, north]: [f64; 4], share: f64) -> Grid {
    let [x, y] = [east - west, north - south].map(|it| it * (1.0 - share) / 2.0);
    Grid::new(10, 7, [west + x, south + y, east - x, north - y]).unwrap()
}

fn fine_grids_match_the_oracle(device: &Device) {
    let mut random = Random::new(16);
    // The wider windows have tiles that are halved, and tiles with too many candidates.
    let all = [(32, 0.02), (32, 0.12), (43, 0.05), (3, 0.3), (24, 0.3), (13, 0.5), (1, 0.1)];
    for (round, (neighbors, share)) in all.into_iter().enumerate() {
        let area = AREAS[round % AREAS.len()];
        let mut problem = Problem::random(&mut random, 150, area);
        let drift = if round % 3 == 1 { Drift::Linear } else { Drift::Constant };
        problem.options = problem.options.drift(drift).neighbors(neighbors).variances(round != 2);
        problem.check_grid(device, &window(area.1, share));
    }
    // Within a radius, cells have more or fewer neighbours, or none.
    for (radius, neighbors) in [(0.3, None), (1.2, None), (1.2, Some(12))] {
        let mut problem =
            Problem::random(&mut random, 150, (Geometry::Planar, [0.0, 0.0, 6.0, 6.0]));
        problem.options =
            problem.options.drift(Drift::Constant).radius(radius).neighbors(neighbors);
        problem.check_grid(device, &window([0.0, 0.0, 6.0, 6.0], 0.2));
    }
    // Cells of a lattice tie, and lie on samples.
    let places: Vec<[f64; 2]> = (0..81).map(|it| [it * 5 % 9, it / 9].map(f64::from)).collect();
    let problem = Problem {
        samples: random.samples(Geometry::Planar, &places),
        model: VariogramModel::new(Shape::Exponential, 0.0, 900.0, 3.0),
        options: KrigingOptions::default().neighbors(14),
    };
    problem.check_grid(device, &Grid::new(10, 9, [2.9375, 2.9375, 4.1875, 4.0625]).unwrap());
}

fn a_drift_along_a_transect_ignores_the_next(device: &Device) {
    // Each is nearly straight, and the tile between them has cells whose neighbours all lie on one.
    let place =
        |it: u32| [f64::from(it / 4) + 1e-8 * f64::from(it * it % 3), 0.01 * f64::from(it % 4)];
    let samples = Random::new(18).samples(Geometry::Planar, &Vec::from_iter((0..8).map(place)));
    let model = VariogramModel::new(Shape::Exponential, 1.0, 9.0, 3.0);
    let options = KrigingOptions::default().drift(Drift::Linear).neighbors(4);
    let grid = Grid::new(4, 4, [0.4, 0.0, 0.6, 0.03]).unwrap();
    let [got, want] = [device, &Device::cpu()]
        .map(|it| Kriging::new(it, &samples, model, options).unwrap().map(&grid).unwrap());
    for (got, want) in got.predictions.values.iter().zip(want.predictions.values) {
        assert!((got - want).abs() <= 1e-5 * want.abs(), "{got} is not {want}");
    }
}

fn a_tile_has_the_same_bits_wherever_it_is_cut(device: &Device) {
    let mut problem = Problem::random(&mut Random::new(17), 90, AREAS[2]);
    problem.options = problem.options.neighbors(20);
    let (mut kriging, grid) = (problem.solver(device), window(AREAS[2].1, 0.1));
    let whole = kriging.map(&grid).unwrap();
    (kriging.runner.piece_len, kriging.runner.slab_len) = (30, 30);
    let cut = kriging.map(&grid).unwrap();
    assert_eq!(cut.predictions.values, whole.predictions.values);
    assert_eq!(cut.variances.unwrap().values, whole.variances.unwrap().values);
}
