//! The report of all experiments, as one page that needs no other file.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Experiment;
use super::findings::MARGIN;
use super::record::{Finding, Machine, Record, Shown};
use crate::interruptions::OUT_OF_MEMORY;
use crate::report::duration;

/// The page loads nothing and runs nothing.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// Where an experiment stands. The failures have their causes.
pub enum State {
    Waiting,
    Done(Box<Record>),
    TooLarge(String),
    Failed(String),
}

impl State {
    pub fn failed(cause: String) -> Self {
        if cause.starts_with(OUT_OF_MEMORY) { Self::TooLarge(cause) } else { Self::Failed(cause) }
    }

    pub fn record(&self) -> Option<&Record> {
        if let Self::Done(record) = self { Some(record) } else { None }
    }

    pub fn cause(&self) -> Option<&str> {
        if let Self::TooLarge(cause) | Self::Failed(cause) = self { Some(cause) } else { None }
    }

    pub fn words(&self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Done(record) if record.tables.is_empty() => "not run",
            Self::Done(record) if !record.is_whole() => "partial",
            Self::Done(_) => "ok",
            Self::TooLarge(_) => "too large",
            Self::Failed(_) => "failed",
        }
    }
}

/// Such as `2 hold, 1 does not`.
pub fn tally(findings: &[Finding]) -> String {
    let kinds = [
        (Some(true), "holds", "hold"),
        (Some(false), "does not hold", "do not hold"),
        (None, "not tested", "not tested"),
    ];
    let part = |(holds, one, many)| match findings.iter().filter(|it| it.holds == holds).count() {
        0 => None,
        1 => Some(format!("1 {one}")),
        count => Some(format!("{count} {many}")),
    };
    Vec::from_iter(kinds.into_iter().filter_map(part)).join(", ")
}

/// `here` stands for the machine while there is no result to name one.
pub fn html(folder: &Path, here: &Machine, states: &[(&Experiment, State)]) -> String {
    let mut machines: Vec<&Machine> = Vec::new();
    for record in states.iter().filter_map(|(_, state)| state.record()) {
        if !machines.contains(&&record.machine) {
            machines.push(&record.machine);
        }
    }
    if machines.is_empty() {
        machines.push(here);
    }
    let is_quick = states.iter().any(|(_, it)| it.record().is_some_and(|it| it.settings.quick));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "ferrowarp: the papers' studies" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "The papers' studies, repeated by ferrowarp" }
                @if is_quick {
                    p.note { "Results of " code { "--quick" } " have small sizes, so they leave many findings untested." }
                }
                (machine_table(&machines))
                (overview(states))
                (method())
                @for (experiment, state) in states {
                    (section(folder, experiment, state, &machines))
                }
            }
        }
    };
    page.into_string()
}

fn machine_table(machines: &[&Machine]) -> Markup {
    let are_several = machines.len() > 1;
    html! {
        h2 { @if are_several { "The machines" } @else { "The machine" } }
        .scroll { table {
            tr { @if are_several { th { "Machine" } } th { "CPU" } th { "GPU" } th { "System" } th { "ferrowarp" } }
            @for (number, machine) in (1..).zip(machines) {
                tr {
                    @if are_several { td { (number) } }
                    td { (machine.cpu()) }
                    td { (machine.gpu().as_deref().unwrap_or("None was used")) }
                    td { (machine.system) }
                    td { (machine.version) }
                }
            }
        } }
    }
}

fn overview(states: &[(&Experiment, State)]) -> Markup {
    html! {
        h2 { "The studies" }
        .scroll { table {
            tr { th { "Study" } th { "Question" } th { "Result" } th { "The paper's findings" } }
            @for (experiment, state) in states {
                tr {
                    td.tight { a href={ "#" (experiment.name) } { (experiment.name) } }
                    td { (experiment.question) }
                    td.tight.failure[state.cause().is_some()] { (state.words()) }
                    td.tight { @if let Some(record) = state.record() { (tally(&record.findings)) } }
                }
            }
        } }
    }
}

fn method() -> Markup {
    html! {
        p {
            "A time is the median of warm runs, each of which gave the same checksum. In the column "
            em { "GPU" } " a large result stays on the card. The " em { "speed-up" }
            " is one core's time over that of the GPU with transfers. The papers had other hardware "
            "and other code, so a finding holds if its direction does, whatever the factor. A ratio "
            "of times under " (MARGIN) " counts as no difference."
        }
    }
}

fn section(folder: &Path, experiment: &Experiment, state: &State, machines: &[&Machine]) -> Markup {
    let paper = state.record().map_or(experiment.paper, |it| it.paper.as_deref());
    html! {
        section id=(experiment.name) {
            h2 { code { (experiment.name) } " " (experiment.question) }
            @if let Some(paper) = paper { p { b { "Paper: " } (paper) } }
            @match state {
                State::Done(record) => (results(folder, record, machines)),
                State::Waiting => p.note { "This has not run yet. The same command goes on from here." },
                State::TooLarge(cause) => p.note.failure { b { "This does not fit: " } (cause) },
                State::Failed(cause) => p.note.failure { b { "This failed: " } (cause) },
            }
        }
    }
}

fn results(folder: &Path, record: &Record, machines: &[&Machine]) -> Markup {
    let asked = &record.settings;
    let machine =
        machines.iter().position(|it| **it == record.machine).filter(|_| machines.len() > 1);
    html! {
        @if !record.input.is_empty() { p { b { "Input: " } (record.input) } }
        @for note in &record.notes { p.note { b { "Note: " } (note) } }
        @if !record.findings.is_empty() {
            .scroll { table {
                tr { th { "The paper finds" } th { "Verdict" } th { "Evidence" } }
                @for finding in &record.findings {
                    tr {
                        td { (finding.claim) }
                        td.tight.holds[finding.holds == Some(true)].failure[finding.holds == Some(false)] {
                            (finding.verdict())
                        }
                        td { (finding.evidence) }
                    }
                }
            } }
        }
        @for table in &record.tables { (numbers(table)) }
        .figures {
            @for name in record.files.iter().filter(|it| it.ends_with(".png")) { (figure(folder, name)) }
        }
        p.small {
            "Started at " (record.started) ", and took " (duration(record.seconds))
            @if let Some(index) = machine { " on machine " (index + 1) }
            ", with a budget of " (asked.budget_s) " s for each timing"
            @if asked.quick { ", under --quick" }
            @if !asked.only.is_empty() { ", for only " (asked.only.join(", ")) }
            ". The files beside this page: " (record.experiment) ".json"
            @for name in &record.files { ", " (name) }
            "."
        }
    }
}

fn numbers(Shown { caption, rows }: &Shown) -> Markup {
    html! {
        .scroll { table.numbers {
            caption { (caption) }
            @for (index, row) in rows.iter().enumerate() {
                tr { @for cell in row { @if index == 0 { th { (cell) } } @else { td { (cell) } } } }
            }
        } }
    }
}

fn figure(folder: &Path, name: &str) -> Markup {
    // The name is from a file, which must not lead the page to take in one from elsewhere.
    let bytes = Path::new(name).file_name().and_then(|name| fs::read(folder.join(name)).ok());
    html! {
        @if let Some(bytes) = bytes {
            img alt={ "The figure " (name) } src={ "data:image/png;base64," (BASE64_STANDARD.encode(bytes)) };
        } @else {
            p.note { "The figure " (name) " is missing." }
        }
    }
}
