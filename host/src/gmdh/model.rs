//! A fitted equation, and applying it.

use super::Category;
use crate::error::require;
use crate::{Error, Result};

/// An intercept plus some terms, in the data's own units.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// The name of what it predicts.
    pub target: String,
    /// The prediction where every term is 0.
    pub intercept: f64,
    /// In the order of the candidates.
    pub terms: Vec<Term>,
    /// The categories whose indicators are among the terms' factors.
    pub categories: Vec<Category>,
}

/// A coefficient times some features.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// The features' names. A square has its factor twice.
    pub factors: Vec<String>,
    /// What multiplies their product.
    pub coefficient: f64,
}

impl Term {
    /// Such as `a`, `a^2` or `a*b`.
    pub fn name(&self) -> String {
        term_name(&self.factors)
    }
}

pub(super) fn term_name(factors: &[impl AsRef<str>]) -> String {
    match factors.iter().map(AsRef::as_ref).collect::<Vec<_>>()[..] {
        [first, second] if first == second => format!("{first}^2"),
        ref all => all.join("*"),
    }
}

impl Model {
    /// A prediction for each row of some named columns of one length. A NaN that is needed gives NaN.
    /// A category comes as its indicators, as from [`Dataset::features`](super::Dataset::features).
    pub fn predict(&self, columns: &[(&str, &[f64])]) -> Result<Vec<f64>> {
        let rows = columns.first().map_or(0, |it| it.1.len());
        require!(columns.iter().all(|it| it.1.len() == rows), "the columns differ in length");
        let places = self.places(|name| {
            let place = columns.iter().position(|it| it.0 == name);
            place.ok_or_else(|| Error::Invalid(format!("the model needs a column called {name:?}")))
        })?;
        (0..rows).map(|row| self.evaluate(&places, |column| Ok(columns[column].1[row]))).collect()
    }

    /// Where each factor of each term is.
    pub(super) fn places<P>(&self, find: impl Fn(&str) -> Result<P>) -> Result<Vec<Vec<P>>> {
        self.terms.iter().map(|term| term.factors.iter().map(|it| find(it)).collect()).collect()
    }

    pub(super) fn evaluate<P: Copy>(
        &self,
        places: &[Vec<P>],
        cell: impl Fn(P) -> Result<f64>,
    ) -> Result<f64> {
        self.terms.iter().zip(places).try_fold(self.intercept, |sum, (term, factors)| {
            let product: f64 = factors.iter().map(|&it| cell(it)).product::<Result<_>>()?;
            Ok(term.coefficient.mul_add(product, sum))
        })
    }
}
