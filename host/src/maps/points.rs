//! A table of places at which values are wanted.

use std::path::Path;

use super::columns::PlaceColumns;
use super::{Geometry, Samples};
use crate::Result;
use crate::error::require;
use crate::io::{OutputFile, Table, TableFormat};

/// Places read from a table, whose other columns are kept to be written beside the results.
#[derive(Debug)]
pub struct Points {
    table: Table,
    places: Vec<[f64; 2]>,
}

impl Points {
    /// Reads places of the same kind as the samples': from columns of the same names if there are
    /// such, else from the usual ones. Every row needs both coordinates.
    pub fn read(file: impl AsRef<Path>, samples: &Samples, format: TableFormat) -> Result<Self> {
        let table = Table::read(file.as_ref(), &format)?;
        let (geometry, [x, y, _]) = (samples.geometry(), samples.names());
        let columns = match PlaceColumns::named(&table, geometry, &[x], &[y])? {
            Some(columns) => columns,
            None => PlaceColumns::usual(&table, geometry)?.ok_or_else(|| {
                let kind = if geometry == Geometry::Planar { "planar" } else { "lon/lat" };
                table
                    .header_error(&format!("the samples are {kind}, so {x:?} and {y:?} are needed"))
            })?,
        };
        let mut places = Vec::new();
        table.for_each_row(|row| {
            places.push(columns.read(row)?.ok_or_else(|| row.error("a coordinate is missing"))?);
            Ok(())
        })?;
        Ok(Self { table, places })
    }

    /// The place of each row.
    pub fn places(&self) -> &[[f64; 2]] {
        &self.places
    }

    /// Writes the table as CSV, with some named columns of results added. NaN leaves a cell empty.
    pub fn write_csv(&self, file: OutputFile, results: &[(&str, &[f64])]) -> Result<()> {
        require!(
            results.iter().all(|(_, values)| values.len() == self.places.len()),
            "each column of results needs a value for each point"
        );
        self.table.write_with(file, results)
    }
}
