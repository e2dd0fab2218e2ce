//! The progress bar.

use std::ops::ControlFlow;
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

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
        ControlFlow::Continue(())
    }
}

/// A bar for long, named steps, if standard error is a terminal.
pub fn steps(count: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos} of {len} in {elapsed}; now {msg:22}");
    let bar = ProgressBar::new(count as u64)
        .with_style(style.expect("the template is sound"))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_secs(1));
    bar
}
