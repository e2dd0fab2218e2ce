//! The pieces that a batch of searches is cut into, and what is found for each.

use ferrowarp_kernels::networks::routes::{Job, Steps};
use rayon::prelude::*;

use super::roads::Roads;
use crate::networks::graph::{Graph, sorted_by_tail, starts_of};

/// Some searches, whose answers follow one another.
#[derive(Default)]
pub struct Piece<'a> {
    pub jobs: Vec<Job>,
    pub targets: &'a [u32],
}

/// What a piece's searches find, answer by answer.
#[derive(Default)]
pub struct Found {
    pub costs: Vec<f64>,
    /// If routes were asked for: where each lies among the steps, which are arcs.
    pub routes: Vec<Steps>,
    pub steps: Vec<u32>,
}

impl Found {
    /// The index, the cost and the route of each query, given their numbers.
    pub fn each(&self, numbers: &[u32]) -> impl Iterator<Item = (usize, f64, &[u32])> {
        numbers.iter().zip(&self.costs).zip(&self.routes).map(|((&query, &cost), route)| {
            // A way round a negative cycle is not the cheapest.
            let end = if cost.is_finite() { route.end } else { route.start };
            (query as usize, cost, &self.steps[route.start as usize..end as usize])
        })
    }
}

/// The most searches in a piece. On a card that is a few waves of blocks, or a fraction of a second.
pub fn most_jobs(roads: &Roads) -> usize {
    if cfg!(test) {
        7
    } else {
        ((1_u64 << 33) / (1 + roads.nodes() + roads.arcs()) as u64).max(4096) as usize
    }
}

/// The queries as the arcs of a graph, which weigh their own numbers.
pub fn group_by_source(queries: &[[u32; 2]], nodes: usize) -> Graph<u32> {
    let sources: Vec<u32> = queries.iter().map(|query| query[0]).collect();
    let starts = starts_of(nodes, &sources);
    let weights = sorted_by_tail(&starts, &sources, |query| query as u32);
    let mut heads = sources;
    heads
        .par_iter_mut()
        .zip(&weights)
        .with_min_len(1 << 14)
        .for_each(|(head, &query)| *head = queries[query as usize][1]);
    Graph { starts, heads, weights }
}

impl<'a> Piece<'a> {
    /// Each source has all the targets.
    pub fn of_rows(sources: &[u32], targets: &'a [u32]) -> Self {
        let width = targets.len() as u32;
        let job = |(row, &source)| Job {
            source,
            first_target: 0,
            targets: width,
            first_answer: row * width,
        };
        Self { jobs: (0..).zip(sources).map(job).collect(), targets }
    }

    /// Cuts up queries that are grouped by source, and keeps their order.
    pub fn cut(queries: &'a Graph<u32>, most_jobs: usize, most_answers: usize) -> Vec<Self> {
        let (mut pieces, mut first) = (vec![Self::default()], 0);
        for source in 0..queries.nodes() as u32 {
            let span = queries.span(source);
            for start in span.clone().step_by(most_answers) {
                let end = span.end.min(start + most_answers);
                if pieces[pieces.len() - 1].jobs.len() == most_jobs || end - first > most_answers {
                    pieces.push(Self::default());
                    first = start;
                }
                let (piece, place) =
                    (pieces.last_mut().expect("there is one"), (start - first) as u32);
                let targets = (end - start) as u32;
                piece.jobs.push(Job { source, first_target: place, targets, first_answer: place });
                piece.targets = &queries.heads[first..end];
            }
        }
        pieces.retain(|piece| !piece.jobs.is_empty());
        pieces
    }

    pub fn answers(&self) -> usize {
        self.jobs.last().map_or(0, |job| (job.first_answer + job.targets) as usize)
    }

    pub fn targets_of(&self, job: Job) -> &'a [u32] {
        &self.targets[job.first_target as usize..][..job.targets as usize]
    }

    /// Each job, with its own part of the answers.
    pub fn share_out<'b, T>(&self, mut answers: &'b mut [T]) -> Vec<(Job, &'b mut [T])> {
        let mut own = |job: Job| {
            answers.split_off_mut(..job.targets as usize).expect("there is room for all")
        };
        self.jobs.iter().map(|&job| (job, own(job))).collect()
    }
}

/// The most of each kind that any piece of a batch has, for which a card needs room.
#[derive(Clone, Copy)]
pub struct Demand {
    pub jobs: usize,
    pub targets: usize,
    pub answers: usize,
    pub has_routes: bool,
}

impl Demand {
    pub fn of(pieces: &[Piece], has_routes: bool) -> Self {
        let most = |count: fn(&Piece) -> usize| pieces.iter().map(count).max().unwrap_or(0);
        let (jobs, targets) = (most(|it| it.jobs.len()), most(|it| it.targets.len()));
        Self { jobs, targets, answers: most(|it| it.answers()), has_routes }
    }
}
