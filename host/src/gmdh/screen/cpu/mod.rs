//! Screening on the CPU. `dispatch!` compiles the loops once for each instruction set, so all that
//! they call is inlined.

mod every;
mod few;
mod lanes;

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::gmdh::few::prefixes;
use ferrowarp_kernels::gmdh::ranks::{Binomials, share};
use rayon::prelude::*;

use self::few::Share;
use super::{Screened, Shape, Task, with_width};
use crate::Result;

/// The subsets in one worker's share of a large task: a few milliseconds.
const SHARE: u64 = 1 << 21;

/// On this thread. It stops once it has more hits than slots.
pub fn screen(task: &Task, binomials: Binomials, slots: usize) -> Screened {
    let mut found = Screened::default();
    match task.shape {
        Shape::Every => with_width!(task.width, N => {
            dispatch!(Level::new(), simd => every::screen::<_, N>(simd, task, slots, &mut found))
        }),
        Shape::Few(most_terms) => {
            for len in task.prefix_lengths(most_terms) {
                let ranks = 0..prefixes(binomials, task.terms, len);
                Share { task, binomials, len, ranks }.screen(slots, &mut found);
            }
        }
    }
    found
}

/// On all threads, which split each size evenly. `done` hears the share of the task that each ends.
pub fn screen_large(
    task: &Task,
    binomials: Binomials,
    slots: usize,
    done: impl Fn(f64) -> Result<()> + Sync,
) -> Result<Screened> {
    let Shape::Few(most_terms) = task.shape else { return Ok(screen(task, binomials, slots)) };
    let mut shares = Vec::new();
    for len in task.prefix_lengths(most_terms) {
        let count = prefixes(binomials, task.terms, len);
        let workers = (count * task.terms as u64 / (len as u64 + 1)).div_ceil(SHARE) as u32;
        let ranks = (0..workers).map(|worker| share(count, workers, worker));
        shares.extend(ranks.map(|ranks| Share { task, binomials, len, ranks }));
    }
    let screen_share = |share: &Share| {
        let mut found = Screened::default();
        share.screen(slots, &mut found);
        done(1.0 / shares.len() as f64).map(|()| found)
    };
    let parts: Vec<Screened> = shares.par_iter().map(screen_share).collect::<Result<_>>()?;
    let overflowed = parts.iter().any(|it| it.overflowed);
    Ok(Screened { hits: parts.into_iter().flat_map(|it| it.hits).collect(), overflowed })
}
