//! The runner of a paper's study: the same jobs on one core, on all cores and on the GPU.

use anyhow::Result;
use ferrowarp::Device;
use ferrowarp::unstable::Cell;
use serde_json::{Map, Value, json};

use super::record::Shown;
use super::timing::{Job, Timing, caption};
use super::{Results, Settings};
use crate::plots::{self, Series};
use crate::report::{Report, duration, rounded};

/// The key and the heading of each column of times. The last two are the paper's.
const COLUMNS: [(&str, &str); 6] = [
    ("one_core", "one core"),
    ("all_cores", "all cores"),
    ("gpu", "GPU"),
    ("gpu_with_transfers", "GPU with transfers"),
    ("paper_cpu", "paper's CPU"),
    ("paper_gpu", "paper's GPU"),
];

/// The same for the ratios: one core over the GPU with transfers, here and in the paper.
const SPEEDUPS: [(&str, &str); 2] =
    [("speedup", "speed-up"), ("paper_speedup", "paper's speed-up")];

pub struct Study {
    pub title: &'static str,
    /// What the jobs run on.
    pub input: String,
    /// What a case's size counts.
    pub size_unit: &'static str,
    /// The key and the heading of each number that a case has besides its times.
    pub measures: &'static [(&'static str, &'static str)],
    pub cases: Vec<Case>,
}

pub struct Case {
    pub job: Job,
    /// Cases of one method are drawn in one chart.
    pub method: &'static str,
    pub size: f64,
    /// The paper's seconds on its CPU and on its GPU. Here and below, NaN is a figure that it lacks.
    pub paper: [f64; 2],
    pub paper_speedup: f64,
    pub measures: Vec<f64>,
}

impl Case {
    /// One for which the paper has no figure.
    pub fn new(job: Job, method: &'static str, size: f64) -> Self {
        let (paper, paper_speedup) = ([f64::NAN; 2], f64::NAN);
        Self { job, method, size, paper, paper_speedup, measures: Vec::new() }
    }

    pub fn with_paper_seconds(self, paper: Option<[f64; 2]>) -> Self {
        let paper = paper.unwrap_or(self.paper);
        Self { paper, paper_speedup: paper[0] / paper[1], ..self }
    }

    pub fn with_paper_speedup(self, speedup: Option<f64>) -> Self {
        Self { paper_speedup: speedup.unwrap_or(f64::NAN), ..self }
    }
}

struct Row {
    case: Case,
    checksum: Option<f64>,
    ours: [Timing; 4],
}

impl Row {
    fn measure(mut case: Case, settings: &Settings) -> Result<Self> {
        let (job, cpu) = (&mut case.job, Device::cpu());
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let one_core = one_thread.install(|| settings.time(job, &cpu, false))?;
        let all_cores = settings.time(job, &cpu, false)?;
        let mut on_gpu = |transfers| match &settings.gpu {
            Some(gpu) => settings.time(job, gpu, transfers),
            None => Ok(Timing::NOT_RUN),
        };
        let ours = [one_core, all_cores, on_gpu(false)?, on_gpu(true)?];
        let checksum = ours.iter().find_map(|timing| timing.checksum);
        Ok(Self { case, checksum, ours })
    }

    /// In the order of [`COLUMNS`]. NaN is a timing that was not run.
    fn seconds(&self) -> impl Iterator<Item = f64> {
        self.ours.into_iter().map(|it| it.seconds).chain(self.case.paper)
    }

    /// In the order of [`SPEEDUPS`].
    fn speedups(&self) -> [f64; 2] {
        [self.ours[0].seconds / self.ours[3].seconds, self.case.paper_speedup]
    }

