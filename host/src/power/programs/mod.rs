//! The Y-bus and the case's factors, as the programs that convoys run.
//!
//! The top of the elimination tree has many levels with a few buses each, and a GPU would wait at a
//! barrier after each. So there a run of levels takes two lots of sums: one takes in the buses outside
//! the run, and one multiplies by the inverse of the run's own triangle.

mod streams;

use std::ops::Range;

use bytemuck::must_cast;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::power::complex::Block;
use ferrowarp_kernels::power::convoy::SPARE_ROWS;
use ferrowarp_kernels::power::convoy::products::Factor;
use ferrowarp_kernels::power::tables::{Tables, Word, range, range_of};
use rayon::prelude::*;

pub use self::streams::TeamSize;
use self::streams::{Sums, join};

/// Multiplies by the Y-bus.
pub fn of_admittances(tables: &Tables, team: TeamSize) -> Vec<Word> {
    let mut sums = Sums::default();
    for bus in 0..tables.nodes.len() {
        let entries = range_of(tables.row_starts, bus);
        sums.add(bus, entries.map(|it| (tables.columns[it] as usize, tables.admittances[it])));
    }
    join(&[sums.deal(team, 0)], team)
}

/// Solves with the factors in these slots.
pub fn of_factors(tables: &Tables, slots: &[Block], team: TeamSize) -> Vec<Word> {
    let runs = runs_of_levels(tables, if team.lanes > 1 { SPARE_ROWS } else { 0 });
    let [lower, upper] = [false, true].map(|is_upper| Triangle { tables, slots, is_upper });
    let upwards = runs.iter().skip_while(|it| it.levels == (0..1)).map(|run| (lower, run));
    let all: Vec<_> = upwards.chain(runs.iter().rev().map(|run| (upper, run))).collect();
    let lots = all
        .into_par_iter()
        .flat_map_iter(|(triangle, run)| dispatch!(Level::new(), _ => triangle.sums(run)));
    join(&lots.map(|sums| sums.deal(team, tables.nodes.len())).collect::<Vec<_>>(), team)
}

/// Levels that follow one another.
struct Run {
    levels: Range<usize>,
    buses: Range<usize>,
}

/// Each is one level, or has no more than so many buses.
fn runs_of_levels(tables: &Tables, most_buses: usize) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (level, buses) in tables.levels.iter().map(|it| range(it.forward.sums)).enumerate() {
        match runs.last_mut().filter(|run| buses.end - run.buses.start <= most_buses) {
            Some(run) => (run.levels.end, run.buses.end) = (level + 1, buses.end),
            None => runs.push(Run { levels: level..level + 1, buses }),
        }
    }
    runs
}

/// A bus's new row is a multiple of its old one, plus its terms. The diagonal goes with U here, which
/// leaves the leaves nothing to do on the way up.
#[derive(Clone, Copy)]
struct Triangle<'a> {
    tables: &'a Tables<'a>,
    slots: &'a [Block],
    is_upper: bool,
}

impl Triangle<'_> {
    #[inline(always)]
    fn sums(self, Run { levels, buses }: &Run) -> Vec<Sums> {
        let (is_merged, spare) = (levels.len() > 1, self.tables.nodes.len() + 1);
        let [mut outside, mut within] = [Sums::default(), Sums::default()];
        for (row, bus) in (spare..).zip(buses.clone()) {
            let own = if self.is_upper { self.slots[bus] } else { Block::ONE };
            let terms = [(bus, own)].into_iter().chain(self.terms(bus, buses, false));
            outside.add(if is_merged { row } else { bus }, terms.map(narrow));
        }
        if !is_merged {
            return vec![outside];
        }
        for (bus, row) in buses.clone().zip(self.inverse_within(buses)) {
            within.add(bus, row.into_iter().map(|(column, block)| narrow((spare + column, block))));
        }
        vec![outside, within]
    }

    /// Those whose columns lie within some buses, or else those that do not.
    fn terms(
        self,
        bus: usize,
        buses: &Range<usize>,
        within: bool,
    ) -> impl Iterator<Item = (usize, Block)> {
        let Self { tables, slots, is_upper } = self;
        let own = range_of(if is_upper { tables.upper_starts } else { tables.lower_starts }, bus);
        let own = own.map(|slot| (tables.slot_columns[slot] as usize, Block::ZERO - slots[slot]));
        (own.filter(move |(column, _)| buses.contains(column) == within)).map(
            move |(column, block)| (column, if is_upper { block } else { block * slots[column] }),
        )
    }

    /// The rows of the inverse of some buses' own part, with columns that count from the first.
    #[inline(always)]
    fn inverse_within(self, buses: &Range<usize>) -> Vec<Vec<(usize, Block)>> {
        let mut rows: Vec<Vec<(usize, Block)>> = vec![Vec::new(); buses.len()];
        for turn in 0..buses.len() {
            let row = if self.is_upper { buses.len() - 1 - turn } else { turn };
            let mut sums = [Block::ZERO; SPARE_ROWS];
            sums[row] = Block::ONE;
            for (other, coefficient) in self.terms(buses.start + row, buses, true) {
                for &(column, block) in &rows[other - buses.start] {
                    sums[column] = coefficient.times(block, sums[column]);
                }
            }
            rows[row] = sums.into_iter().enumerate().filter(|it| it.1 != Block::ZERO).collect();
        }
        rows
    }
}

fn narrow((source, block): (usize, Block)) -> (usize, Word) {
    let ([a, b], [c, d]) = (block.by_angle.narrow(), block.by_magnitude.narrow());
    (source, must_cast(Factor([a, b, c, d])))
}
