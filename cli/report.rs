//! What a command has to say, for a person and for a program.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use ferrowarp::DeviceUsed;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

use crate::cluster;

/// The default is empty, to be part of another.
#[derive(Default)]
pub struct Report {
    json: Map<String, Value>,
    lines: Vec<String>,
    /// What follows both of those. It does not become a [`Value`], since it may be huge.
    bulk: Vec<(String, Bulk)>,
    unsolved: Option<Unsolved>,
}

enum Bulk {
    Grid {
        width: usize,
        cells: Vec<f64>,
    },
    List(Vec<Report>),
    /// For the JSON alone. Each is made as it is written.
    Objects {
        count: usize,
        object: Box<dyn Fn(usize) -> Value>,
    },
}

/// Why a sound input has no solution, and what to try.
#[derive(Clone, Copy, Debug)]
pub struct Unsolved {
    /// For the JSON.
    pub status: &'static str,
    pub advice: &'static str,
}

impl Unsolved {
    /// The status of a search that Ctrl-C stopped.
    pub const INTERRUPTED: &str = "interrupted";
    /// That of a report in which an experiment failed.
    pub const INCOMPLETE: &str = "incomplete";

    /// Those two are no fault of the input.
    pub fn exit_code(&self) -> u8 {
        if [Self::INTERRUPTED, Self::INCOMPLETE].contains(&self.status) { 1 } else { 3 }
    }
}

impl fmt::Display for Unsolved {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.advice)
    }
}

impl std::error::Error for Unsolved {}

impl Report {
    /// A successful report. Its device is the CPU until it is told otherwise.
    pub fn new() -> Self {
        let mut report = Self::default();
        report.set("status", "ok");
        report.set_device(None);
        report
    }

    pub fn set_unsolved(&mut self, unsolved: Unsolved) {
        self.set("status", unsolved.status);
        self.unsolved = Some(unsolved);
    }

    pub fn check_solved(&self) -> Result<(), Unsolved> {
        self.unsolved.map_or(Ok(()), Err)
    }

    pub fn set_device(&mut self, gpu_name: Option<&str>) {
        self.set("device", if gpu_name.is_some() { "gpu" } else { "cpu" });
        self.set("gpu_name", gpu_name);
    }

