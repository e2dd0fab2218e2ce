//! Cutting a table's text into rows and cells.

use std::ops::Range;

use csv::StringRecord;

use super::layout;
use crate::io::text::skip_line_ends;

/// A row's cells, as they stand between the separators but without their quotes.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub text: &'a str,
    /// Where each cell lies in `text`.
    pub cells: &'a [Range<usize>],
    /// The row's first byte in the table's text.
    pub start: usize,
}

impl<'a> Record<'a> {
    /// A short row has empty cells.
    #[inline]
    pub fn get(self, column: usize) -> &'a str {
        self.cells.get(column).map_or("", |cell| &self.text[cell.clone()])
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'a str> {
        (0..self.cells.len()).map(move |column| self.get(column))
    }
}

pub fn cells_of(record: &StringRecord) -> impl Iterator<Item = Range<usize>> {
    (0..record.len()).filter_map(|column| record.range(column))
}

/// Visits each row that starts in a range, with where it ends, and returns where the last ends.
pub fn parse_quoted<E>(
    text: &str,
    range: Range<usize>,
    separator: u8,
    mut visit: impl FnMut(Record, usize) -> Result<(), E>,
) -> Result<usize, E> {
    let mut reader = layout::reader(&text[range.start..], separator);
    let (mut record, mut cells) = (StringRecord::new(), Vec::new());
    let mut start = skip_line_ends(text, range.start);
    while start < range.end
        && reader.read_record(&mut record).expect("rows of any width are read from sound text")
    {
        let end = range.start + reader.position().byte() as usize;
        cells.clear();
        cells.extend(cells_of(&record));
        visit(Record { text: record.as_slice(), cells: &cells, start }, end)?;
        start = skip_line_ends(text, end);
    }
    Ok(start.max(range.end))
}

/// The same for whole lines with no quote among them, where nothing has to be copied.
pub fn parse_plain<E>(
    text: &str,
    range: Range<usize>,
    separator: u8,
    mut visit: impl FnMut(Record, usize) -> Result<(), E>,
) -> Result<usize, E> {
    let (bytes, mut cells, mut start) = (&text.as_bytes()[..range.end], Vec::new(), range.start);
    while start < range.end {
        let rest =
            bytes[start..].iter().position(|&it| it == separator || it == b'\n' || it == b'\r');
        let end = rest.map_or(range.end, |len| start + len);
        cells.push(start..end);
        if bytes.get(end) != Some(&separator) || end + 1 == range.end {
            visit(Record { text, cells: &cells, start: cells[0].start }, end)?;
            cells.clear();
        }
        start = end + 1;
    }
    Ok(range.end)
}
