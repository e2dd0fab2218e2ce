//! A table with a row for each arc.

use ferrowarp_kernels::networks::NO_NODE;

use super::ReadOptions;
use crate::Result;
use crate::io::{Row, Table};
use crate::networks::labels::{Labels, Names, Texts};
use crate::networks::network::{Arcs, check_size};
use crate::networks::{Network, Role};

/// A run of rows. Their labels are looked up in parallel, and only those that are not known yet wait
/// for the merge, which numbers them in order.
#[derive(Default)]
struct Piece {
    arcs: Arcs,
    /// The tail's and then the head's, for each arc.
    labels: Texts,
}

impl Piece {
    #[inline]
    fn add_label(&mut self, row: Row, column: usize) -> Result<u32> {
        Ok(self.labels.push(label_in(row, column)?))
    }

    fn look_up(&mut self, known: &Names) {
        self.arcs.ends_mut().zip(known.find_all(&self.labels)).for_each(|(end, node)| *end = node);
    }

    fn merge_into(mut self, names: &mut Names, arcs: &mut Arcs) -> Result<()> {
        for (label, end) in (0..).zip(self.arcs.ends_mut()).filter(|(_, end)| **end == NO_NODE) {
            *end = names.add(self.labels.get(label));
        }
        arcs.append(&self.arcs);
        check_size(names.len(), arcs.len())
    }
}

/// The tail's column, the head's, and then those of the values that are wanted.
pub fn find_columns(table: &Table, options: &ReadOptions) -> Result<Vec<(Role, usize)>> {
    let mut columns = Vec::new();
    for role in [Role::From, Role::To].into_iter().chain(options.wanted()) {
        match table.find_any(&options.names(role))? {
            Some(column) => columns.push((role, column)),
            None if options.needs(role) => {
                return Err(table.header_error(&options.missing(role, "column")));
            }
            None => {}
        }
    }
    if columns[0].1 == columns[1].1 {
        return Err(table.header_error("from and to are one column; name both with --columns"));
    }
    Ok(columns)
}

pub fn read(table: &Table, options: &ReadOptions) -> Result<Network> {
    let columns = find_columns(table, options)?;
    let (ends, values) = columns.split_at(2);
    let add_row = |piece: &mut Piece, row: Row| {
        let (tail, head) = (piece.add_label(row, ends[0].1)?, piece.add_label(row, ends[1].1)?);
        piece.arcs.push(tail, head);
        for &(role, column) in values {
            let value = value_in(row, role, column)?;
            match options.fault(role, value) {
                None => piece.arcs.push_value(role, value),
                Some(fault) => return row.refuse(column, fault),
            }
        }
        Ok(())
    };
    let mut whole = Default::default();
    table.fold_rows(
        &mut whole,
        add_row,
        |piece, (names, _)| piece.look_up(names),
        |(names, arcs), piece| piece.merge_into(names, arcs),
    )?;
    let (names, arcs) = whole;
    Network::of(Labels::Named(names), arcs, values.iter().map(|(role, _)| *role).collect())
}

#[inline]
pub fn label_in<'a>(row: Row<'a>, column: usize) -> Result<&'a str> {
    match row.text(column)? {
        "" => row.refuse(column, "names no node; fill it in, or delete the row"),
        label => Ok(label),
    }
}

fn value_in(row: Row, role: Role, column: usize) -> Result<f64> {
    let is_unlimited = |cell: &str| cell.is_empty() || cell.parse() == Ok(f64::INFINITY);
    if role == Role::Capacity && is_unlimited(row.text(column)?) {
        return Ok(f64::INFINITY);
    }
    row.required_number(column)
}
