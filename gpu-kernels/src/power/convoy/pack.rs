//! The values of several members side by side, for SIMD lanes and for wide loads.

use core::cell::Cell;
use core::ops::Add;

use bytemuck::{Pod, Zeroable};

use crate::power::complex::Complex;
use crate::power::tables::trusted_place;
use crate::power::workspace::Slots;
use crate::simt::math::Real;

/// A pair for each of an even number of members, which are its *lanes*.
#[repr(C, align(16))]
#[derive(Clone, Copy, Zeroable)]
pub struct Pack<R, const N: usize> {
    pub(super) re: [R; N],
    pub(super) im: [R; N],
}

// SAFETY: an even number of pairs fills whole multiples of 16 bytes, so it has no padding. Code
// for an odd number does not compile, since all of it calls `of`.
unsafe impl<R: Real, const N: usize> Pod for Pack<R, N> {}

impl<R: Real, const N: usize> Pack<R, N> {
    /// With each lane's pair from a function, which has to be inlined.
    #[inline(always)]
    pub(super) fn of(pair: impl Fn(usize) -> [R; 2]) -> Self {
        const { assert!(N.is_multiple_of(2)) };
        let mut pack = Self::zeroed();
        for lane in 0..N {
            [pack.re[lane], pack.im[lane]] = pair(lane);
        }
        pack
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> Complex {
        Complex::new(self.re[lane].widen(), self.im[lane].widen())
    }

    /// `matrix · self + sum` in each lane, given the columns of each lane's matrix.
    #[inline(always)]
    pub(super) fn through_each(self, [left, right]: [Self; 2], sum: Self) -> Self {
        Self::of(
            #[inline(always)]
            |it| {
                let (x, y) = (self.re[it], self.im[it]);
                let re = right.re[it].fma(y, left.re[it].fma(x, sum.re[it]));
                [re, right.im[it].fma(y, left.im[it].fma(x, sum.im[it]))]
            },
        )
    }

    /// The same with one matrix for all.
    #[inline(always)]
    pub(super) fn through(self, [a, b, c, d]: [R; 4], sum: Self) -> Self {
        self.through_each([Self::of(|_| [a, b]), Self::of(|_| [c, d])], sum)
    }
}

impl<const N: usize> Pack<f32, N> {
    /// The larger size of each part. It goes by their bits, so that NaN is larger than any number.
    #[inline(always)]
    pub(super) fn larger(self, other: Self) -> Self {
        let larger = |a: f32, b: f32| f32::from_bits(a.abs().to_bits().max(b.abs().to_bits()));
        Self::of(|it| [larger(self.re[it], other.re[it]), larger(self.im[it], other.im[it])])
    }
}

impl<R: Real, const N: usize> Add for Pack<R, N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::of(|it| [self.re[it] + other.re[it], self.im[it] + other.im[it]])
    }
}

/// Which items are a team's own, of an array in which the teams of a block lie side by side.
#[derive(Clone, Copy)]
pub struct Seat {
    /// There are 2 to this power of teams.
    pub count_log2: u32,
    /// The team's place among them.
    pub number: u32,
}

impl Seat {
    /// That of the only team.
    pub const ONLY: Self = Self { count_log2: 0, number: 0 };

    /// The place of the team's item in a row.
    #[inline(always)]
    pub fn place(self, row: usize) -> usize {
        ((row as u32) << self.count_log2 | self.number) as usize
    }
}

/// A team's items of such an array.
#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    pub(super) cells: &'a [Cell<T>],
    pub(super) seat: Seat,
}

impl<T: Copy> Slots<T> for Rows<'_, T> {
    #[inline(always)]
    fn at(self, row: usize) -> T {
        trusted_place(self.cells, self.seat.place(row)).get()
    }

    #[inline(always)]
    fn set(self, row: usize, value: T) {
        trusted_place(self.cells, self.seat.place(row)).set(value);
    }
}

/// One member's pairs in some rows.
#[derive(Clone, Copy)]
pub(super) struct Lane<'a, R, const N: usize>(pub Rows<'a, Pack<R, N>>, pub usize);

impl<R: Real, const N: usize> Lane<'_, R, N> {
    #[inline(always)]
    fn parts(&self, row: usize) -> [&Cell<R>; 2] {
        let Self(Rows { cells, seat }, lane) = *self;
        let pack = trusted_place(cells, seat.place(row)).as_ptr();
        // SAFETY: a pack is these two arrays, and a cell may be seen as the cells of its parts.
        let [re, im] = unsafe { &*pack.cast::<[[Cell<R>; N]; 2]>() };
        [&re[lane % N], &im[lane % N]]
    }
}

impl<R: Real, const N: usize> Slots<Complex> for Lane<'_, R, N> {
    #[inline(always)]
    fn at(self, row: usize) -> Complex {
        let [re, im] = self.parts(row);
        Complex::new(re.get().widen(), im.get().widen())
    }

    #[inline(always)]
    fn set(self, row: usize, value: Complex) {
        let [re, im] = self.parts(row);
        re.set(R::of(value.re));
        im.set(R::of(value.im));
    }
}
