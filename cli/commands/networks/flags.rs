//! The flags that say how to read a network.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use ferrowarp::networks::{Measure, Network, ReadOptions, Role};
use ferrowarp::{Error, Result};

use crate::commands::input::TextFlags;
use crate::database::{Address, Table};
use crate::outputs::has_extension;
use crate::report::Report;

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkFlags {
    /// A table of arcs (.csv, .tsv, .xlsx, -), DIMACS (.gr, .max), Matrix Market (.mtx), GraphML or OSM (.pbf), perhaps gzipped; or mysql://USER@HOST/DATABASE
    #[arg(help_heading = None)]
    network: PathBuf,
    /// The table or view of arcs, for a network in MySQL or MariaDB. MYSQL_PWD may hold the password
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Give each arc an opposite twin
    #[arg(long)]
    pub undirected: bool,
    /// Name the columns, or GraphML's edge keys, for the roles from, to, cost, gain and capacity
    #[arg(long, value_name = "ROLE=NAME,...", value_delimiter = ',', value_parser = parse_column)]
    columns: Vec<(Role, String)>,
    /// Take GraphML's labels from this node key, such as igraph's name [default: the nodes' ids]
    #[arg(long, value_name = "KEY")]
    label_key: Option<String>,
    /// The nodes' places, from a DIMACS file
    #[arg(long, value_name = "FILE.co")]
    coordinates: Option<PathBuf>,
    /// What the cost of a road stands for [default: distance in OSM, and elsewhere the column cost]
    #[arg(long, value_enum, ignore_case = true)]
    cost: Option<CostFlag>,
    /// A table of highway and speed_kmh, for the OSM roads that have no maxspeed
    #[arg(long, value_name = "TABLE")]
    speeds: Option<PathBuf>,
    /// A table of arcs to close or reprice, with the columns from, to, and closed, cost or factor
    #[arg(long, value_name = "TABLE")]
    changes: Option<PathBuf>,
    #[command(flatten)]
    pub text: TextFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum CostFlag {
    /// Metres in OSM, and elsewhere the column length or distance
    #[value(alias = "length")]
    Distance,
    /// Seconds in OSM, and elsewhere the column travel_time or time
    Time,
}

fn parse_column(text: &str) -> Result<(Role, String), String> {
    let (role, name) =
        text.split_once('=').ok_or("give a role and a name, such as cost=minutes")?;
    Ok((role.parse().map_err(|cause: Error| cause.to_string())?, name.into()))
}

impl NetworkFlags {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.network]
            .into_iter()
            .chain(&self.coordinates)
            .chain(&self.speeds)
            .chain(&self.changes)
    }

    /// Where the network is, if not in a file.
    pub fn table(&self) -> Result<Option<Table>> {
        let url = self.network.to_str().filter(|it| Address::is_url(it));
        match (url.map(Address::parse).transpose()?, self.table.clone()) {
            (Some(address), Some(name)) => Ok(Some(Table { address, name })),
            (None, None) => Ok(None),
            (Some(address), None) => Err(Error::Invalid(format!(
                "give --table, to say which table of {} has the arcs",
                address.url()
            ))),
            (None, Some(_)) => Err(Error::Invalid(
                "--table is only for a network that starts with mysql://".into(),
            )),
        }
    }

    pub fn read(&self, mut options: ReadOptions) -> anyhow::Result<Network> {
        let format = self.text.format()?;
        for (role, name) in &self.columns {
            options = options.column(*role, name);
        }
        if let Some(key) = &self.label_key {
            options = options.label_key(key);
        }
        if let Some(file) = &self.coordinates {
            options = options.coordinates(file);
        }
        if let Some(cost) = self.cost {
            options = options.cost(match cost {
                CostFlag::Distance => Measure::Distance,
                CostFlag::Time => Measure::Time,
            });
        }
        if let Some(file) = &self.speeds {
            options = options.speeds(file);
        }
        let mut network = match self.table()? {
            Some(table) => table.read_network(&options, format.clone())?,
            None => Network::read(&self.network, &options, format.clone())?,
        };
        if self.undirected {
            network = network.undirected()?;
        }
        if let Some(file) = &self.changes {
            network = network.with_changes(file, format)?;
        }
        Ok(network)
    }

    /// The node that a flag names.
    pub fn node(&self, network: &Network, flag: &str, label: &str) -> Result<u32> {
        network.node(label).map_err(|cause| {
            let folded = label.trim().to_lowercase();
            let mut labels = (0..).map_while(|node| network.label(node));
            let cause = match labels.find(|it| it.to_lowercase() == folded) {
                Some(near) => format!("no node is called {label:?}, but one is {near:?}"),
                None => cause.to_string(),
            };
            Error::Invalid(format!("{flag}: in {}, {cause}", self.network.display()))
        })
    }

    /// Says what the costs are in, which only OpenStreetMap settles.
    pub fn say_unit(&self, report: &mut Report) {
        if has_extension(&self.network, &["pbf"]) {
            let is_time = matches!(self.cost, Some(CostFlag::Time));
            report.say(if is_time { "Costs are in seconds" } else { "Costs are in metres" });
        }
    }
}
