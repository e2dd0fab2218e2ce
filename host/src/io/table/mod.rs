//! The one reader of tables, as people save them. `docs/tables.md` has its rules.

mod extend;
mod layout;
mod records;
mod rows;
mod shape;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use csv::StringRecord;
use encoding_rs::Encoding;

use self::records::Record;
pub use self::rows::{Rows, text_of_bytes};
use super::csv_writer::unguard;
use super::pieces::parse_in_pieces;
use super::text::{self, quote};
use crate::{Error, Result};

/// Cells that stand for no value, in any letter case.
const MISSING: [&str; 6] = ["", "NA", "N/A", "#N/A", "NaN", "null"];

/// What a table cannot tell about itself. The default suits most files.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableFormat {
    encoding: Option<&'static Encoding>,
    decimal_comma: bool,
}

impl TableFormat {
    /// The encoding of a file with no byte-order mark, such as `windows-1252`. The default is UTF-8.
    pub fn encoding(self, label: &str) -> Result<Self> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::Invalid(format!("{label:?} is no known encoding; try windows-1252 or utf-16le"))
        })?;
        Ok(Self { encoding: Some(encoding), ..self })
    }

    /// Whether a comma in a number is the decimal mark, as it always is between semicolons.
    pub fn decimal_comma(self, decimal_comma: bool) -> Self {
        Self { decimal_comma, ..self }
    }

    pub(crate) fn read_text(self, file: &Path) -> Result<String> {
        text::read(file, self.encoding.unwrap_or(encoding_rs::UTF_8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    /// It has lines, and may have blank rows, stray quotes and a row of totals.
    File,
    /// Each of its rows is data, and is known by its cells.
    Rows,
}

/// A table whose header is known. Its rows are parsed as they are visited.
#[derive(Debug)]
pub struct Table {
    file: PathBuf,
    origin: Origin,
    text: String,
    separator: u8,
    decimal_comma: bool,
    header: StringRecord,
    header_cells: Vec<Range<usize>>,
    /// For each column, once it matters: whether its `1.234` may be over a thousand.
    doubtful_points: OnceLock<Vec<bool>>,
}

impl Table {
    pub fn read(file: &Path, format: TableFormat) -> Result<Self> {
        Self::parse(file, format.read_text(file)?, format)
    }

    /// `file` is only for messages.
    pub fn parse(file: &Path, text: String, format: TableFormat) -> Result<Self> {
        let layout =
            layout::find(&text).ok_or_else(|| Error::in_file(file, "the file is empty"))?;
        Ok(Self::new((file.into(), Origin::File), text, layout, format))
    }

    fn new(
        (file, origin): (PathBuf, Origin),
        text: String,
        (separator, header): (u8, StringRecord),
        format: TableFormat,
    ) -> Self {
        let decimal_comma = format.decimal_comma || separator == b';';
        let (header_cells, doubtful_points) =
            (records::cells_of(&header).collect(), OnceLock::new());
        Self { file, origin, text, separator, decimal_comma, header, header_cells, doubtful_points }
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

    /// The column of this name. Letter case matters only between two that differ in nothing else.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let name = name.trim();
        let mut found: Vec<usize> = (0..self.width()).filter(|&it| self.name(it) == name).collect();
        if found.is_empty() {
            let lower = name.to_lowercase();
            found.extend((0..self.width()).filter(|&it| self.name(it).to_lowercase() == lower));
        }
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
                     decimal comma out of place?";
        }
        self.header().error(format!("{cause}; the columns are {list}"))
    }

    /// Rows that are all wider than their header make it pass for a title.
    fn may_be_below_its_header(&self) -> bool {
        let titles = layout::rows(&self.text[..self.header().record.start], self.separator);
        layout::has_number(&self.header)
            && titles.last().is_some_and(|row| (2..self.width()).contains(&row.len()))
    }

    /// Visits each row below the header that is not blank.
    pub fn for_each_row(&self, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let checked = |row: Row, rest: &str| match self.origin {
            Origin::File => shape::check_not_total(row, rest).and_then(|()| visit(row)),
            Origin::Rows => visit(row),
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
            if has_quotes {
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

    /// Decimal commas cast doubt on a column's points. Those of other columns do not if one of its own
    /// points is surely decimal, as in coordinates that were pasted in.
    fn has_doubtful_points(&self, column: usize) -> bool {
        self.doubtful_points.get_or_init(|| {
            let (mut commas, mut points) = (vec![false; self.width()], vec![false; self.width()]);
            let body = &self.text[self.body_start()..];
            for row in layout::reader(body, self.separator).into_records().flatten() {
                for (column, cell) in (0..self.width()).zip(row.iter().map(trim)) {
                    if parse_number(cell, true).is_some() {
                        commas[column] |= cell.contains(',');
                        points[column] |= cell.contains('.') && !has_thousands_dot(cell);
                    }
                }
            }
            let has_commas = commas.contains(&true);
            commas.iter().zip(points).map(|(&comma, point)| comma || has_commas && !point).collect()
        })[column]
    }
}

/// What a cell holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Number,
    Missing,
    Text,
}

/// One row of a [`Table`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    record: Record<'a>,
}

impl<'a> Row<'a> {
    /// An error at this row's line.
    pub fn error(&self, cause: impl ToString) -> Error {
        let Table { file, origin, text, .. } = self.table;
        match (origin, self.record.start) {
            (Origin::File, start) => text::error_at(file, text, start, cause),
            (Origin::Rows, 0) => Error::in_file(file, cause),
            (Origin::Rows, _) => {
                let cells: Vec<_> =
                    (0..self.table.width()).map(|it| quote(self.cell(it))).collect();
                Error::in_file(
                    file,
                    format!("in the row ({}), {}", cells.join(", "), cause.to_string()),
                )
            }
        }
    }

    /// A cell's text, without the spaces round it. A short row has empty cells.
    #[inline(always)]
    pub fn text(&self, column: usize) -> Result<&'a str> {
        match self.cell(column) {
            plain if plain.is_ascii() => Ok(plain),
            other => text::check_decoded(other).map_err(|cause| self.error(cause)),
        }
    }

    /// A cell's finite number, or `None` if the cell is missing.
    pub fn number(&self, column: usize) -> Result<Option<f64>> {
        let fault = "is not a finite number; correct it, or leave the cell empty";
        self.number_or(column, fault)
    }

    pub fn is(&self, column: usize, text: &str) -> bool {
        self.cell(column) == text
    }

    /// What a cell holds. Unlike [`number`](Self::number), this is quick for text too.
    pub fn content(&self, column: usize) -> Content {
        match self.cell(column) {
            cell if parse_number(cell, self.table.decimal_comma).is_some() => Content::Number,
            cell if is_missing(cell) => Content::Missing,
            _ => Content::Text,
        }
    }

    /// A cell's finite number, which has to be there.
    #[inline]
    pub fn required_number(&self, column: usize) -> Result<f64> {
        let fault = "is not a finite number; correct it, or delete the row";
        self.number_or(column, fault)?.map_or_else(|| self.refuse(column, fault), Ok)
    }

    fn number_or(&self, column: usize, no_number: &str) -> Result<Option<f64>> {
        let (table, cell) = (self.table, self.cell(column));
        let fault = match parse_number(cell, table.decimal_comma) {
            Some(_)
                if table.decimal_comma
                    && has_thousands_dot(cell)
                    && table.has_doubtful_points(column) =>
            {
                "may have a thousands separator, since other cells have decimal commas; save the \
                 file without such separators"
            }
            Some(number) => return Ok(Some(number)),
            None if is_missing(cell) => return Ok(None),
            None if parse_number(cell, true).is_some() => {
                "is not a number; if its comma is the decimal mark, give --decimal-comma"
            }
            None => no_number,
        };
        self.refuse(column, fault)
    }

    /// What `parse` makes of a cell, or `None` if the cell is missing. Its error completes "the cell".
    pub fn parsed<T>(
        &self,
        column: usize,
        parse: impl FnOnce(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>> {
        match self.cell(column) {
            cell if is_missing(cell) => Ok(None),
            cell => parse(cell).map(Some).or_else(|fault| self.refuse(column, fault)),
        }
    }

    /// An error about a cell. `fault` completes "the cell".
    pub fn refuse<T>(&self, column: usize, fault: &str) -> Result<T> {
        let (cell, name) = (quote(self.text(column)?), quote(self.table.name(column)));
        Err(self.error(format!("{cell} in column {name} {fault}")))
    }

    /// A cell as it should stand in a table with decimal points.
    pub fn portable_text(&self, column: usize) -> Result<String> {
        let cell = self.text(column)?;
        let is_number = parse_number(cell, self.table.decimal_comma).is_some();
        Ok(if is_number { cell.replace(',', ".") } else { cell.into() })
    }

    #[inline(always)]
    fn cell(&self, column: usize) -> &'a str {
        unguard(trim(self.record.get(column)))
    }
}

/// Most cells have nothing to trim, and their end bytes show that sooner than their end characters.
#[inline]
fn trim(cell: &str) -> &str {
    let is_solid = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_solid(cell.as_bytes().first()) && is_solid(cell.as_bytes().last()) {
        return cell;
    }
    // The parser sees no quotes after a space, as in `"a", "b"`, and leaves them on.
    let trimmed = cell.trim();
    match trimmed.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(quoted) if !cell.starts_with('"') => quoted.trim(),
        _ => trimmed,
    }
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

fn parse_number(cell: &str, decimal_comma: bool) -> Option<f64> {
    let respelled = || {
        // U+2212 is the minus sign of word processors and some locales.
        let cell = cell.replace('\u{2212}', "-");
        if decimal_comma { cell.replace(',', ".") } else { cell }.parse().ok()
    };
    cell.parse().ok().or_else(respelled).filter(|number: &f64| number.is_finite())
}

/// Whether a number is spelled like `1.234`, which in much of the world is over a thousand.
fn has_thousands_dot(number: &str) -> bool {
    number.trim_start_matches(['-', '+']).split_once('.').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    })
}
