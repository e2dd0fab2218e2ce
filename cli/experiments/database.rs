//! The route paper's three ways into a database, each checked against the router on its own.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ferrowarp::Device;
use ferrowarp::io::TableFormat;
use ferrowarp::networks::{Network, ReadOptions, Role, Router};
use ferrowarp::unstable::workloads;
use mysql::prelude::Queryable;
use mysql::{Conn, Value};

use super::{Results, Settings};
use crate::database::{Address, Inserter, Procedure, Table};
use crate::plots::{self, Series};
use crate::report::{Report, count};

pub const ROME: &str = "rome99.gr";
const COLUMNS: [(&str, &str); 3] =
    [("load_seconds", "loading"), ("query_seconds", "a query"), ("queries", "queries")];
/// The relative difference at which two costs disagree.
const TOLERANCE: f64 = 1e-9;

/// The labels of a source and a target.
type Query = [String; 2];

/// What one way took, and the costs of as many queries as it had time for.
struct Measure {
    load_seconds: f64,
    seconds: f64,
    costs: Vec<f64>,
}

impl Measure {
    fn of<L>(
        load: impl FnOnce() -> Result<L>,
        answer: impl FnOnce(L) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let start = Instant::now();
        let (loaded, load_seconds) = (load()?, start.elapsed().as_secs_f64());
        let costs = answer(loaded)?;
        Ok(Self { load_seconds, seconds: start.elapsed().as_secs_f64() - load_seconds, costs })
    }

    /// All queries in one batch, on the CPU.
    fn of_router(read: impl FnOnce() -> Result<Network>, queries: &[Query]) -> Result<Self> {
        let load =
            || read().and_then(|network| Ok((Router::new(&Device::cpu(), &network)?, network)));
        Self::of(load, |(mut router, network)| {
            let pair = |[from, to]: &Query| Ok([network.node(from)?, network.node(to)?]);
            Ok(router.costs(&queries.iter().map(pair).collect::<Result<Vec<_>>>()?)?)
        })
    }
}

pub fn run(settings: &Settings, report: &mut Report) -> Result<Results> {
    let file = settings.data_file(ROME)?;
    let read = || match &file {
        Some(file) => {
            Ok(Network::read(file, &ReadOptions::default().for_routes(), TableFormat::default())?)
        }
        None => city(if settings.quick { 30 } else { 142 }),
    };
    let network = read()?;
    let label = |node| network.label(node).unwrap_or_default().into_owned();
    // A table of arcs cannot hold a node that has none.
    let ends = workloads::random_queries(
        if settings.quick { 100 } else { 1000 },
        network.arc_count() as u32,
    );
    let query = |[from, to]: [u32; 2]| {
        [network.tails()[from as usize], network.heads()[to as usize]].map(label)
    };
    let queries: Vec<Query> = ends.into_iter().map(query).collect();

    let (want, address) =
        (Measure::of_router(read, &queries)?, settings.database.map(Address::parse).transpose()?);
    let scratch = address.map(|address| Scratch::new(address, &network)).transpose()?;
    let mut ways = Vec::new();
    for way in settings.select(vec!["client", "functions", "procedure"], |it| it)? {
        let measure = match (&scratch, way) {
            (None, _) => None,
            (Some(scratch), "client") => Some(scratch.client(&queries)?),
            (Some(scratch), "functions") => scratch.functions(&queries, settings.budget)?,
            (Some(scratch), _) => Some(scratch.procedure(&queries, settings.budget)?),
        };
        ways.push((way, measure));
    }
    if scratch.is_none() {
        report.note("with no --database, only the router on its own is timed");
    } else if ways.iter().any(|(_, measure)| measure.is_none()) {
        report.note("the server lacks the functions; `ferrowarp sql` prints what installs them");
    }

    let (mut table, mut lines) = (super::table::Table::new(&COLUMNS), Vec::new());
    for (way, measure) in [("router", Some(&want))]
        .into_iter()
        .chain(ways.iter().map(|(way, it)| (*way, it.as_ref())))
    {
        let Some(Measure { load_seconds, seconds, costs }) = measure else {
            table.add(way.into(), vec![f64::NAN; COLUMNS.len()]);
            continue;
        };
        for (([from, to], got), want) in queries.iter().zip(costs).zip(&want.costs) {
            let agrees = got == want || (got - want).abs() < TOLERANCE * want.abs();
            ensure!(agrees, "from {from} to {to}, the {way} gave {got}, and the router {want}");
        }
        let each = seconds / costs.len() as f64;
        table.add(way.into(), vec![*load_seconds, each, costs.len() as f64]);
        let points =
            [1.0, 10.0, 100.0, 1000.0].map(|queries| (queries, load_seconds + queries * each));
        lines.push(Series { name: way.into(), points: points.into() });
    }
    let name = file.map_or("a made-up city".into(), |it| it.display().to_string());
    let input = format!(
        "{name}, with {} and {}",
        count(network.node_count(), "node"),
        count(network.arc_count(), "arc")
    );
    let title = "Routing in a database: the loading plus the queries, each at the mean time";
    let draw = move |file| plots::times_against_size(file, title, "queries", lines);
    Ok(table.results("Routing in a database", input, report).with_figure("", draw))
}

