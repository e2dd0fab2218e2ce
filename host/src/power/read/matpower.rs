//! MATPOWER cases: what the tables mean, once the program has made them.

use super::matlab::{self, Constants, Fields, Matrix, Value};
use super::{Draft, Parsed, bus_kind, bus_number, fault};
use crate::io::text::line_at;
use crate::power::write::{self, GENERATOR_COLUMNS, Unused};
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
    for (at, row, _) in rows(&fields, "bus")? {
        let [number, kind, pd, qd, gs, bs, area, vm, va, base_kv, zone, vmax, vmin] = row;
        let (number, kind) = (bus_number(at, number)?, bus_kind(at, kind)?);
        let (area, zone) = (area as u32, zone as u32);
        draft.add_bus(
            at,
            Bus { number, kind, pd, qd, gs, bs, vm, va, vmin, vmax, base_kv, area, zone },
        );
    }
    let mut unused = Unused { fields: other_fields(text, &fields), ..Unused::default() };
    for (at, [bus, pg, qg, qmax, qmin, vg, base, status], rest) in rows(&fields, "gen")? {
        let (bus, is_on) = (bus_number(at, bus)?, is_on(at, status)?);
        let [pmax, pmin] = *rest.first_chunk().unwrap_or(&[f64::INFINITY, f64::NEG_INFINITY]);
        draft.add_generator(at, Generator { bus, pg, qg, qmin, qmax, vg, pmin, pmax, is_on });
        let later = rest.iter().skip(2).take(GENERATOR_COLUMNS - 10);
        unused.generators.push((base, later.copied().collect()));
    }
    for (at, row, rest) in rows(&fields, "branch")? {
        let [from, to, r, x, b, ratings @ .., ratio, shift, status]: [f64; 11] = row;
        let (from, to, is_on) = (bus_number(at, from)?, bus_number(at, to)?, is_on(at, status)?);
        draft.add_branch(at, Branch { from, to, r, x, b, ratings, ratio, shift, is_on });
        unused.angles.extend(rest.first_chunk::<2>());
    }
    draft.contents.unused = unused;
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

/// In the file's order.
fn other_fields(text: &str, fields: &Fields) -> Vec<(String, String)> {
    let is_used = |name: &str| ["version", "baseMVA", "bus", "gen", "branch"].contains(&name);
    let mut others: Vec<_> = fields.iter().filter(|(name, _)| !is_used(name)).collect();
    others.sort_by_key(|(_, (offset, _))| offset);
    let spell = |value: &Value| match value {
        Value::Numbers(it) => write::matrix(it.cells.chunks(it.columns.max(1))),
        Value::Text(it) => format!("'{}'", it.replace("''", "'").replace('\'', "''")),
        Value::Other(place) => text[place.clone()].into(),
    };
    others.into_iter().map(|(name, (_, value))| (name.to_string(), spell(value))).collect()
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

/// Each row of a table: its offset, its first cells, and the rest.
fn rows<'a, const N: usize>(
    fields: &'a Fields,
    name: &str,
) -> Parsed<impl Iterator<Item = (usize, [f64; N], &'a [f64])>> {
    let (offset, table) = matrix(fields, name)?;
    if table.rows > 0 && table.columns < N {
        return fault(offset, format!("`{name}` has {} columns, and needs {N}", table.columns));
    }
    Ok((0..table.rows).map(move |row| {
        let cells = &table.cells[row * table.columns..][..table.columns];
        let offset = table.row_offsets.get(row).copied().unwrap_or(offset);
        (offset, std::array::from_fn(|column| cells[column]), &cells[N..])
    }))
}
