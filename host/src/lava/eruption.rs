//! What is simulated.

use super::{Parameters, Schedule, Snapshot};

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
    pub fn volume_error(&self) -> f64 {
        let schedules =
            self.vents.iter().map(|it| &it.schedule).chain(self.vent_grid.iter().map(|it| &it.1));
        schedules.map(|it| it.volume_error(self.parameters)).fold(0.0, f64::max)
    }

    pub(crate) fn first_vent(&self) -> Option<([f64; 2], Schedule)> {
        self.vents.first().map(|vent| (vent.place, vent.schedule.clone()))
    }
}

/// What a message calls one of a list: `vent "north"`, or `vent 2` if it has no name.
pub(super) fn title(kind: &str, name: &str, index: usize) -> String {
    match name {
        "" => format!("{kind} {}", index + 1),
        name => format!("{kind} {}", crate::io::text::quote(name)),
    }
}
