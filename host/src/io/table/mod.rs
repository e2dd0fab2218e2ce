//! The one reader of tables, as people save them. `docs/tables.md` has its rules.

mod extend;
mod format;
mod layout;
mod number;
mod records;
mod row;
mod rows;
mod shape;
#[cfg(test)]
mod tests;
mod workbook;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use csv::StringRecord;

pub use self::format::{TableFormat, Thousands};
use self::number::Habits;
use self::records::Record;
use self::row::trim;
pub use self::row::{Content, Row};
pub use self::rows::{Rows, text_of_bytes};
pub use self::workbook::split_sheet;
use super::pieces::parse_in_pieces;
use super::text;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    /// It has lines, and may have blank rows, stray quotes and a row of totals.
    File,
    /// A file with spaces between its cells, so that an empty one leaves no trace.
    Spaced,
    /// Like a file, but each cell is known for sure.
    Sheet,
    /// Each of its rows is data, and is known by its cells.
    Rows,
}

/// The text of a file or a sheet, before it is taken for a table.
pub struct Source {
    file: PathBuf,
    origin: Origin,
    text: String,
}

impl Source {
    pub fn read(path: &Path, format: &TableFormat) -> Result<Self> {
        let (file, sheet) = split_sheet(path);
        let bytes = text::read_bytes(file)?;
        let (origin, text) = if workbook::is_workbook(&bytes) {
            let text = workbook::read(
                &bytes,
                sheet.or(format.sheet.as_deref()),
                format.has_decimal_comma(b'\t'),
            );
            (Origin::Sheet, text.map_err(|cause| Error::in_file(file, cause))?)
        } else {
            (Origin::File, format.decode(bytes))
        };
        Ok(Self { file: path.into(), origin, text })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn into_table(mut self, format: &TableFormat) -> Result<Table> {
        let layout = if self.origin == Origin::Sheet {
            layout::of_sheet(&self.text)
        } else {
            let separators = layout::separators(&self.text, format.has_decimal_comma(b','));
            if layout::is_spaced(&self.text, separators) {
                (self.origin, self.text) = (Origin::Spaced, layout::with_tabs(&self.text));
            }
            layout::find(&self.text, if self.origin == Origin::Spaced { b"\t" } else { separators })
        };
        let layout = layout.ok_or_else(|| Error::in_file(&self.file, "the file is empty"))?;
        Ok(Table::new(self, layout, format))
    }
}

/// A table whose header is known. Its rows are parsed as they are visited.
#[derive(Debug)]
pub struct Table {
    file: PathBuf,
    origin: Origin,
    text: String,
    separator: u8,
    decimal_comma: bool,
    thousands: Option<Thousands>,
    header: StringRecord,
    header_cells: Vec<Range<usize>>,
    by_key: HashMap<String, Vec<usize>>,
    habits: OnceLock<Vec<Habits>>,
}

impl Table {
    pub fn read(file: &Path, format: &TableFormat) -> Result<Self> {
        Source::read(file, format)?.into_table(format)
    }

    fn new(
        Source { file, origin, text }: Source,
        (separator, header): (u8, StringRecord),
        format: &TableFormat,
    ) -> Self {
        let mut table = Self {
            file,
            origin,
            text,
            separator,
            decimal_comma: format.has_decimal_comma(separator),
            thousands: format.thousands,
            header_cells: records::cells_of(&header).collect(),
            header,
            by_key: HashMap::new(),
            habits: OnceLock::new(),
        };
        for column in 0..table.width() {
            table.by_key.entry(column_key(table.name(column))).or_default().push(column);
        }
        table
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn header(&self) -> Row<'_> {
        // The reader's position lies before any line ends that it skipped.
        let start = text::skip_line_ends(
            &self.text,
            self.header.position().map_or(0, |it| it.byte() as usize),
        );
        Row {
            table: self,
            record: Record { text: self.header.as_slice(), cells: &self.header_cells, start },
        }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.header.len()
    }

    /// A column's name, which may be empty.
    pub fn name(&self, column: usize) -> &str {
        // NumPy writes its header as a comment.
        let cell = self.header().cell(column);
        if column == 0 { cell.strip_prefix("# ").unwrap_or(cell) } else { cell }
    }

