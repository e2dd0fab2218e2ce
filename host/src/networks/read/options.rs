//! What a network's file cannot tell about itself.

use std::path::{Path, PathBuf};

use super::dimacs;
use crate::error::require;
use crate::io::TableFormat;
use crate::networks::format::Format;
use crate::networks::{Network, Objective, PathOptions, Role, flow};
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

/// What a network's file cannot tell about itself. The default reads each cost, gain and
/// capacity that the file has.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub(super) format: TableFormat,
    columns: Vec<(Role, String)>,
    pub(super) label_key: Option<String>,
    coordinates: Option<PathBuf>,
    pub(super) cost: Option<Measure>,
    pub(super) speeds: Option<PathBuf>,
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
    /// The readers find the format here.
    pub(super) fn with_format(&self, format: TableFormat) -> Self {
        Self { format, ..self.clone() }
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

    pub(super) fn named(&self, role: Role) -> Option<&str> {
        self.columns.iter().find(|(other, _)| *other == role).map(|(_, name)| name.as_str())
    }

    /// The names to look for, best first.
    pub(super) fn names(&self, role: Role) -> Vec<&str> {
        match (self.named(role), self.cost.filter(|_| role == Role::Cost)) {
            (Some(name), _) => vec![name],
            (None, Some(Measure::Distance)) => vec!["length", "distance"],
            (None, Some(Measure::Time)) => vec!["travel_time", "time"],
            (None, None) => role.names().into(),
        }
    }

    /// The values to read if they are there.
    pub(super) fn wanted(&self) -> Vec<Role> {
        match self.purpose {
            Purpose::Any => Role::VALUES.into(),
            Purpose::Paths(options) => vec![options.objective.role()],
            Purpose::Routes => vec![Role::Cost],
            Purpose::Flow => vec![Role::Capacity, Role::Gain],
        }
    }

    /// The value without which the purpose cannot be served.
    pub(super) fn essential(&self) -> Option<Role> {
        match self.purpose {
            Purpose::Any => None,
            Purpose::Paths(options) => Some(options.objective.role()),
            Purpose::Routes => Some(Role::Cost),
            Purpose::Flow => Some(Role::Capacity),
        }
    }

    /// Whether a role that is wanted has to be there.
    pub(super) fn needs(&self, role: Role) -> bool {
        self.essential() == Some(role)
            || self.named(role).is_some()
            || role == Role::Cost && self.cost.is_some()
            || !Role::VALUES.contains(&role)
    }

    /// Why a value is refused. The words complete "the number".
    pub(super) fn fault(&self, role: Role, value: f64) -> Option<&'static str> {
        role.fault(value).or_else(|| match self.purpose {
            Purpose::Paths(options) => options.fault(value),
            Purpose::Flow if role == Role::Gain => flow::gain_fault(value),
            _ => None,
        })
    }

    /// What is said of a role that is needed, and has no column or key.
    pub(super) fn missing(&self, role: Role, kind: &str) -> String {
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
    pub(super) fn complete(&self, file: &Path, network: Result<Network>) -> Result<Network> {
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
    pub(super) fn check(&self, format: Format) -> Result<()> {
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
    pub(super) fn check_fixed(&self, file: &Path, role: Role) -> Result<()> {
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
