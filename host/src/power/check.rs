//! What a case may not have, and what it most likely should not.

use std::sync::Arc;

use super::case::{Contents, Item};
use super::{Branch, Bus, BusKind, Case, Generator};
use crate::limits;

/// The sizes of the numbers that others are divided by.
const DIVISORS: std::ops::RangeInclusive<f64> =
    1.0 / limits::CASE_MAGNITUDE..=limits::CASE_MAGNITUDE;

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
        } else if most > limits::CASE_ROWS {
            Err(format!("a table has {most} rows, over the limit of {}", limits::CASE_ROWS))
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
