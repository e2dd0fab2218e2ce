//! One thread's turn at the tree: it prunes, splits and screens until its budget is spent.

mod press;

use std::borrow::Cow;

use ferrowarp_kernels::gmdh::runs::Hit;
use serde::{Deserialize, Serialize};

use super::node::Node;
use super::plan::{Plan, Step};
use crate::gmdh::board::{Board, Scored};
use crate::gmdh::score::{is_collinear, score};
use crate::gmdh::screen::{Shape, Task, cpu, indices};

/// The hits of a task that is screened at once. With more it is split, which makes its screens
/// more accurate, and lets them start from what the first hits gained.
const SLOTS: usize = 16;
/// What a deferred task counts against a budget, as a share of its cost, on a GPU.
const GPU_SHARE: f64 = 1.0 / 30.0;

/// A task for the back end.
pub struct Deferred {
    pub node: Node,
    pub task: Task,
}

/// What a worker leaves behind.
#[derive(Default, Serialize, Deserialize)]
pub struct Turn {
    /// The last is next.
    pub pending: Vec<Node>,
    /// These are settled on the rank that made them.
    #[serde(skip)]
    pub deferred: Vec<Deferred>,
    /// What may belong on the board.
    pub found: Vec<Scored>,
    pub visited: f64,
    pub cost: f64,
}

impl Turn {
    /// Takes in a later one, which has deferred nothing.
    pub fn append(&mut self, later: Self) {
        self.pending.extend(later.pending);
        self.found.extend(later.found);
        (self.visited, self.cost) = (self.visited + later.visited, self.cost + later.cost);
    }
}

