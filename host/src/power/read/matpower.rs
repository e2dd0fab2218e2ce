//! MATPOWER cases: what the tables mean, once the program has made them.

use super::matlab::{self, Constants, Fields, Matrix, Value};
use super::{Draft, Parsed, bus_kind, bus_number, fault};
use crate::io::text::line_at;
use crate::power::{Branch, Bus, Generator};

/// The functions that name the tables' columns.
const CONSTANTS: Constants = Constants {
    functions: &[
        ("idx_bus", &[1..=4, 1..=17]),
        ("idx_gen", &[1..=10, 22..=25, 11..=21]),
        ("idx_brch", &[1..=11, 14..=19, 12..=13, 20..=21]),
    ],
    script: "define_constants",
    groups: &[
        "PQ PV REF NONE",
        "BUS_I BUS_TYPE PD QD GS BS BUS_AREA VM VA BASE_KV ZONE VMAX VMIN",
        "GEN_BUS PG QG QMAX QMIN VG MBASE GEN_STATUS PMAX PMIN",
        "F_BUS T_BUS BR_R BR_X BR_B RATE_A RATE_B RATE_C TAP SHIFT BR_STATUS ANGMIN ANGMAX",
    ],
};

pub fn parse(text: &str) -> Parsed<Draft> {
    let (fields, mut draft) = (matlab::run(text, &CONSTANTS)?, Draft::default());
    match fields.get("version") {
        Some((_, Value::Text(version))) if version == "2" => {}
        Some((_, Value::Numbers(version))) if version.as_scalar() == Some(2.0) => {}
        Some((offset, _)) => {
            return fault(*offset, "the case is not of version 2, the one that is read");
        }
        None => {}
    }
    for (at, row) in rows(&fields, "bus")? {
        let [number, kind, pd, qd, gs, bs, _, vm, va, _, _, vmax, vmin] = row;
        let (number, kind) = (bus_number(at, number)?, bus_kind(at, kind)?);
        draft.add_bus(at, Bus { number, kind, pd, qd, gs, bs, vm, va, vmin, vmax });
    }
    for (at, [bus, pg, qg, qmax, qmin, vg, _, status]) in rows(&fields, "gen")? {
        let (bus, is_on) = (bus_number(at, bus)?, is_on(at, status)?);
        draft.add_generator(at, Generator { bus, pg, qg, qmin, qmax, vg, is_on });
    }
    for (at, [from, to, r, x, b, rating, _, _, ratio, shift, status]) in rows(&fields, "branch")? {
        let (from, to, is_on) = (bus_number(at, from)?, bus_number(at, to)?, is_on(at, status)?);
        draft.add_branch(at, Branch { from, to, r, x, b, rating, ratio, shift, is_on });
    }
    draft.contents.base_mva = match matrix(&fields, "baseMVA")? {
        (_, Matrix { cells, .. }) if cells.len() == 1 => cells[0],
        (offset, _) => return fault(offset, "baseMVA must be one number"),
    };
    if let Ok((offset, Matrix { rows: 1.., .. })) = matrix(&fields, "dcline") {
        let line = line_at(text, offset);
        draft.contents.warnings.push(format!("line {line}: the DC lines of `dcline` are left out"));
    }
    Ok(draft)
}

fn is_on(offset: usize, status: f64) -> Parsed<bool> {
    if status.is_nan() { fault(offset, "the status is NaN") } else { Ok(status > 0.0) }
}

fn matrix<'a>(fields: &'a Fields, name: &str) -> Parsed<(usize, &'a Matrix)> {
    match fields.get(name) {
        Some((offset, Value::Numbers(matrix))) => Ok((*offset, matrix)),
        Some((offset, _)) => fault(*offset, format!("`{name}` must hold numbers")),
        None => fault(
            None,
            format!("it has no `{name}`, so it is no MATPOWER case; nor is it RAW or CDF"),
        ),
    }
}

/// The first cells of each row of a table, with the row's offset.
fn rows<const N: usize>(
    fields: &Fields,
    name: &str,
) -> Parsed<impl Iterator<Item = (usize, [f64; N])>> {
    let (offset, table) = matrix(fields, name)?;
    if table.rows > 0 && table.columns < N {
        return fault(offset, format!("`{name}` has {} columns, and needs {N}", table.columns));
    }
    Ok((0..table.rows).map(move |row| {
        let cells = std::array::from_fn(|column| table.cells[row * table.columns + column]);
        (table.row_offsets.get(row).copied().unwrap_or(offset), cells)
    }))
}
