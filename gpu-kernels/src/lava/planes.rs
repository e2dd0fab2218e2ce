//! A run's rule and some of its cells, in a block's shared memory.

use super::cell::{Cell, Rule};
use super::jobs::LISTING;
use crate::simt::math::Real;
use crate::simt::shared::Shared;

/// An array of so many places for each part of a cell. Its functions need the conditions of [`Shared`] to hold.
pub struct Planes<R, const PLACES: usize, const FV2: bool>(R);

impl<R: Real, const PLACES: usize, const FV2: bool> Planes<R, PLACES, FV2> {
    pub const RULE: Shared<Rule<R>> = LISTING.then(1);
    /// The same memory, for a thread to copy each number.
    pub const RULE_NUMBERS: Shared<R> = Self::RULE.cast();
    pub const GROUND: Shared<R> = Self::RULE.then(PLACES);
    pub const THICKNESS: Shared<R> = Self::GROUND.then(PLACES);
    pub const WARMTH: Shared<R> = Self::THICKNESS.then(PLACES);

    #[inline(always)]
    pub unsafe fn get(place: usize) -> Cell<R> {
        // SAFETY: the caller's condition.
        unsafe {
            let (ground, thickness) = (Self::GROUND.get(place), Self::THICKNESS.get(place));
            Cell { ground, thickness, warmth: Self::WARMTH.get(place) }
        }
    }

    #[inline(always)]
    pub unsafe fn set(place: usize, cell: Cell<R>) {
        // SAFETY: the caller's condition.
        unsafe {
            Self::GROUND.set(place, cell.ground);
            Self::THICKNESS.set(place, cell.thickness);
            Self::WARMTH.set(place, cell.warmth);
        }
    }
}
