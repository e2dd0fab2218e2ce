//! A block's lists of nodes, and what its threads tell each other.

use bytemuck::{Pod, Zeroable};

use super::{PILES, THREADS, own_share};
use crate::networks::Cost;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, thread};

/// What a round leaves to the next.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Tally {
    /// No pending node is nearer than this.
    pub least: f64,
    /// The arcs that were tried.
    pub arcs: u32,
    /// The nodes that were put on the near pile.
    near: u32,
}

const WARPS: usize = THREADS / WARP_SIZE;
/// For even and for odd rounds, so that a round needs only one barrier.
const EVEN_TALLIES: Shared<Tally> = Shared::first(WARPS);
const ODD_TALLIES: Shared<Tally> = EVEN_TALLIES.then(WARPS);
/// The nodes that have ever been put on a near pile. It wraps round, and is never reset.
const EVER_NEAR: Shared<u32> = ODD_TALLIES.then(1);
/// The length of each far pile.
pub const FAR_LENGTHS: Shared<u32> = EVER_NEAR.then(2);

/// A thread's view of its block's piles. A round reads one near pile and fills the other, and a split
/// does the same with the far piles. Every thread of the block has to make the same calls, but for pushes.
pub struct Piles {
    items: *mut u32,
    nodes: u32,
    /// Which near pile is being filled, and which far one: 0 or 1.
    near: u32,
    far: u32,
    /// The length of the near pile that is being read.
    pub near_len: u32,
    /// What [`EVER_NEAR`] was at the start of the round.
    base: u32,
    /// This thread's additions since then.
    pushed: u32,
}

impl Piles {
    /// `items` is for all the blocks. A barrier has to come before the first push.
    #[inline(always)]
    pub unsafe fn new(items: *mut u32, nodes: u32) -> Self {
        // SAFETY: each block has its own part of the items.
        unsafe {
            if thread::thread_idx() == 0 {
                EVER_NEAR.set(0, 0);
            }
            let items = items.add(PILES * thread::block_idx() * nodes as usize);
            Self { items, nodes, near: 0, far: 0, near_len: 0, base: 0, pushed: 0 }
        }
    }

    #[inline(always)]
    fn pile(&self, which: u32) -> *mut u32 {
        self.items.wrapping_add(which as usize * self.nodes as usize)
    }

    /// Makes one node near, and none far. What the block wrote before is visible to all of it after.
    #[inline(always)]
    pub unsafe fn start_from(&mut self, source: u32) {
        // SAFETY: the first barrier follows the last read of the far lengths.
        unsafe {
            thread::sync_threads();
            if thread::thread_idx() == 0 {
                FAR_LENGTHS.set(0, 0);
                FAR_LENGTHS.set(1, 0);
                self.push_near(source);
            }
            self.turn(0.0, 0);
        }
    }

    /// The node may not be on that pile yet.
    #[inline(always)]
    pub unsafe fn push_near(&mut self, node: u32) {
        self.pushed += 1;
        // SAFETY: the counter gives each node a place of its own, and a pile has room for all.
        unsafe {
            *self.pile(self.near).add(EVER_NEAR.fetch_add(0, 1).wrapping_sub(self.base) as usize) =
                node
        }
    }

    /// Likewise.
    #[inline(always)]
    pub unsafe fn push_far(&mut self, node: u32) {
        // SAFETY: as above.
        unsafe {
            *self.pile(2 + self.far).add(FAR_LENGTHS.fetch_add(self.far as usize, 1) as usize) =
                node
        }
    }

    /// A near node for this thread, or none, for as long as its warp has any.
    #[inline(always)]
    pub unsafe fn near_nodes(&self) -> impl Iterator<Item = Option<u32>> + use<> {
        let (pile, len) = (self.pile(1 - self.near), self.near_len);
        // SAFETY: the pile holds `len` nodes, and no thread changes it in this round.
        let node = move |place| (place < len as usize).then(|| unsafe { *pile.add(place) });
        own_share(len.next_multiple_of(WARP_SIZE as u32)).map(node)
    }

    /// The length of the far pile, between a round and a split.
    #[inline(always)]
    pub unsafe fn far_len(&self) -> u32 {
        // SAFETY: a split adds to the other length.
        unsafe { FAR_LENGTHS.get(self.far as usize) }
    }

    /// Takes each node off both piles, and gives it to `sort` with whether it was far.
    #[inline(always)]
    pub unsafe fn split(&mut self, mut sort: impl FnMut(&mut Self, u32, bool)) {
        // SAFETY: the piles that are read are not those that are filled. The old far length is read
        // before the barrier, and next used after another.
        unsafe {
            let (near, far, far_len) =
                (self.pile(1 - self.near), self.pile(2 + self.far), self.far_len());
            self.far = 1 - self.far;
            for place in own_share(far_len) {
                sort(self, *far.add(place), true);
            }
            for place in own_share(self.near_len) {
                sort(self, *near.add(place), false);
            }
            self.turn(0.0, 0);
            if thread::thread_idx() == 0 {
                FAR_LENGTHS.set(1 - self.far as usize, 0);
            }
        }
    }

    /// Ends a round, given this thread's part of its tally.
    #[inline(always)]
    pub unsafe fn turn(&mut self, least: f64, arcs: u32) -> Tally {
        let merge = |a: Tally, b: Tally| Tally {
            least: a.least.or_less(b.least),
            arcs: a.arcs + b.arcs,
            near: a.near + b.near,
        };
        let (own, scratch) = (
            Tally { least, arcs, near: self.pushed },
            if self.near == 0 { EVEN_TALLIES } else { ODD_TALLIES },
        );
        // SAFETY: the barrier of the round between lies between two uses of the scratch.
        let all = unsafe { block::reduce_for_all::<THREADS, _>(own, scratch, merge) };
        (self.near, self.near_len, self.pushed) = (1 - self.near, all.near, 0);
        self.base = self.base.wrapping_add(all.near);
        all
    }
}
