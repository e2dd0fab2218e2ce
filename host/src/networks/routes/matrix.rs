//! Matrices of costs, which are made in bands of rows.

use std::fmt;

use super::Router;
use super::engine::{Engine, Engines};
use super::min_plus::Plan;
use super::piece::{Found, MOST_COSTS, Needs, Piece, most_jobs};
use super::roads::BYTES_PER_ARC;
use crate::cluster::Message;
use crate::device::require_host_bytes;
use crate::error::require;
use crate::networks::network::check_nodes;
use crate::progress::Meter;
use crate::unstable::RouteVariants;
use crate::{Error, Result, limits};

/// Floyd-Warshall gets through about this many bytes of sums in the time that a search takes for an arc.
/// It is one figure for a CPU and a GPU, so that all devices choose alike and give the same bits.
const BYTES_PER_SEARCHED_ARC: f64 = 400.0;
/// `Auto` takes no larger a matrix than this, or than twice what the arcs take already.
const MODEST_BYTES: f64 = 1e9;
/// A very wide matrix gets larger bands, up to this many costs, so that there are rows for all the threads.
const MOST_IN_BAND: usize = 8 * MOST_COSTS;
const FEWEST_ROWS: usize = 32;

/// How to make a matrix. Where costs are not whole, the last digits differ from one to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixAlgorithm {
    /// Floyd-Warshall if the network is dense and most nodes are sources, and else a search.
    #[default]
    Auto,
    /// A search from each source. Its memory is linear in the network.
    Search,
    /// All pairs in n³ steps and n² of memory.
    FloydWarshall,
    /// All pairs by squaring the matrix until it no longer changes, which takes up to log n times as long.
    Squaring,
}

impl fmt::Display for MatrixAlgorithm {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Auto => "auto",
            Self::Search => "search",
            Self::FloydWarshall => "floyd-warshall",
            Self::Squaring => "squaring",
        })
    }
}

impl Router {
    /// What [`MatrixAlgorithm::Auto`] takes for this many sources and targets.
    pub fn algorithm_for(&self, sources: usize, targets: usize) -> MatrixAlgorithm {
        let roads = &self.engines.forward.roads;
        let (plan, arcs) = (Plan::new(roads, false), roads.arcs() as f64);
        let sums = plan.triples() * roads.weights.bytes_each() as f64;
        let searches = if Engines::gain_backward([sources, targets]) { targets } else { sources };
        let is_quicker = sums < BYTES_PER_SEARCHED_ARC * searches as f64 * arcs;
        let fits = plan.bytes() <= MODEST_BYTES.max(2.0 * BYTES_PER_ARC * arcs);
        if is_quicker && fits { MatrixAlgorithm::FloydWarshall } else { MatrixAlgorithm::Search }
    }

    /// The cost from each source to each target, in a row for each source.
    pub fn matrix(
        &mut self,
        sources: &[u32],
        targets: &[u32],
        algorithm: MatrixAlgorithm,
    ) -> Result<Vec<f64>> {
        let (rows, columns) = (sources.len(), targets.len());
        require_host_bytes(
            &format!("a matrix of {rows} by {columns}"),
            8.0 * rows as f64 * columns as f64,
        )?;
        let mut costs = Vec::with_capacity(rows * columns);
        self.for_each_band(sources, targets, algorithm, |band| -> Result<()> {
            costs.extend_from_slice(band);
            Ok(())
        })?;
        Ok(costs)
    }

