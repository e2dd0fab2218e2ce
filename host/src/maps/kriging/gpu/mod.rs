//! The GPU back end. The samples stay on the card, and its buffers serve one piece after another.

mod global;
mod local;
mod nested;
mod tiles;

use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::kriging::system::fill_system;
use ferrowarp_kernels::maps::kriging::{Rule, Terms};
use ferrowarp_kernels::space::tree::Node;
use ferrowarp_kernels::summary::Summary;

pub use self::global::system_bytes;
pub use self::local::crowding;
use super::PREPARED;
use super::model::Model;
use super::solution::{LeftOut, Solution};
use crate::Result;
use crate::device::{Buffer, Gpu};
use crate::maps::layer::Layer;
use crate::maps::piece::Piece;
use crate::maps::pyramid::Pyramid;
use crate::progress::Meter;

/// What every kernel reads, and the layers that they write.
struct Shared {
    samples: Buffer<Sample>,
    nodes: Buffer<Node>,
    terms: Buffer<Terms>,
    points: Buffer<[f64; 2]>,
    layers: Vec<Layer>,
}

impl Shared {
    /// Where the predictions go, and the variances, which is null if they are not wanted.
    fn outputs(&mut self) -> (*mut f64, *mut f64) {
        let variances =
            self.layers.get_mut(1).map_or(std::ptr::null_mut(), |it| it.values.as_mut_ptr());
        (self.layers[0].values.as_mut_ptr(), variances)
    }
}

enum Scope {
    Global(global::System),
    Local(local::Neighborhoods),
}

pub struct Solver {
    shared: Shared,
    scope: Scope,
    predictions: nested::Predictions,
    variances: nested::Variances,
}

impl AsRef<[Layer]> for Solver {
    fn as_ref(&self) -> &[Layer] {
        &self.shared.layers
    }
}

impl Solver {
    pub fn new(gpu: &mut Gpu, model: &Model) -> Result<Self> {
        gpu.load(&fill_system)?;
        let shared = Shared {
            samples: gpu.buffer_of(&model.sites.samples)?,
            nodes: gpu.buffer_of(&model.sites.nodes)?,
            terms: gpu.buffer_of(&model.terms)?,
            points: Buffer::default(),
            layers: model.units.iter().map(|_| Layer::new(gpu)).collect::<Result<_>>()?,
        };
        let scope = match model.neighbors {
            None => Scope::Global(global::System::new(gpu, model)?),
            Some(most) => Scope::Local(local::Neighborhoods::new(gpu, model, most)?),
        };
        Ok(Self { shared, scope, predictions: Default::default(), variances: Default::default() })
    }

    /// Makes room for a job's longest piece.
    pub fn start(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        pyramid: Option<&Pyramid>,
        piece: &Piece,
    ) -> Result<()> {
        gpu.reserve(&mut self.shared.points, piece.points.len())?;
        self.shared.layers.iter_mut().try_for_each(|layer| layer.reserve(gpu, piece.len, 0))?;
        match (&mut self.scope, pyramid.zip(piece.band())) {
            (Scope::Global(system), Some(_)) if model.has_variances() => {
                self.variances.start(gpu, system)
            }
            (Scope::Global(_), Some(nested)) => self.predictions.start(gpu, nested),
            (Scope::Global(system), None) => system.reserve(gpu, model, piece.len),
            (Scope::Local(neighborhoods), _) => neighborhoods.start(gpu, piece),
        }
    }

    /// Returns the summaries of the piece's scaled values. The values stay on the card.
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        rule: &Rule,
        pyramid: Option<&Pyramid>,
        piece: &Piece,
        meter: &Meter,
    ) -> Result<Vec<Summary>> {
        let shared = &mut self.shared;
        assert!(piece.len <= shared.layers[0].values.len(), "the job has not been started");
        gpu.upload(piece.points, &mut shared.points)?;
        match (&mut self.scope, pyramid.zip(piece.band())) {
            (Scope::Global(system), Some(nested)) if model.has_variances() => {
                self.variances.run(gpu, shared, system, model, rule, nested)?;
            }
            (Scope::Global(system), Some(nested)) => {
                self.predictions.run(gpu, shared, system, rule, nested)?
            }
            (Scope::Global(system), None) => system.run(gpu, shared, model, rule, piece)?,
            (Scope::Local(neighborhoods), _) => neighborhoods.run(gpu, shared, rule, piece)?,
        }
        let layers = self.shared.layers.iter_mut().zip(&model.units);
        let summaries = layers.map(|(layer, &unit)| layer.unscale(gpu, piece.len, unit)).collect();
        meter.advance(piece.len).and(summaries)
    }

    pub fn solution(&self) -> Option<&Solution> {
        match &self.scope {
            Scope::Global(system) => system.solution.as_ref(),
            Scope::Local(_) => None,
        }
    }

    pub fn forget_solution(&mut self) {
        if let Scope::Global(system) = &mut self.scope {
            system.solution = None;
        }
    }

    pub fn solve_system(&mut self, gpu: &mut Gpu, model: &Model, meter: Meter) -> Result<()> {
        match &mut self.scope {
            Scope::Global(system) => system.solve(gpu, &self.shared, model, meter),
            Scope::Local(_) => Ok(()),
        }
    }

    /// The diagonal of `C⁻¹`. The whole of it stays on the card.
    pub fn invert(&mut self, gpu: &mut Gpu) -> Result<Vec<f64>> {
        let Scope::Global(system) = &self.scope else { unreachable!("{PREPARED}") };
        self.variances.invert(gpu, system)
    }

    /// Each sample's estimate from all the others, in the tree's order.
    pub fn left_out(&self, gpu: &mut Gpu, model: &Model, meter: Meter) -> Result<Vec<LeftOut>> {
        let Scope::Global(system) = &self.scope else { unreachable!("{PREPARED}") };
        let diagonal = system.inverse_diagonal(gpu)?;
        meter.advance(1).map(|()| self.solution().expect(PREPARED).left_out(model, &diagonal))
    }
}
