//! The workloads of the GMDH field.

use super::uniform;
use crate::Result;
use crate::gmdh::Dataset;

/// 1,000 rows of features that each correlate by a half with the one before. The target is a tenth
/// of the sum of every other one, in noise as large as a feature.
pub fn regression(features: usize) -> Result<Dataset> {
    let noise =
        |stream: u32| (0..1000).map(move |row| 12_f64.sqrt() * (uniform(stream, row) - 0.5));
    let mut columns: Vec<Vec<f64>> = vec![noise(0).collect()];
    for stream in 1..features as u32 {
        let before = columns[columns.len() - 1].iter();
        columns
            .push(before.zip(noise(stream)).map(|(x, e)| x / 2.0 + 0.75_f64.sqrt() * e).collect());
    }
    let signal = |row: usize| 0.1 * columns.iter().step_by(2).map(|it| it[row]).sum::<f64>();
    let target: Vec<f64> = noise(1000).enumerate().map(|(row, e)| signal(row) + e).collect();
    let names: Vec<String> = (0..features).map(|index| format!("x{index}")).collect();
    let named: Vec<_> = names.iter().zip(&columns).map(|(name, it)| (&**name, &**it)).collect();
    Dataset::new(("y", &target), &named)
}
