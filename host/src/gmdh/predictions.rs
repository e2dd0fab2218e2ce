//! A model applied to a table, and how well it did.

use std::path::Path;

use super::categories::{self, indicate};
use super::{Model, read};
use crate::Result;
use crate::io::{Content, OutputFile, Row, Table, TableFormat};

/// How close some predictions are to what was observed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The rows that have both. With none, the rest is NaN.
    pub rows: usize,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// 1 less the squared error, over that of these rows' own mean. It may be below 0, and is NaN if
    /// they are all equal.
    pub r_squared: f64,
}

impl Accuracy {
    pub(super) fn of(observed: &[f64], predicted: &[f64]) -> Self {
        let pairs = || observed.iter().zip(predicted).filter(|it| !it.0.is_nan() && !it.1.is_nan());
        let (rows, first) = (pairs().count(), pairs().next().map_or(0.0, |it| *it.0));
        // Counted from the first, so that equal values have no spread at all.
        let mean = pairs().map(|it| it.0 - first).sum::<f64>() / rows as f64;
        let spread = pairs().map(|it| it.0 - first - mean).fold(0.0, f64::hypot);
        let error = pairs().map(|it| it.0 - it.1).fold(0.0, f64::hypot);
        let r_squared = if spread > 0.0 { 1.0 - (error / spread).powi(2) } else { f64::NAN };
        Self { rows, rmse: error / (rows as f64).sqrt(), r_squared }
    }
}

/// A table, and a model's prediction for each of its rows.
#[derive(Debug)]
pub struct Predictions {
    table: Table,
    name: String,
    values: Vec<f64>,
    observed: Vec<f64>,
}

/// Where a table has a factor.
#[derive(Clone, Copy)]
enum Factor {
    Number(usize),
    /// One of the model's categories, and one of its levels.
    Indicator(usize, usize),
}

impl Model {
    /// A prediction for each row of a table that is not blank. Features are found by name. A level
    /// that the model has not seen is an error.
    pub fn predict_table(
        &self,
        file: impl AsRef<Path>,
        format: TableFormat,
    ) -> Result<Predictions> {
        let table = Table::read(file.as_ref(), &format)?;
        let factors = self.places(|name| {
            let mut categories = self.categories.iter().enumerate();
            let indicator =
                categories.find_map(|(at, it)| Some(Factor::Indicator(at, it.level_of(name)?)));
            indicator.map_or_else(|| table.require(name).map(Factor::Number), Ok)
        })?;
        let coded = self
            .categories
            .iter()
            .map(|it| Ok((it, table.require(&it.column)?, it.places_of_cells())));
        let coded = coded.collect::<Result<Vec<_>>>()?;
        let levels_in = |row: Row| -> Result<Vec<Option<usize>>> {
            let levels = coded.iter().map(|(category, column, places)| {
                let Some(level) = categories::level(row, *column)? else { return Ok(None) };
                places
                    .get(&*level)
                    .map_or_else(|| category.refuse(row, *column), |&it| Ok(Some(it)))
            });
            levels.collect()
        };

        // No prediction needs the target, so no fault in it stops one.
        let target = table.find(&self.target).ok().flatten();
        let (mut values, mut observed) = (Vec::new(), Vec::new());
        table.for_each_row(|row| {
            let levels = levels_in(row)?;
            let value = self.evaluate(&factors, |factor| match factor {
                Factor::Number(column) => read::number(row, column),
                Factor::Indicator(category, level) => Ok(indicate(levels[category], level)),
            })?;
            if value.is_infinite() {
                return Err(row.error("the prediction is too large for a number"));
            }
            values.push(value);
            let known = target.filter(|&it| row.content(it) == Content::Number);
            observed.push(known.and_then(|it| read::number(row, it).ok()).unwrap_or(f64::NAN));
            Ok(())
        })?;
        Ok(Predictions { table, name: format!("predicted_{}", self.target), values, observed })
    }
}

impl Predictions {
    /// NaN where a cell that the model needs is missing.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// On the rows that have a prediction and a number for the target, if there are any.
    pub fn accuracy(&self) -> Option<Accuracy> {
        Some(Accuracy::of(&self.observed, &self.values)).filter(|it| it.rows > 0)
    }

    /// Writes the table as CSV, with a column `predicted_TARGET` added.
    pub fn write_csv(&self, file: OutputFile) -> Result<()> {
        self.table.write_with(file, &[(&self.name, &self.values)])
    }
}
