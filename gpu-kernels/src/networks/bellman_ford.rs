//! Bellman-Ford in synchronous rounds, by the race-free pull of Tran and others.
//!
//! In a round, each node reads what its in-neighbours offered in the last one, and writes only its
//! own state. A tie goes to the lowest tail. So the state after each round is the same on every device.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use super::{NO_NODE, THREADS, Team};
use crate::simt::{kernel, thread};

/// What is added to each weight so that rounding makes no cycle negative: `fixed + relative · |weight|`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Margin {
    /// For each arc.
    pub fixed: f64,
    /// For each unit of weight.
    pub relative: f64,
}

impl Margin {
    /// The margin of an arc of this weight.
    #[inline(always)]
    pub fn of(self, weight: f64) -> f64 {
        self.fixed + self.relative * weight.abs()
    }
}

/// A walk's weights and margins, summed to about 32 digits. With 16, the rounding of a long walk
/// would swamp the margins of a light cycle at its end.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Sum {
    high: f64,
    low: f64,
    /// The part of the sum that is margins.
    margins: f64,
}

impl Sum {
    /// The sum of no arcs.
    pub const ZERO: Self = Self { high: 0.0, low: 0.0, margins: 0.0 };

    /// That of a node at the start. If the search leaves the node out, no walk is less.
    #[inline(always)]
    pub fn before_any_walk(is_allowed: bool) -> Self {
        Self { high: if is_allowed { f64::INFINITY } else { f64::NEG_INFINITY }, ..Self::ZERO }
    }

    /// The sum with one more arc.
    #[inline(always)]
    pub fn plus(self, weight: f64, margin: Margin) -> Self {
        let margin = margin.of(weight);
        let (rough, error) = two_sum(self.high, weight);
        let (high, low) = two_sum(rough, error + self.low + margin);
        Self { high, low, margins: self.margins + margin }
    }

    /// Whether it is the lesser.
    #[inline(always)]
    pub fn is_below(self, other: Self) -> bool {
        self.high < other.high || (self.high == other.high && self.low < other.low)
    }

    /// The sum of the weights alone.
    pub fn weight(self) -> f64 {
        self.high + (self.low - self.margins)
    }
}

/// A rounded sum, and exactly what it lost (Knuth).
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Offer {
    sum: Sum,
    tail: u64,
}

impl Offer {
    #[inline(always)]
    fn better(self, other: Self) -> Self {
        let is_tied = !self.sum.is_below(other.sum);
        if other.sum.is_below(self.sum) || (is_tied && other.tail < self.tail) {
            other
        } else {
            self
        }
    }
}

kernel!(
    /// Counts the arcs into each node.
    ///
    /// # Safety
    /// `heads` holds `arcs` items, and `counts` has one for each node.
    #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn count_arcs_in(heads: *const u32, arcs: usize, counts: *mut u32) {
        for arc in (thread::index_1d()..arcs).step_by(thread::thread_count()) {
            // SAFETY: the arc is in bounds, and the counts are used only atomically.
            unsafe { AtomicU32::from_ptr(counts.add(*heads.add(arc) as usize)) }
                .fetch_add(1, Relaxed);
        }
    }
);

kernel!(
    /// Sorts the arcs by head, in any order within a head. That turns `ends` into starts.
    ///
    /// # Safety
    /// The network is sound, `ends` holds the running sums of [`count_arcs_in`], and `tails` and
    /// `weights_in` have an item for each arc.
    #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn reverse_arcs(
        team: Team,
        starts: *const u32,
        heads: *const u32,
        weights: *const f64,
        ends: *mut u32,
        tails: *mut u32,
        weights_in: *mut f64,
    ) {
        let Some(tail) = team.node() else { return };
        // SAFETY: the counter gives each arc a place of its own.
        unsafe {
            for arc in team.arcs(starts) {
                let end = AtomicU32::from_ptr(ends.add(*heads.add(arc) as usize));
                let place = end.fetch_sub(1, Relaxed) as usize - 1;
                (*tails.add(place), *weights_in.add(place)) = (tail as u32, *weights.add(arc));
            }
        }
    }
);

kernel!(
    /// Round 0, in which only the source changes. A thread takes a node.
    ///
    /// # Safety
    /// `allowed` is null or, like the other arrays, holds `nodes` items.
    #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn start_rounds(
        nodes: usize,
        source: usize,
        allowed: *const u8,
        sums: *mut Sum,
        predecessors: *mut u32,
        offers: *mut Sum,
        changed: *mut u8,
        last_change: *mut u32,
    ) {
        let node = thread::index_1d();
        if node >= nodes {
            return;
        }
        // SAFETY: each item has one thread.
        unsafe {
            let is_allowed = allowed.is_null() || *allowed.add(node) != 0;
            *sums.add(node) = Sum::before_any_walk(is_allowed);
            *predecessors.add(node) = NO_NODE;
            *changed.add(node) = (node == source).into();
            if node == source {
                *sums.add(node) = Sum::ZERO;
                *offers.add(node) = Sum::ZERO;
                *last_change = 0;
            }
        }
    }
);

kernel!(
    /// One round. It does nothing if the last changed nothing, so rounds can be queued blindly.
    ///
    /// # Safety
    /// The network is sound and sorted by head. `old_offers` and `old_changed` are the last round's
    /// `offers` and `changed`, and overlap neither. All of these have an item for each node.
    #[launch(module = "paths", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn pull_round(
        team: Team,
        round: u32,
        margin: Margin,
        starts: *const u32,
        tails: *const u32,
        weights: *const f64,
        old_offers: *const Sum,
        old_changed: *const u8,
        sums: *mut Sum,
        predecessors: *mut u32,
        offers: *mut Sum,
        changed: *mut u8,
        last_change: *mut u32,
    ) {
        // SAFETY: `last_change` becomes `round` only if it was `round - 1`, so all threads leave or
        // stay together. Only a node's leader writes its items.
        unsafe {
            let last_change = AtomicU32::from_ptr(last_change);
            if last_change.load(Relaxed) + 1 < round {
                return;
            }
            let mut best = Offer { sum: Sum::before_any_walk(true), tail: NO_NODE.into() };
            for arc in team.arcs(starts) {
                let tail = *tails.add(arc) as usize;
                if *old_changed.add(tail) != 0 {
                    let sum = (*old_offers.add(tail)).plus(*weights.add(arc), margin);
                    best = best.better(Offer { sum, tail: tail as u64 });
                }
            }
            let Offer { sum, tail } = team.reduce(best, Offer::better);
            let Some(node) = team.node_if_leader() else { return };
            let is_nearer = tail != NO_NODE.into() && sum.is_below(*sums.add(node));
            *changed.add(node) = is_nearer.into();
            if is_nearer {
                (*sums.add(node), *offers.add(node)) = (sum, sum);
                *predecessors.add(node) = tail as u32;
                last_change.store(round, Relaxed);
            }
        }
    }
);
