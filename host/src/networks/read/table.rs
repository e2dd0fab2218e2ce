//! A table with a row for each arc.

use std::path::Path;

use super::ReadOptions;
use crate::Result;
use crate::io::{Row, Table};
use crate::networks::labels::{Labels, Names, Texts};
use crate::networks::network::{Arcs, check_size};
use crate::networks::{Network, Role};

/// Marks the end of an arc that is a number in [`Piece::new_labels`]. No node has this bit.
const IS_NEW: u32 = 1 << 31;

/// A run of rows. Labels are looked up in parallel, and only those not known yet wait for the merge,
/// which numbers them in order.
#[derive(Default)]
struct Piece {
    arcs: Arcs,
    new_labels: Texts,
}

impl Piece {
    fn end(&mut self, known: &Names, row: Row, column: usize) -> Result<u32> {
        match row.text(column)? {
            "" => row.refuse(column, "names no node; fill it in, or delete the row"),
            label => Ok(known.find(label).unwrap_or_else(|| IS_NEW | self.new_labels.push(label))),
        }
    }

    fn merge_into(mut self, names: &mut Names, arcs: &mut Arcs) -> Result<()> {
        let ends = self.arcs.tails.iter_mut().zip(&mut self.arcs.heads).flat_map(<[_; 2]>::from);
        for end in ends.filter(|end| **end & IS_NEW != 0) {
            *end = names.add(self.new_labels.get(*end & !IS_NEW));
        }
        arcs.append(&self.arcs);
        check_size(names.len(), arcs.len())
    }
}

pub fn read(file: &Path, options: &ReadOptions) -> Result<Network> {
    let table = Table::read(file, options.format)?;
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
    let (ends, values) = columns.split_at(2);

    let add_row = |(names, _): &(Names, Arcs), piece: &mut Piece, row: Row| {
        let (tail, head) = (piece.end(names, row, ends[0].1)?, piece.end(names, row, ends[1].1)?);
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
    table.fold_rows(&mut whole, add_row, |(names, arcs), piece| piece.merge_into(names, arcs))?;
    let (names, arcs) = whole;
    Network::of(Labels::Named(names), arcs, values.iter().map(|(role, _)| *role).collect())
}

fn value_in(row: Row, role: Role, column: usize) -> Result<f64> {
    let is_unlimited = |cell: &str| cell.is_empty() || cell.parse() == Ok(f64::INFINITY);
    if role == Role::Capacity && is_unlimited(row.text(column)?) {
        return Ok(f64::INFINITY);
    }
    row.required_number(column)
}
