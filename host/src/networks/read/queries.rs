//! What a router is asked: a table of queries, or a list of stops. Either gives labels or places.

use std::path::Path;
use std::sync::OnceLock;

use super::table::label_in;
use crate::io::csv_writer::unguard;
use crate::io::table::Source;
use crate::io::text::{self, LINE_ENDS};
use crate::io::{Row, Table, TableFormat};
use crate::networks::places::is_on_globe;
use crate::networks::{Network, Role, Snapper};
use crate::{Error, Result};

/// The names of the two columns of a place. The last pair is in the network's own units.
const AXES: [[&str; 2]; 4] =
    [["lon", "lat"], ["lng", "lat"], ["longitude", "latitude"], ["x", "y"]];
/// The names of a column that says what a stop is called.
const NAMES: [&str; 3] = ["name", "id", "label"];

/// Nodes that a file gives, by their labels or by places near them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stops {
    nodes: Vec<u32>,
    /// These two have an item for each node, or none.
    snap_distances: Vec<f64>,
    names: Vec<String>,
    snapped_among: Option<usize>,
}

impl Stops {
    /// Reads a label from each line, or else a table of places with the columns `lon` and `lat`, or `x` and `y`.
    pub fn read(file: impl AsRef<Path>, network: &Network, format: TableFormat) -> Result<Self> {
        let (file, source) = (file.as_ref(), Source::read(file.as_ref(), &format)?);
        let no_labels = match Self::of_labels(file, source.text(), network) {
            Ok(stops) if stops.nodes.is_empty() => {
                return Err(Error::in_file(file, "the file is empty"));
            }
            Ok(stops) => return Ok(stops),
            Err(error) => error,
        };
        let (table, snapper) = (source.into_table(&format)?, OnceLock::new());
        let prefixes = [""].iter().chain(Role::From.names()).chain(Role::To.names());
        let Some(end) = End::of_place(&table, prefixes, network, &snapper)? else {
            return Err(no_labels);
        };
        let (name, mut stops) = (table.find_any(&NAMES)?, Self::default());
        table.for_each_row(|row| {
            stops.names.extend(name.map(|name| row.text(name)).transpose()?.map(String::from));
            end.add_to(&mut stops, row, network)
        })?;
        if stops.nodes.is_empty() {
            Err(table.header_error("no place follows the header"))
        } else {
            Ok(stops)
        }
    }

    fn of_labels(file: &Path, text: &str, network: &Network) -> Result<Self> {
        const ADVICE: &str =
            "give one label a line and no header, or a table with the columns lon and lat";
        let node = |line: &str| {
            let as_saved = || network.node(unguard(&unquoted(line.trim())));
            let node = text::check_decoded(line).and_then(|line| {
                network
                    .node(line)
                    .or_else(|_| as_saved())
                    .map_err(|cause| format!("{cause}; {ADVICE}"))
            });
            node.map_err(|cause| {
                text::error_at(file, text, line.as_ptr().addr() - text.as_ptr().addr(), cause)
            })
        };
        let lines = text.split(LINE_ENDS).filter(|line| !unquoted(line.trim()).is_empty());
        Ok(Self { nodes: lines.map(node).collect::<Result<_>>()?, ..Self::default() })
    }

    /// The nodes, in the file's order.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// If they were given as places: [how far](crate::networks::Snap::distance) each node is from its place.
    pub fn snap_distances(&self) -> Option<&[f64]> {
        Some(&self.snap_distances[..]).filter(|it| !it.is_empty())
    }

    /// And [how many nodes](Snapper::node_count) those were chosen among.
    pub fn snapped_among(&self) -> Option<usize> {
        self.snapped_among
    }

    /// What a table of places calls them, in a column `name`, `id` or `label`.
    pub fn names(&self) -> Option<&[String]> {
        Some(&self.names[..]).filter(|it| !it.is_empty())
    }

    fn append(&mut self, more: Self) {
        self.snapped_among = self.snapped_among.or(more.snapped_among);
        self.nodes.extend(more.nodes);
        self.snap_distances.extend(more.snap_distances);
    }
}

/// A line without the quotes that a spreadsheet puts round a cell.
fn unquoted(line: &str) -> String {
    line.strip_prefix('"')
        .and_then(|it| it.strip_suffix('"'))
        .map_or(line.into(), |it| it.replace("\"\"", "\""))
}

/// A table with a source and a target in each row.
#[derive(Debug)]
pub struct Queries {
    table: Table,
    /// The columns that hold labels.
    label_columns: Vec<usize>,
    ends: [Stops; 2],
}

impl Queries {
    /// Each end is a label in the column `from` or `to`, or else a place in `from_lon` and `from_lat`,
    /// or `to_lon` and `to_lat`.
    pub fn read(file: impl AsRef<Path>, network: &Network, format: TableFormat) -> Result<Self> {
        Self::of_table(Table::read(file.as_ref(), &format)?, network)
    }

    pub(super) fn of_table(table: Table, network: &Network) -> Result<Self> {
        let snapper = OnceLock::new();
        let end = |role| End::of_role(&table, role, network, &snapper);
        let (columns, mut ends) = ([end(Role::From)?, end(Role::To)?], <[Stops; 2]>::default());
        table.fold_rows(
            &mut ends,
            |piece: &mut [Stops; 2], row| {
                columns
                    .iter()
                    .zip(piece)
                    .try_for_each(|(end, stops)| end.add_to(stops, row, network))
            },
            |_, _| {},
            |ends, piece| {
                ends.iter_mut().zip(piece).for_each(|(stops, more)| stops.append(more));
                Ok(())
            },
        )?;
        let label_column = |end| if let End::Label(column, _) = end { Some(column) } else { None };
        Ok(Self {
            label_columns: columns.into_iter().filter_map(label_column).collect(),
            table,
            ends,
        })
    }

