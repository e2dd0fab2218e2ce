//! Reading networks. `docs/networks.md` has the rules of each format.

mod changes;
mod dimacs;
mod graphml;
mod lines;
mod matrix_market;
mod osm;
mod queries;
mod speeds;
mod table;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use self::queries::{Queries, Stops};
use super::format::Format;
use super::{Network, Objective, PathOptions, Role, flow};
use crate::error::require;
use crate::io::table::{Rows, split_sheet};
use crate::io::{Table, TableFormat};
use crate::{Error, Result};

/// What the cost of a road stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// Metres in OpenStreetMap, and elsewhere the column `length` or `distance`.
    Distance,
    /// Seconds in OpenStreetMap, and elsewhere the column `travel_time` or `time`.
    Time,
}

/// What a network's file cannot tell about itself. The default reads every value that it has.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    format: TableFormat,
    columns: Vec<(Role, String)>,
    label_key: Option<String>,
    coordinates: Option<PathBuf>,
    cost: Option<Measure>,
    speeds: Option<PathBuf>,
    purpose: Purpose,
}

#[derive(Clone, Copy, Debug, Default)]
enum Purpose {
    #[default]
    Any,
    Paths(PathOptions),
    Routes,
    Flow,
}

impl ReadOptions {
    /// The encoding of any text, and how a table is spelled.
    pub fn format(self, format: TableFormat) -> Self {
        Self { format, ..self }
    }

    /// Names the column of a table, or the edge key of GraphML, that has a role.
    pub fn column(mut self, role: Role, name: &str) -> Self {
        self.columns.retain(|(other, _)| *other != role);
        self.columns.push((role, name.trim().into()));
        self
    }

    /// Takes the labels of GraphML from a node key, in place of the ids. igraph's is `name`.
    pub fn label_key(self, name: &str) -> Self {
        Self { label_key: Some(name.trim().into()), ..self }
    }

    /// Takes the nodes' places from a DIMACS `.co` file.
    pub fn coordinates(self, file: impl Into<PathBuf>) -> Self {
        Self { coordinates: Some(file.into()), ..self }
    }

    /// Says what the costs stand for, in place of naming their column. OpenStreetMap's default is the distance.
    pub fn cost(self, measure: Measure) -> Self {
        Self { cost: Some(measure), ..self }
    }

    /// For times in OpenStreetMap: a table of `highway` and `speed_kmh`, for ways with no `maxspeed`.
    pub fn speeds(self, file: impl Into<PathBuf>) -> Self {
        Self { speeds: Some(file.into()), ..self }
    }

    /// Reads only the values that such a search uses, and refuses at its line any that it cannot.
    pub fn for_paths(self, options: PathOptions) -> Self {
        Self { purpose: Purpose::Paths(options), ..self }
    }

    /// The same for a router, which needs costs.
    pub fn for_routes(self) -> Self {
        Self { purpose: Purpose::Routes, ..self }
    }

    /// The same for a flow, which needs capacities and may have gains.
    pub fn for_flow(self) -> Self {
        Self { purpose: Purpose::Flow, ..self }
    }

    fn named(&self, role: Role) -> Option<&str> {
        self.columns.iter().find(|(other, _)| *other == role).map(|(_, name)| name.as_str())
    }

    /// The names to look for, best first.
    fn names(&self, role: Role) -> Vec<&str> {
        match (self.named(role), self.cost.filter(|_| role == Role::Cost)) {
            (Some(name), _) => vec![name],
            (None, Some(Measure::Distance)) => vec!["length", "distance"],
            (None, Some(Measure::Time)) => vec!["travel_time", "time"],
            (None, None) => role.names().into(),
        }
    }

    /// The values to read if they are there.
    fn wanted(&self) -> Vec<Role> {
        match self.purpose {
            Purpose::Any => Role::VALUES.into(),
            Purpose::Paths(options) => vec![options.objective.role()],
            Purpose::Routes => vec![Role::Cost],
            Purpose::Flow => vec![Role::Capacity, Role::Gain],
        }
    }

    /// The value without which the purpose cannot be served.
    fn essential(&self) -> Option<Role> {
        match self.purpose {
            Purpose::Any => None,
            Purpose::Paths(options) => Some(options.objective.role()),
            Purpose::Routes => Some(Role::Cost),
            Purpose::Flow => Some(Role::Capacity),
        }
    }

    /// Whether a role that is wanted has to be there.
    fn needs(&self, role: Role) -> bool {
        self.essential() == Some(role)
            || self.named(role).is_some()
            || role == Role::Cost && self.cost.is_some()
            || !Role::VALUES.contains(&role)
    }

