//! What a node's taken terms leave of its columns, on all rows, by Gram-Schmidt.

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::gmdh::recurrence::entries;

use super::Press;
use crate::gmdh::screen::{Quality, Shape, Task};
use crate::gmdh::search::node::Node;

/// More than Gram-Schmidt loses of a leverage, for terms that are not refused.
const LEVERAGE_ERROR: f64 = 1e-8;

pub struct Rows {
    /// By index in the node's task. One that was not asked for is empty.
    columns: Vec<Vec<f64>>,
    /// 1 − h for each row, where h is its leverage, and a little more.
    freedoms: Vec<f64>,
    /// Those of the weighted columns, once they are needed.
    products: Vec<f64>,
}

impl Rows {
    pub fn new(press: &Press, node: &Node, is_wanted: impl Fn(usize) -> bool) -> Self {
        let (rows, target) = (press.columns.nrows(), press.columns.ncols() - 1);
        let copy = |&column: &usize| press.columns.column(column).as_slice().to_vec();
        let undecided = (1..)
            .zip(&node.undecided)
            .map(|(index, term)| if is_wanted(index) { copy(term) } else { Vec::new() });
        let columns =
            [copy(&target)].into_iter().chain(undecided).chain(node.taken.iter().map(copy));
        let freedoms = vec![1.0 - 1.0 / rows as f64 + LEVERAGE_ERROR; rows];
        Self { columns: columns.collect(), freedoms, products: Vec::new() }
            .with_last_taken(node.taken.len())
    }

    /// Those of the child that keeps these indices, and takes the last `taken` of them.
    fn child(&self, indices: impl Iterator<Item = usize>, taken: usize) -> Self {
        let columns = [0].into_iter().chain(indices).map(|it| self.columns[it].clone()).collect();
        Self { columns, freedoms: self.freedoms.clone(), products: Vec::new() }
            .with_last_taken(taken)
    }

    /// Those of the child that takes this index, and has those before it undecided.
    pub fn take(&self, index: usize) -> Self {
        self.child(1..=index, 1)
    }

    fn with_last_taken(mut self, count: usize) -> Self {
        dispatch!(Level::new(), _ => for _ in 0..count {
            let last = self.columns.pop().expect("the columns were put there");
            let inverse = dot(&last, &last).max(f64::MIN_POSITIVE).recip();
            for column in &mut self.columns {
                let multiple = dot(&last, column) * inverse;
                for (own, other) in column.iter_mut().zip(&last) {
                    *own -= multiple * other;
                }
            }
            for (freedom, own) in self.freedoms.iter_mut().zip(&last) {
                *freedom -= own * own * inverse;
            }
        });
        self
    }

    /// Whether a row's leverage is so near 1 that the taken terms may be refused.
    pub fn may_be_refused(&self) -> bool {
        self.freedoms.iter().any(|&it| it < 3.0 * LEVERAGE_ERROR)
    }

    /// A close lower bound on the PRESS of the taken terms and these.
    pub fn press_with(&self, indices: &[usize]) -> f64 {
        let errors = self.child(indices.iter().copied(), indices.len()).weighted(0);
        dot(&errors, &errors)
    }

    fn weighted(&self, index: usize) -> Vec<f64> {
        self.columns[index].iter().zip(&self.freedoms).map(|(own, freedom)| own / freedom).collect()
    }

    /// Leverages only grow as terms are added. So each residual has at least the weight that the node's
    /// own leverages give it, and the weighted rows are a judge that bounds PRESS. It serves the node,
    /// and those that follow from leaving terms out.
    pub fn task(&mut self, node: &Node, shape: Shape, limits: &[Option<f64>]) -> Task {
        if self.products.is_empty() {
            let weighted: Vec<_> = (0..=node.left()).map(|index| self.weighted(index)).collect();
            dispatch!(Level::new(), _ => for (index, column) in weighted.iter().enumerate() {
                for other in &weighted[..=index] {
                    self.products.push(dot(column, other));
                }
            });
        }
        let heaviest = self
            .freedoms
            .iter()
            .fold(1.0, |least, it| if it.abs() < least { it.abs() } else { least })
            .recip();
        let quality = |fit, index| {
            let plain = node.quality(fit, index);
            Quality { error: plain.error * heaviest, ..plain }
        };
        let mut products = node.products(1);
        products.push(self.products[..entries(node.left())].to_vec());
        Task::new(shape, node.left(), products, quality, limits)
    }
}

/// In partial sums that the compiler keeps in vectors. It is 0 if either is empty.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest), mut sums) =
        (a.as_chunks::<16>(), b.as_chunks::<16>(), [0.0; 16]);
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
