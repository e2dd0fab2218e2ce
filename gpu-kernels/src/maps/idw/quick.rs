//! Sums over all samples, with no branches, for many targets at once.

use bytemuck::{Pod, Zeroable};

use super::Rule;
use crate::elementary::{polynomial, pow, squared_arc};
use crate::simt::math::Real;

/// Sums are [settled](Sums::settle) after this many samples.
pub const CHUNK: usize = 32;

/// How a gap becomes a weight.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Law {
    /// Power 2 on the plane.
    PlaneSquare,
    /// Power 2 on the sphere, with no gap above
    /// [`REGION_GAP`](crate::maps::geometry::REGION_GAP), where its weights are off by 1.5e-12.
    RegionSquare,
    /// Power 2 anywhere on the sphere.
    SphereSquare,
    /// Any power on the plane.
    PlanePower,
    /// Any power on the sphere.
    SpherePower,
}

impl Law {
    /// About how many `f64` instructions one weight takes.
    pub fn instructions(self) -> f64 {
        match self {
            Self::PlaneSquare => 3.0,
            Self::RegionSquare => 6.0,
            Self::SphereSquare => 32.0,
            Self::PlanePower => 35.0,
            Self::SpherePower => 64.0,
        }
    }

    /// Whether a weight costs less than a gap does, so that a grid gains from sharing the gaps of its
    /// rows and columns.
    pub fn is_light(self) -> bool {
        matches!(self, Self::PlaneSquare | Self::RegionSquare)
    }

    /// Calls `work` with this law as a constant, so that each law gets a loop of its own.
    /// The closure must be `#[inline(always)]`.
    #[inline(always)]
    pub fn specialize<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self {
            Self::PlaneSquare => work(Self::PlaneSquare),
            Self::RegionSquare => work(Self::RegionSquare),
            Self::SphereSquare => work(Self::SphereSquare),
            Self::PlanePower => work(Self::PlanePower),
            Self::SpherePower => work(Self::SpherePower),
        }
    }

    /// The weights at two gaps. They go in pairs because 1/a and 1/b can share one reciprocal, which
    /// is the slowest step on both devices. A gap of 0 makes its weight NaN or infinite.
    #[inline(always)]
    pub fn weights<R: Real>(self, rule: &Rule, [a, b]: [R; 2]) -> [R; 2] {
        /// 1 / asin²√s − 1/s, as a series in s.
        const CURVATURE: [f64; 4] = [-1.0 / 3.0, -1.0 / 15.0, -31.0 / 945.0, -289.0 / 14175.0];
        match self {
            Self::PlaneSquare => reciprocals(a, b),
            Self::RegionSquare => {
                let both = (a * b).reciprocal();
                [both.fma(b, polynomial(a, CURVATURE)), both.fma(a, polynomial(b, CURVATURE))]
            }
            Self::SphereSquare => reciprocals(squared_arc(a), squared_arc(b)),
            Self::PlanePower => [falloff(rule, a), falloff(rule, b)],
            Self::SpherePower => [falloff(rule, squared_arc(a)), falloff(rule, squared_arc(b))],
        }
    }
}

#[inline(always)]
fn reciprocals<R: Real>(a: R, b: R) -> [R; 2] {
    let both = (a * b).reciprocal();
    [both * b, both * a]
}

#[inline(always)]
fn falloff<R: Real>(rule: &Rule, squared_distance: R) -> R {
    let relative = squared_distance * R::of(rule.per_typical_gap);
    let weight = pow(relative, R::of(-rule.half_power));
    let is_normal = (squared_distance >= R::MIN_POSITIVE) & (relative < R::of(f64::INFINITY));
    if is_normal { weight } else { R::of(f64::INFINITY) }
}

/// What one sample adds to the two sums for each unit of its weight.
#[repr(transparent)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Term<R>([R; 2]);

impl<R: Real> Term<R> {
    /// The term of a sample that is `present`, or else one that adds nothing. The second kind fills
    /// the last pair when the count is odd.
    #[inline(always)]
    pub fn new(value: f64, present: bool) -> Self {
        Self(if present { [R::of(value), R::of(1.0)] } else { [R::of(0.0); 2] })
    }
}

impl Term<f64> {
    /// The same term in another precision.
    #[inline(always)]
    pub fn narrow<R: Real>(self) -> Term<R> {
        Term([R::of(self.0[0]), R::of(self.0[1])])
    }
}

/// The running sums of `N` targets, aligned so that no SIMD load straddles two cache lines.
#[repr(C, align(64))]
#[derive(Clone, Copy)]
pub struct Sums<R, const N: usize> {
    weighted: [R; N],
    total: [R; N],
    settled_weighted: [R; N],
    settled_total: [R; N],
}

impl<R: Real, const N: usize> Sums<R, N> {
    /// The sums of no samples.
    #[inline(always)]
    pub fn empty() -> Self {
        let zeros = [R::of(0.0); N];
        Self { weighted: zeros, total: zeros, settled_weighted: zeros, settled_total: zeros }
    }

    /// Adds two samples to a target's sums.
    #[inline(always)]
    pub fn add(&mut self, target: usize, law: Law, rule: &Rule, gaps: [R; 2], terms: [Term<R>; 2]) {
        let ([a, b], [Term(first), Term(second)]) = (law.weights(rule, gaps), terms);
        self.weighted[target] = b.fma(second[0], a.fma(first[0], self.weighted[target]));
        self.total[target] = b.fma(second[1], a.fma(first[1], self.total[target]));
    }

    /// Moves the running sums aside, all but what does not fit there (Kahan 1965). Otherwise, in
    /// `f32`, one near sample would round away thousands of far ones. `f64` has no need of it.
    #[inline(always)]
    pub fn settle(&mut self) {
        if R::SINGLE {
            for target in 0..N {
                move_aside(&mut self.weighted[target], &mut self.settled_weighted[target]);
                move_aside(&mut self.total[target], &mut self.settled_total[target]);
            }
        }
    }

    /// A target's mean once its sums are settled, or NaN if its weights left the range where they
    /// can be trusted.
    #[inline(always)]
    pub fn mean(&self, target: usize, rule: &Rule) -> f64 {
        match R::SINGLE {
            true => mean(self.settled_weighted[target], self.settled_total[target], rule),
            false => mean(self.weighted[target], self.total[target], rule),
        }
    }
}

/// The mean from a weighted sum and the total of its weights, or NaN if they cannot be trusted.
#[inline(always)]
pub fn mean<R: Real>(weighted: R, total: R, rule: &Rule) -> f64 {
    // Far out on the plane, the product of two gaps overflows before a weight underflows.
    let least_single = if rule.law == Law::PlaneSquare { 1e-9 } else { 1e-24 };
    let (least, most) = if R::SINGLE { (least_single, 1e30) } else { (1e-120, 1e270) };
    let mean = rule.bounded((weighted * total.reciprocal()).widen());
    if (total >= R::of(least)) & (total <= R::of(most)) { mean } else { f64::NAN }
}

#[inline(always)]
fn move_aside<R: Real>(running: &mut R, settled: &mut R) {
    let sum = *settled + *running;
    *running = *running - (sum - *settled);
    *settled = sum;
}
