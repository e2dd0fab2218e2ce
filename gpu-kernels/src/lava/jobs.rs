//! How a block finds the pages that have work in a step, and gives others work in the next.

use bytemuck::{Pod, Zeroable};

use super::pool::{Header, PAGE_NUMBERS, Pool};
use super::stage::Seat;
use super::step::Step;
use super::tile::{LINKS, OWN_LINK};
use crate::simt::math::Real;
use crate::simt::shared::Shared;
use crate::simt::warp::{WARP_SIZE, ballot};
use crate::simt::{thread, unroll};

/// The pages that a block looks at in one round. More would take room in shared memory from other blocks.
const LISTED: usize = WARP_SIZE;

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

/// What a block found in one round of looking through its pages. Each has a bit for each page.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Listing {
    awake: u32,
    new: u32,
    in_use: u32,
    padding: u32,
}

pub const JOBS: Shared<Job> = Shared::first(LISTED);
/// Those of each job.
pub const JOB_LINKS: Shared<Link> = JOBS.then(LISTED * LINKS);
pub const LISTING: Shared<Listing> = JOB_LINKS.then(1);

impl<R: Real, const FV2: bool> Step<R, FV2> {
    /// Has `work` do each round's jobs, given their count.
    #[inline(always)]
    pub(super) unsafe fn for_each_round(&self, work: impl Fn(u32)) {
        for round in 0.. {
            // SAFETY: the first barrier ends the use of the last round's jobs.
            let Listing { awake, new, in_use, .. } = unsafe {
                if round > 0 {
                    thread::sync_threads();
                }
                if thread::thread_idx() < LISTED {
                    self.list_jobs(round);
                }
                thread::sync_threads();
                LISTING.get(0)
            };
            if new != 0 {
                // SAFETY: so many slots have jobs.
                unsafe { self.lay_new_pages(awake.count_ones() as usize) };
            }
            work(awake.count_ones());
            if in_use != u32::MAX {
                break;
            }
        }
    }

    /// Each lane of a warp looks at one page, so that the block waits only once for many headers and links.
    #[inline(always)]
    unsafe fn list_jobs(&self, round: usize) {
        let (pool, seat) = (&self.pool, Seat::mine().0 as usize);
        let page = (round * LISTED + seat) * thread::grid_dim() + thread::block_idx();
        let last_page = pool.shape.capacity as usize - 1;
        // SAFETY: the header is in bounds. One that is being claimed reads as asleep, whichever of
        // its fields have been written. Each job has a slot of its own.
        unsafe {
            let (header, count) = (*pool.headers.add(page.min(last_page)), *self.page_count);
            let is_awake = (page <= last_page) & header.is_awake(self.number);
            let (awake, new) =
                (ballot(is_awake), ballot(is_awake & (header.laid_by > self.number)));
            let in_use = ballot(page < count as usize);
            if seat == 0 {
                LISTING.set(0, Listing { awake, new, in_use, padding: 0 });
            }
            if is_awake {
                // Every other step goes backwards, and so starts with pages that the cache still has.
                let others = match self.number % 2 {
                    0 => awake & ((1 << seat) - 1),
                    _ => awake >> seat >> 1,
                };
                let (slot, Header { run, tile, inlets, .. }) =
                    (others.count_ones() as usize, header);
                JOBS.set(slot, Job { page: page as u32, run, tile, inlets });
                let (mut pages, tile_at) =
                    ([0; LINKS], |link| pool.shape.layout.linked(tile, link));
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    pages[link] = pool.page_of(run, tile_at(link), self.number);
                });
                unroll!(link in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
                    JOB_LINKS.set(slot * LINKS + link, self.link(tile_at(link), pages[link]));
                });
            }
        }
    }

    #[inline(always)]
    fn link(&self, tile: u32, page: u32) -> Link {
        let lava = self.pool.page_start(self.number, page);
        Link { lava, ground: if page == 0 { Pool::<R>::terrain_start(tile) } else { lava } }
    }

    /// Other blocks go on reading the terrain for these pages until the next step.
    #[inline(always)]
    unsafe fn lay_new_pages(&self, jobs: usize) {
        // SAFETY: the slots have jobs, and a barrier lies between the reads of a link and its write.
        unsafe {
            for slot in 0..jobs {
                if !JOB_LINKS.get(slot * LINKS + OWN_LINK).has_page() {
                    let job = JOBS.get(slot);
                    self.pool.lay(job.page, job.run, job.tile);
                    thread::sync_threads();
                    if thread::thread_idx() == 0 {
                        JOB_LINKS.set(slot * LINKS + OWN_LINK, self.link(job.tile, job.page));
                    }
                }
            }
            thread::sync_threads();
        }
    }

    /// The page at one of a job's links, which may be page 0.
    #[inline(always)]
    pub(super) unsafe fn page_at(&self, slot: usize, link: usize) -> u32 {
        // SAFETY: the slot has a job.
        let start = unsafe { JOB_LINKS.get(slot * LINKS + link).lava };
        (start - self.pool.page_start(self.number, 0)) / PAGE_NUMBERS as u32
    }

    /// The tile there must not be of the ring. None beside lava is, since lava never stays on the rim.
    #[inline(always)]
    pub(super) unsafe fn wake_link(&self, slot: usize, link: usize) {
        let (pool, next) = (&self.pool, self.next);
        // SAFETY: the slot has a job, and the caller's condition.
        unsafe {
            if JOB_LINKS.get(slot * LINKS + link).has_page() {
                pool.wake(self.page_at(slot, link), next);
            } else {
                let Job { run, tile, .. } = JOBS.get(slot);
                pool.claim(run, pool.shape.layout.linked(tile, link), next, self.page_count);
            }
        }
    }
}
