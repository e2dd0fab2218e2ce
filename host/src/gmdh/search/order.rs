//! The order in which terms are decided.
//!
//! Strong terms come first. Leaving one out then rules out a whole half of the tree, and taking it
//! leaves the screens a small remainder to work on.

use ferrowarp_kernels::gmdh::recurrence::LEAST_PIVOT;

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
        if let Some(unit) = columns.column(chosen).try_normalize(0.0) {
            for &other in rest.iter().chain([&target]) {
                let share = unit.dot(&columns.column(other));
                columns.column_mut(other).axpy(-share, &unit, 1.0);
            }
        }
    }
    [order, rest].concat()
}
