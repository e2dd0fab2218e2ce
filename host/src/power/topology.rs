//! What is in service, and what holds it to a slack bus. Buses go by their rows in the case.

use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::complex::Polar;
use ferrowarp_kernels::power::tables::{Kind, range_of};

use super::pattern::group;
use super::{BusKind, Case, NoSolution};

/// The voltages that Newton's method starts from. PV and slack buses have their generator's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// Those of the case.
    #[default]
    Case,
    /// 1 p.u., at the angle of the island's first slack bus.
    Flat,
}

pub struct Topology {
    pub case: Case,
    /// The buses that are not isolated.
    pub buses: Vec<u32>,
    /// For every row, as the solver treats it.
    pub kinds: Vec<Kind>,
    /// The rows of the generators that are on.
    pub generators: Vec<usize>,
    /// The rows of the branches in service. A place in this list is a link.
    pub branches: Vec<usize>,
    /// The ends of each link.
    pub ends: Vec<[u32; 2]>,
    /// Where each bus's part of `touching` starts.
    starts: Vec<u32>,
    /// Twice a link, plus which of its ends is at the bus.
    touching: Vec<u32>,
    /// The first slack of each bus's island, or `NONE`.
    pub anchors: Vec<u32>,
}

impl Topology {
    pub fn new(case: &Case) -> Self {
        let (all, units) = (case.buses(), case.generators());
        let is_kept = |row: &u32| all[*row as usize].kind != BusKind::Isolated;
        let generators: Vec<usize> = case.generators_in_service().collect();
        let mut kinds = vec![Kind::PQ; all.len()];
        for bus in generators.iter().map(|&row| case.row_of(units[row].bus) as usize) {
            kinds[bus] = match all[bus].kind {
                BusKind::Slack => Kind::SLACK,
                BusKind::Pv => Kind::PV,
                _ => Kind::PQ,
            };
        }
        ensure_a_slack(&mut kinds);

        let branches: Vec<usize> = case.branches_in_service().collect();
        let ends_of = |&row: &usize| [case.branches()[row].from, case.branches()[row].to];
        let ends: Vec<_> =
            branches.iter().map(|it| ends_of(it).map(|it| case.row_of(it))).collect();
        let (starts, touching) = group(ends.as_flattened().iter().copied(), all.len());
        let (case, buses) = (case.clone(), (0..all.len() as u32).filter(is_kept).collect());
        let anchors = Vec::new();
        let mut topology =
            Self { case, buses, kinds, generators, branches, ends, starts, touching, anchors };
        topology.anchors = topology.find_anchors();
        topology
    }

    pub fn slacks(&self) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(|&row| self.kinds[row] == Kind::SLACK)
    }

    /// Each link at a bus, and the bus at its other end.
    pub fn neighbors(&self, bus: usize) -> impl Iterator<Item = (usize, usize)> {
        let sides = self.touching[range_of(&self.starts, bus)].iter().map(|&it| it as usize);
        sides.map(|side| (side / 2, self.ends[side / 2][1 - side % 2] as usize))
    }

    fn find_anchors(&self) -> Vec<u32> {
        let mut anchors = vec![NONE; self.kinds.len()];
        for slack in self.slacks() {
            let mut waiting = vec![slack];
            while let Some(bus) = waiting.pop() {
                if anchors[bus] == NONE {
                    anchors[bus] = slack as u32;
                    waiting.extend(self.neighbors(bus).map(|(_, other)| other));
                }
            }
        }
        anchors
    }

    /// The buses with no path to a slack.
    pub fn unsupplied(&self) -> impl Iterator<Item = u32> {
        self.buses.iter().copied().filter(|&row| self.anchors[row as usize] == NONE)
    }

    pub fn check_connected(&self) -> Result<(), NoSolution> {
        let number = |row: u32| self.case.buses()[row as usize].number;
        let buses: Vec<u32> = self.unsupplied().map(number).collect();
        if buses.is_empty() { Ok(()) } else { Err(NoSolution::Islanded { buses }) }
    }

    /// For each link, whether its loss leaves a bus with no path to a slack. This is Tarjan's search
    /// for bridges, with all slacks as one root.
    pub fn bridges(&self) -> Vec<bool> {
        let mut is_bridge = vec![false; self.ends.len()];
        let mut found_at = vec![NONE; self.kinds.len()];
        self.slacks().for_each(|slack| found_at[slack] = 0);
        let (mut reach, mut time) = (found_at.clone(), 0);
        for slack in self.slacks() {
            let mut path = vec![(slack, usize::MAX, self.neighbors(slack))];
            while let Some((bus, way_in, rest)) = path.last_mut() {
                let (bus, way_in) = (*bus, *way_in);
                match rest.find(|(link, _)| *link != way_in) {
                    Some((link, other)) if found_at[other] == NONE => {
                        time += 1;
                        (found_at[other], reach[other]) = (time, time);
                        path.push((other, link, self.neighbors(other)));
                    }
                    Some((_, other)) => reach[bus] = reach[bus].min(found_at[other]),
                    None => {
                        path.pop();
                        if let Some(&(parent, ..)) = path.last() {
                            is_bridge[way_in] = reach[bus] > found_at[parent];
                            reach[parent] = reach[parent].min(reach[bus]);
                        }
                    }
                }
            }
        }
        is_bridge
    }

    /// The voltage of every row.
    pub fn start(&self, start: Start) -> Vec<Polar> {
        let buses = self.case.buses();
        let voltage = |row: usize| match (start, buses.get(self.anchors[row] as usize)) {
            (Start::Flat, Some(anchor)) if self.kinds[row] != Kind::SLACK => {
                Polar { magnitude: 1.0, degrees: anchor.va }
            }
            _ => Polar { magnitude: buses[row].vm, degrees: buses[row].va },
        };
        let mut voltages: Vec<Polar> = (0..buses.len()).map(voltage).collect();
        for generator in self.generators.iter().map(|&row| &self.case.generators()[row]) {
            let bus = self.case.row_of(generator.bus) as usize;
            if self.kinds[bus] != Kind::PQ {
                voltages[bus].magnitude = generator.vg;
            }
        }
        voltages
    }
}

/// With no slack, the first PV bus becomes it.
pub fn ensure_a_slack(kinds: &mut [Kind]) {
    if !kinds.contains(&Kind::SLACK) {
        kinds.iter_mut().filter(|it| **it == Kind::PV).take(1).for_each(|it| *it = Kind::SLACK);
    }
}
