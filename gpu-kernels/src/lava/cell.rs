//! What one step does to one cell.
//!
//! Every operation here has one result and a fixed order, so all devices give the same
//! bits. That matters, since a long run amplifies the last bit until it moves the flow's edge.
//!
//! Heights enter only as differences, and temperatures as their excess over the solidus. Both keep
//! the digits that `f32` would lose on a mountain.

use bytemuck::{Pod, Zeroable};

use crate::elementary::{exp2_of_parts, polynomial};
use crate::simt::math::Real;

/// The parameters of a run, in the form that a step uses.
#[repr(C)]
#[derive(Clone, Copy, Debug, Zeroable)]
pub struct Rule<R> {
    /// The warmth at which the law of adherence bends.
    pub knee: R,
    /// log₂ of the adherence there.
    pub log_adherence: R,
    /// Its change with each kelvin, below the knee and above it.
    pub slopes: [R; 2],
    /// The share of the way to a common level that lava goes in a step.
    pub relaxation: R,
    /// For fv2, where that is at the solidus: the change in its log₂ with each kelvin.
    pub relaxation_slope: R,
    /// For fv2: 1 over the side of a cell.
    pub per_cell: R,
    /// The temperature at which lava turns to rock.
    pub solidus: R,
    /// The warmth of lava from a vent.
    pub vent_warmth: R,
    /// What a step adds to 1/T³, in lava 1 m thick.
    pub cooling: R,
    /// The lava on each interior cell at the start.
    pub initial_thickness: R,
    /// Its warmth.
    pub initial_warmth: R,
}

// SAFETY: its fields are all of one `Pod` type, so it has no padding.
unsafe impl<R: Pod> Pod for Rule<R> {}

/// The state that a step reads.
#[derive(Clone, Copy, Debug, Zeroable)]
pub struct Cell<R> {
    /// The height of the rock, or [`NO_GROUND`] where the terrain has no data.
    pub ground: R,
    /// The molten lava on it.
    pub thickness: R,
    /// Its temperature above the solidus, or 0 with no lava.
    pub warmth: R,
}

impl<R: Real> Cell<R> {
    /// How far its lava reaches above some ground.
    #[inline(always)]
    pub(super) fn top_from(self, ground: R) -> R {
        (self.ground - ground) + self.thickness
    }

    /// The same from each of its neighbours' grounds.
    #[inline(always)]
    pub(super) fn top_from_each(self, [north, west, east, south]: Around<R>) -> Around<R> {
        [self.top_from(north), self.top_from(west), self.top_from(east), self.top_from(south)]
    }

    /// Those of its neighbours, from its own ground.
    #[inline(always)]
    pub(super) fn tops(self, grounds: Around<R>, lavas: Around<R>) -> Around<R> {
        let top = |side: usize| {
            Self { ground: grounds[side], thickness: lavas[side], ..self }.top_from(self.ground)
        };
        [top(0), top(1), top(2), top(3)]
    }
}

/// What has happened to a cell. A step seldom touches it, so it is wide at any precision.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Record {
    /// The thickness that has turned to rock. A rim cell counts what it has lost, below 0.
    pub solid: f64,
    /// The steps that had ended when lava first covered it.
    pub arrival: u64,
}

impl Record {
    /// That of a cell which lava has not reached.
    pub const BLANK: Self = Self { solid: 0.0, arrival: u64::MAX };
}

/// Something for each of four neighbours: north, west, east and south. For the corners, it is
/// north-west, north-east, south-west and south-east. Either way, `3 - k` lies opposite `k`.
pub type Around<T> = [T; 4];

/// Stands for the ground where the terrain has no data. NaN would spread through the arithmetic.
pub const NO_GROUND: f64 = 1e30;

/// The [level](common_level) of a cell that sends nothing: below any top.
pub(super) const NO_LEVEL: f64 = -4.0 * NO_GROUND;

