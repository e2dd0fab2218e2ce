//! The roads of an OpenStreetMap extract that a car may use, with their metres or their seconds.

use std::path::Path;

use osmpbf::{Blob, BlobDecode, BlobReader, Element, Way};
use rayon::prelude::*;

use super::speeds::{Speeds, road_kind};
use super::{Measure, ReadOptions};
use crate::io::text;
use crate::networks::labels::Labels;
use crate::networks::network::Arcs;
use crate::networks::places::{Ground, is_on_globe};
use crate::networks::{Network, Role};
use crate::{Error, Result};

/// From the most particular to the most general.
const ACCESS_TAGS: [&str; 4] = ["motorcar", "motor_vehicle", "vehicle", "access"];

/// From one node of a way to the next, or back.
struct Step {
    ids: [i64; 2],
    /// What a metre costs.
    pace: f64,
}

pub fn read(file: &Path, options: &ReadOptions) -> Result<Network> {
    options.check_fixed(file, Role::Cost)?;
    let speeds = match &options.speeds {
        Some(file) => Some(Speeds::read(file, &options.format)?),
        None => (options.cost == Some(Measure::Time)).then(Speeds::default),
    };
    let bytes = text::read_bytes(file)?;
    let damaged = |cause| Error::in_file(file, format!("it is no whole OSM PBF file: {cause}"));
    let blobs: Vec<Blob> =
        BlobReader::new(&bytes[..]).collect::<Result<_, _>>().map_err(damaged)?;
    drop(bytes);

    let mut steps = gather(&blobs, |element, steps| {
        if let Element::Way(way) = element {
            add_steps(&way, speeds.as_ref(), steps);
        }
    })
    .map_err(damaged)?;
    let ids = sorted_ends(&steps);
    // A second pass, since a country has far more nodes than its roads use.
    let mut places = gather(&blobs, |element, places| {
        let (id, place) = match element {
            Element::Node(node) => (node.id(), [node.lon(), node.lat()]),
            Element::DenseNode(node) => (node.id(), [node.lon(), node.lat()]),
            _ => return,
        };
        if ids.binary_search(&id).is_ok() && is_on_globe(&place) {
            // The format's unit is 1e-9 degrees, and multiplying by that leaves stray digits.
            places.push((id, place.map(|degrees| (degrees * 1e9).round() / 1e9)));
        }
    })
    .map_err(damaged)?;
    places.par_sort_by_key(|(id, _)| *id);
    let place_of =
        |id: &i64| places.binary_search_by_key(id, |it| it.0).ok().map(|it| places[it].1);

    steps.retain(|step| step.ids.iter().all(|id| place_of(id).is_some()));
    if steps.is_empty() {
        return Err(Error::in_file(file, "it has no road that a car may use"));
    }
    let ids = sorted_ends(&steps);
    let places: Vec<[f64; 2]> = ids.par_iter().filter_map(place_of).collect();
    let node = |id: i64| ids.partition_point(|&other| other < id) as u32;
    let mut arcs = Arcs::default();
    (arcs.tails, arcs.heads) =
        steps.par_iter().map(|it| (node(it.ids[0]), node(it.ids[1]))).unzip();
    let cost = |(arc, step): (usize, &Step)| {
        let [from, to] = [arcs.tails[arc], arcs.heads[arc]].map(|it| places[it as usize]);
        Ground::Globe.distance(from, to) * step.pace
    };
    arcs.values[Role::Cost.slot()] = steps.par_iter().enumerate().map(cost).collect();
    let network = Network::of(Labels::Sorted(ids), arcs, vec![Role::Cost])?;
    Ok(Network { places: Some(places), is_lon_lat: true, ..network })
}

/// What `pick` takes from the elements, in file order.
fn gather<T: Send>(
    blobs: &[Blob],
    pick: impl Fn(Element, &mut Vec<T>) + Sync,
) -> osmpbf::Result<Vec<T>> {
    let from_blob = |blob: &Blob| {
        let mut picked = Vec::new();
        if let BlobDecode::OsmData(block) = blob.decode()? {
            block.for_each_element(|element| pick(element, &mut picked));
        }
        Ok(picked)
    };
    let parts: Vec<Vec<T>> = blobs.par_iter().map(from_blob).collect::<osmpbf::Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

fn sorted_ends(steps: &[Step]) -> Vec<i64> {
    let mut ids: Vec<i64> = steps.iter().flat_map(|step| step.ids).collect();
    ids.par_sort_unstable();
    ids.dedup();
    ids
}

/// Adds each step that a car may take along a way. With speeds it costs seconds, and else metres.
fn add_steps(way: &Way, speeds: Option<&Speeds>, steps: &mut Vec<Step>) {
    const KMH_PER_METER_A_SECOND: f64 = 3.6;
    let tag = |key: &str| way.tags().find(|(other, _)| *other == key).map(|(_, value)| value);
    let Some(kind) = tag("highway").and_then(road_kind) else { return };
    let Some([forward, backward]) = directions(tag) else { return };
    let paces =
        speeds.map_or([1.0; 2], |it| it.along(kind, tag).map(|kmh| KMH_PER_METER_A_SECOND / kmh));
    for (from, to) in way.refs().zip(way.refs().skip(1)) {
        steps.extend(forward.then_some(Step { ids: [from, to], pace: paces[0] }));
        steps.extend(backward.then_some(Step { ids: [to, from], pace: paces[1] }));
    }
}

/// Whether a car may go forward and backward along a way with these tags, if it may use it at all.
pub(super) fn directions<'a>(tag: impl Fn(&str) -> Option<&'a str>) -> Option<[bool; 2]> {
    let kind = tag("highway").filter(|it| road_kind(it).is_some())?;
    let is_closed = matches!(ACCESS_TAGS.into_iter().find_map(&tag), Some("no" | "private"));
    if is_closed || tag("area") == Some("yes") {
        return None;
    }
    Some(match tag("oneway") {
        Some("yes" | "true" | "1") => [true, false],
        Some("-1" | "reverse") => [false, true],
        Some("no" | "false" | "0") => [true, true],
        _ => [
            true,
            kind != "motorway" && !matches!(tag("junction"), Some("roundabout" | "circular")),
        ],
    })
}