    /// The keys of the columns whose timings pass a test.
    fn columns(&self, test: fn(&Timing) -> bool) -> Vec<&'static str> {
        COLUMNS
            .iter()
            .zip(&self.ours)
            .filter(|(_, it)| test(it))
            .map(|((key, _), _)| *key)
            .collect()
    }

    fn text(&self) -> Vec<String> {
        let ours = self.ours.iter().map(Timing::text);
        let paper = self.case.paper.map(|it| if it.is_nan() { "-".into() } else { duration(it) });
        let mut speedups = self.speedups().map(|it| rounded(it, 3));
        if self.speedups()[0].is_finite() && (self.ours[0].is_scaled() || self.ours[3].is_scaled())
        {
            speedups[0].insert(0, '~');
        }
        [self.case.job.name.clone()]
            .into_iter()
            .chain(ours)
            .chain(paper)
            .chain(speedups)
            .chain(self.case.measures.iter().map(|&it| rounded(it, 3)))
            .collect()
    }

    fn json(&self, measures: &[(&str, &str)]) -> Value {
        let keys = COLUMNS.iter().map(|(key, _)| key.to_string());
        let seconds: Map<_, _> = keys.zip(self.seconds().map(Value::from)).collect();
        let mut row = json!({
            "name": self.case.job.name,
            "size": self.case.size,
            "seconds": seconds,
            "speedup": self.speedups()[0],
            "paper_speedup": self.speedups()[1],
            "scaled": self.columns(Timing::is_scaled),
            "too_large": self.columns(|it| it.is_too_large),
            "checksum": self.checksum,
        });
        measures.iter().zip(&self.case.measures).for_each(|((key, _), &it)| row[key] = it.into());
        row
    }

    fn cells(&self) -> Vec<Cell> {
        let Case { job, size, measures, .. } = &self.case;
        let numbers = [*size]
            .into_iter()
            .chain(self.seconds())
            .chain(self.speedups())
            .chain(measures.iter().copied());
        let scaled = Cell::Text(self.columns(Timing::is_scaled).join(" "));
        [Cell::from(&*job.name)]
            .into_iter()
            .chain(numbers.map(Cell::Number))
            .chain([scaled])
            .collect()
    }
}

/// For each method, a line for each column of times.
fn charts(rows: &[Row]) -> Vec<(&'static str, Vec<Series>)> {
    let line = |rows: &[Row], (column, (_, heading)): (usize, &(&str, &str))| {
        let point = |row: &Row| Some((row.case.size, row.seconds().nth(column)?));
        Series { name: heading.to_string(), points: rows.iter().filter_map(point).collect() }
    };
    let chart = |rows: &[Row]| {
        (rows[0].case.method, COLUMNS.iter().enumerate().map(|it| line(rows, it)).collect())
    };
    rows.chunk_by(|a, b| a.case.method == b.case.method).map(chart).collect()
}

impl Study {
    pub fn run(self, settings: &Settings, report: &mut Report) -> Result<Results> {
        let Self { title, input, size_unit, measures, cases } = self;
        let cases = settings.select(cases, |case| &case.job.name)?;
        let rows = cases.into_iter().map(|case| Row::measure(case, settings));
        let rows: Vec<Row> = rows.collect::<Result<_>>()?;
        report.set("rows", rows.iter().map(|row| row.json(measures)).collect::<Value>());

        let headings = ["name"]
            .into_iter()
            .chain(COLUMNS.iter().chain(&SPEEDUPS).chain(measures).map(|it| it.1));
        let mut table = vec![headings.map(String::from).collect()];
        table.extend(rows.iter().map(Row::text));
        let table = Shown::new(caption(title, rows.iter().flat_map(|row| &row.ours)), table);

        let mut header = vec![Cell::from("name"), Cell::from(size_unit)];
        header.extend(COLUMNS.map(|(key, _)| Cell::Text(format!("{key}_seconds"))));
        header.extend(SPEEDUPS.iter().chain(measures).map(|&(key, _)| Cell::from(key)));
        header.push(Cell::from("scaled"));
        let csv = [header].into_iter().chain(rows.iter().map(Row::cells)).collect();

        let charts = charts(&rows);
        let draw = move |file| plots::times_by_method(file, title, size_unit, &charts);
        Ok(Results::new(input, table, csv).with_figure("", draw))
    }
}
