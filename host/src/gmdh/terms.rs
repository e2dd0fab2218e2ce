//! The candidate terms of a dataset.

use rayon::prelude::*;

use super::model::{Term, term_name};
use super::{Category, Dataset, SearchOptions};
use crate::error::require;
use crate::io::text::quote;
use crate::{Error, Result, limits};

/// A feature, or the product of two.
type Factors = (usize, Option<usize>);

/// The terms that vary. A *column* is a term's number, or their count for the target.
pub struct Terms {
    pub data: Dataset,
    factors: Vec<Factors>,
    /// From each column's least value to its greatest.
    pub spans: Vec<f64>,
    pub names: Vec<String>,
    pub dropped: Vec<String>,
}

impl Terms {
    pub fn new(data: &Dataset, options: &SearchOptions) -> Result<Self> {
        let features = data.features.len();
        let count = features + if options.degree == 2 { features * (features + 1) / 2 } else { 0 };
        let most = limits::TERMS;
        require!(count <= most, "{count} terms are over the limit of {most}; choose --features");
        let products = (0..features).flat_map(|i| (i..features).map(move |j| (i, Some(j))));
        // No row has two levels of one category, and an indicator is its own square.
        let origins = data.origins();
        let is_idle =
            |&(i, j): &Factors| origins[i].is_some() && j.is_some_and(|j| origins[j] == origins[i]);
        let all = (0..features).map(|i| (i, None)).chain(products).take(count);
        let all: Vec<Factors> = all.filter(|it| !is_idle(it)).collect();

        let span_of = |&factors: &Factors| match factors {
            // Such a square is a line through the feature's two values.
            (i, Some(j)) if i == j && has_two_values(&data.features[i].values) => 0.0,
            _ => span((0..data.rows()).map(|row| value(data, factors, row))),
        };
        let spans: Vec<f64> = all.par_iter().with_min_len(64).map(span_of).collect();
        let (kept, dropped): (Vec<_>, Vec<_>) =
            all.into_iter().zip(spans).partition(|it| it.1 > 0.0);
        let name = |&(factors, _): &(Factors, f64)| term_name(&factor_names(data, factors));
        let target_span = span(data.target.values.iter().copied());
        Ok(Self {
            data: data.clone(),
            factors: kept.iter().map(|it| it.0).collect(),
            spans: kept.iter().map(|it| it.1).chain([target_span]).collect(),
            names: kept.iter().map(name).collect(),
            dropped: dropped.iter().map(name).collect(),
        })
    }

    /// Two numbers for each term, which say what it is.
    pub fn identities(&self) -> impl Iterator<Item = usize> {
        self.factors.iter().flat_map(|&(first, second)| [first, second.map_or(0, |it| it + 1)])
    }

    pub fn count(&self) -> usize {
        self.factors.len()
    }

    #[inline]
    pub fn value(&self, column: usize, row: usize) -> f64 {
        match self.factors.get(column) {
            Some(&factors) => value(&self.data, factors, row),
            None => self.data.target.values[row],
        }
    }

    pub fn term(&self, column: usize, coefficient: f64) -> Term {
        Term { factors: factor_names(&self.data, self.factors[column]), coefficient }
    }

    /// The terms that a user names, rising. Letter case, and the order of two factors, may differ.
    /// A category stands for all its indicators.
    pub fn find_all(&self, names: &[String]) -> Result<Vec<usize>> {
        let find = |name: &String| {
            let name = name.trim();
            let swapped = name.split_once('*').map(|(a, b)| term_name(&[b.trim(), a.trim()]));
            let is_alike = |other: &String| {
                [Some(name), swapped.as_deref()]
                    .into_iter()
                    .flatten()
                    .any(|it| it.to_lowercase() == other.to_lowercase())
            };
            let exact = self.names.iter().position(|it| it == name);
            exact.or_else(|| self.names.iter().position(is_alike)).ok_or_else(|| {
                let cause = match self.dropped.iter().any(is_alike) {
                    true => {
                        "is dropped, since it is constant or the square of a two-valued feature"
                    }
                    false if name.contains(['*', '^']) => {
                        "is no candidate term; a square or a product needs --degree 2, and a category in it its level, as in a*b=LEVEL"
                    }
                    false => "is not among the features",
                };
                Error::Invalid(format!("--include names {}, which {cause}", quote(name)))
            })
        };
        let spelled_out = |name: &String| {
            let is_it = |it: &&Category| it.column.to_lowercase() == name.trim().to_lowercase();
            match self.data.categories().iter().find(is_it).filter(|_| !self.names.contains(name)) {
                Some(category) => category.names().collect(),
                None => vec![name.clone()],
            }
        };
        let names: Vec<String> = names.iter().flat_map(spelled_out).collect();
        let mut found = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}

#[inline]
fn value(data: &Dataset, (first, second): Factors, row: usize) -> f64 {
    data.features[first].values[row] * second.map_or(1.0, |it| data.features[it].values[row])
}

fn factor_names(data: &Dataset, (first, second): Factors) -> Vec<String> {
    [first].into_iter().chain(second).map(|it| data.features[it].name.clone()).collect()
}

/// It is not above 0 for equal values, or for none.
pub fn span(values: impl Iterator<Item = f64>) -> f64 {
    let widen = |(low, high): (f64, f64), it: f64| (low.min(it), high.max(it));
    let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    high - low
}

fn has_two_values(values: &[f64]) -> bool {
    let mut others = values.iter().filter(|&&it| it != values[0]);
    others.next().is_some_and(|second| others.all(|it| it == second))
}
