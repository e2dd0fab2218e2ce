//! Case files, told apart by their content.

mod cdf;
mod matlab;
mod matpower;
mod outages;
mod raw;
mod scenarios;
#[cfg(test)]
mod tests;

use std::path::Path;

use super::case::{Contents, Item};
use super::{Branch, Bus, BusKind, Case, Generator};
use crate::io::text::lines;
use crate::io::{TableFormat, text};
use crate::{Error, Result};

/// How the files that are not read begin.
const OTHER_FORMATS: [(&str, &str); 4] = [
    ("MATLAB ", "a MATLAB .mat file"),
    ("{", "JSON, such as pandapower writes"),
    ("<", "XML, such as CGMES"),
    ("PK\u{3}\u{4}", "a zip archive, such as CGMES or a workbook"),
];

impl Case {
    /// Reads a MATPOWER case, PSS/E RAW 32 to 35, or the IEEE common data format, gzipped or not. Of
    /// `format`, only the encoding matters.
    pub fn read(file: impl AsRef<Path>, format: TableFormat) -> Result<Self> {
        parse(file.as_ref(), &format.read_text(file.as_ref())?)
    }
}

/// `file` is only for messages.
fn parse(file: &Path, text: &str) -> Result<Case> {
    let start = text.trim_start();
    if let Some((_, name)) = OTHER_FORMATS.iter().find(|(mark, _)| start.starts_with(mark)) {
        let advice = "save it as a MATPOWER .m file, or as PSS/E RAW";
        return Err(Error::in_file(file, format!("this is {name}, which is not read; {advice}")));
    }
    let draft = if cdf::is_cdf(text) {
        cdf::parse(text)
    } else if start.starts_with(|first: char| first.is_ascii_digit() || ",@".contains(first)) {
        raw::parse(text)
    } else {
        matpower::parse(text)
    };
    draft.and_then(|it| it.check(text)).map_err(|Fault { offset, cause }| match offset {
        Some(offset) => text::error_at(file, text, offset, cause),
        None => Error::in_file(file, cause),
    })
}

/// What is wrong, and at which byte of the text.
#[derive(Debug)]
struct Fault {
    offset: Option<usize>,
    cause: String,
}

type Parsed<T> = Result<T, Fault>;

fn fault<T>(offset: impl Into<Option<usize>>, cause: impl Into<String>) -> Parsed<T> {
    Err(Fault { offset: offset.into(), cause: cause.into() })
}

/// A case that is not checked yet, with where each of its items stands in the text.
#[derive(Default)]
struct Draft {
    contents: Contents,
    bus_offsets: Vec<usize>,
    generator_offsets: Vec<usize>,
    branch_offsets: Vec<usize>,
}

impl Draft {
    fn add_bus(&mut self, offset: usize, bus: Bus) {
        self.contents.buses.push(bus);
        self.bus_offsets.push(offset);
    }

    fn add_generator(&mut self, offset: usize, generator: Generator) {
        self.contents.generators.push(generator);
        self.generator_offsets.push(offset);
    }

    fn add_branch(&mut self, offset: usize, branch: Branch) {
        self.contents.branches.push(branch);
        self.branch_offsets.push(offset);
    }

    fn check(mut self, text: &str) -> Parsed<Case> {
        let offset = |item| match item {
            Item::Whole => None,
            Item::Bus(row) => Some(self.bus_offsets[row]),
            Item::Generator(row) => Some(self.generator_offsets[row]),
            Item::Branch(row) => Some(self.branch_offsets[row]),
        };
        let line = |item| text::line_at(text, offset(item).unwrap_or(0));
        let doubts: Vec<_> =
            self.contents.doubts().map(|(item, it)| format!("line {}: {it}", line(item))).collect();
        self.contents.warnings.extend(doubts);
        self.contents.check().or_else(|(item, cause)| fault(offset(item), cause))
    }
}

fn whole(value: f64) -> Option<u32> {
    (f64::from(value as u32) == value).then_some(value as u32)
}

/// The index of one of so many rows, which a file counts from 1.
fn index_from_one(value: f64, count: usize) -> Option<usize> {
    (whole(value)? as usize).checked_sub(1).filter(|&index| index < count)
}

fn bus_number(offset: usize, value: f64) -> Parsed<u32> {
    whole(value).map_or_else(|| fault(offset, format!("{value} is no bus number")), Ok)
}

/// MATPOWER and PSS/E have the same codes.
fn bus_kind(offset: usize, code: f64) -> Parsed<BusKind> {
    match code {
        1.0 => Ok(BusKind::Pq),
        2.0 => Ok(BusKind::Pv),
        3.0 => Ok(BusKind::Slack),
        4.0 => Ok(BusKind::Isolated),
        _ => fault(offset, format!("the bus has the type {code}, which is none of 1 to 4")),
    }
}

/// The number in a field of RAW or CDF. `place` names the field.
fn number(offset: usize, field: &str, place: impl FnOnce() -> String) -> Parsed<f64> {
    match field.parse() {
        Ok(value) if f64::is_finite(value) => Ok(value),
        _ => fault(offset, format!("{} in {} is not a number", text::quote(field), place())),
    }
}
