//! Transformers, in all the units that RAW has for them. Ratios, impedances and star buses are those of
//! MATPOWER's `psse2mpc`.

use super::{Reader, Record};
use crate::power::read::{Parsed, bus_number, fault};
use crate::power::{Branch, Bus, BusKind};

/// A leg of a star may come to no impedance at all, which has no admittance. It gets this reactance.
const LEAST_REACTANCE: f64 = 1e-6;

/// Three windings that meet at a bus of their own, which has no number yet.
pub struct Star {
    offset: usize,
    bus: Bus,
    legs: [Branch; 3],
}

struct Winding {
    /// From its bus, with its ratio in per unit of that bus's voltage, and no impedance yet.
    branch: Branch,
    /// Its nominal voltage, in the same unit.
    nominal: f64,
}

impl Reader<'_> {
    pub(super) fn transformer(&mut self, head: Record) -> Parsed<()> {
        let cut_short = || fault(head.offset, "the file is cut short in this transformer");
        let (impedances, mut windings) = (self.records.next(), Vec::new());
        let Some(impedances) = impedances else { return cut_short() };
        for field in 1..=if head.number_or(3, 0.0)? == 0.0 { 2 } else { 3 } {
            let Some(record) = self.records.next() else { return cut_short() };
            windings.push(self.winding(&head, field, &record)?);
        }
        let impedance = |pair: usize| self.impedance(&head, &impedances, pair, &windings[pair]);
        let status = head.number_or(12, 1.0)?;
        let is_first_on = if let [first, second] = &windings[..] {
            let ([r, x], ratio) = (impedance(0)?, first.branch.ratio / second.branch.ratio);
            let (to, is_on) = (second.branch.from, status > 0.0);
            self.draft.add_branch(head.offset, Branch { to, r, x, ratio, is_on, ..first.branch });
            is_on
        } else {
            let pairs = [impedance(0)?, impedance(1)?, impedance(2)?];
            let legs = [0, 1, 2].map(|leg| star_leg(leg, windings[leg].branch, pairs, status));
            let is_live = legs.iter().any(|it| it.is_on && self.is_kept(it.from));
            let Bus { area, zone, .. } = *self.bus_in(&head, 1)?;
            let plain = Bus::new(0, if is_live { BusKind::Pq } else { BusKind::Isolated });
            let given = [impedances.number_or(10, 1.0)?, impedances.number_or(11, 0.0)?];
            let [vm, va] = self.star_start(given, &legs);
            let bus = Bus { vm, va, base_kv: 1.0, area, zone, ..plain };
            self.stars.push(Star { offset: head.offset, bus, legs });
            legs[0].is_on
        };
        let [gs, bs] = self.magnetising(&head, &impedances, &windings[0])?;
        if is_first_on {
            let bus = self.bus_in(&head, 1)?;
            (bus.gs, bus.bs) = (bus.gs + gs, bus.bs + bs);
        }
        Ok(())
    }

    /// A star's first voltage. Across a leg of little impedance, a wrong one throws Newton's method off. So
    /// where the file has none but the default, or a leg has no impedance, it is the voltage behind the shortest leg.
    fn star_start(&self, given: [f64; 2], legs: &[Branch; 3]) -> [f64; 2] {
        let size = |leg: &Branch| leg.r.hypot(leg.x);
        let live = legs.iter().filter(|it| it.is_on && self.is_kept(it.from));
        match live.min_by(|a, b| size(a).total_cmp(&size(b))) {
            Some(leg) if given == [1.0, 0.0] || given[0] <= 0.0 || leg.x == LEAST_REACTANCE => {
                let Bus { vm, va, .. } = self.draft.contents.buses[self.rows[&leg.from]];
                [vm / leg.ratio, va - leg.shift]
            }
            _ => given,
        }
    }

    fn is_kept(&self, bus: u32) -> bool {
        self.draft.contents.buses[self.rows[&bus]].kind != BusKind::Isolated
    }

    /// `field` is that of its bus in the transformer's first record.
    fn winding(&mut self, head: &Record, field: usize, it: &Record) -> Parsed<Winding> {
        it.refuse_unless(&[(self.fields.correction, 0.0)], "an impedance correction table")?;
        let Bus { number, base_kv, .. } = *self.bus_in(head, field)?;
        let per_unit = |kv: f64| match base_kv > 0.0 {
            true => Ok(kv / base_kv),
            false => {
                fault(it.offset, format!("this winding is in kV, but bus {number} has no base kV"))
            }
        };
        let [cw, cz, cm] =
            [code(head, "CW", 5, 3)?, code(head, "CZ", 6, 3)?, code(head, "CM", 7, 2)?];
        let nominal = match it.number_or(2, 0.0)? {
            kv if kv != 0.0 && (cw == 3 || cz > 1 || cm > 1) => per_unit(kv)?,
            _ => 1.0,
        };
        let ratio = match cw {
            1 => it.number_or(1, 1.0)?,
            2 => per_unit(it.number_or(1, base_kv)?)?,
            _ => it.number_or(1, 1.0)? * nominal,
        };
        // MATPOWER writes its own mark for a nominal ratio.
        let ratio = if ratio == 0.0 { 1.0 } else { ratio };
        let (shift, ratings) = (it.number_or(3, 0.0)?, it.numbers(4)?);
        let branch = Branch { ratio, shift, ratings, ..Branch::new(number, 0, 0.0, 0.0) };
        Ok(Winding { branch, nominal })
    }

    /// The r and x from a winding to the next, on the case's base.
    fn impedance(
        &self,
        head: &Record,
        it: &Record,
        pair: usize,
        from: &Winding,
    ) -> Parsed<[f64; 2]> {
        let (mut r, mut x) = (it.number_or(3 * pair + 1, 0.0)?, it.number(3 * pair + 2)?);
        let cz = code(head, "CZ", 6, 3)?;
        if cz == 1 {
            return Ok([r, x]);
        }
        let own_mva = self.own_mva(it, pair)?;
        if cz == 3 {
            // The load loss in watts, and the impedance's size.
            r /= 1e6 * own_mva;
            x = other_side(it, x, r, "the load loss is more than the impedance allows")?;
        }
        Ok([r, x].map(|part| part * from.nominal.powi(2) * self.draft.contents.base_mva / own_mva))
    }

    /// The MW and MVAr of a shunt at the first winding's bus.
    fn magnetising(&self, head: &Record, impedances: &Record, first: &Winding) -> Parsed<[f64; 2]> {
        let parts: [f64; 2] = head.numbers(8)?;
        if code(head, "CM", 7, 2)? == 1 {
            return Ok(parts.map(|it| it * self.draft.contents.base_mva));
        }
        // The no-load loss in watts, and the exciting current.
        let (mw, mva) = (parts[0] / 1e6, parts[1] * self.own_mva(impedances, 0)?);
        let cause = "the no-load loss is more than the exciting current allows";
        // Some files give the loss alone.
        let mvar = if mva == 0.0 { 0.0 } else { other_side(head, mva, mw, cause)? };
        Ok([mw, -mvar].map(|it| it / first.nominal.powi(2)))
    }

    fn own_mva(&self, impedances: &Record, pair: usize) -> Parsed<f64> {
        match impedances.number_or(3 * pair + 3, self.draft.contents.base_mva)? {
            mva if mva > 0.0 => Ok(mva),
            mva => fault(impedances.offset, format!("the winding's base is {mva} MVA")),
        }
    }

    /// Star buses are numbered on from the next power of ten, and their legs are the last branches.
    pub(super) fn add_stars(&mut self) -> Parsed<()> {
        let highest = self.rows.keys().max().map_or(1, |&it| it.max(1));
        let before = 10_f64.powi(highest.ilog10() as i32 + 1);
        for (place, Star { offset, bus, legs }) in (1..).zip(self.stars.drain(..)) {
            let number = bus_number(offset, before + f64::from(place))?;
            self.draft.add_bus(offset, Bus { number, ..bus });
            legs.into_iter()
                .for_each(|leg| self.draft.add_branch(offset, Branch { to: number, ..leg }));
        }
        Ok(())
    }
}

