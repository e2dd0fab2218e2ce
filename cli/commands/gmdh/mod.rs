//! The commands of the GMDH field.

mod predict;
mod search;
mod summary;

use anyhow::Result;
use clap::Subcommand;

use super::input::OpenDevice;
use crate::report::Report;

#[derive(Subcommand)]
pub enum GmdhCommand {
    /// Find the best regression among all subsets of a table's columns
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp gmdh ferrowarp-demo/bricks.csv --target strength_mpa --degree 2 --criterion bic \
        -o model.json")]
    Gmdh(Box<search::Flags>),
    /// Apply a regression that `gmdh` saved to the rows of a table
    #[command(after_help = "Example, on the files that `ferrowarp demo` writes:\n  \
        ferrowarp predict ferrowarp-demo/strength.json ferrowarp-demo/new_bricks.csv -o predicted.csv")]
    Predict(predict::Flags),
}

impl GmdhCommand {
    pub fn run(&self, open_device: impl OpenDevice) -> Result<Report> {
        match self {
            Self::Gmdh(flags) => search::run(flags, open_device),
            Self::Predict(flags) => predict::run(flags, open_device),
        }
    }
}
