//! A grid as its owner describes it.

use std::sync::Arc;

use hashbrown::HashMap;

use super::topology::Topology;
use super::write::Unused;
use crate::{Error, Result};

/// What is given at a bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusKind {
    /// Both powers.
    Pq,
    /// The active power and the voltage. With no generator on, it counts as PQ.
    Pv,
    /// The voltage and its angle. With no generator on, it counts as PQ.
    Slack,
    /// It is left out, with all that touches it.
    Isolated,
}

/// A bus.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bus {
    /// What generators and branches call it.
    pub number: u32,
    /// What is given at it.
    pub kind: BusKind,
    /// Its load in MW.
    pub pd: f64,
    /// Its load in MVAr.
    pub qd: f64,
    /// The MW that its shunt takes at 1 p.u.
    pub gs: f64,
    /// The MVAr that its shunt gives at 1 p.u.
    pub bs: f64,
    /// The voltage to start from.
    pub vm: f64,
    /// The angle to start from, in degrees.
    pub va: f64,
    /// The least voltage that it should have.
    pub vmin: f64,
    /// The greatest.
    pub vmax: f64,
    /// The kV in 1 p.u., or 0. It has no bearing on the flow, and nor have the next two.
    pub base_kv: f64,
    /// Its area.
    pub area: u32,
    /// Its zone.
    pub zone: u32,
}

impl Bus {
    /// A bus at 1 p.u. with nothing on it, which should stay between 0.9 and 1.1 p.u.
    pub fn new(number: u32, kind: BusKind) -> Self {
        let ([pd, qd, gs, bs, va, base_kv], [area, zone]) = ([0.0; 6], [1; 2]);
        Self {
            number,
            kind,
            pd,
            qd,
            gs,
            bs,
            vm: 1.0,
            va,
            vmin: 0.9,
            vmax: 1.1,
            base_kv,
            area,
            zone,
        }
    }

    /// The same with this load.
    pub fn with_load(self, pd: f64, qd: f64) -> Self {
        Self { pd, qd, ..self }
    }
}

/// A generator.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Generator {
    /// The number of its bus.
    pub bus: u32,
    /// In MW.
    pub pg: f64,
    /// In MVAr. It counts only on a PQ bus.
    pub qg: f64,
    /// Its least reactive power, which may be infinite.
    pub qmin: f64,
    /// Its greatest.
    pub qmax: f64,
    /// The voltage that it holds.
    pub vg: f64,
    /// Its least active power. The flow does not hold it to that, nor to the next.
    pub pmin: f64,
    /// Its greatest.
    pub pmax: f64,
    /// Whether it runs.
    pub is_on: bool,
}

impl Generator {
    /// One that is on, with no limits.
    pub fn new(bus: u32, pg: f64, vg: f64) -> Self {
        let [[qmin, qmax], [pmin, pmax]] = [[f64::NEG_INFINITY, f64::INFINITY]; 2];
        Self { bus, pg, qg: 0.0, qmin, qmax, vg, pmin, pmax, is_on: true }
    }
}

/// A line or a transformer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Branch {
    /// The number of the bus at its tap's end.
    pub from: u32,
    /// The number of the other.
    pub to: u32,
    /// Its resistance.
    pub r: f64,
    /// Its reactance.
    pub x: f64,
    /// Its whole charging susceptance.
    pub b: f64,
    /// A, B and C, in MVA. 0 stands for none.
    pub ratings: [f64; 3],
    /// Its tap ratio. 0 stands for 1.
    pub ratio: f64,
    /// Its phase shift, in degrees.
    pub shift: f64,
    /// Whether it is closed.
    pub is_on: bool,
}

impl Branch {
    /// A line that is on, with no charging and no rating.
    pub fn new(from: u32, to: u32, r: f64, x: f64) -> Self {
        Self { from, to, r, x, b: 0.0, ratings: [0.0; 3], ratio: 0.0, shift: 0.0, is_on: true }
    }

    /// The same with this for all its ratings.
    pub fn with_rating(self, rating: f64) -> Self {
        Self { ratings: [rating; 3], ..self }
    }
}

