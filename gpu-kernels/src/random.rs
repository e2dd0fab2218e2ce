//! Random numbers by key.
//!
//! Each piece of work has a stream of its own, keyed by the seed, its purpose and its number. So
//! the numbers do not depend on which thread draws them, or when.

use rand_core::{Rng, SeedableRng};
use rand_xorshift::XorShiftRng;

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

/// The number in [0, 1) that SplitMix64 gives after `index` others, from this seed.
#[inline(always)]
pub fn fraction_at(seed: u64, index: u64) -> f64 {
    (mix(seed.wrapping_add(index.wrapping_mul(GAMMA))) >> 11) as i64 as f64 * (f64::EPSILON / 2.0)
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
    /// One arc's cost.
    Cost = 3,
    /// One arc's capacity.
    Capacity = 4,
    /// One arc's gain.
    Gain = 5,
    /// One generation of a calibration.
    Generation = 6,
}

/// One stream of random numbers.
pub struct Stream(XorShiftRng);

impl Stream {
    /// The stream of this key.
    #[inline(always)]
    pub fn new(seed: u64, purpose: Purpose, number: u64) -> Self {
        let first = mix(mix(mix(seed) ^ purpose as u64) ^ number);
        let state = [first.to_le_bytes(), mix(first).to_le_bytes()];
        Self(XorShiftRng::from_seed(bytemuck::must_cast(state)))
    }

    /// A whole number in `0..count`. The bias is below `count / 2⁶⁴`.
    #[inline(always)]
    pub fn below(&mut self, count: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(count)) >> 64) as u64
    }

    /// A number strictly between 0 and 1.
    #[inline(always)]
    pub fn fraction(&mut self) -> f64 {
        ((self.0.next_u64() >> 12) as i64 as f64 + 0.5) * f64::EPSILON
    }
}

/// A random order of `0..count` whose every item can be worked out alone. It stands for
/// Spridon's ASVN, whose swaps are sequential, and leave too many items in place.
///
/// It is a Feistel network over the next power of two, applied again until the result is in range.
#[derive(Clone, Copy)]
pub struct Shuffle {
    key: u64,
    count: u32,
    bits: u32,
}

impl Shuffle {
    /// Over fewer bits, eight rounds would favour some orders.
    const FEWEST_BITS: u32 = 8;

    /// Draws an order.
    #[inline(always)]
    pub fn new(count: u32, stream: &mut Stream) -> Self {
        let bits = (u32::BITS - count.saturating_sub(1).leading_zeros()).max(Self::FEWEST_BITS);
        Self { key: stream.0.next_u64(), count, bits }
    }

    /// How many items it orders.
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.count
    }

    /// The item at a place below the count.
    #[inline(always)]
    pub fn at(self, place: u32) -> u32 {
        let low_bits = self.bits / 2;
        let (mut high, mut low) = (place >> low_bits, place & ((1 << low_bits) - 1));
        let noise = |round: u64, half: u32, bits: u32| {
            (mix(self.key ^ (round << 32 | u64::from(half))) >> (64 - bits)) as u32
        };
        loop {
            for pair in 0..4 {
                high ^= noise(2 * pair, low, self.bits - low_bits);
                low ^= noise(2 * pair + 1, high, low_bits);
            }
            let item = high << low_bits | low;
            if item < self.count {
                return item;
            }
        }
    }
}
