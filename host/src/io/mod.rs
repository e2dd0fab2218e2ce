//! Files that every field reads and writes.

pub(crate) mod csv_writer;
pub(crate) mod json;
mod output;
pub(crate) mod pieces;
mod raster;
pub(crate) mod table;
pub(crate) mod text;

pub use output::OutputFile;
pub use raster::{Crs, Raster, RasterWriter};
pub use table::TableFormat;
pub(crate) use table::{Content, Row, Table};
