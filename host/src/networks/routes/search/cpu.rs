//! The searches on the CPU: a thread takes one source at a time.
//!
//! They go in the kernel's rounds, and not by a heap. A round's work is independent from node to node
//! and needs no branch, where a heap mispredicts at every level.

use std::hint::select_unpredictable;
use std::sync::{Mutex, PoisonError};

use ferrowarp_kernels::networks::Cost;
use ferrowarp_kernels::networks::routes::{Course, Job, Link, Steps, piles_to_join};
use rayon::prelude::*;

use crate::Result;
use crate::device::require_host_bytes;
use crate::networks::routes::piece::{Found, Piece};
use crate::networks::routes::roads::Roads;
use crate::progress::Meter;

/// What a [`Searcher`] takes, at most.
pub const SEARCHER_BYTES_A_NODE: f64 = 28.0;
/// The arcs that repay the start of a round.
const LEAST_ARCS: u32 = 32;
/// Of more arcs than this from one node, so few bring their heads nearer that a branch is well predicted.
const MOST_ARCS_WITHOUT_BRANCH: usize = 16;
/// Clearing one mark on its own costs about as much as clearing this many side by side.
const MARKS_PER_LINE: usize = 32;

pub fn search<C: Cost>(
    roads: &Roads,
    weights: &[C],
    piece: &Piece,
    has_routes: bool,
    meter: &Meter,
) -> Result<Found> {
    let mut found = Found { costs: vec![0.0; piece.answers()], ..Found::default() };
    // One for each thread, so that its marks stay in that core's cache.
    let searchers: Vec<_> = (0..rayon::current_num_threads()).map(|_| Mutex::new(None)).collect();
    let answer = |(job, costs): (Job, &mut [f64])| {
        let own = &searchers[rayon::current_thread_index().unwrap_or(0)];
        let mut own = own.lock().unwrap_or_else(PoisonError::into_inner);
        let searcher = own.get_or_insert_with(|| Box::new(Searcher::<C>::new(roads)));
        let targets = piece.targets_of(job);
        searcher.search((roads, weights), job, targets);
        for (cost, &target) in costs.iter_mut().zip(targets) {
            *cost = searcher.distance(target).answer();
        }
        let routes = has_routes
            .then(|| searcher.routes((roads, weights), job.source, targets))
            .transpose()?;
        drop(own);
        meter.advance(1).map(|()| routes)
    };
    // Searches differ greatly in length, so in long runs they would leave threads idle at the end.
    let jobs = piece.share_out(&mut found.costs).into_par_iter().with_max_len(1);
    let routes: Vec<_> = jobs.map(answer).collect::<Result<_>>()?;
    for (steps, counts) in routes.into_iter().flatten() {
        let mut end = found.steps.len() as u64;
        found.routes.extend(counts.into_iter().map(|count| {
            end += u64::from(count);
            Steps { start: end - u64::from(count), end }
        }));
        found.steps.extend(steps);
    }
    Ok(found)
}

/// A list of nodes with room for one more than all, so that a node can be written before it is
/// known whether it stays.
#[derive(Default)]
struct Pile {
    nodes: Vec<u32>,
    len: usize,
}

impl Pile {
    fn with_room(nodes: usize) -> Self {
        Self { nodes: vec![0; nodes + 1], len: 0 }
    }

    #[inline(always)]
    fn push_if(&mut self, stays: bool, node: u32) {
        self.nodes[self.len] = node;
        self.len += usize::from(stays);
    }

    fn as_slice(&self) -> &[u32] {
        &self.nodes[..self.len]
    }
}

/// Roads, with their weights as the type that those have.
type Weighted<'a, C> = (&'a Roads, &'a [C]);

/// The arrays of one search after another, on the same roads.
pub struct Searcher<C: Cost> {
    marks: Vec<C::Mark>,
    near: Pile,
    far: Pile,
    /// What was near at the start of a round, or the nodes that have links.
    spare: Pile,
    /// The nodes that have been expanded, until they are so many that it is quicker to clear all marks.
    expanded: Vec<u32>,
    links: Vec<Link>,
}

impl<C: Cost> Searcher<C> {
    pub fn new(roads: &Roads) -> Self {
        let [near, far, spare] = [roads.nodes(); 3].map(Pile::with_room);
        let marks = vec![C::NO_WAY.settled(); roads.nodes()];
        Self { marks, near, far, spare, expanded: Vec::new(), links: Vec::new() }
    }

    /// Finds the distances, which are final as far as the targets.
    pub fn search(&mut self, roads: Weighted<C>, job: Job, targets: &[u32]) {
        self.clear();
        self.marks[job.source as usize] = C::zeroed().pending();
        self.near.push_if(true, job.source);
        let (mut course, mut least, mut last_bound) =
            (Course::new(job, LEAST_ARCS), C::zeroed(), C::zeroed());
        while let Some(bound) = course.next_bound(least, (self.near.len + self.far.len) as u32) {
            let mut least_far = self.split(last_bound.pending(), bound.pending());
            loop {
                let arcs = self.round(roads, bound.pending(), &mut least_far);
                if !course.goes_on(arcs as u32, self.near.len as u32) {
                    break;
                }
            }
            let near = self.near.as_slice().iter().map(|&it| self.marks[it as usize]);
            (least, last_bound) = (C::of_mark(near.fold(least_far, Ord::min)), bound);
            if course.wants_look() {
                course.see_farthest(self.farthest(targets));
            }
        }
    }

