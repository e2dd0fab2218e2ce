//! A criterion, as a few small matrices in place of the rows.
//!
//! Each matrix has a column for each term, and the target's last. A model's *weights* are 1 for the
//! target and minus its coefficient for each of its terms, so a matrix times them is its residual.
//! A *fit* sets the weights that make its own residual least. The criterion is the squared length
//! of that residual, or of a *judge's*, or of the difference between two judges'.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Criterion;
use super::rows::{RowSet, stacked};
use super::terms::Terms;

/// A value is raised to this share of the target's sum of squares, so that exact fits tie.
const EXACT: f64 = 1e-20;

pub struct Problem {
    pub criterion: Criterion,
    /// The rows to fit on, and the test rows if there are any.
    pub sets: Vec<RowSet>,
    /// The squared length of each column of each fit.
    pub squares: Vec<Vec<f64>>,
    /// One for each fit, or none.
    pub judges: Vec<DMatrix<f64>>,
    /// All rows, centred on their own means.
    pub whole: DMatrix<f64>,
    /// The least value that any model has.
    pub floor: f64,
}

impl Problem {
    /// Each set that the criterion uses has a row or more.
    pub fn new(terms: &Terms, criterion: Criterion, rows: [Vec<usize>; 2]) -> Self {
        let used = rows.into_par_iter().filter(|rows| !rows.is_empty());
        let sets: Vec<RowSet> = used.map(|rows| RowSet::new(terms, rows)).collect();
        let (whole, judges) = match &sets[..] {
            [a, b] => join(terms, criterion, a, b),
            _ => (sets[0].triangle.clone(), Vec::new()),
        };
        let squares =
            |set: &RowSet| set.triangle.column_iter().map(|it| it.norm_squared()).collect();
        Self {
            criterion,
            squares: sets[..judges.len().max(1)].iter().map(squares).collect(),
            floor: EXACT * whole.column(terms.count()).norm_squared(),
            sets,
            judges,
            whole,
        }
    }

    pub fn fits(&self) -> impl ExactSizeIterator<Item = &DMatrix<f64>> {
        self.sets[..self.squares.len()].iter().map(|set| &set.triangle)
    }

    /// The target's column.
    pub fn target(&self) -> usize {
        self.whole.ncols() - 1
    }

    /// A column's mean over all rows.
    pub fn mean(&self, column: usize) -> f64 {
        let (first, rows) = (self.sets[0].means[column], self.rows() as f64);
        let pull = |set: &RowSet| set.means[column].less(first) * (set.rows.len() as f64 / rows);
        first.value() + self.sets[1..].iter().map(pull).sum::<f64>()
    }

    pub fn rows(&self) -> usize {
        self.sets.iter().map(|set| set.rows.len()).sum()
    }
}

/// The matrix of all rows, and the judges. To centre a set on other means than its own adds one row
/// to its triangle: the gap between the means, times the root of its count.
fn join(
    terms: &Terms,
    criterion: Criterion,
    a: &RowSet,
    b: &RowSet,
) -> (DMatrix<f64>, Vec<DMatrix<f64>>) {
    let gap = DMatrix::from_fn(1, a.means.len(), |_, column| {
        b.means[column].less(a.means[column]) / terms.spans[column]
    });
    let ([count_a, count_b], a, b) =
        ([a, b].map(|it| it.rows.len() as f64), &a.triangle, &b.triangle);
    let (a_from_b, b_from_a, no_gap) = (&gap * -count_a.sqrt(), &gap * count_b.sqrt(), &gap * 0.0);
    let judges = match criterion {
        Criterion::SymmetricRegularity => vec![
            stacked(&[&(a * 0.0), b, &no_gap, &b_from_a]),
            stacked(&[a, &(b * 0.0), &a_from_b, &no_gap]),
        ],
        Criterion::Bias => {
            vec![stacked(&[a, b, &no_gap, &b_from_a]), stacked(&[a, b, &a_from_b, &no_gap])]
        }
        _ => vec![stacked(&[b, &b_from_a])],
    };
    (stacked(&[a, b, &(gap * (count_a * count_b / (count_a + count_b)).sqrt())]), judges)
}
