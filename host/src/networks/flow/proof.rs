//! The check of an answer against its proof, on the whole network and by none of a method's state.
//!
//! Whatever the prices, a flow delivers at most the sum of capacity times rise in price, over the arcs
//! on which the price rises. One that is conserved, fills those arcs, and leaves empty those on which
//! the price falls, meets that bound. The source's tier of prices bounds what is sent in the same way.

use ferrowarp_kernels::networks::{Price, Tier};
use rayon::prelude::*;

use super::method::{Arc, Claim, Problem};
use super::results::{Bottleneck, Flow};

/// The relative error that a node's balance and the totals may have.
const TOLERANCE: f64 = 1e-9;
/// The lead in price that may go unused: a ratio of about 1 + 1e-10.
const SLACK: i128 = 8 * Price::ROUNDING;
/// Amounts below this have lost digits to underflow.
const NEGLIGIBLE: f64 = 1e-300;

/// What a claim got wrong. The words complete "the flow that was found".
pub type Flaw = &'static str;

pub const TOO_LARGE: Flaw = "has amounts beyond 1e308";
pub const LOST_IN_ROUNDING: Flaw = "was lost in rounding";

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}

/// The claim as a result, if the prices prove it.
pub fn prove(problem: Problem, claim: Claim, prices: &[Price]) -> Result<Flow, Flaw> {
    let Claim { flows, delivered, sent, has_spare_digits } = &claim;
    let at = |node: u32| prices[node as usize];
    let ends = |arc: Arc| (at(arc.tail), at(arc.head).times(arc.gain));
    // An empty arc has no part in any check, unless it is open and the price rises on it.
    let matters = |&number: &u32| {
        let arc = problem.arc(number);
        let (before, after) = ends(arc);
        flows[number as usize] != 0.0 || (after.beats(before) && arc.capacity > 0.0)
    };
    let numbers: Vec<u32> = (0..problem.arcs() as u32).into_par_iter().filter(matters).collect();
    let arcs = || numbers.iter().map(|&number| (problem.arc(number), flows[number as usize]));

    let mut amounts = arcs().map(|(arc, flow)| arc.gain * flow).chain([*delivered, *sent]);
    require(amounts.all(f64::is_finite), TOO_LARGE)?;
    require(arcs().all(|(arc, flow)| (0.0..=arc.capacity).contains(&flow)), "breaks a capacity")?;
    check_balances(problem, &claim, arcs())?;

    let is_best = |before: Price, after: Price, is_full: bool, is_empty: bool| {
        (is_full || after.lead(before) <= SLACK) && (is_empty || before.lead(after) <= SLACK)
    };
    let is_used_well = |(arc, flow): (Arc, f64)| {
        let (before, after) = ends(arc);
        is_best(before, after, flow == arc.capacity, flow == 0.0)
    };
    let is_supply_used_well = is_best(Price::SOURCE, at(problem.source), false, *sent == 0.0);
    require(arcs().all(is_used_well) && is_supply_used_well, "is not the best at its prices")?;
    require(at(problem.sink) == Price::SINK, "has the wrong price at the sink")?;

    for (tier, total) in [(Tier::Sink, *delivered), (Tier::Source, -sent)] {
        let (mut bound, mut rounding) = (0.0, 0.0);
        for (arc, flow) in arcs() {
            let [before, after] = <[_; 2]>::from(ends(arc)).map(|price| price.worth(flow, tier));
            bound += if flow == arc.capacity { after - before } else { 0.0 };
            rounding += 8.0 * f64::EPSILON * before.max(after);
        }
        let allowed = TOLERANCE * total.abs() + NEGLIGIBLE;
        require(
            (bound - total).abs() <= allowed + rounding,
            "does not meet the bound of its prices",
        )?;
        require(rounding <= allowed || *has_spare_digits, LOST_IN_ROUNDING)?;
    }

    let bottleneck = |&arc: &u32| {
        let (before, after) = ends(problem.arc(arc));
        let worth = after.worth(1.0, Tier::Sink) - before.worth(1.0, Tier::Sink);
        (after.tier() == Tier::Sink && after.beats(before)).then_some(Bottleneck { arc, worth })
    };
    Ok(Flow {
        bottlenecks: numbers.iter().filter_map(bottleneck).collect(),
        prices: prices.iter().map(|price| price.worth(1.0, Tier::Sink)).collect(),
        delivered: claim.delivered,
        sent: claim.sent,
        flows: claim.flows,
    })
}

fn check_balances(
    problem: Problem,
    claim: &Claim,
    mut arcs: impl Iterator<Item = (Arc, f64)> + Clone,
) -> Result<(), Flaw> {
    let (mut arrives, mut leaves) = (vec![0.0; problem.nodes], vec![0.0; problem.nodes]);
    arrives[problem.source as usize] = claim.sent;
    leaves[problem.sink as usize] = claim.delivered;
    for (arc, flow) in arcs.clone() {
        arrives[arc.head as usize] += arc.gain * flow;
        leaves[arc.tail as usize] += flow;
    }
    let is_even = |(&a, &b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * a.max(b) + NEGLIGIBLE;
    let has_signs = claim.sent >= 0.0 && claim.delivered >= 0.0;
    require(has_signs && arrives.iter().zip(&leaves).all(is_even), "is not conserved")?;

    // Such a flow could come from nowhere, and the balances would not show it.
    let is_hidden = |(arc, flow): (Arc, f64)| {
        let [at_tail, at_head] = [arc.tail, arc.head].map(|it| TOLERANCE * leaves[it as usize]);
        flow > 0.0 && (flow < at_tail || arc.gain * flow < at_head)
    };
    require(claim.has_spare_digits || !arcs.any(is_hidden), LOST_IN_ROUNDING)
}

/// Checks that a walk can deliver any amount.
pub fn prove_unbounded(problem: Problem, walk: &[u32]) -> Result<(), Flaw> {
    let arcs: Vec<Arc> = walk.iter().map(|&number| problem.arc(number)).collect();
    let is_fed = |first: &Arc| {
        let turn = arcs.iter().position(|arc| arc.head == first.tail);
        let after = |end| arcs[..=end].iter().fold(Price::SINK, |it, arc| it.times(arc.gain));
        first.tail == problem.source
            || turn.is_some_and(|end| after(end).lead(Price::SINK) > Price::ROUNDING / 4)
    };
    let holds = arcs.iter().all(|arc| arc.capacity == f64::INFINITY)
        && arcs.windows(2).all(|pair| pair[0].head == pair[1].tail)
        && arcs.last().is_some_and(|arc| arc.head == problem.sink)
        && arcs.first().is_some_and(is_fed);
    require(holds, "has no limit, but no walk that shows it")
}
