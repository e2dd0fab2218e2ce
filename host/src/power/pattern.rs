//! Where the Y-bus has entries, and what goes into each.

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::admittance::{Entry, Line};
use ferrowarp_kernels::power::complex::{Complex, Polar};
use ferrowarp_kernels::power::tables::range_of;
use rayon::prelude::*;

use super::topology::Topology;

/// The buses and links of a topology, with the buses in some order.
pub struct Pattern {
    /// The row in the case of the bus at each place.
    pub rows: Vec<u32>,
    /// The place of each row's bus, or `NONE`.
    pub places: Vec<u32>,
    /// Where each bus's entries start.
    pub starts: Vec<u32>,
    /// By row, and then by column.
    pub entries: Vec<Entry>,
    pub terms: Vec<u32>,
    pub lines: Vec<Line>,
    pub shunts: Vec<Complex>,
}

impl Pattern {
    pub fn new(topology: &Topology, rows: Vec<u32>) -> Self {
        let case = &topology.case;
        let places = places_of(rows.iter().map(|&row| row as usize), case.buses().len());
        let ends: Vec<_> =
            topology.ends.iter().map(|it| it.map(|row| places[row as usize])).collect();
        let end = |term: u32, side: u32| ends[term as usize / 4][side as usize % 2];
        let all_terms = 0..4 * topology.ends.len() as u32;
        let (term_starts, mut terms) = group(all_terms.map(|it| end(it, it / 2)), rows.len());

        let (mut starts, mut entries) = (vec![0], Vec::with_capacity(rows.len() + terms.len() / 2));
        for row in 0..rows.len() as u32 {
            let own = &mut terms[range_of(&term_starts, row as usize)];
            own.sort_by_key(|&term| end(term, term));
            let mut next = term_starts[row as usize];
            for run in own.chunk_by(|&a, &b| end(a, a) == end(b, b)) {
                let terms = [next, next + run.len() as u32];
                entries.push(Entry { row, column: end(run[0], run[0]), terms });
                next = terms[1];
            }
            if own.is_empty() {
                entries.push(Entry { row, column: row, terms: [next; 2] });
            }
            starts.push(entries.len() as u32);
        }

        let line = |&row: &usize| {
            let it = &case.branches()[row];
            let magnitude = if it.ratio == 0.0 { 1.0 } else { it.ratio };
            let (impedance, charging) = (Complex::new(it.r, it.x), Complex::new(0.0, it.b / 2.0));
            Line { impedance, charging, tap: Polar { magnitude, degrees: it.shift } }
        };
        let shunt = |&row: &u32| {
            let it = &case.buses()[row as usize];
            Complex::new(it.gs / case.base_mva(), it.bs / case.base_mva())
        };
        let (lines, shunts) =
            (topology.branches.iter().map(line), rows.iter().map(shunt).collect());
        Self { rows, places, starts, entries, terms, lines: lines.collect(), shunts }
    }

    pub fn row(&self, bus: usize) -> &[Entry] {
        &self.entries[range_of(&self.starts, bus)]
    }

    pub fn columns(&self) -> Vec<u32> {
        self.entries.iter().map(|entry| entry.column).collect()
    }

    /// Puts values that go by the case's rows in this order.
    pub fn arrange<T: Copy>(&self, by_row: &[T]) -> Vec<T> {
        self.rows.iter().map(|&row| by_row[row as usize]).collect()
    }

    /// The Y-bus, worked out on the CPU.
    pub fn admittances(&self) -> Vec<Complex> {
        let Self { entries, terms, lines, shunts, .. } = self;
        each_entry(
            entries.len(),
            #[inline(always)]
            |at| entries[at].admittance(terms, lines, shunts),
        )
    }
}

/// For each of `count` rows, its place in a list of some of them, or `NONE`.
pub fn places_of(rows: impl Iterator<Item = usize>, count: usize) -> Vec<u32> {
    let mut places = vec![NONE; count];
    (0..).zip(rows).for_each(|(place, row)| places[row] = place);
    places
}

/// Sorts items by their keys, which are below `count`. It returns where each key's items start, and the
/// items' numbers, which keep their order within a key.
pub fn group(keys: impl Iterator<Item = u32> + Clone, count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; count + 1];
    keys.clone().for_each(|key| starts[key as usize + 1] += 1);
    (0..count).for_each(|key| starts[key + 1] += starts[key]);
    let (mut next, mut items) = (starts.clone(), vec![0; starts[count] as usize]);
    for (item, key) in (0..).zip(keys) {
        items[next[key as usize] as usize] = item;
        next[key as usize] += 1;
    }
    (starts, items)
}

pub fn each_entry<T: bytemuck::Pod + Send>(
    count: usize,
    value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    const PIECE: usize = 4096;
    let mut values = bytemuck::zeroed_vec(count);
    values.par_chunks_mut(PIECE).enumerate().for_each(|(piece, values)| {
        dispatch!(Level::new(), _ => for (entry, place) in (piece * PIECE..).zip(values) {
            *place = value(entry);
        });
    });
    values
}
