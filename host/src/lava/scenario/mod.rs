//! Scenario files. `docs/lava.md` lists their keys.

mod hazard;
mod keys;
mod save;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;

use self::keys::{Keys, Version};
use super::calibrate::check_range;
use super::eruption::title;
use super::{Barrier, CalibrationOptions, Eruption, Parameter, Parameters, Terrain};
use crate::error::require;
use crate::io::{TableFormat, text};
use crate::{Error, Result};

const FORMAT_VERSION: u32 = 1;
const BACKSLASHES: &str = "; write a path with / or in 'single quotes', since \\ starts an escape";

/// A terrain and an eruption from a TOML file, with the plans for a hazard map and a calibration.
#[derive(Clone, Debug)]
pub struct Scenario {
    source: Source,
    keys: Keys,
    terrain: Terrain,
    eruption: Eruption,
    probes: Vec<(String, [f64; 2])>,
    search: CalibrationOptions,
}

impl Scenario {
    /// Reads a scenario and its terrain. `format` is for its text, and for the tables that it names.
    pub fn read(path: impl AsRef<Path>, format: TableFormat) -> Result<Self> {
        let source =
            Source { file: path.as_ref().into(), text: format.read_text(path.as_ref())?, format };
        if let Some(version) = source.parse::<Version>()?.format_version {
            source.at(&version, |&found| crate::io::check_version(found, FORMAT_VERSION))?;
        }
        let keys: Keys = source.parse()?;
        if let Some(name) =
            keys.file_names().find(|it| it.to_string_lossy().contains(char::is_control))
        {
            return Err(Error::in_file(
                &source.file,
                format!("{name:?} has a control character{BACKSLASHES}"),
            ));
        }
        let eruption = source.eruption(&keys)?;
        let search = source.search(&keys, &eruption.parameters)?;
        let terrain = source.with_barriers(&source.terrain(&keys)?, &keys)?;
        let (eruption, probes) =
            (source.with_vents(eruption, &keys, &terrain)?, source.probes(&keys, &terrain)?);
        Ok(Self { source, keys, terrain, eruption, probes, search })
    }

    /// Its ground, with its barriers.
    pub fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    /// Its vents, its physics and its steps.
    pub fn eruption(&self) -> &Eruption {
        &self.eruption
    }

    /// The same scenario, to run for exactly so many steps.
    #[doc(hidden)]
    pub fn steps(self, steps: u32) -> Self {
        Self { eruption: self.eruption.steps(steps), ..self }
    }

    /// The places that it asks about, each with its name.
    pub fn probes(&self) -> &[(String, [f64; 2])] {
        &self.probes
    }

    /// Those with the ranges of its `[calibrate]`.
    pub fn calibration_options(&self) -> CalibrationOptions {
        self.search.clone()
    }

    /// Itself, and the files that it names.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        self.keys
            .file_names()
            .map(|name| self.source.beside(name))
            .chain([self.source.file.clone()])
            .collect()
    }
}

#[derive(Clone, Debug)]
struct Source {
    file: PathBuf,
    text: String,
    format: TableFormat,
}

