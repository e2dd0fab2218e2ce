//! A grid as its owner describes it.

use std::sync::Arc;

use hashbrown::HashMap;

use super::topology::Topology;
use super::write::Unused;
use crate::{Error, Result, limits};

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

/// The sizes of the numbers that others are divided by.
const DIVISORS: std::ops::RangeInclusive<f64> =
    1.0 / limits::GRID_MAGNITUDE..=limits::GRID_MAGNITUDE;

/// A checked grid. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Case(Arc<Contents>);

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
    pub fn check(mut self) -> Result<Case, (Item, String)> {
        self.check_whole().map_err(|cause| (Item::Whole, cause))?;
        for (row, bus) in self.buses.iter().enumerate() {
            check_bus(bus).map_err(|cause| (Item::Bus(row), cause))?;
            if self.rows.insert(bus.number, row as u32).is_some() {
                return Err((Item::Bus(row), format!("bus {} is listed twice", bus.number)));
            }
        }
        for (row, generator) in self.generators.iter().enumerate() {
            self.check_generator(generator).map_err(|cause| (Item::Generator(row), cause))?;
        }
        for (row, branch) in self.branches.iter().enumerate() {
            self.check_branch(branch).map_err(|cause| (Item::Branch(row), cause))?;
        }
        Ok(Case(Arc::new(self)))
    }

    /// The first item with each kind of value that is allowed, but most likely a slip.
    pub fn doubts(&self) -> impl Iterator<Item = (Item, &'static str)> {
        let bus = |is_odd: fn(&Bus) -> bool| {
            self.buses
                .iter()
                .position(|it| it.kind != BusKind::Isolated && is_odd(it))
                .map(Item::Bus)
        };
        let generator = |is_odd: fn(&Generator) -> bool| {
            self.generators.iter().position(|it| it.is_on && is_odd(it)).map(Item::Generator)
        };
        let branch = |is_odd: fn(&Branch) -> bool| {
            self.branches.iter().position(|it| it.is_on && is_odd(it)).map(Item::Branch)
        };
        [
            (bus(|it| it.vm <= 0.0), "Vm is not above 0, so only a flat start may converge"),
            (generator(|it| it.vg <= 0.0), "Vg is not above 0"),
            (generator(|it| it.qmin > it.qmax), "Qmin is above Qmax"),
            (branch(|it| it.ratio < 0.0), "the ratio is negative"),
            (branch(|it| it.from == it.to), "the branch joins a bus to itself"),
        ]
        .into_iter()
        .filter_map(|(item, doubt)| Some((item?, doubt)))
    }

    fn check_whole(&self) -> Result<(), String> {
        let most = self.buses.len().max(self.generators.len()).max(self.branches.len());
        if self.buses.iter().all(|bus| bus.kind == BusKind::Isolated) {
            Err("the case has no bus in service".into())
        } else if !DIVISORS.contains(&self.base_mva) {
            Err(format!("the base MVA is {:?}, but must be from 1e-50 to 1e50", self.base_mva))
        } else if most > limits::GRID_ROWS {
            Err(format!("a table has {most} rows, over the limit of {}", limits::GRID_ROWS))
        } else {
            Ok(())
        }
    }

    fn check_generator(&self, it: &Generator) -> Result<(), String> {
        self.check_known("the generator is", it.bus)?;
        check_finite(&[("Pg", it.pg), ("Qg", it.qg), ("Vg", it.vg)])?;
        check_limits(&[("Qmin", it.qmin), ("Qmax", it.qmax)])
    }

    fn check_branch(&self, it: &Branch) -> Result<(), String> {
        self.check_known("the branch starts", it.from)?;
        self.check_known("the branch ends", it.to)?;
        let taps = [("the ratio", it.ratio), ("the shift", it.shift)];
        check_finite(&[("r", it.r), ("x", it.x), ("b", it.b)]).and(check_finite(&taps))?;
        if self.is_in_service(it) && it.r.hypot(it.x) < *DIVISORS.start() {
            let Branch { from, to, r, x, .. } = it;
            return Err(format!(
                "the branch from bus {from} to bus {to} has r = {r:?} and x = {x:?}; give it an \
                 impedance, or take it out of service"
            ));
        }
        let mut divisors =
            [("the ratio", it.ratio)].into_iter().chain(it.ratings.map(|it| ("a rating", it)));
        if let Some((name, tiny)) =
            divisors.find(|it| it.1 != 0.0 && it.1.abs() < *DIVISORS.start())
        {
            return Err(format!(
                "{name} is {tiny:?}, which is too small to divide by; 0 means none"
            ));
        }
        check_limits(&it.ratings.map(|rating| ("a rating", rating)))
    }

    fn check_known(&self, subject: &str, bus: u32) -> Result<(), String> {
        match self.rows.contains_key(&bus) {
            true => Ok(()),
            false => Err(format!("{subject} at bus {bus}, which is not in the bus table")),
        }
    }

    fn is_in_service(&self, branch: &Branch) -> bool {
        branch.is_on && self.is_kept(branch.from) && self.is_kept(branch.to)
    }

    fn is_kept(&self, bus: u32) -> bool {
        self.buses[self.rows[&bus] as usize].kind != BusKind::Isolated
    }
}

fn check_bus(it: &Bus) -> Result<(), String> {
    check_finite(&[("Pd", it.pd), ("Qd", it.qd), ("Gs", it.gs), ("Bs", it.bs)])?;
    check_finite(&[("Vm", it.vm), ("Va", it.va)])?;
    // The far ends may be infinite, since no voltage is beyond them.
    check_finite(&[("Vmin", it.vmin.max(0.0)), ("Vmax", it.vmax.min(0.0))])?;
    check_limits(&[("Vmin", it.vmin), ("Vmax", it.vmax)])
}

fn check_finite(values: &[(&str, f64)]) -> Result<(), String> {
    match values.iter().find(|(_, value)| !(..=*DIVISORS.end()).contains(&value.abs())) {
        Some((name, value)) if value.is_finite() => {
            Err(format!("{name} is {value:?}, beyond ±1e50"))
        }
        Some((name, value)) => Err(format!("{name} is {value}, not a finite number")),
        None => Ok(()),
    }
}

/// A limit may be infinite.
fn check_limits(limits: &[(&str, f64)]) -> Result<(), String> {
    let fault = limits.iter().find(|(_, limit)| limit.is_nan());
    fault.map_or(Ok(()), |(name, _)| Err(format!("{name} is NaN, not a number")))
}
