//! Grids by way of a pyramid: a launch for each level. For variances, the host lists a level's members
//! while the card works on the one above.

use std::ptr::null;

use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::nested::predictions::predict_level;
use ferrowarp_kernels::maps::kriging::nested::variances::{Member, TOTALS, Task, explain_level};
use ferrowarp_kernels::maps::pyramid::POINTS;
use ferrowarp_kernels::maps::targets::Band;

use super::Shared;
use super::global::System;
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::kriging::far_field::lists::Lists;
use crate::maps::kriging::model::Model;
use crate::maps::pyramid::gpu::{Bases, Levels};
use crate::maps::pyramid::{Held, Pyramid};

/// For predictions alone.
#[derive(Default)]
pub struct Predictions(Levels<1>);

impl Predictions {
    /// Makes room for a job whose bands are no higher than this one.
    pub fn start(&mut self, gpu: &mut Gpu, (pyramid, band): (&Pyramid, Band)) -> Result<()> {
        self.0.start(gpu, pyramid, band)
    }

    /// Writes the scaled predictions of a band of the job's grid.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        shared: &mut Shared,
        system: &System,
        rule: &Rule,
        (pyramid, band): (&Pyramid, Band),
    ) -> Result<()> {
        let ((trend, sources), (predictions, _)) = (system.weights(), shared.outputs());
        let (samples, nodes, count) =
            (shared.samples.as_ptr(), shared.nodes.as_ptr(), shared.samples.len());
        let args = |(pass, basis, parents, out)| {
            (*rule, trend, samples, nodes, sources, count, pass, basis, parents, out)
        };
        // SAFETY: the buffers hold this model and its solution, and there is room for the band.
        unsafe { self.0.fill(gpu, pyramid, band, predictions, &predict_level, args) }
    }
}

#[derive(Default)]
struct Sums {
    lists: Lists,
    totals: Buffer<f64>,
    cross_terms: Buffer<f64>,
}

impl Sums {
    /// Makes room for its lists, and a little more for those of the next band.
    fn reserve(&mut self, gpu: &mut Gpu) -> Result<(*mut f64, *mut f64)> {
        let room = |fields: usize| fields.next_multiple_of(1024) * POINTS;
        gpu.reserve(&mut self.totals, room(self.lists.tasks.len() * TOTALS))?;
        gpu.reserve(&mut self.cross_terms, room(self.lists.cross_terms))?;
        Ok((self.totals.as_mut_ptr(), self.cross_terms.as_mut_ptr()))
    }
}

/// For predictions with their variances.
#[derive(Default)]
pub struct Variances {
    inverse: Buffer<f64>,
    bases: Bases,
    tasks: Buffer<Task>,
    members: Buffer<Member>,
    held: Vec<Held<Sums>>,
}

impl Variances {
    /// Starts a job. Its levels take their room as they come.
    pub fn start(&mut self, gpu: &mut Gpu, system: &System) -> Result<()> {
        self.held.iter_mut().for_each(Held::forget);
        gpu.reserve(&mut self.inverse, system.width().pow(2))?;
        self.bases.upload(gpu)
    }

    /// Works out `C⁻¹`, and returns its diagonal.
    pub fn invert(&mut self, gpu: &mut Gpu, system: &System) -> Result<Vec<f64>> {
        let diagonal = system.inverse_diagonal(gpu)?;
        system.invert(gpu, &mut self.inverse).map(|()| diagonal)
    }

    /// Writes the scaled predictions and variances of a band of the job's grid.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        shared: &mut Shared,
        system: &System,
        model: &Model,
        rule: &Rule,
        (pyramid, band): (&Pyramid, Band),
    ) -> Result<()> {
        let ((trend, sources), count) = (system.weights(), shared.samples.len());
        let (mut above, mut old) = (&Lists::of_all(count), (null(), null()));
        for (pass, held) in pyramid.passes_with(band, &mut self.held) {
            if held.is_renewed(&pass) {
                let sums = &mut held.sums;
                sums.lists = above.next(&pass, &model.sites.samples);
                let new = if pass.level.is_last() { shared.outputs() } else { sums.reserve(gpu)? };
                gpu.upload(&sums.lists.tasks, &mut self.tasks)?;
                gpu.upload(&sums.lists.members, &mut self.members)?;
                let args = (
                    *rule,
                    trend,
                    shared.samples.as_ptr(),
                    shared.nodes.as_ptr(),
                    sources,
                    count,
                    self.inverse.as_ptr(),
                    system.width(),
                    pass,
                    self.bases.of(&pass),
                    self.tasks.as_ptr(),
                    self.members.as_ptr(),
                    old.0,
                    old.1,
                    new.0,
                    new.1,
                );
                // SAFETY: the buffers hold this model, its solution, its inverse and these lists. The
                // outputs have room, and launches on one queue run one after another.
                unsafe { gpu.launch(&explain_level, sums.lists.tasks.len(), args)? };
            }
            above = &held.sums.lists;
            old = (held.sums.totals.as_ptr(), held.sums.cross_terms.as_ptr());
        }
        Ok(())
    }
}
