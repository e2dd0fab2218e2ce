//! One solved case, in a report.

use ferrowarp::power::{BranchFlow, BusKind, BusState, Case, Power, Solution, Summary};
use ferrowarp::unstable::REACTIVE_MARGIN;
use serde_json::{Map, Value};

use super::branch_name;
use super::tables::{SHOWN, say_top};
use crate::report::{Report, count, listed, number};

/// The keys of a summary, which are null if there is none.
pub fn summary_keys(summary: Option<&Summary>) -> Map<String, Value> {
    let keys = [
        ("min_vm_pu", Value::from(summary.map(|it| it.min_vm))),
        ("min_vm_bus", summary.map(|it| it.min_vm_bus).into()),
        ("max_vm_pu", summary.map(|it| it.max_vm).into()),
        ("losses_mw", summary.map(|it| it.losses).into()),
        ("max_loading_pct", summary.and_then(|it| it.max_loading).into()),
        ("max_loading_branch", summary.and_then(|it| Some(it.max_loading_branch? + 1)).into()),
        ("voltage_violations", summary.map(|it| it.voltage_violations).into()),
        ("overloads", summary.map(|it| it.overloads).into()),
        ("severity", summary.map(|it| it.severity).into()),
    ];
    keys.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// The index and the state of each bus that is not isolated.
fn states(solution: &Solution) -> impl Iterator<Item = (usize, BusState)> {
    solution.buses.iter().enumerate().filter_map(|(index, state)| Some((index, (*state)?)))
}

/// Each slack bus's number, and what its generators make.
fn slacks(case: &Case, solution: &Solution) -> Vec<(u32, Power)> {
    let made = generation(case, solution);
    let slacks = states(solution).filter(|(_, state)| state.kind == BusKind::Slack);
    slacks.map(|(index, _)| (case.buses()[index].number, made[index])).collect()
}

/// What the generators at each bus make.
pub fn generation(case: &Case, solution: &Solution) -> Vec<Power> {
    let mut totals = vec![Power::default(); case.buses().len()];
    for (generator, made) in case.generators().iter().zip(&solution.generators) {
        if let Some(index) = case.bus_index(generator.bus) {
            totals[index] = Power { p: totals[index].p + made.p, q: totals[index].q + made.q };
        }
    }
    totals
}

fn switched(case: &Case, solution: &Solution) -> Vec<u32> {
    let switched = states(solution).filter(|(_, state)| state.is_switched);
    switched.map(|(index, _)| case.buses()[index].number).collect()
}

pub fn list<T, V>(items: &[T], value: impl Fn(&T) -> V) -> Vec<V> {
    items.iter().map(value).collect()
}

/// All of it, for the JSON.
pub fn add_lists(case: &Case, solution: &Solution, report: &mut Report) {
    let (Solution { buses, generators, branches, .. }, slacks) = (solution, slacks(case, solution));
    report.set("iterations", solution.iterations);
    summary_keys(Some(&solution.summary)).into_iter().for_each(|(key, it)| report.set(&key, it));
    report.add_numbers("bus", list(case.buses(), |it| it.number));
    report.add_numbers("vm_pu", list(buses, |it| it.map(|it| it.voltage.vm)));
    report.add_numbers("va_deg", list(buses, |it| it.map(|it| it.voltage.va)));
    report.add_numbers("gen_bus", list(case.generators(), |it| it.bus));
    report.add_numbers("gen_p_mw", list(generators, |it| it.p));
    report.add_numbers("gen_q_mvar", list(generators, |it| it.q));
    report.add_numbers("from_bus", list(case.branches(), |it| it.from));
    report.add_numbers("to_bus", list(case.branches(), |it| it.to));
    report.add_numbers("p_from_mw", list(branches, |it| it.from.p));
    report.add_numbers("q_from_mvar", list(branches, |it| it.from.q));
    report.add_numbers("p_to_mw", list(branches, |it| it.to.p));
    report.add_numbers("q_to_mvar", list(branches, |it| it.to.q));
    report.add_numbers("loading_pct", list(branches, |it| it.loading));
    report.add_numbers("slack_bus", list(&slacks, |it| it.0));
    report.add_numbers("slack_p_mw", list(&slacks, |it| it.1.p));
    report.add_numbers("slack_q_mvar", list(&slacks, |it| it.1.q));
    report.set("generators_outside_q_limits", reactive_violations(case, solution));
    report.set("pv_to_pq", switched(case, solution));
}

/// Its main figures, for a person.
pub fn describe(case: &Case, solution: &Solution, report: &mut Report) {
    let Solution { summary, iterations, .. } = solution;
    let (steps, losses) = (count(iterations, "iteration"), number(summary.losses));
    report.say(format!("Solved in {steps}, with losses of {losses} MW"));
    for (bus, Power { p, q }) in slacks(case, solution).into_iter().take(SHOWN) {
        // What is below a watt is the solver's tolerance.
        let [p, q] = [p, q].map(|it| number(if it.abs() < 1e-6 { 0.0 } else { it }));
        report.say(format!("The slack at bus {bus} makes {p} MW and {q} MVAr"));
    }
    let switched = switched(case, solution);
    if !switched.is_empty() {
        report.say(format!("Reactive limits free the voltage at {}", some_buses(&switched)));
    }
    report.say(format!("Limits broken: {}", broken_limits(case, solution)));
    let outside = list(&reactive_violations(case, solution), usize::to_string);
    if !outside.is_empty() {
        report.say(format!("The generators outside their reactive limits: {}", listed(&outside)));
    }
    describe_buses(case, solution, report);
    describe_branches(case, solution, report);
}

/// The rows, from 1, of the generators that are outside their reactive limits.
pub fn reactive_violations(case: &Case, solution: &Solution) -> Vec<usize> {
    let is_outside = |&index: &usize| {
        let (unit, q) = (case.generators()[index], solution.generators[index].q);
        q > unit.qmax + REACTIVE_MARGIN || q < unit.qmin - REACTIVE_MARGIN
    };
    case.generators_in_service().filter(is_outside).map(|it| it + 1).collect()
}

pub fn broken_limits(case: &Case, solution: &Solution) -> String {
    let counts = [
        (solution.summary.voltage_violations as usize, "voltage limit"),
        (solution.summary.overloads as usize, "branch rating"),
        (reactive_violations(case, solution).len(), "reactive limit"),
    ];
    let parts: Vec<_> = counts.iter().filter(|it| it.0 > 0).map(|it| count(it.0, it.1)).collect();
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

pub fn some_buses(numbers: &[u32]) -> String {
    const NAMED: usize = 12;
    let names: Vec<String> = numbers.iter().take(NAMED).map(u32::to_string).collect();
    let rest = if numbers.len() > NAMED { ", ..." } else { "" };
    format!("{}: {}{rest}", count(numbers.len(), "bus"), names.join(", "))
}

/// The lowest voltages, and the highest that break a limit.
fn describe_buses(case: &Case, solution: &Solution, report: &mut Report) {
    let mut states: Vec<_> = states(solution).collect();
    states.sort_by(|a, b| a.1.voltage.vm.total_cmp(&b.1.voltage.vm));
    let is_high = |(index, it): &&(usize, BusState)| {
        it.breaks_limit && it.voltage.vm > case.buses()[*index].vmax
    };
    let row = |&(index, state): &(usize, BusState)| {
        let bus = &case.buses()[index];
        let limits = format!("{} to {}", number(bus.vmin), number(bus.vmax));
        vec![
            bus.number.to_string(),
            format!("{:.4}", state.voltage.vm),
            limits,
            mark(state.breaks_limit),
        ]
    };
    let header = ["bus", "voltage (p.u.)", "limits", ""];
    say_top(report, "The lowest voltages", header, states.iter().map(row));
    say_top(
        report,
        "The highest that break a limit",
        header,
        states.iter().rev().filter(is_high).map(row),
    );
}

fn describe_branches(case: &Case, solution: &Solution, report: &mut Report) {
    let rated = |(index, flow): (usize, &BranchFlow)| Some((index, flow.loading?));
    let mut loadings: Vec<_> = solution.branches.iter().enumerate().filter_map(rated).collect();
    loadings.sort_by(|a, b| b.1.total_cmp(&a.1));
    let row = |(index, loading): (usize, f64)| {
        let rating = number(case.rating_of(&case.branches()[index]));
        vec![branch_name(case, index), format!("{loading:.1}"), rating, mark(loading > 100.0)]
    };
    let header = ["branch", "loading (%)", "rating (MVA)", ""];
    say_top(report, "The most loaded branches", header, loadings.into_iter().map(row));
}

fn mark(is_broken: bool) -> String {
    if is_broken { "broken" } else { "" }.into()
}
