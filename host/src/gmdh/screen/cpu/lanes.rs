//! A CPU's widest vector of `f64`s, as the kernels' arithmetic wants it.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use ferrowarp_kernels::gmdh::recurrence::{Entry, LEAST_PIVOT, Lanes};

#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(S::f64s);

impl<S: Simd> Vector<S> {
    pub const LEN: usize = S::f64s::LEN;

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(S::f64s::splat(simd, value))
    }

    #[inline(always)]
    pub fn from_fn(simd: S, lane: impl FnMut(usize) -> f64) -> Self {
        Self(S::f64s::from_fn(simd, lane))
    }

    /// An entry whose items come from a function.
    #[inline(always)]
    pub fn entry<const N: usize>(item: impl Fn(usize) -> Self) -> Entry<Self, N> {
        let mut entry = [item(0); N];
        for (index, slot) in entry.iter_mut().enumerate().skip(1) {
            *slot = item(index);
        }
        entry
    }

    /// The first numbers of a slice.
    #[inline(always)]
    pub fn load(simd: S, numbers: &[f64]) -> Self {
        Self(S::f64s::from_slice(simd, &numbers[..Self::LEN]))
    }

    /// A bit for each lane that is at most its limit.
    #[inline(always)]
    pub fn within(self, limit: Self) -> u8 {
        self.0.simd_le(limit.0).to_bitmask() as u8
    }

    /// 0 in the lanes whose number lacks a bit.
    #[inline(always)]
    pub fn only_with_bit(self, bit: usize) -> Self {
        let has_bit =
            S::f64s::from_fn(self.0.token(), |lane| (lane >> bit & 1) as f64).simd_gt(0.0);
        Self(has_bit.select(self.0, S::f64s::splat(self.0.token(), 0.0)))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<S: Simd> $trait for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

impl<S: Simd> Lanes for Vector<S> {
    #[inline(always)]
    fn less_product(self, a: Self, b: Self) -> Self {
        Self((-a.0).mul_add(b.0, self.0))
    }

    #[inline(always)]
    fn pivot_inverse(self) -> Self {
        let [one, nan] = [Self::splat(self.0.token(), 1.0), Self::splat(self.0.token(), f64::NAN)];
        Self(self.0.simd_gt(LEAST_PIVOT).select(one.0 / self.0, nan.0))
    }
}
