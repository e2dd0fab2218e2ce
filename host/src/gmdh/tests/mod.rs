//! Searches against the oracle, on data that is hard in several ways.

mod files;
mod oracle;

use std::ops::ControlFlow;

use self::oracle::{Table, all_subsets};
use super::*;
use crate::cluster::testing::assert_same_on_ranks;
use crate::io::OutputFile;
use crate::testing::{Random, on_every_device};
use crate::{Device, Error};

on_every_device!(
    ranks_change_nothing,
    whole_trees_agree_with_the_oracle,
    wide_tables_agree_with_the_oracle,
    a_larger_tree_is_the_same_as_on_the_cpu,
    a_cancelled_search_goes_on_from_its_checkpoint,
);

const CRITERIA: [Criterion; 6] = [
    Criterion::Regularity,
    Criterion::SymmetricRegularity,
    Criterion::Bias,
    Criterion::Press,
    Criterion::Aic,
    Criterion::Bic,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Weak,
    /// Offsets and units from 1e-12 to 1e12.
    BadlyScaled,
    /// Pairs that differ in their fourth digit, which is where the signal is.
    Twins,
    /// Powers of one variable, so that the larger subsets are refused.
    Powers,
    /// Copies, sums, a column that is constant where it is fitted, and one that marks a single row.
    Dependent,
    /// Twins in the rows to fit on, which part in the test rows.
    Parting,
    NearlyExact,
    Exact,
}

const KINDS: [Kind; 8] = {
    use Kind::*;
    [Weak, BadlyScaled, Twins, Powers, Dependent, Parting, NearlyExact, Exact]
};

fn make_table(kind: Kind, rows: usize, terms: usize, seed: u64) -> Table {
    let mut random = Random::new(seed);
    let mut columns: Vec<Vec<f64>> = Vec::new();
    for term in 0..terms {
        let mut value = |row: usize| {
            let (noise, back) = (random.between(-1.0, 1.0), |by: usize| columns[term - by][row]);
            match (kind, term % 4) {
                _ if term == 0 => noise,
                (Kind::Twins, 1 | 3) => back(1) + 1e-4 * noise,
                (Kind::Powers, _) => (columns[0][row] + 3.0).powi(term as i32 + 1),
                (Kind::Dependent, _) if term == 4 => f64::from(row == 3),
                (Kind::Dependent, _) if term == 5 => f64::from(row % 3 == 2) * noise,
                (Kind::Dependent, 2) => 32.0 + 1.8 * back(1),
                (Kind::Dependent, 3) => back(2) + back(3),
                (Kind::Parting, 1) => back(1) + noise * if row % 3 == 2 { 1.0 } else { 1e-4 },
                _ => 0.6 * back(1) + noise,
            }
        };
        let column = (0..rows).map(&mut value).collect();
        columns.push(column);
    }
    let mut target = |row: usize| {
        let (noise, x) = (random.between(-1.0, 1.0), |term: usize| columns[term % terms][row]);
        let signal = x(1) - 0.5 * x(3) + 0.3 * x(6);
        match kind {
            Kind::Twins => 1e4 * (x(0) - x(1)) + x(6) + 0.01 * noise,
            Kind::Powers => (3.0 * x(0)).sin() + 0.01 * noise,
            Kind::NearlyExact => signal + 1e-7 * noise,
            Kind::Exact => signal,
            _ => 0.5 * signal + noise,
        }
    };
    let target = (0..rows).map(&mut target).collect();
    for column in columns.iter_mut().filter(|_| kind == Kind::BadlyScaled) {
        let (unit, offset) = (random.pick(&[1e-12, 1.0, 1e12]), random.pick(&[0.0, 1e3, 1e11]));
        column.iter_mut().for_each(|it| *it = (*it + offset) * unit);
    }
    Table { columns, target }
}

fn dataset(table: &Table) -> Dataset {
    let names: Vec<String> = (0..table.columns.len()).map(|it| it.to_string()).collect();
    let features: Vec<_> =
        names.iter().zip(&table.columns).map(|(name, it)| (&**name, &**it)).collect();
    Dataset::new(("y", &table.target), &features).unwrap()
}

fn select(device: &Device, table: &Table, options: &SearchOptions) -> Selection {
    Search::new(device, &dataset(table), options).unwrap().run().unwrap().unwrap()
}

fn terms_of(fit: &Fit) -> Vec<usize> {
    fit.model.terms.iter().map(|it| it.name().parse().unwrap()).collect()
}

