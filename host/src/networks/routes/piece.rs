//! The pieces that a batch of searches is cut into, and what is found for each.

use ferrowarp_kernels::networks::routes::{Job, Steps};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::roads::Roads;
use crate::cluster::plain;

/// Some searches, whose answers follow one another.
pub struct Piece<'a> {
    pub jobs: Vec<Job>,
    pub targets: &'a [u32],
}

/// What a piece's searches find, answer by answer.
#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    #[serde(with = "plain")]
    pub costs: Vec<f64>,
    /// If routes were asked for: where each lies among the steps, which are arcs.
    #[serde(with = "plain")]
    pub routes: Vec<Steps>,
    #[serde(with = "plain")]
    pub steps: Vec<u32>,
}

impl Found {
    /// The index, the cost and the route of each query, given their indices.
    pub fn each(&self, indices: &[u32]) -> impl Iterator<Item = (usize, f64, &[u32])> {
        indices.iter().zip(&self.costs).zip(&self.routes).map(|((&index, &cost), route)| {
            // A way round a negative cycle is not the cheapest.
            let end = if cost.is_finite() { route.end } else { route.start };
            (index as usize, cost, &self.steps[route.start as usize..end as usize])
        })
    }
}

/// The most costs in a piece.
pub const MOST_COSTS: usize = if cfg!(test) { 100 } else { 1 << 23 };

/// A guess at the arcs of a route: those across a square city.
pub fn arcs_per_route(roads: &Roads) -> usize {
    roads.nodes().isqrt().max(1)
}

/// The most routes in a piece, so that their arcs take about 64 MiB.
pub fn most_routes(roads: &Roads) -> usize {
    if cfg!(test) { 10 } else { ((1 << 24) / arcs_per_route(roads)).min(1 << 20) }
}

/// The most searches in a piece. On a card that is a few waves of blocks, or a fraction of a second.
pub fn most_jobs(roads: &Roads) -> usize {
    if cfg!(test) {
        7
    } else {
        ((1_u64 << 33) / (1 + roads.nodes() + roads.arcs()) as u64).max(4096) as usize
    }
}

/// The least items that repay a task, where each is one random access.
pub const ITEMS_PER_TASK: usize = 1 << 14;

/// Queries in the order of their sources.
pub struct Grouped {
    /// Each one's own index.
    pub indices: Vec<u32>,
    targets: Vec<u32>,
    /// Each source that has any, and how many.
    sources: Vec<(u32, usize)>,
}

impl Grouped {
    /// `from` is the end of a query that is its source, and `counts` has each node's queries.
    pub fn new(queries: &[[u32; 2]], from: usize, mut counts: Vec<u32>) -> Self {
        let asked = (0..).zip(&counts).filter(|it| *it.1 > 0);
        let sources: Vec<_> = asked.map(|(node, &count)| (node, count as usize)).collect();
        let (mut indices, mut targets) = (vec![0; queries.len()], vec![0; queries.len()]);

        // A counting sort. Each task reads all the queries, and places those of its own sources.
        let tasks = (queries.len() / (4 * ITEMS_PER_TASK)).clamp(1, rayon::current_num_threads());
        let nodes_a_task = counts.len().div_ceil(tasks).max(1);
        let (mut indices_left, mut targets_left) = (&mut indices[..], &mut targets[..]);
        let share = |(task, places): (usize, &'_ mut [u32])| {
            let mut total = 0;
            places.iter_mut().for_each(|it| total += std::mem::replace(it, total));
            let (indices, targets) = (
                indices_left.split_off_mut(..total as usize),
                targets_left.split_off_mut(..total as usize),
            );
            (task * nodes_a_task, indices.zip(targets).expect("each query is counted once"))
        };
        let shares: Vec<_> = counts.chunks_mut(nodes_a_task).enumerate().map(share).collect();
        counts.par_chunks_mut(nodes_a_task).zip(shares).for_each(
            |(places, (first, (indices, targets)))| {
                for (index, query) in (0..).zip(queries) {
                    if let Some(place) = places.get_mut((query[from] as usize).wrapping_sub(first))
                    {
                        (indices[*place as usize], targets[*place as usize]) =
                            (index, query[1 - from]);
                        *place += 1;
                    }
                }
            },
        );
        Self { indices, targets, sources }
    }

    /// Pieces whose answers are in the order of the indices.
    pub fn pieces(&self, most_jobs: usize, most_answers: usize) -> Vec<Piece<'_>> {
        let (mut pieces, mut jobs, mut rest) = (Vec::new(), Vec::new(), &self.targets[..]);
        let mut close = |jobs, answers| {
            pieces.push(Piece {
                jobs,
                targets: rest.split_off(..answers).expect("each has its target"),
            });
        };
        let mut answers = 0;
        for &(source, mut left) in &self.sources {
            while let count @ 1.. = left.min(most_answers) {
                if jobs.len() == most_jobs || answers + count > most_answers {
                    close(std::mem::take(&mut jobs), std::mem::take(&mut answers));
                }
                let (first, targets) = (answers as u32, count as u32);
                jobs.push(Job { source, first_target: first, targets, first_answer: first });
                (answers, left) = (answers + count, left - count);
            }
        }
        if answers > 0 {
            close(jobs, answers);
        }
        pieces
    }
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
