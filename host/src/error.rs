//! What can go wrong.

use std::path::{Path, PathBuf};

use crate::io::text::is_standard_input;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done. A question that has no answer is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input file cannot be read, or holds something wrong.
    #[error("{}{}: {cause}", shown(file), line.map_or(String::new(), |n| format!(", line {n}")))]
    #[non_exhaustive]
    Input {
        /// The file.
        file: PathBuf,
        /// The line at fault, counting every line from 1.
        line: Option<u64>,
        /// What is wrong, and what to do about it.
        cause: String,
    },
    /// An argument or an option is wrong, or asks for more than a limit allows.
    #[error("{0}")]
    Invalid(String),
    /// A job would not fit the host's memory, and was refused before it took any.
    #[error("{0}")]
    TooLarge(String),
    /// An output could not be written. Any earlier file of that name is untouched.
    #[error("cannot write {}: {cause}", file.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        file: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The GPU that was asked for is missing, or failed.
    #[error("{cause}")]
    #[non_exhaustive]
    Gpu {
        /// What went wrong.
        cause: String,
        /// Whether that was a lack of memory on the card.
        is_full: bool,
    },
    /// An answer failed the check against its own proof, and so is not given.
    #[error("{0}")]
    Unproved(String),
    /// A progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// This rank of a cluster has nothing left to do: its part is done, or another rank has ended.
    #[doc(hidden)]
    #[error("another rank has ended early")]
    Dismissed,
}

fn shown(file: &Path) -> String {
    if is_standard_input(file) { "standard input".into() } else { file.display().to_string() }
}

impl Error {
    /// Whether the job was refused for what was given: that is wrong, or too large for the host.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Invalid(_) | Self::TooLarge(_))
    }

    /// Whether the job might succeed with more memory, on the host or on the card.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::TooLarge(_) | Self::Gpu { is_full: true, .. })
    }

    pub(crate) fn gpu(cause: impl Into<String>) -> Self {
        Self::Gpu { cause: cause.into(), is_full: false }
    }

    pub(crate) fn gpu_full(need: impl std::fmt::Display) -> Self {
        Self::Gpu { cause: format!("the GPU has too little memory: {need}"), is_full: true }
    }

    pub(crate) fn in_file(file: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::Input { file: file.into(), line: None, cause: cause.to_string() }
    }
}

/// Returns [`Error::Invalid`] unless a condition holds. A comparison with NaN does not hold.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Runs a job whose callback fails with the caller's own kind of error. `job` hands each outcome of
/// that callback to the function that it is given, which stops the job in this crate's terms.
pub(crate) fn with_callback<T, E: From<Error>>(
    job: impl FnOnce(&mut dyn FnMut(Result<(), E>) -> Result<()>) -> Result<T>,
) -> Result<T, E> {
    let mut failure = None;
    let outcome = job(&mut |outcome| {
        outcome.map_err(|own| {
            failure = Some(own);
            Error::Cancelled
        })
    });
    outcome.map_err(|error| failure.unwrap_or(error.into()))
}
