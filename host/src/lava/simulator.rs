//! The solver of the lava field.

use std::ops::ControlFlow;

use super::engine::{self, AnyEngine, Snapshots};
use super::run::Run;
use super::{Eruption, Flow, Terrain};
use crate::cluster::Cluster;
use crate::device::Span;
use crate::error::{require, with_callback};
use crate::progress::Listener;
use crate::unstable::{LavaVariants, Timed};
use crate::{Device, DeviceUsed, Error, Precision, Result};

/// Runs eruptions over one terrain. Each starts on fresh ground, or from its snapshot.
///
/// In either precision, a result has the same bits on every device, with any number of threads.
pub struct Simulator {
    pub(super) terrain: Terrain,
    pub(super) engine: Box<dyn AnyEngine>,
    pub(super) listener: Option<Listener>,
    pub(super) cluster: Cluster,
}

impl Simulator {
    /// A simulator that keeps the terrain on a card, once it has used one.
    pub fn new(device: &Device, terrain: &Terrain, precision: Precision) -> Self {
        Self {
            terrain: terrain.clone(),
            engine: engine::new(device, terrain, precision),
            listener: None,
            cluster: device.cluster.clone(),
        }
    }

    /// Sets a callback that hears what share of a job is done, and may cancel it. Without a count of
    /// steps, the share is a guess.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// Where the latest job ran.
    pub fn device(&self) -> DeviceUsed {
        self.engine.device()
    }

    /// Runs an eruption to its end.
    pub fn run(&mut self, eruption: &Eruption) -> Result<Flow> {
        self.run_one(eruption, None)
    }

    /// The same, and shows `take` the flow after every so many steps before the end. An error from
    /// it ends the run.
    pub fn run_watching<E: From<Error>>(
        &mut self,
        eruption: &Eruption,
        every: u32,
        mut take: impl FnMut(&Flow) -> Result<(), E>,
    ) -> Result<Flow, E> {
        with_callback(|check| self.run_one(eruption, Some((every, &mut |flow| check(take(flow))))))
    }

    fn run_one(&mut self, eruption: &Eruption, snapshots: Option<Snapshots>) -> Result<Flow> {
        require!(!matches!(snapshots, Some((0, _))), "snapshots must be at least a step apart");
        let runs = [Run::new(eruption, &self.terrain)?];
        self.engine.choose(&runs, 1, 1)?;
        self.engine.run_one(&runs[0], snapshots, self.listener.as_ref())
    }
}

impl LavaVariants for Simulator {
    fn volume(&mut self, eruption: &Eruption) -> Result<f64> {
        let runs = [Run::new(eruption, &self.terrain)?];
        self.engine.choose(&runs, 1, 1)?;
        self.engine.volume(&runs[0], self.listener.as_ref())
    }
}

impl Timed for Simulator {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.engine.take_spans()
    }
}
