//! Threads that go through the same items again and again, in steps of a few microseconds.
//!
//! That is less than it takes to wake a thread, so the helpers spin between steps. Each has its own
//! share of the items, which stays in its cache, and then takes what is left of the others'. So no step
//! waits for a helper that has yet to start.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// A value with its own lines of the cache.
#[repr(align(128))]
struct Apart<T>(T);

struct Crew<F> {
    items: usize,
    /// For each share, the step in the upper half, and its next item in the lower.
    cursors: Vec<Apart<AtomicU64>>,
    /// The items of this step that are still to be finished.
    left: Apart<AtomicUsize>,
    is_over: Apart<AtomicBool>,
    work: F,
}

/// Ends the others' waiting when it is dropped, as it also is in a panic.
struct Dismissal<'a>(&'a AtomicBool);

impl Drop for Dismissal<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Calls `work` with some member's tools, a step and an item, for every item of each step from `first`
/// on. It stops at the first step that `begins` refuses, and returns that. There are as many members as tools.
pub fn run<T: Send>(
    tools: &mut [T],
    items: usize,
    first: u32,
    mut begins: impl FnMut(u32) -> bool + Send,
    work: impl Fn(&mut T, u32, usize) + Sync,
) -> u32 {
    let cursors = tools.iter().map(|_| Apart(AtomicU64::new(items as u64))).collect();
    let crew = &Crew { items, cursors, left: Apart(0.into()), is_over: Apart(false.into()), work };
    let (own, others) = tools.split_first_mut().expect("a crew has a leader");
    rayon::scope(|scope| {
        let (_dismissal, mut step) = (Dismissal(&crew.is_over.0), first);
        for (member, tools) in (1..).zip(others) {
            scope.spawn(move |_| crew.help(member, tools));
        }
        while !crew.is_over.0.load(Relaxed) && begins(step) {
            crew.left.0.store(items, Relaxed);
            for (share, Apart(cursor)) in crew.cursors.iter().enumerate().rev() {
                cursor.store(u64::from(step) << 32 | crew.start_of(share) as u64, Release);
            }
            crew.take_part(0, own);
            crew.wait_until(|| crew.left.0.load(Acquire) == 0);
            step += 1;
        }
        step
    })
}

impl<F> Crew<F> {
    fn start_of(&self, share: usize) -> usize {
        share * self.items / self.cursors.len()
    }

    fn has_items(&self, share: usize) -> bool {
        (self.cursors[share].0.load(Relaxed) as u32 as usize) < self.start_of(share + 1)
    }

    fn help<T>(&self, member: usize, tools: &mut T)
    where
        F: Fn(&mut T, u32, usize),
    {
        let _dismissal = Dismissal(&self.is_over.0);
        while self.wait_until(|| self.has_items(member)) {
            self.take_part(member, tools);
        }
    }

    fn take_part<T>(&self, member: usize, tools: &mut T)
    where
        F: Fn(&mut T, u32, usize),
    {
        for share in (member..self.cursors.len()).chain(0..member) {
            let mut done = 0;
            while self.has_items(share) {
                // The cursor names the step, since a helper may be late for the one that it came for.
                let ticket = self.cursors[share].0.fetch_add(1, Acquire);
                if (ticket as u32 as usize) < self.start_of(share + 1) {
                    (self.work)(tools, (ticket >> 32) as u32, ticket as u32 as usize);
                    done += 1;
                }
            }
            if done > 0 {
                self.left.0.fetch_sub(done, AcqRel);
            }
        }
    }

    /// It is false if the crew was dismissed first.
    fn wait_until(&self, holds: impl Fn() -> bool) -> bool {
        /// After so many, the thread that is waited for may be one that needs this core.
        const SPINS: u32 = 2000;
        let mut spins = 0;
        while !self.is_over.0.load(Relaxed) {
            match spins {
                _ if holds() => return true,
                SPINS => std::thread::yield_now(),
                _ => {
                    std::hint::spin_loop();
                    spins += 1;
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use super::*;

    #[test]
    fn each_item_has_each_step_once_and_only_after_all_have_had_the_last() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        for (members, items) in [(1, 5), (3, 0), (4, 3), (4, 37), (9, 20)] {
            let steps: Vec<_> = (0..items).map(|_| AtomicU32::new(7)).collect();
            let work = |count: &mut usize, step, item: usize| {
                assert!(steps.iter().all(|it| it.load(Relaxed) >= step));
                assert_eq!(steps[item].swap(step + 1, Relaxed), step);
                *count += 1;
            };
            let mut counts = vec![0; members];
            assert_eq!(pool.install(|| run(&mut counts, items, 7, |step| step < 207, work)), 207);
            assert_eq!(counts.iter().sum::<usize>(), 200 * items);
        }
    }

    #[test]
    #[should_panic(expected = "item 5")]
    fn a_panic_of_any_member_ends_the_run() {
        run(&mut [(); 3], 6, 0, |_| true, |(), _, item| assert!(item < 5, "item {item}"));
    }
}
