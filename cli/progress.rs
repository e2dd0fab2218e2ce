//! The progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C cancel the job, so that unfinished outputs are cleared away. A second one ends the
/// process at once.
pub fn catch_interrupts() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    })
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// A solver's progress callback. After a second it draws a bar, if standard error is a terminal, and
/// clears it when dropped.
pub fn listener() -> impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static {
    const STEPS: u64 = 10_000;
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left");
    let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden())
        .with_style(style.expect("the template is sound"))
        .with_finish(ProgressFinish::AndClear);
    let (start, shown) = (std::time::Instant::now(), Once::new());
    move |done| {
        if start.elapsed() > Duration::from_secs(1) {
            shown.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
            bar.set_position((done * STEPS as f64) as u64);
        }
        if is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
