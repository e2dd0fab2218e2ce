//! Small kernels, right and wrong, that show what the emulator catches.

use std::panic::catch_unwind;

use super::launch;
use crate::simt::shared::Shared;
use crate::simt::{block, kernel, thread, warp};
use crate::summary::{Summary, merge_summaries};

const THREADS: usize = 96;
const SEEDS: std::ops::Range<u64> = 0..200;
const SLOTS: Shared<u32> = Shared::first(THREADS);

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    NoBarrierBeforeRead,
    NoBarrierBeforeReuse,
    EarlyExit,
    SplitBarrier,
    HalfShuffle,
    TwoWriters,
    PastTheEnd,
}

kernel!(
    /// Passes each thread's number to the thread `distance` below it, twice.
    #[launch(module = "tests", threads = THREADS, shared_bytes = SLOTS.end())]
    unsafe fn rotate_twice(fault: Fault, distance: usize, out: *mut u32) {
        let me = thread::thread_idx();
        let mut number = me as u32;
        // SAFETY: `out` has an item for each thread, and the emulator stops at each fault.
        unsafe {
            match fault {
                Fault::EarlyExit if me == 40 => return,
                Fault::SplitBarrier if me < 32 => thread::sync_threads(),
                Fault::HalfShuffle if me < 16 => number = warp::shuffle_down(number, 1),
                Fault::TwoWriters => SLOTS.set(me / 2, 0),
                Fault::PastTheEnd if me == 70 => SLOTS.set(THREADS, 0),
                _ => {}
            }
            for round in 0..2 {
                SLOTS.set(me, number);
                // The first round is sound, so that the second finds stale values, not unwritten ones.
                if fault != Fault::NoBarrierBeforeRead || round == 0 {
                    thread::sync_threads();
                }
                number = SLOTS.get((me + distance) % THREADS);
                if fault != Fault::NoBarrierBeforeReuse {
                    thread::sync_threads();
                }
            }
            out.add(me).write(number);
        }
    }
);

fn rotate(fault: Fault, distance: usize, seed: u64) -> Result<Vec<u32>, String> {
    catch_unwind(|| {
        let mut out = vec![0; THREADS];
        // SAFETY: `out` has an item for each thread.
        unsafe { launch(&rotate_twice, 1, (fault, distance, out.as_mut_ptr()), seed) };
        out
    })
    .map_err(|panic| *panic.downcast::<String>().unwrap())
}

/// Checks neighbours within a warp and across warps, on every seed.
#[track_caller]
fn assert_caught(fault: Fault, words: &str) {
    for seed in SEEDS {
        for distance in [1, 32] {
            let message = rotate(fault, distance, seed).expect_err("the fault went unseen");
            assert!(message.contains(words), "seed {seed}: {message}");
        }
    }
}

#[test]
fn a_sound_kernel_gives_one_answer_on_every_seed() {
    let want: Vec<u32> = (0..THREADS as u32).map(|me| (me + 14) % THREADS as u32).collect();
    for seed in SEEDS {
        assert_eq!(rotate(Fault::None, 7, seed).unwrap(), want);
    }
}

#[test]
fn a_missing_barrier_before_a_read_is_caught_on_every_seed() {
    assert_caught(Fault::NoBarrierBeforeRead, "a barrier is missing");
}

#[test]
fn a_missing_barrier_before_reuse_is_caught_on_every_seed() {
    assert_caught(Fault::NoBarrierBeforeReuse, "a barrier is missing");
}

#[test]
fn two_writers_are_caught() {
    assert_caught(Fault::TwoWriters, "a barrier is missing");
}

#[test]
fn threads_that_never_meet_are_caught() {
    for fault in [Fault::EarlyExit, Fault::SplitBarrier, Fault::HalfShuffle] {
        assert_caught(fault, "deadlock");
    }
}

#[test]
fn an_index_past_the_end_is_caught() {
    assert_caught(Fault::PastTheEnd, "out of bounds");
}

kernel!(
    /// Reads a slot that no thread writes.
    #[launch(module = "tests", threads = THREADS, shared_bytes = SLOTS.end())]
    unsafe fn read_unwritten(slot: usize) {
        // SAFETY: the emulator stops here.
        unsafe { SLOTS.get(slot) };
    }
);

#[test]
#[should_panic(expected = "nothing wrote")]
fn reading_unwritten_shared_memory_is_caught() {
    // SAFETY: the kernel takes no pointers.
    unsafe { launch(&read_unwritten, 1, (5,), 0) };
}

kernel!(
    /// Writes what each thread gets from a shuffle, and the sum of each block's indices.
    #[launch(module = "tests", threads = THREADS, shared_bytes = SLOTS.end())]
    unsafe fn exchange(shuffled: *mut u64, sums: *mut u32) {
        let index = thread::index_1d();
        // SAFETY: all threads make each call, and the outputs have an item for each writer.
        unsafe {
            shuffled.add(index).write(warp::shuffle_down((index as u64) << 30, 3));
            if let Some(sum) = block::reduce(index as u32, SLOTS, |a, b| a + b) {
                sums.add(thread::block_idx()).write(sum);
            }
        }
    }
);