/// The ground of a cell whose height is this, or NaN.
#[inline(always)]
pub fn ground_of<R: Real>(height: f64) -> R {
    R::of(if height.is_nan() { NO_GROUND } else { height })
}

/// Whether a cell lacks a neighbour, given their ground. Lava that reaches it is lost.
#[inline(always)]
pub fn is_rim<R: Real>(grounds: Around<R>) -> bool {
    sum(grounds) >= R::of(NO_GROUND)
}

/// Their sum, in the one order that all devices use.
#[inline(always)]
pub fn sum<R: Real>([north, west, east, south]: Around<R>) -> R {
    (north + south) + (west + east)
}

/// The sum of each inflow times how much warmer it is than the cell.
#[inline(always)]
pub(super) fn excess_heat<R: Real>(cell: Cell<R>, inflows: Around<R>, warmths: Around<R>) -> R {
    let ([north, west, east, south], excess) = (inflows, |side: usize| warmths[side] - cell.warmth);
    north.fma(excess(0), south * excess(3)) + west.fma(excess(1), east * excess(2))
}

/// `2^log`, but no further than where no lava stays, or none moves.
#[inline(always)]
pub(super) fn modest_exp2<R: Real>(log: R) -> R {
    // One comparison is far cheaper than two on a GPU.
    let end = if log < R::of(0.0) { R::of(-120.0) } else { R::of(120.0) };
    exp2_of_parts(if log.magnitude() < R::of(120.0) { log } else { end }.split_modest_integer())
}

impl<R: Real> Rule<R> {
    /// The numbers in it.
    pub(super) const LENGTH: u32 = (size_of::<Self>() / size_of::<R>()) as u32;

    /// A cell before the first step.
    #[inline(always)]
    pub fn start(&self, ground: R, is_rim: bool, threshold: f64) -> (Cell<R>, Record) {
        let (thickness, warmth) = (self.initial_thickness, self.initial_warmth);
        if thickness <= R::of(0.0) || ground == R::of(NO_GROUND) || is_rim {
            return (Cell { ground, ..Cell::zeroed() }, Record::BLANK);
        }
        let arrival = if thickness.widen() > threshold { 0 } else { Record::BLANK.arrival };
        (Cell { ground, thickness, warmth }, Record { solid: 0.0, arrival })
    }

    /// A cell after a vent has added this depth to it.
    #[inline(always)]
    pub fn pour(&self, cell: Cell<R>, depth: R) -> Cell<R> {
        if depth <= R::of(0.0) {
            return cell;
        }
        let thickness = cell.thickness + depth;
        let warmth =
            (self.vent_warmth - cell.warmth).fma(depth * per_depth(thickness), cell.warmth);
        Cell { thickness, warmth, ..cell }
    }

    /// The thickness that stays where it is, however steep the slope.
    #[inline(always)]
    pub fn adherence(&self, warmth: R) -> R {
        let ([cold, hot], past_knee) = (self.slopes, warmth - self.knee);
        let log =
            past_knee.fma(if past_knee < R::of(0.0) { cold } else { hot }, self.log_adherence);
        modest_exp2(log)
    }

    /// What a cell keeps, and what it sends to each neighbour, by the minimisation of differences.
    #[inline(always)]
    pub fn outflows(
        &self,
        cell: Cell<R>,
        adherence: R,
        grounds: Around<R>,
        lavas: Around<R>,
    ) -> (R, Around<R>) {
        let tops = cell.tops(grounds, lavas);
        // With no mobile lava the level lies below every top, so nothing flows.
        self.outflows_at(cell, common_level(cell.thickness, adherence, tops), tops)
    }

    /// The same, given the cell's [level](common_level) and its neighbours' tops.
    #[inline(always)]
    pub(super) fn outflows_at(&self, cell: Cell<R>, level: R, tops: Around<R>) -> (R, Around<R>) {
        let flow = |side: usize| self.flow(level, tops[side]);
        let flows = [flow(0), flow(1), flow(2), flow(3)];
        (cell.thickness - sum(flows), flows)
    }

