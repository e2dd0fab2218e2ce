//! The arrays in which one team solves one member after another.

use core::cell::Cell;

use bytemuck::Pod;

use super::complex::{Block, Complex, Polar};
use super::tables::{Kind, Tables, Word};

/// An array that a team reads and writes.
pub trait Slots<T>: Copy {
    /// An item.
    fn at(self, index: usize) -> T;

    /// Replaces it.
    fn set(self, index: usize, value: T);
}

impl<T: Copy> Slots<T> for &[Cell<T>] {
    #[inline(always)]
    fn at(self, index: usize) -> T {
        self[index].get()
    }

    #[inline(always)]
    fn set(self, index: usize, value: T) {
        self[index].set(value);
    }
}

/// All but the first three have an item for each bus. Powers are in per unit unless said.
#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    /// The Jacobian, and then its factors.
    pub factors: &'a [Cell<Block>],
    /// What each generator makes, in MW and MVAr.
    pub outputs: &'a [Cell<Complex>],
    /// 1 for a generator that runs, and 0 for one that is out.
    pub running: &'a [Cell<u32>],
    /// The voltages.
    pub polar: &'a [Cell<Polar>],
    /// The same by their parts.
    pub voltages: &'a [Cell<Complex>],
    /// Generation less load.
    pub injections: &'a [Cell<Complex>],
    /// What the voltages send into the grid.
    pub powers: &'a [Cell<Complex>],
    /// The mismatches, and then the step that undoes them.
    pub steps: &'a [Cell<Complex>],
    /// The mismatches at the nearest that Newton's method has come.
    pub closest: &'a [Cell<Complex>],
    /// After the reactive limits so far.
    pub kinds: &'a [Cell<Kind>],
}

impl<'a> Workspace<'a> {
    /// The memory that one takes. It is even, so that no block straddles two sectors of a GPU's cache.
    #[inline(always)]
    pub fn words(tables: &Tables) -> usize {
        (2 * tables.slot_rows.len() + 2 * tables.units.len() + 7 * tables.nodes.len())
            .next_multiple_of(2)
    }

    /// Lays the arrays over that many words.
    #[inline(always)]
    pub fn new(tables: &Tables, mut words: &'a [Cell<Word>]) -> Self {
        let (rest, buses) = (&mut words, tables.nodes.len());
        Self {
            factors: take(rest, tables.slot_rows.len()),
            outputs: take(rest, tables.units.len()),
            running: take(rest, tables.units.len()),
            polar: take(rest, buses),
            voltages: take(rest, buses),
            injections: take(rest, buses),
            powers: take(rest, buses),
            steps: take(rest, buses),
            closest: take(rest, buses),
            kinds: take(rest, buses),
        }
    }

    /// Sets a bus's voltage, in both forms.
    #[inline(always)]
    pub fn set_voltage(&self, bus: usize, voltage: Polar) {
        self.polar[bus].set(voltage);
        self.voltages[bus].set(voltage.rectangular());
    }
}

/// Lays an array over the first of some words.
#[inline(always)]
pub(super) fn take<'a, T: Pod>(words: &mut &'a [Cell<Word>], count: usize) -> &'a [Cell<T>] {
    const { assert!(align_of::<T>() <= align_of::<Word>()) };
    let (taken, rest) = words.split_at(count * size_of::<T>().div_ceil(size_of::<Word>()));
    *words = rest;
    // SAFETY: the words have room for the items and are aligned for them, and any bits suit both.
    unsafe { core::slice::from_raw_parts(taken.as_ptr().cast(), count) }
}