/// One of a branch's ratings. As a rule they are for normal use, a short time and an emergency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rating {
    /// The first.
    #[default]
    A,
    /// The second.
    B,
    /// The third.
    C,
}

/// A checked grid. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Case(pub(super) Arc<Contents>);

#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub base_mva: f64,
    pub buses: Vec<Bus>,
    pub generators: Vec<Generator>,
    pub branches: Vec<Branch>,
    pub warnings: Vec<String>,
    pub rating: Rating,
    pub unused: Unused,
    /// The row of each bus number. The check fills it.
    pub rows: HashMap<u32, u32>,
}

/// What a fault lies in.
#[derive(Clone, Copy)]
pub(super) enum Item {
    Whole,
    Bus(usize),
    Generator(usize),
    Branch(usize),
}

impl Case {
    /// A case whose per-unit values are on a base of `base_mva`.
    pub fn new(
        base_mva: f64,
        buses: Vec<Bus>,
        generators: Vec<Generator>,
        branches: Vec<Branch>,
    ) -> Result<Self> {
        let contents = Contents { base_mva, buses, generators, branches, ..Contents::default() };
        contents.check().map_err(|(item, cause)| {
            Error::Invalid(match item {
                Item::Whole => cause,
                Item::Bus(index) => format!("buses[{index}]: {cause}"),
                Item::Generator(index) => format!("generators[{index}]: {cause}"),
                Item::Branch(index) => format!("branches[{index}]: {cause}"),
            })
        })
    }

    /// The MW in 1 p.u.
    pub fn base_mva(&self) -> f64 {
        self.0.base_mva
    }

    /// In the file's order.
    pub fn buses(&self) -> &[Bus] {
        &self.0.buses
    }

    /// In the file's order.
    pub fn generators(&self) -> &[Generator] {
        &self.0.generators
    }

    /// In the file's order.
    pub fn branches(&self) -> &[Branch] {
        &self.0.branches
    }

    /// What the file has that is left out, or that looks like a slip.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The index of the bus with this number.
    pub fn bus_index(&self, number: u32) -> Option<usize> {
        self.0.rows.get(&number).map(|&row| row as usize)
    }

    /// The indices of the branches that are on, and touch no isolated bus.
    pub fn branches_in_service(&self) -> impl Iterator<Item = usize> {
        (0..self.branches().len()).filter(|&index| self.0.is_in_service(&self.branches()[index]))
    }

    /// The indices of the generators that are on, and at no isolated bus.
    pub fn generators_in_service(&self) -> impl Iterator<Item = usize> {
        let runs = |it: &Generator| it.is_on && self.0.is_kept(it.bus);
        (0..self.generators().len()).filter(move |&index| runs(&self.generators()[index]))
    }

    /// The same case, with loadings measured against this rating. At first they are against A.
    pub fn rated(mut self, rating: Rating) -> Self {
        Arc::make_mut(&mut self.0).rating = rating;
        self
    }

    /// The MVA that a branch's loading is measured against, or 0.
    pub fn rating_of(&self, branch: &Branch) -> f64 {
        branch.ratings[self.0.rating as usize]
    }

    /// The same case, with each bus isolated that has no path to a slack. If none has, it is unchanged.
    pub fn without_islands(mut self) -> Self {
        let topology = Topology::new(&self);
        let unsupplied: Vec<u32> = topology.unsupplied().collect();
        if unsupplied.len() < topology.buses.len() {
            let buses = &mut Arc::make_mut(&mut self.0).buses;
            unsupplied.into_iter().for_each(|row| buses[row as usize].kind = BusKind::Isolated);
        }
        self
    }

    pub(super) fn unused(&self) -> &Unused {
        &self.0.unused
    }

    /// The index of a bus that a generator or a branch names.
    pub(super) fn row_of(&self, number: u32) -> u32 {
        self.0.rows[&number]
    }
}

impl Contents {
    pub(super) fn is_in_service(&self, branch: &Branch) -> bool {
        branch.is_on && self.is_kept(branch.from) && self.is_kept(branch.to)
    }

    pub(super) fn is_kept(&self, bus: u32) -> bool {
        self.buses[self.rows[&bus] as usize].kind != BusKind::Isolated
    }
}