    /// The same without keeping the matrix. `visit` gets some whole rows at a time, in their order.
    pub fn for_each_band<E: From<Error>>(
        &mut self,
        sources: &[u32],
        targets: &[u32],
        algorithm: MatrixAlgorithm,
        mut visit: impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (plan, [rows, width]) =
            (self.plan([sources, targets], algorithm)?, [sources.len(), targets.len()]);
        // Backwards it comes column by column, so it has to be held whole.
        let is_backward =
            plan.is_none() && Engines::gain_backward([rows, width]) && rows * width <= MOST_IN_BAND;
        let (mut columns, ends) =
            (Vec::new(), if is_backward { [targets, sources] } else { [sources, targets] });
        let finish = |engine: &mut Engine, piece: &Piece, mut found| {
            engine.finish(piece, &mut found).map(|()| found)
        };
        self.make_bands(is_backward, ends, plan, finish, |found: Found| {
            if !is_backward {
                return visit(&found.costs);
            }
            columns.extend(found.costs);
            Ok(())
        })?;
        let band_rows = (MOST_COSTS / width.max(1)).max(1);
        for first in (0..rows).step_by(band_rows).filter(|_| !columns.is_empty()) {
            let row = |row: usize| columns[row..].iter().step_by(rows).copied();
            visit(&(first..rows.min(first + band_rows)).flat_map(row).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// `finish` gets each band as it is made, while a card still has its costs.
    fn make_bands<T: Message, E: From<Error>>(
        &mut self,
        is_backward: bool,
        [sources, targets]: [&[u32]; 2],
        plan: Option<Plan>,
        finish: impl Fn(&mut Engine, &Piece, Found) -> Result<T>,
        mut take: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        if sources.is_empty() || targets.is_empty() {
            return Ok(());
        }
        let (engine, listener) = (self.engines.take(is_backward)?, self.listener.as_ref());
        let cluster = engine.backend.cluster();
        let rows = (MOST_COSTS / targets.len()).max(FEWEST_ROWS.min(MOST_IN_BAND / targets.len()));
        let rows = cluster.piece_len(sources.len(), rows.clamp(1, most_jobs(&engine.roads)));
        let needs = Needs {
            jobs: rows,
            targets: targets.len(),
            answers: rows * targets.len(),
            has_routes: false,
        };
        let bands: Vec<&[u32]> = sources.chunks(rows).collect();
        let Some(plan) = plan else {
            engine.prepare_searches(sources.len(), needs)?;
            let meter = Meter::new(listener, cluster.share_of(sources.len()));
            let work = |band: usize| {
                let piece = Piece::of_rows(bands[band], targets);
                engine.search(&piece, false, &meter).and_then(|found| finish(engine, &piece, found))
            };
            cluster.gather(bands.len(), work, |_, band| take(band))?;
            return Ok(cluster.dismiss_helpers()?);
        };

        // Each step of a min-plus product needs the last, so it has no pieces for other ranks.
        engine.prepare_products(plan, needs)?;
        cluster.dismiss_helpers()?;
        let share = plan.share_beside(sources.len() as f64 * targets.len() as f64);
        let closing = Meter::new(listener, plan.products() as u64).spanning(0.0, share);
        let meter = Meter::new(listener, sources.len() as u64).spanning(share, 1.0);
        let on_host = engine.close(plan, &closing)?;
        for sources in bands {
            let costs = engine.gather(plan, on_host.as_deref(), [sources, targets])?;
            let found = Found { costs, ..Found::default() };
            take(finish(engine, &Piece::of_rows(sources, targets), found)?)?;
            meter.advance(sources.len())?;
        }
        Ok(())
    }

    /// Checks the question. There is no plan for a search.
    fn plan(
        &self,
        [sources, targets]: [&[u32]; 2],
        algorithm: MatrixAlgorithm,
    ) -> Result<Option<Plan>> {
        let (roads, width) = (&self.engines.forward.roads, targets.len());
        require!(
            width <= limits::QUERIES,
            "{width} targets are over the limit of {}",
            limits::QUERIES
        );
        check_nodes(sources.iter().chain(targets), roads.nodes())?;
        let algorithm = if algorithm == MatrixAlgorithm::Auto {
            self.algorithm_for(sources.len(), width)
        } else {
            algorithm
        };
        if algorithm == MatrixAlgorithm::Search {
            return Ok(None);
        }
        let (nodes, most) = (roads.nodes(), limits::MIN_PLUS_NODES);
        require!(nodes <= most, "{algorithm} takes up to {most} nodes, not {nodes}; use search");
        Ok(Some(Plan::new(roads, algorithm == MatrixAlgorithm::Squaring)))
    }
}

impl RouteVariants for Router {
    fn total_of_all_pairs(&mut self, algorithm: MatrixAlgorithm) -> Result<f64> {
        require!(
            self.engines.forward.roads.potentials.is_none(),
            "the total of all pairs needs costs of 0 or more"
        );
        let (nodes, mut total): (Vec<u32>, _) =
            ((0..self.engines.forward.roads.nodes() as u32).collect(), 0.0);
        let plan = self.plan([&nodes, &nodes], algorithm)?;
        let sum = |engine: &mut Engine, piece: &Piece, found: Found| match engine.backend.on_gpu() {
            Some((gpu, card)) => card.answers.total(gpu, piece.answers()),
            None => Ok(found.costs.into_iter().filter(|cost| cost.is_finite()).sum()),
        };
        self.make_bands(false, [&nodes, &nodes], plan, sum, |sum: f64| -> Result<()> {
            total += sum;
            Ok(())
        })?;
        Ok(total)
    }
}
