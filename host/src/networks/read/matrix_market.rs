//! A square sparse matrix, whose entries are the costs of arcs.

use std::path::Path;

use super::ReadOptions;
use super::lines::{Line, Lines};
use crate::Result;
use crate::networks::network::Arcs;
use crate::networks::{Network, Role};

const BANNER: &str = "%%MatrixMarket matrix coordinate real|integer|pattern general|symmetric";
const SIZE: &str = "ROWS COLUMNS ENTRIES";

pub fn read(file: &Path, options: &ReadOptions) -> Result<Network> {
    options.check_fixed(file, Role::Cost)?;
    let lines = Lines::read(file, options, '%')?;
    let mut banner = lines.first()?;
    let words = banner.rest::<5>(BANNER)?.map(str::to_ascii_lowercase);
    let [
        "%%matrixmarket" | "%matrixmarket",
        "matrix",
        "coordinate",
        field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
        symmetry @ ("general" | "symmetric"),
    ] = words.each_ref().map(String::as_str)
    else {
        return Err(banner.error(format!(
            "a network's first line is `{BANNER}`; save it as a sparse, general matrix"
        )));
    };
    let mut header = lines.header(SIZE)?;
    let [rows, columns, entries] = header.rest(SIZE)?;
    let size = header.size([rows, entries], SIZE)?;
    if columns.parse() != Ok(size.nodes) {
        return Err(
            header.error(format!("the matrix is {rows} by {columns}, but a network's is square"))
        );
    }

    let add_line = |arcs: &mut Arcs, mut line: Line| {
        let [tail, head, cost] = match field {
            "pattern" => line.rest("ROW COLUMN").map(|[row, column]| [row, column, "1"])?,
            _ => line.rest("ROW COLUMN VALUE")?,
        };
        arcs.push(line.node(tail, size.nodes)?, line.node(head, size.nodes)?);
        arcs.push_value(Role::Cost, line.value(cost, Role::Cost, options)?);
        Ok(())
    };
    let mut arcs = Arcs::default();
    lines.fold_after(&header, &mut arcs, add_line, |arcs, piece| {
        arcs.append(&piece);
        Ok(())
    })?;
    size.check(&header, arcs.len())?;
    if symmetry == "symmetric" {
        for arc in 0..arcs.len() {
            if arcs.tails[arc] != arcs.heads[arc] {
                arcs.push_twin(arc);
            }
        }
    }
    size.network(arcs, Role::Cost)
}
