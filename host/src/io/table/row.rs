//! The cells of one row.

use super::number::{self, Number};
use super::records::Record;
use super::{Origin, Table};
use crate::io::csv_writer::unguard;
use crate::io::text::{self, quote};
use crate::{Error, Result};

/// Cells that stand for no value, in any letter case.
const MISSING: [&str; 6] = ["", "NA", "N/A", "#N/A", "NaN", "null"];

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
    pub(super) table: &'a Table,
    pub(super) record: Record<'a>,
}

impl<'a> Row<'a> {
    /// An error at this row's line, which in a sheet is its number.
    pub fn error(&self, cause: impl ToString) -> Error {
        let Table { file, origin, text, .. } = self.table;
        match (origin, self.record.start) {
            (Origin::File | Origin::Spaced, start) => text::error_at(file, text, start, cause),
            (Origin::Sheet, start) => {
                let unquoted = text[..start].split('"').step_by(2);
                let row = 1 + unquoted.map(|it| it.matches('\n').count() as u64).sum::<u64>();
                Error::Input { file: file.clone(), line: Some(row), cause: cause.to_string() }
            }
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
            cell if self.table.plain_number(cell).is_some() => Content::Number,
            cell if !self.table.decimal_comma && number::is_like_an_address(cell) => Content::Text,
            cell if number::is_number(cell) => Content::Number,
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
        let cell = self.cell(column);
        if let Some(value) = self.table.plain_number(cell) {
            return Ok(Some(value));
        }
        let fault = match Number::parse(cell).map(|it| it.settle(self.table, column)) {
            Some(Ok(plain)) => return Ok(plain.parse().ok()),
            Some(Err(fault)) => fault,
            None if is_missing(cell) => return Ok(None),
            None => number::near_miss(cell).unwrap_or(no_number),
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
        let advice =
            if self.may_give_units() { "; if this row gives units, delete it" } else { "" };
        Err(self.error(format!("{cell} in column {name} {fault}{advice}")))
    }

    fn may_give_units(&self) -> bool {
        self.table.origin != Origin::Rows
            && self.record.start == text::skip_line_ends(&self.table.text, self.table.body_start())
            && !self.record.iter().any(|cell| trim(cell).starts_with(char::is_numeric))
            && !self.record.iter().any(|cell| number::is_number(trim(cell)))
    }

    /// A cell as it should stand in a table with decimal points.
    pub fn portable_text(&self, column: usize) -> Result<String> {
        let cell = self.text(column)?;
        let may_change = self.table.decimal_comma && !number::is_like_an_address(cell);
        let number = may_change.then(|| Number::parse(cell)).flatten().filter(Number::is_local);
        Ok(number.and_then(|it| it.settle(self.table, column).ok()).unwrap_or_else(|| cell.into()))
    }

    #[inline(always)]
    pub(super) fn cell(&self, column: usize) -> &'a str {
        unguard(trim(self.record.get(column)))
    }
}

/// Most cells have nothing to trim, and their end bytes show that sooner than their end characters.
#[inline]
pub(super) fn trim(cell: &str) -> &str {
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
