//! The files of a flow at one time.

use std::path::{Path, PathBuf};

use ferrowarp::io::{OutputFile, Raster};
use ferrowarp::lava::{Flow, Spot};
use ferrowarp::{Precision, Result};
use serde_json::{Value, json};

use super::rasters::Rasters;
use crate::outputs::Files;

/// The file that `--resume` reads.
pub const STATE: &str = "state.bin";

type Layer = (&'static str, fn(Spot) -> Option<f64>);

const LAYERS: [Layer; 4] = [
    ("thickness", |spot| Some(spot.thickness)),
    ("molten", |spot| Some(spot.molten)),
    ("temperature", |spot| spot.temperature),
    ("arrival", |spot| spot.arrival),
];

pub struct Folder<'a> {
    like: &'a Raster,
    rasters: Rasters<'a>,
    outline: OutputFile,
    state: OutputFile,
}

impl<'a> Folder<'a> {
    pub fn start(folder: &Path, like: &'a Raster, files: &mut Files) -> Result<Self> {
        Ok(Self {
            like,
            rasters: Rasters::start(folder, &LAYERS.map(|(name, _)| name), like, files)?,
            outline: files.output_of_any_name(&folder.join("outline.geojson"))?,
            state: files.output_of_any_name(&folder.join(STATE))?,
        })
    }

    /// Returns the paths.
    pub fn write(self, flow: &Flow, precision: Precision) -> Result<Vec<PathBuf>> {
        let mut paths =
            self.rasters.write(LAYERS.iter().map(|(_, value)| flow.layer(value)), precision)?;
        paths.extend([self.outline.path().into(), self.state.path().into()]);
        self.outline.commit_bytes(format!("{}\n", outline(flow, self.like)).as_bytes())?;
        flow.snapshot().write(self.state).map(|()| paths)
    }
}

/// GeoJSON is in degrees unless it says otherwise. The member that does so is old, but GDAL reads it.
fn outline(flow: &Flow, terrain: &Raster) -> Value {
    let feature = json!({
        "type": "Feature",
        "properties": { "steps": flow.steps(), "time_s": flow.time(), "area_m2": flow.totals().area },
        "geometry": { "type": "MultiPolygon", "coordinates": flow.outline() },
    });
    let mut map = json!({ "type": "FeatureCollection" });
    if let Some(name) = terrain.system_name() {
        map["crs"] = json!({ "type": "name", "properties": { "name": name } });
    }
    map["features"] = json!([feature]);
    map
}
