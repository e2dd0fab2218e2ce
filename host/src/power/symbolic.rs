//! The order of elimination, and the plan of the factors. Both depend only on the grid's shape.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use ferrowarp_kernels::power::NONE;
use ferrowarp_kernels::power::tables::{Level, Stage, range_of};
use ferrowarp_kernels::power::team::Column;

use super::pattern::{Pattern, group};
use crate::device::require_host_bytes;
use crate::error::require;
use crate::{Error, Result, limits};

/// The case's rows in the order of elimination, and where each level starts in that.
///
/// It is the approximate minimum degree order, sorted by height in the elimination tree. That keeps the
/// fill, and puts together the buses that can be eliminated at once.
pub fn order(pattern: &Pattern) -> Result<(Vec<u32>, Vec<u32>)> {
    let (count, columns) = (pattern.rows.len(), pattern.columns());
    let shape = SymbolicSparseColMatRef::new_checked(count, count, &pattern.starts, None, &columns);
    let (mut buses, mut turns) = (vec![0_u32; count], vec![0_u32; count]);
    let mut scratch = MemBuffer::new(amd::order_scratch::<u32>(count, columns.len()));
    let stack = MemStack::new(&mut scratch);
    let cost = amd::order(&mut buses, &mut turns, shape, amd::Control::default(), stack)
        .map_err(|cause| Error::Invalid(format!("cannot order the buses: {cause}")))?;
    let (products, limit) = (cost.n_mult_subs_lu, limits::LU_PRODUCTS);
    require!(
        products <= limit as f64,
        "the grid is too densely meshed: its factors take {products:.1e} products, over the limit \
         of {limit:.0e}"
    );
    require_host_bytes("the plan of the grid's factors", 16.0 * products + 250.0 * cost.n_div)?;

    // Liu's algorithm: each earlier neighbour's subtree hangs below this bus.
    let (mut heights, mut ancestors) = (vec![0_u32; count], vec![NONE; count]);
    for (turn, &bus) in (0..).zip(&buses) {
        for entry in pattern.row(bus as usize) {
            let mut below = turns[entry.column as usize];
            while below < turn {
                let above = std::mem::replace(&mut ancestors[below as usize], turn);
                if above == NONE {
                    heights[turn as usize] =
                        heights[turn as usize].max(heights[below as usize] + 1);
                }
                below = above;
            }
        }
    }
    let levels = heights.iter().max().map_or(0, |&top| top as usize + 1);
    let (starts, mut sorted) = group(heights.iter().copied(), levels);
    // Rows of one length keep a warp's lanes together, and a CPU's branches predictable.
    for level in 0..levels {
        let degree = |&turn: &u32| pattern.row(buses[turn as usize] as usize).len();
        sorted[range_of(&starts, level)].sort_by_key(degree);
    }
    let row_of = |turn: u32| pattern.rows[buses[turn as usize] as usize];
    Ok((sorted.into_iter().map(row_of).collect(), starts))
}

/// The fields are those of `Tables`.
#[derive(Default)]
pub struct Plan {
    pub levels: Vec<Level>,
    pub upper_starts: Vec<u32>,
    pub lower_starts: Vec<u32>,
    pub slot_rows: Vec<u32>,
    pub slot_columns: Vec<u32>,
    pub slot_entries: Vec<u32>,
    pub update_slots: Vec<u32>,
    pub update_starts: Vec<u32>,
    pub products: Vec<u64>,
    /// The slot across the diagonal from each slot.
    mirrors: Vec<u32>,
}

impl Plan {
    /// The plan for a pattern that is in the order of elimination.
    pub fn new(pattern: &Pattern, level_starts: &[u32]) -> Self {
        let mut plan = Self { update_starts: vec![0], ..Self::default() };
        plan.add_upper_slots(pattern);
        plan.add_lower_slots();
        plan.place_entries(pattern);
        let mut slot_at = vec![NONE; pattern.rows.len()];
        for level in 0..level_starts.len() - 1 {
            let (buses, first) = (range_of(level_starts, level), plan.update_slots.len());
            plan.add_updates(buses.clone(), &mut slot_at);
            plan.levels.push(Level {
                updates: stage(first..plan.update_slots.len(), &plan.update_starts),
                forward: stage(buses.clone(), &plan.lower_starts),
                backward: stage(buses, &plan.upper_starts),
            });
        }
        plan
    }

    /// A row of U has the bus's later neighbours, and the rows of its children in the tree.
    fn add_upper_slots(&mut self, pattern: &Pattern) {
        let count = pattern.rows.len();
        self.slot_rows.extend(0..count as u32);
        self.slot_columns.extend(0..count as u32);
        self.upper_starts.push(count as u32);
        let (mut first_child, mut next_sibling) = (vec![NONE; count], vec![NONE; count]);
        let mut row = Vec::new();
        for bus in 0..count {
            row.extend(pattern.row(bus).iter().map(|it| it.column).filter(|&it| it > bus as u32));
            let mut child = first_child[bus];
            while child != NONE {
                row.extend(&self.slot_columns[range_of(&self.upper_starts, child as usize)][1..]);
                child = next_sibling[child as usize];
            }
            row.sort_unstable();
            row.dedup();
            if let Some(&parent) = row.first() {
                next_sibling[bus] =
                    std::mem::replace(&mut first_child[parent as usize], bus as u32);
            }
            self.slot_columns.append(&mut row);
            self.slot_rows.resize(self.slot_columns.len(), bus as u32);
            self.upper_starts.push(self.slot_columns.len() as u32);
        }
    }

