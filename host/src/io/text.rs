//! From a file, gzipped or not, to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;

use crate::{Error, Result, limits};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A byte-order mark overrides `encoding`. Bytes that do not decode become U+FFFD.
pub fn read(path: &Path, encoding: &'static Encoding) -> Result<String> {
    let bytes = read_bytes(path)?;
    let decoded = match encoding.decode(&bytes).0 {
        // Most files need no change, and a copy of a large one would double the memory.
        Cow::Borrowed(text) if text.len() == bytes.len() => None,
        other => Some(other.into_owned()),
    };
    Ok(decoded.unwrap_or_else(|| String::from_utf8(bytes).expect("the decoder found it valid")))
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_unpacked(path).map_err(|cause| Error::in_file(path, cause))
}

fn read_unpacked(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > limits::TEXT_BYTES {
        return Err(too_long(limits::TEXT_BYTES));
    }
    // A pipe has no length to check.
    let bytes = read_at_most(file, limits::TEXT_BYTES)?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    let plausible = bytes.len() as u64 * limits::GZIP_RATIO;
    let limit = plausible.clamp(limits::GZIP_ANY_RATIO_BYTES, limits::TEXT_BYTES);
    read_at_most(MultiGzDecoder::new(&bytes[..]), limit)
        .map_err(|cause| io::Error::other(format!("cannot unpack it: {cause}")))
}

fn read_at_most(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_long(limit));
    }
    Ok(bytes)
}

fn too_long(limit: u64) -> io::Error {
    io::Error::other(format!("it is longer than the limit of {} MiB", limit >> 20))
}

pub const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// The number of the line that holds a byte, from 1. Lines end in LF, CRLF or CR.
pub fn line_at(text: &str, offset: usize) -> u64 {
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    (0..offset).filter(ends_line).count() as u64 + 1
}

/// The first byte from `offset` on that ends no line.
pub fn skip_line_ends(text: &str, offset: usize) -> usize {
    text.len() - text[offset..].trim_start_matches(LINE_ENDS).len()
}

/// An error at the line that holds a byte.
pub fn error_at(file: &Path, text: &str, offset: usize, cause: impl ToString) -> Error {
    Error::Input { file: file.into(), line: Some(line_at(text, offset)), cause: cause.to_string() }
}

/// A user's text for a message: short, and with control characters spelled out.
pub fn quote(text: &str) -> String {
    const SHOWN: usize = 60;
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Texts in quotes, with commas between them. Dots stand for any beyond the first `most`.
pub fn quote_all<'a>(texts: impl ExactSizeIterator<Item = &'a str>, most: usize) -> String {
    let more = if texts.len() > most { ", ..." } else { "" };
    texts.take(most).map(quote).collect::<Vec<_>>().join(", ") + more
}

/// Refuses text that the decoder had to mend.
pub fn check_decoded(text: &str) -> Result<&str, String> {
    if !text.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(text);
    }
    Err(format!(
        "{} has a byte that is not valid text; give the file's encoding with --encoding, such as \
         windows-1252",
        quote(text)
    ))
}

#[test]
fn an_endless_source_is_refused() {
    assert!(read_at_most(io::repeat(0), 1 << 20).is_err());
    assert_eq!(read_at_most(&b"abc"[..], 3).unwrap(), b"abc");
}
