//! `ferrowarp route`.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::{Network, Queries, ReadOptions, Router, Routes};
use serde_json::Value;

use super::flags::NetworkFlags;
use super::loads::{Loads, report_demand};
use super::pairs::{Tally, cost_text, report_cycle};
use super::route_tables::TableFlags;
use super::table_or_map::{EXTENSIONS, TableOrMap, abandon, is_table};
use super::{abridged, label, labels, places, report_on, routes_file};
use crate::commands::input::{OpenDevice, open_and_read};
use crate::outputs::Files;
use crate::report::{Report, count};
use crate::{plots, progress};

#[derive(Args)]
pub struct Flags {
    /// A table with the columns from and to, or for places from_lon, from_lat, to_lon and to_lat
    #[arg(long, value_name = "TABLE", required_unless_present = "queries_table")]
    queries: Option<PathBuf>,
    #[command(flatten)]
    input: NetworkFlags,
    /// Also give the nodes of each route
    #[arg(long, help_heading = "Output")]
    print_paths: bool,
    /// Write the queries with their costs (.csv), or the routes as lines (.geojson)
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write how many routes take each arc, or how much of the queries' column demand (.csv, .geojson)
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    loads: Option<PathBuf>,
    /// Draw up to 10 routes on the network, or for more the load on each road
    #[arg(long, value_name = "NAME.png", help_heading = "Output")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    tables: TableFlags,
}

/// The queries and what was found for them.
pub struct Answers {
    pub network: Network,
    pub queries: Queries,
    pub pairs: Vec<[u32; 2]>,
    pub costs: Vec<f64>,
    routes: Option<Routes>,
    loads: Option<Loads>,
}

impl Answers {
    /// Routes take far more memory than their costs or their loads, so they are kept only if they must be.
    fn find(
        router: &mut Router,
        network: Network,
        queries: Queries,
        has_routes: bool,
        mut loads: Option<Loads>,
    ) -> Result<Self> {
        let pairs = queries.pairs();
        let routes = has_routes.then(|| router.routes(&pairs)).transpose()?;
        let costs = match (&routes, &mut loads) {
            (Some(routes), loads) => {
                if let Some(loads) = loads {
                    (0..pairs.len())
                        .for_each(|it| loads.add(it, routes.arcs(it).unwrap_or_default()));
                }
                routes.costs().into()
            }
            (None, Some(loads)) => {
                let mut costs = vec![0.0; pairs.len()];
                router.for_each_route(&pairs, |query, cost, arcs| {
                    costs[query] = cost;
                    loads.add(query, arcs);
                })?;
                costs
            }
            (None, None) => router.costs(&pairs)?,
        };
        Ok(Self { network, queries, pairs, costs, routes, loads })
    }

    /// The nodes of a query's route, if it has one and they were kept.
    pub fn nodes(&self, query: usize) -> Option<Vec<u32>> {
        let heads = self
            .routes
            .as_ref()?
            .arcs(query)?
            .iter()
            .map(|&arc| self.network.heads()[arc as usize]);
        Some([self.pairs[query][0]].into_iter().chain(heads).collect())
    }

    pub fn path(&self, query: usize) -> Option<Vec<String>> {
        Some(labels(&self.network, &self.nodes(query)?))
    }

    fn ends_text(&self, query: usize) -> String {
        let [from, to] = self.pairs[query].map(|node| label(&self.network, node));
        format!("{from} to {to}")
    }

    fn report(self: &Rc<Self>, report: &mut Report, prints_paths: bool) {
        // A path may be long, so it comes last.
        let line = |cost: &str, route: &str| vec![format!("{cost:>12}  {route}")];
        let row = |query: usize| {
            let path = prints_paths.then(|| self.path(query)).flatten();
            line(
                &cost_text(self.costs[query]),
                &path.map_or_else(|| self.ends_text(query), |it| abridged(&it)),
            )
        };
        let queries = self.pairs.len();
        report.say_first_rows(line("cost", "route"), (0..queries).map(row));
        report.add_numbers("costs", self.costs.clone());
        if prints_paths {
            let all = Rc::clone(self);
            report.add_objects("paths", queries, move |query| all.path(query).into());
        }
        for (end, noun, stops) in places::snapped_ends(&self.queries) {
            let [nodes_key, distances_key] = places::keys(end).map(|key| key + "s");
            let (all, nodes) = (Rc::clone(self), stops.nodes().to_vec());
            report.add_objects(nodes_key, queries, move |query| {
                label(&all.network, nodes[query]).into()
            });
            places::report_many(report, &self.network, stops, noun, distances_key);
        }
    }

