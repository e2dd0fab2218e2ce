//! Timing one job on one device, within a budget.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ferrowarp::{Device, Error};

use crate::report::duration;

/// Quick jobs are repeated more often than slow ones, up to this many times.
const MOST_RUNS: usize = 101;
const FEWEST_RUNS: usize = 5;
/// After the fewest runs, repeating stops at this much time.
const ENOUGH: Duration = Duration::from_millis(200);
/// The relative difference at which two checksums disagree.
const TOLERANCE: f64 = 1e-9;

pub const SCALED_NOTE: &str = "~ scaled up from the part done within the budget; not checked";

/// How a job is to be run.
pub struct Setup<'a> {
    pub device: &'a Device,
    /// Whether a large result is brought to the host.
    pub transfers: bool,
    /// To be given to the solver as its progress callback.
    pub listener: Box<dyn Fn(f64) -> ControlFlow<()> + Send + Sync>,
}

/// Solves once, and returns a checksum of the answer.
pub type Run = Box<dyn FnMut() -> ferrowarp::Result<f64>>;

/// Builds a solver, which is not timed.
pub type Prepare = Box<dyn Fn(Setup) -> ferrowarp::Result<Run> + Send + Sync>;

pub struct Job {
    pub name: String,
    /// What every run must return. If it is not known, the first whole run sets it.
    pub checksum: Option<f64>,
    pub prepare: Prepare,
}

/// A named job, unless it needs a file that `--data` does not have.
pub enum Workload {
    Ready(Job),
    Lacking { name: &'static str, file: &'static str },
}

impl Workload {
    pub fn name(&self) -> &str {
        match self {
            Self::Ready(job) => &job.name,
            Self::Lacking { name, .. } => name,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// The median of the runs, by the host's clock.
    pub seconds: f64,
    /// 0 if the time is scaled up from a part of one run.
    pub runs: usize,
    pub checksum: Option<f64>,
}

impl Timing {
    pub const NOT_RUN: Self = Self { seconds: f64::NAN, runs: 0, checksum: None };

    pub fn is_scaled(&self) -> bool {
        self.runs == 0 && !self.seconds.is_nan()
    }

    pub fn text(&self) -> String {
        match self.seconds {
            seconds if seconds.is_nan() => "not run".into(),
            seconds => format!("{}{}", if self.is_scaled() { "~" } else { "" }, duration(seconds)),
        }
    }
}

impl Job {
    /// The first run warms up and is checked. It is the timing only if no other fits the budget.
    pub fn time(&mut self, device: &Device, transfers: bool, budget: Duration) -> Result<Timing> {
        // When the first run started, while it lasts, and how far it had come when it was stopped.
        let first_run = Arc::new(Mutex::new((None::<Instant>, 0.0_f64)));
        let seen = Arc::clone(&first_run);
        let listener = Box::new(move |done: f64| {
            let (start, furthest) = &mut *seen.lock().expect("the lock guards no panic");
            *furthest = furthest.max(done);
            let is_over = done < 1.0 && start.is_some_and(|start| start.elapsed() > budget);
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let mut run = (self.prepare)(Setup { device, transfers, listener })?;

        let start = Instant::now();
        first_run.lock().expect("the lock guards no panic").0 = Some(start);
        let outcome = run();
        let first = start.elapsed();
        let (_, done) = std::mem::take(&mut *first_run.lock().expect("the lock guards no panic"));
        let checksum = match outcome {
            Err(Error::Cancelled) => {
                return Ok(Timing { seconds: first.as_secs_f64() / done, runs: 0, checksum: None });
            }
            outcome => self.check(outcome?)?,
        };

        let mut times = Vec::new();
        while start.elapsed() + *times.last().unwrap_or(&first) <= budget
            && times.len() < MOST_RUNS
            && (times.len() < FEWEST_RUNS || start.elapsed() < first + ENOUGH)
        {
            let again = Instant::now();
            let checksum = run()?;
            times.push(again.elapsed());
            self.check(checksum)?;
        }
        times.sort_unstable();
        let median = times.get(times.len() / 2).unwrap_or(&first);
        Ok(Timing {
            seconds: median.as_secs_f64(),
            runs: times.len().max(1),
            checksum: Some(checksum),
        })
    }

    fn check(&mut self, got: f64) -> Result<f64> {
        let want = *self.checksum.get_or_insert(got);
        ensure!(
            (got - want).abs() <= TOLERANCE * want.abs(),
            "{} gave the checksum {got}, not {want}",
            self.name
        );
        Ok(got)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A job of four steps that answers 2.
    fn job(checksum: Option<f64>) -> Job {
        let prepare = |setup: Setup| -> ferrowarp::Result<Run> {
            let listener = setup.listener;
            let step = move |done| listener(done).continue_value().ok_or(Error::Cancelled);
            Ok(Box::new(move || {
                [0.25, 0.5, 0.75, 1.0].into_iter().try_for_each(&step).map(|()| 2.0)
            }))
        };
        Job { name: "job".into(), checksum, prepare: Box::new(prepare) }
    }

    #[test]
    fn a_wrong_answer_is_never_timed() {
        let time = |checksum| job(checksum).time(&Device::cpu(), false, Duration::from_secs(3600));
        assert!(time(Some(2.0)).unwrap().runs >= FEWEST_RUNS);
        assert!(time(Some(2.000001)).is_err());
        assert!(time(Some(f64::NAN)).is_err());
    }

    #[test]
    fn a_job_over_its_budget_is_marked_and_has_no_checksum() {
        let timing = job(None).time(&Device::cpu(), false, Duration::ZERO).unwrap();
        assert!(timing.is_scaled() && timing.checksum.is_none() && timing.text().starts_with('~'));
    }
}
