//! A spell of work, from one measuring of the levels to the next.
//!
//! Only the root of a tree has an excess. Levels never fall from a root to its leaves.

use ferrowarp_kernels::networks::NO_NODE;

use super::levels::{Levels, Order};
use super::residual::{Residual, Units};
use crate::Result;
use crate::networks::flow::forest::Forest;
use crate::networks::flow::method::Pulse;

/// The work of lifting a node, besides a visit to each of its ways (Cherkassky and Goldberg 1997).
const LIFT_WORK: usize = 12;

pub struct Spell<'a> {
    residual: &'a mut Residual,
    excesses: &'a mut [Units],
    sink: u32,
    levels: Levels,
    forest: Forest,
    cursors: Vec<Cursor>,
}

#[derive(Clone, Copy)]
struct Cursor {
    /// The way to the node's parent.
    way_up: u32,
    /// The ways before this one lead to no lower level.
    next_way: u32,
    /// The children before this one are on higher levels.
    next_child: u32,
}

impl<'a> Spell<'a> {
    pub fn new(residual: &'a mut Residual, excesses: &'a mut [Units], sink: u32) -> Self {
        let levels = Levels::measure(residual, sink, |node| excesses[node as usize] > 0);
        let cursor = |node| Cursor {
            way_up: 0,
            next_way: residual.span(node).start as u32,
            next_child: NO_NODE,
        };
        let cursors = (0..residual.nodes() as u32).map(cursor).collect();
        Self { forest: Forest::new(residual.nodes()), residual, excesses, sink, levels, cursors }
    }

    /// It is exact until the spell has run.
    pub fn reaches_sink(&self, node: u32) -> bool {
        self.levels.of(node).is_some()
    }

    /// Moves excesses until the levels have drifted far from the true distances. It tells whether
    /// any could move.
    pub fn run(&mut self, order: Order, pulse: &mut Pulse) -> Result<bool> {
        let patience = 2 * (LIFT_WORK * self.residual.nodes() + self.residual.ways());
        pulse.count(self.residual.nodes() + self.residual.ways())?;
        let mut work = 0;
        while work < patience
            && let Some(root) = self.levels.take_active(order)
        {
            let more = self.drain(root);
            pulse.count(more)?;
            work += more;
        }
        Ok(work > 0)
    }

    /// Looks through the nodes of a tree that are on its root's level for a way down, and sends the
    /// excess there. It lifts those that have none, children first, and returns its work.
    fn drain(&mut self, root: u32) -> usize {
        let level = self.levels.of(root).expect("an active node has a level");
        let (mut node, mut work) = (self.enter(root), 1);
        loop {
            if let Some(way) = self.way_down(node, level) {
                self.hang(node, way);
                self.push_from(root);
                return work;
            }
            if let Some(child) = self.next_child_on(node, level) {
                node = self.enter(child);
                continue;
            }
            let ways = self.residual.span(node);
            self.cursors[node as usize].next_way = ways.start as u32;
            work += ways.len() + LIFT_WORK;
            self.levels.lift(node);
            match self.forest.parent(node) {
                _ if !self.reaches_sink(node) => return work,
                Some(parent) => node = parent,
                None => {
                    self.levels.activate(root);
                    return work;
                }
            }
        }
    }

    fn enter(&mut self, node: u32) -> u32 {
        self.cursors[node as usize].next_child = self.forest.first_child(node);
        node
    }

    fn way_down(&mut self, node: u32, level: u32) -> Option<usize> {
        let (cursor, end) = (&mut self.cursors[node as usize], self.residual.span(node).end);
        let found = (cursor.next_way as usize..end).find(|&way| {
            let (head, room) = self.residual.way(way);
            room > 0 && self.levels.is_below(head, level)
        });
        cursor.next_way = found.unwrap_or(end) as u32;
        found
    }

    fn next_child_on(&mut self, node: u32, level: u32) -> Option<u32> {
        let next = &mut self.cursors[node as usize].next_child;
        while *next != NO_NODE {
            let child = std::mem::replace(next, self.forest.next_sibling(*next));
            if self.levels.of(child) == Some(level) {
                return Some(child);
            }
        }
        None
    }

    /// Hangs a node's tree from the head of one of its ways. The path up to the old root turns round.
    fn hang(&mut self, mut node: u32, mut way: usize) {
        loop {
            let old_parent = self.forest.cut(node);
            self.forest.join(node, self.residual.way(way).0);
            let old_way = std::mem::replace(&mut self.cursors[node as usize].way_up, way as u32);
            let Some(old_parent) = old_parent else { return };
            (node, way) = (old_parent, self.residual.twin(old_way as usize));
        }
    }

    /// Sends an excess up to the root. A node whose way cannot take it all becomes a root, with the rest.
    fn push_from(&mut self, mut node: u32) {
        let mut excess = std::mem::take(&mut self.excesses[node as usize]);
        while let Some(parent) = self.forest.parent(node) {
            let way = self.cursors[node as usize].way_up as usize;
            let (_, room) = self.residual.way(way);
            if room < excess {
                self.forest.cut(node);
                self.add_excess(node, excess - room);
                excess = room;
            }
            if excess == 0 {
                return;
            }
            self.residual.push(way, excess);
            node = parent;
        }
        self.add_excess(node, excess);
    }

    fn add_excess(&mut self, root: u32, units: Units) {
        if self.excesses[root as usize] == 0 && root != self.sink {
            self.levels.activate(root);
        }
        self.excesses[root as usize] += units;
    }
}
