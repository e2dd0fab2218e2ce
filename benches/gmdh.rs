//! The GMDH field's kernels, run by the real search. On a GPU they are timed by its own clock.

mod harness;

use criterion::Throughput;
use ferrowarp::gmdh::{Criterion, Search, SearchOptions};
use ferrowarp::unstable::{GmdhVariants, workloads};
use ferrowarp::{Device, Result};

use harness::{Group, measure};

const CRITERIA: [(&str, Criterion); 4] = [
    ("residual", Criterion::Bic),
    ("regularity", Criterion::Regularity),
    ("symmetric", Criterion::SymmetricRegularity),
    ("bias", Criterion::Bias),
];

fn main() -> Result<()> {
    harness::run(&[
        ("gmdh-every-of-28", |group, device| screens(group, device, 28, 28)),
        ("gmdh-4-of-200", |group, device| screens(group, device, 200, 4)),
    ])
}

/// The rate is that of subsets, with none pruned.
fn screens(group: &mut Group, device: &Device, features: usize, max_terms: usize) -> Result<()> {
    let data = workloads::regression(features)?;
    for (name, criterion) in CRITERIA {
        let options = SearchOptions::default().criterion(criterion).max_terms(max_terms);
        let want = Search::new(&Device::cpu(), &data, &options)?.run()?.map(|it| it.by_size);
        let mut search = Search::new(device, &data, &options.pruning(false))?;
        assert!(want.is_ok() && search.run()?.map(|it| it.by_size) == want);
        group.throughput(Throughput::Elements(search.subsets() as u64));
        measure(group, name, &mut search, &["screen"], |it| {
            it.restart();
            it.run().map(drop)
        })?;
    }
    Ok(())
}
