//! Taking a job through its pieces, on either back end.
//!
//! A job gives one or more *layers* of values, such as predictions and variances. Back ends work with
//! scaled values, which a layer's unit turns into the user's.

use std::cell::RefCell;

use ferrowarp_kernels::summary::Summary;
use rayon::prelude::*;

use super::layer::Layer;
use super::piece::Piece;
use super::pyramid::Pyramid;
use super::{Map, MapSummary};
use crate::Result;
use crate::cluster::{Cluster, Plain};
use crate::device::{Backend, Gpu, require_host_bytes};

/// The most values of a layer that the host holds at a time: 8 MiB, which stays in cache on its way
/// to a file.
pub const SLAB_LEN: usize = 1 << 20;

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

    fn pieces<'a>(
        &self,
        job: Piece<'a>,
        pyramid: Option<&Pyramid>,
        cluster: &Cluster,
        is_on_gpu: bool,
    ) -> Vec<Piece<'a>> {
        /// A card needs bands this many times higher to be busy.
        const HIGHER_ON_GPU: usize = 16;
        // A card sums a whole piece, so its pieces are the same for any count of ranks.
        let pieces: Vec<Piece> = match is_on_gpu {
            true => job.split(self.piece_len).collect(),
            false => job.split_among(cluster, self.slab_len).collect(),
        };
        let Some(pyramid) = pyramid else { return pieces };
        let most = pyramid.band_rows as usize * if is_on_gpu { HIGHER_ON_GPU } else { 1 };
        match most.min(pieces[0].len / job.row_len()) {
            rows if rows * job.row_len() == job.len => pieces,
            // A band that straddled boxes would have them worked out twice.
            rows => job.runs_of(1 << rows.ilog2()).collect(),
        }
    }

    /// Returns each layer's summary. `on_gpu` leaves a piece's values in the solver's layers, and
    /// returns their scaled summaries. `on_cpu` writes scaled values into slabs.
    pub fn run<S: AsRef<[Layer]>>(
        &mut self,
        (job, pyramid): (Piece, Option<&Pyramid>),
        units: &[f64],
        backend: &mut Backend<S>,
        sink: Option<Sink>,
        on_gpu: impl Fn(&mut Gpu, &mut S, &Piece) -> Result<Vec<Summary>>,
        mut on_cpu: impl FnMut(&Piece, &mut [Vec<f64>]) -> Result<()>,
    ) -> Result<Vec<MapSummary>> {
        let (cluster, slab_len) = (backend.cluster(), self.slab_len);
        let pieces = self.pieces(job, pyramid, &cluster, backend.on_gpu().is_some());
        let slabs = &mut self.slabs;
        slabs.resize(units.len(), Vec::new());
        let mut compute = |piece: &Piece, sink: Option<Sink>| -> Result<Vec<Plain<Summary>>> {
            let Some((gpu, solver)) = backend.on_gpu() else {
                slabs.iter_mut().for_each(|slab| slab.resize(piece.len, 0.0));
                on_cpu(piece, slabs)?;
                let layers = slabs.iter_mut().zip(units);
                let rows = layers.map(|(slab, &unit)| unscale(slab, piece, unit)).collect();
                return sink.map_or(Ok(()), |sink| sink(slabs)).map(|()| rows);
            };
            let summaries = on_gpu(gpu, solver, piece)?;
            if let Some(sink) = sink {
                download(gpu, solver.as_ref(), piece.split(slab_len), slabs, sink)?;
            }
            Ok(summaries.into_iter().map(|summary| Plain(vec![summary])).collect())
        };

        // The leader's piece is the first of its round, so its values need not wait for the merge.
        let leader_has_sink = cluster.exchange(sink.is_some())?[0];
        let outlet = Outlet(RefCell::new(sink));
        let work = |number: usize| {
            let mut held = Parcel::default();
            let mut take = |slabs: &[Vec<f64>]| {
                if cluster.is_leader() {
                    return outlet.pass_on(slabs);
                }
                held.push(slabs.iter().cloned().map(Plain).collect());
                Ok(())
            };
            let summaries = compute(&pieces[number], leader_has_sink.then_some(&mut take))?;
            Ok((summaries, held))
        };
        let mut totals = vec![Summary::EMPTY; units.len()];
        cluster.gather(pieces.len(), work, |_, (summaries, held)| {
            for (total, Plain(parts)) in totals.iter_mut().zip(summaries) {
                *total = parts.into_iter().fold(*total, Summary::merge);
            }
            outlet.pass_on_held(held)
        })?;
        cluster.dismiss_helpers()?;
        let summary = |(total, &unit)| MapSummary::new(total, unit, job.len as u64);
        Ok(totals.into_iter().zip(units).map(summary).collect())
    }
}

/// The slabs of a piece, as they travel from another rank to the leader.
type Parcel = Vec<Vec<Plain<f64>>>;

/// The leader's sink, which both its own work and the merge feed.
struct Outlet<'a>(RefCell<Option<Sink<'a>>>);

impl Outlet<'_> {
    fn pass_on(&self, slabs: &[Vec<f64>]) -> Result<()> {
        self.0.borrow_mut().as_mut().map_or(Ok(()), |sink| sink(slabs))
    }

    fn pass_on_held(&self, held: Parcel) -> Result<()> {
        let unwrapped = |slabs: Vec<Plain<f64>>| Vec::from_iter(slabs.into_iter().map(|it| it.0));
        held.into_iter().try_for_each(|slabs| self.pass_on(&unwrapped(slabs)))
    }
}

/// A GPU needs a large piece to be busy. The host takes its values a part at a time.
fn download<'a>(
    gpu: &mut Gpu,
    layers: &[Layer],
    parts: impl Iterator<Item = Piece<'a>>,
    slabs: &mut [Vec<f64>],
    sink: Sink,
) -> Result<()> {
    let mut first = 0;
    for part in parts {
        for (layer, slab) in layers.iter().zip(slabs.iter_mut()) {
            slab.resize(part.len, 0.0);
            gpu.download(&layer.values, first, slab)?;
        }
        sink(slabs)?;
        first += part.len;
    }
    Ok(())
}

/// Keeps all the values of a job of `len` targets, which `run` hands to a sink.
pub fn collect(
    len: usize,
    layers: usize,
    run: impl FnOnce(Sink) -> Result<Vec<MapSummary>>,
) -> Result<Vec<Map>> {
    require_host_bytes("keeping all the values", (size_of::<f64>() * layers) as f64 * len as f64)?;
    let mut all: Vec<Vec<f64>> = (0..layers).map(|_| Vec::with_capacity(len)).collect();
    let summaries = run(&mut |slabs| {
        all.iter_mut().zip(slabs).for_each(|(values, slab)| values.extend_from_slice(slab));
        Ok(())
    })?;
    Ok(all.into_iter().zip(summaries).map(|(values, summary)| Map { values, summary }).collect())
}

/// Returns the summary of each row as it was. Merged in order, those give the same sum however the
/// grid is cut. Nobody asks for the summary of points.
fn unscale(values: &mut [f64], piece: &Piece, unit: f64) -> Plain<Summary> {
    const VALUES_A_TASK: usize = 1 << 14;
    let row_len = if piece.band().is_some() { piece.row_len() } else { VALUES_A_TASK };
    let summarize = |row: &mut [f64]| {
        let summary = row.iter().copied().fold(Summary::EMPTY, Summary::with);
        row.iter_mut().for_each(|value| *value *= unit);
        summary
    };
    let rows = values.par_chunks_mut(row_len).with_min_len(VALUES_A_TASK.div_ceil(row_len));
    Plain(rows.map(summarize).collect())
}