    /// The column of this name. Letter case, and a space for `_`, matter only between two that differ
    /// in nothing else.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let name = name.trim();
        let alike = self.by_key.get(&column_key(name)).map_or(&[][..], Vec::as_slice);
        let same = Vec::from_iter(alike.iter().copied().filter(|&it| self.name(it) == name));
        let found = if same.is_empty() { alike } else { &same };
        match found[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            _ => Err(self.header().error(format!("two columns are called {name:?}; rename one"))),
        }
    }

    /// The column of the first of these names that there is.
    pub fn find_any(&self, names: &[&str]) -> Result<Option<usize>> {
        names.iter().find_map(|name| self.find(name).transpose()).transpose()
    }

    /// The column of this name, which has to be there.
    pub fn require(&self, name: &str) -> Result<usize> {
        self.find(name)?.ok_or_else(|| self.header_error(&format!("no column is called {name:?}")))
    }

    /// An error about the columns, which goes on to list them.
    pub fn header_error(&self, cause: &str) -> Error {
        const LISTED: usize = 30;
        let mut list = text::quote_all((0..self.width()).map(|it| self.name(it)), LISTED);
        if self.header.as_slice().contains([char::REPLACEMENT_CHARACTER, '\0']) {
            list += "; if this is a text file, give its encoding with --encoding";
        }
        if self.may_be_below_its_header() {
            list += "; if the row above is the header, this one has more cells: is a separator or a \
                     decimal comma out of place, or did R add row names?";
        } else if self.header.iter().all(|cell| number::is_number(trim(cell))) {
            list += "; if the file has no header, add a first row that names them";
        }
        self.header().error(format!("{cause}; the columns are {list}"))
    }

    /// Rows that are all wider than their header make it pass for a title.
    fn may_be_below_its_header(&self) -> bool {
        let titles = layout::rows(&self.text[..self.header().record.start], self.separator);
        layout::has_number(&self.header)
            && titles.last().is_some_and(|row| (1..self.width()).contains(&row.len()))
    }

    /// Visits each row below the header that is not blank.
    pub fn for_each_row(&self, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let checked = |row: Row, rest: &str| match self.origin {
            Origin::Rows => visit(row),
            _ => shape::check_not_total(row, rest).and_then(|()| visit(row)),
        };
        self.visit_rows(self.body_start()..self.text.len(), checked).map(drop)
    }

    /// The same in parallel, for a table with no use for a row of totals. `visit` adds a run of rows
    /// to a piece, `finish` completes that from what is known so far, and `merge` takes the pieces in order.
    pub fn fold_rows<W: Sync, P: Default + Send>(
        &self,
        whole: &mut W,
        visit: impl Fn(&mut P, Row) -> Result<()> + Sync,
        finish: impl Fn(&mut P, &W) + Sync,
        merge: impl FnMut(&mut W, P) -> Result<()>,
    ) -> Result<()> {
        let parse = |whole: &W, range| {
            let mut piece = P::default();
            let end = self.visit_rows(range, |row, _| visit(&mut piece, row))?;
            finish(&mut piece, whole);
            Ok((piece, end))
        };
        parse_in_pieces(&self.text, self.body_start(), whole, parse, merge)
    }

    fn body_start(&self) -> usize {
        let start = self.header().record.start;
        let mut reader = layout::reader(&self.text[start..], self.separator);
        reader.records().next();
        start + reader.position().byte() as usize
    }

    /// Visits each row that starts in a range, with the text after it, and returns where the last ends.
    fn visit_rows(
        &self,
        range: Range<usize>,
        mut visit: impl FnMut(Row, &str) -> Result<()>,
    ) -> Result<usize> {
        let (text, has_quotes) = (&self.text, self.text[range.clone()].contains('"'));
        let visit = |record: Record, end: usize| {
            let (row, rest) = (Row { table: self, record }, &text[end..]);
            if self.origin == Origin::Rows {
                return visit(row, rest);
            }
            if record.iter().all(|cell| trim(cell).is_empty()) {
                return Ok(());
            }
            if has_quotes && self.origin != Origin::Sheet {
                shape::check_quotes(row, rest)?;
            }
            shape::check_width(row)?;
            visit(row, rest)
        };
        match has_quotes {
            true => records::parse_quoted(text, range, self.separator, visit),
            false => records::parse_plain(text, range, self.separator, visit),
        }
    }
}

/// What the spellings of a column's name have in common.
pub fn column_key(name: &str) -> String {
    text::folded(name).replace(char::is_whitespace, "_")
}
