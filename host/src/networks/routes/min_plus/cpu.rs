//! The steps on the CPU: a task takes a tile, and keeps a patch of it in SIMD registers.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::networks::Cost;
use ferrowarp_kernels::networks::min_plus::{SIDE, Step};
use rayon::prelude::*;

use super::{Plan, Tiles};
use crate::Result;
use crate::device::require_host_bytes;
use crate::networks::routes::roads::Roads;
use crate::progress::Meter;

/// The rows of a patch. With two vectors of each, it fills half the registers of AVX2.
const ROWS: usize = 4;

type Row<C> = [C; SIDE];

pub struct Matrix<C> {
    /// The tiles along a side.
    side: usize,
    tiles: Vec<Vec<Row<C>>>,
}

impl<C: Lanes> Matrix<C> {
    /// The costs of all pairs.
    pub fn closed(roads: &Roads, weights: &[C], plan: Plan, meter: &Meter) -> Result<Self> {
        let what = format!("unlike a search, the whole matrix of {} nodes", roads.nodes());
        require_host_bytes(&what, plan.bytes())?;
        let strip = |strip: usize| {
            let mut tiles = vec![vec![[C::NO_WAY; SIDE]; SIDE]; plan.tiles];
            for (row, tail) in (strip * SIDE..roads.nodes()).take(SIDE).enumerate() {
                tiles[strip][row][row] = C::zeroed();
                for arc in roads.span(tail as u32) {
                    let head = roads.heads[arc] as usize;
                    let item = &mut tiles[head / SIDE][row][head % SIDE];
                    *item = item.or_less(weights[arc]);
                }
            }
            tiles
        };
        let tiles = (0..plan.tiles).into_par_iter().flat_map_iter(strip).collect();
        let mut matrix = Self { side: plan.tiles, tiles };
        plan.close(&mut matrix, meter).map(|()| matrix)
    }

    /// Returns whether any item is lower, but for [`Step::Rest`].
    fn lower(&mut self, step: Step, meter: &Meter) -> Result<bool> {
        let side = self.side as u32;
        let at = |row: u32, column: u32| (row * side + column) as usize;
        let products = (0..step.count(self.side) as u32).map(|index| step.product(side, index));
        let mut work: Vec<_> = products.map(|(place, vias)| (place, vias, Vec::new())).collect();
        let is_operand = !matches!(step, Step::Rest(_));
        if !is_operand {
            work.iter_mut().for_each(|([row, column], _, tile)| {
                *tile = std::mem::take(&mut self.tiles[at(*row, *column)])
            });
        }
        work.par_iter_mut().try_for_each(|&mut ([row, column], ref vias, ref mut tile)| {
            if is_operand {
                tile.clone_from(&self.tiles[at(row, column)]);
            }
            for via in vias.clone() {
                C::multiply(tile, &self.tiles[at(row, via)], &self.tiles[at(via, column)]);
            }
            meter.advance(vias.len())
        })?;
        let mut is_lower = false;
        for ([row, column], _, tile) in work {
            is_lower = is_lower || tile != self.tiles[at(row, column)];
            self.tiles[at(row, column)] = tile;
        }
        Ok(is_lower)
    }
}

/// The costs of all pairs, of either type.
pub trait Closed {
    /// A row for each source.
    fn costs(&self, sources: &[u32], targets: &[u32]) -> Vec<f64>;
}

impl<C: Cost> Closed for Matrix<C> {
    fn costs(&self, sources: &[u32], targets: &[u32]) -> Vec<f64> {
        let mut costs = vec![0.0; sources.len() * targets.len()];
        costs.par_chunks_mut(targets.len()).zip(sources).for_each(|(costs, &source)| {
            let (strip, row) =
                (&self.tiles[source as usize / SIDE * self.side..], source as usize % SIDE);
            for (cost, &target) in costs.iter_mut().zip(targets) {
                *cost = strip[target as usize / SIDE][row][target as usize % SIDE].answer();
            }
        });
        costs
    }
}

impl<C: Lanes> Tiles for Matrix<C> {
    fn close_pivot(&mut self, pivot: u32) -> Result<()> {
        let tile = &mut self.tiles[pivot as usize * (self.side + 1)];
        dispatch!(Level::new(), _ => for via in 0..SIDE {
            let onward = tile[via];
            for row in tile.iter_mut() {
                let to_via = row[via];
                for (cost, &onward) in row.iter_mut().zip(&onward) {
                    *cost = cost.or_less(to_via + onward);
                }
            }
        });
        Ok(())
    }

    fn take(&mut self, step: Step, meter: &Meter) -> Result<()> {
        self.lower(step, meter).map(drop)
    }

    fn square(&mut self, meter: &Meter) -> Result<bool> {
        self.lower(Step::Square, meter)
    }
}

/// A cost with its SIMD vector. Left to itself, the compiler would put the `via`s in the lanes.
pub trait Lanes: Cost {
    /// Lowers a tile to the product of two.
    fn multiply(tile: &mut [Row<Self>], left: &[Row<Self>], right: &[Row<Self>]);
}

macro_rules! impl_lanes {
    ($cost:ty, $vector:ident) => {
        impl Lanes for $cost {
            fn multiply(tile: &mut [Row<Self>], left: &[Row<Self>], right: &[Row<Self>]) {
                #[inline(always)]
                fn with<S: Simd>(simd: S, tile: &mut [Row<$cost>], operands: [&[Row<$cost>]; 2]) {
                    multiply_by_patches::<S, S::$vector>(simd, tile, operands)
                }
                dispatch!(Level::new(), simd => with(simd, tile, [left, right]))
            }
        }
    };
}

impl_lanes!(u32, u32s);
impl_lanes!(f64, f64s);

#[inline(always)]
fn multiply_by_patches<S: Simd, V: SimdBase<S>>(
    simd: S,
    tile: &mut [Row<V::Element>],
    [left, right]: [&[Row<V::Element>]; 2],
) {
    for first in (0..SIDE).step_by(2 * V::LEN) {
        let columns = [first..first + V::LEN, first + V::LEN..first + 2 * V::LEN];
        // Side by side, where the rows of a tile would fall into a few sets of the cache.
        let mut strip = [load::<S, V>(simd, &right[0], first); SIDE];
        for via in 1..SIDE {
            strip[via] = load(simd, &right[via], first);
        }
        for (rows, left) in
            tile.as_chunks_mut::<ROWS>().0.iter_mut().zip(left.as_chunks::<ROWS>().0)
        {
            let mut patch = [strip[0]; ROWS];
            for row in 0..ROWS {
                patch[row] = load(simd, &rows[row], first);
            }
            for (via, onward) in strip.iter().enumerate() {
                for (own, left) in patch.iter_mut().zip(left) {
                    let to_via = V::splat(simd, left[via]);
                    *own = [own[0].min(to_via + onward[0]), own[1].min(to_via + onward[1])];
                }
            }
            for (row, own) in rows.iter_mut().zip(patch) {
                own[0].store_slice(&mut row[columns[0].clone()]);
                own[1].store_slice(&mut row[columns[1].clone()]);
            }
        }
    }
}

/// A row of a patch.
#[inline(always)]
fn load<S: Simd, V: SimdBase<S>>(simd: S, row: &Row<V::Element>, first: usize) -> [V; 2] {
    let (low, high) = row[first..][..2 * V::LEN].split_at(V::LEN);
    [V::from_slice(simd, low), V::from_slice(simd, high)]
}
