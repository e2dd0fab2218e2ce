//! Complex numbers, and the 2×2 blocks that a Jacobian is made of.

use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use crate::elementary::sin_cos_degrees;
use crate::simt::math::Real;

/// A complex number, or any pair that a [`Block`] takes or gives.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Complex {
    /// The real part: active power, or a step in angle.
    pub re: f64,
    /// The imaginary part: reactive power, or a relative step in magnitude.
    pub im: f64,
}

impl Complex {
    /// Zero.
    pub const ZERO: Self = Self::new(0.0, 0.0);

    /// `re + j·im`.
    #[inline(always)]
    pub const fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    /// The conjugate.
    #[inline(always)]
    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// `j · self`.
    #[inline(always)]
    pub fn turned(self) -> Self {
        Self::new(-self.im, self.re)
    }

    /// `factor · self`.
    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        Self::new(self.re * factor, self.im * factor)
    }

    /// `factor · self + sum`.
    #[inline(always)]
    pub fn scaled_onto(self, factor: f64, sum: Self) -> Self {
        Self::new(self.re.fma(factor, sum.re), self.im.fma(factor, sum.im))
    }

    /// The square of the magnitude.
    #[inline(always)]
    pub fn norm_squared(self) -> f64 {
        self.re.fma(self.re, self.im * self.im)
    }

    /// Its parts in `f32`.
    #[inline(always)]
    pub fn narrow(self) -> [f32; 2] {
        [self.re as f32, self.im as f32]
    }

    /// The size of the larger part. It is infinite if either is NaN, so that no maximum loses it.
    #[inline(always)]
    pub fn largest_part(self) -> f64 {
        let (re, im) = (self.re.abs(), self.im.abs());
        if re + im < f64::INFINITY { re.greater(im) } else { f64::INFINITY }
    }
}

impl Add for Complex {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl Sub for Complex {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl Mul for Complex {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.turned().scaled_onto(other.im, self.scaled(other.re))
    }
}

/// A voltage, or a transformer's ratio.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Polar {
    /// A step of Newton's method may leave it negative.
    pub magnitude: f64,
    /// The angle, which may be outside one turn.
    pub degrees: f64,
}

impl Polar {
    /// The same number by its parts.
    #[inline(always)]
    pub fn rectangular(self) -> Complex {
        let (sine, cosine) = sin_cos_degrees(self.degrees);
        Complex::new(cosine, sine).scaled(self.magnitude)
    }
}

/// How one bus's power changes with another's voltage: a 2×2 matrix, by its columns.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Block {
    /// For a radian of angle.
    pub by_angle: Complex,
    /// For a relative change of magnitude.
    pub by_magnitude: Complex,
}

impl Block {
    /// Zero.
    pub const ZERO: Self = Self { by_angle: Complex::ZERO, by_magnitude: Complex::ZERO };
    /// The identity.
    pub const ONE: Self =
        Self { by_angle: Complex::new(1.0, 0.0), by_magnitude: Complex::new(0.0, 1.0) };

    /// `self · step + sum`.
    #[inline(always)]
    pub fn apply(self, step: Complex, sum: Complex) -> Complex {
        self.by_magnitude.scaled_onto(step.im, self.by_angle.scaled_onto(step.re, sum))
    }

    /// `self · other + sum`.
    #[inline(always)]
    pub fn times(self, other: Self, sum: Self) -> Self {
        Self {
            by_angle: self.apply(other.by_angle, sum.by_angle),
            by_magnitude: self.apply(other.by_magnitude, sum.by_magnitude),
        }
    }

    /// The inverse, which is not finite if there is none.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        let Self { by_angle: left, by_magnitude: right } = self;
        let scale = (left.re * right.im - right.re * left.im).reciprocal();
        Self {
            by_angle: Complex::new(right.im, -left.im).scaled(scale),
            by_magnitude: Complex::new(-right.re, left.re).scaled(scale),
        }
    }
}

impl Mul for Block {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.times(other, Self::ZERO)
    }
}

impl Add for Block {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            by_angle: self.by_angle + other.by_angle,
            by_magnitude: self.by_magnitude + other.by_magnitude,
        }
    }
}

impl Sub for Block {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            by_angle: self.by_angle - other.by_angle,
            by_magnitude: self.by_magnitude - other.by_magnitude,
        }
    }
}
