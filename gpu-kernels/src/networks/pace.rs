//! How far each round of a frontier search reaches. Both back ends follow it.
//!
//! A node is *pending* while its arcs have not been tried from its latest distance. A round expands
//! the pending nodes whose keys lie within a width of the least, as in Δ-stepping (Meyer and Sanders
//! 2003). Too narrow a width leaves the machine idle, and too wide a one expands nodes before their
//! distances are final. So the width follows the work: it grows after a round with too little, and
//! shrinks after one with too much. It changes the time, never the answer.

use bytemuck::{Pod, Zeroable};

use crate::simt::math::Real;
use crate::space::gap;

/// Which pending nodes a round expands. A node's key is its distance plus its *lookahead*.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Those whose keys lie within the width. The lookahead is 0, or the estimate of A*.
    Adaptive,
    /// Those no further than the least key, where the lookahead is a node's lightest arc. All of
    /// them are final. It is the rule of Spridon's thesis (section 3.3), kept to compare with.
    Thesis,
}

/// Keys and distances round differently, so a search goes on until keys pass its target by this factor.
const OVERSHOOT: f64 = 1.0 + 1e-6;

/// The greatest key that may still lead to a target whose distance is this so far.
#[inline(always)]
pub fn horizon(to_target: f64) -> f64 {
    (to_target * OVERSHOOT).lesser(f64::MAX)
}

/// What a search remembers from round to round. It starts as zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Pace {
    least: f64,
    width: f64,
}

impl Pace {
    /// Moves on to a round whose least pending key is `least`. `load` is the last round's work,
    /// over what suits the machine. `None` means that the search is over.
    #[inline(always)]
    pub fn next(&mut self, rule: Rule, least: f64, load: f64, to_target: f64) -> Option<Reach> {
        let factor = (1.0 / load).greater(0.25).lesser(2.0);
        // The step of the least key gives a width of 0 its scale.
        let width = if factor > 1.0 { self.width.greater(least - self.least) } else { self.width };
        // Along a chain every round is idle, and an unbounded width would take long to come back.
        *self = Self { least, width: (width * factor).lesser(least) };
        match rule {
            Rule::Adaptive if least <= horizon(to_target) => {
                Some(Reach { rule, bound: (least + self.width).lesser(horizon(to_target)) })
            }
            Rule::Thesis if least < f64::INFINITY => Some(Reach { rule, bound: least }),
            _ => None,
        }
    }
}

/// How far one round reaches.
#[derive(Clone, Copy)]
pub struct Reach {
    rule: Rule,
    bound: f64,
}

impl Reach {
    /// The greatest key within it.
    #[inline(always)]
    pub fn bound(self) -> f64 {
        self.bound
    }

    /// Whether the round starts from a node that is pending.
    #[inline(always)]
    pub fn selects(self, distance: f64, key: f64) -> bool {
        self.bound >= if self.rule == Rule::Thesis { distance } else { key }
    }

    /// Whether it goes on from a node that it has just brought nearer.
    #[inline(always)]
    pub fn follows(self, key: f64) -> bool {
        self.rule == Rule::Adaptive && key <= self.bound
    }
}

/// The straight line between two places, which bounds a path's length from below.
#[inline(always)]
pub fn separation(a: [f64; 3], b: [f64; 3]) -> f64 {
    gap(a, b).root()
}
