//! JSON files, and the version of those that we write and read again.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{OutputFile, TableFormat, check_version};
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Version {
    format_version: Option<u32>,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    format_version: u32,
    #[serde(flatten)]
    content: &'a T,
}

/// Reads an object whose `format_version` is at most `newest`. Its absence means 1. `what` names the kind.
pub fn read<T: DeserializeOwned>(file: &Path, what: &str, newest: u32) -> Result<T> {
    let text = TableFormat::default().read_text(file)?;
    let at_line = |fault| error(file, what, &fault);
    let Version { format_version } = serde_json::from_str(&text).map_err(at_line)?;
    check_version(format_version.unwrap_or(1), newest).map_err(|it| Error::in_file(file, it))?;
    serde_json::from_str(&text).map_err(at_line)
}

/// Reads a file of a format that is not ours.
pub fn read_any(file: &Path, what: &str) -> Result<serde_json::Value> {
    serde_json::from_str(&TableFormat::default().read_text(file)?)
        .map_err(|it| error(file, what, &it))
}

fn error(file: &Path, what: &str, fault: &serde_json::Error) -> Error {
    let message = fault.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |it| it.0);
    Error::Input {
        file: file.into(),
        line: Some(fault.line() as u64),
        cause: format!("this is not {what}: {cause}"),
    }
}

pub fn write(file: OutputFile, content: &impl Serialize, format_version: u32) -> Result<()> {
    let text = serde_json::to_string_pretty(&Versioned { format_version, content });
    file.commit_bytes((text.expect("our types have only text for keys") + "\n").as_bytes())
}
