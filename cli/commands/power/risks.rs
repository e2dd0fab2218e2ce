//! Each limit's chance of being broken, from a Monte Carlo run.

use ferrowarp::power::{BatchSolution, Case, Outcome};

use super::branch_name;
use super::tables::{Rows, row, say_top, with_header};
use crate::report::{Report, rounded};

/// Reports the chances among the solved members, and returns the tables of the buses and the branches.
pub fn describe(case: &Case, solved: &BatchSolution, report: &mut Report) -> [Rows; 2] {
    let members = solved.members.iter().filter_map(Outcome::summary).count() as f64;
    let [buses, branches] = [&solved.voltage_violations, &solved.overloads]
        .map(|counts| counts.iter().map(|&it| f64::from(it) / members).collect::<Vec<_>>());
    report.set("bus", case.buses().iter().map(|it| it.number).collect::<Vec<_>>());
    report.set("voltage_violation_probability", &buses[..]);
    report.set("overload_probability", &branches[..]);
    let number = |bus: usize| case.buses()[bus].number.to_string();
    say_likeliest(report, "The likeliest to break a voltage limit", "bus", &buses, number);
    say_likeliest(report, "The likeliest to be overloaded", "branch", &branches, |it| {
        branch_name(case, it)
    });

    let of_buses =
        case.buses().iter().zip(buses).map(|(bus, chance)| row([&bus.number], &[chance]));
    let of_branches = (case.branches().iter().zip(branches).zip(1_usize..))
        .map(|((branch, chance), number)| row([&number, &branch.from, &branch.to], &[chance]));
    [
        with_header("bus,voltage_violation_probability", of_buses),
        with_header("branch,from_bus,to_bus,overload_probability", of_branches),
    ]
}

fn say_likeliest(
    report: &mut Report,
    title: &str,
    key: &str,
    chances: &[f64],
    name: impl Fn(usize) -> String,
) {
    let mut risky: Vec<usize> = (0..chances.len()).filter(|&it| chances[it] > 0.0).collect();
    risky.sort_by(|&a, &b| chances[b].total_cmp(&chances[a]));
    let row = |index| vec![name(index), rounded(100.0 * chances[index], 3)];
    say_top(report, title, [key, "chance (%)"], risky.into_iter().map(row));
}
