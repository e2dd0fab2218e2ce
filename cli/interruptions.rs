//! Ends that come from outside: signals, and memory that runs out. Each clears away unfinished outputs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use crate::cluster::is_leader;

/// How the message starts when memory has run out.
pub const OUT_OF_MEMORY: &str = "out of memory";

/// Every draft that this process has started.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

static STOPS_GENTLY: AtomicBool = AtomicBool::new(false);
static STOP_ASKED: OnceLock<Instant> = OnceLock::new();
/// A signal that follows within this time is the same one: `timeout` sends each twice.
const ECHO: Duration = Duration::from_millis(500);

/// While it lives, the first Ctrl-C only asks the work to stop, so that it can show what it has.
pub struct GentleStop(());

impl GentleStop {
    pub fn begin() -> Self {
        STOPS_GENTLY.store(true, Relaxed);
        Self(())
    }

    pub fn is_asked() -> bool {
        STOP_ASKED.get().is_some()
    }
}

impl Drop for GentleStop {
    fn drop(&mut self) {
        STOPS_GENTLY.store(false, Relaxed);
    }
}

/// Makes Ctrl-C and `kill` end the process tidily.
#[cfg(unix)]
pub fn catch_signals() -> anyhow::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    // Once the last is caught, a file that passes `ulimit -f` is an error like a full disk.
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    let answer = |signal| match signal {
        SIGINT => interrupt(),
        SIGTERM => cancel(),
        _ => {}
    };
    std::thread::Builder::new().spawn(move || signals.forever().for_each(answer))?;
    Ok(())
}

#[cfg(not(unix))]
pub fn catch_signals() -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(interrupt)?)
}

/// Ctrl-C, which a [`GentleStop`] may hold off.
fn interrupt() {
    let may_wait = STOPS_GENTLY.load(Relaxed) || GentleStop::is_asked();
    if !may_wait || STOP_ASKED.get_or_init(Instant::now).elapsed() >= ECHO {
        cancel()
    }
}

pub fn cancel() -> ! {
    /// `mpirun` kills all ranks outright as soon as one has ended, and the leader has drafts to clear.
    const LEADERS_START: Duration = Duration::from_millis(500);
    if !is_leader() {
        std::thread::sleep(LEADERS_START);
    }
    let words = if is_leader() { "\nferrowarp: cancelled\n" } else { "" };
    // The lock is held to the end, so that no new draft starts.
    abandon_and_exit(&drafts(), format_args!("{words}"))
}

fn abandon_and_exit(drafts: &[PathBuf], message: fmt::Arguments) -> ! {
    for draft in drafts {
        // Those that were finished are gone already.
        let _ = fs::remove_file(draft);
    }
    let _ = io::stderr().write_fmt(message);
    std::process::exit(1)
}

/// The system's allocator. Where that fails, Rust would abort and leave the drafts behind.
struct EndsWhenFull;

#[global_allocator]
static ALLOCATOR: EndsWhenFull = EndsWhenFull;

// SAFETY: each call goes on to the system's allocator as it is, and none unwinds.
unsafe impl GlobalAlloc for EndsWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's condition.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's condition.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's condition.
        granted(unsafe { System.realloc(old, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's condition.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[inline]
fn granted(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() { give_up(bytes) } else { memory }
}

#[cold]
fn give_up(bytes: usize) -> ! {
    /// Other threads may run out too, and have to wait for this one.
    static ENDING: Mutex<()> = Mutex::new(());
    // This thread may be the one that holds the drafts.
    let (_turn, drafts) = (ENDING.lock(), DRAFTS.try_lock());
    let mebibytes = bytes.div_ceil(1 << 20);
    abandon_and_exit(
        drafts.as_deref().map_or(&[], |it| it),
        format_args!("ferrowarp: {OUT_OF_MEMORY}: the job asked for {mebibytes} MiB more\n"),
    )
}