    /// Adds a key to the JSON. NaN becomes `null`.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.json.insert(key.into(), value.into());
    }

    /// The same for each field of a struct.
    pub fn set_all(&mut self, fields: &impl Serialize) -> serde_json::Result<()> {
        self.json.extend(serde_json::from_value::<Map<_, _>>(serde_json::to_value(fields)?)?);
        Ok(())
    }

    /// The same for a product, which can overflow though all its factors are sound.
    pub fn set_product(&mut self, key: &str, value: f64) {
        self.set(key, value);
        if !value.is_finite() {
            self.note(&format!("{key} is beyond ±1e308, so it cannot be given"));
        }
    }

    /// Adds lines to the summary. A user's text in them cannot send codes to a terminal.
    pub fn say(&mut self, lines: impl Into<String>) {
        self.lines.push(lines.into().replace(|it: char| it.is_control() && it != '\n', " "));
    }

    /// Warns of something that makes a result doubtful, in the summary and in the JSON's `notes`.
    pub fn note(&mut self, text: &str) {
        self.say(format!("Note: {text}"));
        self.add_note(text);
    }

    /// The same in the JSON alone.
    pub fn add_note(&mut self, text: &str) {
        if let Value::Array(notes) = self.json.entry("notes").or_insert(Value::Array(Vec::new())) {
            notes.push(text.into());
        }
    }

    /// Adds rows in columns: the first flush left, the others flush right.
    pub fn say_table(&mut self, rows: &[Vec<String>]) {
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
        for row in rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let cell = cell.replace('\n', " ");
                if column == 0 { format!("{cell:width$}") } else { format!("  {cell:>width$}") }
            });
            self.say(cells.collect::<String>().trim_end());
        }
    }

    /// The same for a header and rows that may be very many.
    pub fn say_first_rows(
        &mut self,
        header: Vec<String>,
        rows: impl ExactSizeIterator<Item = Vec<String>>,
    ) {
        const SHOWN: usize = 24;
        let hidden = rows.len().saturating_sub(SHOWN);
        self.say_table(&[header].into_iter().chain(rows.take(SHOWN)).collect::<Vec<_>>());
        if hidden > 0 {
            self.say(format!("... and {hidden} more; --json gives all"));
        }
    }

    pub fn say_wrote(&mut self, files: impl IntoIterator<Item = impl AsRef<Path>>) {
        files.into_iter().for_each(|file| self.say(format!("Wrote {}", file.as_ref().display())));
    }

    /// Adds rows of numbers to the end of both the JSON and the summary.
    pub fn add_grid(&mut self, key: impl Into<String>, width: usize, cells: Vec<f64>) {
        self.bulk.push((key.into(), Bulk::Grid { width, cells }));
    }

    /// Adds parts to the end of both.
    pub fn add_list(&mut self, key: impl Into<String>, parts: Vec<Self>) {
        self.bulk.push((key.into(), Bulk::List(parts)));
    }

    /// Adds a long list to the end of the JSON.
    pub fn add_objects(
        &mut self,
        key: impl Into<String>,
        count: usize,
        object: impl Fn(usize) -> Value + 'static,
    ) {
        self.bulk.push((key.into(), Bulk::Objects { count, object: Box::new(object) }));
    }

    /// The same for numbers. One that is not finite becomes `null`.
    pub fn add_numbers<T>(&mut self, key: impl Into<String>, numbers: Vec<T>)
    where
        T: Copy + Into<Value> + 'static,
    {
        self.add_objects(key, numbers.len(), move |index| numbers[index].into());
    }

    /// Takes in another command's report, under a key.
    pub fn include(&mut self, key: &str, other: Self) -> anyhow::Result<()> {
        other.check_solved()?;
        self.set(key, serde_json::to_value(&other)?);
        self.lines.extend(other.lines);
        Ok(())
    }

    /// Ends a solver's report with where it ran, and for how long.
    pub fn signed(mut self, used: &DeviceUsed, start: Instant) -> Self {
        let seconds = start.elapsed().as_secs_f64();
        self.set_device(used.gpu_name());
        self.set("device_note", used.note());
        self.set("seconds", seconds);
        if self.unsolved.is_none() {
            let ranks = match cluster::seat().cluster.size() {
                1 => String::new(),
                size => format!("{size} ranks, the first with "),
            };
            self.say(format!("Done in {} on {ranks}{used}", duration(seconds)));
        }
        self
    }

    pub fn print(&self, as_json: bool) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if as_json {
            serde_json::to_writer(&mut out, self)?;
            writeln!(out)?;
        } else {
            self.write_text(&mut out)?;
        }
        out.flush()
    }

    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        self.lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        self.bulk.iter().try_for_each(|(key, bulk)| match bulk {
            Bulk::List(parts) => parts.iter().try_for_each(|part| part.write_text(out)),
            Bulk::Objects { .. } => Ok(()),
            Bulk::Grid { width, cells } => {
                writeln!(out, "{key}:")?;
                let line =
                    |row: &[f64]| row.iter().map(|&it| number(it)).collect::<Vec<_>>().join(" ");
                cells.chunks(*width).try_for_each(|row| writeln!(out, "{}", line(row)))
            }
        })
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        self.json.iter().try_for_each(|(key, value)| object.serialize_entry(key, value))?;
        self.bulk.iter().try_for_each(|(key, bulk)| match bulk {
            Bulk::List(parts) => object.serialize_entry(key, parts),
            Bulk::Objects { count, object: make } => {
                object.serialize_entry(key, &Lazy(*count, make))
            }
            Bulk::Grid { width, cells } => {
                object.serialize_entry(key, &cells.chunks(*width).collect::<Vec<_>>())
            }
        })?;
        object.end()
    }
}

struct Lazy<F>(usize, F);

impl<T: Serialize, F: Fn(usize) -> T> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.0).map(&self.1))
    }
}

/// A number to so many significant digits, or a dash for NaN.
pub fn rounded(value: f64, digits: usize) -> String {
    let short = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match short.abs() {
        size if size.is_nan() => "-".into(),
        size if size == 0.0 || (1e-4..10_f64.powi(digits.max(9) as i32)).contains(&size) => {
            format!("{}", short + 0.0)
        }
        _ => format!("{short:e}"),
    }
}

/// A result as the summaries show it.
pub fn number(value: impl Into<Option<f64>>) -> String {
    rounded(value.into().unwrap_or(f64::NAN), 6)
}

/// A time in a unit that suits it.
pub fn duration(seconds: f64) -> String {
    let (unit, per_second) = match seconds {
        ..1e-3 => ("µs", 1e6),
        ..1.0 => ("ms", 1e3),
        ..3600.0 => ("s", 1.0),
        _ => ("h", 1.0 / 3600.0),
    };
    format!("{} {unit}", rounded(seconds * per_second, 3))
}

pub fn gibibytes(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

/// Names with commas between them. A long list is cut short.
pub fn listed(names: &[String]) -> String {
    const SHOWN: usize = 12;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, _, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// `1 sample`, `2 samples`, `3 buses`.
pub fn count(count: impl fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    let ending = if noun.ends_with('s') || noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == "1" { "" } else { ending })
}

#[test]
fn numbers_are_short_at_any_size() {
    let shown = [1234.56789, -0.0, 0.000123456789, 1.5e300, 2e-7, f64::NAN].map(number);
    assert_eq!(shown, ["1234.57", "0", "0.000123457", "1.5e300", "2e-7", "-"]);
    assert_eq!([2.5e-5, 0.0123456, 17.913].map(duration), ["25 µs", "12.3 ms", "17.9 s"]);
}
