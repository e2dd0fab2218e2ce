//! One pivot: an augmentation along the best-gain paths of the forest, and the forest's repair.

use ferrowarp_kernels::networks::{Price, Tier};

use super::{Amount, Halt, Link, SUPPLY_ARC, Simplex};

/// The part of an augmentation on one arc.
pub(super) struct Step<A> {
    way: Way,
    /// How the arc's flow changes, for each unit on the entering arc.
    rate: A,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// From this node's parent to it.
    Down(u32),
    Entering,
    /// From this node to its parent.
    Up(u32),
}

impl<A: Amount> Simplex<'_, A> {
    /// Lets in an arc on which a unit gains worth. It returns the nodes whose prices have changed.
    pub(super) fn pivot(&mut self, arc: u32) -> Result<&[u32], Halt> {
        self.steps.clear();
        let (from, mut entering, to) = self.opening(arc);
        let tier = self.prices[from as usize].tier();
        let apex = (tier == self.prices[to as usize].tier()).then(|| self.forest.apex(from, to));
        // The flow comes from the apex, from the supply, or else from a cycle.
        let origin = apex.or((tier == Tier::Source).then_some(self.supply));

        let is_dry = |&node: &u32| self.links[node as usize].down.is_zero();
        let dry = self.forest.lineage(from).take_while(|&it| Some(it) != origin).find(is_dry);
        let blocked = match dry {
            Some(node) => Way::Down(node),
            None => {
                let drawn = self.draw(from, origin);
                self.deliver(&entering, to, apex.map(|apex| (apex, drawn)));
                self.augment(&mut entering)?
            }
        };
        match blocked {
            Way::Entering => {
                self.is_full[arc as usize] ^= true;
                return Ok(&[]);
            }
            Way::Down(node) => self.exchange(from, entering, to, node),
            Way::Up(node) => self.exchange(to, entering.reversed(), from, node),
        }
        Ok(self.forest.moved())
    }

    /// An arc that is outside the forest, as a link in the one direction in which it has room.
    fn opening(&self, number: u32) -> (u32, Link<A>, u32) {
        let (arc, is_full) = (self.arcs[number as usize], self.is_full[number as usize]);
        let (up, down) = (self.one.like(arc.capacity), self.one.like(0.0));
        let link = Link::new(number, arc.gain, !is_full, up, down);
        if is_full { (arc.head, link, arc.tail) } else { (arc.tail, link, arc.head) }
    }

    /// Lists the steps that bring one unit to a node. It returns what they take from the origin.
    fn draw(&mut self, node: u32, origin: Option<u32>) -> A {
        let (mut amount, mut is_before_cycle) = (self.one.clone(), true);
        for node in self.forest.lineage(node).take_while(|&it| Some(it) != origin) {
            if is_before_cycle && self.forest.is_on_cycle(node) {
                is_before_cycle = false;
                amount = amount / &self.cycle_loss(node);
            }
            let rate = self.links[node as usize].carry(&mut amount);
            self.steps.push(Step { way: Way::Down(node), rate });
        }
        self.steps.reverse();
        amount
    }

    /// Lists the steps that take the unit on to the root, less what the apex has lent.
    fn deliver(&mut self, entering: &Link<A>, to: u32, loan: Option<(u32, A)>) {
        let mut amount = self.one.clone();
        self.steps.push(Step { way: Way::Entering, rate: entering.carry(&mut amount) });
        for node in self.forest.lineage(to).filter(|&it| self.forest.parent(it).is_some()) {
            if let Some((_, lent)) = loan.as_ref().filter(|(apex, _)| *apex == node) {
                amount = amount - lent;
            }
            let rate = self.links[node as usize].carry(&mut amount);
            self.steps.push(Step { way: Way::Up(node), rate });
        }
    }

    /// Sends all that the steps have room for, and returns the last that is then blocked. Taking the
    /// last leaves every node some room towards its root, which is what rules out endless pivots.
    fn augment(&mut self, entering: &mut Link<A>) -> Result<Way, Halt> {
        let (mut limits, mut is_unlimited) = (std::mem::take(&mut self.limits), true);
        limits.clear();
        for Step { way, rate } in &self.steps {
            if !rate.is_sound() {
                return Err(Halt::Imprecise);
            }
            let [room, _] = way.rooms(&mut self.links, entering);
            is_unlimited &= *room == self.unlimited;
            limits.push(room.clone() / rate);
        }
        if is_unlimited {
            let arc = |step: &Step<A>| match step.way {
                Way::Down(node) | Way::Up(node) => self.links[node as usize].arc,
                Way::Entering => entering.arc,
            };
            let walk = self.steps.iter().map(arc).filter(|&arc| arc != SUPPLY_ARC);
            return Err(Halt::Unbounded(walk.map(|arc| self.numbers[arc as usize]).collect()));
        }

        let least = limits.iter().fold(&limits[0], |a, b| if b < a { b } else { a });
        let (noise, mut blocked) = (least.noise(), Way::Entering);
        for (Step { way, rate }, limit) in self.steps.iter().zip(&limits) {
            let [room, room_back] = way.rooms(&mut self.links, entering);
            let mut moved = least.clone() * rate;
            if !moved.is_sound() {
                return Err(Halt::Imprecise);
            }
            if limit.clone() - least <= noise {
                (moved, blocked) = (room.clone(), *way);
            }
            (*room, *room_back) = (room.clone() - &moved, moved + room_back);
        }
        self.limits = limits;
        Ok(blocked)
    }

    /// Hangs `top` from a new parent. The links from it up to `last` turn round, and `last`'s leaves.
    fn exchange(&mut self, top: u32, mut link: Link<A>, parent: u32, last: u32) {
        self.is_full[link.arc as usize] = false;
        let (mut node, mut above) = (top, self.forest.cut(top));
        while let Some(next) = above.filter(|_| node != last) {
            link = std::mem::replace(&mut self.links[node as usize], link).reversed();
            above = self.forest.cut(next);
            self.forest.join(next, node);
            node = next;
        }
        let leaving = std::mem::replace(&mut self.links[node as usize], link);
        if above.is_some() {
            self.is_full[leaving.arc as usize] = leaving.spare().is_zero();
        }
        self.forest.graft(top, parent);
        self.reprice(top);
    }

    fn reprice(&mut self, top: u32) {
        // What a cycle holds is of no use as it is, and nor is all that hangs from it.
        let is_idle = self.forest.is_on_cycle(top);
        for &node in self.forest.moved() {
            self.prices[node as usize] = match self.forest.parent(node) {
                Some(parent) if !is_idle => {
                    self.prices[parent as usize].times(self.links[node as usize].gain_up)
                }
                _ => Price::IDLE,
            };
        }
    }
}

impl Way {
    /// The room in this direction, and in the other.
    fn rooms<'a, A>(self, links: &'a mut [Link<A>], entering: &'a mut Link<A>) -> [&'a mut A; 2] {
        let Link { up, down, .. } = match self {
            Self::Down(node) | Self::Up(node) => &mut links[node as usize],
            Self::Entering => entering,
        };
        if let Self::Down(_) = self { [down, up] } else { [up, down] }
    }
}