    /// Why a value is refused. The words complete "the number".
    fn fault(&self, role: Role, value: f64) -> Option<&'static str> {
        role.fault(value).or_else(|| match self.purpose {
            Purpose::Paths(options) => options.fault(value),
            Purpose::Flow if role == Role::Gain => flow::gain_fault(value),
            _ => None,
        })
    }

    /// What is said of a role that is needed, and has no column or key.
    fn missing(&self, role: Role, kind: &str) -> String {
        let names: Vec<String> = self.names(role).iter().map(|name| format!("{name:?}")).collect();
        let other_objective = match self.purpose {
            Purpose::Paths(paths) if role == Role::Cost && paths.objective == Objective::Cost => {
                ", or for gains give --objective loss"
            }
            _ => "",
        };
        format!(
            "no {kind} is called {}; name one with --columns {role}=NAME{other_objective}",
            names.join(" or ")
        )
    }

    /// Adds the file's name to a failure, or any coordinates to the network.
    fn complete(&self, file: &Path, network: Result<Network>) -> Result<Network> {
        let mut network = network.map_err(|error| match error {
            Error::Invalid(cause) => Error::in_file(file, cause),
            other => other,
        })?;
        if let Some(file) = &self.coordinates {
            dimacs::read_places(file, self, &mut network)?;
        }
        Ok(network)
    }

    /// Refuses an option that a format has no use for.
    fn check(&self, format: Format) -> Result<()> {
        require!(
            self.label_key.is_none() || format == Format::GraphMl,
            "--label-key is only for GraphML"
        );
        require!(
            self.speeds.is_none() || format == Format::Osm && self.cost == Some(Measure::Time),
            "--speeds is only for OpenStreetMap, with --cost time"
        );
        if self.cost.is_some() {
            require!(
                self.named(Role::Cost).is_none(),
                "give --cost or --columns cost=NAME, not both"
            );
            require!(
                self.wanted().contains(&Role::Cost),
                "--cost is given, but no costs are in use"
            );
            require!(
                matches!(format, Format::Csv | Format::Tsv | Format::GraphMl | Format::Osm),
                "this format has one cost for each arc, so --cost has nothing to choose from"
            );
        }
        Ok(())
    }

    /// Checks that these options suit a format with one value and no names for it.
    fn check_fixed(&self, file: &Path, role: Role) -> Result<()> {
        let cause = match self.essential() {
            _ if !self.columns.is_empty() => "--columns is only for tables and GraphML".into(),
            Some(wanted) if wanted != role => {
                format!(
                    "this format gives each arc a {role}, but no {wanted}; use a table or GraphML"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::in_file(file, cause))
    }
}

impl Network {
    /// Reads a table (`.csv`, `.tsv`, `.txt`, `.xlsx`, or a name with no extension), DIMACS (`.gr`, `.max`),
    /// Matrix Market (`.mtx`), GraphML (`.graphml`) or OpenStreetMap (`.pbf`). Any of them may be gzipped,
    /// with `.gz` added.
    pub fn read(file: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let file = file.as_ref();
        let name = split_sheet(file).0.to_string_lossy().to_ascii_lowercase();
        let extension = Path::new(name.trim_end_matches(".gz")).extension();
        let is_table = extension.is_none_or(|it| it == "xlsx");
        let Some(format) = is_table.then_some(Format::Csv).or(Format::of(file).0) else {
            let cause = "a network's name must end in .csv, .tsv, .txt, .xlsx, .gr, .max, .mtx, .graphml or \
                 .pbf, and perhaps .gz";
            return Err(Error::in_file(file, cause));
        };
        let network = options.check(format).and_then(|()| match format {
            Format::Csv | Format::Tsv => table::read(&Table::read(file, &options.format)?, options),
            Format::DimacsCosts => dimacs::read(file, options, "sp", Role::Cost),
            Format::DimacsCapacities => dimacs::read(file, options, "max", Role::Capacity),
            Format::MatrixMarket => matrix_market::read(file, options),
            Format::GraphMl => graphml::read(file, options),
            Format::Osm => osm::read(file, options),
        });
        options.complete(file, network)
    }
}

impl Rows {
    /// The columns that a network needs of these, so that no others are fetched.
    pub fn network_columns(self, options: &ReadOptions) -> Result<Vec<usize>> {
        let columns = table::find_columns(&self.into_table(&options.format), options)?;
        let mut columns: Vec<usize> = columns.into_iter().map(|(_, column)| column).collect();
        columns.sort_unstable();
        columns.dedup();
        Ok(columns)
    }

    /// As [`Network::read`] takes a table.
    pub fn into_network(self, options: &ReadOptions) -> Result<Network> {
        options.check(Format::Csv)?;
        let table = self.into_table(&options.format);
        options.complete(table.file(), table::read(&table, options))
    }

    /// As [`Queries::read`] takes a table.
    pub fn into_queries(self, format: TableFormat, network: &Network) -> Result<Queries> {
        Queries::of_table(self.into_table(&format), network)
    }
}

/// A value as DIMACS, Matrix Market and GraphML write it. The error is a whole cause.
fn parse_value(text: &str, role: Role, options: &ReadOptions) -> Result<f64, String> {
    let value = text.parse().unwrap_or(f64::NAN);
    match options.fault(role, value) {
        None => Ok(value),
        Some(fault) => Err(format!("the {role} {} {fault}", crate::io::text::quote(text))),
    }
}
