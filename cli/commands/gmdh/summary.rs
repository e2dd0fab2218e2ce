//! A search's report.

use std::collections::HashMap;

use ferrowarp::gmdh::{Dataset, Fit, HeldOut, Model, Search, Selection, Term};
use serde_json::{Value, json};

use crate::report::{Report, count, listed, number, rounded};

pub fn describe_data(report: &mut Report, data: &Dataset, search: &Search, criterion: &str) {
    report.set("target", data.target().0);
    report.set("criterion", criterion);
    report.set("rows_used", data.rows());
    report.set("rows_dropped", data.rows_dropped());
    report.set("rows_test", search.test_rows());
    report.set("ignored_columns", data.ignored_columns());
    let categories = data.categories().iter();
    let categories = categories.map(|it| json!({ "column": it.column, "levels": it.levels }));
    report.set("categories", Vec::from_iter(categories));
    report.set("dropped_terms", search.dropped_terms());
    report.set("candidates", search.candidates());
    report.set("models_evaluated", whole_number(search.subsets()));

    let tested = match search.test_rows() {
        0 => String::new(),
        rows => format!(", {rows} of them for testing,"),
    };
    let terms = count(search.candidates().len(), "candidate term");
    report.say(format!("{}{tested} and {terms}", count(data.rows(), "row")));
    for category in data.categories() {
        report.say(match &category.levels[..] {
            [] | [_] => format!("{} has under two levels, so it gives no term", category.column),
            [first, others @ ..] => {
                format!("{} has a term for {}, against {first}", category.column, listed(others))
            }
        });
    }
    for category in data.categories() {
        let mut spellings = HashMap::new();
        let twin = |level| Some([spellings.insert(str::to_lowercase(level), level)?, level]);
        if let Some([a, b]) = category.levels.iter().map(String::as_str).find_map(twin) {
            report.note(&format!("{a:?} and {b:?} count as two levels of {}", category.column));
        }
    }
    if data.rows_dropped() > 0 {
        let gaps: Vec<String> =
            data.gaps().iter().map(|(name, cells)| format!("{name} lacks {cells}")).collect();
        let rows = count(data.rows_dropped(), "row");
        report.say(format!("Left out for a missing cell: {rows} ({})", listed(&gaps)));
    }
    for (reason, names) in [
        ("as text, which --categorical would take", data.ignored_columns()),
        ("as adding nothing", search.dropped_terms()),
    ] {
        if !names.is_empty() {
            report.say(format!("Left out {reason}: {}", listed(names)));
        }
    }
}

pub fn describe_models(report: &mut Report, selection: &Selection, criterion: &str) {
    let best = selection.best();
    report.set("proven", selection.is_proven);
    report.set("inference", "post-selection");
    report.set("best", fit_json(best));
    report.set("by_size", selection.by_size.iter().map(fit_json).collect::<Value>());
    report.set("top", selection.top.iter().map(fit_json).collect::<Value>());

    let claim = if selection.is_proven { "The best model" } else { "The best so far, not proven," };
    let (size, value) = (count(best.model.terms.len(), "term"), number(best.criterion));
    report
        .say(format!("\n{claim} has {size}, and {criterion} {value}:\n{}", equation(&best.model)));
    say_inference(report, best);
    report.say("\nThe best of each size:");
    let size_of =
        |fit: &Fit| format!("{}{}", fit.model.terms.len(), if fit == best { " *" } else { "" });
    say_fits(report, ["size", criterion], selection.by_size.iter().map(|fit| (size_of(fit), fit)));
    if selection.top.len() > 1 {
        report.say("\nThe best of any size:");
        let ranked =
            selection.top.iter().enumerate().map(|(rank, fit)| ((rank + 1).to_string(), fit));
        say_fits(report, ["rank", criterion], ranked);
    }
}

fn say_inference(report: &mut Report, fit: &Fit) {
    let (model, [plain, adjusted]) =
        (&fit.model, [fit.r_squared, fit.adjusted_r_squared].map(number));
    report.say(format!(
        "\nPost-selection figures, which flatter a model that was chosen on these same rows:\n\
         R² is {plain}, or {adjusted} adjusted"
    ));
    let row = |name: String, value: f64, error: f64| vec![name, number(value), rounded(error, 3)];
    let mut rows = vec![
        ["term", "coefficient", "standard error"].map(String::from).into(),
        row("(intercept)".into(), model.intercept, fit.intercept_standard_error),
    ];
    let terms = model.terms.iter().zip(&fit.standard_errors);
    rows.extend(terms.map(|(term, &error)| row(term.name(), term.coefficient, error)));
    report.say_table(&rows);
}

