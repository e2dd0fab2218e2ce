//! Sorting queries by their sources, and cutting them into pieces.

use ferrowarp_kernels::networks::routes::Job;
use rayon::prelude::*;

use super::piece::{ITEMS_PER_TASK, Piece};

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