    /// What a table of answers adds to a query, in the order of [`routes_file::added_columns`].
    pub fn added_values(&self, query: usize, has_path: bool) -> Vec<Value> {
        let mut values = Vec::new();
        for (.., stops) in places::snapped_ends(&self.queries) {
            let distance = stops.snap_distances().map(|it| it[query]);
            values.extend([label(&self.network, stops.nodes()[query]).into(), distance.into()]);
        }
        values.push(self.costs[query].into());
        values.extend(has_path.then(|| self.path(query).into()));
        values
    }

    fn draw(&self, file: OutputFile) -> Result<()> {
        if let Some(loads) = self.loads.as_ref().filter(|_| self.pairs.len() > plots::MOST_ROUTES) {
            let found = count(self.costs.iter().filter(|cost| cost.is_finite()).count(), "route");
            let title = format!("The load on each road, from {found}");
            let unit = if loads.has_demands() { "demand" } else { "routes" };
            return plots::loads(file, &title, &self.network, unit, |arc| loads.on(arc));
        }
        let named = |query: usize| {
            let nodes = self.nodes(query);
            let cost = nodes.as_ref().map_or("no route".into(), |_| cost_text(self.costs[query]));
            (format!("{}: {cost}", self.ends_text(query)), nodes.unwrap_or_default())
        };
        let routes: Vec<_> = (0..self.pairs.len()).map(named).collect();
        plots::routes(
            file,
            "The cheapest route for each query, with its cost",
            &self.network,
            &routes,
        )
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, input) = (Instant::now(), &flags.input);
    let mut files = Files::reading(input.files().chain(&flags.queries))?;
    let mut tables = flags.tables.resolve(input)?;
    let output = files.optional(&flags.output, &EXTENSIONS)?;
    let (loads, plot) =
        (files.optional(&flags.loads, &EXTENSIONS)?, files.optional(&flags.plot, &["png"])?);
    let (device, (network, queries)) = open_and_read(open_device, false, || {
        let network = input.read(ReadOptions::default().for_routes())?;
        let queries = match &flags.queries {
            Some(file) => Queries::read(file, input.text.format()?, &network)?,
            None => tables.read_queries(input, &network)?,
        };
        anyhow::Ok((network, queries))
    })?;
    let output_table = tables.start_output(&queries, flags.print_paths)?;
    output.iter().chain(&loads).try_for_each(|file| TableOrMap::check(file, &network))?;
    plot.iter().try_for_each(|file| places::check_plot(file, &network))?;

    let rows = queries.sources().nodes().len();
    let draws_routes = plot.is_some() && rows <= plots::MOST_ROUTES;
    let has_routes =
        flags.print_paths || draws_routes || output.as_ref().is_some_and(|it| !is_table(it));
    let has_loads = loads.is_some() || plot.is_some() && !draws_routes;
    let mut report = report_on(&network);
    let demands = match queries.demands() {
        // Costs do not depend on the demand, so a fault in it need not stop them.
        Err(fault) if !has_loads => {
            report.note(&format!("the demand is not totalled: {fault}"));
            None
        }
        demands => demands?,
    };
    if has_loads && demands.is_none() {
        report.say("No column is called demand, so each route adds 1 to a load");
    }
    let sums = has_loads.then(|| Loads::new(network.arc_count(), demands.clone()));

    let mut router = Router::new(&device, &network)?;
    router.on_progress(progress::listener());
    let answers = Rc::new(Answers::find(&mut router, network, queries, has_routes, sums)?);
    let (network, mut tally) = (&answers.network, Tally::EMPTY);
    report.set("queries", rows);
    if let Err(query) = tally.add(&answers.costs) {
        report_cycle(&mut report, network, answers.pairs[query])?;
        abandon([output, loads, plot], &mut report);
        output_table.iter().for_each(|it| report.note(&format!("{} is not written", it.table())));
        return Ok(report.signed(&router.device(), start));
    }

    answers.report(&mut report, flags.print_paths);
    tally.report(&mut report);
    demands.iter().for_each(|it| report_demand(&mut report, it, &answers.costs));
    if let Some(file) = output {
        routes_file::write_routes(
            TableOrMap::new(file, network, &mut report),
            &answers,
            flags.print_paths,
        )?;
    }
    if let Some((file, loads)) = loads.zip(answers.loads.as_ref()) {
        routes_file::write_loads(TableOrMap::new(file, network, &mut report), network, loads)?;
    }
    if let Some(file) = plot {
        report.say_wrote([file.path()]);
        answers.draw(file)?;
    }
    if let Some(output) = output_table {
        report.say(format!("Wrote {}", output.table()));
        output.write(&answers)?;
    }
    Ok(report.signed(&router.device(), start))
}
