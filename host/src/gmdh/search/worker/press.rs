//! The steps that only PRESS takes, on the rows themselves.

use ferrowarp_kernels::gmdh::runs::Hit;

use super::{Worker, largest_wanted};
use crate::gmdh::score::score;
use crate::gmdh::screen::{cpu, indices, widened};
use crate::gmdh::search::node::Node;
use crate::gmdh::search::press::{Press, Rows};

/// The hits of a screen here are few, since each takes a pass over the rows.
const SLOTS: usize = 3;
/// Past this cost a turn leaves the rest of a node pending, so that the search can be stopped.
const LONGEST_TURN: f64 = 3e7;

impl Worker<'_> {
    /// Ends a small node's subsets of up to `size` more terms, of which RSS lets too many through.
    pub(super) fn end_by_rows(&mut self, press: &Press, node: Node, size: usize) {
        self.spend_on_rows(node.taken.len(), node.taken.len() + node.left());
        self.screen_rows(Rows::new(press, &node, |_| true), node, size);
    }

    /// Offers hits of a screen of RSS.
    pub(super) fn offer_by_rows(&mut self, press: &Press, node: &Node, hits: &[Hit]) {
        let mut is_used = vec![false; node.left() + 1];
        hits.iter().flat_map(indices).for_each(|index| is_used[index] = true);
        self.spend_on_rows(node.taken.len(), node.taken.len() + hits.len());
        self.sift(node, &Rows::new(press, node, |index| is_used[index]), hits);
    }

    /// Whether a row's leverage refuses all of a node's subsets, as a category of one member does.
    pub(super) fn is_refused_by_rows(&mut self, node: &Node) -> bool {
        let Some(press) = self.plan.press.as_ref().filter(|it| it.may_refuse()) else {
            return false;
        };
        self.spend_on_rows(node.taken.len() / 2, node.taken.len());
        self.is_refused(node, &Rows::new(press, node, |_| false))
    }

    fn is_refused(&self, node: &Node, rows: &Rows) -> bool {
        rows.may_be_refused()
            && score(&self.plan.terms, &self.plan.problem, node.taken.clone()).is_err()
    }

    /// Each term taken makes the screen closer.
    fn screen_rows(&mut self, mut rows: Rows, mut node: Node, size: usize) {
        self.spend_on_rows(node.left() / 2, node.left());
        loop {
            let mut limits = self.limits(&node);
            limits.truncate(size + 1);
            let Some(size) = largest_wanted(&limits) else { return };
            let (shape, cost) = self.plan.cheapest(node.left(), size);
            self.turn.cost += self.plan.task_cost(&node) + 2.0 * cost;
            let screened =
                cpu::screen(&rows.task(&node, shape, &limits), self.plan.binomials(), SLOTS);
            if !screened.overflowed {
                return self.sift(&node, &rows, &screened.hits);
            }
            if let Some(child) = self.child_of(&node) {
                let child_rows = rows.take(node.left());
                if !self.is_refused(&child, &child_rows) {
                    self.sift(&child, &child_rows, &[Hit::default()]);
                    self.screen_rows(child_rows, child, size - 1);
                }
            }
            node.leave();
            if self.turn.cost > LONGEST_TURN {
                node.is_counted = true;
                return self.turn.pending.push(node);
            }
        }
    }

    /// Offers the hits whose PRESS, and not only their RSS, may be within the limit.
    fn sift(&mut self, node: &Node, rows: &Rows, hits: &[Hit]) {
        // These are far more than the rounding of Gram-Schmidt.
        let (error, share) = (0.1 * self.plan.problem.floor.sqrt(), 1.0 + 1e-6);
        for hit in hits {
            let more: Vec<usize> = indices(hit).collect();
            self.spend_on_rows(more.len() / 2, more.len() + 1);
            let limit = self.board.limit(node.taken.len() + more.len(), Vec::new);
            if limit.is_some_and(|it| rows.press_with(&more) <= widened(it, error) * share) {
                self.offer(node.subset(more));
            }
        }
    }

    fn spend_on_rows(&mut self, passes: usize, columns: usize) {
        self.turn.cost += ((passes + 2) * columns * self.plan.problem.rows()) as f64 / 4.0;
    }
}