    /// What a cell gets from neighbours of these levels, given [its top from each](Cell::top_from_each).
    #[inline(always)]
    pub(super) fn inflows(&self, levels: Around<R>, tops: Around<R>) -> Around<R> {
        let inflow = |side: usize| self.flow(levels[side], tops[side]);
        [inflow(0), inflow(1), inflow(2), inflow(3)]
    }

    /// What a cell of this level sends to a neighbour of this top.
    #[inline(always)]
    pub(super) fn flow(&self, level: R, top: R) -> R {
        self.relaxation * R::of(0.5) * twice_if_positive(level - top)
    }

    /// A cell that has taken in its neighbours' flows, at their warmths. With it comes the *growth*:
    /// the share by which cooling will raise its 1/T³.
    #[inline(always)]
    pub fn mix(&self, kept: Cell<R>, inflows: Around<R>, warmths: Around<R>) -> (Cell<R>, R) {
        self.take_in(kept, sum(inflows), excess_heat(kept, inflows, warmths))
    }

    /// The same, given the inflows' sum and their [`excess_heat`].
    #[inline(always)]
    pub(super) fn take_in(&self, kept: Cell<R>, depth: R, heat: R) -> (Cell<R>, R) {
        let thickness = kept.thickness + depth;
        let per_depth = per_depth(thickness);
        let warmth = heat.fma(per_depth, kept.warmth);
        let kelvin = warmth + self.solidus;
        // Rounding may take more from a cell than it has, if next to nothing adheres.
        let thickness = R::of(0.5) * twice_if_positive(thickness);
        (
            Cell { thickness, warmth, ..kept },
            (self.cooling * kelvin) * (kelvin * kelvin) * per_depth,
        )
    }

    /// A mixed cell after it has cooled.
    #[inline(always)]
    pub fn cool(&self, cell: Cell<R>, growth: R) -> Cell<R> {
        self.cooled_by(cell, change(growth))
    }

    /// The same for a growth up to [`SLIGHT_GROWTH`], at a third of the cost in SIMD lanes.
    #[inline(always)]
    pub fn cool_slightly(&self, cell: Cell<R>, growth: R) -> Cell<R> {
        self.cooled_by(cell, slight_change(growth))
    }

    #[inline(always)]
    fn cooled_by(&self, cell: Cell<R>, change: R) -> Cell<R> {
        let warmth = (cell.warmth + self.solidus).fma(change, cell.warmth);
        Cell { warmth: if cell.thickness > R::of(0.0) { warmth } else { R::of(0.0) }, ..cell }
    }
}

/// `1 / thickness`, or 1 where there is next to no lava.
#[inline(always)]
fn per_depth<R: Real>(thickness: R) -> R {
    if thickness > R::MIN_POSITIVE { thickness } else { R::of(1.0) }.portable_reciprocal()
}

/// `2 · max(x, 0)` in one addition, where a GPU takes six instructions for the maximum.
#[inline(always)]
pub(super) fn twice_if_positive<R: Real>(x: R) -> R {
    x + x.magnitude()
}

/// The level to which the mobile lava would fill the cell and its neighbours.
///
/// It is the least, over `c`, of the mean level of the `c` lowest with all the mobile lava added.
/// Only their sums matter, and those take fewer comparisons than a sort.
#[inline(always)]
pub(super) fn common_level<R: Real>(
    thickness: R,
    adherence: R,
    [north, west, east, south]: Around<R>,
) -> R {
    let (low, other_low, pair, other_pair) =
        (north.least(south), west.least(east), north + south, west + east);
    let one = low.least(other_low);
    let two = (low + other_low).least(pair.least(other_pair));
    let (three, four) = ((low + other_pair).least(other_low + pair), pair + other_pair);

    // The cell itself may be one of the lowest, at the top of the lava that adheres.
    let mobile = thickness - adherence;
    let mean = |sum: R, of_fewer: R, count: f64| {
        (mobile + sum.least(of_fewer + adherence)) * R::of(1.0 / count)
    };
    let of_few = (mobile + one.least(adherence)).least(mean(two, one, 2.0));
    let of_more = mean(three, two, 3.0).least(mean(four, three, 4.0));
    of_few.least(of_more.least((thickness + four) * R::of(0.2)))
}

