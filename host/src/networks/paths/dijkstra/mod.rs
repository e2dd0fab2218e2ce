//! Searches without negative weights: Dijkstra's by frontiers, and A*.

mod astar;
mod cpu;
mod gpu;
mod predecessors;

use ferrowarp_kernels::networks::pace::Rule;

use self::astar::Estimate;
use self::cpu::Lookahead;
use self::gpu::OnCard;
use super::input::{Input, LazyGraph, Size};
use super::{Ledger, Path, PathTree, Question};
use crate::device::{Backend, Work};
use crate::networks::Network;
use crate::networks::weight::Weight;
use crate::progress::Meter;
use crate::{Device, Result};

pub struct Dijkstra<L> {
    pub backend: Backend<OnCard<L>>,
    graph: LazyGraph<L>,
    size: Size,
    ledger: Ledger,
    rule: Rule,
    estimate: Option<Estimate>,
    /// For the thesis's rule on the CPU.
    lightest_arcs: Option<Vec<f64>>,
}

impl<L: Weight> Dijkstra<L> {
    /// With a network that has places, it is A*.
    pub fn new(device: &Device, input: &Input, guide: Option<&Network>) -> Result<Self> {
        let (mut graph, size) = (input.graph()?, input.size);
        let estimate = match guide {
            Some(network) => Estimate::new(network, graph.on_host()?),
            None => None,
        };
        let (backend, ledger) = (Backend::new(device), Ledger::new(size, 1.0));
        let mut solver = Self {
            backend,
            graph,
            size,
            ledger,
            rule: Rule::Adaptive,
            estimate,
            lightest_arcs: None,
        };
        solver.choose(Work::NONE).map(|()| solver)
    }

    pub fn follow_thesis(&mut self) -> Result<()> {
        self.rule = Rule::Thesis;
        self.choose(Work::NONE)
    }

    fn choose(&mut self, work: Work) -> Result<()> {
        let Self { backend, graph, estimate, rule, .. } = self;
        backend.choose(
            work,
            |gpu| graph.on_card(gpu).and_then(|it| OnCard::new(gpu, it, estimate.as_ref())),
            |gpu, card| card.follow(gpu, *rule),
        )
    }

    /// Finds the distances. They stay on a card, and else they are returned.
    fn find_distances(&mut self, question: Question) -> Result<Vec<L>> {
        let work = self.ledger.with_another(self.graph.seconds_to_make());
        // A* does little on the CPU, so only a request by name takes it to a card.
        let is_guided = self.estimate.is_some() && question.target.is_some();
        self.choose(if is_guided { Work::NONE } else { work })?;
        let meter = Meter::new(question.listener, self.size.arcs as u64 + 1);
        if let Some((gpu, card)) = self.backend.on_gpu() {
            return card.search(gpu, question, &meter).map(|()| Vec::new());
        }
        let graph = self.graph.on_host()?;
        match (&self.estimate, question.target, self.rule) {
            (Some(estimate), Some(target), _) => {
                astar::search(graph, estimate, [question.source, target], &meter)
            }
            (.., Rule::Adaptive) => cpu::search(graph, question, Lookahead::None, &meter),
            (.., Rule::Thesis) => {
                let lightest = self.lightest_arcs.get_or_insert_with(|| cpu::lightest_arcs(graph));
                cpu::search(graph, question, Lookahead::LightestArcs(lightest), &meter)
            }
        }
    }

    /// It never finds a negative cycle.
    pub fn search(&mut self, question: Question) -> Result<Result<PathTree, Path>> {
        let found = self.find_distances(question)?;
        let (distances, mut predecessors) = match self.backend.on_gpu() {
            Some((gpu, card)) => card.distances_and_predecessors(gpu, question.target)?,
            None => {
                let predecessors =
                    predecessors::find(self.graph.on_host()?, &found, question.target);
                (found, predecessors)
            }
        };
        if predecessors::are_missing(&distances, &predecessors, question) {
            predecessors::cross_plateaus(
                self.graph.on_host()?,
                &distances,
                &mut predecessors,
                question,
            );
        }
        Ok(Ok(PathTree { distances: distances.into_iter().map(L::widen).collect(), predecessors }))
    }

    pub fn total_distance(&mut self, question: Question) -> Result<f64> {
        let found = self.find_distances(question)?;
        match self.backend.on_gpu() {
            Some((gpu, card)) => card.total_distance(gpu),
            None => Ok(found.into_iter().map(L::widen).filter(|it| it.is_finite()).sum()),
        }
    }
}
