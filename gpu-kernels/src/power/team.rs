//! The threads that solve one member together.

use core::ops::{Add, Range};

use bytemuck::Pod;

use super::tables::{Stage, range, range_of, trusted};
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{thread, unroll, warp};

/// All of a team's threads make the same calls, in the same order.
pub trait Team: Copy {
    /// This thread's share of some items.
    fn share(self, items: Range<usize>) -> impl Iterator<Item = usize>;

    /// Waits for the others, and sees what they wrote.
    fn sync(self);

    /// Merges the threads' values in a fixed order, for all of them. It also syncs.
    fn merge<T: Pod>(self, value: T, merge: impl Fn(T, T) -> T) -> T;

    /// Works out each sum of a stage, and has one thread `finish` it. `starts` has where the terms of
    /// each begin, and `add` adds one term. It also syncs.
    fn sums<T: Pod + Add<Output = T>>(
        self,
        stage: Stage,
        starts: &[u32],
        add: impl Fn(usize, T) -> T,
        finish: impl Fn(usize, T),
    );

    /// Visits this thread's share of `0..count`. A GPU's thread will `fetch` for so many items before
    /// it waits for any.
    fn for_each<const IN_FLIGHT: usize, F: Copy>(
        self,
        count: usize,
        fetch: impl Fn(usize) -> F,
        visit: impl FnMut(usize, F),
    );

    /// Where this thread is.
    fn place(self) -> Place;

    /// Adds up the values of each run of 2ⁿ of the team's threads in a warp. The first gets the sum.
    fn add_in_warp<T: Pod + Add<Output = T>>(self, value: T, n: u32) -> T;

    /// Whether this holds for any thread, in this team or in one that keeps in step with it.
    fn any(self, holds: bool) -> bool;

    /// The same team, with so few threads at work that its sums do not depend on its size.
    fn narrowed(self) -> Self;
}

/// A thread's place in its team.
#[derive(Clone, Copy)]
pub struct Place {
    /// Its warp.
    pub warp: u32,
    /// Its number among the team's threads in that warp.
    pub lane: u32,
    /// How many those are.
    pub lanes: u32,
}

/// One thread.
#[derive(Clone, Copy)]
pub struct Alone;

impl Team for Alone {
    #[inline(always)]
    fn share(self, items: Range<usize>) -> impl Iterator<Item = usize> {
        items
    }

    #[inline(always)]
    fn sync(self) {}

    #[inline(always)]
    fn merge<T: Pod>(self, value: T, _: impl Fn(T, T) -> T) -> T {
        value
    }

    #[inline(always)]
    fn sums<T: Pod + Add<Output = T>>(
        self,
        stage: Stage,
        starts: &[u32],
        add: impl Fn(usize, T) -> T,
        finish: impl Fn(usize, T),
    ) {
        for number in range(stage.sums) {
            let mut sum = T::zeroed();
            for term in range_of(starts, number) {
                sum = add(term, sum);
            }
            finish(number, sum);
        }
    }

    #[inline(always)]
    fn for_each<const IN_FLIGHT: usize, F: Copy>(
        self,
        count: usize,
        fetch: impl Fn(usize) -> F,
        mut visit: impl FnMut(usize, F),
    ) {
        for item in 0..count {
            visit(item, fetch(item));
        }
    }

    #[inline(always)]
    fn place(self) -> Place {
        Place { warp: 0, lane: 0, lanes: 1 }
    }

    #[inline(always)]
    fn add_in_warp<T: Pod + Add<Output = T>>(self, value: T, _: u32) -> T {
        value
    }

    #[inline(always)]
    fn any(self, holds: bool) -> bool {
        holds
    }

    #[inline(always)]
    fn narrowed(self) -> Self {
        self
    }
}

/// A *column* of a GPU's block. Adjacent threads are of different columns, which keep in step.
#[derive(Clone, Copy)]
pub struct Column {
    /// The block has 2 to this power of them.
    count_log2: u32,
    /// Those of the whole block that take shares.
    threads: u32,
}

impl Column {
    /// The threads of a [narrowed](Team::narrowed) block.
    pub const NARROW: u32 = 128;
    /// The largest value that can be merged.
    const PART_BYTES: usize = 64;

    /// The start of shared memory, where a block merges its values.
    #[inline(always)]
    pub const fn scratch(count_log2: u32) -> Shared<u32> {
        Shared::first((WARP_SIZE * Self::PART_BYTES / 4) << count_log2)
    }

    /// # Safety
    /// Every thread of the block makes one, and they all keep to the rule of [`Team`]. The block has
    /// no other use for its [`scratch`](Self::scratch), and at most 32 columns.
    #[inline(always)]
    pub(super) unsafe fn one_of(count_log2: u32) -> Self {
        Self { count_log2, threads: thread::block_dim() as u32 }
    }

    /// Its number in the block.
    #[inline(always)]
    pub(super) fn number(self) -> u32 {
        thread::thread_idx() as u32 & ((1 << self.count_log2) - 1)
    }

    /// Merges the values of each run of 2ⁿ threads of the column. The first gets the result.
    #[inline(always)]
    fn merge_lanes<T: Pod>(self, mut value: T, n: u32, merge: impl Fn(T, T) -> T) -> T {
        let mut run = 1_u32 << n;
        while run > 1 {
            run /= 2;
            // SAFETY: the condition of `one_of`.
            value = merge(value, unsafe {
                warp::shuffle_down(value, (run << self.count_log2) as usize)
            });
        }
        value
    }
}

