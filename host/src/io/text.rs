//! From a file or standard input, gzipped or not, to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;
use flate2::bufread::MultiGzDecoder;
use unicode_normalization::UnicodeNormalization;

use crate::device::require_host_bytes;
use crate::{Error, Result, limits};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A source of unknown length is checked after each of these.
const STEP_BYTES: u64 = 64 << 20;

/// Whether a path is `-`.
pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A byte-order mark overrides `encoding`. Bytes that do not decode become U+FFFD.
pub fn decode(bytes: Vec<u8>, encoding: &'static Encoding) -> String {
    let decoded = match encoding.decode(&bytes).0 {
        // Most files need no change, and a copy of a large one would double the memory.
        Cow::Borrowed(text) if text.len() == bytes.len() => None,
        other => Some(other.into_owned()),
    };
    decoded.unwrap_or_else(|| String::from_utf8(bytes).expect("the decoder found it valid"))
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_unpacked(path).map_err(|cause| Error::in_file(path, cause))
}

fn read_unpacked(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = match is_standard_input(path) {
        true => read_whole(io::stdin().lock(), 0, |_| limits::TEXT_BYTES)?,
        false => {
            let file = File::open(path)?;
            read_whole(&file, file.metadata()?.len(), |_| limits::TEXT_BYTES)?
        }
    };
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    let limit = |it: &MultiGzDecoder<&[u8]>| most_unpacked(bytes.len() - it.get_ref().len());
    read_whole(MultiGzDecoder::new(&bytes[..]), 0, limit)
        .map_err(|cause| io::Error::other(format!("cannot unpack it: {cause}")))
}

/// What this many bytes of a gzip or a workbook may unpack to.
pub fn most_unpacked(packed_bytes: usize) -> u64 {
    (packed_bytes as u64 * limits::PACKING_RATIO).clamp(limits::ANY_RATIO_BYTES, limits::TEXT_BYTES)
}

/// `length` is 0 if it is not known. `limit` may grow as the source is read.
fn read_whole<R: Read>(
    mut source: R,
    length: u64,
    limit: impl Fn(&R) -> u64,
) -> io::Result<Vec<u8>> {
    let room =
        |bytes: u64| require_host_bytes("reading it", bytes as f64).map_err(io::Error::other);
    check_length(length, limit(&source)).and_then(|()| room(length))?;
    let mut bytes = Vec::with_capacity(length as usize);
    while (&mut source).take(STEP_BYTES).read_to_end(&mut bytes)? > 0 {
        check_length(bytes.len() as u64, limit(&source))?;
        if bytes.len() as u64 > length {
            // The next growth doubles it.
            room(bytes.len() as u64)?;
        }
    }
    Ok(bytes)
}

pub fn check_length(length: u64, limit: u64) -> io::Result<()> {
    match length > limit {
        true => {
            Err(io::Error::other(format!("it is longer than the limit of {} MiB", limit >> 20)))
        }
        false => Ok(()),
    }
}

/// With each accent joined to its letter, as nearly all programs but some on macOS write it.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// What the spellings of one name have in common.
pub fn folded(name: &str) -> String {
    composed(name).to_lowercase()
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

/// Each line, with its offset. Lines end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, text.get(next..).filter(|rest| !rest.is_empty())?);
        let line =
            &rest[..rest.bytes().position(|it| matches!(it, b'\r' | b'\n')).unwrap_or(rest.len())];
        next += line.len() + if rest[line.len()..].starts_with("\r\n") { 2 } else { 1 };
        Some((start, line))
    })
}

#[test]
fn an_endless_source_is_refused() {
    assert!(read_whole(io::repeat(0), 0, |_| 1 << 20).is_err());
    assert_eq!(read_whole(&b"abc"[..], 0, |_| 3).unwrap(), b"abc");
}
