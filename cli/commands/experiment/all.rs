//! `ferrowarp experiment all`.
//!
//! Each experiment runs in a process of its own, so that one which takes all the memory or breaks
//! the GPU's context costs no other. That process has this one's arguments, and [`PART`] names its
//! experiment. Its JSON in the folder is all that comes back, so a second run can go on from there.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use ferrowarp::Error;
use serde_json::{Value, json};

use super::{Flags, one};
use crate::experiments::page::{self, State};
use crate::experiments::record::{FORMAT_VERSION, Machine, Record};
use crate::experiments::{EXPERIMENTS, Experiment};
use crate::globals::Globals;
use crate::interruptions::{self, OUT_OF_MEMORY};
use crate::outputs::{self, Files};
use crate::report::{Report, Unsolved, duration, listed};
use crate::{cluster, progress};

const PART: &str = "FERROWARP_EXPERIMENT";

pub fn run(folder: &Path, flags: &Flags, globals: &Globals) -> Result<Report> {
    if let Ok(name) = env::var(PART) {
        return run_part(Experiment::named(&name)?, flags, globals);
    }
    check(flags)?;
    let machine = Machine::here(globals.gpu_unstarted()?);
    outputs::make_folder(folder)?;
    let is_stale = |record: &Record, experiment| is_stale(record, experiment, flags, &machine);
    let state = |experiment: &'static Experiment| match saved(folder, experiment) {
        State::Done(record) if is_stale(&record, experiment) => State::Waiting,
        state => state,
    };
    let mut states: Vec<_> = EXPERIMENTS.iter().map(|it| (it, state(it))).collect();
    let were_kept: Vec<bool> = states.iter().map(|it| matches!(it.1, State::Done(_))).collect();

    let bar = progress::steps(states.len());
    for index in 0..states.len() {
        if let (experiment, State::Waiting) = states[index] {
            // The page is always current, so a run that is stopped leaves one too.
            save(folder, &machine, &states)?;
            bar.set_message(experiment.name);
            states[index].1 = match in_own_process(experiment) {
                Ok(()) => saved(folder, experiment),
                Err(failure) => State::failed(format!("{failure:#}")),
            };
        }
        bar.inc(1);
    }
    let mut report = save(folder, &machine, &states)?;

    let mut table = vec![["experiment", "result", "time", "findings"].map(String::from).to_vec()];
    let mut unlike = Vec::new();
    for ((experiment, state), &was_kept) in states.iter().zip(&were_kept) {
        let (time, findings) = match state {
            State::Done(record) if was_kept => ("kept".into(), page::tally(&record.findings)),
            State::Done(record) => (duration(record.seconds), page::tally(&record.findings)),
            _ => Default::default(),
        };
        table.push(vec![experiment.name.into(), state.words().into(), time, findings]);
        let might_differ = |it: &Record| {
            !is_alike(it, experiment, flags, &machine) || !(it.is_whole() || it.tables.is_empty())
        };
        if was_kept && state.record().is_some_and(might_differ) {
            unlike.push(experiment.name.to_owned());
        }
    }
    report.say_table(&table);
    for (experiment, state) in &states {
        state.cause().iter().for_each(|cause| report.say(format!("{}: {cause}", experiment.name)));
    }
    let mut findings = states.iter().filter_map(|it| it.1.record()).flat_map(|it| &it.findings);
    if findings.any(|it| it.holds.is_none()) {
        report.say(
            "The page says what each untested finding needs: a GPU, real data or the full size",
        );
    }
    if !unlike.is_empty() {
        report.note(&format!(
            "these are kept though they are partial, or from other flags or another machine, and \
             run again once their JSON is deleted: {}",
            listed(&unlike)
        ));
    }
    report.say_wrote([folder.join("report.html")]);
    Ok(report)
}

