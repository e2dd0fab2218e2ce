//! Newton's method in polar form.
//!
//! Every bus has two unknowns and two equations. Those that a PV or slack bus lacks are masked, with
//! a 1 on the diagonal, so that the pattern never changes.

use super::admittance::derivatives;
use super::complex::{Block, Complex, Polar};
use super::edit::Edit;
use super::outcome::Status;
use super::tables::{Kind, Tables, range_of};
use super::team::Team;
use super::workspace::Workspace;
use super::{NONE, lu};
use crate::simt::math::Real;

/// A thrifty run factors again after a step that leaves more than this share of the mismatch.
const SLOW: f64 = 0.1;
/// It has this many steps, since they are cheap.
const THRIFTY_STEPS: u32 = 30;
/// A step is trusted if it solves its linear system to this share of the mismatch.
const RESIDUAL: f64 = 1e-7;

/// When a run stops.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// The mismatch to get below, in per unit.
    pub tolerance: f64,
    /// The steps that Newton's method has.
    pub max_iterations: u32,
}

/// How a run gets its factors.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// Afresh for each step, which is checked.
    Newton,
    /// For the first step, and again only when progress is slow. It gives up if the mismatch grows.
    Thrifty,
    /// The same, but it starts with the factors that the batch shares.
    Shared,
    /// The same, but it starts with those that it made last.
    Kept,
}

/// The equations of one member.
#[derive(Clone, Copy)]
pub struct System<'a, T> {
    /// Who solves them.
    pub team: T,
    /// The grid.
    pub tables: Tables<'a>,
    /// The member's own state.
    pub own: Workspace<'a>,
    /// The links that are out.
    pub outages: &'a [Edit],
    /// The ends of the first, or `NONE`.
    pub outage_ends: [u32; 2],
}

