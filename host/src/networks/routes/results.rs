//! The routes of a batch of queries.

use std::ops::Range;

/// A cost and a route for each query, in their order.
#[derive(Clone, Debug, PartialEq)]
pub struct Routes {
    pub(super) costs: Vec<f64>,
    pub(super) spans: Vec<Range<usize>>,
    pub(super) arcs: Vec<u32>,
}

impl Routes {
    /// As [`Router::costs`](super::Router::costs) gives them.
    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    /// The arcs of a query's route, by their numbers in the network, if its cost is finite.
    pub fn arcs(&self, query: usize) -> Option<&[u32]> {
        self.costs.get(query)?.is_finite().then(|| &self.arcs[self.spans[query].clone()])
    }
}
