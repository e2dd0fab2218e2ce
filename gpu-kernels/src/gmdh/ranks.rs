//! The paper's even split: subsets of one size are numbered in lexicographic order, each worker
//! takes an equal run of the numbers, and finds its subsets from them.

use core::ops::Range;

/// The ranks that fall to one of some workers. Their counts differ by one at most.
#[inline(always)]
pub fn share(total: u64, workers: u32, worker: u32) -> Range<u64> {
    // ⌊worker · total / workers⌋, whose product may pass 64 bits.
    let (each, rest) = (total / u64::from(workers), total % u64::from(workers));
    let start = |worker: u64| worker * each + worker * rest / u64::from(workers);
    start(worker.into())..start(u64::from(worker) + 1)
}

/// A table of C(n, k), as a row of `sizes` numbers for each n from 0.
#[derive(Clone, Copy)]
pub struct Binomials<'a> {
    /// The rows. A number that passes 64 bits saturates.
    pub table: &'a [u64],
    /// One more than the greatest k.
    pub sizes: usize,
}

impl Binomials<'_> {
    /// The rows up to `items`.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn table(items: usize, sizes: usize) -> Vec<u64> {
        let mut table = vec![0_u64; (items + 1) * sizes];
        for at in 0..table.len() {
            table[at] = match (at / sizes, at % sizes) {
                (_, 0) => 1,
                (0, _) => 0,
                _ => table[at - sizes].saturating_add(table[at - sizes - 1]),
            };
        }
        table
    }

    /// C(n, k).
    #[inline(always)]
    pub fn choose(self, n: usize, k: usize) -> u64 {
        self.table[n * self.sizes + k]
    }
}

/// The items of one subset, rising from 0.
pub struct Unranked<'a> {
    binomials: Binomials<'a>,
    items: usize,
    left: usize,
    /// How many subsets follow this one, among those that start as it does.
    following: u64,
}

impl<'a> Unranked<'a> {
    /// The subset of `size` out of `items` whose rank, from 0, is `rank`.
    #[inline(always)]
    pub fn new(binomials: Binomials<'a>, items: usize, size: usize, rank: u64) -> Self {
        Self { binomials, items, left: size, following: binomials.choose(items, size) - 1 - rank }
    }
}

impl Iterator for Unranked<'_> {
    type Item = usize;

    /// The paper steps through the items one by one. A bisection finds the same item.
    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let size = self.left;
        self.left = size.checked_sub(1)?;
        let (mut after, mut too_many) = (size - 1, self.items);
        while after + 1 < too_many {
            let middle = (after + too_many) / 2;
            match self.binomials.choose(middle, size) <= self.following {
                true => after = middle,
                false => too_many = middle,
            }
        }
        self.following -= self.binomials.choose(after, size);
        Some(self.items - 1 - after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unranking_is_a_bijection_in_lexicographic_order() {
        let binomials = Binomials { table: &Binomials::table(12, 13), sizes: 13 };
        for (items, size) in (0..=12).flat_map(|items| (0..=items).map(move |size| (items, size))) {
            let mut want: Vec<Vec<usize>> = (0_u32..1 << items)
                .filter(|bits| bits.count_ones() as usize == size)
                .map(|bits| (0..items).filter(|item| bits >> item & 1 == 1).collect())
                .collect();
            want.sort();
            let got: Vec<Vec<usize>> = (0..binomials.choose(items, size))
                .map(|rank| Unranked::new(binomials, items, size, rank).collect())
                .collect();
            assert_eq!(got, want, "{size} of {items}");
        }
    }

    #[test]
    fn shares_are_even_and_leave_no_gap() {
        for (total, workers) in [(3, 8), (100, 7), (u64::MAX, 1000), (1 << 60, u32::MAX)] {
            for worker in (0..workers).take(1000).chain([workers - 1]) {
                let start = |worker: u32| {
                    (u128::from(worker) * u128::from(total) / u128::from(workers)) as u64
                };
                assert_eq!(share(total, workers, worker), start(worker)..start(worker + 1));
            }
        }
    }
}
