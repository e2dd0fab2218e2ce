//! The flow of a basis, worked out afresh, so that it has none of the rounding of the pivots.

use super::{Amount, Simplex};

/// What the arcs that are settled so far bring to a node, and what they take from it.
#[derive(Clone)]
struct Balance<A> {
    arrives: A,
    leaves: A,
}

impl<A: Amount> Balance<A> {
    fn excess(&self) -> A {
        self.arrives.clone() - &self.leaves
    }
}

impl<A: Amount> Simplex<'_, A> {
    /// What enters each arc, and what the sink is left with.
    pub(super) fn flows(&self) -> (Vec<f64>, f64) {
        let (nodes, zero) = (self.links.len(), self.one.like(0.0));
        let mut balances = vec![Balance { arrives: zero.clone(), leaves: zero }; nodes];
        let mut flows = vec![0.0; self.arcs.len()];
        let mut settle = |balances: &mut [Balance<A>], number: usize, flow: A| {
            let arc = self.arcs[number];
            let (tail, head) = (arc.tail as usize, arc.head as usize);
            flows[number] = flow.to_f64();
            balances[head].arrives = flow.like(arc.gain) * &flow + &balances[head].arrives;
            balances[tail].leaves = flow + &balances[tail].leaves;
        };
        for number in (0..self.arcs.len()).filter(|&arc| self.is_full[arc]) {
            settle(&mut balances, number, self.one.like(self.arcs[number].capacity));
        }

        // Nodes on a cycle come last, each followed by its parent.
        let mut last_parent = None;
        for node in self.forest.leaves_first() {
            let Some(parent) = self.forest.parent(node) else { continue };
            let (balance, is_on_cycle) = (&balances[node as usize], self.forest.is_on_cycle(node));
            let excess = match is_on_cycle && last_parent != Some(node) {
                true => self.cycle_excess(node, &balances),
                false => balance.excess(),
            };
            last_parent = is_on_cycle.then_some(parent);
            let flow = self.flow_for(node, excess, balance);
            settle(&mut balances, self.links[node as usize].arc as usize, flow);
        }
        (flows, balances[self.problem.sink as usize].excess().to_f64())
    }

    /// What the first node of a cycle passes on, which includes all that comes round to it.
    fn cycle_excess(&self, first: u32, balances: &[Balance<A>]) -> A {
        let mut amount = self.one.like(0.0);
        for node in self.forest.lineage(first) {
            if node != first {
                amount = amount + &balances[node as usize].excess();
            }
            self.links[node as usize].carry(&mut amount);
        }
        (amount + &balances[first as usize].excess()) / &self.cycle_loss(first)
    }

    /// The flow on a node's link that clears its excess. One that is at a bound but for rounding is
    /// put there, or the rounding would travel on to nodes that have no flow to hide it.
    fn flow_for(&self, node: u32, mut excess: A, balance: &Balance<A>) -> A {
        let (link, zero) = (&self.links[node as usize], self.one.like(0.0));
        let capacity = zero.like(self.arcs[link.arc as usize].capacity);
        let noise = link.carry(&mut (balance.arrives.noise() + &balance.leaves.noise()));
        let flow = link.carry(&mut excess);
        match if link.points_up { flow } else { zero.clone() - &flow } {
            flow if flow <= noise => zero,
            flow if capacity.clone() - &flow <= noise => capacity,
            flow => flow,
        }
    }
}
