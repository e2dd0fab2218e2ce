//! Writing a table out again, with columns of results added.

use super::{Row, Table};
use crate::Result;
use crate::io::OutputFile;
use crate::io::csv_writer::{Cell, CsvWriter};

impl Table {
    /// Each named column has a value for each row. NaN leaves a cell empty.
    pub fn write_with(&self, file: OutputFile, results: &[(&str, &[f64])]) -> Result<()> {
        let own_cells = |row: Row| -> Result<Vec<Cell>> {
            (0..self.width()).map(|it| row.portable_text(it).map(Cell::Text)).collect()
        };
        let mut csv = CsvWriter::new(file);
        let names: Vec<&str> = results.iter().map(|(name, _)| *name).collect();
        csv.row(self.header_with(&names)?.into_iter().map(Cell::Text))?;
        let mut index = 0;
        self.for_each_row(|row| {
            let added = results.iter().map(|(_, values)| Cell::Number(values[index]));
            csv.row(own_cells(row)?.into_iter().chain(added))?;
            index += 1;
            Ok(())
        })?;
        csv.finish()
    }

    /// The names of its columns, and then these. One that is taken gets a number, since the table may
    /// be the output of an earlier run.
    pub fn header_with(&self, added: &[&str]) -> Result<Vec<String>> {
        let own = (0..self.width()).map(|column| self.header().portable_text(column));
        own.chain(added.iter().map(|name| Ok(self.unused_name(name)))).collect()
    }

    fn unused_name(&self, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut names = std::iter::once(name.to_owned()).chain(numbered);
        names.find(|it| matches!(self.find(it), Ok(None))).expect("the columns are finite")
    }
}
