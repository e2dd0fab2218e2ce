//! The CPU back end: `rayon` over runs of targets, and SIMD lanes across the rows of a matrix.
//!
//! As for IDW, `dispatch!` compiles the loops once for each instruction set, so all that they call
//! is `#[inline(always)]`.

mod global;
mod inverse;
mod local;
mod nested;
mod strips;

use ferrowarp_kernels::maps::kriging::Rule;
use ferrowarp_kernels::maps::kriging::nested::predictions::Correlations;
use ferrowarp_kernels::maps::targets::Band;
use rayon::prelude::*;

pub use self::global::{System, system_bytes};
use super::PREPARED;
use super::model::Model;
use crate::Result;
use crate::maps::piece::Piece;
use crate::maps::pyramid::{self, Pyramid};
use crate::progress::Meter;

/// The targets that a thread takes at a time.
const RUN: usize = 32;

/// The prediction and the variance at each target of a run.
type RunResults = [[f64; 2]; RUN];

/// Writes a piece's scaled values.
pub fn fill(
    model: &Model,
    system: Option<&System>,
    rule: &Rule,
    piece: &Piece,
    layers: &mut [Vec<f64>],
    meter: &Meter,
) -> Result<()> {
    match model.neighbors {
        Some(most) => fill_runs(
            layers,
            meter,
            || local::Workspace::new(most),
            |workspace, first| workspace.estimate(model, rule, piece, first),
        ),
        None => fill_runs(layers, meter, Default::default, |workspace, first| {
            Ok(system.expect(PREPARED).estimate(model, rule, piece, first, workspace))
        }),
    }
}

/// What a job that has a pyramid keeps from band to band.
#[derive(Default)]
pub struct Levels {
    predictions: pyramid::cpu::Levels<1>,
    variances: nested::Levels,
}

impl Levels {
    /// Writes a band's scaled values.
    pub fn fill(
        &mut self,
        model: &Model,
        system: &System,
        rule: &Rule,
        (pyramid, band): (&Pyramid, Band),
        layers: &mut [Vec<f64>],
        meter: &Meter,
    ) -> Result<()> {
        let solution = &system.solution;
        if let Some(both) = layers.first_chunk_mut() {
            let inverse = system.inverse.as_ref().expect("nested variances start by inverting");
            let solved = nested::Inputs { model, rule, solution, inverse };
            return self.variances.fill(pyramid, solved, band, both, meter);
        }
        let (trend, sources) = (&solution.trend, &solution.sources[..]);
        let (tree, origin) = (model.sites.tree(), pyramid.origin());
        let influence = Correlations { rule, trend, tree, sources, origin };
        self.predictions.fill(pyramid, &influence, band, &mut layers[0], meter)
    }
}

/// Calls `estimate` with a workspace and the first target of each run.
fn fill_runs<W>(
    layers: &mut [Vec<f64>],
    meter: &Meter,
    workspace: impl Fn() -> W + Send + Sync,
    estimate: impl Fn(&mut W, usize) -> Result<RunResults> + Send + Sync,
) -> Result<()> {
    let (predictions, rest) = layers.split_first_mut().expect("there are predictions");
    let mut unwanted = Vec::new();
    let variances = rest.first_mut().unwrap_or(&mut unwanted);
    variances.resize(predictions.len(), 0.0);
    let runs = predictions.par_chunks_mut(RUN).zip(variances.par_chunks_mut(RUN)).enumerate();
    runs.try_for_each_init(workspace, |workspace, (run, (predictions, variances))| {
        let estimates = estimate(workspace, run * RUN)?;
        for ((prediction, variance), both) in predictions.iter_mut().zip(variances).zip(estimates) {
            [*prediction, *variance] = both;
        }
        meter.advance(predictions.len())
    })
}