impl<T: Team> System<'_, T> {
    /// Takes `fewest_steps` and more, until the mismatch is small, and counts them. `pivot` is the last
    /// resort: it replaces the mismatches in `steps` by the step, or says that it cannot.
    #[inline(always)]
    pub(super) fn converge(
        &self,
        method: &mut Method,
        (stop, fewest_steps): (Stop, u32),
        shared: &[Block],
        pivot: &impl Fn(&Self) -> Status,
        iterations: &mut u32,
    ) -> Status {
        let is_newton = *method == Method::Newton;
        let most_steps = if is_newton { stop.max_iterations } else { THRIFTY_STEPS };
        let (mut steps, mut least) = (0, f64::INFINITY);
        loop {
            let size = self.find_mismatches();
            if size < stop.tolerance && steps >= fewest_steps {
                return Status::SOLVED;
            }
            if is_newton && (size < least || steps == 0) {
                for bus in self.buses() {
                    self.own.closest[bus].set(self.own.steps[bus].get());
                }
            }
            if steps >= most_steps || size == f64::INFINITY || (!is_newton && size > least) {
                return Status::NOT_CONVERGED;
            }
            if is_newton || size > SLOW * least || *method == Method::Thrifty {
                self.factor();
                if !is_newton {
                    *method = Method::Kept;
                }
            }
            self.solve(if *method == Method::Shared { Some(shared) } else { None });
            if is_newton && self.residual() > RESIDUAL * size {
                self.find_mismatches();
                let status = pivot(self);
                if status != Status::SOLVED {
                    return status;
                }
            }
            self.take_step();
            (steps, least) = (steps + 1, least.lesser(size));
            *iterations += 1;
        }
    }

    /// This thread's buses.
    #[inline(always)]
    pub(super) fn buses(&self) -> impl Iterator<Item = usize> {
        self.team.share(0..self.tables.nodes.len())
    }

    /// The outages that may touch a bus. Most members have one, and most buses need no look at it.
    #[inline(always)]
    pub(super) fn outages_near(&self, bus: u32) -> &[Edit] {
        let [from, to] = self.outage_ends;
        let is_near = from == bus || to == bus || self.outages.len() > 1;
        &self.outages[..if is_near { self.outages.len() } else { 0 }]
    }

    /// An entry of the member's Y-bus.
    #[inline(always)]
    fn admittance(&self, entry: usize, [row, column]: [usize; 2]) -> Complex {
        let mut admittance = self.tables.admittances[entry];
        for outage in self.outages_near(row as u32) {
            let link = &self.tables.links[outage.target as usize];
            for corner in 0..4 {
                if [link.ends[corner / 2], link.ends[corner % 2]] == [row as u32, column as u32] {
                    admittance = admittance - link.admittances[corner];
                }
            }
        }
        admittance
    }

    /// What a bus sends into the grid at some voltages.
    #[inline(always)]
    fn current(&self, bus: usize, voltage: impl Fn(usize) -> Complex) -> Complex {
        let mut current = Complex::ZERO;
        for entry in range_of(self.tables.row_starts, bus) {
            let column = self.tables.columns[entry] as usize;
            current = current + self.admittance(entry, [bus, column]) * voltage(column);
        }
        current
    }

    #[inline(always)]
    fn mismatch(&self, bus: usize) -> Complex {
        let own = &self.own;
        own.kinds[bus].get().mask(own.powers[bus].get() - own.injections[bus].get())
    }

    /// Fills `powers` and `steps`, and returns the largest mismatch.
    #[inline(always)]
    pub(super) fn find_mismatches(&self) -> f64 {
        let (own, mut largest) = (&self.own, 0.0);
        for bus in self.buses() {
            let current = self.current(bus, |other| own.voltages[other].get());
            own.powers[bus].set(own.voltages[bus].get() * current.conj());
            let mismatch = self.mismatch(bus);
            own.steps[bus].set(mismatch);
            largest = largest.greater(mismatch.largest_part());
        }
        self.team.merge(largest, f64::greater)
    }

    /// The Jacobian's block at an entry of the Y-bus.
    #[inline(always)]
    pub fn jacobian(&self, entry: usize, [row, column]: [usize; 2]) -> Block {
        let (own, is_diagonal) = (&self.own, row == column);
        let block = derivatives(
            self.admittance(entry, [row, column]),
            [own.voltages[row].get(), own.voltages[column].get()],
            if is_diagonal { own.powers[row].get() } else { Complex::ZERO },
        );
        let (equations, unknowns) = (own.kinds[row].get(), own.kinds[column].get());
        let one = if is_diagonal { 1.0 } else { 0.0 };
        Block {
            by_angle: match unknowns.has_free_angle() {
                true => equations.mask(block.by_angle),
                false => Complex::new(one, 0.0),
            },
            by_magnitude: match unknowns {
                Kind::PQ => equations.mask(block.by_magnitude),
                _ => Complex::new(0.0, one),
            },
        }
    }

    /// Factors the Jacobian at the voltages of the latest mismatches.
    #[inline(always)]
    pub(super) fn factor(&self) {
        let tables = &self.tables;
        for slot in self.team.share(0..tables.slot_rows.len()) {
            let place = [tables.slot_rows[slot] as usize, tables.slot_columns[slot] as usize];
            self.own.factors[slot].set(match tables.slot_entries[slot] {
                NONE => Block::ZERO,
                entry => self.jacobian(entry as usize, place),
            });
        }
        self.team.sync();
        lu::factor(self.team, tables, self.own.factors);
    }

    #[inline(always)]
    fn solve(&self, shared: Option<&[Block]>) {
        let Self { team, tables, own, .. } = self;
        match shared {
            Some(shared) => lu::solve(*team, tables, |slot| shared[slot], own.steps),
            None => lu::solve(*team, tables, |slot| own.factors[slot].get(), own.steps),
        }
    }

    /// How far the step is from solving its linear system.
    #[inline(always)]
    fn residual(&self) -> f64 {
        let (own, mut largest) = (&self.own, 0.0);
        // To the first order, a step changes a voltage by this share of itself.
        let share = |bus: usize| Complex::new(own.steps[bus].get().im, own.steps[bus].get().re);
        for bus in self.buses() {
            let current = self.current(
                bus,
                #[inline(always)]
                |other| own.voltages[other].get() * share(other),
            );
            let change =
                own.powers[bus].get() * share(bus) + own.voltages[bus].get() * current.conj();
            let residual = own.kinds[bus].get().mask(change) - self.mismatch(bus);
            largest = largest.greater(residual.largest_part());
        }
        self.team.merge(largest, f64::greater)
    }

    #[inline(always)]
    fn take_step(&self) {
        let own = &self.own;
        for bus in self.buses() {
            let (step, old) =
                (own.kinds[bus].get().mask(own.steps[bus].get()), own.polar[bus].get());
            let magnitude = old.magnitude - step.im * old.magnitude;
            own.set_voltage(bus, Polar { magnitude, degrees: old.degrees - step.re.to_degrees() });
        }
        self.team.sync();
    }
}
