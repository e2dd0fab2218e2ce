//! How a member of a batch differs from the case.

use bytemuck::{Pod, Zeroable};

use super::complex::{Complex, Polar};
use super::tables::Kind;
use super::workspace::{Slots, Workspace};

/// A variant of the case.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Member {
    /// Multiplies every load.
    pub load_scale: f64,
    /// Multiplies every generator's active power.
    pub generation_scale: f64,
    /// The range of its edits, which come after the scales.
    pub edits: [u32; 2],
    /// How many of them are outages of links. Those are the first.
    pub outages: u32,
    /// How many are outages or roles, and so change the case's own Jacobian.
    pub rewirings: u32,
    /// Its place in the whole batch.
    pub number: u64,
}

impl Member {
    /// The case itself.
    pub const UNCHANGED: Self = Self {
        load_scale: 1.0,
        generation_scale: 1.0,
        edits: [0; 2],
        outages: 0,
        rewirings: 0,
        number: 0,
    };
}

const OUTAGE: u32 = 0;
const LOAD: u32 = 1;
const OUTPUT: u32 = 2;
const STOP: u32 = 3;
const ROLE: u32 = 4;

/// One change. No two of a member's change the same thing.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Edit {
    /// NaN keeps what was there.
    values: [f64; 2],
    /// A link, a bus or a generator.
    pub target: u32,
    action: u32,
    kind: Kind,
    padding: u32,
}

impl Edit {
    fn new(action: u32, target: u32, values: [f64; 2]) -> Self {
        Self { values, target, action, kind: Kind::PQ, padding: 0 }
    }

    /// Takes a link out.
    pub fn outage(link: u32) -> Self {
        Self::new(OUTAGE, link, [0.0; 2])
    }

    /// Sets a bus's load, in MW and MVAr. NaN keeps that part.
    pub fn load(bus: u32, power: [f64; 2]) -> Self {
        Self::new(LOAD, bus, power)
    }

    /// The same for what a generator makes.
    pub fn output(unit: u32, power: [f64; 2]) -> Self {
        Self::new(OUTPUT, unit, power)
    }

    /// Takes a generator out.
    pub fn stop(unit: u32) -> Self {
        Self::new(STOP, unit, [0.0; 2])
    }

    /// Gives a bus another kind, and a voltage unless that is NaN.
    pub fn role(bus: u32, kind: Kind, magnitude: f64) -> Self {
        Self { kind, ..Self::new(ROLE, bus, [magnitude, 0.0]) }
    }

    /// Makes it, if it changes a power.
    #[inline(always)]
    pub(super) fn set_power(&self, loads: impl Slots<Complex>, outputs: impl Slots<Complex>) {
        let (target, [first, second]) = (self.target as usize, self.values);
        let merged = |old: Complex| Complex::new(or(first, old.re), or(second, old.im));
        match self.action {
            LOAD => loads.set(target, merged(loads.at(target))),
            OUTPUT => outputs.set(target, merged(outputs.at(target))),
            STOP => outputs.set(target, Complex::ZERO),
            _ => {}
        }
    }

    /// Makes it, if it changes what holds a voltage.
    #[inline(always)]
    pub(super) fn set_role(&self, own: &Workspace) {
        let target = self.target as usize;
        match self.action {
            STOP => own.running[target].set(0),
            ROLE => {
                let old = own.polar[target].get();
                let magnitude = or(self.values[0], old.magnitude);
                own.kinds[target].set(self.kind);
                own.set_voltage(target, Polar { magnitude, ..old });
            }
            _ => {}
        }
    }
}

#[inline(always)]
fn or(new: f64, old: f64) -> f64 {
    if new.is_nan() { old } else { new }
}
