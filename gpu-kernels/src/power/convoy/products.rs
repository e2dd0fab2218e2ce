//! The two sparse products of a convoy's step.

use bytemuck::{Pod, Zeroable};

use super::pack::{Pack, Rows};
use super::program::Product;
use crate::power::complex::Complex;
use crate::power::tables::{Kind, Node, trusted_place};
use crate::power::workspace::Slots;

/// A 2×2 matrix, by its columns.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Factor(pub [f32; 4]);

/// Turns mismatches into the steps that undo them, in place.
pub(super) struct Substitution<S, const N: usize>(pub S);

impl<S: Slots<Pack<f32, N>>, const N: usize> Product for Substitution<S, N> {
    type Coefficient = Factor;
    type Row = Pack<f32, N>;
    type Extra = ();

    #[inline(always)]
    fn row(&self, source: usize) -> Self::Row {
        self.0.at(source)
    }

    #[inline(always)]
    fn add(Factor(factor): Factor, row: Self::Row, sum: Self::Row) -> Self::Row {
        row.through(factor, sum)
    }

    #[inline(always)]
    fn extra(&self, _: usize) {}

    #[inline(always)]
    fn finish(&mut self, target: usize, sum: Self::Row, (): ()) {
        self.0.set(target, sum);
    }
}

/// The Y-bus times the voltages, and from that the mismatches.
pub(super) struct Mismatches<'a, S, const N: usize> {
    pub nodes: &'a [Node],
    pub voltages: Rows<'a, Pack<f64, N>>,
    pub injections: Rows<'a, Pack<f64, N>>,
    pub found: S,
    /// The largest that this thread has found.
    pub largest: Pack<f32, N>,
}

impl<S: Slots<Pack<f32, N>>, const N: usize> Product for Mismatches<'_, S, N> {
    type Coefficient = Complex;
    type Row = Pack<f64, N>;
    type Extra = (Self::Row, Self::Row, Kind);

    #[inline(always)]
    fn row(&self, source: usize) -> Self::Row {
        self.voltages.at(source)
    }

    #[inline(always)]
    fn add(y: Complex, row: Self::Row, sum: Self::Row) -> Self::Row {
        row.through([y.re, y.im, -y.im, y.re], sum)
    }

    #[inline(always)]
    fn extra(&self, bus: usize) -> Self::Extra {
        (self.voltages.at(bus), self.injections.at(bus), trusted_place(self.nodes, bus).kind)
    }

    #[inline(always)]
    fn finish(
        &mut self,
        bus: usize,
        currents: Self::Row,
        (voltages, injections, kind): Self::Extra,
    ) {
        let mismatches = Pack::of(
            #[inline(always)]
            |it| {
                kind.mask(voltages.lane(it) * currents.lane(it).conj() - injections.lane(it))
                    .narrow()
            },
        );
        self.found.set(bus, mismatches);
        self.largest = self.largest.larger(mismatches);
    }
}
