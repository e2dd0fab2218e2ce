//! An output about a network, which is a table or GeoJSON by its name.

use anyhow::Result;
use ferrowarp::Error;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::Network;
use ferrowarp::unstable::Cell;
use serde_json::{Value, json};

use crate::outputs;
use crate::outputs::is_csv;
use crate::report::Report;

pub const EXTENSIONS: [&str; 2] = ["csv", "geojson"];

pub struct TableOrMap<'a> {
    pub file: OutputFile,
    /// The places, if the file is GeoJSON.
    pub geometry: Option<&'a [[f64; 2]]>,
}

impl<'a> TableOrMap<'a> {
    /// Refuses GeoJSON for a network that has no places.
    pub fn check(file: &OutputFile, network: &Network) -> Result<(), Error> {
        match is_csv(file.path()) || network.places().is_some() {
            true => Ok(()),
            false => Err(Error::Invalid(format!(
                "cannot write {}: the nodes have no coordinates; give --coordinates, or write a .csv",
                file.path().display()
            ))),
        }
    }

    /// Starts a file that has passed the check, and says so.
    pub fn new(file: OutputFile, network: &'a Network, report: &mut Report) -> Self {
        let geometry = network.places().filter(|_| !is_csv(file.path()));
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

    pub fn write_features(self, mut features: impl Iterator<Item = Value>) -> Result<()> {
        let mut map = Map::new(self.file)?;
        features.try_for_each(|feature| map.add(&feature))?;
        Ok(map.finish()?)
    }
}

/// GeoJSON that is written a feature at a time, since there may be millions.
pub struct Map {
    file: OutputFile,
    separator: &'static str,
}

impl Map {
    pub fn new(mut file: OutputFile) -> Result<Self, Error> {
        file.append(br#"{"type":"FeatureCollection","features":["#)?;
        Ok(Self { file, separator: "" })
    }

    pub fn add(&mut self, feature: &Value) -> Result<(), Error> {
        let separator = std::mem::replace(&mut self.separator, ",");
        self.file.append(format!("{separator}\n{feature}").as_bytes())
    }

    pub fn finish(self) -> Result<(), Error> {
        self.file.commit_bytes(b"\n]}\n")
    }
}

pub fn feature(kind: &str, coordinates: Value, properties: Value) -> Value {
    json!({ "type": "Feature", "geometry": { "type": kind, "coordinates": coordinates }, "properties": properties })
}

/// The line through one node or more.
pub fn line(places: &[[f64; 2]], nodes: &[u32], properties: Value) -> Value {
    let mut line: Vec<[f64; 2]> = nodes.iter().map(|&it| places[it as usize]).collect();
    // A line needs two places, and a path from a node to itself has one.
    line.resize(line.len().max(2), line[0]);
    feature("LineString", json!(line), properties)
}
