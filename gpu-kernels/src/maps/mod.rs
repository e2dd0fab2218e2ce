//! Maps from scattered samples.

pub mod geometry;
pub mod idw;
pub mod kriging;
pub mod nearest;
pub mod pyramid;
pub mod targets;
pub mod variogram;
