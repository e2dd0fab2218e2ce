//! The entries of the Y-bus and of the Jacobian.
//!
//! A thread gathers all that one entry needs. So there are no atomics, and sums have a fixed order.

use bytemuck::{Pod, Zeroable};

use super::complex::{Block, Complex, Polar};
use crate::simt::{kernel, thread};

const THREADS: usize = 128;

/// A line or a transformer, in per unit.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Line {
    /// In series.
    pub impedance: Complex,
    /// To the ground, at each end.
    pub charging: Complex,
    /// The ratio and the phase shift, at the from end.
    pub tap: Polar,
}

impl Line {
    /// What it adds to the Y-bus. Corners 0 to 3 are from-from, from-to, to-from and to-to.
    #[inline(always)]
    pub fn admittance(self, corner: u32) -> Complex {
        let series = self.impedance.conj().scaled(1.0 / self.impedance.norm_squared());
        let over_ratio = 1.0 / self.tap.magnitude;
        let turn = match self.tap.degrees {
            0.0 => Complex::new(-over_ratio, 0.0),
            degrees => Polar { magnitude: -over_ratio, degrees }.rectangular(),
        };
        match corner {
            0 => (series + self.charging).scaled(over_ratio * over_ratio),
            1 => series * turn,
            2 => series * turn.conj(),
            _ => series + self.charging,
        }
    }
}

/// A place in the Y-bus that is not empty.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Entry {
    /// Its row.
    pub row: u32,
    /// Its column.
    pub column: u32,
    /// The range of its terms. A term is 4 times a line's index, plus a corner.
    pub terms: [u32; 2],
}

impl Entry {
    /// Its value.
    #[inline(always)]
    pub fn admittance(self, terms: &[u32], lines: &[Line], shunts: &[Complex]) -> Complex {
        let mut sum =
            if self.row == self.column { shunts[self.row as usize] } else { Complex::ZERO };
        for &term in &terms[self.terms[0] as usize..self.terms[1] as usize] {
            sum = sum + lines[term as usize / 4].admittance(term % 4);
        }
        sum
    }
}

/// The Jacobian's block at an entry of the Y-bus, given the voltages of its row and its column.
/// `own_power` is what the bus sends into the grid for an entry on the diagonal, and else 0.
#[inline(always)]
pub fn derivatives(admittance: Complex, [row, column]: [Complex; 2], own_power: Complex) -> Block {
    let part = row * (admittance * column).conj();
    Block { by_angle: (own_power - part).turned(), by_magnitude: own_power + part }
}

/// The same for the entry at `index`, from a whole Y-bus that is sorted by row.
#[inline(always)]
pub fn jacobian_at(index: usize, entries: &[Entry], values: &[Complex], at: &[Complex]) -> Block {
    let Entry { row, column, .. } = entries[index];
    let mut current = Complex::ZERO;
    if row == column {
        let mut other = index;
        while other > 0 && entries[other - 1].row == row {
            other -= 1;
        }
        while other < entries.len() && entries[other].row == row {
            current = current + values[other] * at[entries[other].column as usize];
            other += 1;
        }
    }
    let voltages = [at[row as usize], at[column as usize]];
    derivatives(values[index], voltages, voltages[0] * current.conj())
}

kernel!(
    /// One thread for each entry of the Y-bus, in blocks of any size.
    ///
    /// # Safety
    /// `entries` and `values` hold `count` items, `lines` holds `line_count` and `terms` four times
    /// as many, and `shunts` holds `bus_count`. `values` overlaps none of the others.
    #[launch(module = "ybus", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn assemble_ybus(
        entries: *const Entry,
        count: usize,
        terms: *const u32,
        lines: *const Line,
        line_count: usize,
        shunts: *const Complex,
        bus_count: usize,
        values: *mut Complex,
    ) {
        let index = thread::index_1d();
        if index < count {
            // SAFETY: the caller's lengths, and each value has one thread.
            unsafe {
                let (terms, lines) = (slice(terms, 4 * line_count), slice(lines, line_count));
                let entry = *entries.add(index);
                *values.add(index) = entry.admittance(terms, lines, slice(shunts, bus_count));
            }
        }
    }
);

kernel!(
    /// One thread for each entry of the Y-bus, in blocks of any size.
    ///
    /// # Safety
    /// `entries`, `values` and `blocks` hold `count` items, and `voltages` holds `bus_count`. `blocks`
    /// overlaps none of the others.
    #[launch(module = "ybus", threads = THREADS, shared_bytes = 0)]
    pub unsafe fn assemble_jacobian(
        entries: *const Entry,
        values: *const Complex,
        count: usize,
        voltages: *const Complex,
        bus_count: usize,
        blocks: *mut Block,
    ) {
        let index = thread::index_1d();
        if index < count {
            // SAFETY: the caller's lengths, and each block has one thread.
            unsafe {
                let (entries, values) = (slice(entries, count), slice(values, count));
                *blocks.add(index) =
                    jacobian_at(index, entries, values, slice(voltages, bus_count));
            }
        }
    }
);

/// The items of a buffer, whose pointer is null if it is empty.
///
/// # Safety
/// It holds `len` items, and nothing writes to them meanwhile, unless they are cells or atomics.
#[inline(always)]
pub(super) unsafe fn slice<'a, T>(items: *const T, len: usize) -> &'a [T] {
    // A GPU's compiler has to see that the pointer is the kernel's own.
    if cfg!(not(target_arch = "nvptx64")) && len == 0 {
        return &[];
    }
    // SAFETY: the caller's condition.
    unsafe { core::slice::from_raw_parts(items, len) }
}
