//! `ferrowarp predict`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ferrowarp::gmdh::Model;

use super::summary;
use crate::commands::input::{OpenDevice, TextFlags};
use crate::outputs::Files;
use crate::report::{Report, count, number};

#[derive(Args)]
pub struct Flags {
    /// A model that `gmdh -o` wrote
    model: PathBuf,
    /// A table with a column for each of the model's features
    data: PathBuf,
    #[command(flatten)]
    text: TextFlags,
    /// Write the table's rows with their predictions
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
}

pub fn run(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let output = Files::reading([&flags.model, &flags.data])?.optional(&flags.output, &["csv"])?;
    let model = Model::read(&flags.model)?;
    let predictions = model.predict_table(&flags.data, flags.text.format()?)?;
    let values = predictions.values();
    let missing = values.iter().filter(|it| it.is_nan()).count();

    let mut report = Report::new();
    report.set_device(open_device()?.gpu_name().as_deref());
    report.set("target", model.target.as_str());
    report.add_numbers("predictions", values.to_vec());
    report.say(summary::equation(&model));
    report.say(match missing {
        0 => count(values.len(), "row"),
        _ => format!(
            "{}, {missing} of them without a cell that the model needs",
            count(values.len(), "row")
        ),
    });
    if let Some(accuracy) = predictions.accuracy() {
        report.set("rows_scored", accuracy.rows);
        report.set("rmse", accuracy.rmse);
        report.set("r_squared", accuracy.r_squared);
        let [rmse, r_squared] = [accuracy.rmse, accuracy.r_squared].map(number);
        let rows = count(accuracy.rows, "row");
        report.say(format!(
            "On the {rows} with a known {}, the RMSE is {rmse} and R² is {r_squared}",
            model.target
        ));
    }
    match output {
        Some(file) => predictions.write_csv(file)?,
        None => report.say_first_rows(
            vec!["row".into(), model.target],
            values.iter().enumerate().map(|(row, &it)| vec![(row + 1).to_string(), number(it)]),
        ),
    }
    report.say_wrote(&flags.output);
    Ok(report)
}
