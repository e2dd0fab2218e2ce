//! What keeps a case, or a part of it, from being solved.

use std::collections::HashSet;

use ferrowarp::power::{Case, NoSolution, Power};
use serde_json::json;

use super::solution::{list, some_buses};
use super::tables::{SHOWN, say_top};
use crate::report::{Report, Unsolved, count, number, rounded};

/// What a case that is split loses when only its main part is solved.
pub fn describe_islands(whole: &Case, main_part: &Case, report: &mut Report) {
    let buses =
        whole.buses().iter().zip(main_part.buses()).filter(|(old, new)| old.kind != new.kind);
    let (numbers, loads): (Vec<_>, Vec<_>) = buses.map(|(it, _)| (it.number, it.pd)).unzip();
    let kept: HashSet<usize> = main_part.generators_in_service().collect();
    let stopped = whole.generators_in_service().filter(|it| !kept.contains(it));
    let generation = stopped.fold(0.0, |sum, it| sum + whole.generators()[it].pg);
    let load = loads.iter().fold(0.0, |sum, it| sum + it);
    if !numbers.is_empty() {
        report.say(format!(
            "Left out, with {} MW of load and {} MW of generation, since no path leads to a slack from {}",
            number(load),
            number(generation),
            some_buses(&numbers)
        ));
    }
    report.set("islanded_buses", numbers);
    report.set("lost_load_mw", load);
    report.set("lost_generation_mw", generation);
}

pub fn describe_failure(failure: &NoSolution, report: &mut Report) {
    let (status, advice) = match failure {
        NoSolution::Islanded { buses, .. } => {
            report.set("islanded_buses", &buses[..]);
            report.say(format!("No path leads to a slack from {}", some_buses(buses)));
            (
                "islanded",
                "each island needs a slack bus with a generator on; for a power flow, --solve-islands solves the rest",
            )
        }
        NoSolution::NotConverged { iterations, mismatches, .. } => {
            report.set("iterations", *iterations);
            report.say(format!("No solution after {}", count(iterations, "iteration")));
            describe_mismatches(&mismatches[..mismatches.len().min(SHOWN)], report);
            let advice = match mismatches.is_empty() {
                true => "reactive limits leave no bus that can be the slack",
                false => {
                    "Newton's method did not converge; check the data at the buses with the largest \
                          mismatch, or try --flat-start, --max-iterations or --tolerance"
                }
            };
            ("not_converged", advice)
        }
        _ => ("not_converged", "the case has no solution"),
    };
    report.set_unsolved(Unsolved { status, advice });
}

fn describe_mismatches(largest: &[(u32, Power)], report: &mut Report) {
    let entry = |(bus, it): &(u32, Power)| json!({ "bus": bus, "p_mw": it.p, "q_mvar": it.q });
    report.set("largest_mismatches", list(largest, entry));
    let row = |(bus, it): &(u32, Power)| vec![bus.to_string(), rounded(it.p, 4), rounded(it.q, 4)];
    let title = "The largest mismatches, where it came nearest";
    say_top(report, title, ["bus", "MW", "MVAr"], largest.iter().map(row));
}
