//! Samples from the rows of a table, in any of its layouts.

use super::columns::PlaceColumns;
use super::{Columns, Geometry, Stations};
use crate::Result;
use crate::io::{Content, Row, Table};

/// The columns of one table that hold samples.
pub(super) struct SampleColumns<'a> {
    pub columns: &'a Columns,
    pub table: &'a Table,
    pub layout: Layout<'a>,
}

pub(super) enum Layout<'a> {
    Placed {
        place: PlaceColumns,
        value: usize,
    },
    Named {
        stations: &'a Stations,
        name: usize,
        value: usize,
    },
    /// Each column, with its station's place or why it has none.
    Wide {
        stations: &'a Stations,
        columns: Vec<(usize, Result<[f64; 2], String>)>,
    },
}

impl<'a> Layout<'a> {
    pub fn wide(table: &Table, stations: &'a Stations, taken: &[usize]) -> Result<Self> {
        let others =
            (0..table.width()).filter(|it| !taken.contains(it) && !table.name(*it).is_empty());
        let columns: Vec<_> = others.map(|it| (it, stations.place_of(table.name(it)))).collect();
        if columns.iter().all(|it| it.1.is_err()) {
            return Err(table.header_error(
                "no column is called as a station is; if one holds their names, give --station",
            ));
        }
        Ok(Self::Wide { stations, columns })
    }
}

/// A place and a value, or `None` if a cell is missing.
pub(super) type Entry = Option<([f64; 2], f64)>;

impl SampleColumns<'_> {
    /// Visits each sample of a row. In a wide table, that comes with its station's name.
    pub fn read(
        &self,
        row: Row,
        mut visit: impl FnMut(Entry, Option<&str>) -> Result<()>,
    ) -> Result<()> {
        match self.layout {
            Layout::Placed { place, value } => {
                visit(place.read(row)?.zip(self.value(row, value)?), None)
            }
            Layout::Named { stations, name, value } => {
                match (row.text(name)?, self.value(row, value)?) {
                    ("", _) | (_, None) => visit(None, None),
                    (text, Some(value)) => match stations.place_of(text) {
                        Ok(place) => visit(Some((place, value)), None),
                        Err(fault) => row.refuse(name, &fault),
                    },
                }
            }
            Layout::Wide { ref columns, .. } => {
                columns.iter().try_for_each(|&(column, ref place)| match place {
                    Ok(place) => visit(
                        self.value(row, column)?.map(|it| (*place, it)),
                        Some(self.table.name(column)),
                    ),
                    // Flags and remarks may stand between the stations, but no readings may go unseen.
                    Err(fault) if row.content(column) == Content::Number => row.refuse(
                        column,
                        &format!(
                            "is a number, but that column {fault}; mend that, or delete the column"
                        ),
                    ),
                    Err(_) => Ok(()),
                })
            }
        }
    }

    fn value(&self, row: Row, column: usize) -> Result<Option<f64>> {
        match row.number(column)?.filter(|&it| Some(it) != self.columns.nodata) {
            Some(..=0.0) if self.columns.is_positive => row.refuse(
                column,
                "is not above 0, so it has no logarithm; correct it, or give it as --nodata",
            ),
            value => Ok(value),
        }
    }

    pub fn geometry(&self) -> Geometry {
        match self.layout {
            Layout::Placed { place, .. } => place.geometry,
            Layout::Named { stations, .. } | Layout::Wide { stations, .. } => stations.geometry,
        }
    }

    pub fn names(&self) -> [&str; 3] {
        let name = |column: usize| self.table.name(column);
        match self.layout {
            Layout::Placed { place: PlaceColumns { columns: [x, y], .. }, value } => {
                [x, y, value].map(name)
            }
            Layout::Named { stations: Stations { axes: [x, y], .. }, value, .. } => {
                [x, y, name(value)]
            }
            Layout::Wide { stations: Stations { axes: [x, y], .. }, .. } => {
                [x, y, self.columns.value.as_deref().unwrap_or("value")]
            }
        }
    }
}
