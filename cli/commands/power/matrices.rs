//! `ferrowarp ybus` and `ferrowarp jacobian`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use ferrowarp::io::OutputFile;
use ferrowarp::power::{Assembler, Start};

use super::CaseFlags;
use super::unsolved::describe_failure;
use crate::commands::input::OpenDevice;
use crate::outputs::Files;
use crate::plots;
use crate::report::{Report, rounded};

#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    input: CaseFlags,
    /// Write the matrix in the Matrix Market format
    #[arg(short, long, value_name = "FILE.mtx", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Draw where it has entries
    #[arg(long, value_name = "FILE.png", help_heading = "Output")]
    plot: Option<PathBuf>,
}

pub fn ybus(flags: &Flags, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (device, case, mut report) = flags.input.open(open_device)?;
    let ((output, plot), mut assembler) = (flags.start_outputs()?, Assembler::new(&device, &case)?);
    let ybus = assembler.ybus()?;
    report.add_numbers("bus", ybus.buses.clone());
    flags.describe("Y-bus", ybus.buses.len(), &ybus.entries, plot, &mut report)?;
    for (part, key) in ["g", "b"].into_iter().enumerate() {
        report.add_numbers(key, ybus.entries.iter().map(|it| it.2[part]).collect());
    }
    output.map(|file| ybus.write_matrix_market(file)).transpose()?;
    Ok(report.signed(&assembler.device(), start))
}

pub fn jacobian(flags: &Flags, at: Start, open_device: impl OpenDevice) -> Result<Report> {
    let start = Instant::now();
    let (device, case, mut report) = flags.input.open(open_device)?;
    let ((output, plot), mut assembler) = (flags.start_outputs()?, Assembler::new(&device, &case)?);
    match assembler.jacobian(at)? {
        Err(failure) => describe_failure(&failure, &mut report),
        Ok(jacobian) => {
            report.add_numbers("angle_bus", jacobian.angle_buses.clone());
            report.add_numbers("magnitude_bus", jacobian.magnitude_buses.clone());
            flags.describe("Jacobian", jacobian.size(), &jacobian.entries, plot, &mut report)?;
            report.add_numbers("value", jacobian.entries.iter().map(|it| it.2).collect());
            output.map(|file| jacobian.write_matrix_market(file)).transpose()?;
        }
    }
    Ok(report.signed(&assembler.device(), start))
}

impl Flags {
    fn start_outputs(&self) -> Result<(Option<OutputFile>, Option<OutputFile>)> {
        let mut files = Files::reading([&self.input.case])?;
        Ok((files.optional(&self.output, &["mtx"])?, files.optional(&self.plot, &["png"])?))
    }

    /// Reports and draws where a matrix has entries.
    fn describe<T>(
        &self,
        name: &str,
        size: usize,
        entries: &[(u32, u32, T)],
        plot: Option<OutputFile>,
        report: &mut Report,
    ) -> Result<()> {
        let places: Vec<[u32; 2]> = entries.iter().map(|it| [it.0 + 1, it.1 + 1]).collect();
        report.set("size", size);
        report.add_numbers("row", places.iter().map(|it| it[0]).collect());
        report.add_numbers("col", places.iter().map(|it| it[1]).collect());
        let (count, area) = (places.len(), (size as f64).powi(2).max(1.0));
        let share = rounded(100.0 * count as f64 / area, 3);
        report.say(format!(
            "The {name} is {size}×{size}, with entries in {count} of its places ({share}%)"
        ));
        let title = format!("{}: the {count} entries of the {name}", self.input.name());
        plot.map(|file| plots::pattern(file, &title, size, &places)).transpose()?;
        report.say_wrote(self.output.iter().chain(&self.plot));
        Ok(())
    }
}