pub struct Worker<'a> {
    plan: &'a Plan,
    /// It sees nothing of other workers, so that its turn is the same whatever they do.
    board: Cow<'a, Board>,
    pub turn: Turn,
}

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan, board: &'a Board) -> Self {
        Self { plan, board: Cow::Borrowed(board), turn: Turn::default() }
    }

    pub fn explore(mut self, node: Node, budget: f64, on_gpu: bool) -> Turn {
        self.turn.pending.push(node);
        while self.turn.cost < budget
            && let Some(node) = self.turn.pending.pop()
        {
            self.visit(node, on_gpu);
        }
        self.turn
    }

    fn visit(&mut self, mut node: Node, on_gpu: bool) {
        let (plan, mut limits) = (self.plan, self.limits(&node));
        if let Some(press) = &plan.press {
            let sizes = limits.iter_mut().zip(node.taken.len()..);
            sizes.for_each(|(limit, size)| *limit = limit.map(|it| press.rss_limit(size, it)));
        }
        let dearest = if plan.prunes { self.prune(&node, &mut limits) } else { 0 };
        let Some(size) = largest_wanted(&limits) else { return };
        match plan.step(&node, size, on_gpu) {
            Step::Split => {
                node.hasten(dearest);
                self.split(node);
            }
            Step::ScoreEach => {
                (1..=node.left()).for_each(|index| _ = self.offer(node.subset([index])));
                self.count(&node, Shape::Few(1));
            }
            Step::Defer { shape, cost } => {
                self.turn.cost +=
                    plan.task_cost(&node) + if on_gpu { cost * GPU_SHARE } else { cost };
                let task = node.task(shape, plan.width(), &limits);
                self.turn.deferred.push(Deferred { node, task });
            }
            Step::Screen { shape, cost } => {
                self.turn.cost += plan.task_cost(&node) + cost;
                let screened =
                    cpu::screen(&node.task(shape, plan.width(), &limits), plan.binomials(), SLOTS);
                match &plan.press {
                    Some(press) if screened.overflowed => {
                        self.count(&node, shape);
                        self.end_by_rows(press, node, size);
                    }
                    _ => {
                        self.offer_hits(&node, &screened.hits, screened.overflowed);
                        self.conclude(node, shape, screened.overflowed);
                    }
                }
            }
        }
    }

    /// The limit of each count of further terms, from 0. There is none where no subset can be of use.
    fn limits(&self, node: &Node) -> Vec<Option<f64>> {
        let earliest = |more: usize| {
            let mut undecided = node.undecided.clone();
            undecided.sort_unstable();
            let mut subset = [&node.taken, &undecided[..more]].concat();
            subset.sort_unstable();
            subset
        };
        let limit = |more: usize| self.board.limit(node.taken.len() + more, || earliest(more));
        [None].into_iter().chain((1..=self.plan.room(node)).map(limit)).collect()
    }

    /// Takes away the limits that the bounds rule out, and returns [`Bounds::dearest`](super::bounds::Bounds).
    fn prune(&mut self, node: &Node, limits: &mut [Option<f64>]) -> usize {
        let mut apply = |by_size: bool| {
            let bounds = node.bounds(by_size);
            for (more, limit) in limits.iter_mut().enumerate() {
                limit.take_if(|limit| !bounds.allow(node.left() - more, *limit));
            }
            (bounds.dearest, largest_wanted(limits))
        };
        match apply(false) {
            (_, Some(size)) if self.plan.is_worth_bounding(node, size) => {
                self.turn.cost += self.plan.bounding_cost(node);
                apply(true).0
            }
            _ => 0,
        }
    }

    fn split(&mut self, mut node: Node) {
        self.turn.cost += 500.0 + 3.0 * node.size() as f64;
        let child = self.child_of(&node).filter(|it| !self.is_refused_by_rows(it));
        self.turn.visited += f64::from(!node.is_counted);
        node.leave();
        self.turn.pending.push(node);
        if let Some(child) = child {
            let limit = self.board.limit(child.taken.len(), Vec::new);
            let of_rss = |limit| {
                self.plan.press.as_ref().map_or(limit, |it| it.rss_limit(child.taken.len(), limit))
            };
            if limit.is_some_and(|limit| child.may_be_within(of_rss(limit))) {
                self.offer_hits(&child, &[Hit::default()], false);
            }
            self.turn.pending.push(child);
        }
    }

    /// The child that takes the next term, unless its terms are collinear.
    fn child_of(&self, node: &Node) -> Option<Node> {
        node.take()
            .filter(|it| !(it.may_be_collinear() && is_collinear(&self.plan.problem, &it.taken)))
    }

    /// Ends a node whose hits have been offered. If some were not listed, its children find them.
    pub fn conclude(&mut self, mut node: Node, shape: Shape, overflowed: bool) {
        self.count(&node, shape);
        if overflowed {
            node.is_counted = true;
            self.split(node);
        }
    }

    fn count(&mut self, node: &Node, shape: Shape) {
        let size = if let Shape::Few(size) = shape { size } else { self.plan.room(node) };
        if !node.is_counted {
            self.turn.visited += self.plan.counts.within(node.left(), size);
        }
    }

    /// `will_recur` says that they will be found again, so that they only serve to lower the limits.
    pub fn offer_hits(&mut self, node: &Node, hits: &[Hit], will_recur: bool) {
        match &self.plan.press {
            Some(press) if !hits.is_empty() => self.offer_by_rows(press, node, hits),
            _ => {
                let mut failures = 0;
                for hit in hits {
                    failures += usize::from(!self.offer(node.subset(indices(hit))));
                    if will_recur && failures == 2 {
                        break;
                    }
                }
            }
        }
    }

    /// Scores a subset by QR, and keeps it if it belongs on the board.
    pub fn offer(&mut self, subset: Vec<usize>) -> bool {
        let Plan { terms, problem, press, .. } = self.plan;
        let rows = if press.is_some() { 2 * problem.rows() } else { problem.whole.nrows() };
        self.turn.cost += 2e3 + (rows * subset.len().pow(2)) as f64;
        let Some(scored) = score(terms, problem, subset).ok().filter(|it| self.board.admits(it))
        else {
            return false;
        };
        self.board.to_mut().offer(scored.clone());
        self.turn.found.push(scored);
        true
    }
}

/// The greatest count of further terms that has a limit.
fn largest_wanted(limits: &[Option<f64>]) -> Option<usize> {
    limits.iter().rposition(Option::is_some)
}
