//! How many subsets there are.

use crate::device::require_host_bytes;
use crate::error::require;
use crate::{Result, limits};

/// Sums of binomials. They are exact up to 2⁵³, and a forced search may pass any integer type.
pub struct Counts {
    sums: Vec<f64>,
    sizes: usize,
}

impl Counts {
    pub fn new(terms: usize, most_terms: usize) -> Result<Self> {
        let sizes = most_terms + 1;
        require_host_bytes("counting the subsets", (8 * (terms + 1) * sizes) as f64)?;
        let mut sums = vec![0.0; (terms + 1) * sizes];
        for at in (sizes..sums.len()).filter(|at| at % sizes > 0) {
            sums[at] = sums[at - sizes] + sums[at - sizes - 1] + 1.0;
        }
        Ok(Self { sums, sizes })
    }

    /// The subsets of 1 to `most_terms` out of `terms`.
    pub fn within(&self, terms: usize, most_terms: usize) -> f64 {
        self.sums[terms * self.sizes + most_terms]
    }

    /// Refuses more subsets than the limit. Each has `included` terms besides.
    pub fn require_few(terms: usize, most_terms: usize, included: usize) -> Result<()> {
        let too_many = limits::SUBSETS.log2() as usize + 1;
        let counts = Self::new(terms, most_terms.min(too_many))?;
        let fitting = (0..counts.sizes).rfind(|&it| counts.within(terms, it) <= limits::SUBSETS);
        let fitting = fitting.unwrap_or(0);
        require!(
            fitting == most_terms,
            "{} terms have more than 2^50 subsets; give --max-terms {} or less, choose --features, \
             or give --force",
            terms + included,
            fitting + included
        );
        Ok(())
    }
}
