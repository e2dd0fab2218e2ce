//! A matrix of cross products, made safe to screen.
//!
//! Cross products square a problem's condition. So each diagonal is lowered by more than rounding
//! can add to it, and each limit is raised likewise. The value that a screen works out is then a
//! lower bound, which is loose only for those subsets that are themselves ill-conditioned.

use ferrowarp_kernels::gmdh::prefix;
use ferrowarp_kernels::gmdh::recurrence::{Entry, LEAST_PIVOT, entries, place, transposed};

/// The share by which a diagonal is lowered, for the rounding of the screen: 1,024 ulps where the
/// fit is its own judge. A separate judge also suffers from the rounding in the coefficients.
const FIT_SHIFT: f64 = 1024.0 * f64::EPSILON;
const JUDGE_SHIFT: f64 = 4096.0 * f64::EPSILON;
/// An error e in a residual of length r is covered by 2 e r ≤ η r² + e² / η. This is the least η.
const CROSS_SHARE: f64 = 1e-8;
/// A task has this many terms at least, and a refused one stands in for each that it lacks.
const FEWEST_TERMS: usize = 8;
/// A SIMD load may run this far past the last entry.
const PADDING: usize = 8;

/// Evaluates an expression with a constant that has the value of an entry's width.
macro_rules! with_width {
    ($width:expr, $name:ident => $body:expr) => {
        with_width!($width, $name => $body, [1, 2, 4, 6])
    };
    ($width:expr, $name:ident => $body:expr, [$($value:literal),*]) => {
        match $width {
            $($value => {
                const $name: usize = $value;
                $body
            })*
            other => unreachable!("no criterion has entries of width {other}"),
        }
    };
}
pub(crate) use with_width;

/// Which subsets a screen goes through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Every,
    /// Those of up to this many terms.
    Few(usize),
}

impl Shape {
    /// The most terms in [`Few`](Self::Few).
    pub fn most_few(width: usize) -> usize {
        prefix::most_terms(width) + 1
    }
}

pub struct Task {
    pub shape: Shape,
    pub width: usize,
    pub terms: usize,
    /// As [`Run::numbers`](ferrowarp_kernels::gmdh::runs::Run::numbers) has them.
    pub numbers: Vec<f64>,
}

/// What is known of a column besides its cross products, for one fit.
#[derive(Clone, Copy)]
pub struct Quality {
    /// Its squared length in the fit before any term was taken.
    pub whole_square: f64,
    /// How far rounding may have moved it, in the matrix that judges.
    pub error: f64,
}

