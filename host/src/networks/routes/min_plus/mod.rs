//! All pairs, by the steps of `ferrowarp_kernels::networks::min_plus`.

pub mod cpu;
pub mod gpu;

use ferrowarp_kernels::networks::min_plus::{SIDE, Step, TILE};

use super::roads::Roads;
use crate::Result;
use crate::device::{Precision, Work};
use crate::progress::Meter;

/// How the matrix of some roads is to be closed.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Along a side.
    pub tiles: usize,
    is_squaring: bool,
    bytes_each: usize,
}

/// A matrix on either back end.
pub trait Tiles {
    fn close_pivot(&mut self, pivot: u32) -> Result<()>;

    /// A step in place.
    fn take(&mut self, step: Step, meter: &Meter) -> Result<()>;

    /// Replaces it with its square, and says whether that differs.
    fn square(&mut self, meter: &Meter) -> Result<bool>;
}

impl Plan {
    pub fn new(roads: &Roads, is_squaring: bool) -> Self {
        Self {
            tiles: roads.nodes().div_ceil(SIDE),
            is_squaring,
            bytes_each: roads.weights.bytes_each(),
        }
    }

    /// The items of the matrix, and of the second one that squaring needs.
    pub fn items(self) -> [usize; 2] {
        let items = self.tiles.pow(2) * TILE;
        [items, if self.is_squaring { items } else { 0 }]
    }

    pub fn bytes(self) -> f64 {
        self.items().iter().map(|&items| items as f64 * self.bytes_each as f64).sum()
    }

    /// The sums in all its products.
    pub fn triples(self) -> f64 {
        self.products() * (SIDE * TILE) as f64
    }

    /// The products of two tiles that it will probably take.
    pub fn products(self) -> f64 {
        /// Few dense networks need more squares than this.
        const SQUARES: f64 = 5.0;
        (self.tiles as f64).powi(3) * if self.is_squaring { SQUARES } else { 1.0 }
    }

    /// What `auto` weighs.
    pub fn work(self) -> Work {
        let triples = self.triples();
        let (seconds, precision) =
            if self.bytes_each == 4 { (4e-11, Precision::F32) } else { (8e-11, Precision::F64) };
        Work { core_seconds: seconds * triples, gpu_instructions: 3.0 * triples, precision }
    }

    /// The share of the time that goes to all pairs, and not to picking this many costs from them.
    pub fn share_beside(self, costs: f64) -> f64 {
        const COSTS_PER_PRODUCT: f64 = 5e4;
        self.products() / (self.products() + costs / COSTS_PER_PRODUCT)
    }

    /// Turns the weights of the arcs into the costs of the paths. The meter counts products.
    pub fn close(self, matrix: &mut impl Tiles, meter: &Meter) -> Result<()> {
        if !self.is_squaring {
            return (0..self.tiles as u32).try_for_each(|pivot| {
                matrix.close_pivot(pivot)?;
                meter.advance(1)?;
                matrix.take(Step::Cross(pivot), meter)?;
                matrix.take(Step::Rest(pivot), meter)
            });
        }
        // Each square doubles the arcs that a path may have.
        for _ in 0..(self.tiles * SIDE).next_power_of_two().ilog2() {
            if !matrix.square(meter)? {
                break;
            }
        }
        Ok(())
    }
}
