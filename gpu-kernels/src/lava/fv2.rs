//! What SCIARA-fv2 does otherwise than the basic model: it has eight neighbours, a vent stays hot, and
//! lava moves only where it is thicker than a critical height, which [`Rule::adherence`] gives.

use core::f64::consts::FRAC_1_SQRT_2;

use super::cell::{Around, Cell, Rule, excess_heat, modest_exp2, sum, twice_if_positive};
use crate::simt::math::Real;
use crate::simt::unroll;

/// Something for each neighbour: those at the sides, and those at the corners.
pub type Ring<T> = [Around<T>; 2];

/// The depth of a vent that is not open. An open one heats its cell even if it gives nothing.
pub const CLOSED: f64 = -1.0;

impl<R: Real> Rule<R> {
    /// A cell after a vent has added this depth to it.
    #[inline(always)]
    pub fn fv2_pour(&self, cell: Cell<R>, depth: R) -> Cell<R> {
        let thickness = cell.thickness + depth;
        match (depth >= R::of(0.0)) & (thickness > R::of(0.0)) {
            true => Cell { thickness, warmth: self.vent_warmth, ..cell },
            false => cell,
        }
    }

    /// What a cell keeps, and what it sends to each neighbour.
    #[inline(always)]
    pub fn fv2_outflows(
        &self,
        cell: Cell<R>,
        critical: R,
        grounds: Ring<R>,
        lavas: Ring<R>,
    ) -> (R, Ring<R>) {
        let (mut tops, thickness) = (lavas, cell.thickness);
        unroll!(k in [0, 1, 2, 3] {
            tops[0][k] = (grounds[0][k] - cell.ground) + lavas[0][k];
            tops[1][k] = (grounds[1][k] - cell.ground).fma(R::of(FRAC_1_SQRT_2), lavas[1][k]);
        });
        let level = common_level(thickness, tops);
        let relaxation = self.relaxation * modest_exp2(self.relaxation_slope * cell.warmth);
        // Lava that starts hotter than a vent's must not overshoot the level.
        let (half, mut flows) = (relaxation.least(R::of(1.0)) * R::of(0.5), tops);
        unroll!(k in [0, 1, 2, 3, 4, 5, 6, 7] {
            // This is h > critical · cos(atan(slope)), squared.
            let (top, squared) = (tops[k / 4][k % 4], thickness * thickness);
            let slope = (thickness - top) * self.per_cell;
            let yields = (squared * slope).fma(slope, squared) > critical * critical;
            flows[k / 4][k % 4] = if yields { half * twice_if_positive(level - top) } else { R::of(0.0) };
        });
        (thickness - (sum(flows[0]) + sum(flows[1])), flows)
    }

    /// As [`Rule::mix`].
    #[inline(always)]
    pub fn fv2_mix(&self, kept: Cell<R>, inflows: Ring<R>, warmths: Ring<R>) -> (Cell<R>, R) {
        let heat =
            excess_heat(kept, inflows[0], warmths[0]) + excess_heat(kept, inflows[1], warmths[1]);
        self.take_in(kept, sum(inflows[0]) + sum(inflows[1]), heat)
    }
}

/// Batcher's network, which sorts eight numbers with no branch.
#[rustfmt::skip]
const EXCHANGES: [[usize; 2]; 19] = [
    [0, 1], [2, 3], [4, 5], [6, 7], [0, 2], [1, 3], [4, 6], [5, 7], [1, 2], [5, 6],
    [0, 4], [1, 5], [2, 6], [3, 7], [2, 4], [3, 5], [1, 2], [3, 4], [5, 6],
];

/// The level to which all of a cell's lava would fill it and its neighbours, above its own ground. It
/// is the least, over `c`, of the mean level of the `c` lowest with that lava added.
#[inline(always)]
fn common_level<R: Real>(thickness: R, [[a, b, c, d], [e, f, g, h]]: Ring<R>) -> R {
    let mut tops = [a, b, c, d, e, f, g, h];
    unroll!(k in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18] {
        let [low, high] = EXCHANGES[k];
        (tops[low], tops[high]) = (tops[low].lesser(tops[high]), tops[high].greater(tops[low]));
    });
    // The cell itself is one of the lowest if their mean is above its ground.
    let (mut level, mut total) = (thickness, thickness);
    unroll!(k in [0, 1, 2, 3, 4, 5, 6, 7] {
        total = total + tops[k];
        let share = if total > R::of(0.0) { R::of(1.0 / (k + 2) as f64) } else { R::of(1.0 / (k + 1) as f64) };
        level = level.least(total * share);
    });
    level
}