    /// L has the pattern of U, transposed.
    fn add_lower_slots(&mut self) {
        let (count, first) = (self.upper_starts.len() - 1, self.slot_rows.len() as u32);
        let (starts, uppers) = group(self.slot_columns[count..].iter().copied(), count);
        self.lower_starts = starts.into_iter().map(|start| first + start).collect();
        self.mirrors.extend(0..first);
        for upper in uppers.into_iter().map(|it| count + it as usize) {
            self.mirrors[upper] = self.slot_rows.len() as u32;
            self.mirrors.push(upper as u32);
            self.slot_rows.push(self.slot_columns[upper]);
            self.slot_columns.push(self.slot_rows[upper]);
        }
    }

    fn place_entries(&mut self, pattern: &Pattern) {
        self.slot_entries = vec![NONE; self.slot_rows.len()];
        let mut slot_at = vec![0; pattern.rows.len()];
        for bus in 0..pattern.rows.len() {
            let [lower, upper] =
                [&self.lower_starts, &self.upper_starts].map(|it| range_of(it, bus));
            lower
                .chain([bus])
                .chain(upper)
                .for_each(|it| slot_at[self.slot_columns[it] as usize] = it);
            for entry in range_of(&pattern.starts, bus) {
                self.slot_entries[slot_at[pattern.entries[entry].column as usize]] = entry as u32;
            }
        }
    }

    /// The updates of a level's diagonal, rows and columns. `slot_at` is scratch.
    fn add_updates(&mut self, buses: Range<usize>, slot_at: &mut [u32]) {
        // A place is a slot of the level's diagonal or of its rows of U.
        let rows = self.upper_starts[buses.start] as usize..self.upper_starts[buses.end] as usize;
        let slots: Vec<usize> = buses.clone().chain(rows.clone()).collect();
        let (mut places, mut pairs) = (Vec::new(), Vec::new());
        for bus in buses.clone() {
            slot_at[bus] = (bus - buses.start) as u32;
            for slot in range_of(&self.upper_starts, bus) {
                slot_at[self.slot_columns[slot] as usize] =
                    (buses.len() + slot - rows.start) as u32;
            }
            for left in range_of(&self.lower_starts, bus) {
                let earlier = self.slot_columns[left] as usize;
                for right in self.mirrors[left]..self.upper_starts[earlier + 1] {
                    places.push(slot_at[self.slot_columns[right as usize] as usize]);
                    pairs.push([left as u32, right]);
                }
            }
        }
        let (starts, order) = group(places.into_iter(), slots.len());
        let mut by_length: Vec<usize> = (0..slots.len()).collect();
        by_length.sort_by_key(|&place| range_of(&starts, place).len());
        for place in by_length {
            let own = order[range_of(&starts, place)].iter().map(|&it| pairs[it as usize]);
            let (slot, is_diagonal) = (slots[place], place < buses.len());
            if is_diagonal || own.len() > 0 {
                self.products.extend(own.clone().map(product));
                self.end_update(slot as u32);
            }
            if !is_diagonal && own.len() > 0 {
                let mirror = |slot: u32| self.mirrors[slot as usize];
                self.products
                    .extend(own.map(|[left, right]| product([mirror(right), mirror(left)])));
                self.end_update(self.mirrors[slot]);
            }
        }
    }

    fn end_update(&mut self, slot: u32) {
        self.update_slots.push(slot);
        self.update_starts.push(self.products.len() as u32);
    }
}

fn product([left, right]: [u32; 2]) -> u64 {
    u64::from(left) | u64::from(right) << 32
}

/// Gives each sum more lanes while the sums are long. If they are few, the longest sets the time.
fn stage(sums: Range<usize>, starts: &[u32]) -> Stage {
    const TERMS_A_LANE: usize = 4;
    const THREADS: usize = Column::NARROW as usize;
    let mean = (starts[sums.end] - starts[sums.start]) as usize / sums.len();
    let longest = sums.clone().map(|it| range_of(starts, it).len()).max().unwrap_or(0);
    let terms = if sums.len() <= THREADS { longest.next_power_of_two() } else { mean };
    let wanted = (THREADS / sums.len()).max(terms / TERMS_A_LANE);
    let lanes = wanted.min(longest.next_power_of_two()).clamp(1, 32);
    Stage { sums: [sums.start as u32, sums.end as u32], lanes_log2: lanes.ilog2() }
}
