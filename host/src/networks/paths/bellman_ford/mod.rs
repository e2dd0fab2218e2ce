//! Searches with negative weights, by the rounds of `ferrowarp_kernels::networks::bellman_ford`.
//!
//! A cycle among the predecessors is always a negative cycle, and one forms whenever the source
//! reaches any. So there is no need to wait for round n: the predecessors are looked over after
//! rounds 4, 8, 16 and so on.

mod cpu;
mod cycles;
mod gpu;

use ferrowarp_kernels::networks::bellman_ford::{Margin, Sum};

use self::gpu::OnCard;
use super::input::{Input, LazyGraph};
use super::{Ledger, Objective, Path, PathTree, Question};
use crate::device::{Backend, Work};
use crate::progress::Meter;
use crate::{Device, Result};

/// A cycle is negative only if it gains more than this for each unit of its costs, or for each of its gains.
const TOLERANCE: f64 = 1e-12;
/// What that adds to each arc that has a cost.
pub const COST_TOLERANCE: Margin = Margin { fixed: 0.0, relative: TOLERANCE };
/// A bound on what a [`Sum`] loses with each arc, as a share of its size.
const ROUNDING: f64 = f64::EPSILON * f64::EPSILON;

pub struct BellmanFord {
    pub backend: Backend<OnCard>,
    graph: LazyGraph<f64>,
    nodes: usize,
    ledger: Ledger,
    /// What the tolerance adds to each arc.
    tolerance: Margin,
    has_negative_weight: bool,
}

/// One run of rounds.
#[derive(Clone, Copy)]
struct Run<'a> {
    source: u32,
    margin: Margin,
    /// For each node, 1 if walks may use it. Without this all may.
    allowed: Option<&'a [u8]>,
}

/// A cycle among the predecessors, at which a run stopped.
struct Cycle {
    nodes: Vec<u32>,
    /// The size of the greatest distance on it.
    distance: f64,
}

/// A run that is under way on either back end.
trait Rounds {
    /// Goes on to this round, and says whether that still changed anything.
    fn advance_to(&mut self, round: u32) -> Result<bool>;

    fn predecessors(&mut self) -> Result<Vec<u32>>;

    fn sums(&mut self) -> Result<Vec<Sum>>;
}

impl BellmanFord {
    pub fn new(device: &Device, input: &Input, objective: Objective) -> Result<Self> {
        let (size, has_negative_weight) = (input.size, input.has_negative_weight);
        let tolerance = match objective {
            Objective::Cost => COST_TOLERANCE,
            Objective::Loss => Margin { fixed: TOLERANCE, relative: 0.0 },
        };
        // Roads have many hops, and their nodes improve dozens of times.
        let passes = if size.arcs < 5.0 * size.nodes as f64 {
            (size.nodes as f64).sqrt() / 20.0
        } else {
            8.0
        };
        let (backend, ledger) = (Backend::new(device), Ledger::new(size, passes));
        let mut solver = Self {
            backend,
            graph: input.graph()?,
            nodes: size.nodes,
            ledger,
            tolerance,
            has_negative_weight,
        };
        solver.choose(Work::NONE).map(|()| solver)
    }

    fn choose(&mut self, work: Work) -> Result<()> {
        let start =
            |gpu: &mut _| self.graph.on_card(gpu).and_then(|graph| OnCard::new(gpu, &graph));
        self.backend.choose(work, start, |_, _| Ok(()))
    }

    /// The tree, or else a negative cycle. Most searches take one run. A cycle that leads nowhere
    /// calls for another without it, and one that is only rounding for another with wider margins.
    pub fn search(&mut self, question: Question) -> Result<Result<PathTree, Path>> {
        let work = self.ledger.with_another(self.graph.seconds_to_make());
        self.choose(work)?;
        let (source, mut margin, mut allowed) =
            (question.source, Margin::default(), None::<Vec<u8>>);
        loop {
            let meter = Meter::new(question.listener, self.nodes as u64);
            let Cycle { nodes, distance } =
                match self.run(Run { source, margin, allowed: allowed.as_deref() }, &meter)? {
                    Ok(tree) => return Ok(Ok(tree)),
                    Err(found) => found,
                };
            let graph = self.graph.on_host()?;
            if let (Some(target), None) = (question.target, &allowed) {
                let reaches = allowed.insert(cycles::nodes_that_reach(graph, target));
                if reaches[source as usize] == 0 {
                    return Ok(Ok(PathTree { distances: Vec::new(), predecessors: Vec::new() }));
                }
                if reaches[nodes[0] as usize] == 0 {
                    continue;
                }
            }
            match cycles::weigh(graph, nodes, source, self.tolerance) {
                (cycle, true) => return Ok(Err(cycle)),
                _ if margin == Margin::default() => margin = self.tolerance,
                // The cycle is so light, and so far away, that the sums lose its margins.
                _ => {
                    let lost = (ROUNDING * distance).max(f64::MIN_POSITIVE);
                    margin.fixed = lost.max(2.0 * margin.fixed);
                }
            }
        }
    }

    pub fn total_distance(&mut self, question: Question) -> Result<f64> {
        Ok(self.search(question)?.map_or(f64::NEG_INFINITY, |tree| tree.total_distance()))
    }

    fn run(&mut self, run: Run, meter: &Meter) -> Result<Result<PathTree, Cycle>> {
        let may_cycle = self.has_negative_weight;
        match self.backend.on_gpu() {
            Some((gpu, card)) => finish(card.start(gpu, run)?, may_cycle, meter),
            None => finish(cpu::Pushes::new(self.graph.on_host()?, run), may_cycle, meter),
        }
    }
}

/// Runs rounds until nothing changes, or the predecessors form a cycle.
fn finish(
    mut rounds: impl Rounds,
    may_cycle: bool,
    meter: &Meter,
) -> Result<Result<PathTree, Cycle>> {
    const FIRST_LOOK: u32 = 4;
    const MOST_ROUNDS_AT_ONCE: u32 = 64;
    let mut round = 0;
    loop {
        let more = round.clamp(FIRST_LOOK, MOST_ROUNDS_AT_ONCE);
        round += more;
        let is_changing = rounds.advance_to(round)?;
        meter.advance(more as usize)?;
        if is_changing && !(may_cycle && round.is_power_of_two()) {
            continue;
        }
        let predecessors = rounds.predecessors()?;
        // A cycle that gains next to nothing can come to rest, so the last look counts too.
        if let Some(nodes) = may_cycle.then(|| cycles::among(&predecessors)).flatten() {
            let sums = rounds.sums()?;
            let sizes = nodes.iter().map(|&node| sums[node as usize].weight().abs());
            return Ok(Err(Cycle { distance: sizes.fold(0.0, f64::max), nodes }));
        }
        if !is_changing {
            let distances = rounds.sums()?.into_iter().map(Sum::weight).collect();
            return Ok(Ok(PathTree { distances, predecessors }));
        }
    }
}
