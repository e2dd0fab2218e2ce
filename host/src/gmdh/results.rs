//! What a search finds.

use super::Model;

/// A subset of the terms, with its criterion.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// Its value under the search's criterion.
    pub criterion: f64,
    /// Its equation, fitted again on all rows.
    pub model: Model,
    /// That equation's residual sum of squares.
    pub rss: f64,
    /// 1 less that sum, over the sum about the target's mean.
    pub r_squared: f64,
    /// The same with each sum divided by its degrees of freedom.
    pub adjusted_r_squared: f64,
    /// Of each term's coefficient, as if the terms had been chosen before the data was seen. They were
    /// not, so these are too small.
    pub standard_errors: Vec<f64>,
    /// The same for the intercept.
    pub intercept_standard_error: f64,
}

/// The best models of a search.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// The best of any size, best first. There is at least one.
    pub top: Vec<Fit>,
    /// The best of each size, rising. A size whose subsets are all collinear is left out.
    pub by_size: Vec<Fit>,
    /// Whether the search had ended. If not, these are only the best so far.
    pub is_proven: bool,
    /// The subsets whose value was worked out, which leaves out those that a bound ruled out.
    pub models_visited: u64,
}

impl Selection {
    /// The best of all.
    pub fn best(&self) -> &Fit {
        &self.top[0]
    }
}

/// Why sound data has no model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoModel {
    /// A set to fit on has fewer than three rows, or there is no test row.
    #[error("there are too few rows")]
    TooFewRows,
    /// The target has one value.
    #[error("the target is constant")]
    ConstantTarget,
    /// There is no candidate term, or every subset is refused.
    #[error("no subset of the terms can be fitted")]
    NoSubset,
}
