//! Reporting how far a job has come, and stopping it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, Result};

/// Hears what share of a job is done, from any thread, and says whether to go on.
pub type Listener = Box<dyn Fn(f64) -> ControlFlow<()> + Send + Sync>;

/// Counts the finished steps of one job.
pub struct Meter<'a> {
    listener: Option<&'a Listener>,
    done: AtomicU64,
    total: u64,
    /// The shares of the whole job at which these steps start and end.
    span: [f64; 2],
}

impl<'a> Meter<'a> {
    pub fn new(listener: Option<&'a Listener>, total: u64) -> Self {
        Self { listener, done: AtomicU64::new(0), total, span: [0.0, 1.0] }
    }

    /// For one stage of a job, which runs between these shares of the whole.
    pub fn spanning(self, start: f64, end: f64) -> Self {
        Self { span: [start, end], ..self }
    }

    /// The same stage, counted in this many steps.
    pub fn with_total(self, total: usize) -> Self {
        Self { total: total as u64, ..self }
    }

    /// Counts some more steps, and fails if the listener asks to stop.
    pub fn advance(&self, steps: usize) -> Result<()> {
        let Some(listener) = self.listener else { return Ok(()) };
        let done = self.done.fetch_add(steps as u64, Ordering::Relaxed) + steps as u64;
        let ([start, end], left) = (self.span, (1.0 - done as f64 / self.total as f64).max(0.0));
        match listener(end - left * (end - start)) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        }
    }
}
