//! The CPU back end: `rayon` over tiles, and SIMD lanes across the samples of a tile.

use std::ops::Range;

use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::variogram::{Bin, Binning, samples_in};
use ferrowarp_kernels::space::tree::Tree;
use rayon::prelude::*;

use crate::Result;

const LANES: usize = 32;
/// Adjacent pairs often share a bin. With several copies of it, one addition need not wait for the last.
const COPIES: usize = 4;

/// A bin's pairs, distances and squares, padded so that one instruction adds to all.
#[repr(align(32))]
#[derive(Clone, Copy, Default)]
struct Sums([f64; 4]);

/// The bins of each tile. `on_done` hears of each one that is finished.
pub fn run(
    tree: Tree,
    binning: &Binning,
    tiles: Range<usize>,
    on_done: impl Fn(usize) -> Result<()> + Sync,
) -> Result<Vec<Vec<Bin>>> {
    let bins = |tile| {
        let sums = dispatch!(Level::new(), _ => sum_tile(tree, binning, tile));
        let merge = |copies: &[Sums; COPIES]| {
            let mut bin = Bin::zeroed();
            for &Sums([pairs, distances, squares, _]) in copies {
                bin.add(Bin { pairs: pairs as u64, distances, squares });
            }
            bin
        };
        on_done(tile).map(|()| sums[..binning.lags as usize].iter().map(merge).collect())
    };
    tiles.into_par_iter().with_max_len(1).map(bins).collect()
}

/// One more bin follows the last, for the pairs that do not count.
#[inline(always)]
fn sum_tile(tree: Tree, binning: &Binning, tile: usize) -> Vec<[Sums; COPIES]> {
    let lags = binning.lags as usize;
    let mut sums = vec![[Sums::default(); COPIES]; lags + 1];
    let own = samples_in(tile, tree.samples.len());
    let groups: Vec<Group> = tree.samples[own.clone()].chunks(LANES).map(Group::new).collect();
    binning.for_each_partner(
        tree,
        tile,
        0..lags,
        #[inline(always)]
        |partners| {
            for (first, group) in own.clone().step_by(LANES).zip(&groups) {
                for partner in partners.start.max(first)..partners.end {
                    let earlier = own.end.min(partner) - first;
                    group.add_pairs(binning, tree.samples[partner], earlier as u32, &mut sums);
                }
            }
        },
    );
    sums
}

/// Some samples, laid out for SIMD lanes.
struct Group {
    axes: [[f64; LANES]; 3],
    values: [f64; LANES],
}

impl Group {
    fn new(samples: &[Sample]) -> Self {
        let lanes: [Sample; LANES] =
            std::array::from_fn(|lane| samples[lane.min(samples.len() - 1)]);
        Self {
            axes: [0, 1, 2].map(|axis| lanes.map(|sample| sample.position[axis])),
            values: lanes.map(|sample| sample.value),
        }
    }

    /// Adds the pairs between `other` and the first `lanes` of these.
    #[inline(always)]
    fn add_pairs(&self, binning: &Binning, other: Sample, lanes: u32, sums: &mut [[Sums; COPIES]]) {
        let ([x, y, z], spare) = (&self.axes, sums.len() as u32 - 1);
        let (mut bins, distances) =
            binning.classify::<LANES>(other.position, |it| [x[it], y[it], z[it]]);
        let mut terms = [Sums::default(); LANES];
        for lane in 0..LANES {
            let change = other.value - self.values[lane];
            terms[lane] = Sums([1.0, distances[lane], change * change, 0.0]);
            bins[lane] = if (lane as u32) < lanes { bins[lane].min(spare) } else { spare };
        }
        for (lane, (&bin, Sums(terms))) in bins.iter().zip(&terms).enumerate() {
            let Sums(sums) = &mut sums[bin as usize][lane % COPIES];
            *sums = [0, 1, 2, 3].map(|item| sums[item] + terms[item]);
        }
    }
}
