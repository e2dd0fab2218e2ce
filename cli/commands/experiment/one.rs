//! Running one experiment, and saving what it gives.

use std::path::Path;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use ferrowarp::Error;
use ferrowarp::io::OutputFile;

use super::Flags;
use crate::experiments::record::{FORMAT_VERSION, Machine, Record};
use crate::experiments::{Experiment, Measured, Results, Settings};
use crate::globals::Globals;
use crate::outputs::{self, Files};
use crate::report::Report;

pub fn run(experiment: &Experiment, flags: &Flags, globals: &Globals) -> Result<Report> {
    let (name, data, start) = (experiment.name, flags.data_for(experiment), Instant::now());
    if data.is_some() && experiment.data.is_none() {
        return Err(
            Error::Invalid(format!("{name} generates its input, and takes no --data")).into()
        );
    }
    let (gpu, started) = (globals.gpu_if_any()?, now());
    let folder = flags.output.as_deref().map(|it| Folder::start(it, name, flags)).transpose()?;
    let machine = Machine::here(gpu.as_ref().ok().and_then(|_| globals.gpu_info()));

    let mut report = Report::new();
    report.set_device(machine.gpu_name.as_deref());
    report.set("format_version", FORMAT_VERSION);
    report.say(format!("{name}: {}\nCPU: {}", experiment.question, machine.cpu()));
    report.say(match &gpu {
        Ok(_) => format!("GPU: {}", machine.gpu().unwrap_or_default()),
        Err(reason) => format!("No GPU will be used: {reason}"),
    });
    let settings = Settings {
        quick: flags.quick,
        budget: flags.budget(),
        data,
        database: flags.database.as_deref(),
        only: &flags.only,
        gpu: gpu.ok(),
        misfits: Default::default(),
    };
    let mut results = if experiment.needs_gpu && settings.gpu.is_none() {
        report.note("this study times a GPU's kernels, so it was not run");
        Results::default()
    } else {
        (experiment.run)(&settings, &mut report)?
    };
    let measured = Measured { json: &serde_json::to_value(&report)?, settings: &settings };
    let mut record = Record {
        experiment: name.into(),
        question: experiment.question.into(),
        paper: experiment.paper.map(String::from),
        input: std::mem::take(&mut results.input),
        machine,
        settings: flags.asked_of(experiment),
        started,
        seconds: start.elapsed().as_secs_f64(),
        tables: std::mem::take(&mut results.tables),
        findings: measured.findings(experiment.claims),
        files: Vec::new(),
        notes: Vec::new(),
    };
    settings.misfits.into_inner()?.iter().for_each(|it| report.note(it));
    record.say_in(&mut report);
    match folder {
        Some(folder) => folder.save(results, &mut record, &mut report)?,
        None => report.set_all(&record)?,
    }
    Ok(report)
}

fn now() -> String {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_secs() as i64);
    jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string()
}

/// Refuses to put a quick result, or some rows, in the place of one that may have taken hours.
fn check_no_loss(file: &Path, flags: &Flags) -> Result<(), Error> {
    let is_fuller = |Record { settings: then, tables, .. }: Record| {
        let has_more_rows = then.only.is_empty() && !flags.only.is_empty();
        !tables.is_empty() && !then.quick && (flags.quick || has_more_rows)
    };
    if file.is_file() && Record::read(file).is_ok_and(is_fuller) {
        let advice = "delete it, or name another folder";
        return Err(Error::Invalid(format!(
            "{} has a result at full size; {advice}",
            file.display()
        )));
    }
    Ok(())
}

/// The outputs of `-o`.
struct Folder<'a> {
    path: &'a Path,
    files: Files,
    csv: OutputFile,
    json: OutputFile,
}

impl<'a> Folder<'a> {
    fn start(path: &'a Path, name: &str, flags: &Flags) -> Result<Self> {
        check_no_loss(&path.join(format!("{name}.json")), flags)?;
        let mut files = Files::reading(&flags.data)?;
        outputs::make_folder(path)?;
        let mut start = |kind| files.output_of_any_name(&path.join(format!("{name}.{kind}")));
        let (csv, json) = (start("csv")?, start("json")?);
        Ok(Self { path, files, csv, json })
    }

    /// The JSON comes last, so that it stands only beside all its files.
    fn save(mut self, results: Results, record: &mut Record, report: &mut Report) -> Result<()> {
        let name = record.experiment.clone();
        if !results.csv.is_empty() {
            outputs::write_csv(self.csv, results.csv)?;
            record.files.push(format!("{name}.csv"));
        }
        for (ending, draw) in results.figures {
            let file = format!("{name}{ending}");
            draw(self.files.output_of_any_name(&self.path.join(&file))?)?;
            record.files.push(file);
        }
        report.set_all(record)?;
        outputs::write_json(self.json, report)?;
        let names = [&record.files[..], &[format!("{name}.json")]].concat();
        report.say(format!("\nWrote {} in {}", names.join(", "), self.path.display()));
        Ok(())
    }
}
