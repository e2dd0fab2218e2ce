//! Places that stand for nodes, and what is said of them.

use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::{Network, Snap};
use ferrowarp::unstable::{Queries, Stops};

use super::label;
use crate::commands::input::numbers;
use crate::report::{Report, count, rounded};

/// A place that is further than this from its node is probably a mistake. On a plane, the same goes
/// for this share of the network's size.
const FAR_METERS: f64 = 1000.0;
const FAR_SHARE: f64 = 0.25;

pub fn parse(text: &str) -> Result<[f64; 2], &'static str> {
    numbers(text, &[',']).ok_or(
        "give two numbers with a comma between them, the longitude first, such as 24.94,60.17",
    )
}

pub fn check_plot(file: &OutputFile, network: &Network) -> Result<(), Error> {
    network.places().map(drop).ok_or_else(|| {
        let path = file.path().display();
        Error::Invalid(format!(
            "cannot draw {path}: the nodes have no coordinates; give --coordinates"
        ))
    })
}

/// `end` is `from` or `to`.
pub fn report_one(report: &mut Report, network: &Network, end: &str, snap: Snap, among: usize) {
    let (node, flag) = (label(network, snap.node), format!("--{end}-point"));
    report.say(format!("{flag} snaps to node {node}, {} away", length(network, snap.distance)));
    let [node_key, distance_key] = keys(end);
    report.set(&node_key, node);
    report.set(&distance_key, snap.distance);
    note_if_far(report, network, &flag, snap.distance);
    note_if_few(report, network, &flag, among);
}

/// The ends that were given as places: each with its word in the table's columns, and its noun.
pub fn snapped_ends(
    queries: &Queries,
) -> impl Iterator<Item = (&'static str, &'static str, &Stops)> {
    let ends = [("from", "source", queries.sources()), ("to", "target", queries.targets())];
    ends.into_iter().filter(|(.., stops)| stops.snap_distances().is_some())
}

/// The names of the node and of the snap distance, for `from` or `to`.
pub fn keys(end: &str) -> [String; 2] {
    ["node", "snap_distance"].map(|name| format!("{end}_{name}"))
}

/// Says nothing of stops that are labels. `noun` is `source` or `target`, and `key` that of the distances.
pub fn report_many(report: &mut Report, network: &Network, stops: &Stops, noun: &str, key: String) {
    let Some((distances, among)) = stops.snap_distances().zip(stops.snapped_among()) else {
        return;
    };
    let numbered = (1..).zip(distances.iter().copied());
    let (number, farthest) = numbered.fold((1, 0.0), |a, b| if b.1 > a.1 { b } else { a });
    let mean = distances.iter().sum::<f64>() / distances.len() as f64;
    let [mean, most] = [mean, farthest].map(|it| length(network, it));
    report.say(format!(
        "{} snapped to nodes: {mean} away on average, and {most} at most",
        count(distances.len(), noun)
    ));
    note_if_far(report, network, &format!("{noun} number {number}"), farthest);
    note_if_few(report, network, &format!("a {noun}"), among);
    report.add_numbers(key, distances.into());
}

fn note_if_few(report: &mut Report, network: &Network, subject: &str, among: usize) {
    if 2 * among < network.node_count() {
        report.note(&format!(
            "{subject} can snap to only {among} of the nodes, the most that all reach each other; if the arcs go both ways, give --undirected"
        ));
    }
}

fn length(network: &Network, distance: f64) -> String {
    format!("{}{}", rounded(distance, 3), if network.is_lon_lat() { " m" } else { "" })
}

fn note_if_far(report: &mut Report, network: &Network, subject: &str, distance: f64) {
    let side = |axis: usize| {
        let along = || network.places().into_iter().flatten().map(|place| place[axis]);
        along().fold(f64::MIN, f64::max) - along().fold(f64::MAX, f64::min)
    };
    let (far, advice) = match network.is_lon_lat() {
        true => {
            (FAR_METERS, "check that the longitude comes first, and that the network covers it")
        }
        false => {
            (FAR_SHARE * side(0).max(side(1)), "check that it is in the network's own x and y")
        }
    };
    if distance > far {
        report.note(&format!("{subject} is {} from its node; {advice}", length(network, distance)));
    }
}
