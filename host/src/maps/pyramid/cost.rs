//! What a pyramid costs, so that a solver can tell whether it pays.

use std::f64::consts::PI;

use ferrowarp_kernels::maps::pyramid::{Level, POINTS, Pass, SIDE, Zone};

/// What it costs a point to inherit one sum, in instructions, with a share of its box's upkeep.
pub const INTERPOLATION: f64 = 150.0;

/// That of a level over the whole grid, for one point of each box.
#[derive(Clone, Copy, Default)]
pub struct LevelCost {
    pub instructions: f64,
    /// The numbers that are kept for the next level.
    pub sums: f64,
}

impl LevelCost {
    /// That of an influence with so many sums, for which a sample costs a point `pair` instructions. A
    /// sample meets about as many boxes wherever it lies, so the middle of the grid stands for all.
    pub fn of_sums(pass: &Pass, samples: usize, pair: f64, sums: usize) -> Self {
        let all = pass.level.boxes() as f64;
        // In boxes of the level that is being filled.
        let area_of_zone = |level: &Level| {
            let middle = [level.across / 2, level.rows / 2];
            let row = pass.surface.line(pass.band.north + pass.offset(level, middle, 1, 0.5));
            let [width, height] = Zone::half_sides(pass, &pass.level, pass.surface.ring(row));
            let Zone { near, kinked: [low, high], .. } = Zone::of(pass, level, middle);
            let kinked = if high.is_finite() { high - low } else { 0.0 };
            all.min(PI * (near + kinked) / (4.0 * width * height))
        };
        let outer = if pass.has_parents { area_of_zone(&pass.above) } else { all };
        let inner = if pass.level.is_last() { 0.0 } else { area_of_zone(&pass.level) };
        let (pairs, sums) = (samples as f64 * (outer - inner).max(0.0), all * sums as f64);
        Self { instructions: pairs * pair + sums * INTERPOLATION, sums }
    }
}

/// That of a whole grid.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub instructions: f64,
    /// What the levels hold at a time.
    pub bytes: f64,
}

impl Cost {
    /// With one more level, in bands of so many rows.
    pub fn with(mut self, pass: &Pass, level: LevelCost, band_rows: u32) -> Self {
        let instructions = level.instructions * POINTS as f64;
        if pass.level.is_last() {
            // Each band that is lower than a box works out the whole of it.
            let bands = pass.band.rows.min(SIDE as u32).div_ceil(band_rows);
            self.instructions += instructions * f64::from(bands);
        } else {
            let held = f64::from(band_rows.div_ceil(pass.level.side)) / f64::from(pass.level.rows);
            self.instructions += instructions;
            self.bytes += level.sums * held.min(1.0) * size_of::<[f64; POINTS]>() as f64;
        }
        self
    }
}