impl Task {
    /// `products` has a matrix of `terms` terms for each item of an entry. `quality` takes a fit and
    /// an index. `limits` go by size from 0, and a size that has none is not wanted.
    pub fn new(
        shape: Shape,
        terms: usize,
        mut products: Vec<Vec<f64>>,
        quality: impl Fn(usize, usize) -> Quality,
        limits: &[Option<f64>],
    ) -> Self {
        let (width, fits) = (products.len(), if products.len() > 2 { 2 } else { 1 });
        let qualities: Vec<Vec<Quality>> =
            (0..fits).map(|fit| (0..=terms).map(|index| quality(fit, index)).collect()).collect();
        let scales: Vec<_> =
            (0..fits).map(|fit| scales(&products[2 * fit], &qualities[fit])).collect();
        for (matrix, (of_i, of_j)) in
            products.iter_mut().zip([(0, 0), (0, 0), (1, 1), (1, 1), (0, 1), (1, 0)])
        {
            for (i, scale) in scales[of_i].iter().enumerate() {
                let row = &mut matrix[place(i, 0)..place(i + 1, 0)];
                row.iter_mut().zip(&scales[of_j]).for_each(|(it, other)| *it *= scale * other);
            }
        }

        let (shift, share) = match width {
            1 => (FIT_SHIFT, cross_share_of_fit(&qualities[0], &scales[0])),
            _ => (JUDGE_SHIFT, CROSS_SHARE),
        };
        // How large the sums may be whose rounding the slack has to cover.
        let mut reach =
            limits.iter().flatten().copied().filter(|it| it.is_finite()).fold(0.0, f64::max);
        for (fit, (qualities, scales)) in qualities.iter().zip(&scales).enumerate() {
            let (in_fit, judge) =
                (products[2 * fit][0], &mut products[(2 * fit + 1).min(width - 1)]);
            reach +=
                judge[0] + in_fit * (1..=terms).map(|it| judge[place(it, it)]).fold(1.0, f64::max);
            judge[0] *= 1.0 - shift;
            for index in 1..=terms {
                let (square, error) =
                    (&mut judge[place(index, index)], qualities[index].error * scales[index]);
                *square -= shift * *square + (fits * terms) as f64 * error * error / share;
            }
        }

        let terms = if shape == Shape::Every { terms.max(FEWEST_TERMS) } else { terms };
        let target_error = qualities.iter().map(|it| it[0].error).sum();
        let raised = |it: &Option<f64>| {
            it.map_or(f64::NEG_INFINITY, |it| widened(it, target_error) * (1.0 + share))
        };
        let mut numbers = Vec::with_capacity(terms + 2 + width * entries(terms) + PADDING);
        numbers.extend([JUDGE_SHIFT * reach].into_iter().chain(limits.iter().map(raised)));
        numbers.resize(terms + 2, f64::NEG_INFINITY);
        for matrix in products {
            let end = numbers.len() + entries(terms);
            numbers.extend(matrix);
            numbers.resize(end, 0.0);
        }
        numbers.extend([0.0; PADDING]);
        Self { shape, width, terms, numbers }
    }

    pub fn slack(&self) -> f64 {
        self.numbers[0]
    }

    /// By size, from 0.
    pub fn limits(&self) -> &[f64] {
        &self.numbers[1..self.terms + 2]
    }

    /// One item of every entry, and some padding.
    #[inline(always)]
    pub fn matrix(&self, item: usize) -> &[f64] {
        &self.numbers[self.terms + 2 + item * entries(self.terms)..]
    }

    /// Entry (i, j), in either order.
    #[inline(always)]
    pub fn entry<const N: usize>(&self, i: usize, j: usize) -> Entry<f64, N> {
        let entry = std::array::from_fn(|item| self.matrix(item)[place(i.max(j), i.min(j))]);
        if i < j { transposed(entry) } else { entry }
    }

    /// The lengths of the prefixes that the wanted sizes need.
    pub fn prefix_lengths(&self, most_terms: usize) -> impl Iterator<Item = usize> {
        (0..most_terms).filter(|len| self.limits()[len + 1] > f64::NEG_INFINITY)
    }
}

/// A limit on a sum of squares whose root may be off by `error`.
pub fn widened(limit: f64, error: f64) -> f64 {
    (limit.sqrt() + error).powi(2) * (1.0 + CROSS_SHARE)
}

/// What gives each term length 1 in its fit, so that a pivot is what the task's terms leave of it.
/// A term that is refused already becomes zeros.
fn scales(fit: &[f64], qualities: &[Quality]) -> Vec<f64> {
    let scale = |(index, quality): (usize, &Quality)| match fit[place(index, index)] {
        _ if index == 0 => 1.0,
        square if square > LEAST_PIVOT * quality.whole_square => square.sqrt().recip(),
        _ => 0.0,
    };
    qualities.iter().enumerate().map(scale).collect()
}

/// To lower a fit's diagonal lowers its pivots too. So η grows with the errors, and the diagonals
/// together lose too little to get a sound subset refused.
fn cross_share_of_fit(qualities: &[Quality], scales: &[f64]) -> f64 {
    let used = qualities.iter().zip(scales).skip(1).filter(|(_, scale)| **scale > 0.0);
    let errors: f64 = used.map(|(it, _)| it.error * it.error / it.whole_square).sum();
    CROSS_SHARE.max(scales.len() as f64 * errors / (LEAST_PIVOT / 4.0))
}
