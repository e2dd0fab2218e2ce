//! What coordinates mean.

use ferrowarp_kernels::maps::geometry::wrap_longitude;

use crate::error::require;
use crate::{Error, Grid, Result, limits};

/// The Earth's mean radius, as the IUGG defines it.
pub const EARTH_RADIUS_KM: f64 = 6371.0088;

/// How places are given, and how distance is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Geometry {
    /// `[x, y]`, with straight-line distances in the same unit.
    Planar,
    /// `[longitude, latitude]` in degrees, with great-circle distances in kilometres.
    LonLat,
}

impl Geometry {
    /// Says what is wrong with a place, if anything.
    pub(super) fn check(self, [x, y]: [f64; 2]) -> Result<(), String> {
        let within = |what: &str, number: f64, limit: f64, hint: &str| match number.abs() <= limit {
            true => Ok(()),
            false => Err(format!("the {what} {number:?} is not within ±{limit:?}{hint}")),
        };
        match self {
            Self::Planar => [x, y]
                .into_iter()
                .try_for_each(|it| within("coordinate", it, limits::MAGNITUDE, "")),
            Self::LonLat => {
                within("longitude", x, 360.0, "; for planar coordinates give --x and --y")?;
                within("latitude", y, 90.0, "; are longitude and latitude swapped?")
            }
        }
    }

    /// What the coordinates and the value are called when no table has named them.
    pub(super) fn usual_names(self) -> [&'static str; 3] {
        match self {
            Self::Planar => ["x", "y", "value"],
            Self::LonLat => ["lon", "lat", "value"],
        }
    }

    pub(super) fn check_points(self, places: &[[f64; 2]]) -> Result<()> {
        places.iter().enumerate().try_for_each(|(index, &place)| {
            self.check(place).map_err(|cause| Error::Invalid(format!("point {index}: {cause}")))
        })
    }

    pub(super) fn check_grid(self, grid: &Grid) -> Result<()> {
        let bounds = grid.bounds();
        let ([_, top], [_, bottom]) = (grid.center(0, 0), grid.center(0, grid.height() - 1));
        // The slack is for cells that are centred on a pole, but for rounding.
        let is_on_globe = top.max(-bottom) <= 90.0 + 1e-9 && bounds.east.max(-bounds.west) <= 720.0;
        require!(
            self == Self::Planar || is_on_globe,
            "the bounds {:?} are off the globe; give --bounds west,south,east,north in degrees",
            <[f64; 4]>::from(bounds)
        );
        Ok(())
    }

    /// Refuses what needs one north for all places.
    pub(super) fn check_has_directions(self) -> Result<()> {
        require!(
            self == Self::Planar,
            "directions and anisotropy need planar coordinates; project the samples first"
        );
        Ok(())
    }

    /// The same place, in the one spelling that all its spellings share.
    pub(super) fn canonical(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let x = match self {
            Self::Planar => x,
            Self::LonLat if y.abs() == 90.0 => 0.0,
            Self::LonLat => wrap_longitude(x),
        };
        // Adding 0 turns -0 into 0.
        [x + 0.0, y + 0.0]
    }
}

#[test]
fn a_place_has_one_spelling() {
    let canonical = |place| Geometry::LonLat.canonical(place).map(f64::to_bits);
    for (a, b) in
        [(350.1, -9.9), (-200.35, 159.65), (180.0, -180.0), (-360.0, 0.0), (359.999999, -0.000001)]
    {
        assert_eq!(canonical([a, 10.0]), canonical([b, 10.0]), "{a} and {b}");
    }
    assert_eq!(canonical([12.0, -90.0]), canonical([77.0, -90.0]));
    assert_ne!(canonical([350.1, 10.0]), canonical([-9.900000001, 10.0]));
}
