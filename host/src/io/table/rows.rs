//! A table that comes row by row, as from a database. It is read by the rules of any other.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Origin, Source, Table, TableFormat, layout};
use crate::Result;
use crate::device::require_host_bytes;
use crate::io::csv_writer::guard;

/// What is made from some text may take this many times its memory.
const GROWTH: f64 = 6.0;

/// Rows of text under a header.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rows {
    /// What messages call them.
    name: String,
    /// As CSV, which is compact, and which the reader parses in parallel.
    text: String,
}

impl Rows {
    /// No rows yet.
    pub fn new(name: &str, header: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut rows = Self { name: name.into(), text: String::new() };
        rows.push(header).map(|()| rows)
    }

    /// Adds a row, in which NULL is an empty cell.
    pub fn push(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let room = self.text.capacity();
        for (column, cell) in cells.into_iter().enumerate() {
            self.text += if column > 0 { "," } else { "" };
            push_cell(&mut self.text, &guard(cell.as_ref().trim()));
        }
        self.text.push('\n');
        match self.text.capacity() > room {
            true => require_host_bytes(&self.name, GROWTH * self.text.len() as f64),
            false => Ok(()),
        }
    }

    pub(crate) fn into_table(self, format: &TableFormat) -> Table {
        let header =
            layout::reader(&self.text, b',').records().flatten().next().unwrap_or_default();
        let source = Source { file: self.name.into(), origin: Origin::Rows, text: self.text };
        Table::new(source, (b',', header), format)
    }
}

/// Adds a cell to text whose separator is a comma or a tab.
pub(super) fn push_cell(text: &mut String, cell: &str) {
    match cell.is_empty() || cell.contains([',', '\t', '"', '\r', '\n']) {
        true => *text += &format!("\"{}\"", cell.replace('"', "\"\"")),
        false => *text += cell,
    }
}

/// Spells bytes as in SQL, like `0x00FF`, if they are no UTF-8 or if trimming would make them another
/// label. Spaces at the end do not count, as in SQL.
pub fn text_of_bytes(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if text.trim() == text.trim_end_matches(' ') => text.into(),
        _ => format!("0x{}", String::from_iter(bytes.iter().map(|it| format!("{it:02X}")))).into(),
    }
}
