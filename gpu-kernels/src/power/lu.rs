//! A sparse LU factorisation in 2×2 blocks, with pivots that the host has fixed.
//!
//! It is Crout's form: U has a unit diagonal, and the diagonal of L is kept inverted. Each slot gathers
//! its own updates, so the buses of one level need no atomics.

use core::cell::Cell;

use super::complex::{Block, Complex};
use super::tables::{Tables, range, trusted, trusted_place};
use super::team::Team;

/// Replaces a matrix by its factors.
#[inline(always)]
pub fn factor(team: impl Team, tables: &Tables, slots: &[Cell<Block>]) {
    let slot = |index: u32| trusted_place(slots, index as usize).get();
    for level in tables.levels {
        team.sums(
            level.updates,
            tables.update_starts,
            #[inline(always)]
            |product, sum| {
                let both = trusted(tables.products, product);
                slot(both as u32).times(slot((both >> 32) as u32), sum)
            },
            #[inline(always)]
            |update, sum| {
                let slot = tables.update_slots[update] as usize;
                let rest = slots[slot].get() - sum;
                slots[slot].set(if slot < tables.nodes.len() { rest.inverse() } else { rest });
            },
        );
        let [first, end] = level.backward.sums;
        let rows = range([tables.upper_starts[first as usize], tables.upper_starts[end as usize]]);
        for index in team.share(rows) {
            let scaled = slot(trusted(tables.slot_rows, index)) * slot(index as u32);
            slots[index].set(scaled);
        }
        team.sync();
    }
}

/// Replaces a right-hand side by the solution. `slot` reads the factors.
#[inline(always)]
pub fn solve(
    team: impl Team,
    tables: &Tables,
    slot: impl Fn(usize) -> Block,
    values: &[Cell<Complex>],
) {
    let value = |index| trusted_place(values, trusted(tables.slot_columns, index) as usize).get();
    let add = |index, sum| slot(index).apply(value(index), sum);
    for level in tables.levels {
        team.sums(
            level.forward,
            tables.lower_starts,
            add,
            #[inline(always)]
            |bus, sum| values[bus].set(slot(bus).apply(values[bus].get() - sum, Complex::ZERO)),
        );
    }
    for level in tables.levels.iter().rev() {
        team.sums(
            level.backward,
            tables.upper_starts,
            add,
            #[inline(always)]
            |bus, sum| values[bus].set(values[bus].get() - sum),
        );
    }
}
