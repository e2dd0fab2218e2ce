//! The order in which terms start, and how many can be in a model.
//!
//! Strong terms come first. Leaving one out then rules out a whole half of the tree, and taking it
//! leaves the screens a small remainder to work on.

use ferrowarp_kernels::gmdh::recurrence::LEAST_PIVOT;
use nalgebra::{DMatrix, DVector};

use crate::gmdh::problem::Problem;

/// The terms by forward selection on all rows, best first, after those that are `included`. Once
/// the fit is exact, or after some more than `most_terms`, the rest follow in their own order.
pub fn strongest_first(problem: &Problem, included: &[usize], most_terms: usize) -> Vec<usize> {
    let (mut columns, target) = (problem.whole.clone(), problem.target());
    let whole_squares: Vec<f64> = columns.column_iter().map(|it| it.norm_squared()).collect();
    let (mut order, mut rest): (Vec<usize>, Vec<usize>) = (Vec::new(), (0..target).collect());
    while order.len() < (2 * most_terms + 32).min(target) {
        let residual = columns.column(target);
        let gain = |term: usize| {
            let (column, square) = (columns.column(term), columns.column(term).norm_squared());
            let is_of_use = square > LEAST_PIVOT * whole_squares[term];
            is_of_use.then(|| (term, column.dot(&residual).powi(2) / square))
        };
        let strongest = || {
            let best = rest.iter().filter_map(|&it| gain(it)).min_by(|a, b| b.1.total_cmp(&a.1));
            best.filter(|_| residual.norm_squared() > problem.floor).map(|it| it.0)
        };
        let Some(chosen) = included.get(order.len()).copied().or_else(strongest) else { break };
        order.push(chosen);
        rest.retain(|&it| it != chosen);
        take_out(&mut columns, chosen, rest.iter().copied().chain([target]));
    }
    [order, rest].concat()
}

/// A size up to `most_terms`, past which every subset is collinear. Without it the search would
/// find no limit for those sizes, and could prune little.
pub fn most_free_terms(problem: &Problem, most_terms: usize) -> usize {
    let of_fit = |fit: &DMatrix<f64>| {
        let mut columns = fit.columns(0, problem.target()).into_owned();
        columns.column_iter_mut().for_each(|mut it| _ = it.try_normalize_mut(0.0));
        let is_last = |&size: &usize| {
            // What any `size` columns leave of all bounds the least eigenvalue of any more.
            let squares = DVector::from_iterator(
                columns.ncols(),
                columns.column_iter().map(|it| it.norm_squared()),
            );
            take_out(&mut columns, squares.imax(), 0..squares.len());
            (size + 1) as f64 * squares.sum() < 2.0 * LEAST_PIVOT
        };
        (0..most_terms).find(is_last).unwrap_or(most_terms)
    };
    problem.fits().map(of_fit).fold(most_terms, usize::min)
}

/// Leaves of some columns only what is at right angles to one.
fn take_out(columns: &mut DMatrix<f64>, chosen: usize, others: impl Iterator<Item = usize>) {
    let Some(unit) = columns.column(chosen).try_normalize(0.0) else { return };
    for other in others {
        let share = unit.dot(&columns.column(other));
        columns.column_mut(other).axpy(-share, &unit, 1.0);
    }
}
