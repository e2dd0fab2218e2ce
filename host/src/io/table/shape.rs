//! Rows that parse, but that would lose data or pass for it.

use super::number::is_number;
use super::{Origin, Row, Table};
use crate::Result;
use crate::io::text::{LINE_ENDS, quote};

/// Labels of a spreadsheet's closing row, whose numbers would pass for data.
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "average"];

/// `rest` is the text after the row.
pub fn check_quotes(row: Row, rest: &str) -> Result<()> {
    if row.record.text.contains(LINE_ENDS) && swallows_rows(row, rest) {
        return Err(row.error(
            "a quote opens in this row and takes in the rows below; remove it, or double it inside \
             a quoted cell",
        ));
    }
    Ok(())
}

#[inline]
pub fn check_width(row: Row) -> Result<()> {
    let width = row.table.width();
    if row.table.origin == Origin::Spaced && row.record.cells.len() < width {
        return Err(row.error(format!(
            "this row has fewer than {width} cells, and spaces cannot show which are empty; write NA"
        )));
    }
    match (width..row.record.cells.len()).map(|it| row.cell(it)).find(|it| !it.is_empty()) {
        None => Ok(()),
        Some(extra) => Err(row.error(format!(
            "the cell {} lies beyond the header's {width} columns; is a separator or a decimal comma \
             out of place?",
            quote(extra)
        ))),
    }
}

/// `rest` is the text after the row.
pub fn check_not_total(row: Row, rest: &str) -> Result<()> {
    let is_last = || !rest.split(LINE_ENDS).any(|line| numbers_in(row.table, line) > 0);
    let mut cells = (0..row.record.cells.len()).map(|column| row.cell(column));
    let label = cells.find(|cell| !cell.is_empty()).unwrap_or_default();
    if TOTALS.iter().any(|word| word.eq_ignore_ascii_case(label)) && is_last() {
        return Err(row.error(format!(
            "the last row, {}, looks like a summary of the others; delete it, or rename it if it is \
             data",
            quote(label)
        )));
    }
    Ok(())
}

/// A stray quote, such as a ditto mark, runs on to the next one or to the end of the file. The parser
/// takes all between for one cell, which only its content tells from a note of several lines.
fn swallows_rows(row: Row, rest: &str) -> bool {
    let table = row.table;
    let is_like_a_row = |line: &str| match numbers_in(table, line) {
        0 => false,
        1 => line.split(char::from(table.separator)).count() == table.width(),
        _ => true,
    };
    let has_lines = |cell: &&str| cell.trim_end().contains(LINE_ENDS);
    let never_closes = rest.is_empty()
        && row.record.iter().next_back().as_ref().is_some_and(has_lines)
        && !table.text.trim_end().ends_with('"');
    never_closes
        || row
            .record
            .iter()
            .filter(has_lines)
            .flat_map(|cell| cell.split(LINE_ENDS))
            .any(is_like_a_row)
}

fn numbers_in(table: &Table, line: &str) -> usize {
    let cells = line.split(char::from(table.separator)).map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| is_number(cell)).count()
}
