//! Checks on output paths, made before any work.

use std::fs;
use std::path::{Path, PathBuf};

use ferrowarp::io::OutputFile;
use ferrowarp::{Error, Result};

/// The files that a command reads or writes, so that it overwrites none of them by mistake.
pub struct Files(Vec<PathBuf>);

impl Files {
    pub fn reading<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(inputs.into_iter().map(|input| resolve(input)).collect())
    }

    /// Starts an output, whose name has to end in one of these extensions.
    pub fn output(&mut self, path: &Path, extensions: &[&str]) -> Result<OutputFile> {
        let refuse =
            |cause| Err(Error::Invalid(format!("cannot write {}: {cause}", path.display())));
        let resolved = resolve(path);
        if self.0.contains(&resolved) {
            return refuse("it is also an input, or another output, of this command".into());
        }
        let extension = path.extension().unwrap_or_default();
        if !extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            return refuse(format!("this output's name must end in .{}", extensions.join(" or .")));
        }
        self.0.push(resolved);
        OutputFile::create(path)
    }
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
    fs::create_dir_all(folder).map_err(|cause| {
        Error::Invalid(format!("cannot make the folder {}: {cause}", folder.display()))
    })
}
