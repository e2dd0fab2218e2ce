//! Binning pairs. The rate counts those within the cutoff.

use criterion::Throughput;
use ferrowarp::maps::{VariogramOptions, Variography};
use ferrowarp::unstable::workloads::{BIG100K, GEO1300};
use ferrowarp::{Device, Result};

use super::{Group, measure};

pub fn run(group: &mut Group, device: &Device) -> Result<()> {
    for (name, workload) in [("planar", BIG100K), ("lon-lat", GEO1300)] {
        let solver = |device: &Device, sample_count| {
            let mut workload = workload;
            workload.sample_count = sample_count;
            Variography::new(device, &workload.samples()?, VariogramOptions::default())
        };
        let on_gpu = solver(device, 1)?.device().gpu_name().is_some();
        let count = if on_gpu { 100_000 } else { 20_000 };
        let mut variography = solver(device, count)?;
        let (got, want) =
            (variography.variogram()?.lags, solver(&Device::cpu(), count)?.variogram()?.lags);
        let agree = got
            .iter()
            .zip(&want)
            .all(|(a, b)| a.pairs == b.pairs && (a.gamma / b.gamma - 1.0).abs() <= 1e-9);
        assert!(agree && got.len() == want.len(), "{name} is wrong");
        group.throughput(Throughput::Elements(got.iter().map(|lag| lag.pairs).sum()));
        measure(group, name, &mut variography, &["bin_pairs"], |it| it.variogram().map(drop))?;
    }
    Ok(())
}
