//! AGRFN (Spridon's thesis, algorithm 2.6): the union of random paths, random cycles, and each other
//! pair of nodes by chance.
//!
//! There is no matrix. Each node's possible heads are cut into *tiles* that expect a few dozen arcs,
//! and a tile skips from one chance arc to the next by a geometric gap. The steps of the paths and
//! cycles are first sorted into their tiles. A tile is run once to count its arcs, and again to
//! write them, so arcs come out sorted by tail and head, and once each.

use core::f64::consts::LN_2;
use core::slice;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::Walk;
use super::{Length, THREADS, loss};
use crate::elementary::{ROUNDER, portable_log2};
use crate::random::{Purpose, Stream, below, bits_at, fraction_at};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::{kernel, thread};

/// The arcs that a tile should expect. It is part of what a seed means.
const ARCS_PER_TILE: f64 = 32.0;

/// Which arcs a random network has.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    seed: u64,
    /// `1 / log₂(1 - p)`.
    gap_scale: f64,
    /// Two or more.
    pub nodes: u32,
    paths: u32,
    /// The paths and the cycles.
    pub walks: u32,
    tile_width: u32,
    /// The tiles of each tail.
    pub tiles_per_node: u32,
}

impl Plan {
    /// The plan of a network with two nodes or more, and a probability from 0 to 1.
    pub fn new(nodes: u32, paths: u32, cycles: u32, probability: f64, seed: u64) -> Self {
        let walks = paths + cycles;
        let density = probability + f64::from(walks) / (2.0 * f64::from(nodes));
        let tile_width = ((ARCS_PER_TILE / density) as u32).clamp(1, nodes);
        let gap_scale = LN_2 / libm::log1p(-probability.abs());
        Self {
            seed,
            gap_scale,
            nodes,
            paths,
            walks,
            tile_width,
            tiles_per_node: nodes.div_ceil(tile_width),
        }
    }

    /// How many tiles there are.
    #[inline(always)]
    pub fn tiles(&self) -> usize {
        self.nodes as usize * self.tiles_per_node as usize
    }

    /// The tile of an arc.
    #[inline(always)]
    pub fn tile_of(&self, tail: u32, head: u32) -> u32 {
        tail * self.tiles_per_node + head / self.tile_width
    }

    /// One of the paths, or after them of the cycles.
    #[inline(always)]
    pub fn walk(&self, number: u32) -> Walk {
        let stream = |purpose, number: u32| Stream::new(self.seed, purpose, number.into());
        match number.checked_sub(self.paths) {
            None => Walk::path(self.nodes, stream(Purpose::Path, number)),
            Some(cycle) => Walk::cycle(self.nodes, stream(Purpose::Cycle, cycle)),
        }
    }

    /// Visits the heads of a tile's arcs, in order. `steps` are those of the walks, in order.
    #[inline(always)]
    pub fn for_each_head(
        &self,
        tile: u32,
        mut steps: impl Iterator<Item = u32>,
        mut visit: impl FnMut(u32),
    ) {
        let (tail, first) =
            (tile / self.tiles_per_node, tile % self.tiles_per_node * self.tile_width);
        let end = self.nodes.min(first + self.tile_width);
        let mut stream = Stream::new(self.seed, Purpose::Pairs, tile.into());
        let (mut drawn, mut walked) =
            (self.draw(&mut stream, first, end), steps.next().unwrap_or(end));
        while drawn.min(walked) < end {
            let head = drawn.min(walked);
            if head != tail {
                visit(head);
            }
            while walked == head {
                walked = steps.next().unwrap_or(end);
            }
            if drawn == head {
                drawn = self.draw(&mut stream, head + 1, end);
            }
        }
    }

    /// The next head that comes by chance, from `first` on, or else the end.
    #[inline(always)]
    fn draw(&self, stream: &mut Stream, first: u32, end: u32) -> u32 {
        // This rounds down in far fewer instructions than a cast, which has to allow for any number.
        let gap = portable_log2(stream.fraction()).fma(self.gap_scale, -0.5);
        let whole = (gap.lesser(f64::from(end) + 1.0) + ROUNDER).to_bits() as u32;
        first + whole.min(end - first)
    }
}

/// A number for each arc, uniform between two ends.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The network's seed.
    pub seed: u64,
    /// The least and the greatest. They are whole, and so are the numbers, unless these are gains.
    pub ends: [f64; 2],
    /// Cost, capacity or gain.
    pub purpose: Purpose,
    /// Whether each gain is turned into its loss.
    pub as_loss: bool,
}

impl Column {
    /// The number of an arc.
    #[inline(always)]
    pub fn at(&self, arc: usize) -> f64 {
        let ([low, high], seed) = (self.ends, self.purpose.seed(self.seed));
        let Purpose::Gain = self.purpose else {
            return low + below(bits_at(seed, arc as u64), (high - low) as u64 + 1) as i64 as f64;
        };
        let gain = (low + (high - low) * fraction_at(seed, arc as u64)).lesser(high);
        if self.as_loss { loss(gain) } else { gain }
    }
}

/// Visits this thread's share of the steps of all walks, as their tiles and heads.
#[inline(always)]
fn for_each_step(plan: &Plan, mut visit: impl FnMut(usize, u32)) {
    let nodes = plan.nodes as usize;
    for index in (thread::index_1d()..plan.walks as usize * nodes).step_by(thread::thread_count()) {
        let (walk, step) = (plan.walk((index / nodes) as u32), (index % nodes) as u32);
        if step < walk.steps {
            let head = walk.node(step + 1);
            visit(plan.tile_of(walk.node(step), head) as usize, head);
        }
    }
}

