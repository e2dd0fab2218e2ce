//! The searches on a card: a block takes one source at a time.

use std::ptr;

use ferrowarp_kernels::networks::routes::{Job, PILES, Sizes, Steps, Taken};

use crate::Result;
use crate::device::{Buffer, Gpu, require_host_bytes};
use crate::networks::routes::card::{Answers, DeviceRoads};
use crate::networks::routes::kernels::Routed;
use crate::networks::routes::piece::{Found, Needs, Piece, arcs_per_route};
use crate::networks::routes::roads::Roads;

/// The blocks' own arrays take no more than this share of the free memory.
const SHARE_OF_MEMORY: usize = 4;

/// The arrays of the searches. Their sizes follow the card and a piece, and not the whole batch.
#[derive(Default)]
pub struct Room {
    blocks: usize,
    /// Words, like the weights.
    marks: Buffer<u32>,
    piles: Buffer<u32>,
    links: Buffer<u64>,
    jobs: Buffer<Job>,
    taken: Buffer<Taken>,
    routes: Buffer<Steps>,
    steps: Buffer<u32>,
}

impl Room {
    /// How many searches run at once.
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    pub fn reserve<C: Routed>(
        &mut self,
        gpu: &mut Gpu,
        roads: &Roads,
        _: &[C],
        needs: Needs,
    ) -> Result<()> {
        let (mark_words, links) = (size_of::<C>() / 4, usize::from(needs.has_routes));
        let held = 4 * (self.marks.len() + self.piles.len()) + 8 * self.links.len();
        let block_bytes = roads.nodes().max(1) * (4 * (mark_words + PILES) + 8 * links);
        let affordable = gpu.free_bytes()?.saturating_add(held) / SHARE_OF_MEMORY / block_bytes;
        self.blocks = gpu
            .resident_blocks(C::kernels().search_sources)?
            .min(needs.jobs)
            .min(affordable)
            .max(1);

        let nodes = self.blocks * roads.nodes();
        gpu.reserve(&mut self.marks, mark_words * nodes)?;
        gpu.reserve(&mut self.piles, PILES * nodes)?;
        gpu.reserve(&mut self.links, links * nodes)?;
        gpu.reserve(&mut self.jobs, needs.jobs)?;
        gpu.reserve(&mut self.routes, links * needs.answers)?;
        gpu.reserve(&mut self.steps, links * needs.answers * arcs_per_route(roads))
    }

    /// Leaves the costs among the answers, and returns any routes.
    pub fn search<C: Routed>(
        &mut self,
        gpu: &mut Gpu,
        (roads, answers): (&DeviceRoads, &mut Answers),
        _: &[C],
        piece: &Piece,
        has_routes: bool,
    ) -> Result<Found> {
        gpu.upload(&piece.jobs, &mut self.jobs)?;
        gpu.upload(piece.targets, &mut answers.targets)?;
        loop {
            gpu.upload(&[Taken::default()], &mut self.taken)?;
            let (nodes, jobs) = (roads.starts.len() as u32 - 1, piece.jobs.len() as u32);
            let args = (
                Sizes { nodes, jobs, steps: self.steps.len() as u64 },
                roads.starts.as_ptr(),
                roads.tails.as_ptr(),
                roads.heads.as_ptr(),
                roads.weights.as_ptr().cast(),
                self.jobs.as_ptr(),
                answers.targets.as_ptr(),
                self.marks.as_mut_ptr().cast(),
                self.piles.as_mut_ptr(),
                if has_routes { self.links.as_mut_ptr() } else { ptr::null_mut() },
                self.taken.as_mut_ptr(),
                answers.costs.as_mut_ptr(),
                self.routes.as_mut_ptr(),
                self.steps.as_mut_ptr(),
            );
            // SAFETY: the router has checked the nodes and the weights, and reserved room for the piece.
            unsafe { gpu.launch(C::kernels().search_sources, self.blocks, args)? };
            // This also waits for the searches, so that progress does not run ahead of them.
            let steps = gpu.item(&self.taken, 0)?.steps as usize;
            if !has_routes {
                return Ok(Found::default());
            }
            if steps <= self.steps.len() {
                require_host_bytes("a batch of routes", 4.0 * steps as f64)?;
                let (routes, steps) =
                    (gpu.items(&self.routes, piece.answers())?, gpu.items(&self.steps, steps)?);
                return Ok(Found { costs: Vec::new(), routes, steps });
            }
            // With some to spare, so that the next piece need not run twice too.
            gpu.reserve(&mut self.steps, steps + steps / 4)?;
        }
    }
}
