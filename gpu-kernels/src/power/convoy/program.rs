//! Sparse products, which the host has dealt out to the warps of a team.
//!
//! Each warp reads a stream of *chunks*. A chunk has three terms for each of the warp's threads, and
//! says which of them share a sum and where that goes. So no address waits for another to be read,
//! and the next chunk is on its way while one is worked out.

use core::ops::Add;

use bytemuck::{Pod, Zeroable, must_cast};

use crate::power::tables::{Word, trusted};
use crate::power::team::{Place, Team};

/// The terms that a chunk has for each thread.
pub const TERMS: usize = 3;
/// A thread's words of a chunk: the coefficients and an [`Order`]. Each lies beside the other threads'.
pub const WORDS: usize = TERMS + 1;

/// The first words of a program have where each warp's stream starts and ends.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Stream(pub [u64; 2]);

/// What a thread does with its part of a chunk.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Order {
    /// The row that each coefficient multiplies.
    pub sources: [u32; TERMS],
    /// From the top: the target in 28 bits, whether the team then syncs, and 3 bits for the lanes.
    control: u32,
}

impl Order {
    const NO_TARGET: u32 = u32::MAX >> 4;
    const SYNCS: u32 = 8;
    const GOES_ON: u32 = 7;

    /// Its sum goes on in the next chunk.
    pub fn new(sources: [u32; TERMS]) -> Self {
        Self { sources, control: Self::NO_TARGET << 4 | Self::GOES_ON }
    }

    /// The same, but it ends sums that 2ⁿ threads share. The first of them has the target.
    pub fn ending(self, n: u32, target: Option<u32>) -> Self {
        Self { control: target.unwrap_or(Self::NO_TARGET) << 4 | n, ..self }
    }

    /// The same, and then the team syncs.
    pub fn with_sync(self) -> Self {
        Self { control: self.control | Self::SYNCS, ..self }
    }
}

/// What a program's coefficients and rows are. Each method has to be inlined.
pub(super) trait Product {
    type Coefficient: Pod;
    type Row: Pod + Add<Output = Self::Row>;
    /// What is read, beside the terms, to finish a sum.
    type Extra;

    fn row(&self, source: usize) -> Self::Row;
    fn add(coefficient: Self::Coefficient, row: Self::Row, sum: Self::Row) -> Self::Row;
    fn extra(&self, target: usize) -> Self::Extra;
    fn finish(&mut self, target: usize, sum: Self::Row, extra: Self::Extra);
}

/// Runs a program that was made for this team. A chunk follows the last, to be read in vain.
#[inline(always)]
pub(super) fn run<P: Product>(team: impl Team, program: &[Word], product: &mut P) {
    let Place { warp, lane, lanes } = team.place();
    let Stream([first, end]) = must_cast(program[warp as usize]);
    let (mut at, end, lanes) = (first as usize + lane as usize, end as usize, lanes as usize);
    let chunk = |at: usize| {
        let word = |it: usize| trusted(program, at + it * lanes);
        ([word(0), word(1), word(2)], must_cast::<_, Order>(word(TERMS)))
    };
    let (mut next, mut sum) = (chunk(at), P::Row::zeroed());
    while at < end {
        let ([a, b, c], Order { sources, control }) = next;
        let (target, n) = (control >> 4, control % Order::SYNCS);
        let has_target = target != Order::NO_TARGET;
        at += WORDS * lanes;
        next = chunk(at);
        let row = |term: usize| product.row(sources[term] as usize);
        let (rows, extra) =
            ([row(0), row(1), row(2)], product.extra(if has_target { target as usize } else { 0 }));
        sum = P::add(must_cast(a), rows[0], sum);
        sum = P::add(must_cast(b), rows[1], sum);
        sum = P::add(must_cast(c), rows[2], sum);
        if n != Order::GOES_ON {
            let whole = team.add_in_warp(core::mem::replace(&mut sum, P::Row::zeroed()), n);
            if has_target {
                product.finish(target as usize, whole, extra);
            }
        }
        if control & Order::SYNCS != 0 {
            team.sync();
        }
    }
}
