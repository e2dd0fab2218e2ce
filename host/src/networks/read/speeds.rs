//! The kinds of OpenStreetMap road that a car may use, and how fast it goes on them.

use std::path::Path;

use crate::Result;
use crate::io::{Table, TableFormat};

/// Each value of `highway`, with its km/h where a way gives none.
const ROADS: [(&str, f64); 14] = [
    ("motorway", 110.0),
    ("motorway_link", 60.0),
    ("trunk", 90.0),
    ("trunk_link", 50.0),
    ("primary", 60.0),
    ("primary_link", 40.0),
    ("secondary", 50.0),
    ("secondary_link", 40.0),
    ("tertiary", 40.0),
    ("tertiary_link", 30.0),
    ("unclassified", 40.0),
    ("residential", 30.0),
    ("living_street", 10.0),
    ("service", 15.0),
];
/// What may follow a number in `maxspeed`, in km/h.
const UNITS: [(&str, f64); 6] =
    [("", 1.0), ("km/h", 1.0), ("kmh", 1.0), ("kph", 1.0), ("mph", 1.609_344), ("knots", 1.852)];
/// In km/h. Any other speed is a slip of the pen.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 0.1..=1000.0;

/// The place of a kind of road among them all.
pub fn road_kind(highway: &str) -> Option<usize> {
    ROADS.iter().position(|(kind, _)| *kind == highway)
}

/// The km/h of each kind of road.
pub struct Speeds([f64; ROADS.len()]);

impl Default for Speeds {
    fn default() -> Self {
        Self(ROADS.map(|(_, speed)| speed))
    }
}

impl Speeds {
    /// The defaults, but for the kinds that a table has.
    pub fn read(file: &Path, format: &TableFormat) -> Result<Self> {
        let (table, mut given) = (Table::read(file, format)?, [None; ROADS.len()]);
        let (kinds, speeds) = (table.require("highway")?, table.require("speed_kmh")?);
        table.for_each_row(|row| {
            let Some(kind) = road_kind(&row.text(kinds)?.to_lowercase()) else {
                let known = ROADS.map(|(kind, _)| kind).join(", ");
                return row.refuse(kinds, &format!("is no road for cars; those are {known}"));
            };
            let speed = row.required_number(speeds)?;
            if !PLAUSIBLE.contains(&speed) {
                return row.refuse(speeds, "is not from 0.1 to 1000");
            }
            match given[kind].replace(speed) {
                Some(earlier) if earlier != speed => row.refuse(kinds, "has another speed above"),
                _ => Ok(()),
            }
        })?;
        Ok(Self(std::array::from_fn(|kind| given[kind].unwrap_or(ROADS[kind].1))))
    }

    /// The km/h forward and backward along a way of some kind, with these tags.
    pub fn along<'a>(&self, kind: usize, tag: impl Fn(&str) -> Option<&'a str>) -> [f64; 2] {
        let limit = |key| tag(key).and_then(parse_limit);
        ["maxspeed:forward", "maxspeed:backward"]
            .map(|key| limit(key).or_else(|| limit("maxspeed")).unwrap_or(self.0[kind]))
    }
}

/// The km/h of a value such as `50`, `30 mph` or `60;40`, where the lowest counts. Words such as
/// `none` and `DE:urban` give none.
fn parse_limit(value: &str) -> Option<f64> {
    let one = |text: &str| {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let (_, factor) = UNITS.iter().find(|it| it.0.eq_ignore_ascii_case(unit.trim()))?;
        Some(number.trim().parse::<f64>().ok()? * factor).filter(|it| PLAUSIBLE.contains(it))
    };
    value.split([';', '|']).filter_map(one).reduce(f64::min)
}
