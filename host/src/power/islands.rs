//! What outages leave of a grid: which buses go dark, and which take on other roles.

use std::collections::{BTreeMap, BTreeSet};

use ferrowarp_kernels::power::tables::Kind;

use super::model::Model;
use super::topology::{Topology, ensure_a_slack};

/// The buses whose kind or voltage may differ from the case's, by their rows, each with its kind.
pub type Roles = BTreeMap<usize, Kind>;

/// `links` is sorted, and `stopped` has the rows of generators in service. There is no answer if a bus
/// loses its path to a slack, unless `solves_islands` and some bus is left to solve.
pub fn roles_after(
    model: &Model,
    links: &[u32],
    stopped: &BTreeSet<usize>,
    solves_islands: bool,
) -> Option<Roles> {
    let (topology, case, mut roles) = (&model.topology, model.case(), Roles::new());
    for bus in stopped.iter().map(|&row| case.row_of(case.generators()[row].bus) as usize) {
        let is_held = model.generators_at(bus).any(|it| !stopped.contains(&it));
        roles.insert(bus, if is_held { topology.kinds[bus] } else { Kind::PQ });
    }
    let keeps_slacks =
        roles.iter().all(|(&bus, &kind)| kind == Kind::SLACK || topology.kinds[bus] != Kind::SLACK);
    match *links {
        [] if keeps_slacks => return Some(roles),
        [link] if keeps_slacks && !model.is_bridge(link) => return Some(roles),
        [_] if keeps_slacks && !solves_islands => return None,
        _ => {}
    }

    let mut kinds = topology.kinds.clone();
    roles.iter().for_each(|(&bus, &kind)| kinds[bus] = kind);
    ensure_a_slack(&mut kinds);
    let parts = parts(topology, links, &kinds);
    if !solves_islands && parts.iter().any(|it| !it.has_slack) {
        return None;
    }
    keep_main_parts(topology, &parts, &mut kinds);
    let changed =
        kinds.iter().zip(&topology.kinds).enumerate().filter(|(_, (new, old))| new != old);
    roles.extend(changed.map(|(bus, (&kind, _))| (bus, kind)));
    kinds.contains(&Kind::SLACK).then_some(roles)
}

/// Buses that are still joined to each other.
struct Part {
    buses: Vec<usize>,
    has_slack: bool,
    first_pv: Option<usize>,
}

fn parts(topology: &Topology, links: &[u32], kinds: &[Kind]) -> Vec<Part> {
    let (mut is_seen, mut parts) = (vec![false; kinds.len()], Vec::new());
    for first in topology.buses.iter().map(|&row| row as usize) {
        if std::mem::replace(&mut is_seen[first], true) {
            continue;
        }
        let (mut buses, mut done) = (vec![first], 0);
        while let Some(&bus) = buses.get(done) {
            for (link, other) in topology.neighbors(bus) {
                if !is_seen[other] && links.binary_search(&(link as u32)).is_err() {
                    is_seen[other] = true;
                    buses.push(other);
                }
            }
            done += 1;
        }
        let of_kind = |kind| buses.iter().copied().filter(|&bus| kinds[bus] == kind).min();
        let (has_slack, first_pv) = (of_kind(Kind::SLACK).is_some(), of_kind(Kind::PV));
        parts.push(Part { buses, has_slack, first_pv });
    }
    parts
}

/// The main part of one of the case's islands is the largest that holds a voltage. A slack is often at
/// the end of a spur, so if that part has none, it gets one, and the rest goes dark in its place.
fn keep_main_parts(topology: &Topology, parts: &[Part], kinds: &mut [Kind]) {
    let island = |part: &Part| topology.anchors[part.buses[0]];
    let size = |part: &Part| (part.buses.len(), part.has_slack);
    let mut mains = BTreeMap::new();
    for part in parts.iter().filter(|it| it.has_slack || it.first_pv.is_some()) {
        let main = mains.entry(island(part)).or_insert(part);
        *main = if size(part) > size(main) { part } else { *main };
    }
    for part in parts {
        match (mains.get(&island(part)), part.first_pv) {
            (Some(main), _) if main.has_slack && part.has_slack => {}
            (Some(&main), Some(first)) if std::ptr::eq(main, part) => kinds[first] = Kind::SLACK,
            _ => part.buses.iter().for_each(|&bus| kinds[bus] = Kind::DARK),
        }
    }
}
