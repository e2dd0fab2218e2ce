//! What the tests of the map solvers share. None of it uses the solvers' own arithmetic.

use super::{Geometry, Samples};
use crate::testing::Random;
use crate::{Bounds, Grid};

impl Random {
    pub fn places(&mut self, count: usize, area: Bounds) -> Vec<[f64; 2]> {
        let mut place =
            |_| [self.between(area.west, area.east), self.between(area.south, area.north)];
        (0..count).map(&mut place).collect()
    }

    /// A third spread over the area and a little beyond, and the rest in clusters of all sizes.
    pub fn clustered_places(&mut self, count: usize, area: Bounds) -> Vec<[f64; 2]> {
        let wider = Bounds { west: area.west - 0.2 * area.width(), ..area };
        let mut places = self.places(count - count / 6 * 4, wider);
        for size in [0.2, 3e-2, 4e-3, 5e-4] {
            let (width, height) = (size * area.width(), size * area.height());
            let west = self.between(area.west, area.east - width);
            let south = self.between(area.south, area.north - height);
            places
                .extend(self.places(count / 6, [west, south, west + width, south + height].into()));
        }
        places
    }

    pub fn samples(&mut self, geometry: Geometry, places: &[[f64; 2]]) -> Samples {
        let values: Vec<f64> = places.iter().map(|_| self.between(-20.0, 100.0)).collect();
        Samples::new(geometry, places, &values).unwrap()
    }
}

pub fn distance(geometry: Geometry, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> f64 {
    if geometry == Geometry::Planar {
        return (x1 - x2).hypot(y1 - y2);
    }
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let s = haversine(y1 - y2) + y1.to_radians().cos() * y2.to_radians().cos() * haversine(x1 - x2);
    2.0 * 6371.0088 * s.sqrt().min(1.0).asin()
}

pub fn centers(grid: &Grid) -> Vec<[f64; 2]> {
    let row = |row| (0..grid.width()).map(move |column| grid.center(column, row));
    (0..grid.height()).flat_map(row).collect()
}

#[track_caller]
pub fn assert_close(got: &[f64], want: &[f64], tolerance: f64, context: &str) {
    assert_eq!(got.len(), want.len(), "{context}");
    for (index, (got, want)) in got.iter().zip(want).enumerate() {
        let agree = (got - want).abs() <= tolerance || (got.is_nan() && want.is_nan());
        assert!(agree, "{context}: item {index} is {got}, not {want}");
    }
}

pub const AREAS: [(Geometry, [f64; 4]); 6] = [
    (Geometry::Planar, [-3.0, -2.0, 5.0, 1.0]),
    (Geometry::Planar, [545_000.0, 5_056_000.0, 545_002.0, 5_056_001.0]),
    (Geometry::LonLat, [20.0, 43.0, 30.0, 49.0]),
    (Geometry::LonLat, [175.0, -22.0, 183.0, -17.0]),
    (Geometry::LonLat, [-180.0, -90.0, 180.0, 90.0]),
    (Geometry::LonLat, [0.0, 88.0, 360.0, 90.0]),
];

/// Areas on which some samples are far from some boxes of a small grid.
pub const NESTED_AREAS: [(Geometry, [f64; 4]); 7] = [
    AREAS[0],
    (Geometry::Planar, [545_000.0, 5_056_000.0, 545_900.0, 5_057_000.0]),
    AREAS[2],
    AREAS[3],
    (Geometry::LonLat, [0.0, 70.0, 100.0, 90.0]),
    (Geometry::LonLat, [-60.0, -50.0, 60.0, 50.0]),
    (Geometry::Planar, [-1e200, 0.0, 0.0, 1e200]),
];
