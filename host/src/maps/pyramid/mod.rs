//! Planning a [pyramid](ferrowarp_kernels::maps::pyramid): its levels, and whether it pays.

pub mod cost;
pub mod cpu;
pub mod gpu;

use std::array::from_fn;
use std::f64::consts::PI;
use std::sync::LazyLock;

use ferrowarp_kernels::maps::geometry::{Position, Surface};
use ferrowarp_kernels::maps::pyramid::{Basis, Level, Pass, SIDE, block};
use ferrowarp_kernels::maps::targets::Band;
use ferrowarp_kernels::simt::warp::WARP_SIZE;

use self::cost::{Cost, LevelCost};
use super::job::SLAB_LEN;
use crate::Result;
use crate::device::require_host_bytes;

/// A level above this many boxes would find most samples near to all of its own.
const TOP_BOXES: usize = 16;
/// Bands are made lower until their levels hold no more than this, or only one row of boxes each.
const MODEST_BYTES: f64 = (128 << 20) as f64;
/// A level of few boxes shares them among this many warps, which fill a large card. It is the same on
/// any, so the order of sums is too.
const BUSY_WARPS: usize = 4096;

/// That of every level but the last, and that of the last.
static BASES: LazyLock<[Basis; 2]> = LazyLock::new(|| {
    let even: [f64; SIDE] = from_fn(|it| (it as f64 + 0.5) / SIDE as f64);
    let chebyshev = even.map(|share| 0.5 - 0.5 * libm::cos(PI * share));
    let lagrange = |from: usize, at: f64| -> f64 {
        let others = (0..SIDE).filter(|&it| it != from).map(|it| chebyshev[it]);
        others.map(|other| (at - other) / (chebyshev[from] - other)).product()
    };
    [chebyshev, even].map(|shares| {
        let half = |start: f64| from_fn(|from| shares.map(|it| lagrange(from, start + it / 2.0)));
        Basis { shares, weights: [0.0, 0.5].map(half) }
    })
});

/// How far a sample has to be from a box for its influence to be interpolated.
#[derive(Clone, Copy)]
pub struct Roughness {
    /// As [`Level::separation`], on a plane.
    pub separation: f64,
    /// As [`Pass::kink`].
    pub kink: Option<[f64; 2]>,
}

/// The plan for one grid. It follows from the input alone, so every band and back end has the same.
pub struct Pyramid {
    /// From the top down, each for the whole grid.
    passes: Vec<Pass>,
    /// The most rows in a band on the host: a power of two.
    pub band_rows: u32,
    /// In such bands.
    pub cost: Cost,
}

impl Pyramid {
    /// For so many samples, whose `cost` is asked for each level from the top down.
    pub fn new(
        surface: Surface,
        grid: Band,
        roughness: Roughness,
        samples: usize,
        cost: impl FnMut(&Pass) -> LevelCost,
    ) -> Self {
        let level = |side: u32| {
            let half_angle = (f64::from(side / 2) * grid.dx.max(grid.dy)).to_radians();
            // Meridians converge, so on a wide box a sample acts as if it were nearer.
            let separation = match surface {
                Surface::Plane { .. } => roughness.separation,
                Surface::Sphere => {
                    1.0 + libm::expm1((roughness.separation - 1.0) * half_angle) / half_angle
                }
            };
            let (across, rows) = (grid.width.div_ceil(side), grid.rows.div_ceil(side));
            let most = if side == SIDE as u32 { block::WARPS } else { BUSY_WARPS };
            let warps = (BUSY_WARPS / (across as usize * rows as usize)).min(samples / WARP_SIZE);
            let warps = 1 << warps.clamp(1, most).ilog2();
            Level { side, across, first_row: 0, rows, warps, separation }
        };
        let larger = |it: &Level| (it.boxes() > TOP_BOXES).then(|| level(2 * it.side));
        let mut levels = Vec::from_iter(std::iter::successors(Some(level(SIDE as u32)), larger));
        levels.reverse();

        let corner = [grid.west, grid.north];
        let last_cell = [grid.x(grid.width as usize), grid.y(grid.rows as usize)];
        let rounding = rounding(surface, corner).max(rounding(surface, last_cell));
        // From this far, rounding a point changes a sample's influence by some 1e-10 of itself.
        let (margin, origin) = (4e9 * roughness.separation * rounding, [0.0; 3]);
        let kink = roughness.kink.unwrap_or([f64::INFINITY; 2]);
        let pass = |index: usize| {
            let (level, above) = (levels[index], levels[index.saturating_sub(1)]);
            Pass {
                surface,
                band: grid,
                level,
                above,
                has_parents: index > 0,
                margin,
                kink,
                corner,
                origin,
            }
        };
        let passes: Vec<Pass> = (0..levels.len()).map(pass).collect();
        let costs: Vec<LevelCost> = passes.iter().map(cost).collect();
        let cost_in = |band_rows| {
            let levels = passes.iter().zip(&costs);
            levels.fold(Cost::default(), |total, (pass, &level)| total.with(pass, level, band_rows))
        };
        let mut band_rows = 1 << (SLAB_LEN / grid.width as usize).max(1).ilog2();
        while band_rows > 2 * SIDE as u32 && cost_in(band_rows).bytes > MODEST_BYTES {
            band_rows /= 2;
        }
        Self { cost: cost_in(band_rows), band_rows, passes }
    }

