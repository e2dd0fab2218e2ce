//! Files that are written whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::require;
use crate::{Error, Result};

/// An output on its way to a path.
///
/// Bytes go to a hidden file beside the path, which takes its place on [`commit`](Self::commit).
/// Dropped before that, it leaves any older file as it was. Create it before the work that fills
/// it, so that a bad path is found at once.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// The path, with links followed, so that a link stays a link.
    destination: PathBuf,
    /// There is none if the bytes are to be discarded.
    draft: Option<BufWriter<NamedTempFile>>,
}

impl OutputFile {
    /// Checks that the path can be written, and starts its draft.
    pub fn create(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let shown = path.display();
        let names_a_folder = shown.to_string().ends_with(std::path::is_separator);
        require!(!names_a_folder, "cannot write {shown}: it names a folder");
        let destination = fs::canonicalize(&path)
            .or_else(|_| fs::read_link(&path).map(|target| folder_of(&path).join(target)))
            .unwrap_or_else(|_| path.clone());
        let mut builder = tempfile::Builder::new();
        builder.prefix(".ferrowarp-").suffix(".part");
        match fs::metadata(&destination) {
            Ok(old) => {
                require!(old.is_file(), "cannot write {shown}: it is not an ordinary file");
                require!(!old.permissions().readonly(), "cannot write {shown}: it is read-only");
                builder.permissions(old.permissions());
            }
            Err(cause) => {
                require!(cause.kind() == io::ErrorKind::NotFound, "cannot write {shown}: {cause}");
                // A temporary file would be private. This leaves the choice to the user's umask.
                #[cfg(unix)]
                builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            }
        }
        let folder = folder_of(&destination);
        require!(folder.is_dir(), "cannot write {shown}: there is no folder {}", folder.display());
        let draft = (builder.tempfile_in(folder))
            .map_err(|cause| Error::Invalid(format!("cannot write {shown}: {}", cause.kind())))?;
        if let Ok(old) = fs::metadata(&destination) {
            // The umask has cut those of the builder. Some file systems have none to set.
            let _ = draft.as_file().set_permissions(old.permissions());
        }
        Ok(Self { path, destination, draft: Some(BufWriter::with_capacity(1 << 16, draft)) })
    }

    /// A stand-in for the ranks of a cluster that write nothing.
    #[doc(hidden)]
    pub fn discarding(path: impl Into<PathBuf>) -> Self {
        // Only its folder is used, for a scratch file that stays empty.
        Self { path: path.into(), destination: std::env::temp_dir().join("none"), draft: None }
    }

    /// Where the file is going.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The hidden file, for a signal handler to remove, since ending a process drops nothing.
    #[doc(hidden)]
    pub fn draft_path(&self) -> &Path {
        self.draft.as_ref().map_or(Path::new(""), |draft| draft.get_ref().path())
    }

    /// Puts the file in its place, once it is safely on the disk.
    pub fn commit(mut self) -> Result<()> {
        let Some(mut draft) = self.draft.take() else { return Ok(()) };
        let saved = draft.flush().and_then(|()| draft.get_ref().as_file().sync_all());
        saved.map_err(|cause| self.error(cause))?;
        match draft.into_parts().0.persist(&self.destination) {
            Ok(_) => Ok(()),
            Err(failure) => Err(Error::Write { file: self.path, cause: failure.error }),
        }
    }

    /// Writes the whole content and commits it.
    pub fn commit_bytes(mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes)?;
        self.commit()
    }

    /// Writes some more of the content. Unlike those of [`Write`], its error names the file.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|cause| self.error(cause))
    }

    /// A nameless file on the same disk, since the system's own place for those may be in memory.
    pub(crate) fn scratch(&self) -> io::Result<fs::File> {
        tempfile::tempfile_in(folder_of(&self.destination))
    }

    pub(crate) fn error(&self, cause: io::Error) -> Error {
        Error::Write { file: self.path.clone(), cause }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.as_mut().map_or(Ok(bytes.len()), |draft| draft.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.as_mut().map_or(Ok(()), Write::flush)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stays_until_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        fs::write(&path, "old").unwrap();

        let mut abandoned = OutputFile::create(&path).unwrap();
        abandoned.write_all(&[b'x'; 200_000]).unwrap();
        drop(abandoned);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

        OutputFile::create(&path).unwrap().commit_bytes(b"new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    }

    #[test]
    fn a_bad_path_is_found_at_once() {
        let folder = tempfile::tempdir().unwrap();
        for path in [
            folder.path().into(),
            folder.path().join("none/out.txt"),
            folder.path().join("new.txt/"),
        ] {
            assert!(OutputFile::create(path).unwrap_err().is_bad_input());
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        symlink("file", &link).unwrap();
        OutputFile::create(&link).unwrap().commit_bytes(b"first").unwrap();
        for mode in [0o600, 0o666] {
            fs::set_permissions(&file, PermissionsExt::from_mode(mode)).unwrap();
            OutputFile::create(&link).unwrap().commit_bytes(b"new").unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(&file).unwrap(), "new");
            assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, mode);
        }
    }
}
