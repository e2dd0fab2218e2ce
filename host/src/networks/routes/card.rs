//! What a router keeps on a card.

use ferrowarp_kernels::networks::per_node::summarize_distances_f64;
use ferrowarp_kernels::networks::routes::{Change, change_weights};
use ferrowarp_kernels::summary::Summary;
use rayon::prelude::*;

use super::roads::{Roads, Weights};
use super::{min_plus, search};
use crate::Result;
use crate::device::{Buffer, Gpu};

pub struct OnCard {
    pub roads: DeviceRoads,
    pub answers: Answers,
    pub searches: search::gpu::Room,
    pub matrices: min_plus::gpu::Room,
}

pub struct DeviceRoads {
    pub starts: Buffer<u32>,
    pub tails: Buffer<u32>,
    pub heads: Buffer<u32>,
    /// Words, so that the weights may change their type while the rest stays.
    pub weights: Buffer<u32>,
    changes: Buffer<Change>,
}

/// What a piece asks, and its costs.
#[derive(Default)]
pub struct Answers {
    pub targets: Buffer<u32>,
    pub costs: Buffer<f64>,
    summaries: Buffer<Summary>,
}

impl OnCard {
    pub fn new(gpu: &mut Gpu, roads: &Roads) -> Result<Self> {
        let roads = DeviceRoads {
            starts: gpu.buffer_of(&roads.starts)?,
            tails: gpu.buffer_of(&roads.tails)?,
            heads: gpu.buffer_of(&roads.heads)?,
            weights: gpu.buffer_of(roads.weights.words())?,
            changes: Buffer::default(),
        };
        let (answers, searches, matrices) = Default::default();
        Ok(Self { roads, answers, searches, matrices })
    }
}

impl DeviceRoads {
    /// Sends the weights that differ, or all if that is less to send.
    pub fn change_weights(&mut self, gpu: &mut Gpu, old: &Weights, new: &Weights) -> Result<()> {
        let (old, new) = (old.words(), new.words());
        let differing = || new.par_iter().zip(old).enumerate().filter(|(_, (new, old))| new != old);
        if old.len() != new.len() || differing().count() * size_of::<Change>() >= size_of_val(new) {
            return gpu.upload(new, &mut self.weights);
        }
        let change = |(index, (&word, _)): (usize, (&u32, _))| Change {
            index: index as u64,
            word: word.into(),
        };
        let changes: Vec<Change> = differing().map(change).collect();
        gpu.upload(&changes, &mut self.changes)?;
        let args = (self.changes.as_ptr(), changes.len(), self.weights.as_mut_ptr());
        // SAFETY: each change is for another word of the weights.
        unsafe {
            gpu.launch(
                &change_weights,
                changes.len().div_ceil(change_weights.threads as usize).max(1),
                args,
            )
        }
    }
}

impl Answers {
    pub fn reserve(&mut self, gpu: &mut Gpu, targets: usize, costs: usize) -> Result<()> {
        gpu.reserve(&mut self.targets, targets)?;
        gpu.reserve(&mut self.costs, costs)
    }

    /// The sum of those of the first `count` costs that are finite.
    pub fn total(&mut self, gpu: &mut Gpu, count: usize) -> Result<f64> {
        let blocks = gpu.striding_blocks(&summarize_distances_f64, count);
        gpu.reserve(&mut self.summaries, blocks)?;
        let args = (self.costs.as_ptr(), count, self.summaries.as_mut_ptr());
        // SAFETY: the costs were written, and there is a summary for each block.
        unsafe { gpu.launch(&summarize_distances_f64, blocks, args)? };
        Ok(gpu.items(&self.summaries, blocks)?.iter().map(|it| it.sum).sum())
    }
}
