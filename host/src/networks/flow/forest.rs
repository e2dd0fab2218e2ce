//! Trees of nodes, along which both methods send flow. One of the simplex's may have a cycle for a root.

use std::cmp::Reverse;

use ferrowarp_kernels::networks::NO_NODE;

#[derive(Clone, Copy)]
struct Place {
    parent: u32,
    first_child: u32,
    next_sibling: u32,
    previous_sibling: u32,
    /// 0 for a root, and for each node of a cycle.
    depth: u32,
}

const ALONE: Place = Place {
    parent: NO_NODE,
    first_child: NO_NODE,
    next_sibling: NO_NODE,
    previous_sibling: NO_NODE,
    depth: 0,
};

/// Each node has one parent, or none.
pub struct Forest {
    places: Vec<Place>,
    /// The nodes of the last graft.
    moved: Vec<u32>,
    moved_count: usize,
}

impl Forest {
    /// Every node is a root.
    pub fn new(nodes: usize) -> Self {
        Self { places: vec![ALONE; nodes], moved: vec![NO_NODE; nodes + 1], moved_count: 0 }
    }

    fn at(&mut self, node: u32) -> &mut Place {
        &mut self.places[node as usize]
    }

    pub fn parent(&self, node: u32) -> Option<u32> {
        Some(self.places[node as usize].parent).filter(|&it| it != NO_NODE)
    }

    /// [`NO_NODE`] if there is none.
    pub fn first_child(&self, node: u32) -> u32 {
        self.places[node as usize].first_child
    }

    /// Likewise.
    pub fn next_sibling(&self, node: u32) -> u32 {
        self.places[node as usize].next_sibling
    }

    fn depth(&self, node: u32) -> u32 {
        self.places[node as usize].depth
    }

    pub fn is_on_cycle(&self, node: u32) -> bool {
        self.depth(node) == 0 && self.parent(node).is_some()
    }

    /// A node and its ancestors, each once: up to the root, or up to the cycle and round it.
    pub fn lineage(&self, node: u32) -> impl Iterator<Item = u32> {
        let mut entry = None;
        std::iter::successors(Some(node), move |&node| {
            if self.depth(node) == 0 {
                entry.get_or_insert(node);
            }
            self.parent(node).filter(|&parent| Some(parent) != entry)
        })
    }

    /// The lowest common ancestor of two nodes of a tree that has a root.
    pub fn apex(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let lower = if self.depth(a) > self.depth(b) { &mut a } else { &mut b };
            *lower = self.places[*lower as usize].parent;
        }
        a
    }

    /// Every node, after its descendants. The cycles come last, each in the order of its lineage.
    pub fn leaves_first(&self) -> Vec<u32> {
        let mut nodes: Vec<u32> = (0..self.places.len() as u32).collect();
        nodes.sort_by_key(|&node| Reverse(self.depth(node)));
        let tops = nodes.split_off(nodes.partition_point(|&node| self.depth(node) > 0));
        let mut is_listed = vec![false; self.places.len()];
        for top in tops {
            let is_new = |&node: &u32| !std::mem::replace(&mut is_listed[node as usize], true);
            nodes.extend(self.lineage(top).take_while(is_new));
        }
        nodes
    }

    /// Makes a node a root, and returns the parent that it had. The depths below it are stale.
    pub fn cut(&mut self, node: u32) -> Option<u32> {
        let (parent, old) = (self.parent(node)?, *self.at(node));
        match old.previous_sibling {
            NO_NODE => self.at(parent).first_child = old.next_sibling,
            sibling => self.at(sibling).next_sibling = old.next_sibling,
        }
        if old.next_sibling != NO_NODE {
            self.at(old.next_sibling).previous_sibling = old.previous_sibling;
        }
        *self.at(node) = Place { first_child: self.at(node).first_child, ..ALONE };
        Some(parent)
    }

    /// Gives a root a parent. The depths below it are stale.
    pub fn join(&mut self, root: u32, parent: u32) {
        let next_sibling = std::mem::replace(&mut self.at(parent).first_child, root);
        if next_sibling != NO_NODE {
            self.at(next_sibling).previous_sibling = root;
        }
        *self.at(root) = Place { parent, next_sibling, ..*self.at(root) };
    }

    /// The same with the depths brought up to date. The parent may lie in the root's own tree, which
    /// closes a cycle.
    pub fn graft(&mut self, root: u32, parent: u32) {
        self.at(root).depth = self.depth(parent) + 1;
        self.moved[..2].copy_from_slice(&[root, self.places[root as usize].first_child]);
        let (mut done, mut found) = (1, 1 + usize::from(self.moved[1] != NO_NODE));
        while done < found {
            let node = self.moved[done];
            let place = *self.at(node);
            self.at(node).depth = self.depth(place.parent) + 1;
            // Most of a solver's time can go here, and a branch would be guessed wrong half the time.
            for relative in [place.first_child, place.next_sibling] {
                self.moved[found] = relative;
                found += usize::from(relative != NO_NODE);
            }
            done += 1;
        }
        self.moved_count = found;
        self.join(root, parent);
        if self.moved().contains(&parent) {
            let mut node = root;
            while std::mem::take(&mut self.at(node).depth) > 0 {
                node = self.at(node).parent;
            }
        }
    }

    /// The tree that was last grafted, each node after its parent.
    pub fn moved(&self) -> &[u32] {
        &self.moved[..self.moved_count]
    }
}
