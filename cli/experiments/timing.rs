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
/// The driver may take this long to compile a job's kernels, in its first run on a machine.
const COMPILATION: Duration = Duration::from_secs(3);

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
    pub is_too_large: bool,
}

impl Timing {
    pub const NOT_RUN: Self =
        Self { seconds: f64::NAN, runs: 0, checksum: None, is_too_large: false };
    pub const TOO_LARGE: Self = Self { is_too_large: true, ..Self::NOT_RUN };

    pub fn is_scaled(&self) -> bool {
        self.runs == 0 && !self.seconds.is_nan()
    }

    pub fn text(&self) -> String {
        match self.seconds {
            _ if self.is_too_large => "too large".into(),
            seconds if seconds.is_nan() => "-".into(),
            seconds => format!("{}{}", if self.is_scaled() { "~" } else { "" }, duration(seconds)),
        }
    }
}

/// A table's title, and what `~` means if it has one.
pub fn caption<'a>(title: &str, timings: impl IntoIterator<Item = &'a Timing>) -> String {
    match timings.into_iter().any(Timing::is_scaled) {
        true => format!("{title} (~ is scaled up from a part, and not checked)"),
        false => title.into(),
    }
}

/// How a first run has gone. Its pace counts from its first report, since the time before that
/// goes to things that are done once, such as compiling kernels.
#[derive(Default)]
struct Pace {
    /// The time of that report, and the share that it gave.
    first: Option<(Instant, f64)>,
    furthest: f64,
}

impl Pace {
    /// Whether the run may go on.
    fn hear(&mut self, done: f64, budget: Duration) -> bool {
        let (since, done_then) = *self.first.get_or_insert((Instant::now(), done));
        self.furthest = self.furthest.max(done);
        done >= 1.0 || self.furthest <= done_then || since.elapsed() <= budget
    }

    /// The time that a run which was stopped would still have taken.
    fn seconds_left(&self) -> f64 {
        self.first.map_or(0.0, |(since, done_then)| {
            since.elapsed().as_secs_f64() * (1.0 - self.furthest) / (self.furthest - done_then)
        })
    }
}

impl Job {
    /// The first run warms up and is checked. It is the timing only if no other fits the budget.
    pub fn time(&mut self, device: &Device, transfers: bool, budget: Duration) -> Result<Timing> {
        // There is a pace only while the first run lasts.
        let shared = Arc::new(Mutex::new(None::<Pace>));
        let (heard, pace) =
            (Arc::clone(&shared), || shared.lock().expect("the lock guards no panic"));
        let listener = Box::new(move |done: f64| {
            let mut pace = heard.lock().expect("the lock guards no panic");
            let goes_on = pace.as_mut().is_none_or(|it| it.hear(done, budget));
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let mut run = (self.prepare)(Setup { device, transfers, listener })?;

        *pace() = Some(Pace::default());
        let start = Instant::now();
        let outcome = run();
        let (first, pace) = (start.elapsed(), pace().take().unwrap_or_default());
        let checksum = match outcome {
            Err(Error::Cancelled) => {
                let seconds = first.as_secs_f64() + pace.seconds_left();
                return Ok(Timing { seconds, ..Timing::NOT_RUN });
            }
            outcome => self.check(outcome?)?,
        };

        let may_have_compiled = device.gpu_name().is_some() && first < COMPILATION;
        let mut times = Vec::new();
        while (times.is_empty() && may_have_compiled)
            || (start.elapsed() + *times.last().unwrap_or(&first) <= budget
                && times.len() < MOST_RUNS
                && (times.len() < FEWEST_RUNS || start.elapsed() < first + ENOUGH))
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
            is_too_large: false,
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
    fn the_time_before_the_first_report_is_not_scaled_up() {
        // A tenth of the job has taken a minute since then, so the last eight will take eight.
        let since = Instant::now() - Duration::from_secs(60);
        let mut pace = Pace { first: Some((since, 0.1)), furthest: 0.1 };
        assert!(pace.hear(0.1, Duration::ZERO) && !pace.hear(0.2, Duration::ZERO));
        let (least, most) = (8.0 * 60.0, || 8.0001 * since.elapsed().as_secs_f64());
        assert!(pace.seconds_left() > 0.9999 * least && pace.seconds_left() < most());
    }

    #[test]
    fn a_job_over_its_budget_is_marked_and_has_no_checksum() {
        let timing = job(None).time(&Device::cpu(), false, Duration::ZERO).unwrap();
        assert!(timing.is_scaled() && timing.checksum.is_none() && timing.text().starts_with('~'));
    }
}
