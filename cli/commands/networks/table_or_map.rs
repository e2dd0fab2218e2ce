//! An output about a network, which is a table or GeoJSON by its name.

use std::io::{self, Write};

use anyhow::{Context, Result};
use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::Network;
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use crate::outputs;
use crate::report::Report;

pub const EXTENSIONS: [&str; 2] = ["csv", "geojson"];

pub struct TableOrMap<'a> {
    file: OutputFile,
    /// The places, if the file is GeoJSON.
    pub geometry: Option<&'a [[f64; 2]]>,
}

impl<'a> TableOrMap<'a> {
    /// Refuses GeoJSON for a network that has no places.
    pub fn check(file: &OutputFile, network: &Network) -> Result<(), Error> {
        match is_table(file) || network.places().is_some() {
            true => Ok(()),
            false => Err(Error::Invalid(format!(
                "cannot write {}: the nodes have no coordinates; give --coordinates, or write a .csv",
                file.path().display()
            ))),
        }
    }

    /// Starts a file that has passed the check, and says so.
    pub fn new(file: OutputFile, network: &'a Network, report: &mut Report) -> Self {
        let geometry = network.places().filter(|_| !is_table(&file));
        if geometry.is_some() && !network.is_lon_lat() {
            report.note("the GeoJSON has the network's own x and y; unless those are degrees, tell your GIS their system");
        }
        report.say_wrote([file.path()]);
        Self { file, geometry }
    }

    pub fn write_rows(self, header: &[&str], rows: impl Iterator<Item = Vec<Cell>>) -> Result<()> {
        let header = header.iter().copied().map(Cell::from).collect();
        Ok(outputs::write_csv(self.file, [header].into_iter().chain(rows))?)
    }

    /// One at a time, since there may be millions.
    pub fn write_features(self, features: impl Iterator<Item = Value>) -> Result<()> {
        let mut file = self.file;
        let write = |file: &mut OutputFile| -> io::Result<()> {
            write!(file, r#"{{"type":"FeatureCollection","features":["#)?;
            for (index, feature) in features.enumerate() {
                write!(file, "{}\n{feature}", if index == 0 { "" } else { "," })?;
            }
            writeln!(file, "\n]}}")
        };
        write(&mut file).with_context(|| format!("cannot write {}", file.path().display()))?;
        Ok(file.commit()?)
    }
}

fn is_table(file: &OutputFile) -> bool {
    file.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"))
}

/// Says that there is nothing to write. Any earlier file of that name stays.
pub fn abandon(file: Option<OutputFile>, report: &mut Report) {
    if let Some(file) = file {
        report.note(&format!("{} is not written", file.path().display()));
    }
}

pub fn feature(kind: &str, coordinates: Value, properties: Value) -> Value {
    json!({ "type": "Feature", "geometry": { "type": kind, "coordinates": coordinates }, "properties": properties })
}
