//! The kinds of network file, by the end of their names.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Csv,
    Tsv,
    DimacsCosts,
    DimacsCapacities,
    MatrixMarket,
    GraphMl,
    Osm,
}

impl Format {
    /// The format of a file, and whether its name ends in `.gz`.
    pub fn of(file: &Path) -> (Option<Self>, bool) {
        let name = file.to_string_lossy().to_ascii_lowercase();
        let unpacked = name.strip_suffix(".gz");
        let format = match unpacked.unwrap_or(&name).rsplit_once('.').map(|(_, end)| end) {
            Some("csv") => Some(Self::Csv),
            Some("tsv" | "txt") => Some(Self::Tsv),
            Some("gr") => Some(Self::DimacsCosts),
            Some("max") => Some(Self::DimacsCapacities),
            Some("mtx") => Some(Self::MatrixMarket),
            Some("graphml") => Some(Self::GraphMl),
            Some("pbf") => Some(Self::Osm),
            _ => None,
        };
        (format, unpacked.is_some())
    }
}
