//! What is simulated.

use super::{Parameter, Parameters, Schedule, Snapshot, Terrain};
use crate::Result;
use crate::error::require;
use crate::limits::{LAVA_MAGNITUDE, LAVA_STEPS};

/// Vents, physics, and when to stop. The default has no vents, and the default [`Parameters`].
#[derive(Clone, Debug)]
pub struct Eruption {
    pub(super) parameters: Parameters,
    pub(super) vents: Vec<Vent>,
    pub(super) vent_grid: Option<(usize, Schedule)>,
    pub(super) initial_thickness: f64,
    pub(super) initial_temperature: Option<f64>,
    pub(super) snapshot: Option<Snapshot>,
    pub(super) steps: Option<u32>,
    pub(super) max_steps: u32,
    pub(super) threshold: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Vent {
    /// As a message should call it.
    pub title: String,
    pub place: [f64; 2],
    pub schedule: Schedule,
}

impl Default for Eruption {
    fn default() -> Self {
        Self {
            parameters: Parameters::default(),
            vents: Vec::new(),
            vent_grid: None,
            initial_thickness: 0.0,
            initial_temperature: None,
            snapshot: None,
            steps: None,
            max_steps: 1_000_000,
            threshold: 0.01,
        }
    }
}

impl Eruption {
    /// Adds a vent, which has to be on an interior cell. Its name is for messages, and may be empty.
    pub fn vent(mut self, name: &str, place: [f64; 2], schedule: Schedule) -> Self {
        self.vents.push(Vent { title: title("vent", name, self.vents.len()), place, schedule });
        self
    }

    /// Puts a vent on each interior cell whose row and column are `every / 2`, modulo `every`.
    pub fn vent_grid(self, every: usize, schedule: Schedule) -> Self {
        Self { vent_grid: Some((every, schedule)), ..self }
    }

    /// Starts with molten lava on every interior cell, by default as hot as a vent's.
    pub fn initial_lava(self, thickness: f64, temperature: Option<f64>) -> Self {
        Self { initial_thickness: thickness, initial_temperature: temperature, ..self }
    }

    /// Goes on from a snapshot, in place of any initial lava. Times and steps still count from the
    /// eruption's start. The grid, the model, `dt`, `t_sol` and the threshold have to be the snapshot's.
    /// If all else is too, the result has the bits of an unbroken run.
    pub fn resume(self, snapshot: Snapshot) -> Self {
        Self { snapshot: Some(snapshot), ..self }
    }

    /// Replaces the physics.
    pub fn with_parameters(self, parameters: Parameters) -> Self {
        Self { parameters, ..self }
    }

    /// Runs exactly so many steps. Without this, a run ends when its schedules have, and all is solid.
    pub fn steps(self, steps: u32) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Gives up on a run that has not ended by then. The default is a million.
    pub fn max_steps(self, max_steps: u32) -> Self {
        Self { max_steps, ..self }
    }

    /// The thickness above which a cell counts as covered. The default is 0.01 m.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Its physics.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// Where its vents are, apart from those of a grid.
    pub fn vent_places(&self) -> Vec<[f64; 2]> {
        self.vents.iter().map(|vent| vent.place).collect()
    }

    /// The greatest share by which a vent's volume is off its schedule's. It is 0 but in fv2, where each
    /// step has throughout the rate of its end.
    #[doc(hidden)]
    pub fn volume_error(&self) -> f64 {
        self.schedules().map(|it| it.volume_error(self.parameters)).fold(0.0, f64::max)
    }

    pub(crate) fn first_vent(&self) -> Option<([f64; 2], Schedule)> {
        self.vents.first().map(|vent| (vent.place, vent.schedule.clone()))
    }

    /// Checks all but its vents.
    pub(super) fn check(&self) -> Result<()> {
        self.parameters.check()?;
        let lengths =
            [("threshold", self.threshold), ("the initial thickness", self.initial_thickness)];
        for (name, length) in lengths {
            require!(
                (0.0..=LAVA_MAGNITUDE).contains(&length),
                "{name} must be from 0 to 1e7 m, not {length:?}"
            );
        }
        if let Some(kelvin) = self.initial_temperature {
            require!(
                kelvin > 0.0 && kelvin <= LAVA_MAGNITUDE,
                "the initial temperature must be above 0, and at most 1e7 K, not {kelvin:?}"
            );
        }
        require!(
            self.step_limit() <= LAVA_STEPS,
            "steps and max_steps may be at most {LAVA_STEPS}"
        );
        require!(!matches!(self.vent_grid, Some((0, _))), "a grid of vents needs `every` above 0");
        Ok(())
    }

    pub(super) fn step_limit(&self) -> u32 {
        self.steps.unwrap_or(self.max_steps)
    }

    pub(super) fn time_at(&self, steps: u32) -> f64 {
        f64::from(steps) * self.parameters.get(Parameter::TimeStep)
    }

    /// Those of its vents, and then that of its grid.
    pub(super) fn schedules(&self) -> impl Iterator<Item = &Schedule> {
        let of_grid = self.vent_grid.iter().map(|(_, schedule)| schedule);
        self.vents.iter().map(|vent| &vent.schedule).chain(of_grid)
    }

    /// Each vent's cell, with its place in [`schedules`](Self::schedules).
    pub(super) fn vent_cells(&self, terrain: &Terrain) -> Result<Vec<([usize; 2], usize)>> {
        let (own, model) = (self.vents.iter().enumerate(), self.parameters.model());
        let own = own
            .map(|(index, vent)| Ok((terrain.vent_cell(&vent.title, vent.place, model)?, index)));
        let mut cells: Vec<_> = own.collect::<Result<_>>()?;
        if let Some((every, _)) = self.vent_grid {
            let along = |length: usize| (every / 2..length).step_by(every);
            let grid = along(terrain.grid().width())
                .flat_map(|column| along(terrain.grid().height()).map(move |row| [column, row]));
            cells.extend(
                grid.filter(|&it| terrain.is_interior(it, model)).map(|it| (it, self.vents.len())),
            );
        }
        Ok(cells)
    }

    pub(super) fn fed_until(&self) -> u32 {
        let end = self.schedules().map(Schedule::end).fold(0.0, f64::max);
        // The quotient may round either way, so the steps' own clock decides.
        let nearly = ((end / self.time_at(1)) as u32).clamp(1, LAVA_STEPS + 1);
        if self.time_at(nearly) >= end { nearly } else { nearly + 1 }
    }
}

/// What a message calls one of a list: `vent "north"`, or `vent 2` if it has no name.
pub(super) fn title(kind: &str, name: &str, index: usize) -> String {
    match name {
        "" => format!("{kind} {}", index + 1),
        name => format!("{kind} {}", crate::io::text::quote(name)),
    }
}
