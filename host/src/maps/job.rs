//! Taking a job through its pieces, on either back end.
//!
//! A job gives one or more *layers* of values, such as predictions and variances. Back ends work with
//! scaled values, which a layer's unit turns into the user's.

use ferrowarp_kernels::summary::Summary;
use rayon::prelude::*;

use super::layer::Layer;
use super::piece::Piece;
use super::{Map, MapSummary};
use crate::Result;
use crate::device::{Backend, Gpu};
use crate::error::require;

/// The most values of a layer that the host holds at a time: 8 MiB, which stays in cache on its way
/// to a file.
const SLAB_LEN: usize = 1 << 20;

/// Takes a job's values, a slab of each layer at a time and in order.
pub type Sink<'a> = &'a mut dyn FnMut(&[Vec<f64>]) -> Result<()>;

pub struct Runner {
    /// The most targets in a piece.
    pub piece_len: usize,
    /// The most values in a slab.
    pub slab_len: usize,
    slabs: Vec<Vec<f64>>,
}

impl Runner {
    pub fn new(piece_len: usize) -> Self {
        Self { piece_len, slab_len: SLAB_LEN, slabs: Vec::new() }
    }

    /// What a GPU needs room for.
    pub fn longest_piece<'a>(&self, job: Piece<'a>) -> Option<Piece<'a>> {
        job.split(self.piece_len).next()
    }

    /// Returns each layer's summary. `on_gpu` leaves a piece's values in the solver's layers, and
    /// returns their scaled summaries. `on_cpu` writes scaled values into slabs.
    pub fn run<S: AsRef<[Layer]>>(
        &mut self,
        job: Piece,
        units: &[f64],
        backend: &mut Backend<S>,
        mut sink: Option<Sink>,
        on_gpu: impl Fn(&mut Gpu, &mut S, &Piece) -> Result<Vec<Summary>>,
        on_cpu: impl Fn(&Piece, &mut [Vec<f64>]) -> Result<()>,
    ) -> Result<Vec<MapSummary>> {
        let slabs = &mut self.slabs;
        slabs.resize(units.len(), Vec::new());
        let mut totals = vec![Summary::EMPTY; units.len()];
        let mut count_in = |parts: Vec<Summary>| {
            totals.iter_mut().zip(parts).for_each(|(total, part)| *total = total.merge(part));
        };
        for piece in job.split(self.piece_len) {
            // A GPU needs a large piece to be busy. The host takes its values a slab at a time.
            if let Some((gpu, solver)) = backend.on_gpu() {
                count_in(on_gpu(gpu, solver, &piece)?);
                if sink.is_none() {
                    continue;
                }
            }
            let mut first = 0;
            for part in piece.split(self.slab_len) {
                slabs.iter_mut().for_each(|slab| slab.resize(part.len, 0.0));
                if let Some((gpu, solver)) = backend.on_gpu() {
                    for (layer, slab) in solver.as_ref().iter().zip(slabs.iter_mut()) {
                        gpu.download(&layer.values, first, slab)?;
                    }
                } else {
                    on_cpu(&part, slabs)?;
                    count_in(
                        slabs
                            .iter_mut()
                            .zip(units)
                            .map(|(slab, &unit)| unscale(slab, unit))
                            .collect(),
                    );
                }
                sink.iter_mut().try_for_each(|sink| sink(slabs))?;
                first += part.len;
            }
        }
        let summary = |(total, &unit)| MapSummary::new(total, unit, job.len as u64);
        Ok(totals.into_iter().zip(units).map(summary).collect())
    }
}

/// Keeps all the values of a job of `len` targets, which `run` hands to a sink.
pub fn collect(
    len: usize,
    layers: usize,
    run: impl FnOnce(Sink) -> Result<Vec<MapSummary>>,
) -> Result<Vec<Map>> {
    let mut all = vec![Vec::new(); layers];
    require!(
        all.iter_mut().all(|values| values.try_reserve_exact(len).is_ok()),
        "the values need {} MiB, which is more than there is; compute them in bands",
        (layers * len) >> 17
    );
    let summaries = run(&mut |slabs| {
        all.iter_mut().zip(slabs).for_each(|(values, slab)| values.extend_from_slice(slab));
        Ok(())
    })?;
    Ok(all.into_iter().zip(summaries).map(|(values, summary)| Map { values, summary }).collect())
}

/// Returns the summary of the values as they were.
fn unscale(values: &mut [f64], unit: f64) -> Summary {
    // Runs of a fixed length, merged in order, give the same sum for any number of threads.
    let summarize = |run: &mut [f64]| {
        let summary = run.iter().copied().fold(Summary::EMPTY, Summary::with);
        run.iter_mut().for_each(|value| *value *= unit);
        summary
    };
    let summaries: Vec<_> = values.par_chunks_mut(1 << 14).map(summarize).collect();
    summaries.into_iter().fold(Summary::EMPTY, Summary::merge)
}