/// All but a film of lava has a growth below this.
pub const SLIGHT_GROWTH: f64 = 1.0 / 128.0;

/// `(1 + growth)^(−1/3) − 1`, which is the relative change in T.
#[inline(always)]
fn change<R: Real>(growth: R) -> R {
    if growth > R::of(SLIGHT_GROWTH) { great_change(growth) } else { slight_change(growth) }
}

/// The same by its series.
#[inline(always)]
fn slight_change<R: Real>(growth: R) -> R {
    /// The binomial series, without its first term and divided by `x`.
    const fn series<const N: usize>() -> [f64; N] {
        let (mut terms, mut k) = ([-1.0 / 3.0; N], 1);
        while k < N {
            terms[k] = -terms[k - 1] * (3 * k + 1) as f64 / (3 * k + 3) as f64;
            k += 1;
        }
        terms
    }
    match R::SINGLE {
        true => growth * polynomial(growth, const { series::<3>() }),
        false => growth * polynomial(growth, const { series::<6>() }),
    }
}

/// The same for any growth, but without the small digits of a slight one.
#[inline(always)]
fn great_change<R: Real>(growth: R) -> R {
    let cube = growth.lesser(R::of(1e30)) + R::of(1.0);
    let (mantissa, exponent) = cube.split_exponent();
    let log = (mantissa - R::of(1.0)) * mantissa.fma(R::of(-0.71), R::of(2.19)) + exponent;
    let (power, rest) = (log * R::of(-1.0 / 3.0)).split_modest_integer();
    // This guess is within 1%, and each correction takes its error to the fourth power.
    let guess = power * polynomial(rest, [1.0, 0.7, 0.24]);
    let correct = |root: R| {
        let error = (-cube * root).fma(root * root, R::of(1.0));
        (root * error).fma(polynomial(error, [1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0]), root)
    };
    correct(correct(guess)) - R::of(1.0)
}

/// Whether a cell's step needs [`settle`]. `was_thin` says that it began with no more lava than
/// the threshold of cover, as every rim cell does.
#[inline(always)]
pub fn must_settle<R: Real>(cell: Cell<R>, was_thin: bool) -> bool {
    (cell.thickness > R::of(0.0)) & (was_thin | (cell.warmth <= R::of(0.0)))
}

/// Ends step number `step` for a cell that may lose its lava, be newly covered, or turn to rock.
#[inline(always)]
pub fn settle<R: Real>(
    cell: Cell<R>,
    record: &mut Record,
    is_rim: bool,
    threshold: f64,
    step: u32,
) -> Cell<R> {
    if is_rim {
        record.solid -= cell.thickness.widen();
        return Cell { ground: cell.ground, ..Cell::zeroed() };
    }
    let total = record.solid + cell.thickness.widen();
    if total > threshold {
        record.arrival = record.arrival.min(u64::from(step) + 1);
    }
    if cell.warmth > R::of(0.0) {
        return cell;
    }
    record.solid = total;
    Cell { ground: cell.ground + cell.thickness, ..Cell::zeroed() }
}

#[test]
fn cooling_matches_the_cube_root_at_every_size() {
    for growth in (-40_000..90_000).map(|log| (f64::from(log) / 1000.0).exp2()) {
        let want = (-growth.ln_1p() / 3.0).exp_m1();
        assert!((change(growth) - want).abs() < 4e-16, "{growth}");
        let single = f64::from(change(growth as f32));
        assert!((single - want).abs() < 2e-7_f64.min(1e-4 * -want), "{growth}");
    }
    assert!(change(f64::INFINITY) < -0.999 && change(f32::INFINITY) < -0.999);
}
