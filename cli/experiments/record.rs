//! What an experiment's JSON has besides its rows: all that the report's page shows.
//!
//! Users keep these files, so a key may be added with a default, but none may go or change.

use std::path::Path;

use ferrowarp::GpuInfo;
use ferrowarp::unstable::read_json;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, System};

use crate::report::{Report, count, gibibytes};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub experiment: String,
    pub question: String,
    pub paper: Option<String>,
    pub input: String,
    pub machine: Machine,
    pub settings: Asked,
    /// In UTC.
    pub started: String,
    pub seconds: f64,
    pub tables: Vec<Shown>,
    pub findings: Vec<Finding>,
    /// The names of the files beside the JSON.
    pub files: Vec<String>,
    /// What it had to leave out. The report that holds the record writes these.
    #[serde(default, skip_serializing)]
    pub notes: Vec<String>,
}

impl Record {
    pub fn read(file: &Path) -> ferrowarp::Result<Self> {
        read_json(file, "an experiment's result", FORMAT_VERSION)
    }

    /// Whether it has all its rows and timings.
    pub fn is_whole(&self) -> bool {
        self.notes.is_empty() && self.settings.only.is_empty()
    }

    pub fn say_in(&self, report: &mut Report) {
        self.paper.iter().for_each(|paper| report.say(format!("Paper: {paper}")));
        if !self.input.is_empty() {
            report.say(format!("Input: {}", self.input));
        }
        for Shown { caption, rows } in &self.tables {
            report.say(format!("\n{caption}"));
            report.say_table(rows);
        }
        for finding in &self.findings {
            report.say(format!(
                "\n{}: {}\n  {}",
                finding.verdict(),
                finding.claim,
                finding.evidence
            ));
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub cpu_name: String,
    pub cpu_threads: usize,
    pub memory_bytes: u64,
    pub gpu_name: Option<String>,
    pub gpu_memory_bytes: Option<u64>,
    pub system: String,
    /// ferrowarp's own.
    pub version: String,
}

impl Machine {
    pub fn here(gpu: Option<GpuInfo>) -> Self {
        let mut system = System::new().ok();
        system.iter_mut().for_each(|it| it.refresh_cpu_list(CpuRefreshKind::nothing()));
        system.iter_mut().for_each(System::refresh_memory);
        let cpu = system.as_ref().and_then(|it| it.cpus().first());
        Self {
            cpu_name: cpu.map_or("unknown", |it| it.brand().trim()).into(),
            cpu_threads: rayon::current_num_threads(),
            memory_bytes: system.as_ref().map_or(0, System::total_memory),
            gpu_memory_bytes: gpu.as_ref().map(|it| it.memory_bytes),
            gpu_name: gpu.map(|it| it.name),
            system: System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into()),
            version: env!("CARGO_PKG_VERSION").into(),
        }
    }

    pub fn cpu(&self) -> String {
        let threads = count(self.cpu_threads, "thread");
        format!("{}, {threads}, {}", self.cpu_name, gibibytes(self.memory_bytes))
    }

    pub fn gpu(&self) -> Option<String> {
        Some(format!("{}, {}", self.gpu_name.as_ref()?, gibibytes(self.gpu_memory_bytes?)))
    }
}

/// The flags that an experiment ran under.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub quick: bool,
    pub budget_s: f64,
    pub data: Option<String>,
    /// Whether there was one. Its address is not kept.
    pub database: bool,
    pub only: Vec<String>,
}

/// A table as people read it.
#[derive(Serialize, Deserialize)]
pub struct Shown {
    pub caption: String,
    /// Header first.
    pub rows: Vec<Vec<String>>,
}

impl Shown {
    /// Leaves out the columns in which nothing was measured.
    pub fn new(caption: impl Into<String>, rows: Vec<Vec<String>>) -> Self {
        let is_used = |column: &usize| rows[1..].iter().any(|row| row[*column] != "-");
        let used: Vec<usize> = (0..rows[0].len()).filter(is_used).collect();
        let rows = rows.iter().map(|row| used.iter().map(|&it| row[it].clone()).collect());
        Self { caption: caption.into(), rows: rows.collect() }
    }
}

/// What a paper found, and whether that is so here.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub claim: String,
    /// `None` if this run could not test it.
    pub holds: Option<bool>,
    /// The figures that decide it, or why there are none.
    pub evidence: String,
}

impl Finding {
    pub fn verdict(&self) -> &'static str {
        match self.holds {
            Some(true) => "Holds",
            Some(false) => "Does not hold",
            None => "Not tested",
        }
    }
}
