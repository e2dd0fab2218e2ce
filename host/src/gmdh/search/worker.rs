//! One thread's turn at the tree: it prunes, splits and screens until its budget is spent.

use std::borrow::Cow;

use ferrowarp_kernels::gmdh::runs::Hit;

use super::node::Node;
use super::plan::{Plan, Step};
use super::press::Rows;
use crate::gmdh::Criterion;
use crate::gmdh::board::{Board, Scored};
use crate::gmdh::score::{is_collinear, score};
use crate::gmdh::screen::{Screened, Shape, Task, cpu, indices, widened};

/// The hits of a task that is screened at once. With more it is split, which makes its screens
/// more accurate, and lets them start from what the first hits gained.
const SLOTS: usize = 32;
/// What a deferred task counts against a budget, as a share of its cost, on a GPU.
const GPU_SHARE: f64 = 1.0 / 30.0;

/// A task for the back end.
pub struct Deferred {
    pub node: Node,
    pub task: Task,
}

/// What a worker leaves behind.
#[derive(Default)]
pub struct Turn {
    /// The last is next.
    pub pending: Vec<Node>,
    pub deferred: Vec<Deferred>,
    /// What may belong on the board.
    pub found: Vec<Scored>,
    pub visited: f64,
    pub cost: f64,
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

    fn visit(&mut self, node: Node, on_gpu: bool) {
        let (plan, limits) = (self.plan, self.limits(&node));
        let Some(size) = limits.iter().rposition(Option::is_some) else { return };
        match plan.step(&node, size, on_gpu) {
            Step::Split => self.split(node),
            Step::ScoreEach => {
                (1..=node.left)
                    .for_each(|index| self.offer(plan.subset(&node, [index].into_iter())));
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
                let task = node.task(shape, plan.width(), &limits);
                let screened = match cpu::screen(&task, plan.binomials(), SLOTS) {
                    screened if screened.overflowed && self.is_press() => {
                        self.screen_weighted(&node, shape, &limits)
                    }
                    screened => {
                        self.offer_hits(&node, &screened.hits);
                        screened
                    }
                };
                self.conclude(node, shape, screened.overflowed);
            }
        }
    }

    /// The limit of each count of further terms, from 0. There is none where no subset can be of use.
    fn limits(&self, node: &Node) -> Vec<Option<f64>> {
        let bound = if self.plan.prunes { node.bound() } else { 0.0 };
        let earliest = |more: usize| {
            let mut undecided = self.plan.order[..node.left].to_vec();
            undecided.sort_unstable();
            let mut subset = [&node.taken, &undecided[..more]].concat();
            subset.sort_unstable();
            subset
        };
        let limit = |more: usize| {
            let limit = self.board.limit(node.taken.len() + more, || earliest(more));
            limit.filter(|&limit| bound <= limit)
        };
        [None].into_iter().chain((1..=self.plan.room(node)).map(limit)).collect()
    }

    fn split(&mut self, mut node: Node) {
        self.turn.cost += 500.0 + 3.0 * node.size() as f64;
        let child = node.take(&self.plan.order);
        self.turn.visited += f64::from(!node.is_counted);
        node.leave();
        self.turn.pending.push(node);
        if let Some(child) = child {
            let limit = self.board.limit(child.taken.len(), Vec::new);
            if limit.is_some_and(|limit| child.may_be_within(limit)) {
                self.offer_hits(&child, &[Hit::default()]);
            }
            self.turn.pending.push(child);
        }
    }

    /// Ends a node whose hits have been offered. If some were not listed, its children find them.
    pub fn conclude(&mut self, mut node: Node, shape: Shape, overflowed: bool) {
        self.count(&node, shape);
        if overflowed && !is_collinear(&self.plan.problem, &node.taken) {
            node.is_counted = true;
            self.split(node);
        }
    }

    fn count(&mut self, node: &Node, shape: Shape) {
        let size = if let Shape::Few(size) = shape { size } else { self.plan.room(node) };
        if !node.is_counted {
            self.turn.visited += self.plan.counts.within(node.left, size);
        }
    }

    fn is_press(&self) -> bool {
        self.plan.problem.criterion == Criterion::Press
    }

    /// A second and closer screen for PRESS. It offers its hits.
    fn screen_weighted(&mut self, node: &Node, shape: Shape, limits: &[Option<f64>]) -> Screened {
        self.turn.cost += Rows::cost(self.plan, node, 3 * node.left);
        let rows = Rows::new(self.plan, node, |_| true);
        let screened = cpu::screen(&rows.task(node, shape, limits), self.plan.binomials(), SLOTS);
        self.sift(node, &rows, &screened.hits);
        screened
    }

    pub fn offer_hits(&mut self, node: &Node, hits: &[Hit]) {
        if !self.is_press() {
            hits.iter().for_each(|hit| self.offer(self.plan.subset(node, indices(hit))));
        } else if !hits.is_empty() {
            let mut is_used = vec![false; node.left + 1];
            hits.iter().flat_map(indices).for_each(|index| is_used[index] = true);
            self.turn.cost += Rows::cost(self.plan, node, hits.len());
            self.sift(node, &Rows::new(self.plan, node, |index| is_used[index]), hits);
        }
    }

    /// Offers the hits whose PRESS, and not only their RSS, may be within the limit.
    fn sift(&mut self, node: &Node, rows: &Rows, hits: &[Hit]) {
        /// Far more than the rounding of a residual, as a share of the exact fits' floor.
        const ERROR: f64 = 0.1;
        for hit in hits {
            let subset = self.plan.subset(node, indices(hit));
            self.turn.cost +=
                (self.plan.problem.rows() * (2 + indices(hit).count()).pow(2)) as f64 / 2.0;
            let (limit, error) =
                (self.board.limit(subset.len(), Vec::new), ERROR * self.plan.problem.floor.sqrt());
            if limit.is_some_and(|it| {
                rows.press_with(indices(hit)) <= widened(it, error) * (1.0 + 1e-6)
            }) {
                self.offer(subset);
            }
        }
    }

    /// Scores a subset by QR, and keeps it if it belongs on the board.
    pub fn offer(&mut self, subset: Vec<usize>) {
        let Plan { terms, problem, .. } = self.plan;
        let rows = if self.is_press() { 2 * problem.rows() } else { problem.whole.nrows() };
        self.turn.cost += 2e3 + (rows * subset.len().pow(2)) as f64;
        if let Ok(scored) = score(terms, problem, subset)
            && self.board.admits(&scored)
        {
            self.board.to_mut().offer(scored.clone());
            self.turn.found.push(scored);
        }
    }
}
