//! `C⁻¹`, as the products of the rows of `L⁻ᵀ`.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::global::{GROUP, System};
use super::strips::{self, Column, ROWS, Strip};
use crate::Result;
use crate::device::require_host_bytes;
use crate::progress::Meter;

/// Its strips, each as far as the diagonal.
pub struct Inverse(Vec<Strip>);

impl Inverse {
    pub fn new(system: &System, meter: &Meter) -> Result<Self> {
        let count = system.solution.sources.len();
        require_host_bytes("a map of variances", 2.0 * super::system_bytes(count) as f64)?;
        let strips = count.div_ceil(ROWS);
        let groups = (0..strips).into_par_iter().step_by(GROUP).with_max_len(1);
        let group = |first| meter.advance(0).map(|()| system.whitened_identity(first));
        let upper: Vec<Strip> =
            groups.map(group).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

        let strip = |index: usize| {
            let mut strip = Strip::with_capacity((index + 1) * ROWS);
            dispatch!(Level::new(), _ => {
                // All end at the last column, and this one starts last.
                let own = &upper[index];
                for other in &upper[..=index] {
                    let other = &other[other.len() - own.len()..];
                    let products = strips::less_products([Column::default(); ROWS], own, other);
                    strip.extend(products.iter().map(|it| it.times(-1.0)));
                }
            });
            meter.advance(0).map(|()| strip)
        };
        (0..strips).into_par_iter().with_max_len(1).map(strip).collect::<Result<_>>().map(Self)
    }

    #[inline(always)]
    pub fn item(&self, a: usize, b: usize) -> f64 {
        let (row, column) = (a.max(b), a.min(b));
        self.0[row / ROWS][column].0[row % ROWS]
    }
}
