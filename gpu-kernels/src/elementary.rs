//! Elementary functions with no branches or tables, so that they suit SIMD lanes and warps alike.
//!
//! The usual library versions need a stack frame on a GPU, and do not vectorise on a CPU.

use core::f64::consts::{LN_2, PI};

use crate::simt::math::Real;

/// Adding this rounds to an integer, and leaves it in the last bits.
pub const ROUNDER: f64 = 1.5 / f64::EPSILON;

/// `coefficients[0] + coefficients[1] · x + ...`, by Horner's rule.
#[inline(always)]
pub fn polynomial<R: Real, const N: usize>(x: R, coefficients: [f64; N]) -> R {
    // A long chain of dependent steps stalls a CPU, so its even and odd terms run side by side.
    match N {
        ..7 => horner(x, &coefficients, 0, 1),
        _ => horner(x * x, &coefficients, 1, 2).fma(x, horner(x * x, &coefficients, 0, 2)),
    }
}

/// The polynomial whose coefficients are every `stride`th, from `first` on.
#[inline(always)]
fn horner<R: Real, const N: usize>(
    x: R,
    coefficients: &[f64; N],
    first: usize,
    stride: usize,
) -> R {
    let last = (N - first - 1) / stride;
    let mut sum = R::of(coefficients[first + last * stride]);
    for step in 1..last + 1 {
        sum = sum.fma(x, R::of(coefficients[first + (last - step) * stride]));
    }
    sum
}

/// `base^exponent` for a positive normal `base`. The result stops at the ends of the normal numbers,
/// and its relative error is a few ulps times its own binary exponent.
#[inline(always)]
pub fn pow<R: Real>(base: R, exponent: R) -> R {
    exp2(exponent * log2_by(base, R::reciprocal))
}

/// log₂ of a positive normal number, to a few ulps and with the same bits on every device.
#[inline(always)]
pub fn portable_log2(x: f64) -> f64 {
    log2_by(x, f64::portable_reciprocal)
}

