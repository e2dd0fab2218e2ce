//! Files that every field reads and writes.
//!
//! Any reader takes `-` for standard input. One of tables takes `BOOK.xlsx#NAME` for a workbook's sheet.

pub(crate) mod csv_writer;
pub(crate) mod json;
mod output;
pub(crate) mod pieces;
mod raster;
pub(crate) mod table;
pub(crate) mod text;

pub use output::OutputFile;
pub use raster::{Crs, Raster, RasterWriter};
pub(crate) use table::{Content, Row, Table};
pub use table::{TableFormat, Thousands};

/// Every earlier version of a format stays readable, and a later one is refused by name.
pub(crate) fn check_version(found: u32, newest: u32) -> crate::Result<()> {
    crate::error::require!(
        (1..=newest).contains(&found),
        "format_version is {found}, and this ferrowarp reads up to {newest}; a later one may read it"
    );
    Ok(())
}