    /// Forgets the last search. After a short trip that takes no look at the rest of the network.
    fn clear(&mut self) {
        if self.has_expanded_many() {
            self.marks.fill(C::NO_WAY.settled());
        } else {
            let reached =
                self.expanded.iter().chain(self.near.as_slice()).chain(self.far.as_slice());
            reached.for_each(|&node| self.marks[node as usize] = C::NO_WAY.settled());
        }
        self.expanded.clear();
        (self.near.len, self.far.len) = (0, 0);
    }

    fn has_expanded_many(&self) -> bool {
        self.expanded.len() * MARKS_PER_LINE > self.marks.len()
    }

    /// Sorts the pending nodes into near and far by a new bound. Returns the least mark of the far.
    fn split(&mut self, last_bound: C::Mark, bound: C::Mark) -> C::Mark {
        let Self { marks, near, far, spare, .. } = self;
        let (none, were_far) = (C::NO_WAY.settled(), std::mem::take(&mut far.len));
        let mut least = none;
        std::mem::swap(near, spare);
        near.len = 0;
        // The far pile is rewritten in place, and then those that were near follow.
        for place in 0..were_far + spare.len {
            let node =
                if place < were_far { far.nodes[place] } else { spare.nodes[place - were_far] };
            let mark = marks[node as usize];
            let is_listed = (place >= were_far) | (mark > last_bound);
            near.push_if(is_listed & (mark <= bound), node);
            far.push_if(is_listed & (mark > bound), node);
            least = least.min(select_unpredictable(is_listed & (mark > bound), mark, none));
        }
        least
    }

    /// Expands the near nodes, and returns the count of their arcs.
    fn round(
        &mut self,
        (roads, weights): Weighted<C>,
        bound: C::Mark,
        least_far: &mut C::Mark,
    ) -> usize {
        if !self.has_expanded_many() {
            self.expanded.extend(self.near.as_slice());
        }
        // As locals, the piles' lengths stay in registers.
        let (mut near, mut far) = (std::mem::take(&mut self.spare), std::mem::take(&mut self.far));
        let (marks, none, mut least, mut tried) =
            (&mut self.marks[..], C::NO_WAY.settled(), *least_far, 0);
        near.len = 0;
        for &tail in self.near.as_slice() {
            let (to_tail, span) = (C::of_mark(marks[tail as usize]), roads.span(tail));
            marks[tail as usize] = to_tail.settled();
            tried += span.len();
            let is_hub = span.len() > MOST_ARCS_WITHOUT_BRANCH;
            for (&head, &weight) in roads.heads[span.clone()].iter().zip(&weights[span]) {
                let (offer, mark) = (to_tail.plus(weight).pending(), marks[head as usize]);
                if is_hub && offer >= mark {
                    continue;
                }
                let [goes_near, goes_far] = piles_to_join(offer, mark, bound);
                near.push_if(goes_near, head);
                far.push_if(goes_far, head);
                least =
                    least.min(select_unpredictable((offer < mark) & (offer > bound), offer, none));
                marks[head as usize] = offer.min(mark);
            }
        }
        (self.spare, self.far, *least_far) = (std::mem::replace(&mut self.near, near), far, least);
        tried
    }

    /// After a search: the arcs of the route to each target, one route after another, and their counts.
    pub fn routes(
        &mut self,
        (roads, weights): Weighted<C>,
        source: u32,
        targets: &[u32],
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        self.link((roads, weights), source, self.farthest(targets));
        let counts: Vec<u32> = targets.iter().map(|&it| self.links[it as usize].hops()).collect();
        let total: usize = counts.iter().map(|&it| it as usize).sum();
        // They are copied once, when the piece's are joined.
        require_host_bytes("a batch of routes", 2.0 * (total * size_of::<u32>()) as f64)?;
        let mut steps = vec![0; total];
        let mut unwritten = steps.iter_mut().rev();
        for (mut node, &count) in targets.iter().copied().zip(&counts).rev() {
            for step in unwritten.by_ref().take(count as usize) {
                *step = self.links[node as usize].arc();
                node = roads.tails[*step as usize];
            }
        }
        self.spare.as_slice().iter().for_each(|&node| self.links[node as usize] = Link::NONE);
        Ok((steps, counts))
    }

    /// A breadth-first search over the arcs that end a cheapest route.
    fn link(&mut self, (roads, weights): Weighted<C>, source: u32, farthest: C) {
        self.links.resize(roads.nodes(), Link::NONE);
        (self.links[source as usize], self.spare.len) = (Link::START, 0);
        self.spare.push_if(true, source);
        let mut next = 0;
        while let Some(&tail) = self.spare.as_slice().get(next) {
            let (to_tail, hops) = (self.distance(tail), self.links[tail as usize].hops() + 1);
            for arc in roads.span(tail) {
                let (head, offer) = (roads.heads[arc], to_tail.plus(weights[arc]));
                let is_tight =
                    (offer == self.distance(head)) & (offer <= farthest) & (offer < C::NO_WAY);
                let link = &mut self.links[head as usize].0;
                self.spare.push_if(is_tight & (*link == Link::NONE.0), head);
                *link = select_unpredictable(is_tight, Link::new(hops, arc as u32), Link::NONE)
                    .0
                    .min(*link);
            }
            next += 1;
        }
    }

    fn farthest(&self, targets: &[u32]) -> C {
        targets.iter().map(|&it| self.marks[it as usize]).max().map_or(C::zeroed(), C::of_mark)
    }

    pub fn distance(&self, node: u32) -> C {
        C::of_mark(self.marks[node as usize])
    }
}
