//! Means of many maps.
//!
//! The weights depend on where the samples are, and not on their values. So all the maps from the
//! same stations have for their mean one map, of those stations' mean readings. That is a *round*.
//! Four stations make at most 15 rounds however long they report, and a plain map is one round.

use bytemuck::{Pod, Zeroable};

use super::Rule;
use crate::simt::math::Real;

/// One set of samples, with a tree of its own, in arrays that hold those of several.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Round {
    /// Where its samples and their ranks start.
    pub first_sample: u32,
    /// How many there are.
    pub count: u32,
    /// Where its nodes start.
    pub first_node: u32,
    /// How many maps it stands for.
    pub maps: u32,
}

/// The mean at one target over the rounds so far.
#[derive(Clone, Copy)]
pub struct Average {
    sum: f64,
    maps: f64,
}

impl Average {
    /// That of no rounds.
    pub const EMPTY: Self = Self { sum: 0.0, maps: 0.0 };

    /// With one more round's value. NaN stands for no value, and changes nothing.
    #[inline(always)]
    pub fn with(self, value: f64, round: &Round) -> Self {
        let (value, maps) = if value.is_nan() { (0.0, 0.0) } else { (value, round.maps.into()) };
        Self { sum: value.fma(maps, self.sum), maps: self.maps + maps }
    }

    /// NaN if no round had a value.
    #[inline(always)]
    pub fn mean(self, rule: &Rule) -> f64 {
        rule.bounded(self.sum / self.maps)
    }
}