impl Source {
    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|fault| {
            let start = fault.span().map_or(0, |span| span.start);
            let line = self.text.lines().nth(text::line_at(&self.text, start) as usize - 1);
            let line = line.unwrap_or("").trim();
            let advice = match fault.message().trim() {
                _ if line.contains('\\') => BACKSLASHES,
                it if it.ends_with("expected a sequence") && line.starts_with('[') => {
                    "; there may be several, so write it in double brackets"
                }
                it if it.ends_with("expected f64") => "; give a plain number, in m, s and K",
                _ => "",
            };
            let cause = format!("{}, in {}{advice}", fault.message().trim(), text::quote(line));
            text::error_at(&self.file, &self.text, start, cause)
        })
    }

    /// Uses a value of the file, and puts any fault in it at its line.
    fn at<T, U>(&self, value: &Spanned<T>, make: impl FnOnce(&T) -> Result<U>) -> Result<U> {
        make(value.get_ref()).map_err(|fault| match fault {
            Error::Invalid(cause) => {
                text::error_at(&self.file, &self.text, value.span().start, cause)
            }
            of_another_file => of_another_file,
        })
    }

    fn beside(&self, name: &Path) -> PathBuf {
        self.file.parent().unwrap_or(Path::new("")).join(name)
    }

    fn terrain(&self, keys: &Keys) -> Result<Terrain> {
        match (&keys.dem, &keys.plane) {
            (Some(name), None) => Terrain::read(self.beside(name)),
            (None, Some(plane)) => {
                self.at(plane, |it| Terrain::plane(it.cols, it.rows, it.cell, it.slope))
            }
            _ => Err(Error::in_file(
                &self.file,
                "give either dem = \"FILE\", above the first table, or a [plane]",
            )),
        }
    }

    fn with_barriers(&self, terrain: &Terrain, keys: &Keys) -> Result<Terrain> {
        let barrier = |(index, barrier)| {
            self.at(barrier, |keys::Barrier { name, points, height, width }| {
                let points = points.iter().map(|it| it[..].try_into()).collect::<Result<_, _>>();
                let fault =
                    || format!("each point of {} must be [x, y]", title("barrier", name, index));
                let barrier =
                    Barrier::new(name, points.map_err(|_| Error::Invalid(fault()))?, *height)
                        .width(*width);
                barrier.check(terrain, index).map(|()| barrier)
            })
        };
        terrain.with_barriers(
            &keys.barrier.iter().enumerate().map(barrier).collect::<Result<Vec<_>>>()?,
        )
    }

    /// Applies a key if it is there, and checks what that gives.
    fn apply<T>(
        &self,
        eruption: Eruption,
        key: &Option<Spanned<T>>,
        change: impl FnOnce(Eruption, &T) -> Result<Eruption>,
    ) -> Result<Eruption> {
        let Some(key) = key else { return Ok(eruption) };
        self.at(key, |value| change(eruption, value).and_then(|it| it.check().map(|()| it)))
    }

    /// All that needs no terrain, so that a slip is found before a large one is read.
    fn eruption(&self, keys: &Keys) -> Result<Eruption> {
        let plain = Eruption::default().with_parameters(Parameters::of(keys.model));
        let mut eruption = self.apply(plain, &keys.params, |eruption, params| {
            let mut parameters = eruption.parameters;
            for (key, value) in params {
                parameters = self.at(value, |&value| {
                    let parameter: Parameter = key.parse()?;
                    keys.model.check(parameter)?;
                    parameter.check(value).map(|()| parameters.with(parameter, value))
                })?;
            }
            Ok(eruption.with_parameters(parameters))
        })?;
        eruption = self.apply(eruption, &keys.max_steps, |it, &steps| Ok(it.max_steps(steps)))?;
        eruption = self.apply(eruption, &keys.steps, |it, &steps| Ok(it.steps(steps)))?;
        eruption =
            self.apply(eruption, &keys.threshold, |it, &threshold| Ok(it.threshold(threshold)))?;
        eruption = self.apply(eruption, &keys.initial, |it, lava| {
            Ok(it.initial_lava(lava.thickness, lava.temperature))
        })?;
        self.apply(eruption, &keys.vent_grid, |it, grid| {
            Ok(it.vent_grid(grid.every, grid.schedule().map_err(of("vent_grid"))?))
        })
    }

    fn with_vents(&self, eruption: Eruption, keys: &Keys, terrain: &Terrain) -> Result<Eruption> {
        keys.vent.iter().enumerate().try_fold(eruption, |eruption, (index, vent)| {
            self.at(vent, |vent| {
                let (name, place) = (vent.name.as_deref().unwrap_or(""), [vent.x, vent.y]);
                let title = title("vent", name, index);
                terrain.vent_cell(&title, place, keys.model)?;
                Ok(eruption.vent(name, place, vent.schedule().map_err(of(&title))?))
            })
        })
    }

    fn probes(&self, keys: &Keys, terrain: &Terrain) -> Result<Vec<(String, [f64; 2])>> {
        let mut names = std::collections::HashSet::new();
        let probe = |(index, probe)| {
            self.at(probe, |keys::Probe { name, x, y }| {
                let title = title("probe", name, index);
                require!(names.insert(name.clone()), "{title} has the name of an earlier one");
                terrain.cell_of(&title, [*x, *y]).map(|_| (name.clone(), [*x, *y]))
            })
        };
        keys.probe.iter().enumerate().map(probe).collect()
    }

    fn search(&self, keys: &Keys, start: &Parameters) -> Result<CalibrationOptions> {
        keys.calibrate.iter().try_fold(CalibrationOptions::default(), |search, (key, range)| {
            self.at(range, |range| {
                let parameter = key.parse()?;
                require!(range.len() == 2, "the range of {parameter} must be [lowest, highest]");
                check_range(start, parameter, [range[0], range[1]])
                    .map(|()| search.vary(parameter, range[0], range[1]))
            })
        })
    }
}

/// Says whose fault it is.
fn of(title: &str) -> impl Fn(Error) -> Error {
    move |fault| Error::Invalid(format!("{title}: {fault}"))
}
