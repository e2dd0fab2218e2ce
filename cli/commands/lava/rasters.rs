//! A folder of rasters on a terrain's grid, in its format.

use std::path::{Path, PathBuf};

use ferrowarp::io::{OutputFile, Raster};
use ferrowarp::{Precision, Result};

use crate::outputs::{self, Files};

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
}
