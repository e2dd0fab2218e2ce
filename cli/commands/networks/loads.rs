//! What routes put on the arcs that they take.

use serde_json::Value;

use crate::report::{Report, number};

/// The demand that takes each arc, or else the count of routes.
///
/// Routes come in an order that depends on the device. So the sums are integers, in a unit that is
/// far below the last digit of the whole demand, and any order gives the same bits.
pub struct Loads {
    demands: Option<Vec<f64>>,
    unit: f64,
    sums: Vec<u128>,
}

impl Loads {
    pub fn new(arcs: usize, demands: Option<Vec<f64>>) -> Self {
        // A route takes an arc once at most, so no sum is over the whole demand.
        let unit = demands.as_ref().map_or(1.0, |demands| {
            let whole: f64 = demands.iter().sum();
            2_f64.powi((whole.log2() - 120.0).max(-1000.0) as i32)
        });
        Self { demands, unit, sums: vec![0; arcs] }
    }

    pub fn add(&mut self, query: usize, arcs: &[u32]) {
        let units = self.demands.as_ref().map_or(1, |it| (it[query] / self.unit) as u128);
        arcs.iter().for_each(|&arc| self.sums[arc as usize] += units);
    }

    pub fn has_demands(&self) -> bool {
        self.demands.is_some()
    }

    pub fn on(&self, arc: usize) -> f64 {
        self.sums[arc] as f64 * self.unit
    }

    /// The same for a file, where a count has no decimal point.
    pub fn value(&self, arc: usize) -> Value {
        if self.has_demands() { self.on(arc).into() } else { (self.sums[arc] as u64).into() }
    }
}

/// Says how much of the demand has a route, and what that costs.
pub fn report_demand(report: &mut Report, demands: &[f64], costs: &[f64]) {
    let (mut whole, mut unserved, mut total_cost) = (0.0, 0.0, 0.0);
    for (demand, cost) in demands.iter().zip(costs) {
        whole += demand;
        match cost.is_finite() {
            true => total_cost += demand * cost,
            false => unserved += demand,
        }
    }
    report.set("demand", whole);
    report.set("unserved_demand", unserved);
    report.set_product("total_cost", total_cost);
    let lost = if unserved > 0.0 {
        format!("; {} of it has no route", number(unserved))
    } else {
        String::new()
    };
    report.say(format!("A demand of {} costs {} in all{lost}", number(whole), number(total_cost)));
}
