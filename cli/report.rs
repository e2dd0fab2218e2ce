//! What a command has to say, for a person and for a program.

use std::io::{self, BufWriter, Write};

use serde_json::{Map, Value};

pub struct Report {
    json: Map<String, Value>,
    lines: Vec<String>,
    /// Keys, widths and cells. They stay numbers until they are printed, since they may be huge.
    grids: Vec<(&'static str, usize, Vec<f64>)>,
}

impl Report {
    /// A successful report. Its device is the CPU until it is told otherwise.
    pub fn new() -> Self {
        let mut report = Self { json: Map::new(), lines: Vec::new(), grids: Vec::new() };
        report.set("status", "ok");
        report.set_device(None);
        report
    }

    pub fn set_device(&mut self, gpu_name: Option<&str>) {
        self.set("device", if gpu_name.is_some() { "gpu" } else { "cpu" });
        self.set("gpu_name", gpu_name);
    }

    /// Adds a key to the JSON. NaN becomes `null`.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.json.insert(key.into(), value.into());
    }

    /// Adds a line to the summary.
    pub fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    /// Adds rows in columns: the first flush left, the others flush right.
    pub fn say_table(&mut self, rows: &[Vec<String>]) {
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
        for row in rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                if column == 0 { format!("{cell:width$}") } else { format!("  {cell:>width$}") }
            });
            self.say(cells.collect::<String>());
        }
    }

    /// Adds rows of numbers to the end of both the JSON and the summary.
    pub fn add_grid(&mut self, key: &'static str, width: usize, cells: Vec<f64>) {
        self.grids.push((key, width, cells));
    }

    /// Takes in another command's report, under a key.
    pub fn include(&mut self, key: &str, other: Self) {
        self.set(key, other.json);
        self.lines.extend(other.lines);
    }

    pub fn json(&self) -> &Map<String, Value> {
        &self.json
    }

    pub fn print(&self, as_json: bool) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if as_json {
            self.write_json(&mut out)?
        } else {
            self.write_text(&mut out)?
        }
        out.flush()
    }

    fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let object = serde_json::to_vec(&self.json)?;
        let without_closing_brace = &object[..object.len() - 1];
        out.write_all(without_closing_brace)?;
        for (key, width, cells) in &self.grids {
            write!(out, ",\"{key}\":")?;
            serde_json::to_writer(&mut *out, &cells.chunks(*width).collect::<Vec<_>>())?;
        }
        writeln!(out, "}}")
    }

    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        self.lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        for row in self.grids.iter().flat_map(|(_, width, cells)| cells.chunks(*width)) {
            writeln!(out, "{}", row.iter().map(|&it| number(it)).collect::<Vec<_>>().join(" "))?;
        }
        Ok(())
    }
}

/// A number to so many significant digits, or a dash for NaN.
pub fn rounded(value: f64, digits: usize) -> String {
    let short = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match short.abs() {
        size if size.is_nan() => "-".into(),
        0.0 | 1e-4..1e9 => format!("{}", short + 0.0),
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
        _ => ("s", 1.0),
    };
    format!("{} {unit}", rounded(seconds * per_second, 3))
}

/// `1 sample`, `2 samples`.
pub fn count(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

#[test]
fn numbers_are_short_at_any_size() {
    let shown = [1234.56789, -0.0, 0.000123456789, 1.5e300, 2e-7, f64::NAN].map(number);
    assert_eq!(shown, ["1234.57", "0", "0.000123457", "1.5e300", "2e-7", "-"]);
    assert_eq!([2.5e-5, 0.0123456, 17.913].map(duration), ["25 µs", "12.3 ms", "17.9 s"]);
}
