//! The floating-point instructions that a CPU and a GPU both have.

use core::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;

/// `f32` or `f64`, for arithmetic that is written once for both.
pub trait Real:
    Pod
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// Whether this is `f32`.
    const SINGLE: bool;
    /// The least positive normal number.
    const MIN_POSITIVE: Self;

    /// The nearest number to `value`.
    fn of(value: f64) -> Self;

    /// The same number as an `f64`.
    fn widen(self) -> f64;

    /// `self * factor + term`, rounded once. The compiler never fuses these by itself.
    fn fma(self, factor: Self, term: Self) -> Self;

    /// The square root, correctly rounded.
    fn root(self) -> Self;

    /// `1 / self` within an ulp, so its bits may differ between devices. It is not finite for 0.
    /// On a GPU, subnormal inputs and results count as 0, and infinity may give NaN.
    fn reciprocal(self) -> Self;

    /// `1 / self` within two ulps, with the same bits on every device, if both are normal numbers.
    ///
    /// It is the correctly rounded reciprocal of `self` without its last bit. A GPU gets that with
    /// no branch, since the reciprocal of such a number is never near enough to a tie to mislead it.
    fn portable_reciprocal(self) -> Self;

    /// `(m, e)` with `self = m · 2^e` and `√½ ≤ m < √2`, for a positive normal number.
    fn split_exponent(self) -> (Self, Self);

    /// `(2^n, self − n)` for the integer `n` nearest to `self`. The power stops at the ends of the
    /// normal numbers.
    fn split_integer(self) -> (Self, Self);

    /// The same without that stop, for a number whose power is normal.
    fn split_modest_integer(self) -> (Self, Self);

    /// Its size. On a GPU that costs nothing.
    fn magnitude(self) -> Self;

    /// The lesser of two numbers that are not NaN, by the device's cheapest way.
    fn least(self, other: Self) -> Self;

    /// The lesser of two numbers, or `other` if either is NaN. Cheaper than `min`.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The greater of two numbers, or `other` if either is NaN. Cheaper than `max`.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
}

// The splits use only additions, shifts and masks, which every SIMD instruction set has.
macro_rules! impl_real {
    ($float:ident, $bits:ident, $reciprocal:ident) => {
        impl Real for $float {
            const SINGLE: bool = size_of::<Self>() == 4;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn fma(self, factor: Self, term: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::$float::math::mul_add(self, factor, term);
                #[cfg(not(target_arch = "nvptx64"))]
                self.mul_add(factor, term)
            }

            #[inline(always)]
            fn root(self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::$float::math::sqrt(self);
                #[cfg(not(target_arch = "nvptx64"))]
                self.sqrt()
            }

            #[inline(always)]
            fn reciprocal(self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return super::primitives::$reciprocal(self);
                #[cfg(not(target_arch = "nvptx64"))]
                self.recip()
            }

            #[inline(always)]
            fn portable_reciprocal(self) -> Self {
                let even = Self::from_bits(self.to_bits() & !1);
                match cfg!(target_arch = "nvptx64") {
                    true => round_reciprocal(even, even.reciprocal()),
                    false => 1.0 / even,
                }
            }

            #[inline(always)]
            fn split_exponent(self) -> (Self, Self) {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                const BIAS: $float = ($float::MAX_EXP - 1) as $float;
                /// From here on, the last bit of a number counts ones.
                const WHOLE: $float = 1.0 / $float::EPSILON;
                const ONE: $bits = $float::to_bits(1.0);
                const ROOT_HALF: $bits = core::$float::consts::FRAC_1_SQRT_2.to_bits();

                let bits = self.to_bits();
                let biased = bits.wrapping_add(ONE - ROOT_HALF) >> FRACTION_BITS;
                let mantissa = bits.wrapping_sub(biased << FRACTION_BITS).wrapping_add(ONE);
                let exponent = Self::from_bits(WHOLE.to_bits() | biased) - (WHOLE + BIAS);
                (Self::from_bits(mantissa), exponent)
            }

            #[inline(always)]
            fn split_integer(self) -> (Self, Self) {
                const BIAS: $float = ($float::MAX_EXP - 1) as $float;
                self.greater(1.0 - BIAS).lesser(BIAS).split_modest_integer()
            }

            #[inline(always)]
            fn split_modest_integer(self) -> (Self, Self) {
                /// Adding this rounds to an integer, and leaves it biased in the last bits.
                const ROUNDER: $float = 1.0 / $float::EPSILON + ($float::MAX_EXP - 1) as $float;

                let rounded = self + ROUNDER;
                let power = Self::from_bits(rounded.to_bits() << ($float::MANTISSA_DIGITS - 1));
                (power, self - (rounded - ROUNDER))
            }

            #[inline(always)]
            fn least(self, other: Self) -> Self {
                if cfg!(target_arch = "nvptx64") && Self::SINGLE {
                    self.min(other)
                } else {
                    self.lesser(other)
                }
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
        }
    };
}

impl_real!(f32, u32, reciprocal_f32);
impl_real!(f64, u64, reciprocal_f64);

/// Newton's step, after Markstein. It needs an estimate that is off by little over half an ulp. That
/// of an `f64` is, and a first step makes that of an `f32` so.
#[inline(always)]
fn round_reciprocal<R: Real>(x: R, estimate: R) -> R {
    let step = |y: R| (-x).fma(y, R::of(1.0)).fma(y, y);
    step(if R::SINGLE { step(estimate) } else { estimate })
}

/// `1 / √x` for a positive normal `x`, within two ulps, so its bits may differ between devices.
#[inline(always)]
pub fn reciprocal_root(x: f64) -> f64 {
    #[cfg(target_arch = "nvptx64")]
    return super::primitives::reciprocal_root(x);
    #[cfg(not(target_arch = "nvptx64"))]
    x.sqrt().recip()
}

/// `√x` on the same terms as [`reciprocal_root`]. On a GPU it is far quicker than [`Real::root`].
#[inline(always)]
pub fn quick_root(x: f64) -> f64 {
    if cfg!(target_arch = "nvptx64") { x * reciprocal_root(x) } else { x.root() }
}

/// The numbers of a word's set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut word: u32) -> impl Iterator<Item = u32> {
    core::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros());
        word &= word.wrapping_sub(1);
        bit
    })
}

#[test]
fn an_estimate_on_either_side_rounds_to_the_reciprocal() {
    for x in (1_f32.to_bits()..2_f32.to_bits()).step_by(2).map(f32::from_bits) {
        let want = 1.0 / x;
        assert!(
            [want.next_down(), want, want.next_up()]
                .iter()
                .all(|&it| round_reciprocal(x, it) == want),
            "{x}"
        );
    }
    // These lie nearest to a tie, with the estimate on its wrong side.
    for x in (1..50_000).map(|ulps| 2.0 - f64::from(2 * ulps) * f64::EPSILON) {
        let want = 1.0 / x;
        let other = if (-x).fma(want, 1.0) < 0.0 { want.next_down() } else { want.next_up() };
        assert_eq!(round_reciprocal(x, other), want, "{x}");
    }
}
