//! A variant of a case.

use std::collections::{BTreeMap, BTreeSet};

/// How one member of a batch differs from the case. The default is the case itself.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(super) name: Option<String>,
    pub(super) load_scale: f64,
    pub(super) gen_scale: f64,
    pub(super) branches_out: BTreeSet<usize>,
    pub(super) generators_out: BTreeSet<usize>,
    /// The active and the reactive power, where they are set.
    pub(super) powers: BTreeMap<Target, [Option<f64>; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Load(u32),
    Generator(usize),
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            name: None,
            load_scale: 1.0,
            gen_scale: 1.0,
            branches_out: BTreeSet::new(),
            generators_out: BTreeSet::new(),
            powers: BTreeMap::new(),
        }
    }
}

impl Scenario {
    /// Names it. Without a name it goes by its place in the batch, from 1.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Multiplies every load that is not set outright.
    pub fn load_scale(self, load_scale: f64) -> Self {
        Self { load_scale, ..self }
    }

    /// Multiplies the active power of every generator that is not set outright.
    pub fn gen_scale(self, gen_scale: f64) -> Self {
        Self { gen_scale, ..self }
    }

    /// Takes one more branch out.
    pub fn branch_outage(mut self, branch: usize) -> Self {
        self.branches_out.insert(branch);
        self
    }

    /// Takes one more generator out.
    pub fn generator_outage(mut self, generator: usize) -> Self {
        self.generators_out.insert(generator);
        self
    }

    /// The branches that it takes out, in their order.
    pub fn branches_out(&self) -> impl ExactSizeIterator<Item = usize> {
        self.branches_out.iter().copied()
    }

    /// The same for generators.
    pub fn generators_out(&self) -> impl ExactSizeIterator<Item = usize> {
        self.generators_out.iter().copied()
    }

    /// Sets a bus's load in MW.
    pub fn pd(self, bus: u32, mw: f64) -> Self {
        self.set(Target::Load(bus), 0, mw)
    }

    /// Sets a bus's load in MVAr.
    pub fn qd(self, bus: u32, mvar: f64) -> Self {
        self.set(Target::Load(bus), 1, mvar)
    }

    /// Sets a generator's MW. One that is off stays off.
    pub fn pg(self, generator: usize, mw: f64) -> Self {
        self.set(Target::Generator(generator), 0, mw)
    }

    pub(super) fn set(mut self, target: Target, part: usize, power: f64) -> Self {
        self.powers.entry(target).or_default()[part] = Some(power);
        self
    }
}
