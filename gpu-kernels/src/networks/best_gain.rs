//! Bellman-Ford for the paths of best gain in a residual network (Spridon's thesis, section 4.2).
//!
//! The search runs backwards, from the prices that the flow so far gives. In a round, each node pulls
//! the best offer over its residual arcs from the last round's prices, and writes only its own. So the
//! state after each round is the same on every run.
//!
//! The residual network has two parts. Arcs that the flow has never been offered are empty, and stay
//! on the card as they are. The others are few, and come anew for each search, each with a reverse of
//! its own where it has flow. A node reports the last arc of the first part that raised its price.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use super::{Price, THREADS, Team};
use crate::simt::kernel;

/// Stands where a node has picked no arc.
pub const NO_ARC: u32 = u32::MAX;

/// The price that an arc would give its tail. The greater offer is the better.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Offer {
    price: Price,
    /// Breaks ties as if by chance. In the order of the arcs, all nodes would pick the same few heads.
    lot: u64,
    arc: u64,
}

impl Offer {
    /// The offer of an arc with this gain, whose head has this price.
    #[inline(always)]
    pub fn new(arc: u32, gain: f64, at_head: Price) -> Self {
        let lot = arc.wrapping_mul(0x9E37_79B1).into();
        Self { price: at_head.times(gain), lot, arc: arc.into() }
    }

    /// The greatest offer that does not beat a price.
    pub fn to_beat(price: Price) -> Self {
        Self { price: price.with_rounding(), lot: u64::MAX, arc: u64::MAX }
    }

    /// Whether it raises a price by more than rounding.
    #[inline(always)]
    pub fn beats(self, price: Price) -> bool {
        self.price.beats(price)
    }

    /// The arc that makes it.
    #[inline(always)]
    pub fn arc(self) -> u32 {
        self.arc as u32
    }
}

/// One round of one search.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// It counts from 1.
    pub number: u32,
    /// A node with more arcs is a hub, and is left out. Its team would hold up the whole card.
    pub most_arcs: u32,
}

/// The latest rounds in which something happened.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Latest {
    rise: u32,
    /// A price rose to another tier: the search reached a node that had no way to the sink, or none at all.
    pub new_tier: u32,
}

kernel!(
    /// One round. It does nothing if the last raised no price, so rounds can be queued blindly.
    ///
    /// Cost: 12 bytes of each arc, and a read of 16 that the cache holds.
    ///
    /// # Safety
    /// Both networks are sound and sorted by tail. `taken` has a bit for each arc of the first, which
    /// is set if the second stands for it. `old_prices`, `prices` and `picks` have an item for each
    /// node, and do not overlap. `latest` is zeroed before round 1.
    #[launch(module = "flow", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn raise_prices(
        team: Team,
        round: Round,
        starts: *const u32,
        heads: *const u32,
        gains: *const f64,
        taken: *const u32,
        residual_starts: *const u32,
        residual_heads: *const u32,
        residual_gains: *const f64,
        old_prices: *const Price,
        prices: *mut Price,
        picks: *mut u32,
        latest: *mut Latest,
    ) {
        // SAFETY: `last_rise` becomes this round only if it was the last, so all threads leave or stay
        // together. Only a node's leader writes its items.
        unsafe {
            let last_rise = AtomicU32::from_ptr(&raw mut (*latest).rise);
            if last_rise.load(Relaxed) + 1 < round.number {
                return;
            }
            let price_at = |heads: *const u32, arc| *old_prices.add(*heads.add(arc) as usize);
            let mut best = Offer::new(NO_ARC, 1.0, Price::IDLE);
            if team
                .node()
                .is_some_and(|it| *starts.add(it + 1) - *starts.add(it) <= round.most_arcs)
            {
                for arc in team.arcs(starts) {
                    let offer = Offer::new(arc as u32, *gains.add(arc), price_at(heads, arc));
                    if offer > best && *taken.add(arc / 32) >> (arc % 32) & 1 == 0 {
                        best = offer;
                    }
                }
            }
            for arc in team.arcs(residual_starts) {
                let at_head = price_at(residual_heads, arc);
                best = best.max(Offer::new(NO_ARC, *residual_gains.add(arc), at_head));
            }
            let best = team.reduce(best, Offer::max);

            let Some(node) = team.node_if_leader() else { return };
            let old = *old_prices.add(node);
            let rises = best.beats(old);
            *prices.add(node) = if rises { best.price } else { old };
            if rises {
                last_rise.store(round.number, Relaxed);
            }
            if rises && best.price.tier() != old.tier() {
                AtomicU32::from_ptr(&raw mut (*latest).new_tier).store(round.number, Relaxed);
            }
            if rises && best.arc() != NO_ARC {
                *picks.add(node) = best.arc();
            } else if round.number == 1 {
                *picks.add(node) = NO_ARC;
            }
        }
    }
);
