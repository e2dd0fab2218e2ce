//! An eruption that has been checked against a terrain, and laid out on its tiles.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ferrowarp_kernels::lava::cell::{Cell, Record, Rule};
use ferrowarp_kernels::lava::fv2::CLOSED;
use ferrowarp_kernels::lava::tile::{
    BORDER, HEIGHT, Inlet, LINKS, STAGE_HEIGHT, STAGE_WIDTH, WIDTH,
};
use ferrowarp_kernels::simt::math::Real;

use super::snapshot::FirstCells;
use super::{Eruption, Model, Parameter, Schedule, Snapshot, Terrain};
use crate::Result;

pub struct Run {
    pub eruption: Eruption,
    /// The tiles that are awake at the start, in order, each with its part of `inlets`.
    pub first_tiles: Vec<(u32, Range<usize>)>,
    pub inlets: Vec<Inlet>,
    /// The steps that have been run before it starts.
    pub first_step: u32,
    /// The steps that end before the last schedule does, and one more. A snapshot may add to them.
    pub fed_until: u32,
    /// What a snapshot had beyond what the schedules give until then.
    pub unscheduled: f64,
    /// The tiles that a snapshot fills.
    resumed: BTreeMap<u32, FirstCells>,
    /// The schedules that pour into one cell, for each different set of them.
    feeds: Vec<Vec<Schedule>>,
    /// The cells that have each feed.
    fed_cells: Vec<usize>,
    initial_volume: f64,
    cell_size: f64,
}

/// How a run stands after some steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub steps: u32,
    /// False if it has further to go, or `max_steps` has cut it short.
    pub is_finished: bool,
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

        let (layout, snapshot) = (terrain.layout(), eruption.snapshot.as_ref());
        let resumed = snapshot.map_or(Ok(BTreeMap::new()), |it| it.tiles(eruption, terrain))?;
        let has_layer = eruption.initial_thickness > 0.0;
        let mut tiles: Vec<u32> = match has_layer && snapshot.is_none() {
            true => (0..layout.tiles() as u32).filter(|&it| layout.corner(it).is_some()).collect(),
            false => inlets.iter().map(|(tile, _)| *tile).chain(resumed.keys().copied()).collect(),
        };
        tiles.sort_unstable();
        tiles.dedup();
        let first_of = |tile: u32| inlets.partition_point(|it| it.0 < tile);
        let interior =
            if has_layer { terrain.interior_cells(eruption.parameters.model()) } else { 0 };
        let first_step = snapshot.map_or(0, Snapshot::steps);
        let busy_until = first_step + u32::from(snapshot.is_some_and(Snapshot::is_molten));
        let run = Self {
            eruption: eruption.clone(),
            first_tiles: tiles.into_iter().map(|it| (it, first_of(it)..first_of(it + 1))).collect(),
            inlets: inlets.iter().map(|(_, inlet)| *inlet).collect(),
            first_step,
            fed_until: eruption.fed_until().max(busy_until),
            unscheduled: 0.0,
            resumed,
            feeds,
            fed_cells,
            initial_volume: eruption.initial_thickness * interior as f64 * terrain.cell_area(),
            cell_size: terrain.cell_size(),
        };
        Ok(Self {
            unscheduled: snapshot.map_or(0.0, |it| it.emitted() - run.emitted(first_step)),
            ..run
        })
    }

    pub fn is_fv2(&self) -> bool {
        self.eruption.parameters.model() == Model::Fv2
    }

    pub fn rule<R: Real>(&self) -> Rule<R> {
        let Eruption { parameters, initial_thickness, initial_temperature, .. } = self.eruption;
        let kelvin = initial_temperature.unwrap_or(parameters.get(Parameter::VentTemperature));
        Rule {
            initial_thickness: R::of(if self.eruption.snapshot.is_some() {
                0.0
            } else {
                initial_thickness
            }),
            initial_warmth: R::of(kelvin - parameters.get(Parameter::SolidTemperature)),
            ..parameters.rule(self.cell_size)
        }
    }

    /// The cells that a snapshot gives one of the first tiles, if any.
    pub fn resumed<R: Real>(&self, tile: u32) -> impl Iterator<Item = (Cell<R>, Record)> {
        self.resumed.get(&tile).into_iter().flatten().map(|&(it, record)| {
            let [ground, thickness, warmth] = [it.ground, it.thickness, it.warmth].map(R::of);
            (Cell { ground, thickness, warmth }, record)
        })
    }

    pub fn feeds(&self) -> usize {
        self.feeds.len()
    }

    /// What each feed adds to its cells in a step.
    pub fn depths<R: Real>(&self, step: u32) -> impl Iterator<Item = R> {
        let (from, to) = (self.eruption.time_at(step), self.eruption.time_at(step + 1));
        self.volumes(step..step + 1).zip(&self.feeds).map(move |(volume, feed)| {
            let is_closed = self.is_fv2() && !feed.iter().any(|it| it.is_open(from, to));
            R::of(if is_closed { CLOSED } else { volume / self.cell_area() })
        })
    }

    fn cell_area(&self) -> f64 {
        self.cell_size * self.cell_size
    }

    /// The lava that there has been after so many steps.
    pub fn emitted(&self, steps: u32) -> f64 {
        let by_feed = self.volumes(0..steps).zip(&self.fed_cells);
        by_feed.fold(self.initial_volume, |sum, (volume, &cells)| sum + volume * cells as f64)
            + self.unscheduled
    }

    fn volumes(&self, steps: Range<u32>) -> impl Iterator<Item = f64> {
        let (from, to) = (self.eruption.time_at(steps.start), self.eruption.time_at(steps.end));
        let volume = move |it: &Schedule| match self.is_fv2() {
            true => it.sampled_volume(from, to, self.eruption.time_at(1)),
            false => it.volume(from, to),
        };
        self.feeds.iter().map(move |feed| feed.iter().map(volume).sum())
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
        let thickness = self.rule::<f64>().log_adherence.exp2();
        let (volume, cells) = (self.emitted(self.eruption.step_limit()), terrain.grid().cells());
        // Over a run, about a quarter of the final flow is molten at a time.
        let of_vents = (volume - self.initial_volume) / (4.0 * thickness * self.cell_area());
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
