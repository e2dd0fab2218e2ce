//! Named rows of numbers, for a study that is not a race between the back ends.

use ferrowarp::unstable::Cell;
use serde_json::{Map, Value};

use super::Results;
use super::record::Shown;
use crate::report::{Report, duration, rounded};

pub struct Table {
    /// The key and the heading of each column. One whose key ends in `seconds` is shown as a time.
    columns: &'static [(&'static str, &'static str)],
    rows: Vec<(String, Vec<f64>)>,
}

impl Table {
    pub fn new(columns: &'static [(&'static str, &'static str)]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    /// NaN is a figure that was not measured.
    pub fn add(&mut self, name: String, values: Vec<f64>) {
        self.rows.push((name, values));
    }

    /// One column against another.
    pub fn points(&self, x: usize, y: usize) -> Vec<(f64, f64)> {
        self.rows.iter().map(|(_, values)| (values[x], values[y])).collect()
    }

    /// Puts its rows in the report's JSON.
    pub fn results(&self, caption: &str, input: String, report: &mut Report) -> Results {
        let keys = || ["name"].into_iter().chain(self.columns.iter().map(|it| it.0));
        let headings = ["name"].into_iter().chain(self.columns.iter().map(|it| it.1));
        let mut text = vec![headings.map(String::from).collect()];
        let (mut json, mut csv) = (Vec::new(), vec![keys().map(Cell::from).collect()]);
        for (name, values) in &self.rows {
            let shown = self.columns.iter().zip(values).map(|((key, _), &it)| shown(key, it));
            text.push([name.clone()].into_iter().chain(shown).collect());
            let entries =
                [Value::from(&**name)].into_iter().chain(values.iter().map(|&it| it.into()));
            json.push(keys().map(String::from).zip(entries).collect::<Map<_, _>>());
            let numbers = values.iter().copied().map(Cell::Number);
            csv.push([Cell::from(&**name)].into_iter().chain(numbers).collect());
        }
        report.set("rows", json);
        Results::new(input, Shown::new(caption, text), csv)
    }
}

fn shown(key: &str, value: f64) -> String {
    match key.ends_with("seconds") {
        true if value > 0.0 => duration(value),
        _ if value.fract() == 0.0 => value.to_string(),
        _ => rounded(value, 3),
    }
}
