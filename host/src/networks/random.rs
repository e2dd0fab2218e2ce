//! The parts of the generator of Spridon's thesis (section 2.3): shuffles, random paths and cycles.
//!
//! A path leads from node 0 to the last node. A cycle ends with its first node again. Neither
//! repeats any other node, and the count of their nodes is uniform from 2 to all. The two forms of
//! each have the same distribution, but give different results for one seed.
//!
//! ```
//! let path = ferrowarp::networks::random::path_by_shuffle(100, 7)?;
//! assert_eq!((path.first(), path.last()), (Some(&0), Some(&99)));
//! # Ok::<(), ferrowarp::Error>(())
//! ```

use ferrowarp_kernels::networks::Walk;
use ferrowarp_kernels::random::{Purpose, Shuffle, Stream};

use super::network::check_size;
use crate::Result;
use crate::error::require;

/// ASVN: `0..count` in a random order, each as likely as any other.
pub fn shuffle(count: usize, seed: u64) -> Result<Vec<u32>> {
    check_size(count, 0)?;
    let order = Shuffle::new(count as u32, &mut Stream::new(seed, Purpose::Path, 0));
    Ok((0..count as u32).map(|place| order.at(place)).collect())
}

/// ARDEP1: steps to any node that is not on the path yet, until that is the last.
pub fn path_by_steps(nodes: usize, seed: u64) -> Result<Vec<u32>> {
    let nodes = checked(nodes)?;
    let mut stream = Stream::new(seed, Purpose::Path, 0);
    Ok(step_until(nodes - 1, vec![0], (1..nodes).collect(), &mut stream))
}

/// ARDEP2: draws a length, and takes that many shuffled nodes. It is a generated network's first path.
pub fn path_by_shuffle(nodes: usize, seed: u64) -> Result<Vec<u32>> {
    Ok(nodes_of(Walk::path(checked(nodes)?, Stream::new(seed, Purpose::Path, 0))))
}

/// ARDEC1: steps from a random node to any that has not been entered yet, until that is the first.
pub fn cycle_by_steps(nodes: usize, seed: u64) -> Result<Vec<u32>> {
    let mut free: Vec<u32> = (0..checked(nodes)?).collect();
    let mut stream = Stream::new(seed, Purpose::Cycle, 0);
    let [first, second] = [(); 2].map(|()| take_any(&mut free, &mut stream));
    // The first node is free again only now, or the cycle could be a loop.
    free.push(first);
    Ok(step_until(first, vec![first, second], free, &mut stream))
}

/// ARDEC2: draws a length, and takes that many shuffled nodes. It is a generated network's first cycle.
pub fn cycle_by_shuffle(nodes: usize, seed: u64) -> Result<Vec<u32>> {
    Ok(nodes_of(Walk::cycle(checked(nodes)?, Stream::new(seed, Purpose::Cycle, 0))))
}

pub(super) fn checked(nodes: usize) -> Result<u32> {
    require!(nodes >= 2, "a random network needs 2 nodes or more, not {nodes}");
    check_size(nodes, 0).map(|()| nodes as u32)
}

fn nodes_of(walk: Walk) -> Vec<u32> {
    (0..=walk.steps).map(|steps| walk.node(steps)).collect()
}

fn take_any(free: &mut Vec<u32>, stream: &mut Stream) -> u32 {
    free.swap_remove(stream.below(free.len() as u64) as usize)
}

fn step_until(last: u32, mut walk: Vec<u32>, mut free: Vec<u32>, stream: &mut Stream) -> Vec<u32> {
    while walk.last() != Some(&last) {
        walk.push(take_any(&mut free, stream));
    }
    walk
}
