//! Named rows of numbers, for a study that is not a race between the back ends.

use ferrowarp::unstable::Cell;
use serde_json::{Map, Value};

use crate::report::{Report, rounded};

pub struct Table {
    /// The key and the heading of each column.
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

    /// Puts it in the summary and the JSON, and returns the rows of its CSV.
    pub fn report(&self, input: &str, paper: &str, report: &mut Report) -> Vec<Vec<Cell>> {
        let keys = || ["name"].into_iter().chain(self.columns.iter().map(|it| it.0));
        let mut text = vec![
            ["name"]
                .into_iter()
                .chain(self.columns.iter().map(|it| it.1))
                .map(String::from)
                .collect(),
        ];
        let (mut json, mut cells) = (Vec::new(), vec![keys().map(Cell::from).collect()]);
        for (name, values) in &self.rows {
            let shown = |&value: &f64| {
                if value.fract() == 0.0 { value.to_string() } else { rounded(value, 3) }
            };
            text.push([name.clone()].into_iter().chain(values.iter().map(shown)).collect());
            let entries =
                [Value::from(&**name)].into_iter().chain(values.iter().map(|&it| it.into()));
            json.push(keys().map(String::from).zip(entries).collect::<Map<_, _>>());
            cells.push(
                [Cell::from(&**name)]
                    .into_iter()
                    .chain(values.iter().copied().map(Cell::Number))
                    .collect(),
            );
        }
        report.say(format!("Input: {input}\nPaper: {paper}\n"));
        report.say_table(&text);
        report.set("input", input);
        report.set("paper", paper);
        report.set("rows", json);
        cells
    }
}
