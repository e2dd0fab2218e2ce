//! A table of where the stations are, for readings that give only their names.

use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::{Columns, Geometry};
use crate::Result;
use crate::io::text::folded;
use crate::io::{Table, TableFormat};

/// Places by name. Letter case does not matter.
#[derive(Clone, Debug)]
pub struct Stations {
    file: PathBuf,
    pub(super) geometry: Geometry,
    /// What the table calls the two coordinates.
    pub(super) axes: [String; 2],
    pub(super) name_column: String,
    /// A station may lack its place, as long as it has no readings.
    places: HashMap<String, Option<[f64; 2]>>,
}

impl Stations {
    /// Reads a name and a place from each row. Of `columns`, only the coordinates and the station matter.
    pub fn read(file: impl AsRef<Path>, columns: &Columns, format: TableFormat) -> Result<Self> {
        let table = Table::read(file.as_ref(), &format)?;
        let unnamed =
            || table.header_error("name the column of the stations' names with --station");
        let (name, place) =
            (columns.find_names(&table)?.ok_or_else(unnamed)?, columns.find_place(&table)?);
        let mut places = HashMap::new();
        table.for_each_row(|row| {
            let own = place.read(row)?;
            match places.insert(folded(row.text(name)?), own) {
                Some(other) if other != own && !row.is(name, "") => {
                    row.refuse(name, "has another place in an earlier row")
                }
                _ => Ok(()),
            }
        })?;
        let axes = place.columns.map(|it| table.name(it).into());
        let name_column = table.name(name).into();
        Ok(Self { file: table.file().into(), geometry: place.geometry, axes, name_column, places })
    }

    /// Its error completes the name.
    pub(super) fn place_of(&self, name: &str) -> Result<[f64; 2], String> {
        match self.places.get(&folded(name)) {
            Some(&Some(place)) => Ok(place),
            Some(None) => Err(format!("has no coordinates in {}", self.file.display())),
            None => Err(format!("is no station of {}", self.file.display())),
        }
    }
}

pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    a == b || folded(a) == folded(b)
}