    /// The source and the target of each row, for a [`Router`](crate::networks::Router).
    pub fn pairs(&self) -> Vec<[u32; 2]> {
        self.sources()
            .nodes
            .iter()
            .zip(&self.targets().nodes)
            .map(|(&from, &to)| [from, to])
            .collect()
    }

    /// How much travels in each row, if there is a column `demand`. Each is from 0 to 1e100.
    pub fn demands(&self) -> Result<Option<Vec<f64>>> {
        let Some(column) = self.table.find("demand")? else { return Ok(None) };
        let add = |piece: &mut Vec<f64>, row: Row| match row.required_number(column)? {
            demand @ 0.0..=1e100 => {
                piece.push(demand);
                Ok(())
            }
            _ => row.refuse(column, "is not from 0 to 1e100"),
        };
        let merge = |all: &mut Vec<f64>, piece| {
            all.extend(piece);
            Ok(())
        };
        let mut demands = Vec::new();
        self.table.fold_rows(&mut demands, add, |_, _| {}, merge)?;
        Ok(Some(demands))
    }

    /// Where each row starts.
    pub fn sources(&self) -> &Stops {
        &self.ends[0]
    }

    /// Where each row ends.
    pub fn targets(&self) -> &Stops {
        &self.ends[1]
    }

    /// The names of its columns, and then these, numbered if they are taken.
    pub fn header_with(&self, added: &[&str]) -> Result<Vec<String>> {
        self.table.header_with(added)
    }

    /// Visits the index and the cells of each query. Numbers have decimal points.
    pub fn for_each_row(
        &self,
        visit: &mut dyn FnMut(usize, Vec<String>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = 0;
        self.table.for_each_row(|row| {
            rows += 1;
            let cell = |column| match self.label_columns.contains(&column) {
                true => row.text(column).map(String::from),
                false => row.portable_text(column),
            };
            visit(rows - 1, (0..self.table.width()).map(cell).collect::<Result<_>>()?)
        })
    }
}

/// The column that is called like `from_lon` or `From Lon`, or with no prefix `lon`.
fn find_axis(table: &Table, prefix: &str, axis: &str) -> Result<Option<usize>> {
    table.find(format!("{prefix}_{axis}").trim_start_matches('_'))
}

/// Where a table has a stop.
#[derive(Clone, Copy)]
enum End<'a> {
    /// With advice for a label that is unknown.
    Label(usize, &'static str),
    Place([usize; 2], &'a Snapper),
}

impl<'a> End<'a> {
    /// The column of labels for one end of a query, or else those of a place.
    fn of_role(
        table: &Table,
        role: Role,
        network: &Network,
        snapper: &'a OnceLock<Snapper>,
    ) -> Result<Self> {
        let names = role.names();
        if let Some(column) = table.find_any(names)? {
            let has_place =
                AXES.iter().any(|[x, _]| matches!(find_axis(table, names[0], x), Ok(Some(_))));
            let advice = if has_place { "; to go by the places, rename this column" } else { "" };
            return Ok(Self::Label(column, advice));
        }
        Self::of_place(table, names, network, snapper)?.ok_or_else(|| {
            table.header_error(&format!(
                "no column is called \"{role}\" or \"{}\", and no two are \"{role}_lon\" and \"{role}_lat\"",
                names[1]
            ))
        })
    }

    /// The columns of a place whose names start in one of these ways, if there are any.
    fn of_place(
        table: &Table,
        prefixes: impl IntoIterator<Item = &'a &'a str>,
        network: &Network,
        snapper: &'a OnceLock<Snapper>,
    ) -> Result<Option<Self>> {
        let is_projected = network.places().is_some_and(|places| !places.iter().all(is_on_globe));
        for prefix in prefixes {
            let find = |axis| find_axis(table, prefix, axis);
            let mut found = Vec::new();
            for [x, y] in AXES {
                found.extend(
                    find(x)?.zip(find(y)?).map(|columns| (x == "x", <[_; 2]>::from(columns))),
                );
            }
            let columns = match (is_projected, &found[..]) {
                (_, []) => continue,
                (false, [(_, columns), ..]) | (true, [.., (true, columns)]) => *columns,
                (true, _) => {
                    let cause =
                        "the network's coordinates are not degrees; give places as its own x and y";
                    return Err(table.header_error(cause));
                }
            };
            if snapper.get().is_none() {
                let new = Snapper::new(network).map_err(|cause| {
                    table.header().error(format!("these are places, but {cause}"))
                })?;
                snapper.get_or_init(|| new);
            }
            return Ok(snapper.get().map(|snapper| Self::Place(columns, snapper)));
        }
        Ok(None)
    }

    fn add_to(self, stops: &mut Stops, row: Row, network: &Network) -> Result<()> {
        let node = match self {
            Self::Label(column, advice) => network
                .node(label_in(row, column)?)
                .map_err(|cause| row.error(format!("{cause}{advice}")))?,
            Self::Place([x, y], snapper) => {
                let snap = snapper
                    .snap([row.required_number(x)?, row.required_number(y)?])
                    .map_err(|cause| row.error(cause))?;
                stops.snap_distances.push(snap.distance);
                stops.snapped_among = Some(snapper.node_count());
                snap.node
            }
        };
        stops.nodes.push(node);
        Ok(())
    }
}
