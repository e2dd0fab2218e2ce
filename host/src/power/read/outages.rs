//! Tables of outages, each of which may take out several branches and generators.

use std::path::Path;

use hashbrown::HashMap;

use super::scenarios::{is_input, refuse_unnamed};
use super::{index_from_one, whole};
use crate::io::text::quote;
use crate::io::{Row, Table, TableFormat};
use crate::power::{Case, Scenario};
use crate::{Error, Result};

/// The names that each column may have.
const COLUMNS: [&[&str]; 5] =
    [&["name"], &["branch", "branches"], &["generator", "generators"], &["from_bus"], &["to_bus"]];

impl Scenario {
    /// Reads a table of outages. `branch` and `generator` hold one or more rows of the case, from 1.
    /// `from_bus` and `to_bus` name every branch between two buses, or else check `branch`. Rows with one `name` are one outage.
    pub fn read_outages(
        file: impl AsRef<Path>,
        case: &Case,
        format: TableFormat,
    ) -> Result<Vec<Self>> {
        let table = Table::read(file.as_ref(), &format)?;
        let [name, branch, generator, from, to] = find_columns(&table)?;
        let mut between = HashMap::<_, Vec<usize>>::new();
        for (index, it) in case.branches().iter().enumerate() {
            between.entry((it.from.min(it.to), it.from.max(it.to))).or_default().push(index);
        }
        let (mut outages, mut places) = (Vec::<Self>::new(), HashMap::<String, usize>::new());
        let mut has_names = false;
        table.for_each_row(|row| {
            refuse_unnamed(&table, row)?;
            let mut branches = indices(row, branch, "branch", case.branches().len())?;
            let generators = indices(row, generator, "generator", case.generators().len())?;
            if let Some([a, b]) = ends(row, [from, to])? {
                let lacking = || row.error(format!("no branch joins buses {a} and {b}"));
                let circuits = between.get(&(a.min(b), a.max(b))).ok_or_else(lacking)?;
                if let Some(other) = branches.iter().find(|it| !circuits.contains(it)) {
                    return Err(
                        row.error(format!("branch {} does not join buses {a} and {b}", other + 1))
                    );
                }
                if branches.is_empty() {
                    branches.clone_from(circuits);
                }
            }
            if branches.is_empty() && generators.is_empty() {
                return Err(row.error("this row names no branch and no generator"));
            }
            let name = name.map(|it| row.text(it)).transpose()?.filter(|it| !it.is_empty());
            // A spreadsheet's merged cell is saved as a name, and blanks below it.
            if name.is_none() && has_names {
                return Err(row.error(
                    "this row has no name, but one above has; repeat that, or give it its own",
                ));
            }
            has_names |= name.is_some();
            let name = name.map_or_else(|| describe(&branches, &generators), String::from);
            let place = *places.entry_ref(&name).or_insert(outages.len());
            if place == outages.len() {
                outages.push(Self::default().name(name));
            }
            outages[place].branches_out.extend(branches);
            outages[place].generators_out.extend(generators);
            Ok(())
        })?;
        if outages.is_empty() {
            return Err(Error::in_file(table.file(), "there is no outage below the header"));
        }
        Ok(outages)
    }
}

fn describe(branches: &[usize], generators: &[usize]) -> String {
    let branches = branches.iter().map(|it| format!("branch {}", it + 1));
    let generators = generators.iter().map(|it| format!("generator {}", it + 1));
    branches.chain(generators).collect::<Vec<_>>().join(" + ")
}

fn find_columns(table: &Table) -> Result<[Option<usize>; 5]> {
    let mut found = [None; 5];
    for (column, names) in found.iter_mut().zip(COLUMNS) {
        *column = table.find_any(names)?;
    }
    let is_other = |it: &usize| !found.contains(&Some(*it)) && is_input(table, *it);
    match (0..table.width()).find(is_other) {
        Some(other) => Err(table.header_error(&format!(
            "the column {} is none of name, branch, generator, from_bus, to_bus and note, or is there twice",
            quote(table.name(other))
        ))),
        None => Ok(found),
    }
}

/// The rows that a cell lists, from 0.
fn indices(row: Row, column: Option<usize>, noun: &str, count: usize) -> Result<Vec<usize>> {
    let Some(column) = column else { return Ok(Vec::new()) };
    let index = |word: &str| match word.parse().ok().and_then(|it| index_from_one(it, count)) {
        Some(index) => Ok(index),
        None => {
            row.refuse(column, &format!("should list rows of the {noun} table, from 1 to {count}"))
        }
    };
    let cell = row.text(column)?;
    if cell.contains('-') {
        return row.refuse(
            column,
            "could be a range or two buses; list each row, or use from_bus and to_bus",
        );
    }
    // A spreadsheet may write one number as `1E+00`.
    let is_one = cell.parse::<f64>().is_ok();
    let words = cell.split(|it: char| !is_one && (it.is_whitespace() || ",;+".contains(it)));
    words.filter(|it| !it.is_empty()).map(index).collect()
}

fn ends(row: Row, columns: [Option<usize>; 2]) -> Result<Option<[u32; 2]>> {
    let bus = |column: Option<usize>| match column {
        Some(column) if !row.is(column, "") => match whole(row.required_number(column)?) {
            None => row.refuse(column, "is no bus number"),
            number => Ok(number),
        },
        _ => Ok(None),
    };
    match [bus(columns[0])?, bus(columns[1])?] {
        [Some(from), Some(to)] => Ok(Some([from, to])),
        [None, None] => Ok(None),
        _ => Err(row.error("a branch needs both from_bus and to_bus")),
    }
}
