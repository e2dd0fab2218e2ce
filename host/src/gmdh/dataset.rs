//! A target and its features, on the rows that have them all.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use super::Category;
use crate::device::require_host_bytes;
use crate::error::require;
use crate::{Result, limits};

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    pub values: Arc<[f64]>,
}

/// A column as it was given. The values of a category are places among its levels.
#[derive(Clone, Debug)]
pub(super) struct Input {
    pub column: Column,
    pub levels: Option<Arc<[String]>>,
    /// The level that is asked to come first.
    pub reference: Option<String>,
}

impl Input {
    pub fn new(name: &str, values: impl Into<Arc<[f64]>>, levels: Option<Vec<String>>) -> Self {
        Self {
            column: Column { name: name.into(), values: values.into() },
            levels: levels.map(Arc::from),
            reference: None,
        }
    }

    /// The same with only some of its rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let values = rows.iter().map(|&row| self.column.values[row]).collect();
        Self { column: Column { name: self.column.name.clone(), values }, ..self.clone() }
    }
}

/// A target and its features. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The target, and then the others.
    pub(super) inputs: Vec<Input>,
    pub(super) target: Column,
    /// The other inputs, with each category as its indicators.
    pub(super) features: Vec<Column>,
    categories: Vec<Category>,
    pub(super) left_out: LeftOut,
}

/// What was given, but is not used.
#[derive(Clone, Debug)]
pub(super) struct LeftOut {
    rows: usize,
    gaps: Vec<(String, usize)>,
    columns: Vec<String>,
}

impl Dataset {
    /// From named columns of one length. A row with a NaN in any of them is dropped.
    pub fn new(target: (&str, &[f64]), features: &[(&str, &[f64])]) -> Result<Self> {
        let (count, most) = (target.1.len(), limits::REGRESSION_MAGNITUDE);
        let input = |&(name, values): &(&str, &[f64])| {
            require!(values.len() == count, "{name:?} has {} rows, not {count}", values.len());
            require!(
                !values.iter().any(|it| it.abs() > most),
                "{name:?} has a value over {most:e}"
            );
            Ok(Input::new(name, values, None))
        };
        let inputs =
            [&target].into_iter().chain(features).map(input).collect::<Result<Vec<_>>>()?;
        Self::of_whole_rows(&inputs, Vec::new())
    }

    pub(super) fn of_whole_rows(inputs: &[Input], ignored_columns: Vec<String>) -> Result<Self> {
        let (columns, count) =
            (|| inputs.iter().map(|it| &it.column), inputs[0].column.values.len());
        let kept: Vec<usize> =
            (0..count).filter(|&row| columns().all(|it| !it.values[row].is_nan())).collect();
        let gap =
            |it: &Column| (it.name.clone(), it.values.iter().filter(|it| it.is_nan()).count());
        let mut gaps: Vec<_> = columns().map(gap).filter(|it| it.1 > 0).collect();
        gaps.sort_by_key(|it| Reverse(it.1));
        let left_out = LeftOut { rows: count - kept.len(), gaps, columns: ignored_columns };
        Self::of_rows(inputs, &kept, left_out)
    }

    /// The categories have the levels that these rows have.
    pub(super) fn of_rows(inputs: &[Input], rows: &[usize], left_out: LeftOut) -> Result<Self> {
        let inputs: Vec<Input> = inputs.iter().map(|it| it.select(rows)).collect();
        let categories = inputs.iter().filter(|it| it.levels.is_some()).map(Category::of);
        let categories = categories.collect::<Result<Vec<_>>>()?;
        let indicators: usize = categories.iter().map(|it| it.levels.len().saturating_sub(1)).sum();
        if let Some(Category { column, levels }) =
            categories.iter().max_by_key(|it| it.levels.len())
        {
            let (what, most) =
                (format!("{column:?}, with its {} levels,", levels.len()), limits::TERMS);
            require!(indicators <= most, "{what} takes the terms over the limit of {most}");
            require_host_bytes(&what, (size_of::<f64>() * indicators * rows.len()) as f64)?;
        }
        let (target, features) = (inputs[0].column.clone(), expand(&inputs[1..], &categories));
        let mut names = HashSet::new();
        for Column { name, .. } in [&target].into_iter().chain(&features) {
            require!(names.insert(name), "two columns are called {name:?}");
        }
        Ok(Self { inputs, target, features, categories, left_out })
    }

    /// The target's name and values.
    pub fn target(&self) -> (&str, &[f64]) {
        (&self.target.name, &self.target.values)
    }

    /// Each feature's name and values. A category gives its indicators.
    pub fn features(&self) -> Vec<(&str, &[f64])> {
        self.features.iter().map(|it| (&*it.name, &*it.values)).collect()
    }

    /// The columns that are categories, with the levels of the rows that are kept.
    pub fn categories(&self) -> &[Category] {
        &self.categories
    }

    /// For each feature that is an indicator, the place of its category.
    pub(super) fn origins(&self) -> Vec<Option<usize>> {
        let of_input = |input: &Input| match self
            .categories
            .iter()
            .position(|it| it.column == input.column.name)
        {
            Some(place) => vec![Some(place); self.categories[place].names().count()],
            None => vec![None],
        };
        self.inputs[1..].iter().flat_map(of_input).collect()
    }

    /// The rows that are kept.
    pub fn rows(&self) -> usize {
        self.target.values.len()
    }

    /// The rows that lacked the target or a feature.
    pub fn rows_dropped(&self) -> usize {
        self.left_out.rows
    }

    /// The columns that lacked cells, and how many, from the most to the fewest.
    pub fn gaps(&self) -> Vec<(&str, usize)> {
        self.left_out.gaps.iter().map(|(name, cells)| (&**name, *cells)).collect()
    }

    /// The columns of text that [`read`](Self::read) left out.
    pub fn ignored_columns(&self) -> &[String] {
        &self.left_out.columns
    }
}

/// The inputs' columns, with those of the categories as indicators.
pub(super) fn expand(inputs: &[Input], categories: &[Category]) -> Vec<Column> {
    let columns = |input: &Input| match categories.iter().find(|it| it.column == input.column.name)
    {
        Some(category) => category.indicators(input),
        None => vec![input.column.clone()],
    };
    inputs.iter().flat_map(columns).collect()
}
