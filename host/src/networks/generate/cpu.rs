//! Generating on the CPU: the walks' steps are sorted once, and runs of tiles then go in parallel.

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::networks::Length;
use ferrowarp_kernels::networks::generate::{Column, Plan};
use rayon::prelude::*;

use crate::Result;
use crate::networks::graph::Graph;
use crate::progress::{Listener, Meter};

const TILES_PER_PIECE: usize = 1024;

/// The arcs, with no weights yet.
pub fn arcs<W>(plan: &Plan, listener: Option<&Listener>) -> Result<Graph<W>> {
    let (steps, tiles, level) = (sorted_steps(plan), plan.tiles(), Level::new());
    let meter = Meter::new(listener, tiles as u64);
    // The heads, and how many of them come before each tail that starts in the piece.
    let piece = |first: usize| {
        let own = first..tiles.min(first + TILES_PER_PIECE);
        let mut steps = &steps[steps.partition_point(|&(tile, _)| (tile as usize) < first)..];
        let (mut heads, mut starts) = (Vec::new(), Vec::new());
        for tile in own.clone().map(|tile| tile as u32) {
            if tile.is_multiple_of(plan.tiles_per_node) {
                starts.push(heads.len());
            }
            let (own, rest) =
                steps.split_at(steps.iter().take_while(|step| step.0 == tile).count());
            let walked = own.iter().map(|step| step.1);
            dispatch!(level, _ => plan.for_each_head(tile, walked, |head| heads.push(head)));
            steps = rest;
        }
        meter.advance(own.len()).map(|()| (heads, starts))
    };
    let firsts = (0..tiles).into_par_iter().step_by(TILES_PER_PIECE);
    let pieces: Vec<_> = firsts.map(piece).collect::<Result<_>>()?;

    let mut heads = Vec::with_capacity(pieces.iter().map(|(heads, _)| heads.len()).sum());
    let mut starts = Vec::with_capacity(plan.nodes as usize + 1);
    for (own_heads, own_starts) in pieces {
        starts.extend(own_starts.iter().map(|start| (heads.len() + start) as u32));
        heads.extend(own_heads);
    }
    starts.push(heads.len() as u32);
    Ok(Graph { starts, heads, weights: Vec::new() })
}

/// The tile and the head of each step of each walk.
fn sorted_steps(plan: &Plan) -> Vec<(u32, u32)> {
    let steps_of = |number| {
        let walk = plan.walk(number);
        let mut tail = walk.node(0);
        (1..=walk.steps).map(move |steps| {
            let head = walk.node(steps);
            (plan.tile_of(std::mem::replace(&mut tail, head), head), head)
        })
    };
    let mut steps: Vec<_> = (0..plan.walks).into_par_iter().flat_map_iter(steps_of).collect();
    steps.par_sort_unstable();
    steps
}

pub fn draw<L: Length>(column: Column, arcs: usize) -> Vec<L> {
    (0..arcs).into_par_iter().with_min_len(1 << 12).map(|arc| L::of(column.at(arc))).collect()
}