#[inline(always)]
fn log2_by<R: Real>(x: R, reciprocal: impl Fn(R) -> R) -> R {
    /// log₂ m = (2 / ln 2) · atanh t, as a series in t².
    const fn series<const N: usize>() -> [f64; N] {
        let (mut terms, mut k) = ([0.0; N], 0);
        while k < N {
            terms[k] = 2.0 / LN_2 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    }
    let (mantissa, exponent) = x.split_exponent();
    let t = (mantissa - R::of(1.0)) * reciprocal(mantissa + R::of(1.0));
    let factor = match R::SINGLE {
        true => polynomial(t * t, const { series::<4>() }),
        false => polynomial(t * t, const { series::<9>() }),
    };
    t.fma(factor, exponent)
}

/// `2^x`, to a few ulps. It stops at the ends of the normal numbers.
#[inline(always)]
pub fn exp2<R: Real>(x: R) -> R {
    exp2_of_parts(x.split_integer())
}

/// `2^x`, given [`Real::split_integer`] of `x`.
#[inline(always)]
pub fn exp2_of_parts<R: Real>((power, rest): (R, R)) -> R {
    const fn series<const N: usize>() -> [f64; N] {
        let (mut terms, mut k) = ([1.0; N], 1);
        while k < N {
            terms[k] = terms[k - 1] * LN_2 / k as f64;
            k += 1;
        }
        terms
    }
    match R::SINGLE {
        true => power * polynomial(rest, const { series::<7>() }),
        false => power * polynomial(rest, const { series::<13>() }),
    }
}

/// The sine and cosine of an angle in degrees, with the same bits on every device.
///
/// Degrees reduce exactly. So right angles give exactly 0 and ±1, and a whole turn changes nothing.
#[inline(always)]
pub fn sin_cos_degrees(degrees: f64) -> (f64, f64) {
    /// Taylor's series in x², of cos x from the power 0 and of sin x / x from the power 1.
    const fn series(first_power: usize) -> [f64; 9] {
        let (mut terms, mut k) = ([1.0; 9], 1);
        while k < terms.len() {
            let power = 2 * k + first_power;
            terms[k] = -terms[k - 1] / (power * (power - 1)) as f64;
            k += 1;
        }
        terms
    }

    let quarters = degrees.fma(1.0 / 90.0, ROUNDER);
    let x = (quarters - ROUNDER).fma(-90.0, degrees) * (PI / 180.0);
    let sin = x * polynomial(x * x, const { series(1) });
    let cos = polynomial(x * x, const { series(0) });
    let (sin, cos) = if quarters.to_bits() & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quarters.to_bits() & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

/// `asin²(√s)` for `0 ≤ s ≤ 1`, to a relative 2e-14: the squared half-angle whose haversine is `s`.
#[inline(always)]
pub fn squared_arc<R: Real>(s: R) -> R {
    /// θ² / sin²θ as a polynomial in cos θ − ½, through 19 Chebyshev nodes. In cos θ itself, its
    /// terms would be large and cancel.
    const STRETCH: [f64; 19] = [
        1.4621636149762012,
        -1.2749807164487348,
        0.9525109081212816,
        -0.6778999826960841,
        0.4719460171908645,
        -0.3246245316641323,
        0.2216436507616488,
        -0.15058961697314086,
        0.10196193612213744,
        -0.06886841552689546,
        0.04642306566481724,
        -0.03118764227914526,
        0.02096704987732362,
        -0.014443931516058113,
        0.00969266363664422,
        -0.005177502424860606,
        0.0034717894975543,
        -0.004971897246753533,
        0.003328394457967482,
    ];
    // Rounding can carry `s` just past 1 between antipodes.
    let cos = (R::of(1.0) - s).greater(R::of(0.0)).root();
    s * polynomial(cos - R::of(0.5), STRETCH)
}

/// [`squared_arc`] for `s` up to 0.01, by its power series: to an ulp, at a quarter of the cost.
#[inline(always)]
pub fn small_squared_arc(s: f64) -> f64 {
    const SERIES: [f64; 8] = {
        let (mut terms, mut k) = ([1.0; 8], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] * (2 * k * k) as f64 / ((k + 1) * (2 * k + 1)) as f64;
            k += 1;
        }
        terms
    };
    s * horner(s, &SERIES, 0, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(from: f64, to: f64) -> impl Iterator<Item = f64> {
        (0..=10_007).map(move |i| from + (to - from) * f64::from(i) / 10_007.0)
    }

    #[track_caller]
    fn assert_close(got: f64, want: f64, relative: f64) {
        assert!((got - want).abs() <= relative * want.abs(), "{got} is not {want}");
    }

    #[test]
    fn pow_matches_the_standard_library() {
        for base in steps(-20.0, 20.0).map(f64::exp2) {
            for exponent in [-4.0, -0.75, -0.05, 0.5, 1.5] {
                assert_close(pow(base, exponent), base.powf(exponent), 2e-14);
                let single = pow(base as f32, exponent as f32);
                assert_close(single.into(), base.powf(exponent), 1e-5);
            }
        }
    }

    #[test]
    fn the_logarithm_keeps_its_digits_near_one() {
        for x in steps(-53.0, -1.0).map(f64::exp2).flat_map(|it| [it, 1.0 - it]) {
            assert_close(portable_log2(x), x.log2(), 4e-15);
        }
    }

    #[test]
    fn pow_stops_at_the_ends_of_the_normal_numbers() {
        assert_eq!(pow(1e-10, 1e308), f64::MIN_POSITIVE);
        assert_eq!(pow(1e-10, -1e308), 2f64.powi(1023));
        assert_eq!(pow(1.0, 1e308), 1.0);
    }

    #[test]
    fn sine_and_cosine_match_the_standard_library() {
        for degrees in steps(-360.0, 720.0) {
            let ((sin, cos), want) = (sin_cos_degrees(degrees), degrees.to_radians().sin_cos());
            assert!((sin - want.0).abs() < 2e-15 && (cos - want.1).abs() < 2e-15, "{degrees}");
        }
        assert_eq!(sin_cos_degrees(-90.0), (-1.0, 0.0));
        assert_eq!(sin_cos_degrees(181.25), sin_cos_degrees(-178.75));
    }

    #[test]
    fn squared_arc_matches_the_arcsine() {
        for s in steps(0.0, 1.0).chain(steps(-200.0, 0.0).map(f64::exp2)) {
            assert_close(squared_arc(s), s.sqrt().atan2((1.0 - s).sqrt()).powi(2), 2e-14);
        }
        assert_close(squared_arc(1.0 + f64::EPSILON), PI * PI / 4.0, 2e-14);
        for s in steps(0.0, 0.01) {
            assert_close(small_squared_arc(s), s.sqrt().asin().powi(2), 1e-15);
        }
    }
}