fn check(flags: &Flags) -> Result<(), Error> {
    let cause = match &flags.data {
        _ if !flags.only.is_empty() => {
            "--only names rows of one experiment, so `all` does not take it".into()
        }
        Some(data) if !data.is_dir() => {
            format!("for `all`, --data is a folder, and {} is none", data.display())
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(cause))
}

/// What the folder has of an experiment. A file that cannot be read may be the user's own, so it stays.
fn saved(folder: &Path, experiment: &Experiment) -> State {
    let file = folder.join(format!("{}.json", experiment.name));
    match file.exists().then(|| Record::read(&file)) {
        None => State::Waiting,
        Some(Ok(record)) => State::Done(Box::new(record)),
        Some(Err(fault)) => State::failed(format!("{fault}; move it away to run this again")),
    }
}

fn is_alike(record: &Record, experiment: &Experiment, flags: &Flags, machine: &Machine) -> bool {
    record.settings == flags.asked_of(experiment) && record.machine == *machine
}

/// A result at full size may have taken hours. So it gives way only if it is partial, and only to a
/// run at full size that has all that it had.
fn is_stale(record: &Record, experiment: &Experiment, flags: &Flags, machine: &Machine) -> bool {
    let (then, now) = (&record.settings, flags.asked_of(experiment));
    let lacks_nothing = (machine.gpu_name.is_some() || record.machine.gpu_name.is_none())
        && (now.data.is_some() || then.data.is_none())
        && (now.database || !then.database);
    let is_dispensable = then.quick || (!record.is_whole() && !now.quick && lacks_nothing);
    is_dispensable && !is_alike(record, experiment, flags, machine)
}

fn in_own_process(experiment: &Experiment) -> Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(PART, experiment.name);
    cluster::start_alone(&mut command);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start its process")?;
    let _lifeline = child.stdin.take();
    let ended = child.wait_with_output()?;
    let message = String::from_utf8_lossy(&ended.stderr);
    match (ended.status.code(), message.trim()) {
        (Some(0), _) => Ok(()),
        (_, "") => {
            bail!("its process ended with {}; the system may have run out of memory", ended.status)
        }
        (_, message) => bail!("{}", message.trim_start_matches("ferrowarp: ")),
    }
}

/// The work of one such process. Its standard input closes when the whole run ends, however it does.
fn run_part(experiment: &Experiment, flags: &Flags, globals: &Globals) -> Result<Report> {
    thread::Builder::new().spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        interruptions::cancel()
    })?;
    one::run(experiment, flags, globals).map_err(|failure| {
        let does_not_fit = failure.downcast_ref().is_some_and(Error::is_out_of_memory);
        if does_not_fit { failure.context(OUT_OF_MEMORY) } else { failure }
    })
}

/// Writes the page, and the JSON that lists the experiments.
fn save(folder: &Path, machine: &Machine, states: &[(&Experiment, State)]) -> Result<Report> {
    let mut report = Report::new();
    report.set_device(machine.gpu_name.as_deref());
    report.set("format_version", FORMAT_VERSION);
    let entry = |(experiment, state): &(&Experiment, State)| {
        let findings = state.record().map_or(&[][..], |it| &it.findings);
        json!({
            "name": experiment.name,
            "status": state.words().replace(' ', "_"),
            "cause": state.cause(),
            "findings": findings,
        })
    };
    report.set("experiments", states.iter().map(entry).collect::<Value>());
    if states.iter().any(|(_, state)| state.record().is_none()) {
        report.set_unsolved(Unsolved {
            status: Unsolved::INCOMPLETE,
            advice: "some experiments have no result; the same command tries only those again",
        });
    }
    let mut files = Files::reading([])?;
    let mut start = |name| files.output_of_any_name(&folder.join(name));
    let (html, json) = (start("report.html")?, start("report.json")?);
    html.commit_bytes(page::html(folder, machine, states).as_bytes())?;
    outputs::write_json(json, &report)?;
    Ok(report)
}
