//! Where one solver's work runs, and its move to the GPU when a job is worth it.

use super::{Device, DeviceUsed, Gpu, Span, Work};
use crate::cluster::Cluster;
use crate::{Error, Result};

/// `S` is what the solver keeps on a card.
pub struct Backend<S> {
    pub device: Device,
    state: State<S>,
}

enum State<S> {
    /// With the reason, if `auto` chose it.
    Cpu(Option<String>),
    Gpu(Box<(S, Gpu)>),
}

impl<S> Backend<S> {
    /// The CPU, until [`choose`](Self::choose) is called.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), state: State::Cpu(None) }
    }

    /// Picks the device for a job. On moving to a GPU it calls `start`, and on a GPU `reserve`. Those
    /// two take the device memory that the job needs, while `auto` can still turn to the CPU.
    pub fn choose(
        &mut self,
        work: Work,
        start: impl FnOnce(&mut Gpu) -> Result<S>,
        reserve: impl FnOnce(&mut Gpu, &mut S) -> Result<()>,
    ) -> Result<()> {
        let attempt = self.move_to_gpu_for(work, start);
        match attempt.and_then(|()| self.on_gpu().map_or(Ok(()), |(gpu, it)| reserve(gpu, it))) {
            Err(Error::Gpu { cause, .. }) if self.device.is_auto() => {
                self.state = State::Cpu(Some(cause));
            }
            outcome => outcome?,
        }
        self.agree_with_other_ranks()
    }

    /// The back ends differ in their last digits, so under `auto` all ranks take a GPU, or none does.
    /// This is also where a rank hears, before any long work, that another has refused its input.
    fn agree_with_other_ranks(&mut self) -> Result<()> {
        let has_gpu = self.on_gpu().is_some();
        let without = self.device.cluster.exchange(has_gpu)?.iter().position(|it| !it);
        if let Some(rank) = without.filter(|_| has_gpu) {
            self.state = State::Cpu(Some(format!("rank {rank} has not taken a GPU")));
        }
        Ok(())
    }

    pub fn cluster(&self) -> Cluster {
        self.device.cluster.clone()
    }

    fn move_to_gpu_for(
        &mut self,
        work: Work,
        start: impl FnOnce(&mut Gpu) -> Result<S>,
    ) -> Result<()> {
        if let State::Cpu(_) = self.state {
            self.state = match self.device.gpu_for(work)? {
                Some(mut gpu) => State::Gpu(Box::new((start(&mut gpu)?, gpu))),
                None => State::Cpu(
                    self.device.is_auto().then(|| "the job would gain nothing from a GPU".into()),
                ),
            };
        }
        Ok(())
    }

    /// The card and what is on it, unless the work is the CPU's.
    pub fn on_gpu(&mut self) -> Option<(&mut Gpu, &mut S)> {
        match &mut self.state {
            State::Cpu(_) => None,
            State::Gpu(both) => Some((&mut both.1, &mut both.0)),
        }
    }

    pub fn used(&self) -> DeviceUsed {
        match &self.state {
            State::Cpu(note) => DeviceUsed::cpu(note.clone()),
            State::Gpu(both) => DeviceUsed::gpu(&both.1),
        }
    }

    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.on_gpu().map_or(Ok(Vec::new()), |(gpu, _)| gpu.take_spans())
    }
}
