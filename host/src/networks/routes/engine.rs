//! A router's roads in one direction, on the back end that searches them.

use rayon::prelude::*;

use super::card::OnCard;
use super::min_plus::{Plan, cpu};
use super::piece::{Found, ITEMS_PER_TASK, Needs, Piece};
use super::roads::{Roads, with_weights};
use super::search;
use crate::device::{Backend, Gpu, Work};
use crate::networks::graph::INSTRUCTIONS_PER_UPLOADED_ARC;
use crate::progress::Meter;
use crate::{Device, Error, Result};

pub struct Engine {
    pub roads: Roads,
    pub backend: Backend<OnCard>,
    /// All that has been asked so far. Many small batches repay a card's start as one large one does.
    asked: Work,
}

impl Engine {
    pub fn new(device: &Device, roads: Roads) -> Result<Self> {
        let asked = Work {
            gpu_instructions: INSTRUCTIONS_PER_UPLOADED_ARC * roads.arcs() as f64,
            ..Work::NONE
        };
        let mut engine = Self { roads, backend: Backend::new(device), asked };
        engine.choose(Work::NONE, |_, _, _| Ok(())).map(|()| engine)
    }

    pub fn set_costs(&mut self, changes: &[(u32, f64)]) -> Result<()> {
        let old = self.roads.set_costs(changes)?;
        let Some((gpu, card)) = self.backend.on_gpu() else { return Ok(()) };
        // If the card cannot take the change, its copy is dropped, and the next batch sends all.
        let sent = card.roads.change_weights(gpu, &old, &self.roads.weights);
        let sent = sent.inspect_err(|_| self.backend = Backend::new(&self.backend.device));
        if self.backend.device.is_auto() { Ok(()) } else { sent }
    }

    /// Picks the device for some more work. On a card, `reserve` takes the memory for it.
    pub fn choose(
        &mut self,
        work: Work,
        reserve: impl FnOnce(&mut Gpu, &mut OnCard, &Roads) -> Result<()>,
    ) -> Result<()> {
        let Self { roads, backend, asked } = self;
        asked.core_seconds += work.core_seconds;
        asked.gpu_instructions += work.gpu_instructions;
        asked.precision = work.precision;
        backend.choose(*asked, |gpu| OnCard::new(gpu, roads), |gpu, card| reserve(gpu, card, roads))
    }

    pub fn prepare_searches(&mut self, searches: usize, needs: Needs) -> Result<()> {
        // A block searches about half as fast as a core, so a card needs room for this many.
        let rivals =
            if self.backend.device.is_auto() { 2 * rayon::current_num_threads() } else { 0 };
        self.choose(search::work(&self.roads, searches), |gpu, card, roads| {
            card.answers.reserve(gpu, needs.targets, needs.answers)?;
            with_weights!(&roads.weights, weights => card.searches.reserve(gpu, roads, weights, needs))?;
            match card.searches.blocks() {
                few if few < rivals.min(needs.jobs) => {
                    Err(Error::gpu_full(format!("it has room for only {few} searches at once")))
                }
                _ => Ok(()),
            }
        })
    }

    /// A card keeps the costs until [`finish`](Self::finish).
    pub fn search(&mut self, piece: &Piece, has_routes: bool, meter: &Meter) -> Result<Found> {
        with_weights!(&self.roads.weights, weights => match self.backend.on_gpu() {
            Some((gpu, OnCard { roads, answers, searches, .. })) => {
                let found = searches.search(gpu, (roads, answers), weights, piece, has_routes)?;
                meter.advance(piece.jobs.len()).map(|()| found)
            }
            None => search::cpu::search(&self.roads, weights, piece, has_routes, meter),
        })
    }

    pub fn prepare_products(&mut self, plan: Plan, needs: Needs) -> Result<()> {
        self.choose(plan.work(), |gpu, card, roads| {
            card.answers.reserve(gpu, needs.targets, needs.answers)?;
            with_weights!(&roads.weights, weights => card.matrices.reserve(gpu, weights, plan, needs.jobs))
        })
    }

    /// Works out all pairs. They stay on a card, and else they are returned.
    pub fn close(&mut self, plan: Plan, meter: &Meter) -> Result<Option<Box<dyn cpu::Closed>>> {
        with_weights!(&self.roads.weights, weights => match self.backend.on_gpu() {
            Some((gpu, card)) => card.matrices.close(gpu, &card.roads, weights, plan, meter).map(|()| None),
            None => Ok(Some(Box::new(cpu::Matrix::closed(&self.roads, weights, plan, meter)?))),
        })
    }

    /// A band of all pairs. Like those of a search, its costs stay on a card.
    pub fn gather(
        &mut self,
        plan: Plan,
        on_host: Option<&dyn cpu::Closed>,
        ends: [&[u32]; 2],
    ) -> Result<Vec<f64>> {
        if let Some((gpu, OnCard { answers, matrices, .. })) = self.backend.on_gpu() {
            with_weights!(&self.roads.weights, weights => matrices.gather(gpu, answers, weights, plan, ends))?;
        }
        Ok(on_host.map(|matrix| matrix.costs(ends[0], ends[1])).unwrap_or_default())
    }

    /// Brings a piece's answers to the host, and into the network's own costs and numbers.
    pub fn finish(&mut self, piece: &Piece, found: &mut Found) -> Result<()> {
        if let Some((gpu, card)) = self.backend.on_gpu() {
            found.costs = gpu.items(&card.answers.costs, piece.answers())?;
        }
        if let Some(potentials) = &self.roads.potentials {
            let jobs = piece.share_out(&mut found.costs).into_par_iter();
            jobs.for_each(|(job, costs)| {
                potentials.restore(job.source, piece.targets_of(job), costs)
            });
        }
        let numbers = &self.roads.numbers;
        found
            .steps
            .par_iter_mut()
            .with_min_len(ITEMS_PER_TASK)
            .for_each(|arc| *arc = numbers[*arc as usize]);
        Ok(())
    }
}

/// The engines for both directions. Many sources with few targets, as when all go to one hospital,
/// take fewer searches against the arcs.
pub struct Engines {
    pub forward: Engine,
    /// It is built for the first batch that gains by it.
    backward: Option<Engine>,
    is_backward: bool,
}

impl Engines {
    pub fn new(forward: Engine) -> Self {
        Self { forward, backward: None, is_backward: false }
    }

    /// Whether so many distinct sources and targets are best searched from the targets.
    pub fn gain_backward([sources, targets]: [usize; 2]) -> bool {
        /// Turning the roads round takes about as long as this many searches.
        const SEARCHES_TO_TURN: usize = 8;
        sources.saturating_sub(SEARCHES_TO_TURN) / 2 >= targets.max(1)
    }

    /// The engine for the next batch.
    pub fn take(&mut self, is_backward: bool) -> Result<&mut Engine> {
        if is_backward && self.backward.is_none() {
            self.backward =
                Some(Engine::new(&self.forward.backend.device, self.forward.roads.reversed()?)?);
        }
        self.is_backward = is_backward;
        Ok(self.backward.as_mut().filter(|_| is_backward).unwrap_or(&mut self.forward))
    }

    /// That of the latest.
    pub fn latest(&self) -> &Engine {
        self.backward.as_ref().filter(|_| self.is_backward).unwrap_or(&self.forward)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Engine> {
        [&mut self.forward].into_iter().chain(&mut self.backward)
    }
}