/// A lattice whose streets take up to twice as long as their length, so that places guide A*.
fn city(side: u32) -> Result<Network> {
    let lattice = workloads::lattice(side)?;
    let costs =
        Vec::from_iter(lattice.values(Role::Cost).into_iter().flatten().map(|it| it + 1000.0));
    let places = Vec::from_iter((0..side * side).map(|it| [it % side, it / side].map(f64::from)));
    Ok(lattice.with_costs(&costs)?.with_places(&places)?)
}

/// The study's own tables, procedure and router, which go when it ends.
struct Scratch {
    /// The procedure and the router have its name too. That needs no quotes.
    arcs: Table,
    nodes: Option<String>,
}

impl Scratch {
    fn new(address: Address, network: &Network) -> Result<Self> {
        let name = format!("ferrowarp_study_{}", std::process::id());
        let arcs = Table { address, name: name.clone() };
        let label = "VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
        let creation = format!(
            "CREATE TABLE {name} (`from` {label}, `to` {label}, cost DOUBLE, KEY (`from`))"
        );
        arcs.with(|connection| Ok(connection.query_drop(creation)?))?;
        let scratch = Self { arcs, nodes: network.places().map(|_| format!("{name}_nodes")) };

        scratch.arcs.with(|connection| {
            let node = |node: u32| Value::from(network.label(node).as_deref());
            let (mut inserter, costs) =
                (Inserter::new(&name, &["from", "to", "cost"]), network.values(Role::Cost));
            for ((&tail, &head), cost) in
                network.tails().iter().zip(network.heads()).zip(costs.unwrap_or_default())
            {
                inserter.add(connection, vec![node(tail), node(head), cost.into()])?;
            }
            inserter.flush(connection)?;
            if let Some((nodes, places)) = scratch.nodes.as_ref().zip(network.places()) {
                connection.query_drop(format!(
                    "CREATE TABLE {nodes} (id {label} PRIMARY KEY, x DOUBLE, y DOUBLE)"
                ))?;
                let mut inserter = Inserter::new(nodes, &["id", "x", "y"]);
                (0..).zip(places).try_for_each(|(id, [x, y])| {
                    inserter.add(connection, vec![node(id), x.into(), y.into()])
                })?;
                inserter.flush(connection)?;
            }
            Ok(())
        })?;
        Ok(scratch)
    }

    fn client(&self, queries: &[Query]) -> Result<Measure> {
        let options = ReadOptions::default().for_routes();
        Measure::of_router(|| self.arcs.read_network(&options, TableFormat::default()), queries)
    }

    /// `None` if the server lacks them.
    fn functions(&self, queries: &[Query], budget: Duration) -> Result<Option<Measure>> {
        let name = &self.arcs.name;
        self.arcs.with(|connection| {
            if connection.query_drop("SELECT ferrowarp_status()").is_err() {
                return Ok(None);
            }
            let load = format!("SELECT ferrowarp_load('{name}', `from`, `to`, cost) FROM {name}");
            let ask = |connection: &mut Conn| {
                one_by_one(queries, budget, |[from, to]| {
                    connection.exec_first("SELECT ferrowarp_cost(?, ?, ?)", (name, from, to))
                })
            };
            Measure::of(|| Ok(connection.query_drop(load).map(|()| connection)?), ask).map(Some)
        })
    }

    fn procedure(&self, queries: &[Query], budget: Duration) -> Result<Measure> {
        let (name, nodes) = (&self.arcs.name, self.nodes.as_deref().map(|it| [it, "id", "x", "y"]));
        self.arcs.with(|connection| {
            connection.query_drop(format!("SET {}", Procedure::MODE))?;
            connection.query_drop(
                Procedure { name, arcs: [name, "from", "to", "cost"], nodes }.creation(),
            )?;
            let start = Instant::now();
            let costs = one_by_one(queries, budget, |[from, to]| {
                connection.exec_drop(format!("CALL {name}(?, ?, @cost, @path)"), (from, to))?;
                connection.exec_first("SELECT @cost", ())
            })?;
            Ok(Measure { load_seconds: 0.0, seconds: start.elapsed().as_secs_f64(), costs })
        })
    }
}

/// The costs of as many queries as the budget allows, and of one at least.
fn one_by_one(
    queries: &[Query],
    budget: Duration,
    mut ask: impl FnMut(&Query) -> mysql::Result<Option<Option<f64>>>,
) -> Result<Vec<f64>> {
    let start = Instant::now();
    let in_time =
        queries.iter().enumerate().take_while(|(index, _)| *index == 0 || start.elapsed() < budget);
    in_time.map(|(_, query)| Ok(ask(query)?.flatten().unwrap_or(f64::INFINITY))).collect()
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let name = &self.arcs.name;
        let removals = [
            format!("DROP TABLE IF EXISTS {name}, {name}_nodes"),
            format!("DROP PROCEDURE IF EXISTS {name}"),
            format!("SELECT ferrowarp_drop('{name}')"),
        ];
        // Each may fail, for a lost server or a missing function, and then there is no more to do.
        let _ = self.arcs.with(|connection| Ok(removals.map(|it| connection.query_drop(it))));
    }
}
