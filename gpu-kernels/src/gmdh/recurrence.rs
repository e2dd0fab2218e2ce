//! Taking a term into a model, as a Schur complement of the cross products.
//!
//! Index 0 is the target, and the undecided terms follow. A matrix is its lower triangle, row by
//! row, and the last term is decided first. So to leave that term out is to ignore the last row.

use core::ops::{Add, Mul, Sub};

use crate::simt::math::Real;

/// A pivot below this refuses its subset, and all that contain it. It is under half of the limit on
/// 1 − R², so that rounding refuses no subset that the host would accept.
pub const LEAST_PIVOT: f64 = 4e-11;

/// One number for each of some subsets that are worked in step: an `f64`, or a SIMD vector.
pub trait Lanes: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// `self − a · b`.
    fn less_product(self, a: Self, b: Self) -> Self;

    /// `1 / self`, or NaN below about [`LEAST_PIVOT`]. NaN spreads, and is within no limit.
    fn pivot_inverse(self) -> Self;
}

impl Lanes for f64 {
    #[inline(always)]
    fn less_product(self, a: Self, b: Self) -> Self {
        (-a).fma(b, self)
    }

    /// It tests and replaces only the upper word, which leaves a GPU's `f64` units alone.
    #[inline(always)]
    fn pivot_inverse(self) -> Self {
        let upper = |number: f64| (number.to_bits() >> 32) as i32;
        let kept = if upper(self) > upper(LEAST_PIVOT) { upper(self) } else { upper(f64::NAN) };
        f64::from_bits((kept as u64) << 32 | self.to_bits() & 0xffff_ffff).reciprocal()
    }
}

/// The cross products of two columns i and j. A *fit* is over the rows that set the coefficients,
/// and its *judge* over those that the criterion sums.
///
/// | `N` | Criterion | Items |
/// | --- | --- | --- |
/// | 1 | the residual sum of squares | fit |
/// | 2 | regularity | fit, judge |
/// | 4 | symmetric regularity | fit, judge, second fit, second judge |
/// | 6 | bias | those, then i of the first judge with j of the second, and j with i |
pub type Entry<L, const N: usize> = [L; N];

/// The entries in the matrix of this many terms.
pub const fn entries(terms: usize) -> usize {
    place(terms + 1, 0)
}

/// Where entry (i, j) is, for i ≥ j.
#[inline(always)]
pub const fn place(i: usize, j: usize) -> usize {
    i * (i + 1) / 2 + j
}

/// Entry (j, i) from entry (i, j).
#[inline(always)]
pub fn transposed<L: Lanes, const N: usize>(mut entry: Entry<L, N>) -> Entry<L, N> {
    if N == 6 {
        entry.swap(4, 5);
    }
    entry
}

/// The criterion, from the target's own entry.
#[inline(always)]
pub fn value<L: Lanes, const N: usize>(yy: Entry<L, N>) -> L {
    match N {
        1 => yy[0],
        2 => yy[1],
        4 => yy[1] + yy[3],
        _ => (yy[1] - yy[4]) + (yy[3] - yy[4]),
    }
}

/// A term p that is being taken.
#[derive(Clone, Copy)]
pub struct Pivot<L, const N: usize> {
    own: Entry<L, N>,
    /// For each fit. With inverses of 0 the term is left out, by the same instructions.
    pub inverses: [L; 2],
}

impl<L: Lanes, const N: usize> Pivot<L, N> {
    /// From entry (p, p).
    #[inline(always)]
    pub fn new(own: Entry<L, N>) -> Self {
        let first = own[0].pivot_inverse();
        Self { own, inverses: [first, if N > 2 { own[2].pivot_inverse() } else { first }] }
    }

    /// Entry (i, j) once the term is in, from that entry and entries (p, i) and (p, j). In unrolled
    /// code the compiler shares what depends on only one of i and j.
    #[inline(always)]
    pub fn reduce(&self, mut ij: Entry<L, N>, pi: Entry<L, N>, pj: Entry<L, N>) -> Entry<L, N> {
        let (li, lj) = (pi[0] * self.inverses[0], pj[0] * self.inverses[0]);
        ij[0] = ij[0].less_product(li, pj[0]);
        if N > 1 {
            ij[1] = self.judge(1, ij[1], (li, pi[1]), (lj, pj[1]));
        }
        if N > 2 {
            let (gi, gj) = (pi[2] * self.inverses[1], pj[2] * self.inverses[1]);
            ij[2] = ij[2].less_product(gi, pj[2]);
            ij[3] = self.judge(3, ij[3], (gi, pi[3]), (gj, pj[3]));
            if N > 4 {
                ij[4] = self.judge(4, ij[4], (li, pi[5]), (gj, pj[4]));
                ij[5] = self.judge(4, ij[5], (lj, pj[5]), (gi, pi[4]));
            }
        }
        ij
    }

    /// The product of two columns, each less a multiple of the pivot's. A column comes as that
    /// multiple and its own product with the pivot's.
    #[inline(always)]
    fn judge(&self, item: usize, product: L, (li, ip): (L, L), (lj, pj): (L, L)) -> L {
        product.less_product(li, pj.less_product(lj, self.own[item])).less_product(lj, ip)
    }

    /// [`reduce`](Self::reduce) and [`with_slack`](Self::with_slack), for the target's own entry.
    #[inline(always)]
    pub fn reduce_target(&self, yy: Entry<L, N>, py: Entry<L, N>, slack: L) -> Entry<L, N> {
        self.with_slack(self.reduce(yy, py, py), slack)
    }

    /// A small pivot magnifies the rounding in a coefficient. So a judge's sum for the target is
    /// lowered by `slack` over each pivot, and stays a lower bound.
    #[inline(always)]
    pub fn with_slack(&self, mut yy: Entry<L, N>, slack: L) -> Entry<L, N> {
        if N > 1 {
            yy[1] = yy[1].less_product(slack, self.inverses[0]);
        }
        if N > 2 {
            yy[3] = yy[3].less_product(slack, self.inverses[1]);
        }
        yy
    }
}