/// Checks every size and rank, with pruning and without.
#[track_caller]
fn check(device: &Device, table: &Table, options: SearchOptions, label: &str) {
    let included: Vec<usize> = options.included.iter().map(|it| it.parse().unwrap()).collect();
    let mut want = all_subsets(table, options.criterion, options.max_terms, &included);
    want.sort_by(|a, b| {
        a.criterion
            .total_cmp(&b.criterion)
            .then((a.terms.len(), &a.terms).cmp(&(b.terms.len(), &b.terms)))
    });
    let got = Search::new(device, &dataset(table), &options).unwrap().run().unwrap();
    let Ok(got) = got else { return assert!(want.is_empty(), "{label}") };
    let unpruned = select(device, table, &options.clone().pruning(false));
    assert_eq!((&got.top, &got.by_size), (&unpruned.top, &unpruned.by_size), "{label}");

    let found: Vec<_> = got.top.iter().chain(&got.by_size).map(terms_of).collect();
    want.retain(|it| !it.is_borderline || found.contains(&it.terms));
    let is_logarithm = matches!(options.criterion, Criterion::Aic | Criterion::Bic);
    let is_close = |a: f64, b: f64| {
        (a - b).abs() <= 1e-5 * if is_logarithm { table.target.len() as f64 } else { b }
    };
    let agree = |fit: &Fit, best: &oracle::Subset| {
        let own = want.iter().find(|it| it.terms == terms_of(fit)).expect(label);
        // Where the oracle has an exact tie, as between exact fits, the earliest has to win.
        let is_exact_tie = own.criterion == best.criterion && fit.rss < 1e-20;
        assert!(
            is_close(fit.criterion, own.criterion)
                && is_close(own.criterion, best.criterion)
                && (own.terms == best.terms || !is_exact_tie),
            "{label}: {:?} at {} for {:?} at {}",
            own.terms,
            fit.criterion,
            best.terms,
            best.criterion
        );
    };
    let of_size = |size| want.iter().find(|it| it.terms.len() == size);
    let by_size: Vec<_> = (1..=table.columns.len()).filter_map(of_size).collect();
    assert_eq!(
        (got.by_size.len(), got.top.len()),
        (by_size.len(), options.top.min(want.len())),
        "{label}"
    );
    got.by_size
        .iter()
        .zip(by_size)
        .chain(got.top.iter().zip(&want))
        .for_each(|(fit, best)| agree(fit, best));
}

#[test]
fn small_trees_agree_with_the_oracle_however_they_are_cut() {
    let cases = KINDS.into_iter().flat_map(|kind| CRITERIA.map(|criterion| (kind, criterion)));
    for (seed, (kind, criterion)) in (0..240).zip(cases.cycle()) {
        let mut random = Random::new(seed);
        let table =
            make_table(kind, random.pick(&[11, 20, 45, 110]), random.pick(&[7, 9, 10]), seed);
        let mut options =
            SearchOptions::default().criterion(criterion).top(random.pick(&[1, 1, 4, 40]));
        options = options.max_terms(random.pick(&[2, 4, 6, 99, 99, 99]));
        options.dearness = random.pick(&[1.0, 30.0, 300.0]);
        if random.below(4) == 0 {
            options = options.include(random.below(7).to_string());
        }
        check(&Device::cpu(), &table, options, &format!("seed {seed}, {kind:?}, {criterion:?}"));
    }
}

/// These are the least sizes that the kernels take.
fn whole_trees_agree_with_the_oracle(device: &Device) {
    for (criterion, kind, rows, terms) in [
        (Criterion::Bic, Kind::Twins, 20, 16),
        (Criterion::Regularity, Kind::Weak, 28, 16),
        (Criterion::SymmetricRegularity, Kind::Parting, 48, 14),
        (Criterion::Bias, Kind::BadlyScaled, 45, 14),
    ] {
        let options = SearchOptions::default().criterion(criterion).top(3);
        check(device, &make_table(kind, rows, terms, 1), options, &format!("{criterion:?}"));
    }
}

fn wide_tables_agree_with_the_oracle(device: &Device) {
    let shapes = [
        (Kind::Weak, 19, 5),
        (Kind::Twins, 23, 4),
        (Kind::Dependent, 37, 3),
        (Kind::Exact, 131, 2),
    ];
    for (seed, criterion) in (0..).zip(CRITERIA) {
        for (kind, terms, max_terms) in shapes.into_iter().cycle().skip(seed as usize).take(2) {
            let mut options =
                SearchOptions::default().criterion(criterion).max_terms(max_terms).top(5);
            options.dearness = if terms > 100 { 1e3 } else { 2.0 };
            check(
                device,
                &make_table(kind, 21, terms, seed),
                options,
                &format!("{kind:?}, {criterion:?}"),
            );
        }
    }
}