/// `pairs` has the impedances between windings 1 and 2, 2 and 3, and 3 and 1.
fn star_leg(leg: usize, winding: Branch, pairs: [[f64; 2]; 3], status: f64) -> Branch {
    let [r, x] = [0, 1]
        .map(|it| (pairs[leg][it] + pairs[(leg + 2) % 3][it] - pairs[(leg + 1) % 3][it]) / 2.0);
    let x = if r.hypot(x) < LEAST_REACTANCE { LEAST_REACTANCE } else { x };
    let status_with_it_out = [4.0, 2.0, 3.0][leg];
    Branch { r, x, is_on: status > 0.0 && status != status_with_it_out, ..winding }
}

fn code(head: &Record, name: &str, field: usize, most: u8) -> Parsed<u8> {
    let value = head.number_or(field, 1.0)?;
    match (1..=most).find(|&it| f64::from(it) == value) {
        Some(code) => Ok(code),
        None => fault(head.offset, format!("the code {name} is {value}, not one of 1 to {most}")),
    }
}

/// Of a right triangle.
fn other_side(record: &Record, longest: f64, side: f64, cause: &str) -> Parsed<f64> {
    match longest * longest - side * side {
        square if square >= 0.0 => Ok(square.sqrt()),
        _ => fault(record.offset, cause),
    }
}
