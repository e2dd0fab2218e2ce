//! The quick, rough pass over many subsets, on either back end.

pub mod cpu;
pub mod gpu;

mod task;

use ferrowarp_kernels::gmdh::runs::Hit;
pub(crate) use task::with_width;
pub use task::{Quality, Shape, Task, widened};

/// What a screen found in a task.
#[derive(Default)]
pub struct Screened {
    pub hits: Vec<Hit>,
    /// Whether there were more hits than slots, so that some are not listed.
    pub overflowed: bool,
}

impl Screened {
    /// Says whether there was a slot for it.
    fn add(&mut self, hit: Hit, slots: usize) -> bool {
        self.overflowed = self.hits.len() >= slots;
        if !self.overflowed {
            self.hits.push(hit);
        }
        !self.overflowed
    }
}

/// A hit's terms, by their index in its task.
pub fn indices(hit: &Hit) -> impl Iterator<Item = usize> {
    let listed = hit.listed.into_iter().filter(|&it| it > 0).map(usize::from);
    (1..=32).filter(move |index| hit.bits >> (index - 1) & 1 == 1).chain(listed)
}
