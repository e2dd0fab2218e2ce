//! Holding a paper's findings against an experiment's own rows.
//!
//! The hardware differs, so a finding holds if its direction does, whatever the factor.

use serde_json::Value;

use super::Settings;
use super::record::Finding;
use crate::report::{duration, rounded};

/// The least ratio that counts as a difference. Timings vary by about this much from run to run.
pub const MARGIN: f64 = 1.25;

/// What a paper found, and its test.
pub type Claim = (&'static str, fn(&Measured) -> Verdict);

/// Whether it holds and the figures that say so, or else why there are none.
pub type Verdict = Result<(bool, String), String>;

/// An experiment's JSON, and how it came about.
pub struct Measured<'a> {
    pub json: &'a Value,
    pub settings: &'a Settings<'a>,
}

impl Measured<'_> {
    pub fn findings(&self, claims: &[Claim]) -> Vec<Finding> {
        let finding = |&(claim, test): &Claim| {
            let (holds, evidence) = match test(self) {
                Ok((holds, figures)) => (Some(holds), format!("Here {figures}.")),
                Err(need) => (None, format!("It needs {need}.")),
            };
            Finding { claim: claim.into(), holds, evidence }
        };
        claims.iter().map(finding).collect()
    }

    pub(super) fn rows(&self) -> &[Value] {
        self.json["rows"].as_array().map_or(&[], Vec::as_slice)
    }

    fn row(&self, name: &str) -> Result<&Value, String> {
        let flag = if self.settings.only.is_empty() { "--quick" } else { "--only" };
        let lack = || match self.settings.quick || !self.settings.only.is_empty() {
            true => format!("the row {name}, which {flag} leaves out"),
            false => format!("a row {name}, which this input does not give"),
        };
        self.rows().iter().find(|row| row["name"] == name).ok_or_else(lack)
    }

    /// `key` may go into an object, as `seconds/one_core` does.
    pub(super) fn value(&self, row: &str, key: &str) -> Result<f64, String> {
        let value = self.row(row)?.pointer(&format!("/{key}")).and_then(Value::as_f64);
        value.ok_or_else(|| format!("the row {row} to be measured"))
    }

    pub(super) fn with_gpu(&self) -> Result<&Self, String> {
        self.settings.gpu.as_ref().map(|_| self).ok_or_else(|| "a GPU".into())
    }

    /// A row's speed-up, and that as text.
    fn speedup(&self, row: &str) -> Result<(f64, String), String> {
        let speedup = self.with_gpu()?.value(row, "speedup")?;
        let mark = self.mark(row, &["one_core", "gpu_with_transfers"])?;
        Ok((speedup, format!("{mark}{}", rounded(speedup, 2))))
    }

    /// `~` if a row's time in one of these columns is scaled up from a part.
    fn mark(&self, row: &str, columns: &[&str]) -> Result<&'static str, String> {
        let mut scaled = self.row(row)?["scaled"].as_array().into_iter().flatten();
        Ok(if scaled.any(|it| columns.iter().any(|column| it == column)) { "~" } else { "" })
    }

    fn each_speedup(&self, rows: &[&str], test: fn(f64) -> bool) -> Verdict {
        let all: Vec<_> = rows.iter().map(|row| self.speedup(row)).collect::<Result<_, _>>()?;
        let texts: Vec<_> = all.iter().map(|(_, text)| text.as_str()).collect();
        let subject = if all.len() == 1 { "the speed-up is" } else { "the speed-ups are" };
        Ok((all.iter().all(|it| test(it.0)), format!("{subject} {}", texts.join(", "))))
    }

    pub(super) fn gpu_pays(&self, rows: &[&str]) -> Verdict {
        self.each_speedup(rows, |speedup| speedup >= MARGIN)
    }

    pub(super) fn gpu_does_not_pay(&self, rows: &[&str]) -> Verdict {
        self.each_speedup(rows, |speedup| speedup < MARGIN)
    }

    pub(super) fn gpu_gains_more(&self, row: &str, other: &str) -> Verdict {
        let ((more, first), (less, second)) = (self.speedup(row)?, self.speedup(other)?);
        Ok((
            more >= MARGIN * less,
            format!("the speed-up is {first} for {row}, and {second} for {other}"),
        ))
    }

    /// The ratio of two rows' times under one key, and both as text.
    pub(super) fn time_ratio(&self, key: &str, rows: [&str; 2]) -> Result<(f64, String), String> {
        let time = |row: &str| -> Result<_, String> {
            let seconds = self.value(row, key)?;
            let mark = self.mark(row, &[key.trim_start_matches("seconds/")])?;
            Ok((seconds, format!("{mark}{} for {row}", duration(seconds))))
        };
        let (first, second) = (time(rows[0])?, time(rows[1])?);
        Ok((first.0 / second.0, format!("the time is {}, and {}", first.1, second.1)))
    }

    pub(super) fn is_slower(&self, key: &str, row: &str, other: &str) -> Verdict {
        self.time_ratio(key, [row, other]).map(|(ratio, text)| (ratio >= MARGIN, text))
    }

    /// The key of a study's times on the best device that there is.
    pub(super) fn best_column(&self) -> &'static str {
        if self.settings.gpu.is_some() { "seconds/gpu_with_transfers" } else { "seconds/all_cores" }
    }
}

#[cfg(test)]
mod tests {
    use ferrowarp::Device;
    use serde_json::json;

    use super::super::Experiment;
    use super::*;

    fn findings(name: &str, has_gpu: bool, rows: Value) -> Vec<(Option<bool>, String)> {
        let settings = Settings {
            quick: true,
            budget: Default::default(),
            data: None,
            database: Some("mysql://localhost/none"),
            only: &[],
            gpu: has_gpu.then(Device::cpu),
            misfits: Default::default(),
        };
        let measured = Measured { json: &json!({ "rows": rows }), settings: &settings };
        let findings = measured.findings(Experiment::named(name).unwrap().claims);
        findings.into_iter().map(|it| (it.holds, it.evidence)).collect()
    }

    #[test]
    fn a_verdict_follows_the_figures() {
        let rows = |small: f64, large: f64| {
            json!([
                { "name": "10", "speedup": small, "scaled": [] },
                { "name": "10000", "speedup": large, "scaled": ["one_core"] },
            ])
        };
        let said = |holds, text: &str| (holds, text.to_owned());
        assert_eq!(
            findings("generate", true, rows(0.1, 6.14)),
            [
                said(Some(true), "Here the speed-up is 0.1."),
                said(Some(true), "Here the speed-up is ~6.1.")
            ]
        );
        assert!(findings("generate", true, rows(2.0, 1.1)).iter().all(|it| it.0 == Some(false)));
        assert_eq!(findings("generate", false, rows(2.0, 2.0))[0], said(None, "It needs a GPU."));
        assert_eq!(
            findings("generate", true, json!([{ "name": "10", "speedup": null }])),
            [
                said(None, "It needs the row 10 to be measured."),
                said(None, "It needs the row 10000, which --quick leaves out.")
            ]
        );
    }

    #[test]
    fn a_slow_way_has_to_be_slower_than_each_of_the_others() {
        let verdict = |functions: f64| {
            let rows = [("client", 1.0), ("functions", functions), ("procedure", 10.0)];
            let rows = rows.map(|(name, time)| json!({ "name": name, "query_seconds": time }));
            findings("route-database", false, json!(rows))[0].0
        };
        assert_eq!([verdict(2.0), verdict(9.0)], [Some(true), Some(false)]);
    }
}
