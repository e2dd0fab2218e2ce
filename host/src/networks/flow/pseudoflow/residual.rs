//! The residual network of a plain flow. Each arc gives two ways: along it, and back against its flow.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::networks::graph::starts_of;

pub type Units = u128;

/// Packed, since the alignment of `room` would add a third.
#[repr(C, packed(8))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Way {
    room: Units,
    head: u32,
    /// The same arc's other way.
    twin: u32,
}

#[derive(Default)]
pub struct Residual {
    starts: Vec<u32>,
    /// Sorted by the node that they leave.
    ways: Vec<Way>,
    /// Each arc's way against its flow.
    ways_back: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Due,
    OnPath,
    Done,
}

impl Residual {
    /// `ends` gives an arc's tail and head, and `rooms` its spare capacity and its flow.
    pub fn new(
        nodes: usize,
        arcs: usize,
        ends: impl Fn(usize) -> [u32; 2],
        rooms: impl Fn(usize) -> [Units; 2],
    ) -> Self {
        let starts = starts_of(nodes, &(0..arcs).flat_map(&ends).collect::<Vec<_>>());
        let (mut next, mut ways) = (starts.clone(), bytemuck::zeroed_vec(2 * arcs));
        let place = |arc| {
            let ([tail, head], [spare, flow]) = (ends(arc), rooms(arc));
            let [along, back] = [tail, head].map(|end| {
                next[end as usize] += 1;
                next[end as usize] - 1
            });
            ways[along as usize] = Way { room: spare, head, twin: back };
            ways[back as usize] = Way { room: flow, head: tail, twin: along };
            back
        };
        let ways_back = (0..arcs).map(place).collect();
        Self { starts, ways, ways_back }
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn ways(&self) -> usize {
        self.ways.len()
    }

    pub fn span(&self, node: u32) -> Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    /// Where a way leads, and its room.
    pub fn way(&self, way: usize) -> (u32, Units) {
        (self.ways[way].head, self.ways[way].room)
    }

    pub fn twin(&self, way: usize) -> usize {
        self.ways[way].twin as usize
    }

    /// An arc's spare capacity, and its flow.
    pub fn rooms(&self, arc: usize) -> [Units; 2] {
        let back = self.ways[self.ways_back[arc] as usize];
        [self.ways[back.twin as usize].room, back.room]
    }

    pub fn push(&mut self, way: usize, units: Units) {
        let twin = self.twin(way);
        self.ways[way].room -= units;
        self.ways[twin].room += units;
    }

    /// Returns all excesses to the source, by the arcs that brought them. No flow is left to circle.
    pub fn send_back(&mut self, excesses: &mut [Units]) {
        let mut is_back = vec![false; self.ways.len()];
        self.ways_back.iter().for_each(|&way| is_back[way as usize] = true);
        for node in self.cancel_cycles(&is_back).into_iter().rev() {
            for way in self.span(node).filter(|&way| is_back[way]) {
                let (tail, flow) = self.way(way);
                let returned = flow.min(excesses[node as usize]);
                if returned > 0 {
                    self.push(way, returned);
                    excesses[node as usize] -= returned;
                    excesses[tail as usize] += returned;
                }
            }
        }
    }

    /// Searches upstream, depth first. It returns the nodes, each after all that send it flow.
    fn cancel_cycles(&mut self, is_back: &[bool]) -> Vec<u32> {
        let (mut visits, mut next) = (vec![Visit::Due; self.nodes()], self.starts.clone());
        let (mut order, mut path) = (Vec::with_capacity(self.nodes()), Vec::new());
        for root in 0..self.nodes() as u32 {
            path.extend((visits[root as usize] == Visit::Due).then_some(root));
            while let Some(&node) = path.last() {
                visits[node as usize] = Visit::OnPath;
                let brings_flow = |&way: &usize| {
                    let (tail, flow) = self.way(way);
                    is_back[way] && flow > 0 && visits[tail as usize] != Visit::Done
                };
                let Some(way) =
                    (next[node as usize] as usize..self.span(node).end).find(brings_flow)
                else {
                    visits[node as usize] = Visit::Done;
                    order.extend(path.pop());
                    continue;
                };
                next[node as usize] = way as u32;
                let (tail, _) = self.way(way);
                if visits[tail as usize] == Visit::Due {
                    path.push(tail);
                } else {
                    let first = path.iter().rposition(|&it| it == tail).expect("it is on the path");
                    let ways: Vec<_> = path[first..].iter().map(|&it| next[it as usize]).collect();
                    let emptied = first + self.cancel(&ways);
                    path.drain(emptied + 1..).for_each(|it| visits[it as usize] = Visit::Due);
                }
            }
        }
        order
    }

    /// Pushes all that fits round a cycle of ways, and tells which is the first to be used up.
    fn cancel(&mut self, cycle: &[u32]) -> usize {
        let rooms = cycle.iter().map(|&way| self.way(way as usize).1);
        let (least, index) = rooms.zip(0..).min().expect("a cycle has a way");
        cycle.iter().for_each(|&way| self.push(way as usize, least));
        index
    }
}
