//! A scenario's `[hazard]`, and the tables that it names.

use std::path::Path;

use toml::Spanned;

use super::{Scenario, keys, of};
use crate::error::require;
use crate::io::{Raster, Row, Table};
use crate::lava::eruption::title;
use crate::lava::hazard::is_weight;
use crate::lava::{Hazard, Schedule};
use crate::{Error, Result};

impl Scenario {
    /// The sites and classes of its `[hazard]`, whose files are read now. Where that names no sites
    /// or no classes, its own vents give them.
    pub fn hazard(&self) -> Result<Hazard> {
        let absent = Spanned::new(0..0, keys::Hazard::default());
        self.source.at(self.keys.hazard.as_ref().unwrap_or(&absent), |keys| {
            let hazard = self.sites(keys)?;
            let hazard = match &keys.probability {
                Some(name) => hazard.weighted_by(&Raster::read(self.source.beside(name))?)?,
                None => hazard,
            };
            let hazard = self.with_classes(hazard, keys)?;
            require!(!hazard.site_places().is_empty(), "no site has a weight above 0");
            require!(hazard.class_count() > 0, "no class has a weight above 0");
            Ok(hazard)
        })
    }

    fn sites(&self, keys: &keys::Hazard) -> Result<Hazard> {
        require!(
            keys.spacing.is_some() || keys.bounds.is_none(),
            "bounds are for a lattice; give its spacing"
        );
        match (&keys.vents, keys.spacing) {
            (Some(_), Some(_)) => {
                Err(Error::Invalid("give either vents or spacing, not both".into()))
            }
            (Some(name), None) => self.read_sites(name),
            (None, Some(spacing)) => {
                let bounds = keys.bounds.as_deref().map(<[f64; 4]>::try_from).transpose();
                let bounds = bounds
                    .or(Err(Error::Invalid("bounds must be [xmin, ymin, xmax, ymax]".into())))?;
                let bounds = bounds.map_or(self.terrain.grid().bounds(), Into::into);
                Hazard::default().lattice(&self.terrain, spacing, bounds)
            }
            (None, None) => {
                let cells = self.eruption.vent_cells(&self.terrain)?;
                require!(
                    !cells.is_empty(),
                    "a hazard map needs sites: give [hazard] vents = \"TABLE\" or a spacing, or a [[vent]]"
                );
                let places = cells
                    .into_iter()
                    .map(|([column, row], _)| self.terrain.grid().center(column, row));
                Ok(places.fold(Hazard::default(), |hazard, place| hazard.site(place, 1.0)))
            }
        }
    }

    fn with_classes(&self, hazard: Hazard, keys: &keys::Hazard) -> Result<Hazard> {
        if let Some(name) = &keys.classes {
            require!(keys.class.is_empty(), "give either classes or [[hazard.class]], not both");
            return self.read_classes(hazard, name);
        }
        if keys.class.is_empty() {
            let mut schedules = self.eruption.schedules();
            let only = schedules.next().filter(|&first| schedules.all(|other| other == first));
            let needs =
                "a hazard map needs a [[hazard.class]], or vents that all have one schedule";
            return Ok(hazard.class(only.ok_or(Error::Invalid(needs.into()))?.clone(), 1.0));
        }
        keys.class.iter().enumerate().try_fold(hazard, |hazard, (index, class)| {
            self.source.at(class, |class| {
                let title = title("class", class.name.as_deref().unwrap_or(""), index);
                let weight = class.weight.unwrap_or(1.0);
                require!(
                    is_weight(weight),
                    "the weight of {title} must be 0 or more, not {weight:?}"
                );
                Ok(hazard.class(class.schedule().map_err(of(&title))?, weight))
            })
        })
    }

    fn read_sites(&self, name: &Path) -> Result<Hazard> {
        let table = Table::read(&self.source.beside(name), &self.source.format)?;
        let (x, y) = (column(&table, &["x", "easting"])?, column(&table, &["y", "northing"])?);
        fold_weighted_rows(&table, Hazard::default(), |hazard, row, weight| {
            let place = [row.required_number(x)?, row.required_number(y)?];
            let model = self.eruption.parameters.model();
            self.terrain.vent_cell("the vent", place, model).map_err(|fault| row.error(fault))?;
            Ok(hazard.site(place, weight))
        })
    }

    fn read_classes(&self, hazard: Hazard, name: &Path) -> Result<Hazard> {
        let table = Table::read(&self.source.beside(name), &self.source.format)?;
        let volume = column(&table, &["volume", "volume_m3"])?;
        let duration = column(&table, &["duration", "duration_s"])?;
        fold_weighted_rows(&table, hazard, |hazard, row, weight| {
            let schedule =
                Schedule::of_volume(row.required_number(volume)?, row.required_number(duration)?);
            Ok(hazard.class(schedule.map_err(|fault| row.error(fault))?, weight))
        })
    }
}

fn column(table: &Table, names: &[&str]) -> Result<usize> {
    let missing = || table.header_error(&format!("no column is called {}", names.join(" or ")));
    table.find_any(names)?.ok_or_else(missing)
}

/// Without a column of weights, each is 1.
fn fold_weighted_rows(
    table: &Table,
    mut hazard: Hazard,
    add: impl Fn(Hazard, Row, f64) -> Result<Hazard>,
) -> Result<Hazard> {
    let weights = table.find_any(&["weight", "weights", "probability"])?;
    table.for_each_row(|row| {
        let weight = match weights {
            None => 1.0,
            Some(column) => match row.required_number(column)? {
                weight if is_weight(weight) => weight,
                _ => return row.refuse(column, "is no weight; it must be 0 or more"),
            },
        };
        hazard = add(std::mem::take(&mut hazard), row, weight)?;
        Ok(())
    })?;
    Ok(hazard)
}
