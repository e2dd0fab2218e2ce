//! Where a matrix goes as it is made: to the summary, and to any JSON, file and picture.

use anyhow::Result;
use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::unstable::require_host_bytes;

use super::matrix_file::MatrixFile;
use super::pairs::{Tally, cost_text};
use crate::outputs::abandon;
use crate::plots::Heat;
use crate::report::Report;

/// The corner that the summary shows.
const SHOWN_ROWS: usize = 12;
const SHOWN_COLUMNS: usize = 8;

/// The rows or the columns.
pub struct Side {
    pub nodes: Vec<u32>,
    /// What the user calls them, which is their labels unless they are named places.
    pub names: Vec<String>,
}

/// Why a matrix is not finished.
pub enum Halt {
    /// At this source and target.
    NegativeCycle([u32; 2]),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Sink<'a> {
    sources: &'a Side,
    targets: &'a Side,
    rows_done: usize,
    tally: Tally,
    /// Header first.
    corner: Vec<Vec<String>>,
    /// For the JSON.
    kept: Option<Vec<f64>>,
    file: Option<MatrixFile>,
    plot: Option<(OutputFile, Heat)>,
}

impl<'a> Sink<'a> {
    pub fn new(
        [sources, targets]: [&'a Side; 2],
        is_kept: bool,
        output: Option<OutputFile>,
        plot: Option<OutputFile>,
    ) -> Result<Self> {
        let (rows, width) = (sources.nodes.len(), targets.nodes.len());
        if is_kept {
            require_host_bytes(
                &format!("without -o, the JSON of {rows} by {width} costs"),
                8.0 * (rows * width) as f64,
            )?;
        }
        let header =
            [String::new()].into_iter().chain(targets.names.iter().take(SHOWN_COLUMNS).cloned());
        Ok(Self {
            sources,
            targets,
            rows_done: 0,
            tally: Tally::EMPTY,
            corner: vec![header.collect()],
            kept: is_kept.then(|| Vec::with_capacity(rows * width)),
            file: output.map(|file| MatrixFile::new(file, rows, &targets.names)).transpose()?,
            plot: plot.map(|file| (file, Heat::new(rows, width))),
        })
    }

    /// Takes the next rows.
    pub fn take(&mut self, band: &[f64]) -> Result<(), Halt> {
        let Self { sources, targets, rows_done: first, .. } = *self;
        let width = targets.nodes.len();
        let pair =
            |index: usize| [sources.nodes[first + index / width], targets.nodes[index % width]];
        self.tally.add(band).map_err(|index| Halt::NegativeCycle(pair(index)))?;
        self.rows_done += band.len() / width;
        let names = &sources.names[first..self.rows_done];
        for (name, costs) in
            names.iter().zip(band.chunks(width)).take(SHOWN_ROWS.saturating_sub(first))
        {
            let costs = costs.iter().take(SHOWN_COLUMNS).map(|&cost| cost_text(cost));
            self.corner.push([name.clone()].into_iter().chain(costs).collect());
        }
        self.kept.iter_mut().for_each(|kept| kept.extend_from_slice(band));
        self.plot.iter_mut().for_each(|(_, heat)| heat.add(first, band));
        Ok(self.file.iter_mut().try_for_each(|file| file.write(names, band))?)
    }

    pub fn finish(self, report: &mut Report) -> Result<()> {
        let (rows, width) = (self.sources.nodes.len(), self.targets.nodes.len());
        report.say_table(&self.corner);
        if rows > SHOWN_ROWS || width > SHOWN_COLUMNS {
            report.say("... and more; -o gives all");
        }
        self.tally.report(report);
        if let Some(costs) = self.kept {
            report.add_objects("costs", rows, move |row| costs[row * width..][..width].into());
        }
        if let Some(MatrixFile { file, .. }) = self.file {
            report.say_wrote([file.path()]);
            file.commit()?;
        }
        self.plot.map_or(Ok(()), |(file, heat)| {
            report.say_wrote([file.path()]);
            heat.draw(file)
        })
    }

    pub fn abandon(self, report: &mut Report) {
        abandon([self.file.map(|it| it.file), self.plot.map(|it| it.0)], report);
    }
}
