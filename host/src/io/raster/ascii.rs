//! ESRI ASCII grids.

use std::fmt::Write as _;
use std::io::{self, Write};

use crate::io::pieces::write_in_pieces;
use crate::{Grid, Precision};

const NODATA: f32 = -9999.0;

pub fn write_header(out: &mut impl Write, grid: &Grid) -> io::Result<()> {
    let (bounds, [dx, dy]) = (grid.bounds(), grid.cell_size());
    writeln!(out, "ncols {}\nnrows {}", grid.width(), grid.height())?;
    writeln!(out, "xllcorner {:?}\nyllcorner {:?}", bounds.west, bounds.south)?;
    // Many programs read only square cells, so rounding must not make them oblong.
    if (dx - dy).abs() <= 1e-10 * dx {
        writeln!(out, "cellsize {dx:?}")?;
    } else {
        writeln!(out, "dx {dx:?}\ndy {dy:?}")?;
    }
    writeln!(out, "NODATA_value {NODATA}")
}

pub fn write_rows(
    out: &mut impl Write,
    values: &[f64],
    width: usize,
    precision: Precision,
) -> io::Result<()> {
    const CELLS_A_PIECE: usize = 1 << 14;
    write_in_pieces(out, values.len(), CELLS_A_PIECE.next_multiple_of(width), |cells| {
        Ok(String::from_iter(values[cells].chunks(width).map(|row| line(row, precision))).into())
    })
}

fn line(row: &[f64], precision: Precision) -> String {
    let mut line = String::new();
    for &value in row {
        // Readers compare in f32, where a real value must not be taken for the mark.
        let value = if value as f32 == NODATA { NODATA.next_up().into() } else { value };
        // `Debug` keeps every digit and the decimal point, without which GDAL reads integers.
        let written = match precision {
            _ if value.is_nan() => write!(line, "{NODATA} "),
            Precision::F32 => write!(line, "{:?} ", value as f32),
            Precision::F64 => write!(line, "{value:?} "),
        };
        written.expect("a string takes any text");
    }
    line.pop();
    line + "\n"
}

#[test]
fn a_real_value_is_never_the_mark_for_none() {
    assert_eq!(line(&[1.0, f64::NAN, -9999.0, 0.1], Precision::F32), "1.0 -9999 -9998.999 0.1\n");
}
