//! All that stays the same during a search, and how it cuts the tree into tasks.
//!
//! Costs are rough nanoseconds on one core. They depend only on the input, so the cuts do too.

use std::sync::Arc;

use ferrowarp_kernels::gmdh::every;
use ferrowarp_kernels::gmdh::ranks::Binomials;
use ferrowarp_kernels::gmdh::recurrence::entries;
use ferrowarp_kernels::gmdh::runs::BINOMIAL_SIZES;

use super::counts::Counts;
use super::node::Node;
use super::press::Press;
use crate::gmdh::problem::Problem;
use crate::gmdh::screen::{Shape, gpu};
use crate::gmdh::terms::Terms;

/// The cost of a subset of a whole tree, of one of few terms, and of a prefix, for each item of an entry.
const EVERY_COST: f64 = 0.4;
const FEW_COST: f64 = 1.2;
const PREFIX_COST: f64 = 20.0;

/// The terms of the largest whole tree that is screened at once, with and without pruning. Smaller
/// tasks prune more, and larger ones spend less on their matrices. Those of PRESS are always small.
const CPU_TERMS: [usize; 2] = [12, 20];
const GPU_TERMS: [usize; 2] = [22, every::MOST_TERMS];

/// A dearer task is shared among all threads, and a cheaper one is not worth sending to a GPU.
const CPU_SHARED_COST: f64 = 4e6;
const GPU_LEAST_COST: f64 = 2e4;

pub struct Plan {
    pub terms: Arc<Terms>,
    pub problem: Problem,
    /// No larger subset is wanted, or can be fitted.
    pub most_terms: usize,
    pub prunes: bool,
    pub dearness: f64,
    pub press: Option<Press>,
    pub counts: Counts,
    pub binomials: Vec<u64>,
}

/// What to do with a node.
pub enum Step {
    /// Score each single term, since a matrix of them all would cost more.
    ScoreEach,
    Screen {
        shape: Shape,
        cost: f64,
    },
    /// Leave it for the back end, with the other large tasks of the wave.
    Defer {
        shape: Shape,
        cost: f64,
    },
    Split,
}

impl Plan {
    pub fn width(&self) -> usize {
        self.problem.criterion.width()
    }

    pub fn binomials(&self) -> Binomials<'_> {
        Binomials { table: &self.binomials, sizes: BINOMIAL_SIZES }
    }

    /// The most terms that a node may still take.
    pub fn room(&self, node: &Node) -> usize {
        node.left().min(self.most_terms.saturating_sub(node.taken.len()))
    }

    /// The subsets below a node, without its own.
    pub fn subsets(&self, node: &Node) -> f64 {
        self.counts.within(node.left(), self.room(node))
    }

    /// The cost of a node's cross products.
    pub fn task_cost(&self, node: &Node) -> f64 {
        1e3 + (node.size() * node.left()) as f64 / 8.0
            + (entries(node.left()) * self.width()) as f64
    }

    /// The cost of screening so many subsets.
    pub fn unpruned_cost(&self, subsets: f64) -> f64 {
        let is_wide = 4 * self.most_terms < self.terms.count();
        subsets * self.width() as f64 * if is_wide { 2.0 * FEW_COST } else { EVERY_COST }
    }

    fn every_cost(&self, terms: usize) -> f64 {
        EVERY_COST * self.width() as f64 * (terms as f64).exp2()
    }

    /// The cheaper way to screen up to `size` of some terms, and its cost.
    pub fn cheapest(&self, terms: usize, size: usize) -> (Shape, f64) {
        let [subsets, prefixes] = [size, size - 1].map(|it| self.counts.within(terms, it));
        let few = self.width() as f64 * (FEW_COST * subsets + PREFIX_COST * prefixes);
        match self.every_cost(terms) {
            every if size <= Shape::most_few(self.width()) && few < every => {
                (Shape::Few(size), few * self.dearness)
            }
            every => (Shape::Every, every * self.dearness),
        }
    }

    /// The cost of a node's bounds for each size.
    pub fn bounding_cost(&self, node: &Node) -> f64 {
        1e3 + ((node.left() * self.problem.fits().len()) as f64).powi(3) / 8.0
    }

    /// Whether those bounds are cheap beside the screen that they may save.
    pub fn is_worth_bounding(&self, node: &Node, size: usize) -> bool {
        self.cheapest(node.left(), size).1 > 2.0 * self.bounding_cost(node)
    }

    /// For a node whose subsets of up to `size` more terms are wanted.
    pub fn step(&self, node: &Node, size: usize, on_gpu: bool) -> Step {
        if size == 1 && node.left() > 100 {
            return Step::ScoreEach;
        }
        let (shape, cost) = self.cheapest(node.left(), size);
        let is_for_gpu =
            on_gpu && cost >= GPU_LEAST_COST && gpu::takes(shape, node.left(), self.width());
        let largest = if is_for_gpu { GPU_TERMS } else { CPU_TERMS }
            [usize::from(!self.prunes && self.press.is_none())];
        // The children of a wide node have a matrix each, which may cost more than its whole screen.
        let of_children = node.left() as f64 * self.task_cost(node);
        let is_wide = matches!(shape, Shape::Few(size) if size <= 3 && node.left() > 100 || cost < of_children);
        if cost > self.every_cost(largest) && !is_wide {
            Step::Split
        } else if is_for_gpu || shape != Shape::Every && cost > CPU_SHARED_COST {
            Step::Defer { shape, cost }
        } else {
            Step::Screen { shape, cost }
        }
    }
}