    /// On a plane, measures the points from the grid's corner, where they are rounded far less. A cell's
    /// point is then not quite its centre, so the influence has to tell for itself when that is on a sample.
    pub fn measured_from_corner(mut self) -> Self {
        for pass in self.passes.iter_mut().filter(|it| it.surface != Surface::Sphere) {
            (pass.origin, pass.corner) = (pass.surface.position(pass.corner), [0.0; 2]);
        }
        self
    }

    /// As [`passes_with`](Self::passes_with), but it first refuses levels that the host has no room for.
    pub fn passes_on_host<'a, Sums: Default>(
        &self,
        band: Band,
        held: &'a mut Vec<Held<Sums>>,
    ) -> Result<impl Iterator<Item = (Pass, &'a mut Held<Sums>)>> {
        if held.is_empty() {
            require_host_bytes("interpolating the far samples", self.cost.bytes)?;
        }
        Ok(self.passes_with(band, held))
    }

    pub fn origin(&self) -> Position {
        self.passes[0].origin
    }

    /// The passes that reach a band, with only the boxes that it needs, and what is held for each.
    pub fn passes_with<'a, Sums: Default>(
        &self,
        band: Band,
        held: &'a mut Vec<Held<Sums>>,
    ) -> impl Iterator<Item = (Pass, &'a mut Held<Sums>)> {
        let cut = move |level: Level| {
            let first_row = band.first_row / level.side;
            let rows = (band.first_row + band.rows).div_ceil(level.side) - first_row;
            Level { first_row, rows, ..level }
        };
        held.resize_with(self.passes.len(), Held::default);
        let pass =
            move |it: &Pass| Pass { band, level: cut(it.level), above: cut(it.above), ..*it };
        self.passes.iter().map(pass).zip(held)
    }
}

/// How far rounding may move the position of a place with such coordinates.
pub fn rounding(surface: Surface, [x, y]: [f64; 2]) -> f64 {
    match surface {
        Surface::Plane { scale } => f64::EPSILON * x.abs().max(y.abs()) * scale,
        Surface::Sphere => 2.0 * f64::EPSILON,
    }
}

/// The sums of one level. Bands are lower than most boxes, so the next band often needs the same.
#[derive(Default)]
pub struct Held<Sums> {
    level: Option<Level>,
    pub sums: Sums,
}

impl<Sums> Held<Sums> {
    /// Whether the sums have to be worked out for this pass. They count as its own from now on.
    pub fn is_renewed(&mut self, pass: &Pass) -> bool {
        pass.level.is_last() || self.level.replace(pass.level) != Some(pass.level)
    }

    /// Keeps the room, for another job.
    pub fn forget(&mut self) {
        self.level = None;
    }
}
