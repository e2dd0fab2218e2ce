//! Reading networks. `docs/networks.md` has the rules of each format.

mod changes;
mod dimacs;
mod graphml;
mod lines;
mod matrix_market;
mod options;
mod osm;
mod queries;
mod speeds;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::options::{Measure, ReadOptions};
pub use self::queries::{Queries, Stops};
use super::format::Format;
use super::{Network, Role};
use crate::io::table::{Rows, split_sheet};
use crate::io::{Table, TableFormat};
use crate::{Error, Result};

impl Network {
    /// Reads a table (`.csv`, `.tsv`, `.txt`, `.xlsx`, or a name with no extension), DIMACS (`.gr`, `.max`),
    /// Matrix Market (`.mtx`), GraphML (`.graphml`) or OpenStreetMap (`.pbf`). Any of them may be gzipped,
    /// with `.gz` added.
    pub fn read(
        file: impl AsRef<Path>,
        options: &ReadOptions,
        format: TableFormat,
    ) -> Result<Self> {
        let (file, options) = (file.as_ref(), &options.with_format(format));
        let name = split_sheet(file).0.to_string_lossy().to_ascii_lowercase();
        let extension = Path::new(name.trim_end_matches(".gz")).extension();
        let is_table = extension.is_none_or(|it| it == "xlsx");
        let Some(format) = is_table.then_some(Format::Csv).or(Format::of(file).0) else {
            let cause = "a network's name must end in .csv, .tsv, .txt, .xlsx, .gr, .max, .mtx, .graphml or \
                 .pbf, and perhaps .gz";
            return Err(Error::in_file(file, cause));
        };
        let network = options.check(format).and_then(|()| match format {
            Format::Csv | Format::Tsv => table::read(&Table::read(file, &options.format)?, options),
            Format::DimacsCosts => dimacs::read(file, options, "sp", Role::Cost),
            Format::DimacsCapacities => dimacs::read(file, options, "max", Role::Capacity),
            Format::MatrixMarket => matrix_market::read(file, options),
            Format::GraphMl => graphml::read(file, options),
            Format::Osm => osm::read(file, options),
        });
        options.complete(file, network)
    }
}

impl Rows {
    /// The columns that a network needs of these, so that no others are fetched.
    pub fn network_columns(self, options: &ReadOptions) -> Result<Vec<usize>> {
        let columns = table::find_columns(&self.into_table(&TableFormat::default()), options)?;
        let mut columns: Vec<usize> = columns.into_iter().map(|(_, column)| column).collect();
        columns.sort_unstable();
        columns.dedup();
        Ok(columns)
    }

    /// As [`Network::read`] takes a table.
    pub fn into_network(self, options: &ReadOptions, format: TableFormat) -> Result<Network> {
        let options = &options.with_format(format);
        options.check(Format::Csv)?;
        let table = self.into_table(&options.format);
        options.complete(table.file(), table::read(&table, options))
    }

    /// As [`Queries::read`] takes a table.
    pub fn into_queries(self, network: &Network, format: TableFormat) -> Result<Queries> {
        Queries::of_table(self.into_table(&format), network)
    }
}

/// A value as DIMACS, Matrix Market and GraphML write it. The error is a whole cause.
fn parse_value(text: &str, role: Role, options: &ReadOptions) -> Result<f64, String> {
    let value = text.parse().unwrap_or(f64::NAN);
    match options.fault(role, value) {
        None => Ok(value),
        Some(fault) => Err(format!("the {role} {} {fault}", crate::io::text::quote(text))),
    }
}
