//! A target and its features, on the rows that have them all.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::error::require;
use crate::io::text::quote;
use crate::io::{Content, Row, Table, TableFormat};
use crate::{Error, Result, limits};

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    pub values: Arc<[f64]>,
    missing: usize,
}

/// A target and its features. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) target: Column,
    pub(super) features: Vec<Column>,
    rows_dropped: usize,
    ignored_columns: Vec<String>,
}

impl Dataset {
    /// From named columns of one length. A row with a NaN in any of them is dropped.
    pub fn new(target: (&str, &[f64]), features: &[(&str, &[f64])]) -> Result<Self> {
        let (columns, mut names) = (|| [&target].into_iter().chain(features), HashSet::new());
        let (count, most) = (target.1.len(), limits::REGRESSION_MAGNITUDE);
        for (name, values) in columns() {
            require!(names.insert(name), "two columns are called {name:?}");
            require!(values.len() == count, "{name:?} has {} rows, not {count}", values.len());
            require!(
                !values.iter().any(|it| it.abs() > most),
                "{name:?} has a value over {most:e}"
            );
        }
        let kept: Vec<usize> =
            (0..count).filter(|&row| columns().all(|(_, values)| !values[row].is_nan())).collect();
        let keep = |&(name, values): &(&str, &[f64])| Column {
            name: name.into(),
            values: kept.iter().map(|&row| values[row]).collect(),
            missing: values.iter().filter(|it| it.is_nan()).count(),
        };
        Ok(Self {
            target: keep(&target),
            features: features.iter().map(keep).collect(),
            rows_dropped: count - kept.len(),
            ignored_columns: Vec::new(),
        })
    }

    /// Reads a table. With no `features`, they are all the other named columns that are not text.
    pub fn read(
        file: impl AsRef<Path>,
        format: TableFormat,
        target: &str,
        features: &[&str],
    ) -> Result<Self> {
        let table = Table::read(file.as_ref(), format)?;
        let mut readings: Vec<Reading> =
            choose_columns(&table, target, features)?.into_iter().map(Reading::new).collect();
        table.for_each_row(|row| {
            readings.iter_mut().for_each(|reading| reading.add(row));
            Ok(())
        })?;

        let (mut columns, mut ignored_columns) = (Vec::new(), Vec::new());
        for (index, reading) in readings.iter_mut().enumerate() {
            let name = table.name(reading.column);
            if reading.is_text() && index > 0 && features.is_empty() {
                ignored_columns.push(name.into());
                continue;
            }
            table.header().text(reading.column)?;
            table.require(name)?;
            columns.push((name, reading.finish(&table)?));
        }
        Ok(Self { ignored_columns, ..Self::new(columns[0], &columns[1..])? })
    }

    /// The target's name and values.
    pub fn target(&self) -> (&str, &[f64]) {
        (&self.target.name, &self.target.values)
    }

    /// Each feature's name and values.
    pub fn features(&self) -> Vec<(&str, &[f64])> {
        self.features.iter().map(|it| (&*it.name, &*it.values)).collect()
    }

    /// The rows that are kept.
    pub fn rows(&self) -> usize {
        self.target.values.len()
    }

    /// The rows that lacked the target or a feature.
    pub fn rows_dropped(&self) -> usize {
        self.rows_dropped
    }

    /// The columns that lacked cells, and how many, from the most to the fewest.
    pub fn gaps(&self) -> Vec<(&str, usize)> {
        let lacking = [&self.target].into_iter().chain(&self.features).filter(|it| it.missing > 0);
        let mut gaps: Vec<_> = lacking.map(|it| (&*it.name, it.missing)).collect();
        gaps.sort_by_key(|it| Reverse(it.1));
        gaps
    }

    /// The columns of text that [`read`](Self::read) left out.
    pub fn ignored_columns(&self) -> &[String] {
        &self.ignored_columns
    }
}

/// The target's column, and then the features'.
fn choose_columns(table: &Table, target: &str, features: &[&str]) -> Result<Vec<usize>> {
    let named = |name: &str| match name.trim() {
        "" => Err(table.header_error("a column's name is empty")),
        name => table.require(name),
    };
    let mut columns = vec![named(target)?];
    for name in features {
        let column = named(name)?;
        require!(column != columns[0], "the target {name:?} cannot be a feature too");
        require!(!columns.contains(&column), "the feature {name:?} is given twice");
        columns.push(column);
    }
    if features.is_empty() {
        let target = columns[0];
        columns.extend((0..table.width()).filter(|&it| it != target && !table.name(it).is_empty()));
    }
    Ok(columns)
}

/// A column on its way in. A bad cell is an error only if the column turns out to be used.
struct Reading {
    column: usize,
    /// NaN for a missing cell. It stops at the first fault.
    values: Vec<f64>,
    fault: Option<Error>,
    numbers: usize,
    texts: usize,
}

impl Reading {
    fn new(column: usize) -> Self {
        Self { column, values: Vec::new(), fault: None, numbers: 0, texts: 0 }
    }

    fn add(&mut self, row: Row) {
        if self.fault.is_none() {
            match number(row, self.column) {
                Ok(value) => {
                    self.numbers += usize::from(!value.is_nan());
                    return self.values.push(value);
                }
                Err(fault) => self.fault = Some(fault),
            }
        }
        let content = row.content(self.column);
        self.numbers += usize::from(content == Content::Number);
        self.texts += usize::from(content == Content::Text && !is_unknown(row, self.column));
    }

    fn is_text(&self) -> bool {
        self.numbers == 0 || self.numbers < self.texts
    }

    fn finish(&mut self, table: &Table) -> Result<&[f64]> {
        let name = quote(table.name(self.column));
        match self.fault.take() {
            Some(Error::Input { file, line, cause }) if self.is_text() => {
                let cause =
                    format!("column {name} is text, and only numbers can be fitted: {cause}");
                Err(Error::Input { file, line, cause })
            }
            Some(fault) => Err(fault),
            None if self.is_text() => {
                Err(table.header().error(format!("column {name} has no number")))
            }
            None => Ok(&self.values),
        }
    }
}

/// Tables for machine learning mark a missing value in this way too.
fn is_unknown(row: Row, column: usize) -> bool {
    row.is(column, "?")
}

/// A cell's number, or NaN if it is missing.
pub(super) fn number(row: Row, column: usize) -> Result<f64> {
    if is_unknown(row, column) {
        return Ok(f64::NAN);
    }
    let (value, most) = (row.number(column)?.unwrap_or(f64::NAN), limits::REGRESSION_MAGNITUDE);
    if value.abs() > most {
        return row.refuse(column, &format!("is over the limit of {most:e}; use a larger unit"));
    }
    Ok(value)
}