fn a_larger_tree_is_the_same_as_on_the_cpu(device: &Device) {
    let kinds =
        [Kind::NearlyExact, Kind::Dependent, Kind::Weak, Kind::Weak, Kind::Exact, Kind::Weak];
    for (criterion, kind) in CRITERIA.into_iter().zip(kinds) {
        let (table, options) =
            (make_table(kind, 200, 18, 2), SearchOptions::default().criterion(criterion).top(20));
        let (got, want) = (
            select(device, &table, &options.clone().pruning(false)),
            select(&Device::cpu(), &table, &options),
        );
        assert_eq!((got.top, got.by_size), (want.top, want.by_size), "{criterion:?}");
        if kind == Kind::Weak {
            assert_eq!(got.models_visited, (1 << 18) - 1);
            assert!(criterion == Criterion::Bias || want.models_visited < got.models_visited / 2);
        }
    }
}

fn ranks_change_nothing(device: &Device) {
    let data = dataset(&make_table(Kind::Weak, 90, 15, 3));
    for (criterion, prunes) in
        [(Criterion::Regularity, false), (Criterion::Bic, true), (Criterion::Press, true)]
    {
        let mut options = SearchOptions::default().criterion(criterion).top(4).pruning(prunes);
        options.dearness = 300.0;
        assert_same_on_ranks(device, |device| Search::new(device, &data, &options)?.run());
    }
}

fn a_cancelled_search_goes_on_from_its_checkpoint(device: &Device) {
    let (table, folder) = (make_table(Kind::Weak, 90, 19, 3), tempfile::tempdir().unwrap());
    let mut options = SearchOptions::default().top(4).include("2").pruning(false);
    options.dearness = 2000.0;
    let want = select(&Device::cpu(), &table, &options);

    let (path, mut stops) = (folder.path().join("search.json"), 0);
    let got = loop {
        let mut search = Search::new(device, &dataset(&table), &options).unwrap();
        search.on_progress(|_| ControlFlow::Break(()));
        if stops > 0 {
            search.resume(&path).unwrap();
        }
        let outcome = search.run();
        let so_far = search.selection().unwrap();
        if so_far.is_proven {
            break so_far;
        }
        assert!(matches!(outcome, Err(Error::Cancelled)));
        search.save(OutputFile::create(&path).unwrap()).unwrap();
        stops += 1;
    };
    assert!(stops > 0 && got == want && got.models_visited == 1 << 18, "{stops} stops");

    let mut other = Search::new(device, &dataset(&table), &options.top(5)).unwrap();
    assert!(other.resume(&path).unwrap_err().to_string().contains("other data or options"));
}

#[test]
fn the_count_of_threads_changes_nothing() {
    let table = make_table(Kind::Weak, 90, 21, 4);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| select(&Device::cpu(), &table, &SearchOptions::default().top(3)))
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn exact_fits_do_not_flood_a_large_search() {
    let got = select(
        &Device::cpu(),
        &make_table(Kind::Exact, 150, 48, 5),
        &SearchOptions::default().top(3),
    );
    let top: Vec<_> = got.top.iter().map(terms_of).collect();
    assert_eq!(top, [vec![1, 3, 6], vec![0, 1, 3, 6], vec![1, 2, 3, 6]]);
    assert!(got.by_size[6..].iter().all(|it| terms_of(it).into_iter().eq(0..it.model.terms.len())));
    assert!(got.models_visited < 10_000_000);
}

#[test]
fn press_cuts_off_a_term_that_marks_one_row() {
    let (mut table, press) =
        (make_table(Kind::Weak, 300, 22, 7), SearchOptions::default().criterion(Criterion::Press));
    table.target[3] += 20.0;
    let without = select(&Device::cpu(), &table, &press);
    table.columns.push((0..300).map(|row| f64::from(row == 3)).collect());
    let with = select(&Device::cpu(), &table, &press);
    let subsets = |it: &Selection| it.by_size.iter().map(terms_of).collect::<Vec<_>>();
    assert_eq!(subsets(&with), subsets(&without));
    // Half of all subsets have the term, and RSS rules out few of those.
    assert!(with.models_visited <= 1 << 22, "{}", with.models_visited);

    let mut forced = Search::new(&Device::cpu(), &dataset(&table), &press.include("22")).unwrap();
    assert!(forced.run_for(std::time::Duration::ZERO).unwrap() && forced.selection().is_err());
}

#[test]
fn a_refit_uses_all_rows_in_their_own_units() {
    let table = make_table(Kind::Weak, 700, 5, 6);
    let data = dataset(&table);
    for fit in
        select(&Device::cpu(), &table, &SearchOptions::default().split(Split::Last(0.4))).by_size
    {
        let predictions = fit.model.predict(&data.features()).unwrap();
        let errors: Vec<f64> = table.target.iter().zip(predictions).map(|(y, it)| y - it).collect();
        let with = |column: &[f64]| errors.iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
        assert!((with(&errors) - fit.rss).abs() < 1e-10 && with(&[1.0; 700]).abs() < 1e-10);
        assert!(terms_of(&fit).into_iter().all(|term| with(&table.columns[term]).abs() < 1e-10));
    }
}
