//! The workloads of the power field.

use super::uniform;
use crate::Result;
use crate::power::{Branch, Bus, BusKind, Case, Generator};

/// A made-up grid on a square lattice, with about 1.4 branches for each bus, as real grids have.
pub fn lattice_grid(count: usize) -> Result<Case> {
    let (count, width) = (count as u32, count.isqrt() as u32 + 1);
    let (mut buses, mut generators, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    for bus in 0..count {
        let kind = match bus {
            0 => BusKind::Slack,
            _ if bus % 5 == 0 => BusKind::Pv,
            _ => BusKind::Pq,
        };
        let load = 5.0 + 10.0 * uniform(20, bus);
        buses.push(Bus::new(bus + 1, kind).with_load(load, 0.3 * load));
        if kind != BusKind::Pq {
            generators.push(Generator::new(bus + 1, 50.1, 1.02));
        }
        let [west, north] = [(bus % width > 0).then(|| bus - 1), bus.checked_sub(width)];
        let others = match uniform(21, bus) {
            ..0.3 => [west.or(north), None],
            ..0.6 => [north.or(west), None],
            _ => [west, north],
        };
        for other in others.into_iter().flatten() {
            let x = 0.01 + 0.04 * uniform(22, branches.len() as u32);
            branches.push(Branch::new(other + 1, bus + 1, 0.2 * x, x).with_rating(80.0));
        }
    }
    Case::new(100.0, buses, generators, branches)
}
