//! The pieces that a batch of searches is cut into, and what is found for each.

use ferrowarp_kernels::networks::routes::{Job, Steps};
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
pub struct Needs {
    pub jobs: usize,
    pub targets: usize,
    pub answers: usize,
    pub has_routes: bool,
}

impl Needs {
    pub fn of(pieces: &[Piece], has_routes: bool) -> Self {
        let most = |count: fn(&Piece) -> usize| pieces.iter().map(count).max().unwrap_or(0);
        let (jobs, targets) = (most(|it| it.jobs.len()), most(|it| it.targets.len()));
        Self { jobs, targets, answers: most(|it| it.answers()), has_routes }
    }
}
