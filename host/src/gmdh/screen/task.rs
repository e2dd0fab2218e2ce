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
/// An error e in a residual of length r is covered by 2 e r ≤ η r² + e² / η. This is η.
const CROSS_SHARE: f64 = 1e-8;
/// A task has this many terms at least, and a refused one stands in for each that it lacks.
const FEWEST_TERMS: usize = 7;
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
        products: &[Vec<f64>],
        quality: impl Fn(usize, usize) -> Quality,
        limits: &[Option<f64>],
    ) -> Self {
        let (width, fits) = (products.len(), if products.len() > 2 { 2 } else { 1 });
        let padded = if shape == Shape::Every { terms.max(FEWEST_TERMS) } else { terms };
        let mut numbers = vec![0.0; padded + 2 + width * entries(padded) + PADDING];
        let (head, matrices) = numbers.split_at_mut(padded + 2);

        // Each term gets length 1 in its fit, so that a pivot is what the task's terms leave of it.
        let scale_of = |fit: usize, index: usize| match products[2 * fit][place(index, index)] {
            _ if index == 0 => 1.0,
            square if square > LEAST_PIVOT * quality(fit, index).whole_square => {
                square.sqrt().recip()
            }
            _ => 0.0,
        };
        let scales: Vec<Vec<f64>> =
            (0..fits).map(|fit| (0..=terms).map(|index| scale_of(fit, index)).collect()).collect();
        let mut reach = 0.0;
        for (item, (matrix, raw)) in matrices.chunks_mut(entries(padded)).zip(products).enumerate()
        {
            let (of_i, of_j) = [(0, 0), (0, 0), (1, 1), (1, 1), (0, 1), (1, 0)][item];
            for (i, scale) in scales[of_i].iter().enumerate() {
                let row = place(i, 0)..place(i + 1, 0);
                for ((to, from), other) in
                    matrix[row.clone()].iter_mut().zip(&raw[row]).zip(&scales[of_j])
                {
                    *to = from * scale * other;
                }
            }
            if width == 1 || item == 1 || item == 3 {
                let stretch = (1..=terms).map(|it| matrix[place(it, it)]).fold(1.0, f64::max);
                reach += matrix[0] + stretch * products[2 * of_i][0];
                let errors = scales[of_i]
                    .iter()
                    .enumerate()
                    .map(|(it, scale)| quality(of_i, it).error * scale);
                lower_diagonal(
                    matrix,
                    errors,
                    if width == 1 { FIT_SHIFT } else { JUDGE_SHIFT },
                    fits,
                );
            }
        }

        let target_error = (0..fits).map(|fit| quality(fit, 0).error).sum();
        head.fill(f64::NEG_INFINITY);
        for (slot, limit) in head[1..].iter_mut().zip(limits) {
            *slot = limit.map_or(f64::NEG_INFINITY, |it| widened(it, target_error));
        }
        let highest =
            limits.iter().flatten().copied().filter(|it| it.is_finite()).fold(0.0, f64::max);
        head[0] = JUDGE_SHIFT * (reach + highest);
        Self { shape, width, terms: padded, numbers }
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

/// `errors` has the target's first, which the limits cover.
fn lower_diagonal(
    matrix: &mut [f64],
    errors: impl ExactSizeIterator<Item = f64>,
    shift: f64,
    fits: usize,
) {
    let sharing = (fits * errors.len()) as f64 / CROSS_SHARE;
    for (index, error) in errors.enumerate() {
        let square = &mut matrix[place(index, index)];
        *square -= shift * *square + if index > 0 { sharing * error * error } else { 0.0 };
    }
}
