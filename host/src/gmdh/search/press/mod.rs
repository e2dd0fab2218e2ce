//! PRESS needs the rows, so the tree bounds it by the RSS, and [`Rows`] narrow its hits down.
//!
//! PRESS ≥ RSS + 2 Σ h e², for a subset's leverages h and residuals e. Those residuals differ from
//! the ones of all terms together, f, by a vector whose squared length is the gap between their RSS.
//! And Σ h f² is at least the sum of the k + 1 least eigenvalues of Qᵀ diag(f²) Q, where Q is a basis
//! of all terms and the intercept (Ky Fan). With many rows, that leaves few subsets in doubt.

mod rows;

use nalgebra::{DMatrix, DVector};

pub use self::rows::Rows;
use crate::gmdh::problem::Problem;
use crate::gmdh::terms::Terms;

/// With fewer rows than this for each term, the eigenvalues say too little.
const ROWS_A_TERM: usize = 10;
/// The share of the bound that is left after rounding.
const TRUSTED_SHARE: f64 = 0.999;

pub struct Press {
    /// Every column, centred.
    columns: DMatrix<f64>,
    /// Σ h f² is at least this, for each size from 0. It is empty if that is not known.
    least_sums: Vec<f64>,
    least_rss: f64,
    /// No subset gives a row more.
    most_leverage: f64,
}

impl Press {
    pub fn new(terms: &Terms, problem: &Problem) -> Self {
        let (set, rows, count) = (&problem.sets[0], problem.rows(), terms.count());
        let values = (0..=count).flat_map(|column| set.centered(terms, column, &set.rows));
        let columns = DMatrix::from_iterator(rows, count + 1, values);
        let mut press =
            Self { columns, least_sums: Vec::new(), least_rss: 0.0, most_leverage: 1.0 };
        if rows >= ROWS_A_TERM * count {
            press.find_least_sums(problem.floor);
        }
        press
    }

    fn find_least_sums(&mut self, floor: f64) {
        let count = self.columns.ncols() - 1;
        let mut basis = self.columns.columns(0, count).into_owned().insert_column(0, 1.0).qr().q();
        let target = self.columns.column(count);
        let residuals: DVector<f64> = target - &basis * basis.tr_mul(&target);
        self.least_rss = residuals.norm_squared();
        self.most_leverage = basis.row_iter().map(|it| it.norm_squared()).fold(0.0, f64::max);
        basis.column_iter_mut().for_each(|mut column| column.component_mul_assign(&residuals));
        // The residuals of a fit that is nearly exact have too few digits.
        if self.least_rss > 1e8 * floor
            && let Some(eigen) =
                basis.tr_mul(&basis).try_symmetric_eigen(f64::EPSILON, 1000 * count)
        {
            let mut values = eigen.eigenvalues.as_slice().to_vec();
            values.sort_unstable_by(f64::total_cmp);
            let add = |sum: &mut f64, value: &f64| {
                *sum += value.max(0.0) * TRUSTED_SHARE;
                Some(*sum)
            };
            self.least_sums = values.iter().scan(0.0, add).collect();
        }
    }

    /// Whether some subset may be refused for a row's leverage.
    pub fn may_refuse(&self) -> bool {
        self.most_leverage > TRUSTED_SHARE
    }

    /// The most RSS that a subset of a size can have, if its PRESS is within a limit.
    pub fn rss_limit(&self, size: usize, limit: f64) -> f64 {
        let Some(least_sum) = self.least_sums.get(size) else { return limit };
        // Each limit on the RSS bounds the gap, which gives a closer limit.
        (0..3).fold(limit, |most_rss, _| {
            let shift = (self.most_leverage * (most_rss - self.least_rss).max(0.0)).sqrt();
            (limit - 2.0 * (least_sum.sqrt() - shift).max(0.0).powi(2)).max(0.0)
        })
    }
}
