//! Any number of rows, boiled down to a triangle with the same cross products.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::terms::{Terms, span};

/// A mean, and what its rounding lost. A column such as a time stamp varies only in its last digits.
#[derive(Clone, Copy)]
pub struct Mean(f64, f64);

impl Mean {
    /// That of equal values is exact, so that they centre to zeros.
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        if span(values.clone()) == 0.0 {
            return Self(values.last().unwrap_or(0.0), 0.0);
        }
        let rough = values.clone().sum::<f64>() / count;
        Self(rough, values.map(|it| it - rough).sum::<f64>() / count)
    }

    pub fn value(self) -> f64 {
        self.0 + self.1
    }

    pub fn less(self, other: Self) -> f64 {
        (self.0 - other.0) + (self.1 - other.1)
    }
}

/// Some rows, with each column centred on its mean there and divided by its span.
pub struct RowSet {
    pub rows: Vec<usize>,
    pub means: Vec<Mean>,
    /// The R of their QR factors.
    pub triangle: DMatrix<f64>,
}

impl RowSet {
    pub fn new(terms: &Terms, rows: Vec<usize>) -> Self {
        let columns = terms.count() + 1;
        let mean = |column| Mean::of(rows.iter().map(|&row| terms.value(column, row)));
        let means = (0..columns).into_par_iter().with_min_len(8).map(mean).collect();
        let mut set = Self { rows, means, triangle: DMatrix::zeros(0, 0) };
        set.triangle = set.compress(terms, &set.rows);
        set
    }

    /// A column's values on some of the rows.
    pub fn centered(
        &self,
        terms: &Terms,
        column: usize,
        rows: &[usize],
    ) -> impl Iterator<Item = f64> {
        let (mean, span) = (self.means[column], terms.spans[column]);
        rows.iter().map(move |&row| Mean(terms.value(column, row), 0.0).less(mean) / span)
    }

    /// The halves are factored side by side, and then their two triangles.
    fn compress(&self, terms: &Terms, rows: &[usize]) -> DMatrix<f64> {
        let columns = self.means.len();
        if rows.len() <= (8 * columns).max(256) {
            let values = (0..columns).flat_map(|column| self.centered(terms, column, rows));
            return triangle_of(DMatrix::from_iterator(rows.len(), columns, values));
        }
        let (first, second) = rows.split_at(rows.len() / 2);
        let halves = rayon::join(|| self.compress(terms, first), || self.compress(terms, second));
        triangle_of(stacked(&[&halves.0, &halves.1]))
    }
}

/// The R of a matrix's QR factors. It has no more rows than the matrix.
pub fn triangle_of(matrix: DMatrix<f64>) -> DMatrix<f64> {
    matrix.qr().unpack_r()
}

/// Matrices of one width, each above the next.
pub fn stacked(parts: &[&DMatrix<f64>]) -> DMatrix<f64> {
    let mut whole = DMatrix::zeros(parts.iter().map(|it| it.nrows()).sum(), parts[0].ncols());
    let mut first = 0;
    for part in parts {
        whole.rows_mut(first, part.nrows()).copy_from(part);
        first += part.nrows();
    }
    whole
}
