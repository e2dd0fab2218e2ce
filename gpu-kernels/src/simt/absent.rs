//! The primitives of a CPU build without the emulator, where kernels are compiled but never run.

const NEVER_RUN: &str = "kernels run only on a GPU or in the emulator";

pub fn thread_idx() -> u32 {
    unreachable!("{NEVER_RUN}")
}

pub use {
    thread_idx as block_idx, thread_idx as block_dim, thread_idx as fresh_thread_idx,
    thread_idx as grid_dim,
};

pub unsafe fn sync_threads() {
    unreachable!("{NEVER_RUN}")
}

pub unsafe fn sync_grid(_counter: *mut u32) {
    unreachable!("{NEVER_RUN}")
}

pub unsafe fn shuffle_down(_value: u32, _by: u32) -> u32 {
    unreachable!("{NEVER_RUN}")
}

pub use {shuffle_down as shuffle, shuffle_down as add_shared};

pub unsafe fn ballot(_vote: bool) -> u32 {
    unreachable!("{NEVER_RUN}")
}

pub unsafe fn mma(_sums: [[f64; 2]; 2], _left: [[f64; 2]; 2], _right: [f64; 2]) -> [[f64; 2]; 2] {
    unreachable!("{NEVER_RUN}")
}

pub unsafe fn load_shared<T>(_offset: u32) -> T {
    unreachable!("{NEVER_RUN}")
}

pub unsafe fn store_shared<T>(_offset: u32, _value: T) {
    unreachable!("{NEVER_RUN}")
}
