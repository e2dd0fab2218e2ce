//! `ferrowarp flow`.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use ferrowarp::networks::{Bottleneck, Flow, FlowSolver, Network, NoFlow, ReadOptions, Role};
use rayon::prelude::*;
use serde_json::json;

use super::flags::NetworkFlags;
use super::table_or_map::{EXTENSIONS, TableOrMap};
use super::{abridged, arcs_file, label, report_on};
use crate::commands::input::{OpenDevice, open_and_read};
use crate::outputs::{Files, abandon};
use crate::progress;
use crate::report::{Report, Unsolved, count, number, rounded};

const UNBOUNDED: Unsolved = Unsolved {
    status: "unbounded",
    advice: "there is no greatest flow; give one of the walk's arcs a capacity, since a blank means none",
};

const NETWORK: &str = "A table of arcs with capacities (.csv, .tsv, .xlsx, -), GraphML or DIMACS \
    (.max), perhaps gzipped; or mysql://USER@HOST/DATABASE";

#[derive(Args)]
#[command(mut_arg("network", |it| it.help(NETWORK)))]
#[command(mut_arg("cost", |it| it.hide(true)), mut_arg("speeds", |it| it.hide(true)))]
pub struct Flags {
    /// The label of the source [default: the one that a DIMACS file names]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    from: Option<String>,
    /// The label of the sink [default: likewise]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    to: Option<String>,
    #[command(flatten)]
    input: NetworkFlags,
    /// Write each arc's flow, and the prices that prove it the best (.csv, .geojson)
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl Flags {
    fn ends(&self, network: &Network) -> Result<[u32; 2], Error> {
        let end = |index: usize, flag: &str, label: &Option<String>| match (
            label,
            network.source_and_sink(),
        ) {
            (Some(label), _) => self.input.node(network, flag, label),
            (None, Some(ends)) => Ok(ends[index]),
            (None, None) => Err(Error::Invalid(format!(
                "give {flag}, since the network's file does not name a source and a sink"
            ))),
        };
        Ok([end(0, "--from", &self.from)?, end(1, "--to", &self.to)?])
    }
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let (start, input) = (Instant::now(), &flags.input);
    let output = Files::reading(input.files())?.optional(&flags.output, &EXTENSIONS)?;
    let read = || input.read(ReadOptions::default().for_flow());
    let (device, network) = open_and_read(open_device, false, read)?;
    let [source, sink] = flags.ends(&network)?;
    output.iter().try_for_each(|file| TableOrMap::check(file, &network))?;

    let mut solver = FlowSolver::new(&device, network)?;
    solver.on_progress(progress::listener());
    let (answer, used) = (solver.solve(source, sink)?, solver.device());
    let network = solver.into_network();
    let mut report = report_on(&network);
    let [from, to] = [source, sink].map(|node| label(&network, node));
    report.set("from", &*from);
    report.set("to", &*to);
    say_assumptions(&mut report, &network, input.undirected);
    match answer {
        Ok(flow) => {
            say_totals(&mut report, &flow, [&from, &to]);
            say_bottlenecks(&mut report, &network, &flow);
            if let Some(file) = output {
                arcs_file::write(TableOrMap::new(file, &network, &mut report), &network, &flow)?;
            }
            add_proof(&mut report, network, flow);
        }
        Err(NoFlow::Unbounded(walk)) => {
            say_unbounded(&mut report, &network, &walk, source);
            abandon([output], &mut report);
        }
        Err(other) => return Err(other.into()),
    }
    Ok(report.signed(&used, start))
}

/// What a file can imply without its author's meaning it.
fn say_assumptions(report: &mut Report, network: &Network, is_twinned: bool) {
    let [gains, capacities] = [Role::Gain, Role::Capacity].map(|role| network.values(role));
    let unlimited = capacities.unwrap_or_default().iter().filter(|it| it.is_infinite()).count();
    report.set("has_gains", gains.is_some());
    report.set("unlimited_arcs", unlimited);
    if gains.is_none() {
        report.say("The network has no gains, so each is 1");
    }
    if unlimited > 0 {
        report.say(format!("There is no limit on {}", count(unlimited, "arc")));
    }
    if is_twinned && gains.unwrap_or_default().iter().any(|&gain| gain > 1.0) {
        report.note(
            "a twin has its arc's gain, so with one above 1 the two are a cycle that makes flow",
        );
    }
    if is_twinned && was_two_way(network) {
        report.note("each arc had an opposite already, so --undirected adds to every capacity");
    }
}

/// Whether the arcs before the twins join the same pairs of nodes as the twins do.
fn was_two_way(network: &Network) -> bool {
    let pairs = |arcs: Range<usize>| {
        let mut pairs: Vec<_> =
            arcs.map(|arc| (network.tails()[arc], network.heads()[arc])).collect();
        pairs.par_sort_unstable();
        pairs
    };
    let half = network.arc_count() / 2;
    half > 0 && pairs(0..half) == pairs(half..2 * half)
}

fn say_totals(report: &mut Report, flow: &Flow, [from, to]: [&str; 2]) {
    let used = flow.flows().iter().filter(|&&it| it > 0.0).count();
    report.set("delivered", flow.delivered());
    report.set("sent", flow.sent());
    report.set("arcs_used", used);
    let [delivered, sent] = [flow.delivered(), flow.sent()].map(amount);
    report.say(format!(
        "{to} gets {delivered}, and {from} sends {sent}, along {}",
        count(used, "arc")
    ));
    if flow.delivered() == 0.0 && flow.bottlenecks().is_empty() {
        report.note(
            "no walk leads from --from to --to; check the arcs' directions, and capacities of 0",
        );
    } else if flow.sent() == 0.0 && flow.delivered() > 0.0 {
        report.note("cycles whose gains multiply to more than 1 make all of it");
    }
}

/// Those that deliver the most come first.
fn say_bottlenecks(report: &mut Report, network: &Network, flow: &Flow) {
    let mut bottlenecks = flow.bottlenecks().to_vec();
    if bottlenecks.is_empty() {
        return;
    }
    let delivers = |it: &Bottleneck| flow.flows()[it.arc as usize] * it.worth;
    bottlenecks.sort_by(|a, b| delivers(b).total_cmp(&delivers(a)));
    report.say(format!(
        "It is limited by {}. A unit of an arc's capacity delivers its worth:",
        count(bottlenecks.len(), "full arc")
    ));
    let row = |it: &Bottleneck| {
        let capacity = amount(flow.flows()[it.arc as usize]);
        vec![
            ends_of(network, it.arc).join(" -> "),
            capacity,
            number(it.worth),
            amount(delivers(it)),
        ]
    };
    let header = ["arc", "capacity", "worth", "delivers"].map(String::from).to_vec();
    report.say_first_rows(header, bottlenecks.iter().map(row));
}

fn add_proof(report: &mut Report, network: Network, flow: Flow) {
    let (nodes, bottlenecks) = (network.node_count(), flow.bottlenecks().len());
    let for_bottlenecks = Rc::new((network, flow));
    let for_prices = Rc::clone(&for_bottlenecks);
    report.add_objects("bottlenecks", bottlenecks, move |index| {
        let (network, flow) = &*for_bottlenecks;
        let Bottleneck { arc, worth, .. } = flow.bottlenecks()[index];
        let ([from, to], capacity) = (ends_of(network, arc), flow.flows()[arc as usize]);
        json!({ "arc": arc + 1, "from": from, "to": to, "capacity": capacity, "worth": worth })
    });
    report.add_objects("prices", nodes, move |node| {
        let (network, flow) = &*for_prices;
        json!({ "node": label(network, node as u32), "price": flow.prices()[node] })
    });
}

fn say_unbounded(report: &mut Report, network: &Network, walk: &[u32], source: u32) {
    let first = network.tails()[walk[0] as usize];
    let nodes = [first].into_iter().chain(walk.iter().map(|&arc| network.heads()[arc as usize]));
    let labels: Vec<String> = nodes.map(|node| label(network, node)).collect();
    let origin = if first == source { "at the source" } else { "with a cycle that gains" };
    report.say(format!(
        "No arc of this walk has a limit, and it starts {origin}:\n{}",
        abridged(&labels)
    ));
    report.set_unsolved(UNBOUNDED);
    report.set("delivered", ());
    report.set("sent", ());
    report.set("walk", labels);
}

fn ends_of(network: &Network, arc: u32) -> [String; 2] {
    [network.tails(), network.heads()].map(|ends| label(network, ends[arc as usize]))
}

/// People expect a large whole number in full.
fn amount(value: f64) -> String {
    rounded(value, if value.fract() == 0.0 { 16 } else { 10 })
}
