//! What all members of a batch share: the grid, and the plan of its LU factors.
//!
//! Buses are numbered in the order of their elimination. The tables lie in one allocation, so that a
//! GPU gets them in one copy and reads them exactly as a CPU does.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::complex::Complex;

/// The unit of an allocation that holds arrays of several types.
pub type Word = Complex;

/// Which of a bus's four quantities are given.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Kind(u32);

impl Kind {
    /// Both powers.
    pub const PQ: Self = Self(0);
    /// The active power and the voltage's magnitude.
    pub const PV: Self = Self(1);
    /// The voltage's magnitude and angle.
    pub const SLACK: Self = Self(2);
    /// The same as a slack, with no voltage: an outage has cut the bus off.
    pub const DARK: Self = Self(3);

    /// Whether its angle is unknown.
    #[inline(always)]
    pub fn has_free_angle(self) -> bool {
        self.0 < Self::SLACK.0
    }

    /// Zeroes the parts of a pair for which such a bus has no equation and no unknown.
    #[inline(always)]
    pub fn mask(self, pair: Complex) -> Complex {
        let re = if self.has_free_angle() { pair.re } else { 0.0 };
        Complex::new(re, if self == Self::PQ { pair.im } else { 0.0 })
    }
}

/// A bus.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Node {
    /// In MW and MVAr.
    pub load: Complex,
    /// The least and the greatest voltage that it should have.
    pub limits: [f64; 2],
    /// Its row in the case.
    pub row: u32,
    /// Before any reactive limit.
    pub kind: Kind,
    /// The range of its generators.
    pub units: [u32; 2],
}

/// A generator that is on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Unit {
    /// In MW.
    pub active: f64,
    /// In MVAr.
    pub reactive: f64,
    /// The least and the greatest reactive power, which may be infinite.
    pub limits: [f64; 2],
    /// Its weight in a distributed slack.
    pub participation: f64,
    /// Its row in the case.
    pub row: u64,
}

/// A branch in service.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Link {
    /// What it adds to the Y-bus, by corner.
    pub admittances: [Complex; 4],
    /// The from bus and the to bus.
    pub ends: [u32; 2],
    /// The loading in percent that a flow of 1 p.u. gives, or 0 if it has no rating.
    pub percent_per_unit: f64,
}

impl Link {
    /// The power into it at each end, given their voltages.
    #[inline(always)]
    pub fn flows(&self, [from, to]: [Complex; 2]) -> [Complex; 2] {
        let y = &self.admittances;
        [from * (y[0] * from + y[1] * to).conj(), to * (y[2] * from + y[3] * to).conj()]
    }
}

/// Sums that do not depend on each other.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Stage {
    /// The range of their numbers.
    pub sums: [u32; 2],
    /// On a GPU, 2 to this power of a warp's lanes share each.
    pub lanes_log2: u32,
}

/// The work on the buses of one height in the elimination tree.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Level {
    /// The updates of their rows and columns.
    pub updates: Stage,
    /// Their rows of L.
    pub forward: Stage,
    /// Their rows of U.
    pub backward: Stage,
}

/// The indices between two bounds.
#[inline(always)]
pub fn range([start, end]: [u32; 2]) -> Range<usize> {
    start as usize..end as usize
}

/// The indices of one item, in a list of where each item starts.
#[inline(always)]
pub fn range_of(starts: &[u32], item: usize) -> Range<usize> {
    range([starts[item], starts[item + 1]])
}

/// An item whose index comes from the tables.
#[inline(always)]
pub(super) fn trusted<T: Copy>(items: &[T], index: usize) -> T {
    *trusted_place(items, index)
}

/// A GPU leaves out the check, which would make each read wait for the one before.
#[inline(always)]
pub(super) fn trusted_place<T>(items: &[T], index: usize) -> &T {
    if cfg!(target_arch = "nvptx64") {
        // SAFETY: there only kernels run, whose condition is that the tables are sound.
        unsafe { items.get_unchecked(index) }
    } else {
        &items[index]
    }
}

/// Declares [`Tables`], and the [`Layout`] that finds them in one allocation.
macro_rules! tables {
    ($($(#[doc = $doc:literal])* $name:ident: $item:ty,)*) => {
        /// The tables of a grid.
        #[derive(Clone, Copy)]
        pub struct Tables<'a> {
            $($(#[doc = $doc])* pub $name: &'a [$item],)*
        }

        /// The first word of each table, and its count of items.
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct Layout {
            $($name: [usize; 2],)*
        }

        impl Tables<'_> {
            /// Copies them into one allocation.
            #[cfg(not(target_arch = "nvptx64"))]
            pub fn pack(&self) -> Packed {
                let mut words = Vec::new();
                let layout = Layout { $($name: append(&mut words, self.$name),)* };
                Packed { words, layout }
            }
        }

        impl Layout {
            /// # Safety
            /// `words` are those that were packed with this layout, and nothing writes to them.
            #[inline(always)]
            pub(super) unsafe fn tables<'a>(&self, words: *const Word) -> Tables<'a> {
                use core::slice::from_raw_parts;
                // SAFETY: `pack` put that many items there, and a word is aligned for any of them.
                unsafe {
                    Tables { $($name: from_raw_parts(words.add(self.$name[0]).cast(), self.$name[1]),)* }
                }
            }
        }
    };
}

tables! {
    /// The buses.
    nodes: Node,
    /// The generators, by bus and then in the case's order.
    units: Unit,
    /// The branches, in the case's order.
    links: Link,
    /// Where each row of the Y-bus starts.
    row_starts: u32,
    /// The column of each entry of the Y-bus.
    columns: u32,
    /// Its value.
    admittances: Complex,
    /// From the leaves of the elimination tree to its roots.
    levels: Level,
    /// The slots of the factors are the diagonal, the rows of U, and the rows of L. This is where each
    /// row of U starts.
    upper_starts: u32,
    /// The same for L.
    lower_starts: u32,
    /// The row of each slot.
    slot_rows: u32,
    /// Its column.
    slot_columns: u32,
    /// Its entry of the Y-bus, or `NONE` for fill.
    slot_entries: u32,
    /// The slot that each update changes.
    update_slots: u32,
    /// Where each update's products start.
    update_starts: u32,
    /// The two slots of each product: one of L in the low half, and one of U in the high half.
    products: u64,
}

/// Tables in one allocation.
#[cfg(not(target_arch = "nvptx64"))]
pub struct Packed {
    words: Vec<Word>,
    layout: Layout,
}

#[cfg(not(target_arch = "nvptx64"))]
impl Packed {
    /// For the CPU.
    pub fn tables(&self) -> Tables<'_> {
        // SAFETY: the two were packed together.
        unsafe { self.layout.tables(self.words.as_ptr()) }
    }

    /// For a GPU.
    pub fn parts(&self) -> (&[Word], Layout) {
        (&self.words, self.layout)
    }
}

#[cfg(not(target_arch = "nvptx64"))]
fn append<T: Pod>(words: &mut Vec<Word>, items: &[T]) -> [usize; 2] {
    let (first, bytes): (_, &[u8]) = (words.len(), bytemuck::cast_slice(items));
    words.resize(first + bytes.len().div_ceil(size_of::<Word>()), Word::ZERO);
    bytemuck::cast_slice_mut(&mut words[first..])[..bytes.len()].copy_from_slice(bytes);
    [first, items.len()]
}
