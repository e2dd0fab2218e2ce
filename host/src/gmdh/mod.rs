//! The best regression among all subsets of some terms: combinatorial GMDH, solved exactly.
//!
//! A [`Search`] of a [`Dataset`] gives a [`Selection`]: the best [`Model`] under a [`Criterion`],
//! and the best of each size. A model can be saved, and applied to new rows.
//!
//! ```
//! use ferrowarp::Device;
//! use ferrowarp::gmdh::{Criterion, Dataset, SearchOptions, Search};
//!
//! let a: Vec<f64> = (0..30).map(f64::from).collect();
//! let b: Vec<f64> = a.iter().map(|a| a.sin()).collect();
//! let y: Vec<f64> = a.iter().zip(&b).map(|(a, b)| 5.0 + 2.0 * a * b).collect();
//! let data = Dataset::new(("y", &y), &[("a", &a), ("b", &b)])?;
//!
//! let options = SearchOptions::default().degree(2).criterion(Criterion::Bic);
//! let selection = Search::new(&Device::auto(), &data, &options)?.run()??;
//! let model = &selection.best().model;
//! assert_eq!(model.terms[0].name(), "a*b");
//! assert!((model.predict(&[("a", &[3.0]), ("b", &[0.5])])?[0] - 8.0).abs() < 1e-9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod board;
mod categories;
mod dataset;
mod holdout;
mod model;
mod model_file;
mod options;
mod predictions;
mod problem;
mod read;
mod results;
mod rows;
mod score;
mod screen;
mod search;
mod terms;
#[cfg(test)]
mod tests;

pub use categories::Category;
pub use dataset::Dataset;
pub use holdout::{HeldOut, Holdout};
pub use model::{Model, Term};
pub use options::{Criterion, SearchOptions, Split};
pub use predictions::{Accuracy, Predictions};
pub use read::Columns;
pub use results::{Fit, NoModel, Selection};
pub use search::Search;
