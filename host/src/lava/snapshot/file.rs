//! A snapshot in a file. The order and the types of these structs' fields are format 1.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::io::{OutputFile, check_version, text};
use crate::lava::Model;
use crate::lava::parameters::StoredModel;
use crate::limits::LAVA_STEPS;
use crate::{Error, Result};

const MARK: &[u8] = b"ferrowarp lava state\n";
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct State {
    pub frame: Frame,
    pub steps: u32,
    pub emitted: f64,
    /// Those that lava has reached. They know nothing of tiles, whose size may change.
    pub cells: Vec<Saved>,
}

/// What gives a state its meaning, and so cannot be revised.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Frame {
    pub size: [usize; 2],
    pub bounds: [f64; 4],
    #[serde(with = "StoredModel")]
    pub model: Model,
    pub time_step: f64,
    pub solidus: f64,
    pub threshold: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    /// Its column and row.
    pub place: [usize; 2],
    pub molten: f64,
    pub warmth: f64,
    /// Below 0 for what a rim cell has lost.
    pub solid: f64,
    pub arrival: Option<u32>,
    /// Under solid lava: the terrain's height, and the ground's. That is not their sum to the last bit.
    pub heights: Option<[f64; 2]>,
}

impl State {
    fn is_sound(&self) -> bool {
        let is_sound = |it: &Saved| {
            let [height, ground] = it.heights.unwrap_or_default();
            [it.molten, it.warmth, it.solid, height, ground].iter().all(|it| it.is_finite())
                && it.molten >= 0.0
        };
        self.steps <= LAVA_STEPS && self.emitted.is_finite() && self.cells.iter().all(is_sound)
    }
}

impl Snapshot {
    /// Reads what [`write`](Self::write) wrote.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (file, bytes) = (path.as_ref(), text::read_bytes(path.as_ref())?);
        let refuse = |cause: &str| Error::in_file(file, cause);
        let body =
            bytes.strip_prefix(MARK).ok_or_else(|| refuse("this is no state of a lava flow"))?;
        let damaged = || refuse("this state is damaged");
        let (version, rest) = postcard::take_from_bytes(body).map_err(|_| damaged())?;
        check_version(version, FORMAT_VERSION).map_err(|cause| Error::in_file(file, cause))?;
        let state = postcard::from_bytes(rest).ok().filter(State::is_sound).ok_or_else(damaged)?;
        Ok(Self { state: Arc::new(state), file: Some(file.into()) })
    }

    /// Writes it in a format of ferrowarp's own.
    pub fn write(&self, mut file: OutputFile) -> Result<()> {
        self.encode(&mut file).map_err(|cause| file.error(cause))?;
        file.commit()
    }

    /// Gzip is here for its checksum. Such numbers hardly shrink.
    fn encode(&self, file: &mut OutputFile) -> io::Result<()> {
        let mut out = GzEncoder::new(file, Compression::none());
        out.write_all(MARK)?;
        out.write_all(
            &postcard::to_allocvec(&(FORMAT_VERSION, &*self.state)).map_err(io::Error::other)?,
        )?;
        out.finish().map(drop)
    }
}
