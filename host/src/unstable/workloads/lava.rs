//! The workloads of the lava field.

use super::uniform;
use crate::io::Raster;
use crate::lava::{Eruption, Hazard, Parameter, Parameters, Schedule, Terrain};
use crate::{Error, Grid, Result};

/// The steps of each of the paper's timings.
pub const LAVA_STEPS: u32 = 15_000;
const SECONDS: f64 = 450_000.0;

/// A terrain, and what happens on it.
pub type LavaModel = (Terrain, Eruption);

/// A square plane that is molten all over, with a vent every 16 cells.
pub fn dense_lava(side: usize) -> Result<LavaModel> {
    let parameters =
        Parameters::default().with(Parameter::Relaxation, 0.5).with(Parameter::Cooling, 2e-16);
    let eruption = Eruption::default().with_parameters(parameters).initial_lava(10.0, None);
    Ok((
        Terrain::plane(side, side, 10.0, 0.02)?,
        eruption.vent_grid(16, Schedule::steady(0.1, SECONDS)?),
    ))
}

/// A square plane that is dry but for 16 flows.
pub fn few_flows(side: usize) -> Result<LavaModel> {
    let eruption =
        Eruption::default().with_parameters(Parameters::default().with(Parameter::Relaxation, 0.5));
    Ok((
        Terrain::plane(side, side, 10.0, 0.1)?,
        eruption.vent_grid(side / 4, Schedule::steady(2.0, SECONDS)?),
    ))
}

/// A made-up flank eruption, with the grid of Etna's in 2001 and about its volume.
pub fn flank_eruption() -> Result<LavaModel> {
    let schedule = Schedule::stepped(&[8.0, 14.0, 22.0, 26.0, 24.0, 20.0], 86_400.0)?;
    let terrain = volcano(819, 382, [1900.0, 8400.0])?;
    Ok((terrain, Eruption::default().vent("flank", [1955.0, 7405.0], schedule)))
}

/// A cone with a crater and rough slopes, in cells of 10 m from (0, 0).
pub fn volcano(rows: usize, columns: usize, summit: [f64; 2]) -> Result<Terrain> {
    let grid = Grid::with_cell_size(10.0, [0.0, 0.0, 10.0 * columns as f64, 10.0 * rows as f64])?;
    let height = |cell: usize| {
        let [x, y] = grid.center(cell % columns, cell / columns);
        let from_summit = libm::hypot(x - summit[0], y - summit[1]);
        let fall = |length: f64| libm::exp(-from_summit / length);
        let crater = 95.0 * libm::exp(-(from_summit / 80.0).powi(2));
        // Folded noise has valleys. It is turned so that they do not follow the grid.
        let [along, across] = [0.8 * x + 0.6 * y, 0.8 * y - 0.6 * x + 1e5];
        let valleys = |(octave, (length, depth)): (u32, (f64, f64))| {
            depth * (2.0 * noise(octave, along / length, across / length) - 1.0).abs()
        };
        let octaves = (0..).zip([(520.0, 22.0), (230.0, 13.0), (100.0, 5.0), (40.0, 2.5)]);
        900.0 * fall(12_000.0) + 170.0 * fall(330.0) - crater + octaves.map(valleys).sum::<f64>()
    };
    Terrain::new(Raster::new(grid, (0..rows * columns).map(height).collect())?)
}

/// Random values at whole coordinates, joined smoothly.
fn noise(octave: u32, x: f64, y: f64) -> f64 {
    let corner =
        |east: u32, north: u32| uniform(10 + octave, (y as u32 + north) << 16 | (x as u32 + east));
    let blend = |from: f64, to: f64, at: f64| {
        from + (to - from) * at.fract().powi(2) * (3.0 - 2.0 * at.fract())
    };
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), y)
}

/// 32 by 32 sites, two cells apart round an eruption's first vent, with that vent's schedule.
pub fn sites_around(terrain: &Terrain, eruption: &Eruption) -> Result<Hazard> {
    let ([x, y], schedule) =
        eruption.first_vent().ok_or(Error::Invalid("the scenario has no vent".into()))?;
    let cell = terrain.cell_size();
    let bounds = [x - 33.0 * cell, y - 31.0 * cell, x + 31.0 * cell, y + 33.0 * cell];
    Ok(Hazard::default().lattice(terrain, 2.0 * cell, bounds)?.class(schedule, 1.0))
}