/// `step_by` would divide, and count in 64 bits.
struct Stride {
    next: u32,
    end: u32,
    step: u32,
}

impl Stride {
    #[inline(always)]
    fn new(items: Range<usize>, skipped: u32, step: u32) -> Self {
        Self { next: items.start as u32 + skipped, end: items.end as u32, step }
    }
}

impl Iterator for Stride {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let item = self.next;
        self.next += self.step;
        (item < self.end).then_some(item as usize)
    }
}

impl Team for Column {
    #[inline(always)]
    fn share(self, items: Range<usize>) -> impl Iterator<Item = usize> {
        let own = thread::fresh_thread_idx();
        let items = if own < self.threads { items } else { 0..0 };
        Stride::new(items, own >> self.count_log2, self.threads >> self.count_log2)
    }

    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    fn sync(self) {
        // SAFETY: the condition of `one_of`.
        unsafe { thread::sync_threads() }
    }

    #[inline(always)]
    fn merge<T: Pod>(self, value: T, merge: impl Fn(T, T) -> T) -> T {
        const { assert!(size_of::<T>() <= Self::PART_BYTES) };
        let (parts, lane) = (Self::scratch(self.count_log2).cast::<T>(), warp::lane_id());
        let place = |warp: usize| (warp << self.count_log2) + self.number() as usize;
        let part = self.merge_lanes(value, WARP_SIZE.ilog2() - self.count_log2, &merge);
        // SAFETY: the condition of `one_of`. Barriers lie on both sides of the reads.
        unsafe {
            if lane >> self.count_log2 == 0 {
                parts.set(place(thread::thread_idx() / WARP_SIZE), part);
            }
            self.sync();
            let mut whole = parts.get(place(0));
            for other in 1..self.threads as usize / WARP_SIZE {
                whole = merge(whole, parts.get(place(other)));
            }
            self.sync();
            whole
        }
    }

    #[inline(always)]
    fn sums<T: Pod + Add<Output = T>>(
        self,
        Stage { sums, lanes_log2 }: Stage,
        starts: &[u32],
        add: impl Fn(usize, T) -> T,
        finish: impl Fn(usize, T),
    ) {
        let (own, lanes) = (thread::fresh_thread_idx(), 1 << lanes_log2);
        let (in_warp, shift) = (own % WARP_SIZE as u32, self.count_log2 + lanes_log2);
        let place = (own >> self.count_log2) & (lanes - 1);
        // The loop counts a warp's first sum, so that all its lanes reach the shuffles.
        for first in Stride::new(range(sums), (own - in_warp) >> shift, self.threads >> shift) {
            let (number, mut sum) = (first + (in_warp >> shift) as usize, T::zeroed());
            let is_needed = number < sums[1] as usize;
            if is_needed {
                let terms = range([trusted(starts, number), trusted(starts, number + 1)]);
                for term in Stride::new(terms, place, lanes) {
                    sum = add(term, sum);
                }
            }
            sum = self.add_in_warp(sum, lanes_log2);
            if is_needed && place == 0 {
                finish(number, sum);
            }
        }
        self.sync();
    }

    #[inline(always)]
    fn for_each<const IN_FLIGHT: usize, F: Copy>(
        self,
        count: usize,
        fetch: impl Fn(usize) -> F,
        mut visit: impl FnMut(usize, F),
    ) {
        let (step, count) = (self.threads >> self.count_log2, count as u32);
        let Some(mut first) = self.share(0..count as usize).next().map(|it| it as u32) else {
            return;
        };
        while first < count {
            // To fetch the first again costs less than a branch.
            let item = |k: usize| Some(first + k as u32 * step).filter(|&it| it < count);
            let mut fetched = [fetch(first as usize); IN_FLIGHT];
            unroll!(k in [1, 2, 3] {
                if let Some(slot) = fetched.get_mut(k) {
                    *slot = fetch(item(k).unwrap_or(first) as usize);
                }
            });
            unroll!(k in [0, 1, 2, 3] {
                if let Some((item, &found)) = item(k).zip(fetched.get(k)) {
                    visit(item as usize, found);
                }
            });
            first += const {
                assert!(IN_FLIGHT <= 4);
                IN_FLIGHT as u32
            } * step;
        }
    }

    #[inline(always)]
    fn place(self) -> Place {
        let (own, size) = (thread::fresh_thread_idx(), WARP_SIZE as u32);
        Place {
            warp: own / size,
            lane: (own % size) >> self.count_log2,
            lanes: size >> self.count_log2,
        }
    }

    #[inline(always)]
    fn add_in_warp<T: Pod + Add<Output = T>>(self, value: T, n: u32) -> T {
        self.merge_lanes(value, n, T::add)
    }

    #[inline(always)]
    fn any(self, holds: bool) -> bool {
        Self { count_log2: 0, ..self }.merge(u32::from(holds), |a, b| a | b) != 0
    }

    #[inline(always)]
    fn narrowed(self) -> Self {
        Self { threads: self.threads.min(Self::NARROW), ..self }
    }
}
