//! The scheduler of one block.

use std::cell::RefCell;
use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use super::Order;
use super::memory::SharedMemory;
use super::primitives::{self, Answer, Place, Site, Wait};
use crate::simt::Kernel;
use crate::simt::warp::WARP_SIZE;

/// Room for a kernel, and for printing a backtrace when it panics.
const STACK_BYTES: usize = 256 << 10;

thread_local! {
    /// Mapping a fresh stack costs more than running most threads.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
enum State {
    /// It can go on, with this answer to what it waited for.
    Ready(Answer),
    Waiting(Wait),
    Ended,
}

struct Thread {
    coroutine: Coroutine<Answer, Wait, (), DefaultStack>,
    state: State,
}

impl Thread {
    fn run_until_it_waits(&mut self) {
        if let State::Ready(answer) = &mut self.state {
            self.state = match self.coroutine.resume(answer.take()) {
                CoroutineResult::Yield(wait) => State::Waiting(wait),
                CoroutineResult::Return(()) => State::Ended,
            };
        }
    }

    /// Whether both threads have ended, or both wait at the same call.
    fn is_level_with(&self, other: &Self) -> bool {
        match (&self.state, &other.state) {
            (State::Waiting(mine), State::Waiting(theirs)) => mine.site() == theirs.site(),
            (State::Ended, State::Ended) => true,
            _ => false,
        }
    }
}

pub struct Block {
    threads: Vec<Thread>,
    shared: Rc<RefCell<SharedMemory>>,
}

impl Block {
    /// # Safety
    /// The kernel's own conditions hold for `args` until the block is dropped.
    pub unsafe fn new<Args: Copy + 'static>(
        kernel: &Kernel<Args>,
        block_idx: u32,
        grid_dim: u32,
        args: Args,
    ) -> Self {
        let shared = Rc::new(RefCell::new(SharedMemory::new(kernel.shared_bytes)));
        let (body, block_dim) = (kernel.body, kernel.threads);
        let start = |thread_idx| {
            let place = Place { thread_idx, block_idx, block_dim, grid_dim };
            let shared = Rc::clone(&shared);
            let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_else(|| {
                DefaultStack::new(STACK_BYTES).expect("there is memory for a stack")
            });
            let coroutine = Coroutine::with_stack(stack, move |yielder, _| {
                // SAFETY: the caller's condition.
                primitives::run_as(place, shared, yielder, || unsafe { body(args) });
            });
            Thread { coroutine, state: State::Ready(None) }
        };
        Self { threads: (0..block_dim).map(start).collect(), shared }
    }

    /// Runs each warp as far as it can go, then opens the block's barrier, and so on. It stops when
    /// all have ended, or at a grid barrier: then it gives that call, and itself to be run again.
    pub fn run(mut self, order: &mut Order) -> Option<(Site, Self)> {
        loop {
            for warp in order.of(self.threads.len() / WARP_SIZE) {
                run_warp(&mut self.threads[warp * WARP_SIZE..][..WARP_SIZE], order);
            }
            let first = &self.threads[0];
            if let Some(other) = self.threads.iter().position(|it| !it.is_level_with(first)) {
                let (mine, theirs) = (&first.state, &self.threads[other].state);
                panic!("deadlock: thread 0 is {mine:?}, but thread {other} is {theirs:?}");
            }
            let State::Waiting(wait) = first.state else { break };
            self.shared.borrow_mut().pass_barrier();
            self.threads.iter_mut().for_each(|thread| thread.state = State::Ready(None));
            if let Wait::GridBarrier { site } = wait {
                return Some((site, self));
            }
        }
        let stacks = self.threads.into_iter().map(|thread| thread.coroutine.into_stack());
        SPARE_STACKS.with_borrow_mut(|spare| spare.extend(stacks));
        None
    }
}

fn run_warp(lanes: &mut [Thread], order: &mut Order) {
    loop {
        for lane in order.of(WARP_SIZE) {
            lanes[lane].run_until_it_waits();
        }
        let offer = |thread: &Thread| match thread.state {
            State::Waiting(Wait::Exchange { offer, .. }) if thread.is_level_with(&lanes[0]) => {
                Some(offer)
            }
            _ => None,
        };
        let Some(offers) = lanes.iter().map(offer).collect::<Option<Rc<[_]>>>() else {
            return;
        };
        lanes.iter_mut().for_each(|lane| lane.state = State::Ready(Some(Rc::clone(&offers))));
    }
}
