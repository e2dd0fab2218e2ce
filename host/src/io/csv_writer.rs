//! CSV that a spreadsheet opens without running any of it.

use std::borrow::Cow;

use super::OutputFile;
use crate::Result;

/// A spreadsheet takes text that starts with one of these for a formula, or drops the apostrophe.
const RISKY: [char; 5] = ['=', '+', '-', '@', '\''];

/// One cell to write.
#[derive(Clone, Debug)]
pub enum Cell {
    /// Text, which stays text.
    Text(String),
    /// A number, with all its digits. NaN leaves the cell empty.
    Number(f64),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Cell {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => guard(text.trim()).into_owned(),
            Self::Number(number) if number.is_nan() => String::new(),
            // `Debug` keeps every digit, and uses an exponent for the very large and the very small.
            Self::Number(number) => format!("{number:?}"),
        }
    }
}

/// One row with its line end, for a table whose rows are made in parallel.
pub fn csv_line(cells: impl IntoIterator<Item = Cell>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(Cell::into_text)).expect("memory takes any row");
    writer.into_inner().expect("memory takes any row")
}

/// Writes comma-separated UTF-8.
pub struct CsvWriter(csv::Writer<OutputFile>);

impl CsvWriter {
    /// Starts a table, whose first row should be its header.
    pub fn new(file: OutputFile) -> Self {
        Self(csv::Writer::from_writer(file))
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> Result<()> {
        self.0
            .write_record(cells.into_iter().map(Cell::into_text))
            .map_err(|cause| self.0.get_ref().error(cause.into()))
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        let failed = |failure: csv::IntoInnerError<csv::Writer<OutputFile>>| {
            let (cause, writer) = (failure.error().kind(), failure.into_inner());
            writer.get_ref().error(cause.into())
        };
        self.0.into_inner().map_err(failed)?.commit()
    }
}

/// Text that a spreadsheet will not run.
pub fn guard(text: &str) -> Cow<'_, str> {
    let is_number = || text.parse().is_ok_and(f64::is_finite);
    if text.starts_with(RISKY) && !is_number() { format!("'{text}").into() } else { text.into() }
}

/// Takes off the apostrophe that [`guard`] puts on.
#[inline]
pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(RISKY)).unwrap_or(cell)
}

#[test]
fn formulas_are_guarded_and_read_back_unchanged() {
    for text in ["=1+1", "+A1", "-x", "@SUM(A1)", "'=1", "'t Zand", "-inf"] {
        assert_eq!(guard(text), format!("'{text}"));
        assert_eq!(unguard(&guard(text)), text);
    }
    for text in ["-1.5", "+3", "a=b", ""] {
        assert_eq!(guard(text), text);
    }
    assert_eq!(unguard("'t Zand"), "'t Zand");
}