#[test]
fn shuffles_stay_within_a_warp_and_reductions_within_a_block() {
    let (mut shuffled, mut sums) = (vec![0; 2 * THREADS], [0; 2]);
    // SAFETY: the outputs have an item for each thread, and for each block.
    unsafe { launch(&exchange, 2, (shuffled.as_mut_ptr(), sums.as_mut_ptr()), 1) };
    for (index, got) in (0..).zip(shuffled) {
        assert_eq!(got >> 30, if index % 32 < 29 { index + 3 } else { index });
    }
    assert_eq!(sums, [(0..96).sum(), (96..192).sum()]);
}

#[test]
fn summaries_merge_at_sizes_that_fit_no_block() {
    for count in [1, 33, 1023, 2500] {
        let values: Vec<f64> =
            (0..count).map(|i| f64::from((i * 37 + 11) % 1009) - 300.0).collect();
        let parts: Vec<Summary> = values.iter().map(|&it| Summary::EMPTY.with(it)).collect();
        let mut whole = Summary::EMPTY;
        // SAFETY: the count is that of `parts`.
        unsafe { launch(&merge_summaries, 1, (parts.as_ptr(), parts.len(), &raw mut whole), 2) };
        let want = Summary {
            min: values.iter().copied().fold(f64::MAX, f64::min),
            max: values.iter().copied().fold(f64::MIN, f64::max),
            sum: values.iter().sum(),
            count: count as u64,
        };
        assert_eq!(whole, want);
    }
}

kernel!(
    /// Gives each lane its fragments of `1 + left · rightᵀ`, and the number of the opposite lane.
    #[launch(module = "tests", threads = warp::WARP_SIZE, shared_bytes = 0)]
    unsafe fn multiply(
        left: *const [f64; 2],
        right: *const [f64; 2],
        products: *mut [f64; 2],
        opposites: *mut u64,
    ) {
        let lane = warp::lane_id();
        // SAFETY: `left` and `products` are two 8×8 matrices, `right` is one, and all lanes take part.
        unsafe {
            let sums = warp::multiply_add(
                [[1.0; 2]; 2],
                [*left.add(lane), *left.add(32 + lane)],
                *right.add(lane),
            );
            (*products.add(lane), *products.add(32 + lane)) = (sums[0], sums[1]);
            *opposites.add(lane) = warp::shuffle(lane as u64, lane + 16);
        }
    }
);

#[test]
fn a_warp_multiplies_matrices_and_reads_any_lane() {
    let items = |count: u32| (0..count).map(|it| f64::from(it * it % 23)).collect::<Vec<_>>();
    let (left, right, mut products, mut opposites) = (items(128), items(64), [0.0; 128], [0; 32]);
    let args = (
        left.as_ptr().cast(),
        right.as_ptr().cast(),
        products.as_mut_ptr().cast(),
        opposites.as_mut_ptr(),
    );
    // SAFETY: the arrays have the sizes that the kernel asks for.
    unsafe { launch(&multiply, 1, args, 1) };
    for (item, product) in products.into_iter().enumerate() {
        let terms = (0..8).map(|k| left[item / 8 * 8 + k] * right[item % 8 * 8 + k]);
        assert_eq!(product, 1.0 + terms.sum::<f64>(), "item {item}");
    }
    assert!(opposites.into_iter().eq((16..32).chain(0..16)));
}

kernel!(
    /// Each block counts its threads, and then reads the next block's count.
    #[launch(module = "tests", threads = THREADS, shared_bytes = SLOTS.end())]
    unsafe fn swap_counts(fault: Fault, barrier: *mut u32, counts: *mut u32) {
        let (block, is_first) = (thread::block_idx(), thread::thread_idx() == 0);
        // SAFETY: `counts` has two items for each block, and the emulator stops at each fault.
        unsafe {
            if is_first {
                SLOTS.set(0, block as u32);
            }
            thread::sync_threads();
            SLOTS.fetch_add(0, 1);
            if fault != Fault::NoBarrierBeforeRead {
                thread::sync_threads();
            }
            *counts.add(block) = SLOTS.get(0);
            if fault == Fault::EarlyExit && block == 1 {
                return;
            }
            thread::sync_grid(barrier);
            *counts.add(3 + block) = *counts.add((block + 1) % 3);
        }
    }
);

#[test]
fn blocks_meet_at_a_grid_barrier_and_additions_race_only_with_other_uses() {
    let swap = |fault, seed| {
        catch_unwind(|| {
            let (mut barrier, mut counts) = (0, [0; 6]);
            // SAFETY: `counts` has two items for each block.
            unsafe {
                launch(&swap_counts, 3, (fault, &raw mut barrier, counts.as_mut_ptr()), seed)
            };
            counts
        })
        .map_err(|panic| *panic.downcast::<String>().unwrap())
    };
    for seed in 0..20 {
        assert_eq!(swap(Fault::None, seed).unwrap(), [96, 97, 98, 97, 98, 96]);
        assert!(swap(Fault::EarlyExit, seed).unwrap_err().contains("2 of 3 blocks"));
        assert!(swap(Fault::NoBarrierBeforeRead, seed).unwrap_err().contains("barrier is missing"));
    }
}
