//! The GMDH workloads, and the study of the paper's even split.

use anyhow::Result;
use ferrowarp::Error;
use ferrowarp::gmdh::{Criterion, Search, SearchOptions};
use ferrowarp::unstable::ranks::{Binomials, Unranked, share};
use ferrowarp::unstable::{GmdhVariants, workloads};
use serde_json::{Map, Value};

use super::record::Shown;
use super::study::{Case, Study};
use super::timing::{Job, Run, Setup};
use super::{Results, Settings};
use crate::plots::{self, Series};
use crate::report::{Report, rounded};

/// The workers that share the subsets: about a large card's multiprocessors.
const WORKERS: u32 = 128;

pub fn workloads() -> Vec<Job> {
    let (every, bic) = (
        SearchOptions::default().pruning(false),
        SearchOptions::default().criterion(Criterion::Bic),
    );
    vec![
        job("gmdh-m24", 24, every.clone(), Some(319.191_540_230)),
        job("gmdh-m30", 30, every.clone(), Some(321.844_977_306)),
        job("gmdh-m36", 36, every, Some(322.557_241_306)),
        job("gmdh-m30-bic", 30, bic.clone(), Some(86.880_736_345_5)),
        job("gmdh-m36-bic", 36, bic.clone(), Some(103.208_913_982)),
        job("gmdh-m40-bic", 40, bic, Some(95.757_237_928)),
    ]
}

/// Every run starts again from the rows. The checksum is the best criterion.
fn job(name: &str, features: usize, options: SearchOptions, checksum: Option<f64>) -> Job {
    let prepare = move |setup: Setup| {
        let mut search = Search::new(setup.device, &workloads::regression(features)?, &options)?;
        search.on_progress(setup.listener);
        Ok(Box::new(move || {
            search.restart();
            let selection = search.run()?.map_err(|reason| Error::Invalid(reason.to_string()))?;
            Ok(selection.best().criterion)
        }) as Run)
    };
    Job { name: name.into(), checksum, prepare: Box::new(prepare) }
}

pub fn balance(settings: &Settings, report: &mut Report) -> Result<Results> {
    let (counted, timed) =
        if settings.quick { (16, &[16, 20, 24][..]) } else { (22, &[20, 24, 28, 32, 36][..]) };
    let case = |&terms: &usize| {
        let job = job(&format!("m{terms}"), terms, SearchOptions::default().pruning(false), None);
        let case = Case::new(job, "every subset", (terms as f64).exp2() - 1.0);
        Case { measures: vec![terms as f64], ..case }
    };
    let study = Study {
        title: "The time to visit every subset, as terms are added",
        input: "1,000 made-up rows; regularity, with no pruning".into(),
        size_unit: "subsets",
        measures: &[("terms", "terms")],
        cases: timed.iter().map(case).collect(),
    };
    let mut results = study.run(settings, report)?;

    let schemes = [
        ("binary_counter", "a binary counter", counter_loads(counted)),
        ("even_split", "the paper's even split", even_loads(counted)),
    ];
    let mut table = vec![["split", "least / mean", "most / mean"].map(String::from).to_vec()];
    let (mut json, mut lines) = (Map::new(), Vec::new());
    for (key, name, loads) in schemes {
        let mean = loads.iter().sum::<u64>() as f64 / loads.len() as f64;
        let shares: Vec<f64> = loads.iter().map(|&it| it as f64 / mean).collect();
        let [least, most] = [f64::min, f64::max].map(|pick| shares.iter().copied().fold(1.0, pick));
        table.push(vec![name.into(), rounded(least, 4), rounded(most, 4)]);
        json.insert(key.into(), Value::from(loads));
        lines
            .push(Series { name: name.into(), points: (1..).map(f64::from).zip(shares).collect() });
    }
    report.set("load_terms", counted);
    report.set("loads", json);
    let title =
        format!("The loads of {WORKERS} workers, when a fit of k of {counted} terms costs k³");
    results.tables.push(Shown::new(&title, table));
    let draw =
        move |file| plots::lines_from_zero(file, &title, ["worker", "load / mean load"], lines);
    Ok(results.with_figure("loads", draw))
}

/// The paper fits each subset from nothing.
fn cost(size: usize) -> u64 {
    (size as u64).pow(3)
}

/// Each worker takes an equal run of the numbers whose bits are the terms.
fn counter_loads(terms: usize) -> Vec<u64> {
    let load =
        |worker| share(1 << terms, WORKERS, worker).map(|it| cost(it.count_ones() as usize)).sum();
    (0..WORKERS).map(load).collect()
}

/// Each worker takes an equal run of each size, and unranks its subsets.
fn even_loads(terms: usize) -> Vec<u64> {
    let binomials = Binomials { table: &Binomials::table(terms, terms + 1), sizes: terms + 1 };
    let of_size = |worker: u32, size: usize| {
        let ranks = share(binomials.choose(terms, size), WORKERS, worker);
        ranks.map(|rank| cost(Unranked::new(binomials, terms, size, rank).count())).sum::<u64>()
    };
    (0..WORKERS).map(|worker| (1..=terms).map(|size| of_size(worker, size)).sum()).collect()
}
