//! Measuring between the places of a network.

use ferrowarp_kernels::space::Position;

/// The mean radius, as OSMnx has it.
const EARTH_RADIUS_METERS: f64 = 6_371_009.0;

/// What a network's places lie on.
#[derive(Clone, Copy, Debug)]
pub enum Ground {
    Globe,
    /// With the greatest size of a coordinate.
    Plane(f64),
}

impl Ground {
    pub fn new(places: &[[f64; 2]], is_lon_lat: bool) -> Self {
        let sizes = places.as_flattened().iter().map(|it| it.abs());
        if is_lon_lat { Self::Globe } else { Self::Plane(sizes.fold(f64::MIN_POSITIVE, f64::max)) }
    }

    /// On the unit sphere, or on a plane that has the network within the unit square. Straight lines
    /// between these have the order of the distances.
    pub fn position(self, [x, y]: [f64; 2]) -> Position {
        if let Self::Plane(extent) = self {
            return [x / extent, y / extent, 0.0];
        }
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            (x.to_radians().sin_cos(), y.to_radians().sin_cos());
        [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
    }

    /// In metres along a great circle, or in the plane's own unit.
    pub fn distance(self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> f64 {
        if let Self::Plane(_) = self {
            return (x2 - x1).hypot(y2 - y1);
        }
        let half = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let haversine =
            half(y2 - y1) + y1.to_radians().cos() * y2.to_radians().cos() * half(x2 - x1);
        2.0 * EARTH_RADIUS_METERS * haversine.sqrt().min(1.0).asin()
    }
}

pub fn is_on_globe(&[lon, lat]: &[f64; 2]) -> bool {
    lon.abs() <= 360.0 && lat.abs() <= 90.0
}
