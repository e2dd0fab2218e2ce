//! Random numbers by key.
//!
//! Each piece of work has a stream of its own, keyed by the seed, its purpose and its number. So
//! the numbers do not depend on which thread draws them, or when.

use rand_core::{Rng, SeedableRng};
use rand_xorshift::XorShiftRng;

use crate::simt::math::Real;

/// What SplitMix64 adds to its state at each step.
const GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;

/// SplitMix64's output for a state.
#[inline(always)]
pub fn mix(state: u64) -> u64 {
    let mut z = state.wrapping_add(GAMMA);
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// What SplitMix64 gives after `index` others, from this seed.
#[inline(always)]
pub fn bits_at(seed: u64, index: u64) -> u64 {
    mix(seed.wrapping_add(index.wrapping_mul(GAMMA)))
}

/// The same, as a number in [0, 1).
#[inline(always)]
pub fn fraction_at(seed: u64, index: u64) -> f64 {
    (bits_at(seed, index) >> 11) as i64 as f64 * (f64::EPSILON / 2.0)
}

/// Random bits as a whole number in `0..count`. The bias is below `count / 2⁶⁴`.
#[inline(always)]
pub fn below(bits: u64, count: u64) -> u64 {
    ((u128::from(bits) * u128::from(count)) >> 64) as u64
}

/// What a stream is for. These numbers are part of what a seed means.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// One path.
    Path = 0,
    /// One cycle.
    Cycle = 1,
    /// The arcs that one tile of pairs has by chance.
    Pairs = 2,
    /// The arcs' costs.
    Cost = 3,
    /// Their capacities.
    Capacity = 4,
    /// Their gains.
    Gain = 5,
    /// One generation of a calibration.
    Generation = 6,
}

impl Purpose {
    /// A seed of its own, from the user's.
    #[inline(always)]
    pub fn seed(self, seed: u64) -> u64 {
        mix(mix(seed) ^ self as u64)
    }
}

/// One stream of random numbers.
pub struct Stream(XorShiftRng);

impl Stream {
    /// The stream of this key.
    #[inline(always)]
    pub fn new(seed: u64, purpose: Purpose, number: u64) -> Self {
        let first = mix(purpose.seed(seed) ^ number);
        let state = [first.to_le_bytes(), mix(first).to_le_bytes()];
        Self(XorShiftRng::from_seed(bytemuck::must_cast(state)))
    }

    /// A whole number in `0..count`.
    #[inline(always)]
    pub fn below(&mut self, count: u64) -> u64 {
        below(self.0.next_u64(), count)
    }

    /// A number strictly between 0 and 1.
    #[inline(always)]
    pub fn fraction(&mut self) -> f64 {
        f64::from_bits(1_f64.to_bits() | self.0.next_u64() >> 12) - (1.0 - f64::EPSILON / 2.0)
    }
}

/// A random order of `0..count` whose every item can be worked out alone. It stands for
/// Spridon's ASVN, whose swaps are sequential, and leave too many items in place.
///
/// It is a Feistel network over a square that holds them all, applied again until the result is in range.
#[derive(Clone, Copy)]
pub struct Shuffle {
    key: u64,
    count: u32,
    side: u32,
}

impl Shuffle {
    /// Over a smaller square, eight rounds would favour some orders.
    const LEAST_SIDE: u32 = 16;

    /// Draws an order, of 2³¹ items at most.
    #[inline(always)]
    pub fn new(count: u32, stream: &mut Stream) -> Self {
        let side = (1 + f64::from(count).root() as u32).max(Self::LEAST_SIDE);
        Self { key: stream.0.next_u64(), count, side }
    }

    /// How many items it orders.
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.count
    }

    /// The item at a place below the count.
    #[inline(always)]
    pub fn at(self, place: u32) -> u32 {
        let (side, mut halves) = (self.side, [place / self.side, place % self.side]);
        loop {
            for round in 0..8 {
                let [half, other] = halves;
                let noise = mix(self.key ^ (round << 32 | u64::from(half))) >> 32;
                let sum = other + ((noise * u64::from(side)) >> 32) as u32;
                halves = [if sum < side { sum } else { sum - side }, half];
            }
            let item = halves[0] * side + halves[1];
            if item < self.count {
                return item;
            }
        }
    }
}
