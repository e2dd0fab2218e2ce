//! Plain maximum flow, where every gain is 1, by the pseudoflow method (Hochbaum 2008).
//!
//! The source starts with more than any cut can pass. Excesses move down the nodes' levels towards the
//! sink, as in push and relabel, until all that is left lies where the sink cannot be reached. But the
//! arcs that an excess has used stay as a tree, so the next one crosses that in a single push.
//! Amounts are whole numbers of a unit far below the capacities' last digits, so no push rounds.

mod levels;
mod residual;
mod spell;

use ferrowarp_kernels::networks::Price;
use rayon::prelude::*;

use self::levels::Order;
use self::residual::{Residual, Units};
use self::spell::Spell;
use super::method::{Claim, Halt, Method, Problem, Pulse};

/// What the source starts with, and the most that an arc takes. The arcs that set the unit take under
/// half of it together.
const PLENTY: Units = 1 << (Units::BITS - 2);

/// A capacity this large mostly stands for none, and would make the unit too coarse for the others.
const PLACEHOLDER: f64 = 1e18;

pub struct Pseudoflow<'a> {
    problem: Problem<'a>,
    /// A capacity of 1 is two to the power of this many units.
    scale: i32,
    numbers: Vec<u32>,
    residual: Residual,
    excesses: Vec<Units>,
    prices: Vec<Price>,
}

impl<'a> Pseudoflow<'a> {
    pub fn new(problem: Problem<'a>) -> Self {
        let limited = problem.capacities.par_iter().copied().filter(|&it| it < PLACEHOLDER);
        let (_, bits_of_greatest) = libm::frexp(limited.reduce(|| 0.0, f64::max));
        let bits_of_sum = bits_of_greatest + problem.arcs().next_power_of_two().ilog2() as i32;
        let mut excesses = vec![0; problem.nodes];
        excesses[problem.source as usize] = PLENTY;
        Self {
            problem,
            scale: PLENTY.ilog2() as i32 - 1 - bits_of_sum,
            numbers: Vec::new(),
            residual: Residual::default(),
            excesses,
            prices: Vec::new(),
        }
    }

    fn units(&self, amount: f64) -> Units {
        (libm::scalbn(amount, self.scale).ceil() as Units).min(PLENTY)
    }

    fn amount(&self, units: Units) -> f64 {
        libm::scalbn(units as f64, -self.scale)
    }

    /// Fills the source's limited arcs at once. Left to itself, it would fill them a level at a time.
    fn flood(&mut self) {
        let source = self.problem.source;
        for way in self.residual.span(source) {
            let (head, room) = self.residual.way(way);
            if room < PLENTY / 2 {
                let pushed = room.min(self.excesses[source as usize]);
                self.residual.push(way, pushed);
                self.excesses[source as usize] -= pushed;
                self.excesses[head as usize] += pushed;
            }
        }
    }
}

impl Method for Pseudoflow<'_> {
    fn add(&mut self, numbers: Vec<u32>) {
        let old_arcs = self.numbers.len();
        self.numbers.extend(numbers);
        let ends = |index: usize| {
            let arc = self.problem.arc(self.numbers[index]);
            [arc.tail, arc.head]
        };
        let rooms = |index: usize| match index < old_arcs {
            true => self.residual.rooms(index),
            false => [self.units(self.problem.arc(self.numbers[index]).capacity), 0],
        };
        self.residual = Residual::new(self.problem.nodes, self.numbers.len(), ends, rooms);
    }

    fn optimize(&mut self, pulse: &mut Pulse) -> Result<(), Halt> {
        let Problem { nodes, sink, .. } = self.problem;
        self.flood();
        // The highest excess first is the quicker on most networks, and the lowest on some, by far.
        for order in [Order::Highest, Order::Highest, Order::Highest, Order::Lowest].iter().cycle()
        {
            let mut spell = Spell::new(&mut self.residual, &mut self.excesses, sink);
            if !spell.run(*order, pulse)? {
                let price =
                    |node| if spell.reaches_sink(node) { Price::SINK } else { Price::SOURCE };
                self.prices = (0..nodes as u32).map(price).collect();
                break;
            }
        }
        // Then the flow is unbounded, or only placeholders bound it. The simplex tells which.
        if self.excesses[sink as usize] == PLENTY { Err(Halt::Imprecise) } else { Ok(()) }
    }

    fn prices(&self) -> &[Price] {
        &self.prices
    }

    fn residual_arcs(&self, visit: &mut dyn FnMut(u32, u32, f64)) {
        for tail in 0..self.problem.nodes as u32 {
            let ways = self.residual.span(tail).map(|way| self.residual.way(way));
            ways.filter(|&(_, room)| room > 0).for_each(|(head, _)| visit(tail, head, 1.0));
        }
    }

    fn claim(&mut self) -> Claim {
        let delivered = std::mem::take(&mut self.excesses[self.problem.sink as usize]);
        self.residual.send_back(&mut self.excesses);
        let mut flows = vec![0.0; self.problem.arcs()];
        for (index, &number) in self.numbers.iter().enumerate() {
            let capacity = self.problem.capacities[number as usize];
            flows[number as usize] = self.amount(self.residual.rooms(index)[1]).min(capacity);
        }
        let delivered = self.amount(delivered);
        Claim { flows, delivered, sent: delivered, has_spare_digits: true }
    }
}
