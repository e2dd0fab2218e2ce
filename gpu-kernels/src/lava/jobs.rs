//! How a block finds the pages that have work in a step, and gives others work in the next.

use bytemuck::{Pod, Zeroable};

use super::pool::{Header, PAGE_NUMBERS, Pool};
use super::stage::{Seat, Stage, THREADS};
use super::step::Step;
use super::tile::{LINKS, OWN_LINK};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::WARP_SIZE;
use crate::simt::{block, thread, unroll};

/// A page that is awake.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Job {
    pub page: u32,
    pub run: u32,
    pub tile: u32,
    pub inlets: [u32; 2],
}

/// Where a job finds the tile at one of its links.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Link {
    /// The start of its page, which may be page 0.
    pub lava: u32,
    /// The same, or else that of the terrain's tile.
    pub ground: u32,
}

impl Link {
    #[inline(always)]
    fn has_page(self) -> bool {
        self.lava == self.ground
    }
}

/// What a block found in one round of looking through its pages.
pub struct Listing {
    pub jobs: usize,
    pub has_new_page: bool,
    pub has_more: bool,
}

impl<R: Real, const FV2: bool> Step<R, FV2> {
    pub(super) const JOBS: Shared<Job> = Stage::<R, FV2>::SOUTHWARD.then(THREADS);
    pub(super) const LINKS: Shared<Link> = Self::JOBS.then(THREADS * LINKS);
    pub(super) const SCRATCH: Shared<u32> = Self::LINKS.then(THREADS / WARP_SIZE);

    /// Each thread looks at one page, so that the block waits only once for many headers and links.
    #[inline(always)]
    pub(super) unsafe fn list_jobs(&self, round: usize) -> Listing {
        let (pool, seat) = (&self.pool, Seat::mine().0 as usize);
        let page = (round * THREADS + seat) * thread::grid_dim() + thread::block_idx();
        let last_page = pool.shape.capacity as usize - 1;
        // SAFETY: the header is in bounds. One that is being claimed reads as asleep, whichever of
        // its fields have been written. Each job has a slot of its own.
        unsafe {
            let (header, count) = (*pool.headers.add(page.min(last_page)), *self.page_count);
            let is_awake = (page <= last_page) & header.is_awake(self.number);
            let is_new = is_awake & (header.laid_by > self.number);
            let has_more = (seat == THREADS - 1) & (page < count as usize);
            // One sum counts all three, in a byte each.
            let tally = u32::from_le_bytes([is_awake.into(), is_new.into(), has_more.into(), 0]);
            let (running, total) = block::running_sum::<THREADS>(tally, Self::SCRATCH);
            if is_awake {
                // Every other step goes backwards, and so starts with pages that the cache still has.
                let slot = if self.number.is_multiple_of(2) {
                    running as u8 - 1
                } else {
                    total as u8 - running as u8
                };
                let (slot, Header { run, tile, inlets, .. }) = (usize::from(slot), header);
                Self::JOBS.set(slot, Job { page: page as u32, run, tile, inlets });
                let (mut pages, tile_at) =
                    ([0; LINKS], |link| pool.shape.layout.linked(tile, link));
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    pages[link] = pool.page_of(run, tile_at(link), self.number);
                });
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    Self::LINKS.set(slot * LINKS + link, self.link(tile_at(link), pages[link]));
                });
            }
            thread::sync_threads();
            let [jobs, new_pages, more, _] = total.to_le_bytes();
            Listing { jobs: jobs.into(), has_new_page: new_pages > 0, has_more: more > 0 }
        }
    }

    #[inline(always)]
    fn link(&self, tile: u32, page: u32) -> Link {
        let lava = self.pool.page_start(self.number, page);
        Link { lava, ground: if page == 0 { Pool::<R>::terrain_start(tile) } else { lava } }
    }

    /// Other blocks go on reading the terrain for these pages until the next step.
    #[inline(always)]
    pub(super) unsafe fn lay_new_pages(&self, jobs: usize) {
        // SAFETY: the slots have jobs, and a barrier lies between the reads of a link and its write.
        unsafe {
            for slot in 0..jobs {
                if !Self::LINKS.get(slot * LINKS + OWN_LINK).has_page() {
                    let job = Self::JOBS.get(slot);
                    self.pool.lay(job.page, job.run, job.tile);
                    thread::sync_threads();
                    if thread::thread_idx() == 0 {
                        Self::LINKS.set(slot * LINKS + OWN_LINK, self.link(job.tile, job.page));
                    }
                }
            }
            thread::sync_threads();
        }
    }

    #[inline(always)]
    pub(super) unsafe fn wake_link(&self, slot: usize, link: usize) {
        let (pool, step) = (&self.pool, self.number);
        // SAFETY: lava lies only on cells that have all their neighbours, so that tile has data.
        unsafe {
            let found = Self::LINKS.get(slot * LINKS + link);
            if found.has_page() {
                pool.wake((found.lava - pool.page_start(step, 0)) / PAGE_NUMBERS as u32, step);
            } else {
                let Job { run, tile, .. } = Self::JOBS.get(slot);
                pool.claim(run, pool.shape.layout.linked(tile, link), step, self.page_count);
            }
        }
    }
}
