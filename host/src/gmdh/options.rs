//! What a search looks for.

use crate::error::require;
use crate::{Result, limits};

/// How a model is judged. Lower is better. The first three test it on rows that it was not fitted on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// The squared error on the test rows, of a fit on the others.
    #[default]
    Regularity,
    /// That, plus the same with the two sets swapped.
    SymmetricRegularity,
    /// The squared difference, over all rows, between the fits on the two sets.
    Bias,
    /// The squared error of each row, as predicted by a fit on all the others.
    Press,
    /// Akaike's: n ln(RSS / n) + 2 (k + 1).
    Aic,
    /// Schwarz's: n ln(RSS / n) + (k + 1) ln n.
    Bic,
}

impl Criterion {
    pub(super) fn has_test_rows(self) -> bool {
        matches!(self, Self::Regularity | Self::SymmetricRegularity | Self::Bias)
    }

    pub(super) fn fits_both_sets(self) -> bool {
        matches!(self, Self::SymmetricRegularity | Self::Bias)
    }

    /// What each term adds to a criterion that is a logarithm.
    pub(super) fn penalty(self, rows: usize) -> Option<f64> {
        match self {
            Self::Aic => Some(2.0),
            Self::Bic => Some((rows as f64).ln()),
            _ => None,
        }
    }

    /// The width of the entries that screen for it.
    pub(super) fn width(self) -> usize {
        match self {
            Self::Press | Self::Aic | Self::Bic => 1,
            Self::Regularity => 2,
            Self::SymmetricRegularity => 4,
            Self::Bias => 6,
        }
    }
}

/// Which rows are the test rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Split {
    /// Rows E, 2E, 3E and so on, counting from 1.
    Every(usize),
    /// This share of the rows, at the end.
    Last(f64),
}

/// What a search looks for.
#[derive(Clone, Debug)]
pub struct SearchOptions {
    pub(super) degree: u32,
    pub(super) criterion: Criterion,
    split: Option<Split>,
    pub(super) max_terms: usize,
    pub(super) top: usize,
    pub(super) included: Vec<String>,
    pub(super) prunes: bool,
    pub(super) is_forced: bool,
    /// What multiplies the cost of a screen. Tests raise it, so that a small tree is cut like a large one.
    pub(super) dearness: f64,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            degree: 1,
            criterion: Criterion::default(),
            split: None,
            max_terms: usize::MAX,
            top: 1,
            included: Vec::new(),
            prunes: true,
            is_forced: false,
            dearness: 1.0,
        }
    }
}

impl SearchOptions {
    /// With 1, the default, the terms are the features. With 2 their squares and products join them.
    pub fn degree(self, degree: u32) -> Self {
        Self { degree, ..self }
    }

    /// How a model is judged.
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// The test rows, for a criterion that has any. The default is every third.
    pub fn split(self, split: Split) -> Self {
        Self { split: Some(split), ..self }
    }

    /// The most terms in a model, besides its intercept.
    pub fn max_terms(self, max_terms: usize) -> Self {
        Self { max_terms, ..self }
    }

    /// How many of the best models of any size to keep. The default is 1.
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// Puts a term, such as `age` or `age*dose`, into every model. It counts towards a model's size.
    /// A category's column stands for all its indicators.
    pub fn include(mut self, term: impl Into<String>) -> Self {
        self.included.push(term.into());
        self
    }

    /// Whether to skip subsets that a bound rules out, as by default. It changes no answer.
    pub fn pruning(self, prunes: bool) -> Self {
        Self { prunes, ..self }
    }

    /// Whether to allow a search of more than 2⁵⁰ subsets.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { degree, top, .. } = self;
        let most = limits::TOP_MODELS;
        require!(matches!(degree, 1 | 2), "the degree is {degree}, but must be 1 or 2");
        require!(self.max_terms > 0, "--max-terms must be 1 or more");
        require!((1..=most).contains(top), "--top is {top}, but must be from 1 to {most}");
        require!(
            self.split.is_none() || self.criterion.has_test_rows(),
            "press, aic and bic have no test rows, so they take no --test-every or --test-fraction"
        );
        match self.split {
            Some(Split::Every(step)) => {
                require!(step >= 2, "--test-every is {step}, but must be 2 or more");
            }
            Some(Split::Last(share)) => {
                let is_share = 0.0 < share && share < 1.0;
                require!(is_share, "--test-fraction is {share}, but must be between 0 and 1");
            }
            None => {}
        }
        Ok(())
    }

    /// The rows to fit on, and the test rows.
    pub(super) fn partition(&self, rows: usize) -> [Vec<usize>; 2] {
        let is_test = |row: &usize| match self.split.unwrap_or(Split::Every(3)) {
            _ if !self.criterion.has_test_rows() => false,
            Split::Every(step) => (row + 1).is_multiple_of(step),
            Split::Last(share) => row + (share * rows as f64 + 0.5) as usize >= rows,
        };
        let (test, training) = (0..rows).partition(is_test);
        [training, test]
    }
}
