//! `ferrowarp route`.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::networks::{ReadOptions, Router};
use ferrowarp::unstable::Queries;

use super::answers::Answers;
use super::flags::NetworkFlags;
use super::loads::{Loads, report_demand};
use super::pairs::{Tally, report_cycle};
use super::route_tables::TableFlags;
use super::table_or_map::{EXTENSIONS, TableOrMap};
use super::{places, report_on, routes_file};
use crate::commands::input::{OpenDevice, open_and_read};
use crate::outputs::{Files, abandon, is_csv};
use crate::report::Report;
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
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    tables: TableFlags,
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
            Some(file) => Queries::read(file, &network, input.text.format()?)?,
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
        flags.print_paths || draws_routes || output.as_ref().is_some_and(|it| !is_csv(it.path()));
    let has_loads = loads.is_some() || plot.is_some() && !draws_routes;
    let mut report = report_on(&network);
    flags.input.say_unit(&mut report);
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
