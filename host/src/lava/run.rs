//! An eruption that has been checked against a terrain, and laid out on its tiles.

use std::collections::HashMap;
use std::ops::Range;

use ferrowarp_kernels::lava::cell::Rule;
use ferrowarp_kernels::lava::tile::{
    BORDER, HEIGHT, Inlet, LINKS, STAGE_HEIGHT, STAGE_WIDTH, WIDTH,
};
use ferrowarp_kernels::simt::math::Real;

use super::{Eruption, Parameter, Schedule, Terrain};
use crate::Result;
use crate::error::require;
use crate::limits::{LAVA_MAGNITUDE, LAVA_STEPS};

pub struct Run {
    pub eruption: Eruption,
    /// The tiles that are awake at the start, in order, each with its part of `inlets`.
    pub first_tiles: Vec<(u32, Range<usize>)>,
    pub inlets: Vec<Inlet>,
    /// The steps that end before the last schedule does, and one more.
    pub fed_until: u32,
    /// The schedules that pour into one cell, for each different set of them.
    feeds: Vec<Vec<Schedule>>,
    /// The cells that have each feed.
    fed_cells: Vec<usize>,
    initial_volume: f64,
    cell_area: f64,
}

/// How a run stands after some steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub steps: u32,
    /// False if it has further to go, or `max_steps` has cut it short.
    pub is_finished: bool,
}

impl Eruption {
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
        let own = self.vents.iter().enumerate();
        let own = own.map(|(index, vent)| Ok((terrain.vent_cell(&vent.title, vent.place)?, index)));
        let mut cells: Vec<_> = own.collect::<Result<_>>()?;
        if let Some((every, _)) = self.vent_grid {
            let along = |length: usize| (every / 2..length).step_by(every);
            let grid = along(terrain.grid().width())
                .flat_map(|column| along(terrain.grid().height()).map(move |row| [column, row]));
            cells.extend(
                grid.filter(|&it| terrain.is_interior(it)).map(|it| (it, self.vents.len())),
            );
        }
        Ok(cells)
    }

    fn fed_until(&self) -> u32 {
        let end = self.schedules().map(Schedule::end).fold(0.0, f64::max);
        // The quotient may round either way, so the steps' own clock decides.
        let nearly = ((end / self.time_at(1)) as u32).clamp(1, LAVA_STEPS + 1);
        if self.time_at(nearly) >= end { nearly } else { nearly + 1 }
    }
}

impl Run {
    pub fn new(eruption: &Eruption, terrain: &Terrain) -> Result<Self> {
        eruption.check()?;
        let schedules: Vec<_> = eruption.schedules().collect();
        let mut vents = eruption.vent_cells(terrain)?;
        vents.sort_unstable();

        let (mut feeds, mut fed_cells, mut numbers) = (Vec::new(), Vec::new(), HashMap::new());
        let mut inlets = Vec::new();
        for in_one_cell in vents.chunk_by(|a, b| a.0 == b.0) {
            let sources: Vec<usize> = in_one_cell.iter().map(|it| it.1).collect();
            let feed = *numbers.entry(sources).or_insert_with_key(|sources| {
                feeds.push(sources.iter().map(|&it| schedules[it].clone()).collect());
                fed_cells.push(0);
                feeds.len() - 1
            });
            fed_cells[feed] += 1;
            inlets.extend(inlets_of(terrain, in_one_cell[0].0, feed as u32));
        }
        inlets.sort_by_key(|(tile, _)| *tile);

        let (layout, has_layer) = (terrain.layout(), eruption.initial_thickness > 0.0);
        let mut tiles: Vec<u32> = match has_layer {
            true => (0..layout.tiles() as u32).filter(|&it| layout.corner(it).is_some()).collect(),
            false => inlets.iter().map(|(tile, _)| *tile).collect(),
        };
        tiles.dedup();
        let first_of = |tile: u32| inlets.partition_point(|it| it.0 < tile);
        let interior = if has_layer { terrain.interior_cells() } else { 0 };
        Ok(Self {
            eruption: eruption.clone(),
            first_tiles: tiles.into_iter().map(|it| (it, first_of(it)..first_of(it + 1))).collect(),
            inlets: inlets.iter().map(|(_, inlet)| *inlet).collect(),
            fed_until: eruption.fed_until(),
            feeds,
            fed_cells,
            initial_volume: eruption.initial_thickness * interior as f64 * terrain.cell_area(),
            cell_area: terrain.cell_area(),
        })
    }

