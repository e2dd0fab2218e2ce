//! Output files: checked before any work, and cleared away on Ctrl-C.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use ferrowarp::io::OutputFile;
use ferrowarp::unstable::{Cell, CsvWriter};
use ferrowarp::{Error, Result};

use crate::cluster::{self, is_leader};

/// Every draft that this process has started.
fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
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

/// Makes Ctrl-C remove unfinished outputs and end the process, but for a [`GentleStop`].
pub fn catch_interrupts() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(|| {
        if (STOPS_GENTLY.load(Relaxed) || GentleStop::is_asked())
            && STOP_ASKED.get_or_init(Instant::now).elapsed() < ECHO
        {
            return;
        }
        abandon_and_exit(if is_leader() { "\nferrowarp: cancelled\n" } else { "" })
    })
}

/// Removes unfinished outputs, and ends the process with these words.
pub fn abandon_and_exit(message: &str) -> ! {
    // The lock is held to the end, so that no new draft starts.
    let drafts = drafts();
    for draft in drafts.iter() {
        // Those that were finished are gone already.
        let _ = fs::remove_file(draft);
    }
    let _ = io::stderr().write_all(message.as_bytes());
    std::process::exit(1)
}

/// The files that a command reads or writes, so that it overwrites none of them by mistake.
pub struct Files(HashSet<PathBuf>);

impl Files {
    /// In a cluster all ranks call it together, and it fails unless they see the same bytes.
    pub fn reading<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let checked = |input: &PathBuf| cluster::require_same_file(input).map(|()| resolve(input));
        inputs.into_iter().map(checked).collect::<Result<_>>().map(Self)
    }

    /// Starts an output, whose name has to end in one of these extensions.
    pub fn output(&mut self, path: &Path, extensions: &[&str]) -> Result<OutputFile> {
        self.claim(path)?;
        let extension = path.extension().unwrap_or_default();
        if !extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            return refuse(
                path,
                &format!("this output's name must end in .{}", extensions.join(" or .")),
            );
        }
        start(path)
    }

    /// Starts an output that has only one format.
    pub fn output_of_any_name(&mut self, path: &Path) -> Result<OutputFile> {
        self.claim(path).and_then(|()| start(path))
    }

    fn claim(&mut self, path: &Path) -> Result<()> {
        match self.0.insert(resolve(path)) {
            true => Ok(()),
            false => refuse(path, "it is also an input, or another output, of this command"),
        }
    }

    /// Starts an output if its flag was given.
    pub fn optional(
        &mut self,
        path: &Option<PathBuf>,
        extensions: &[&str],
    ) -> Result<Option<OutputFile>> {
        path.as_ref().map(|path| self.output(path, extensions)).transpose()
    }
}

fn refuse<T>(path: &Path, cause: &str) -> Result<T> {
    Err(Error::Invalid(format!("cannot write {}: {cause}", path.display())))
}

/// Starts an output that [`Files::output`] has passed.
pub fn start(path: &Path) -> Result<OutputFile> {
    if !is_leader() {
        return Ok(OutputFile::discarding(path));
    }
    let mut drafts = drafts();
    OutputFile::create(path).inspect(|file| drafts.push(file.draft_path().into()))
}

/// Writes a table, header first.
pub fn write_csv(file: OutputFile, rows: impl IntoIterator<Item = Vec<Cell>>) -> Result<()> {
    let mut table = CsvWriter::new(file);
    rows.into_iter().try_for_each(|row| table.row(row))?;
    table.finish()
}

/// The one spelling of a path, which need not exist yet.
fn resolve(path: &Path) -> PathBuf {
    let through_folder = || {
        let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(through_folder).unwrap_or_else(|| path.into())
}

pub fn make_folder(folder: &Path) -> Result<()> {
    if !is_leader() {
        return Ok(());
    }
    fs::create_dir_all(folder).map_err(|cause| {
        Error::Invalid(format!("cannot make the folder {}: {cause}", folder.display()))
    })
}
