//! From kriged logarithms back to the samples' unit.

use rayon::prelude::*;

use crate::Result;
use crate::maps::MapSummary;
use crate::maps::job::Sink;
use crate::maps::results::Tally;

/// The estimate whose mean is that of the values. `shifted` is the kriged
/// logarithm plus its Lagrange term.
pub fn back_transform(shifted: f64, variance: f64) -> f64 {
    Some(libm::exp(shifted + variance / 2.0)).filter(|it| it.is_finite()).unwrap_or(f64::NAN)
}

/// Takes a job's two layers from `run` to a sink, which gets the first `layers` of them.
pub fn restore(
    layers: usize,
    mut sink: Option<Sink>,
    run: impl FnOnce(Sink) -> Result<Vec<MapSummary>>,
) -> Result<Vec<MapSummary>> {
    let mut tallies = vec![Tally::default(); layers];
    run(&mut |slabs| {
        let mut slabs = slabs.to_vec();
        let [values, variances] = &mut slabs[..] else {
            unreachable!("the variances are always worked out")
        };
        (values.par_iter_mut().zip(variances).with_min_len(1 << 12))
            .for_each(|(it, variance)| *it = back_transform(*it, *variance));
        tallies.iter_mut().zip(&slabs).for_each(|(tally, slab)| tally.add(slab));
        sink.as_mut().map_or(Ok(()), |sink| sink(&slabs[..layers]))
    })?;
    Ok(tallies.iter().map(Tally::summary).collect())
}