pub fn describe_holdout(
    report: &mut Report,
    held_out: &HeldOut,
    best: &Fit,
    rows_fitted: usize,
) -> ferrowarp::Result<()> {
    let (accuracy, own) = (held_out.accuracy(&best.model)?, (best.rss / rows_fitted as f64).sqrt());
    let skipped = held_out.rows() - accuracy.rows;
    let json = json!({ "rows": accuracy.rows, "rows_skipped": skipped, "rmse": accuracy.rmse, "r_squared": accuracy.r_squared });
    report.set("holdout", json);
    if accuracy.rows > 0 {
        report.say(format!(
            "\nOn {} that the search never saw, the RMSE is {} and R² is {}. On its own rows the RMSE is {}",
            count(accuracy.rows, "row"),
            number(accuracy.rmse),
            number(accuracy.r_squared),
            number(own)
        ));
    }
    if skipped > 0 {
        report.note(&format!(
            "the holdout's error leaves out {} whose level no other row has; if the table is sorted, give --seed",
            count(skipped, "row")
        ));
    }
    Ok(())
}

/// `seconds` is given only if a rate would be fair.
pub fn describe_effort(
    report: &mut Report,
    selection: &Selection,
    subsets: f64,
    seconds: Option<f64>,
) {
    let visited = selection.models_visited;
    let rate = seconds.map(|seconds| visited as f64 / seconds);
    report.set("models_visited", visited);
    report.set("models_per_second", rate);
    let rate = rate.map_or(String::new(), |it| format!(", at {it:.1e} a second"));
    let rest = if selection.is_proven && (visited as f64) < subsets {
        "; the rest were ruled out"
    } else {
        ""
    };
    report.say(format!(
        "\nVisited {visited} of {}{rate}{rest}",
        count(whole_number(subsets), "subset")
    ));
}

/// As `y = 1.5 + 2 a - 0.5 a*b`.
pub fn equation(model: &Model) -> String {
    let term = |term: &Term| {
        let sign = if term.coefficient < 0.0 { '-' } else { '+' };
        format!(" {sign} {} {}", number(term.coefficient.abs()), term.name())
    };
    let terms: String = model.terms.iter().map(term).collect();
    format!("{} = {}{terms}", model.target, number(model.intercept))
}

fn say_fits<'a>(
    report: &mut Report,
    [first, criterion]: [&str; 2],
    fits: impl Iterator<Item = (String, &'a Fit)>,
) {
    const SHOWN: usize = 64;
    let width = criterion.len().max(13);
    report.say(format!("{first:5} {criterion:>width$}  terms"));
    for (index, (label, fit)) in fits.enumerate() {
        if index == SHOWN {
            return report.say("... and more; --json gives all");
        }
        report.say(format!(
            "{label:5} {:>width$}  {}",
            rounded(fit.criterion, 7),
            listed(&names(fit))
        ));
    }
}

fn names(fit: &Fit) -> Vec<String> {
    fit.model.terms.iter().map(Term::name).collect()
}

fn fit_json(fit: &Fit) -> Value {
    let Model { terms, intercept, .. } = &fit.model;
    json!({
        "size": terms.len(),
        "terms": names(fit),
        "criterion": fit.criterion,
        "intercept": intercept,
        "coefficients": terms.iter().map(|it| it.coefficient).collect::<Value>(),
        "rss": fit.rss,
        "r_squared": fit.r_squared,
        "adjusted_r_squared": fit.adjusted_r_squared,
        "intercept_standard_error": fit.intercept_standard_error,
        "standard_errors": fit.standard_errors,
    })
}

/// An integer while it is exact.
fn whole_number(count: f64) -> Value {
    if count <= (1_u64 << f64::MANTISSA_DIGITS) as f64 {
        (count as u64).into()
    } else {
        count.into()
    }
}
