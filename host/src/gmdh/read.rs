//! A dataset from a table.

use std::path::Path;

use super::Dataset;
use super::categories::{Coder, spell_level};
use super::dataset::Input;
use crate::device::require_host_bytes;
use crate::error::require;
use crate::io::text::quote;
use crate::io::{Content, Row, Table, TableFormat};
use crate::{Error, Result, limits};

/// Which columns of a table a regression takes.
#[derive(Clone, Debug)]
pub struct Columns {
    target: String,
    features: Vec<String>,
    categorical: Vec<String>,
    excluded: Vec<String>,
}

impl Columns {
    /// The one to predict. Until a feature is named, they are all the other named columns that are not text.
    pub fn target(name: &str) -> Self {
        Self {
            target: name.into(),
            features: Vec::new(),
            categorical: Vec::new(),
            excluded: Vec::new(),
        }
    }

    /// One more to predict it from.
    pub fn feature(mut self, name: &str) -> Self {
        self.features.push(name.into());
        self
    }

    /// One that is no feature, though it holds numbers.
    pub fn exclude(mut self, name: &str) -> Self {
        self.excluded.push(name.into());
        self
    }

    /// One that becomes the indicators of a [`Category`](super::Category), whether or not it is named as
    /// a feature. `COLUMN=LEVEL` makes that level the first.
    pub fn categorical(mut self, name: &str) -> Self {
        self.categorical.push(name.into());
        self
    }
}

impl Dataset {
    /// Reads a table, which may be gzipped. A row that lacks the target or a feature is dropped.
    pub fn read(file: impl AsRef<Path>, columns: &Columns, format: TableFormat) -> Result<Self> {
        let Columns { target, features, categorical, excluded } = columns;
        let table = Table::read(file.as_ref(), &format)?;
        let categorical = categorical.iter().map(|it| find_category(&table, it));
        let (categorical, references): (Vec<_>, Vec<_>) = categorical.collect::<Result<_>>()?;
        let mut columns = choose_columns(&table, named(&table, target)?, features, &categorical)?;
        for name in excluded {
            let column = named(&table, name)?;
            let is_used = column == columns[0] || categorical.contains(&column);
            require!(!is_used, "{name:?} is the target or a category, so it cannot be excluded");
            columns.retain(|&it| it != column);
        }
        let start = |column: &usize| match categorical.contains(column) {
            true => Source::Levels(Coder::default()),
            false => Source::Numbers(Reading::new(*column)),
        };
        let mut sources: Vec<Source> = columns.iter().map(start).collect();
        let mut rows = 0_usize;
        table.for_each_row(|row| {
            rows += 1;
            // Short rows can make the columns far larger than their file. Each is about to double.
            if rows.is_power_of_two() {
                let bytes = (size_of::<f64>() * rows * columns.len()) as f64;
                require_host_bytes("the table", bytes).map_err(|cause| row.error(cause))?;
            }
            for (source, &column) in sources.iter_mut().zip(&columns) {
                match source {
                    Source::Numbers(reading) => reading.add(row),
                    Source::Levels(coder) => coder.add(row, column)?,
                }
            }
            Ok(())
        })?;

        let (mut inputs, mut ignored_columns) = (Vec::new(), Vec::new());
        for (source, column) in sources.into_iter().zip(columns) {
            let (name, is_optional) =
                (table.name(column), features.is_empty() && !inputs.is_empty());
            if is_optional && matches!(&source, Source::Numbers(it) if it.is_text()) {
                ignored_columns.push(name.into());
                continue;
            }
            table.header().text(column)?;
            table.require(name)?;
            inputs.push(match source {
                Source::Numbers(reading) => {
                    Input::new(name, reading.finish(&table, inputs.is_empty())?, None)
                }
                Source::Levels(coder) => {
                    let (codes, levels) = coder.finish();
                    let mut own = categorical.iter().zip(&references).filter(|it| *it.0 == column);
                    let reference = own.find_map(|it| it.1.clone());
                    Input { reference, ..Input::new(name, codes, Some(levels)) }
                }
            });
        }
        Self::of_whole_rows(&inputs, ignored_columns)
    }
}

fn named(table: &Table, name: &str) -> Result<usize> {
    match name.trim() {
        "" => Err(table.header_error("a column's name is empty")),
        name => table.require(name),
    }
}

/// The column, and any level that follows its name.
fn find_category(table: &Table, text: &str) -> Result<(usize, Option<String>)> {
    match text.split_once('=') {
        Some((name, level)) if table.find(text)?.is_none() => {
            Ok((named(table, name)?, Some(spell_level(level.trim()))))
        }
        _ => Ok((named(table, text)?, None)),
    }
}

/// The target's column, and then the features'.
fn choose_columns(
    table: &Table,
    target: usize,
    features: &[String],
    categorical: &[usize],
) -> Result<Vec<usize>> {
    require!(
        !categorical.contains(&target),
        "the target has to be a number, so it cannot be categorical"
    );
    let mut columns = vec![target];
    for name in features {
        let column = named(table, name)?;
        require!(column != target, "the target {name:?} cannot be a feature too");
        require!(!columns.contains(&column), "the feature {name:?} is given twice");
        columns.push(column);
    }
    if features.is_empty() {
        columns.extend((0..table.width()).filter(|&it| it != target && !table.name(it).is_empty()));
    }
    for column in categorical {
        if !columns.contains(column) {
            columns.push(*column);
        }
    }
    Ok(columns)
}

enum Source {
    Numbers(Reading),
    Levels(Coder),
}

/// A column of numbers on its way in. A bad cell is an error only if the column turns out to be used.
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

    fn finish(mut self, table: &Table, is_target: bool) -> Result<Vec<f64>> {
        let name = quote(table.name(self.column));
        match self.fault.take() {
            Some(Error::Input { file, line, cause }) if self.is_text() => {
                let advice =
                    if is_target { "only numbers can be predicted" } else { "needs --categorical" };
                // The cell's own advice is to correct it, but there is nothing wrong with it.
                let cause = cause.rsplit_once("; ").map_or(&*cause, |it| it.0);
                let cause = format!("column {name} is text, and {advice}: {cause}");
                Err(Error::Input { file, line, cause })
            }
            Some(fault) => Err(fault),
            None if self.is_text() => {
                Err(table.header().error(format!("column {name} has no number")))
            }
            None => Ok(self.values),
        }
    }
}

/// Tables for machine learning mark a missing value in this way too.
pub(super) fn is_unknown(row: Row, column: usize) -> bool {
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
