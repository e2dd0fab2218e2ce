//! The numbers in which the simplex keeps its flows.

use std::ops::{Add, Div, Mul, Sub};

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

/// A floating-point number of some precision.
pub trait Amount:
    Clone
    + PartialOrd
    + for<'a> Add<&'a Self, Output = Self>
    + for<'a> Sub<&'a Self, Output = Self>
    + for<'a> Mul<&'a Self, Output = Self>
    + for<'a> Div<&'a Self, Output = Self>
{
    /// Whether it has more digits than an `f64`.
    const HAS_SPARE_DIGITS: bool;

    /// A number with this one's precision. Infinity stands for no limit.
    fn like(&self, value: f64) -> Self;

    fn to_f64(&self) -> f64;

    /// The most by which two sums of this size may differ, and be equal but for rounding.
    fn noise(&self) -> Self;

    fn is_zero(&self) -> bool;

    /// Whether it is above 0, and has neither overflowed nor lost digits to underflow.
    fn is_sound(&self) -> bool;
}

impl Amount for f64 {
    const HAS_SPARE_DIGITS: bool = false;

    fn like(&self, value: f64) -> Self {
        value
    }

    fn to_f64(&self) -> f64 {
        *self
    }

    fn noise(&self) -> Self {
        self * 1e-13
    }

    fn is_zero(&self) -> bool {
        *self == 0.0
    }

    fn is_sound(&self) -> bool {
        (f64::MIN_POSITIVE..=f64::MAX).contains(self)
    }
}

/// It has any number of bits, and an exponent that no path overflows.
pub type Wide = FBig<HalfEven>;

/// 1, with so many bits.
pub fn wide_one(bits: usize) -> Wide {
    Wide::ONE.with_precision(bits).value()
}

impl Amount for Wide {
    const HAS_SPARE_DIGITS: bool = true;

    fn like(&self, value: f64) -> Self {
        // This type has no arithmetic on infinity. No product of gains comes near its stand-in.
        let exact = match value {
            f64::INFINITY => Self::ONE << (isize::MAX / 16),
            _ => Self::try_from(value).expect("gains and capacities are numbers"),
        };
        exact.with_precision(self.precision()).value()
    }

    fn to_f64(&self) -> f64 {
        self.to_f64().value()
    }

    fn noise(&self) -> Self {
        self.clone() >> (self.precision() as isize - 32)
    }

    fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    fn is_sound(&self) -> bool {
        *self > Self::ZERO
    }
}
