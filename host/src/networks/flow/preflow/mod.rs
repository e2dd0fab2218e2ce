//! Plain maximum flow, where every gain is 1, by push and relabel (Goldberg and Tarjan 1988).
//!
//! The source starts with more than any cut can pass. The highest node with an excess pushes it towards
//! the sink, until all that is left lies where the sink cannot be reached. Amounts are whole numbers
//! of a unit far below the capacities' last digits, so no push rounds.

mod levels;
mod residual;

use ferrowarp_kernels::networks::Price;
use rayon::prelude::*;

use self::levels::Levels;
use self::residual::{Residual, Units};
use super::method::{Claim, Halt, Method, Problem, Pulse};

/// What the source starts with, and an unlimited arc takes. All other arcs together take under half.
const PLENTY: Units = 1 << (Units::BITS - 2);

/// The work of one relabelling besides its arcs, as Cherkassky and Goldberg (1997) weigh it.
const RELABEL_WORK: usize = 12;

pub struct Preflow<'a> {
    problem: Problem<'a>,
    /// A capacity of 1 is two to the power of this many units.
    scale: i32,
    numbers: Vec<u32>,
    residual: Residual,
    excesses: Vec<Units>,
    prices: Vec<Price>,
}

impl<'a> Preflow<'a> {
    pub fn new(problem: Problem<'a>) -> Self {
        let limited = problem.capacities.par_iter().copied().filter(|it| it.is_finite());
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

    /// Pushes a node's excess on, and relabels it as often as that takes. It returns its work.
    fn discharge(&mut self, node: u32, levels: &mut Levels, next_way: &mut u32) -> usize {
        let (ways, mut work) = (self.residual.span(node), 0);
        let mut excess = self.excesses[node as usize];
        while let Some(level) = levels.of(node) {
            for way in *next_way as usize..ways.end {
                let (head, room) = self.residual.way(way);
                if room > 0 && levels.is_below(head, level) {
                    if self.excesses[head as usize] == 0 && head != self.problem.sink {
                        levels.activate(head);
                    }
                    let pushed = excess.min(room);
                    self.residual.push(way, pushed);
                    self.excesses[head as usize] += pushed;
                    excess -= pushed;
                    if excess == 0 {
                        (self.excesses[node as usize], *next_way) = (0, way as u32);
                        return work;
                    }
                }
            }
            let open = ways.clone().map(|way| self.residual.way(way)).filter(|&(_, room)| room > 0);
            levels.raise(node, open.map(|(head, _)| head));
            (*next_way, work) = (ways.start as u32, work + ways.len() + RELABEL_WORK);
        }
        self.excesses[node as usize] = excess;
        work
    }
}

impl Method for Preflow<'_> {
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
        // The levels drift from the true distances, so they are measured anew after this much work.
        let patience = 4 * (RELABEL_WORK * nodes + 2 * self.numbers.len());
        self.flood();
        let mut levels = Levels::default();
        loop {
            levels.measure(&self.residual, sink, |node| self.excesses[node as usize] > 0);
            pulse.count(nodes + self.numbers.len())?;
            if !levels.has_active() {
                break;
            }
            let (mut next_ways, mut work) = (self.residual.starts().to_vec(), 0);
            while work < patience
                && let Some(node) = levels.take_highest()
            {
                work += self.discharge(node, &mut levels, &mut next_ways[node as usize]);
            }
            pulse.count(work)?;
        }
        let price = |node| levels.of(node).map_or(Price::SOURCE, |_| Price::SINK);
        self.prices = (0..nodes as u32).map(price).collect();
        // Then the flow is unbounded, and the simplex finds the path that shows it.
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
