//! A network as the solvers want it: arcs sorted by tail, with one weight each.

use std::ops::Range;

use ferrowarp_kernels::networks::{Length, Team};

use crate::Result;
use crate::device::{Buffer, Gpu};

/// For `auto`: a card could do this many instructions while an arc is uploaded.
pub const INSTRUCTIONS_PER_UPLOADED_ARC: f64 = 3e4;

/// The arcs of node `u` are `starts[u]..starts[u + 1]`.
pub struct Graph<W> {
    pub starts: Vec<u32>,
    pub heads: Vec<u32>,
    pub weights: Vec<W>,
}

impl<W: Copy + Default + Send> Graph<W> {
    /// Sorts arcs by counting. Those of one tail keep their order.
    pub fn new(
        nodes: usize,
        tails: &[u32],
        heads: &[u32],
        weight: impl Fn(usize) -> W + Sync,
    ) -> Self {
        let starts = starts_of(nodes, tails);
        let (heads, weights) = rayon::join(
            || sorted_by_tail(&starts, tails, |arc| heads[arc]),
            || sorted_by_tail(&starts, tails, &weight),
        );
        Self { starts, heads, weights }
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn span(&self, tail: u32) -> Range<usize> {
        self.starts[tail as usize] as usize..self.starts[tail as usize + 1] as usize
    }

    /// The head and the weight of each of a node's arcs.
    pub fn arcs_from(&self, tail: u32) -> impl Iterator<Item = (u32, W)> {
        let span = self.span(tail);
        self.heads[span.clone()].iter().copied().zip(self.weights[span].iter().copied())
    }

    /// Marks and returns the nodes that these reach, themselves included, without passing a marked one.
    pub fn flood(&self, from: impl IntoIterator<Item = u32>, is_marked: &mut [bool]) -> Vec<u32> {
        let mut is_new = |node: &u32| !std::mem::replace(&mut is_marked[*node as usize], true);
        let (mut reached, mut next): (Vec<u32>, _) =
            (from.into_iter().filter(&mut is_new).collect(), 0);
        while let Some(&tail) = reached.get(next) {
            reached.extend(self.heads[self.span(tail)].iter().copied().filter(&mut is_new));
            next += 1;
        }
        reached
    }

    /// The same arcs turned round, without their weights.
    pub fn reversed(&self) -> Graph<()> {
        Graph::new(self.nodes(), &self.heads, &self.tails(), |_| ())
    }

    pub fn tails(&self) -> Vec<u32> {
        let own = |tail| std::iter::repeat_n(tail, self.span(tail).len());
        (0..self.nodes() as u32).flat_map(own).collect()
    }
}

/// Where each node's arcs start once they are sorted, and where the last node's end.
pub fn starts_of(nodes: usize, tails: &[u32]) -> Vec<u32> {
    let mut starts = vec![0; nodes + 1];
    for run in tails.chunk_by(|a, b| a == b) {
        starts[run[0] as usize + 1] += run.len() as u32;
    }
    (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
    starts
}

pub fn sorted_by_tail<T: Copy + Default>(
    starts: &[u32],
    tails: &[u32],
    item: impl Fn(usize) -> T,
) -> Vec<T> {
    let (mut sorted, mut next) = (vec![T::default(); tails.len()], starts.to_vec());
    for (arc, &tail) in tails.iter().enumerate() {
        sorted[next[tail as usize] as usize] = item(arc);
        next[tail as usize] += 1;
    }
    sorted
}

/// A [`Graph`] on a card.
pub struct DeviceGraph<L> {
    pub nodes: usize,
    pub arcs: usize,
    pub starts: Buffer<u32>,
    pub heads: Buffer<u32>,
    pub weights: Buffer<L>,
}

impl<L: Length> DeviceGraph<L> {
    pub fn upload(gpu: &mut Gpu, graph: &Graph<L>) -> Result<Self> {
        Ok(Self {
            nodes: graph.starts.len() - 1,
            arcs: graph.heads.len(),
            starts: gpu.buffer_of(&graph.starts)?,
            heads: gpu.buffer_of(&graph.heads)?,
            weights: gpu.buffer_of(&graph.weights)?,
        })
    }

    pub fn team(&self) -> Team {
        Team::new(self.nodes, self.arcs)
    }
}
