//! The searches on the CPU: a thread takes one source at a time.
//!
//! They go in the kernel's rounds, and not by a heap. A round's work is independent from node to node
//! and needs no branch, where a heap mispredicts at every level.

use std::hint::select_unpredictable;

use ferrowarp_kernels::networks::routes::{Course, Job, Link, Steps};
use ferrowarp_kernels::networks::{Cost, Mark};
use rayon::prelude::*;

use crate::Result;
use crate::networks::routes::piece::{Found, Piece};
use crate::networks::routes::roads::Roads;
use crate::progress::Meter;

/// The arcs that repay the start of a round.
const LEAST_ARCS: u32 = 16;
/// Of more arcs than this from one node, so few bring their heads nearer that a branch is well predicted.
const MOST_ARCS_WITHOUT_BRANCH: usize = 16;

pub fn search<C: Cost>(
    roads: &Roads,
    weights: &[C],
    piece: &Piece,
    has_routes: bool,
    meter: &Meter,
) -> Result<Found> {
    let mut found = Found { costs: vec![0.0; piece.answers()], ..Found::default() };
    let answer = |searcher: &mut Searcher<C>, (job, costs): (Job, &mut [f64])| {
        let targets = piece.targets_of(job);
        searcher.search(job, targets);
        costs
            .iter_mut()
            .zip(targets)
            .for_each(|(cost, &it)| *cost = searcher.distance(it).answer());
        let routes = has_routes.then(|| searcher.routes(job.source, targets));
        meter.advance(1).map(|()| routes)
    };
    let jobs = piece.share_out(&mut found.costs).into_par_iter();
    let routes: Vec<_> =
        jobs.map_init(|| Searcher::new(roads, weights), answer).collect::<Result<_>>()?;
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

struct Searcher<'a, C: Cost> {
    roads: &'a Roads,
    weights: &'a [C],
    marks: Vec<C::Mark>,
    /// The pending nodes, and those of them that a round expands. Each has room for one more than
    /// all, since a node is written before it is known whether it stays.
    pile: Vec<u32>,
    selected: Vec<u32>,
    links: Vec<Link>,
}

impl<'a, C: Cost> Searcher<'a, C> {
    fn new(roads: &'a Roads, weights: &'a [C]) -> Self {
        let [pile, selected] = [(); 2].map(|()| vec![0; roads.nodes() + 1]);
        Self { roads, weights, marks: Vec::new(), pile, selected, links: Vec::new() }
    }

    /// Finds the distances, which are final as far as the targets.
    fn search(&mut self, job: Job, targets: &[u32]) {
        self.marks.clear();
        self.marks.resize(self.roads.nodes(), C::NO_WAY.settled());
        (self.marks[job.source as usize], self.pile[0]) = (C::zeroed().pending(), job.source);
        let (mut course, mut pending, mut least) = (Course::new(job, LEAST_ARCS), 1, C::zeroed());
        while let Some(bound) = course.next_bound(least) {
            let (pile, arcs);
            (pile, (pending, least, arcs)) = (pending, self.round(pending, bound));
            if course.end_round(pile as u32, arcs as u32) {
                course.see_farthest(self.farthest(targets));
            }
        }
    }

    /// Returns the count of the nodes that it leaves pending, no more than the least of their
    /// distances, and the count of the arcs that it tried.
    fn round(&mut self, pending: usize, bound: C) -> (usize, C, usize) {
        let (marks, pile, selected) =
            (&mut self.marks[..], &mut self.pile[..], &mut self.selected[..]);
        let (none, bound) = (C::NO_WAY.settled(), bound.or_less(C::NO_WAY).pending());
        let (mut kept, mut chosen, mut least, mut tried) = (0, 0, none, 0);
        for place in 0..pending {
            let node = pile[place];
            let is_near = marks[node as usize] <= bound;
            (selected[chosen], pile[kept]) = (node, node);
            chosen += usize::from(is_near);
            kept += usize::from(!is_near);
            least = least.min(select_unpredictable(is_near, none, marks[node as usize]));
        }
        for &tail in &selected[..chosen] {
            let (to_tail, span) = (C::of_mark(marks[tail as usize]), self.roads.span(tail));
            marks[tail as usize] = to_tail.settled();
            tried += span.len();
            let is_hub = span.len() > MOST_ARCS_WITHOUT_BRANCH;
            for (&head, &weight) in self.roads.heads[span.clone()].iter().zip(&self.weights[span]) {
                let (offer, mark) = (to_tail.plus(weight).pending(), &mut marks[head as usize]);
                let is_nearer = offer < *mark;
                if is_hub && !is_nearer {
                    continue;
                }
                pile[kept] = head;
                kept += usize::from(is_nearer & !mark.is_pending());
                least = least.min(select_unpredictable(is_nearer, offer, none));
                *mark = offer.min(*mark);
            }
        }
        (kept, C::of_mark(least), tried)
    }

    /// After a search: the arcs of the route to each target, one route after another, and their counts.
    fn routes(&mut self, source: u32, targets: &[u32]) -> (Vec<u32>, Vec<u32>) {
        self.link(source, self.farthest(targets));
        let counts: Vec<u32> = targets.iter().map(|&it| self.links[it as usize].hops()).collect();
        let mut steps = vec![0; counts.iter().map(|&it| it as usize).sum()];
        let mut unwritten = steps.iter_mut().rev();
        for (mut node, &count) in targets.iter().copied().zip(&counts).rev() {
            for step in unwritten.by_ref().take(count as usize) {
                *step = self.links[node as usize].arc();
                node = self.roads.tails[*step as usize];
            }
        }
        (steps, counts)
    }

    /// A breadth-first search over the arcs that end a cheapest route.
    fn link(&mut self, source: u32, farthest: C) {
        self.links.clear();
        self.links.resize(self.roads.nodes(), Link::NONE);
        (self.links[source as usize], self.pile[0]) = (Link::START, source);
        let (mut next, mut listed) = (0, 1);
        while next < listed {
            let tail = self.pile[next];
            let (to_tail, hops) = (self.distance(tail), self.links[tail as usize].hops() + 1);
            for arc in self.roads.span(tail) {
                let (head, offer) = (self.roads.heads[arc], to_tail.plus(self.weights[arc]));
                let is_tight =
                    (offer == self.distance(head)) & (offer <= farthest) & (offer < C::NO_WAY);
                let link = &mut self.links[head as usize].0;
                self.pile[listed] = head;
                listed += usize::from(is_tight & (*link == Link::NONE.0));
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

    fn distance(&self, node: u32) -> C {
        C::of_mark(self.marks[node as usize])
    }
}
