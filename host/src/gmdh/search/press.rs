//! PRESS needs the rows, so the screens test only its lower bound, the RSS. This narrows their hits
//! down before QR, with the rows of one node.

use ferrowarp_kernels::gmdh::recurrence::entries;
use nalgebra::DVector;

use super::node::Node;
use super::plan::Plan;
use crate::gmdh::screen::{Quality, Shape, Task};

/// More than Gram-Schmidt loses of a leverage, for terms that are not refused.
const LEVERAGE_ERROR: f64 = 1e-8;

/// What a node's taken terms leave of some columns, on all rows.
pub struct Rows {
    /// By index in the node's task. One that was not asked for is empty.
    columns: Vec<DVector<f64>>,
    /// 1 − h for each row, where h is its leverage, and a little more.
    freedoms: DVector<f64>,
}

impl Rows {
    pub fn new(plan: &Plan, node: &Node, is_wanted: impl Fn(usize) -> bool) -> Self {
        let (set, rows) = (&plan.problem.sets[0], plan.problem.rows());
        let centered =
            |column| DVector::from_iterator(rows, set.centered(&plan.terms, column, &set.rows));
        let column = |index: usize| match index {
            0 => centered(plan.problem.target()),
            _ if is_wanted(index) => centered(plan.order[index - 1]),
            _ => DVector::zeros(0),
        };
        let taken = node.taken.iter().map(|&term| centered(term));
        let mut own = Self {
            columns: (0..=node.left).map(column).chain(taken).collect(),
            freedoms: DVector::repeat(rows, 1.0 - 1.0 / rows as f64 + LEVERAGE_ERROR),
        };
        own.take_last(node.taken.len());
        own
    }

    /// The nanoseconds that [`new`](Self::new) takes for so many columns.
    pub fn cost(plan: &Plan, node: &Node, columns: usize) -> f64 {
        ((node.taken.len() + 2) * (node.taken.len() + columns) * plan.problem.rows()) as f64 / 2.0
    }

    fn take_last(&mut self, count: usize) {
        for _ in 0..count {
            let last = self.columns.pop().expect("the columns were put there");
            let Some(unit) = last.try_normalize(0.0) else { continue };
            for column in self.columns.iter_mut().filter(|it| !it.is_empty()) {
                column.axpy(-unit.dot(column), &unit, 1.0);
            }
            self.freedoms.cmpy(-1.0, &unit, &unit, 1.0);
        }
    }

    /// A close lower bound on the PRESS of the taken terms and these.
    pub fn press_with(&self, indices: impl Iterator<Item = usize>) -> f64 {
        let columns: Vec<_> =
            [0].into_iter().chain(indices).map(|it| self.columns[it].clone()).collect();
        let mut own = Self { freedoms: self.freedoms.clone(), columns };
        own.take_last(own.columns.len() - 1);
        own.columns[0].component_div(&own.freedoms).norm_squared()
    }

    /// Leverages only grow as terms are added. So with the node's own, each row's residual gets a
    /// weight that it has at least, and the weighted rows are a judge that bounds PRESS more closely.
    pub fn task(&self, node: &Node, shape: Shape, limits: &[Option<f64>]) -> Task {
        let weighted: Vec<_> =
            self.columns.iter().map(|it| it.component_div(&self.freedoms)).collect();
        let heaviest = self.freedoms.camin().recip();
        let quality = |fit, index| {
            let plain = node.quality(fit, index);
            Quality { error: plain.error * heaviest, ..plain }
        };
        Task::new(
            shape,
            node.left,
            &[products(&self.columns), products(&weighted)],
            quality,
            limits,
        )
    }
}

fn products(columns: &[DVector<f64>]) -> Vec<f64> {
    let mut products = Vec::with_capacity(entries(columns.len() - 1));
    for (index, column) in columns.iter().enumerate() {
        products.extend(columns[..=index].iter().map(|other| column.dot(other)));
    }
    products
}
