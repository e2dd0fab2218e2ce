//! The primitives, as an emulated thread sees them.

use std::cell::RefCell;
use std::panic::Location;
use std::rc::Rc;

use bytemuck::Pod;
use corosensei::Yielder;

use super::memory::SharedMemory;
use crate::simt::warp::WARP_SIZE;

pub type Site = &'static Location<'static>;

/// What a lane shows to its warp.
pub type Offer = [u64; 6];
/// What a thread wakes up to: after an exchange, the offers of its whole warp.
pub type Answer = Option<Rc<[Offer]>>;

/// What a thread needs from others before it can go on.
#[derive(Clone, Copy, Debug)]
pub enum Wait {
    Barrier { site: Site },
    GridBarrier { site: Site },
    Exchange { site: Site, offer: Offer },
}

impl Wait {
    pub fn site(self) -> Site {
        let (Self::Barrier { site } | Self::GridBarrier { site } | Self::Exchange { site, .. }) =
            self;
        site
    }
}

#[derive(Clone, Copy)]
pub struct Place {
    pub thread_idx: u32,
    pub block_idx: u32,
    pub block_dim: u32,
    pub grid_dim: u32,
}

struct Running {
    place: Place,
    shared: Rc<RefCell<SharedMemory>>,
    yielder: *const Yielder<Answer, Wait>,
}

thread_local! {
    /// All coroutines see the same thread-locals, so each takes its own away while it waits.
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

const OUTSIDE: &str = "device operations are only for kernels";

/// Runs `body` as the thread at `place`.
pub fn run_as(
    place: Place,
    shared: Rc<RefCell<SharedMemory>>,
    yielder: &Yielder<Answer, Wait>,
    body: impl FnOnce(),
) {
    RUNNING.set(Some(Running { place, shared, yielder }));
    body();
    RUNNING.set(None);
}

fn running<T>(look: impl FnOnce(&Running) -> T) -> T {
    RUNNING.with_borrow(|running| look(running.as_ref().expect(OUTSIDE)))
}

/// # Safety
/// The caller runs inside `run_as`.
unsafe fn wait(wait: Wait) -> Answer {
    let me = RUNNING.take().expect(OUTSIDE);
    // SAFETY: the yielder outlives `run_as`.
    let answer = unsafe { &*me.yielder }.suspend(wait);
    RUNNING.set(Some(me));
    answer
}

pub fn thread_idx() -> u32 {
    running(|me| me.place.thread_idx)
}

pub use thread_idx as fresh_thread_idx;

pub fn block_idx() -> u32 {
    running(|me| me.place.block_idx)
}

pub fn block_dim() -> u32 {
    running(|me| me.place.block_dim)
}

pub fn grid_dim() -> u32 {
    running(|me| me.place.grid_dim)
}

#[track_caller]
pub unsafe fn sync_threads() {
    // SAFETY: only a kernel may call this.
    unsafe { wait(Wait::Barrier { site: Location::caller() }) };
}

#[track_caller]
pub unsafe fn sync_grid(counter: *mut u32) {
    // SAFETY: only a kernel may call this, with a counter in its memory.
    unsafe {
        assert_eq!(*counter, 0, "a grid barrier's counter starts at 0, and has no other use");
        wait(Wait::GridBarrier { site: Location::caller() });
    }
}

/// This thread's lane, and what each lane of its warp offered.
#[track_caller]
unsafe fn exchange(offer: Offer) -> (usize, Rc<[Offer]>) {
    // SAFETY: only a kernel may call this.
    let offers = unsafe { wait(Wait::Exchange { site: Location::caller(), offer }) };
    (thread_idx() as usize % WARP_SIZE, offers.expect("an exchange is answered"))
}

#[track_caller]
pub unsafe fn shuffle_down(value: u32, by: u32) -> u32 {
    // SAFETY: only a kernel may call this.
    let (lane, offers) = unsafe { exchange([value.into(); _]) };
    offers.get(lane + by as usize).map_or(value, |offer| offer[0] as u32)
}

#[track_caller]
pub unsafe fn shuffle(value: u32, from: u32) -> u32 {
    // SAFETY: only a kernel may call this.
    let (_, offers) = unsafe { exchange([value.into(); _]) };
    offers[from as usize % WARP_SIZE][0] as u32
}

#[track_caller]
pub unsafe fn ballot(vote: bool) -> u32 {
    // SAFETY: only a kernel may call this.
    let (_, offers) = unsafe { exchange([vote.into(); _]) };
    offers.iter().rev().fold(0, |votes, offer| 2 * votes + offer[0] as u32)
}

#[track_caller]
pub unsafe fn mma(mut sums: [[f64; 2]; 2], left: [[f64; 2]; 2], right: [f64; 2]) -> [[f64; 2]; 2] {
    // SAFETY: only a kernel may call this.
    let (lane, offers) = unsafe { exchange(bytemuck::must_cast([left[0], left[1], right])) };
    let item = |matrix: usize, row: usize, column: usize| {
        f64::from_bits(offers[4 * row + column / 2][2 * matrix + column % 2])
    };
    for (matrix, fragment) in sums.iter_mut().enumerate() {
        for (column, sum) in (2 * (lane % 4)..).zip(fragment) {
            for k in 0..8 {
                *sum = item(matrix, lane / 4, k).mul_add(item(2, column, k), *sum);
            }
        }
    }
    sums
}

#[track_caller]
pub unsafe fn load_shared<T: Pod>(offset: u32) -> T {
    let mut value = T::zeroed();
    for_each_word(&mut value, offset, |memory, index, thread, word| {
        memory.read(index, thread).map(|read| *word = read)
    });
    value
}

#[track_caller]
pub unsafe fn store_shared<T: Pod>(offset: u32, mut value: T) {
    for_each_word(&mut value, offset, |memory, index, thread, word| {
        memory.write(index, thread, *word)
    });
}

#[track_caller]
pub unsafe fn add_shared(offset: u32, mut value: u32) -> u32 {
    for_each_word(&mut value, offset, |memory, index, thread, word| {
        memory.add(index, thread, *word).map(|before| *word = before)
    });
    value
}

/// Panics at the kernel's own line if an access is at fault.
#[track_caller]
fn for_each_word<T: Pod>(
    value: &mut T,
    offset: u32,
    access: impl Fn(&mut SharedMemory, usize, u32, &mut u32) -> Result<(), String>,
) {
    let words: &mut [u32] = bytemuck::must_cast_slice_mut(std::slice::from_mut(value));
    let outcome = running(|me| {
        let memory = &mut me.shared.borrow_mut();
        (offset as usize / 4..)
            .zip(words)
            .try_for_each(|(index, word)| access(memory, index, me.place.thread_idx, word))
    });
    if let Err(fault) = outcome {
        panic!("{fault}");
    }
}
