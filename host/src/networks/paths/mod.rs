//! Shortest and minimum-loss paths.

mod bellman_ford;
mod dijkstra;
mod input;
mod options;
mod results;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use self::bellman_ford::BellmanFord;
pub(super) use self::bellman_ford::COST_TOLERANCE;
use self::dijkstra::Dijkstra;
use self::input::{Input, Size};
pub use self::options::{Objective, PathAlgorithm, PathOptions};
pub use self::results::{NoPath, Path, PathTree};
use super::graph::INSTRUCTIONS_PER_UPLOADED_ARC;
use super::network::check_nodes;
use super::{Network, Recipe};
use crate::device::{Precision, Span, Work};
use crate::progress::Listener;
use crate::unstable::{PathVariants, Timed};
use crate::{Device, DeviceUsed, Error, Result};

/// Finds the best paths in one network.
///
/// One question has one answer, to the bit, on every run and device. Dijkstra and A* also agree
/// with each other. Bellman-Ford may pick another of two tied paths.
pub struct PathFinder {
    method: Method,
    algorithm: PathAlgorithm,
    nodes: usize,
    listener: Option<Listener>,
}

enum Method {
    Whole(Dijkstra<u32>),
    Real(Dijkstra<f64>),
    Signed(BellmanFord),
}

/// Evaluates an expression for whichever solver a [`Method`] holds.
macro_rules! with_solver {
    ($method:expr, $solver:ident => $call:expr) => {
        match $method {
            Method::Whole($solver) => $call,
            Method::Real($solver) => $call,
            Method::Signed($solver) => $call,
        }
    };
}

/// One question.
#[derive(Clone, Copy)]
struct Question<'a> {
    source: u32,
    /// With one, only its own path has to be right.
    target: Option<u32>,
    listener: Option<&'a Listener>,
}

impl PathFinder {
    /// Lays a network out for searching. It keeps no hold on the network.
    pub fn new(device: &Device, network: &Network, options: PathOptions) -> Result<Self> {
        Self::of(device, &Input::of_network(network, options)?, options, Some(network))
    }

    /// The same for a random network, which is made on the device that searches it.
    pub fn generated(device: &Device, recipe: &Recipe, options: PathOptions) -> Result<Self> {
        Self::of(device, &Input::of_recipe(recipe, options)?, options, None)
    }

    fn of(
        device: &Device,
        input: &Input,
        options: PathOptions,
        network: Option<&Network>,
    ) -> Result<Self> {
        let algorithm = match options.algorithm {
            PathAlgorithm::Auto if input.has_negative_weight => PathAlgorithm::BellmanFord,
            PathAlgorithm::Auto => PathAlgorithm::Dijkstra,
            chosen => chosen,
        };
        let guide = network.filter(|_| algorithm == PathAlgorithm::AStar);
        let method = match algorithm {
            PathAlgorithm::BellmanFord => {
                Method::Signed(BellmanFord::new(device, input, options.objective)?)
            }
            _ if input.fits_u32 => Method::Whole(Dijkstra::new(device, input, guide)?),
            _ => Method::Real(Dijkstra::new(device, input, guide)?),
        };
        Ok(Self { method, algorithm, nodes: input.size.nodes, listener: None })
    }

    /// Sets a callback that hears roughly what share of a search is done, and may cancel it.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// The algorithm in use, which is never [`PathAlgorithm::Auto`].
    pub fn algorithm(&self) -> PathAlgorithm {
        self.algorithm
    }

    /// Where the latest search ran.
    pub fn device(&self) -> DeviceUsed {
        with_solver!(&self.method, it => it.backend.used())
    }

    /// The best path between two nodes. A negative cycle counts only if it lies on a walk between them.
    pub fn path(&mut self, source: u32, target: u32) -> Result<Result<Path, NoPath>> {
        let tree = self.search(source, Some(target))?;
        Ok(tree.and_then(|tree| tree.path_to(target).ok_or(NoPath::Unreachable)))
    }

    /// The best paths from a node to all others, unless it reaches a negative cycle.
    pub fn tree(&mut self, source: u32) -> Result<Result<PathTree, NoPath>> {
        self.search(source, None)
    }

    fn search(&mut self, source: u32, target: Option<u32>) -> Result<Result<PathTree, NoPath>> {
        check_nodes([source].iter().chain(&target), self.nodes)?;
        let question = Question { source, target, listener: self.listener.as_ref() };
        Ok(with_solver!(&mut self.method, it => it.search(question))?
            .map_err(NoPath::NegativeCycle))
    }
}

/// What `auto` weighs: all the searches so far, against one upload. One search seldom repays that,
/// so a solver moves to the card once it has been asked enough to suggest that more will follow.
struct Ledger {
    size: Size,
    /// How many times a search is expected to try each arc.
    passes: f64,
    searches: f64,
}

impl Ledger {
    fn new(size: Size, passes: f64) -> Self {
        Self { size, passes, searches: 0.0 }
    }

    /// The work, with one more search.
    fn with_another(&mut self, seconds_to_make: f64) -> Work {
        self.searches += 1.0;
        let pass_seconds = 2e-9 * self.size.arcs + 5e-8 * self.size.nodes as f64;
        Work {
            core_seconds: seconds_to_make + self.searches * self.passes * pass_seconds,
            gpu_instructions: INSTRUCTIONS_PER_UPLOADED_ARC * self.size.arcs,
            precision: Precision::F32,
        }
    }
}

impl PathVariants for PathFinder {
    fn total_distance(&mut self, source: u32) -> Result<f64> {
        check_nodes(&[source], self.nodes)?;
        let question = Question { source, target: None, listener: self.listener.as_ref() };
        with_solver!(&mut self.method, it => it.total_distance(question))
    }

    fn follow_thesis(&mut self) -> Result<()> {
        match (&mut self.method, self.algorithm) {
            (Method::Whole(solver), PathAlgorithm::Dijkstra) => solver.follow_thesis(),
            (Method::Real(solver), PathAlgorithm::Dijkstra) => solver.follow_thesis(),
            _ => Err(Error::Invalid("the thesis's rule is for Dijkstra's search".into())),
        }
    }
}

impl Timed for PathFinder {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        with_solver!(&mut self.method, it => it.backend.take_spans())
    }
}
