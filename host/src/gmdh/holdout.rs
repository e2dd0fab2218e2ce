//! Rows that are kept from a search, to judge what it finds.

use ferrowarp_kernels::random::fraction_at;

use super::dataset::{Column, expand};
use super::{Accuracy, Dataset, Model};
use crate::Result;
use crate::error::require;

/// Which rows to keep from a search. A share is rounded to the nearest count of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Holdout {
    /// This share, at the end.
    Last(f64),
    /// Any of the rows, with equal chances.
    Random {
        /// How many, as a share of all.
        share: f64,
        /// One seed picks the same rows everywhere.
        seed: u64,
    },
}

/// The rows that [`Dataset::hold_out`] set aside.
#[derive(Clone, Debug)]
pub struct HeldOut {
    target: Column,
    features: Vec<Column>,
}

impl Dataset {
    /// The rows to search on, and the others. Both keep their order. Categories have only the levels
    /// of the first.
    pub fn hold_out(&self, holdout: Holdout) -> Result<(Self, HeldOut)> {
        let (Holdout::Last(share) | Holdout::Random { share, .. }) = holdout;
        require!(0.0 < share && share < 1.0, "--holdout is {share}, but must be between 0 and 1");
        let (rows, count) = (self.rows(), (share * self.rows() as f64).round() as usize);
        require!(
            rows == 0 || count > 0 && count + 3 <= rows,
            "--holdout {share} takes {count} of the {rows} rows, but needs one, and must leave three"
        );
        let mut order: Vec<usize> = (0..rows).collect();
        if let Holdout::Random { seed, .. } = holdout {
            order.sort_by_cached_key(|&row| fraction_at(seed, row as u64).to_bits());
        }
        let (kept, held) = order.split_at_mut(rows - count);
        kept.sort_unstable();
        held.sort_unstable();

        let kept = Self::of_rows(&self.inputs, kept, self.left_out.clone())?;
        let held: Vec<_> = self.inputs.iter().map(|it| it.select(held)).collect();
        let features = expand(&held[1..], kept.categories());
        Ok((kept, HeldOut { target: held[0].column.clone(), features }))
    }
}

impl HeldOut {
    /// How many there are.
    pub fn rows(&self) -> usize {
        self.target.values.len()
    }

    /// How well a model predicts them. It skips a row with a level that it needs and has not seen.
    pub fn accuracy(&self, model: &Model) -> Result<Accuracy> {
        let features: Vec<_> = self.features.iter().map(|it| (&*it.name, &*it.values)).collect();
        Ok(Accuracy::of(&self.target.values, &model.predict(&features)?))
    }
}
