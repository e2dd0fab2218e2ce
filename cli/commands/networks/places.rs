//! Places that stand for nodes, and what is said of them.

use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::{Network, Snap};

use super::label;
use crate::report::{Report, count, rounded};

/// A place that is further than this from its node is probably a mistake. On a plane, the same goes
/// for this share of the network's size.
const FAR_METERS: f64 = 1000.0;
const FAR_SHARE: f64 = 0.25;

pub fn parse(text: &str) -> Result<[f64; 2], &'static str> {
    let numbers = || {
        let (x, y) = text.split_once(',')?;
        Some([x.trim().parse().ok()?, y.trim().parse().ok()?])
    };
    numbers().ok_or(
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
pub fn report_one(report: &mut Report, network: &Network, end: &str, snap: Snap) {
    let node = label(network, snap.node);
    report.say(format!(
        "--{end}-point snaps to node {node}, {} away",
        length(network, snap.distance)
    ));
    report.set(&format!("{end}_node"), node);
    report.set(&format!("{end}_snap_distance"), snap.distance);
    note_if_far(report, network, &format!("--{end}-point"), snap.distance);
}

/// `noun` is `source` or `target`, and `key` that of the distances in the JSON.
pub fn report_many(
    report: &mut Report,
    network: &Network,
    [noun, key]: [&'static str; 2],
    distances: &[f64],
) {
    let (index, farthest) =
        (1..).zip(distances.iter().copied()).fold((1, 0.0), |a, b| if b.1 > a.1 { b } else { a });
    let mean = distances.iter().sum::<f64>() / distances.len() as f64;
    report.say(format!(
        "{} snapped to nodes: {} away on average, and {} at most",
        count(distances.len(), noun),
        length(network, mean),
        length(network, farthest)
    ));
    note_if_far(report, network, &format!("{noun} number {index}"), farthest);
    report.add_numbers(key, distances.into());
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
