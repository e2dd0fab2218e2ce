//! An upper triangle whose first column can be taken away, by rotations that keep all cross products.

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::gmdh::recurrence::entries;
use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::gmdh::rows::triangle_of;
use serde::{Deserialize, Serialize};

use crate::cluster::plain;

/// Cross products of more columns than this are worked out on all threads.
const WIDE: usize = 256;

/// It may have fewer rows than columns. Each row is stored from its diagonal on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Triangle {
    width: usize,
    height: usize,
    #[serde(with = "plain")]
    numbers: Vec<f64>,
}

impl Triangle {
    /// One with a matrix's cross products.
    pub fn of(matrix: DMatrix<f64>) -> Self {
        let factor = &triangle_of(matrix);
        let (height, width) = factor.shape();
        let numbers = (0..height).flat_map(|row| (row..width).map(move |at| factor[(row, at)]));
        Self { width, height, numbers: numbers.collect() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    #[inline(always)]
    fn start(&self, row: usize) -> usize {
        row * (2 * self.width + 1 - row) / 2
    }

    /// From its diagonal on. One that is not stored is empty.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        if row < self.height { &self.numbers[self.start(row)..][..self.width - row] } else { &[] }
    }

    /// What the first column leaves of the others.
    pub fn beyond_first(&self) -> Self {
        let (width, height) = (self.width - 1, self.height - 1);
        Self { width, height, numbers: self.numbers[self.width..].to_vec() }
    }

    /// Takes the first column away. The rest of the first row is rotated into each row below in turn.
    pub fn remove_first(&mut self) {
        if self.height == 0 {
            self.width -= 1;
            return;
        }
        let (mut carried, mut from, mut to) = (self.numbers[1..self.width].to_vec(), self.width, 0);
        for row in 1..self.height {
            let (len, carried) = (self.width - row, &mut carried[row - 1..]);
            let (above, below) = self.numbers.split_at_mut(from);
            let (cos, sin) = rotation(carried[0], below[0]);
            for ((new, carried), old) in
                above[to..to + len].iter_mut().zip(carried).zip(&below[..len])
            {
                (*new, *carried) = (cos * *carried + sin * old, cos * old - sin * *carried);
            }
            (from, to) = (from + len, to + len);
        }
        self.numbers.truncate(to);
        self.numbers.extend(&carried[self.height - 1..]);
        self.width -= 1;
        self.height = self.height.min(self.width);
    }

    /// Moves a column forward, past the others from `to` on.
    pub fn advance(&mut self, column: usize, to: usize) {
        (to..column).rev().for_each(|left| self.swap_with_next(left));
    }

    fn swap_with_next(&mut self, left: usize) {
        for row in 0..self.height.min(left + 1) {
            let at = self.start(row) + left - row;
            self.numbers.swap(at, at + 1);
        }
        if left + 1 < self.height {
            let (start, len) = (self.start(left), self.width - left);
            let (above, below) = self.numbers[start..].split_at_mut(len);
            // The swap has put the lower row's diagonal under the upper row's.
            let stray = std::mem::take(&mut below[0]);
            let (cos, sin) = rotation(above[0], stray);
            above[0] = cos * above[0] + sin * stray;
            for (upper, lower) in above[1..].iter_mut().zip(below) {
                (*upper, *lower) = (cos * *upper + sin * *lower, cos * *lower - sin * *upper);
            }
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// From every `stride`th column after `source`, takes a multiple of that one.
    pub fn subtract(&mut self, source: usize, stride: usize, multiples: &[f64]) {
        for row in 0..self.height.min(source + 1) {
            let (start, end) = (self.start(row) + source - row, self.start(row + 1));
            let own = self.numbers[start];
            let others = self.numbers[start..end].iter_mut().step_by(stride).skip(1);
            others.zip(multiples).for_each(|(number, multiple)| *number -= multiple * own);
        }
    }

    /// The squared length of each column.
    pub fn squares(&self) -> Vec<f64> {
        let mut squares = vec![0.0; self.width];
        for row in 0..self.height {
            squares[row..].iter_mut().zip(self.row(row)).for_each(|(sum, it)| *sum += it * it);
        }
        squares
    }

    /// The squared length of the last column, or with two `targets` of the gap between the last two.
    pub fn target_square(&self, targets: usize) -> f64 {
        self.target_square_from(0, targets)
    }

    /// The same, of what all the other columns leave of it.
    pub fn least_target_square(&self, targets: usize) -> f64 {
        self.target_square_from(self.width - targets, targets)
    }

    fn target_square_from(&self, first_row: usize, targets: usize) -> f64 {
        let gap = |row| match *self.row(row) {
            [.., before, last] if targets == 2 => before - last,
            [.., last] => last,
            [] => 0.0,
        };
        (first_row..self.height).map(|row| gap(row).powi(2)).sum()
    }

    /// The cross products as a screen has them, with the last column first.
    pub fn products(&self) -> Vec<f64> {
        let mut products = vec![0.0; entries(self.width - 1)];
        let mut rest = &mut products[..];
        let rows = (0..self.width).map(|column| {
            (column, rest.split_off_mut(..self.width - column).expect("the rows fill the triangle"))
        });
        if self.width > WIDE {
            let fill =
                |(column, sums)| dispatch!(Level::new(), _ => self.add_products(column, sums));
            rows.collect::<Vec<_>>().into_par_iter().for_each(fill);
        } else {
            dispatch!(Level::new(), _ => for (column, sums) in rows {
                self.add_products(column, sums);
            });
        }
        products.reverse();
        products
    }

    /// Those of a column with itself and the columns after it.
    #[inline(always)]
    fn add_products(&self, column: usize, sums: &mut [f64]) {
        for row in 0..self.height.min(column + 1) {
            let numbers = &self.row(row)[column - row..];
            let own = numbers[0];
            for (sum, other) in sums.iter_mut().zip(numbers) {
                *sum += own * other;
            }
        }
    }
}

/// The cosine and sine that turn (a, b) onto the first axis.
#[inline(always)]
fn rotation(a: f64, b: f64) -> (f64, f64) {
    let length = (a * a + b * b).sqrt();
    if length > 1e-150 { (a / length, b / length) } else { (1.0, 0.0) }
}
