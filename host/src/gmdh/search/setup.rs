//! A question that has been checked, with the terms and the sizes that it allows.

use std::sync::Arc;

use ferrowarp_kernels::gmdh::recurrence::entries;

use super::counts::Counts;
use crate::Result;
use crate::device::require_host_bytes;
use crate::error::require;
use crate::gmdh::terms::Terms;
use crate::gmdh::{Criterion, Dataset, NoModel, SearchOptions};

/// A checked question.
pub struct Setup {
    pub terms: Arc<Terms>,
    pub options: SearchOptions,
    pub included: Vec<usize>,
    pub test_rows: usize,
    /// The most terms in a model, with those that are included.
    pub most_terms: usize,
    pub subsets: f64,
    /// What shows before any subset is tried.
    pub no_model: Option<NoModel>,
}

impl Setup {
    pub fn new(data: &Dataset, options: &SearchOptions) -> Result<Self> {
        options.check()?;
        let (terms, criterion) = (Terms::new(data, options)?, options.criterion);
        let [training, test_rows] = options.partition(data.rows()).map(|it| it.len());
        let fewest_rows =
            if criterion.fits_both_sets() { training.min(test_rows) } else { training };
        let no_model = match terms.count() {
            _ if fewest_rows < 3 || criterion.has_test_rows() && test_rows == 0 => {
                Some(NoModel::TooFewRows)
            }
            count if terms.spans[count] == 0.0 => Some(NoModel::ConstantTarget),
            0 => Some(NoModel::NoSubset),
            _ => None,
        };
        let most_terms = options.max_terms.min(terms.count()).min(fewest_rows.saturating_sub(2));
        let (terms, options) = (Arc::new(terms), options.clone());
        let mut setup = Self {
            terms,
            options,
            included: Vec::new(),
            test_rows,
            most_terms,
            subsets: 0.0,
            no_model,
        };
        if no_model.is_none() {
            setup.count_subsets()?;
        }
        Ok(setup)
    }

    /// Also refuses a search that is too large.
    pub fn count_subsets(&mut self) -> Result<()> {
        self.included = self.terms.find_all(&self.options.included)?;
        let (included, count, most_terms) =
            (self.included.len(), self.terms.count(), self.most_terms);
        require!(
            included <= most_terms,
            "--include names {included} terms, but --max-terms and the rows allow only {most_terms}"
        );
        let (free, room) = (count - included, most_terms - included);
        if !self.options.is_forced {
            Counts::require_few(free, room, included)?;
        }
        self.subsets = Counts::new(free, room)?.within(free, room) + f64::from(included > 0);
        let triangles = 16 * count * count.min(self.terms.data.rows());
        // PRESS keeps every column, and works on copies.
        let columns = if self.options.criterion == Criterion::Press {
            4 * count * self.terms.data.rows()
        } else {
            0
        };
        let numbers = triangles + columns + 4 * self.task_numbers();
        require_host_bytes(&format!("a search of {count} terms"), 8.0 * numbers as f64)
    }

    /// The numbers in the largest task.
    pub fn task_numbers(&self) -> usize {
        let has_pairs = self.most_terms - self.included.len() > 1;
        if has_pairs { self.options.criterion.width() * entries(self.terms.count()) } else { 0 }
    }
}
