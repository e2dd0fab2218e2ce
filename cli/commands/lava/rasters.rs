//! A folder of rasters on a terrain's grid, in its format.

use std::path::{Path, PathBuf};

use ferrowarp::io::{OutputFile, Raster};
use ferrowarp::lava::{Flow, Spot};
use ferrowarp::{Precision, Result};

use crate::outputs::{self, Files};

type Layer = (&'static str, fn(Spot) -> Option<f64>);

const FLOW_LAYERS: [Layer; 4] = [
    ("thickness", |spot| Some(spot.thickness)),
    ("molten", |spot| Some(spot.molten)),
    ("temperature", |spot| spot.temperature),
    ("arrival", |spot| spot.arrival),
];

pub struct Rasters<'a> {
    like: &'a Raster,
    /// Each with its `.prj`, if the terrain has one.
    files: Vec<(OutputFile, Option<OutputFile>)>,
}

impl<'a> Rasters<'a> {
    pub fn start(
        folder: &Path,
        names: &[&str],
        like: &'a Raster,
        files: &mut Files,
    ) -> Result<Self> {
        outputs::make_folder(folder)?;
        let mut start = |name, extension| {
            files.output(&folder.join(name).with_extension(extension), &[extension])
        };
        let pair = |name| {
            let raster = start(name, like.extension())?;
            Ok((raster, like.projection_file().map(|_| start(name, "prj")).transpose()?))
        };
        Ok(Self { like, files: names.iter().map(pair).collect::<Result<_>>()? })
    }

    pub fn for_flow(folder: &Path, like: &'a Raster, files: &mut Files) -> Result<Self> {
        Self::start(folder, &FLOW_LAYERS.map(|(name, _)| name), like, files)
    }

    /// Writes a layer for each name, and returns their paths.
    pub fn write(
        self,
        layers: impl IntoIterator<Item = impl AsRef<[f64]>>,
        precision: Precision,
    ) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for ((raster, projection), values) in self.files.into_iter().zip(layers) {
            paths.push(raster.path().into());
            self.like.write_alike(raster, values.as_ref(), precision)?;
            if let Some((file, content)) = projection.zip(self.like.projection_file()) {
                file.commit_bytes(content)?;
            }
        }
        Ok(paths)
    }

    pub fn write_flow(self, flow: &Flow, precision: Precision) -> Result<Vec<PathBuf>> {
        self.write(FLOW_LAYERS.iter().map(|(_, value)| flow.layer(value)), precision)
    }
}
