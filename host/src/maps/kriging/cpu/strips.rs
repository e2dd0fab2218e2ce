//! Cholesky's factorisation and substitution, on strips of eight rows.
//!
//! A strip holds its rows side by side, so that a column of it is one or two SIMD registers. One step
//! serves for everything: [`substitute`] turns the next eight columns of any strip `S` into those of
//! `S·L⁻ᵀ`. That makes `L` from `C`, and whitens the values and the targets' covariances.

use ferrowarp_kernels::maps::geometry::Position;
use ferrowarp_kernels::maps::kriging::covariance::Covariance;
use ferrowarp_kernels::maps::kriging::{Terms, pivot_scale};
use ferrowarp_kernels::simt::math::Real;

/// Rows in a strip.
pub const ROWS: usize = 8;

/// One column of a strip.
#[repr(align(64))]
#[derive(Clone, Copy, Default)]
pub struct Column(pub [f64; ROWS]);

/// Strip `i` of `L` has `8(i + 1)` columns, and the reciprocals of `L`'s items on its diagonal.
pub type Strip = Vec<Column>;

impl Column {
    /// `self − factor · other`.
    #[inline(always)]
    fn less(mut self, factor: f64, other: &Self) -> Self {
        for (item, other) in self.0.iter_mut().zip(other.0) {
            *item = (-factor).fma(other, *item);
        }
        self
    }

    #[inline(always)]
    pub fn times(mut self, factor: f64) -> Self {
        self.0.iter_mut().for_each(|item| *item *= factor);
        self
    }

    /// A column whose first rows are a sample's terms.
    #[inline(always)]
    pub fn of_terms([a, b, c, d]: Terms) -> Self {
        Self([a, b, c, d, 0.0, 0.0, 0.0, 0.0])
    }
}

/// Fills in strip `index` of the covariances of `count` samples, which the identity pads.
#[inline(always)]
pub fn fill(
    strip: &mut Strip,
    index: usize,
    covariance: &Covariance,
    count: usize,
    position: impl Fn(usize) -> Position,
) {
    /// Columns at a time, which gives the processor independent work.
    const STEP: usize = 4;
    let (top, position) = (index * ROWS, |sample: usize| position(sample.min(count - 1)));
    let mut rows = [[0.0; STEP * ROWS]; 3];
    let [x, y, z] = &mut rows;
    for lane in 0..STEP * ROWS {
        [x[lane], y[lane], z[lane]] = position(top + lane % ROWS);
    }
    strip.clear();
    strip.reserve_exact(top + ROWS);
    for left in (0..top + ROWS).step_by(STEP) {
        let mut columns = [[0.0; STEP * ROWS]; 3];
        for step in 0..STEP {
            for (lanes, coordinate) in columns.iter_mut().zip(position(left + step)) {
                lanes[step * ROWS..][..ROWS].fill(coordinate);
            }
        }
        let found: [f64; STEP * ROWS] =
            covariance.of(|it| [&rows, &columns].map(|[x, y, z]| [x[it], y[it], z[it]]));
        strip.extend(found.as_chunks().0.iter().map(|&column| Column(column)));
    }
    for row in 0..ROWS {
        if top + row >= count {
            strip.iter_mut().for_each(|column| column.0[row] = 0.0);
        }
        strip[top + row].0[row] = 1.0;
    }
}

/// The last eight columns of `strip`, less what its earlier ones explain. `pivots` is as long.
#[inline(always)]
fn remainder(strip: &[Column], pivots: &[Column]) -> [Column; ROWS] {
    let (earlier, &block) = strip.split_last_chunk::<ROWS>().expect("a strip has a block");
    less_products(block, earlier, pivots)
}

/// `block − left · rightᵀ`, over the columns that both have.
#[inline(always)]
pub fn less_products(
    mut block: [Column; ROWS],
    left: &[Column],
    right: &[Column],
) -> [Column; ROWS] {
    /// This many columns of sums fill half of the registers, and keep the multipliers busy.
    const HALF: usize = ROWS / 2;
    /// Both halves go through this many columns while they are in L1.
    const DEPTH: usize = 128;
    for (left, right) in left.chunks(DEPTH).zip(right.chunks(DEPTH)) {
        for (half, columns) in block.as_chunks_mut::<HALF>().0.iter_mut().enumerate() {
            let mut sums = *columns;
            for (column, factors) in left.iter().zip(right) {
                for (sum, &factor) in sums.iter_mut().zip(&factors.0[half * HALF..][..HALF]) {
                    *sum = sum.less(factor, column);
                }
            }
            *columns = sums;
        }
    }
    block
}

/// Takes a finished column out of the later ones of its block.
#[inline(always)]
fn eliminate(block: &mut [Column; ROWS], column: usize, pivot: &Column, finished: &Column) {
    for (later, &factor) in block[column + 1..].iter_mut().zip(&pivot.0[column + 1..]) {
        *later = later.less(factor, finished);
    }
}

/// Finishes the eight columns of `strip` at which `pivots`, a strip of `L`, ends. Those before are
/// finished. Both may have lost the same number of columns from their start, if `strip`'s were 0.
#[inline(always)]
pub fn substitute(strip: &mut [Column], pivots: &[Column]) {
    let (strip, left) = (&mut strip[..pivots.len()], pivots.len() - ROWS);
    let mut block = remainder(strip, pivots);
    for (column, pivot) in pivots[left..][..ROWS].iter().enumerate() {
        let finished = block[column].times(pivot.0[column]);
        eliminate(&mut block, column, pivot, &finished);
        strip[left + column] = finished;
    }
}

/// Finishes the strips of `L` from `first` on, whose columns are finished as far as the strips before.
#[inline(always)]
pub fn factor(strips: &mut [Strip], first: usize) {
    for index in first..strips.len() {
        let (above, rest) = strips.split_at_mut(index);
        let strip = &mut rest[0];
        for pivots in &above[first..] {
            substitute(strip, pivots);
        }
        let mut block = remainder(strip, strip);
        for column in 0..ROWS {
            let scale = pivot_scale(block[column].0[column]);
            let mut finished = block[column].times(scale);
            eliminate(&mut block, column, &finished, &finished);
            finished.0[column] = scale;
            strip[index * ROWS + column] = finished;
        }
    }
}

/// The sum of squares along each row.
#[inline(always)]
pub fn squares(strip: &[Column]) -> [f64; ROWS] {
    let mut sums = [0.0; ROWS];
    for Column(column) in strip {
        for (sum, &item) in sums.iter_mut().zip(column) {
            *sum = item.fma(item, *sum);
        }
    }
    sums
}