kernel!(
    /// Counts the steps in each tile.
    ///
    /// # Safety
    /// `counts` has an item for each tile.
    #[launch(module = "generate", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn count_steps(plan: Plan, counts: *mut u32) {
        for_each_step(&plan, |tile, _| {
            // SAFETY: the counts are used only atomically.
            unsafe { AtomicU32::from_ptr(counts.add(tile)) }.fetch_add(1, Relaxed);
        });
    }
);

kernel!(
    /// Sorts the heads of the steps by tile. That turns `ends` into starts.
    ///
    /// # Safety
    /// `ends` holds the running sums of [`count_steps`], and `steps` has room for the last.
    #[launch(module = "generate", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn place_steps(plan: Plan, ends: *mut u32, steps: *mut u32) {
        // SAFETY: the counter gives each step a place of its own.
        for_each_step(&plan, |tile, head| unsafe {
            let end = AtomicU32::from_ptr(ends.add(tile)).fetch_sub(1, Relaxed);
            *steps.add(end as usize - 1) = head;
        });
    }
);

/// # Safety
/// Both are as [`place_steps`] left them, `steps` is not null, and no other thread has this tile.
#[inline(always)]
unsafe fn steps_of<'a>(tile: usize, step_starts: *const u32, steps: *mut u32) -> &'a mut [u32] {
    // SAFETY: the caller's condition.
    unsafe {
        let (first, end) = (*step_starts.add(tile) as usize, *step_starts.add(tile + 1) as usize);
        slice::from_raw_parts_mut(steps.add(first), end - first)
    }
}

kernel!(
    /// Sorts a tile's steps, and counts its arcs into the item after its own. A thread takes a tile.
    ///
    /// # Safety
    /// The steps are as [`place_steps`] left them, and not null. `counts` has an item for each tile,
    /// and one more.
    #[launch(module = "generate", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn count_arcs(
        plan: Plan,
        step_starts: *const u32,
        steps: *mut u32,
        counts: *mut u32,
    ) {
        let tile = thread::index_1d();
        if tile >= plan.tiles() {
            return;
        }
        // SAFETY: no other thread has this tile.
        let steps = unsafe { steps_of(tile, step_starts, steps) };
        // By insertion: they are few, and `core`'s sort needs a stack.
        for unsorted in 1..steps.len() {
            let (head, mut place) = (steps[unsorted], unsorted);
            while place > 0 && steps[place - 1] > head {
                steps[place] = steps[place - 1];
                place -= 1;
            }
            steps[place] = head;
        }
        let mut count = 0;
        plan.for_each_head(tile as u32, steps.iter().copied(), |_| count += 1);
        // SAFETY: each item has one thread.
        unsafe { *counts.add(tile + 1) = count };
    }
);

/// A block's heads wait here, so that adjacent threads write adjacent ones. It seldom has more.
const STAGE: Shared<u32> = Shared::first(STAGED);
const STAGED: usize = 36 * THREADS;

kernel!(
    /// Writes the arcs, and where each node's start. A thread takes a tile.
    ///
    /// # Safety
    /// The steps are as [`count_arcs`] left them, `tile_starts` holds the running sums of its counts,
    /// and `heads` has room for the last. `starts` has an item for each node, and one more.
    #[launch(module = "generate", threads = THREADS, shared_bytes = STAGE.end())]
    pub unsafe fn write_arcs(
        plan: Plan,
        step_starts: *const u32,
        steps: *mut u32,
        tile_starts: *const u32,
        starts: *mut u32,
        heads: *mut u32,
    ) {
        let (tile, first_tile) = (thread::index_1d(), thread::block_idx() * THREADS);
        // SAFETY: a tile writes as many arcs as it counted, and each start has one thread.
        unsafe {
            let first = *tile_starts.add(first_tile);
            let count = *tile_starts.add(plan.tiles().min(first_tile + THREADS)) - first;
            let heads = heads.add(first as usize);
            if tile < plan.tiles() {
                let mut place = *tile_starts.add(tile) - first;
                let steps = steps_of(tile, step_starts, steps).iter().copied();
                plan.for_each_head(tile as u32, steps, |head| {
                    match place as usize {
                        place @ ..STAGED => STAGE.set(place, head),
                        place => *heads.add(place) = head,
                    }
                    place += 1;
                });
                let tiles_done = tile as u32 + 1;
                if tiles_done.is_multiple_of(plan.tiles_per_node) {
                    *starts.add((tiles_done / plan.tiles_per_node) as usize) = first + place;
                }
            }
            if tile == 0 {
                *starts = 0;
            }
            thread::sync_threads();
            for place in (thread::thread_idx()..STAGED.min(count as usize)).step_by(THREADS) {
                *heads.add(place) = STAGE.get(place);
            }
        }
    }
);

macro_rules! draw_kernel {
    ($length:ty, $name:ident) => {
        kernel!(
            /// Writes a column.
            ///
            /// # Safety
            /// `values` holds `arcs` items.
            #[launch(module = "generate", threads = THREADS, shared_bytes = 0)]
            pub unsafe fn $name(column: Column, values: *mut $length, arcs: usize) {
                for arc in (thread::index_1d()..arcs).step_by(thread::thread_count()) {
                    // SAFETY: the item is in bounds, and no other thread has it.
                    unsafe { *values.add(arc) = Length::of(column.at(arc)) };
                }
            }
        );
    };
}

draw_kernel!(u32, draw_column_u32);
draw_kernel!(f64, draw_column_f64);
