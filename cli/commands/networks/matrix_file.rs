//! A matrix as a table or a NumPy array, written some rows at a time.

use ferrowarp::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::unstable::{Cell, csv_line};
use rayon::prelude::*;

use crate::outputs::is_csv;

pub const EXTENSIONS: [&str; 2] = ["csv", "npy"];
/// The costs that one task turns into bytes, unless a row has more.
const COSTS_PER_TASK: usize = 1 << 15;

pub struct MatrixFile {
    pub file: OutputFile,
    width: usize,
}

impl MatrixFile {
    /// Writes the header.
    pub fn new(mut file: OutputFile, rows: usize, targets: &[String]) -> Result<Self> {
        let header = match is_csv(file.path()) {
            true => csv_line(
                [Cell::from("from")].into_iter().chain(targets.iter().cloned().map(Cell::Text)),
            ),
            false => npy_header(rows, targets.len()),
        };
        file.append(&header).map(|()| Self { file, width: targets.len().max(1) })
    }

    /// Adds a row for each of these sources.
    pub fn write(&mut self, sources: &[String], costs: &[f64]) -> Result<()> {
        let (width, is_table) = (self.width, is_csv(self.file.path()));
        let bytes_of = |(sources, costs): (&[String], &[f64])| {
            let mut bytes = Vec::with_capacity(size_of_val(costs));
            match is_table {
                true => sources
                    .iter()
                    .zip(costs.chunks(width))
                    .for_each(|(name, costs)| add_row(&mut bytes, name, costs)),
                false => bytes.extend(costs.iter().flat_map(|cost| cost.to_le_bytes())),
            }
            bytes
        };
        let rows = COSTS_PER_TASK.div_ceil(width);
        let tasks: Vec<_> = sources.chunks(rows).zip(costs.chunks(rows * width)).collect();
        for some in tasks.chunks(4 * rayon::current_num_threads()) {
            let parts: Vec<Vec<u8>> = some.par_iter().copied().map(bytes_of).collect();
            parts.iter().try_for_each(|bytes| self.file.append(bytes))?;
        }
        Ok(())
    }
}

fn add_row(bytes: &mut Vec<u8>, source: &str, costs: &[f64]) {
    bytes.extend(csv_line([Cell::from(source)]).trim_ascii_end());
    for cost in costs {
        bytes.push(b',');
        if cost.is_finite() {
            // It has every digit too, in a fraction of the time of `Debug`.
            serde_json::to_writer(&mut *bytes, cost).expect("memory takes any number");
        }
    }
    bytes.push(b'\n');
}

/// Version 1.0 of the format, padded so that the numbers start at a multiple of 64 bytes.
fn npy_header(rows: usize, columns: usize) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    const TEXT_BYTES: usize = 128 - MAGIC.len() - size_of::<u16>();
    let text =
        format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    let text = format!("{text:0$}\n", TEXT_BYTES - 1);
    [MAGIC, &(TEXT_BYTES as u16).to_le_bytes(), text.as_bytes()].concat()
}
