//! Columns of names, as indicators of 0 and 1.

use std::collections::HashMap;

use super::dataset::{Column, Input};
use super::read::is_unknown;
use crate::io::text::{composed, quote_all};
use crate::io::{Content, Row};
use crate::{Error, Result};

/// A column whose cells are levels. Each level but the first has an indicator, which is a feature
/// called `COLUMN=LEVEL`. So a coefficient is a difference from the first level.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Category {
    /// The column's name.
    pub column: String,
    /// Any that was asked to come first, and then in rising order: by value if all are numbers, and else by their letters.
    pub levels: Vec<String>,
}

impl Category {
    /// With the levels that an input's rows have.
    pub(super) fn of(input: &Input) -> Result<Self> {
        let (column, all) =
            (input.column.name.clone(), input.levels.as_deref().unwrap_or_default());
        let mut is_used = vec![false; all.len()];
        input.column.values.iter().for_each(|&code| is_used[code as usize] = true);
        let mut levels: Vec<String> =
            all.iter().zip(is_used).filter(|it| it.1).map(|it| it.0.clone()).collect();
        levels.sort_by_cached_key(|it| (it.to_lowercase(), it.clone()));
        let number = |level: &String| level.parse::<f64>().unwrap_or(f64::NAN);
        if levels.iter().all(|it| number(it).is_finite()) {
            levels.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
        if let Some(reference) = &input.reference {
            let lack = || {
                Error::Invalid(format!(
                    "no row that is used has the level {reference:?} of {column:?}"
                ))
            };
            let place = levels.iter().position(|it| it == reference).ok_or_else(lack)?;
            levels[..=place].rotate_right(1);
        }
        Ok(Self { column, levels })
    }

    /// The names of its indicators.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.levels.iter().skip(1).map(|level| format!("{}={level}", self.column))
    }

    /// The place of the level that a factor indicates, if it is one of this column's.
    pub(super) fn level_of(&self, factor: &str) -> Option<usize> {
        let level = factor.strip_prefix(&self.column)?.strip_prefix('=')?;
        self.levels.iter().position(|it| it == level).filter(|&place| place > 0)
    }

    /// They are NaN in a row whose level is not among this category's.
    pub(super) fn indicators(&self, input: &Input) -> Vec<Column> {
        let (own, given) = (self.places(), input.levels.as_deref().unwrap_or_default());
        let places: Vec<_> = given.iter().map(|level| own.get(&**level).copied()).collect();
        let indicator = |(level, name)| {
            let value = |&code: &f64| indicate(places[code as usize], level);
            Column { name, values: input.column.values.iter().map(value).collect() }
        };
        (1..).zip(self.names()).map(indicator).collect()
    }

    fn places(&self) -> HashMap<&str, usize> {
        self.levels.iter().map(String::as_str).zip(0..).collect()
    }

    /// The same as a table's cells would spell the levels, since a model may have been edited.
    pub(super) fn places_of_cells(&self) -> HashMap<String, usize> {
        self.levels.iter().map(|it| spell_level(it)).zip(0..).collect()
    }

    /// The error for a cell whose level is not among these.
    pub(super) fn refuse<T>(&self, row: Row, column: usize) -> Result<T> {
        const LISTED: usize = 20;
        let known = quote_all(self.levels.iter().map(String::as_str), LISTED);
        let fault = format!(
            "is a level that the model has not seen; it knows {known}. Correct it, or leave the cell empty"
        );
        row.refuse(column, &fault)
    }
}

/// The value of a level's indicator, in a row that has some level or none.
pub(super) fn indicate(own: Option<usize>, level: usize) -> f64 {
    own.map_or(f64::NAN, |own| f64::from(u8::from(own == level)))
}

/// A cell's level, unless it is missing.
pub(super) fn level(row: Row, column: usize) -> Result<Option<String>> {
    if row.content(column) == Content::Missing || is_unknown(row, column) {
        return Ok(None);
    }
    Ok(Some(spell_level(&row.portable_text(column)?)))
}

/// Programs write the code 3 as `3` or `3.0`, and a truth as `TRUE` or `True`. So those are one level.
pub(super) fn spell_level(text: &str) -> String {
    let whole = text.strip_suffix(".0").filter(|it| it.parse::<i64>().is_ok());
    let truth = ["true", "false"].into_iter().find(|it| it.eq_ignore_ascii_case(text));
    composed(whole.or(truth).unwrap_or(text)).into()
}

/// A column of levels on its way in.
#[derive(Default)]
pub(super) struct Coder {
    places: HashMap<String, usize>,
    codes: Vec<f64>,
}

impl Coder {
    pub fn add(&mut self, row: Row, column: usize) -> Result<()> {
        let next = self.places.len();
        let code = level(row, column)?.map(|level| *self.places.entry(level).or_insert(next));
        self.codes.push(code.map_or(f64::NAN, |it| it as f64));
        Ok(())
    }

    /// The place of each row's level or else NaN, and the levels as they first appeared.
    pub fn finish(self) -> (Vec<f64>, Vec<String>) {
        let mut levels = vec![String::new(); self.places.len()];
        self.places.into_iter().for_each(|(level, place)| levels[place] = level);
        (self.codes, levels)
    }
}