    pub fn rule<R: Real>(&self) -> Rule<R> {
        let Eruption { parameters, initial_thickness, initial_temperature, .. } = self.eruption;
        let kelvin = initial_temperature.unwrap_or(parameters.get(Parameter::VentTemperature));
        parameters.rule(initial_thickness, kelvin)
    }

    pub fn feeds(&self) -> usize {
        self.feeds.len()
    }

    /// What each feed adds to its cells in a step.
    pub fn depths<R: Real>(&self, step: u32) -> impl Iterator<Item = R> {
        self.volumes(step..step + 1).map(|volume| R::of(volume / self.cell_area))
    }

    /// The lava that there has been after so many steps.
    pub fn emitted(&self, steps: u32) -> f64 {
        let by_feed = self.volumes(0..steps).zip(&self.fed_cells);
        by_feed.fold(self.initial_volume, |sum, (volume, &cells)| sum + volume * cells as f64)
    }

    fn volumes(&self, steps: Range<u32>) -> impl Iterator<Item = f64> {
        let (from, to) = (self.eruption.time_at(steps.start), self.eruption.time_at(steps.end));
        self.feeds.iter().map(move |feed| feed.iter().map(|it| it.volume(from, to)).sum())
    }

    /// The steps after which nothing changes any more, if `steps` have come that far.
    pub fn rest(&self, steps: u32, molten_until: u32) -> Option<u32> {
        Some(self.fed_until.max(molten_until + 1)).filter(|&rest| rest <= steps)
    }

    /// Where it ends, given what [`rest`](Self::rest) last said.
    pub fn end(&self, rest: Option<u32>) -> Standing {
        match self.eruption.steps.or(rest) {
            Some(steps) => Standing { steps, is_finished: true },
            None => Standing { steps: self.eruption.max_steps, is_finished: false },
        }
    }

    /// A guess at its steps. Lava takes a while to freeze after the vents have closed.
    pub fn expected_steps(&self) -> f64 {
        const FREEZING_METRES: f64 = 10.0;
        let rule = self.rule::<f64>();
        let to_lose = rule.solidus.powi(-3) - (rule.solidus + rule.vent_warmth).powi(-3);
        let until_solid = f64::from(self.fed_until) + FREEZING_METRES * to_lose / rule.cooling;
        until_solid.min(self.eruption.step_limit().into())
    }

    /// A guess at its molten cells in a typical step.
    pub fn expected_cells(&self, terrain: &Terrain) -> f64 {
        let thickness = self.eruption.parameters.get(Parameter::MiddleAdherence);
        let (volume, cells) = (self.emitted(self.eruption.step_limit()), terrain.grid().cells());
        // Over a run, about a quarter of the final flow is molten at a time.
        let of_vents = (volume - self.initial_volume) / (4.0 * thickness * self.cell_area);
        if self.initial_volume > 0.0 { cells as f64 } else { of_vents.min(cells as f64) }
    }
}

/// A vent's place on each stage that it lies on, with that stage's tile.
fn inlets_of(terrain: &Terrain, cell: [usize; 2], feed: u32) -> impl Iterator<Item = (u32, Inlet)> {
    let layout = terrain.layout();
    let (own_tile, index) = layout.locate(cell);
    (0..LINKS).filter_map(move |link| {
        let tile = layout.linked(own_tile, link);
        let row = (BORDER + HEIGHT + index / WIDTH).checked_sub(link / 3 * HEIGHT)?;
        let column = (BORDER + WIDTH + index % WIDTH).checked_sub(link % 3 * WIDTH)?;
        (row < STAGE_HEIGHT && column < STAGE_WIDTH && layout.corner(tile).is_some())
            .then_some((tile, Inlet { place: (row * STAGE_WIDTH + column) as u32, feed }))
    })
}
