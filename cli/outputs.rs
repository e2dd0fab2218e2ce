//! Output files, which are checked before any work.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ferrowarp::io::OutputFile;
use ferrowarp::unstable::{Cell, CsvWriter, is_standard_input, split_sheet};
use ferrowarp::{Error, Result};

use crate::cluster::{self, is_leader};
use crate::interruptions::drafts;
use crate::report::Report;

static READS_A_PIPE: AtomicBool = AtomicBool::new(false);

/// Whether an input can be read only once.
pub fn is_pipe(path: &Path) -> bool {
    is_standard_input(path) || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Whether the command could read its inputs again.
pub fn can_start_again() -> bool {
    !READS_A_PIPE.load(Relaxed)
}

/// The files that a command reads or writes, so that it overwrites none of them by mistake.
pub struct Files(HashSet<PathBuf>);

impl Files {
    /// In a cluster all ranks call it together, and it fails unless they see the same bytes.
    pub fn reading<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let inputs = Vec::from_iter(inputs.into_iter().map(|it| split_sheet(it).0));
        if inputs.iter().filter(|it| is_standard_input(it)).count() > 1 {
            return Err(Error::Invalid("only one input can be -, for standard input".into()));
        }
        READS_A_PIPE.fetch_or(inputs.iter().any(|it| is_pipe(it)), Relaxed);
        let checked = |input| cluster::require_same_file(input).map(|()| resolve(input));
        inputs.into_iter().map(checked).collect::<Result<_>>().map(Self)
    }

    /// Starts an output, whose name has to end in one of these extensions.
    pub fn output(&mut self, path: &Path, extensions: &[&str]) -> Result<OutputFile> {
        self.claim(path)?;
        if !has_extension(path, extensions) {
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
        if is_standard_input(path) {
            return refuse(path, "an output has to be a file; --json prints the result");
        }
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

/// Whether it has one of these, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

pub fn is_csv(path: &Path) -> bool {
    has_extension(path, &["csv"])
}

/// Says that there is nothing to write. Any earlier file of that name stays.
pub fn abandon(files: impl IntoIterator<Item = Option<OutputFile>>, report: &mut Report) {
    for file in files.into_iter().flatten() {
        report.note(&format!("{} is not written", file.path().display()));
    }
}

/// Writes a table, header first.
pub fn write_csv(file: OutputFile, rows: impl IntoIterator<Item = Vec<Cell>>) -> Result<()> {
    let mut table = CsvWriter::new(file);
    rows.into_iter().try_for_each(|row| table.row(row))?;
    table.finish()
}

pub fn write_json(file: OutputFile, report: &Report) -> anyhow::Result<()> {
    Ok(file.commit_bytes((serde_json::to_string_pretty(report)? + "\n").as_bytes())?)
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
    const OF_FILES: [&str; 8] = ["asc", "csv", "geojson", "html", "json", "png", "tif", "tiff"];
    if has_extension(folder, &OF_FILES) && !folder.is_dir() {
        return refuse(folder, "that names a file, and this output is a folder");
    }
    if !is_leader() {
        return Ok(());
    }
    fs::create_dir_all(folder).map_err(|cause| {
        Error::Invalid(format!("cannot make the folder {}: {cause}", folder.display()))
    })
}
