//! The parameters that best fit a mapped flow, by differential evolution.
//!
//! The score is a count of cells, so it has no gradient, and it has many small peaks. Differential
//! evolution needs neither smoothness nor tuning, and each generation is one batch of runs. This is
//! the form of Zhang and Sanderson (2009) that moves each member towards one of the best few, with
//! its step drawn at random in place of being adapted.

use std::collections::BTreeMap;

use ferrowarp_kernels::random::{Purpose, Shuffle, Stream};

use super::engine::Sink;
use super::footprint::Tally;
use super::patch::Patch;
use super::run::{Run, Standing};
use super::{Eruption, Footprint, Model, Overlap, Parameter, Parameters, Simulator};
use crate::error::require;
use crate::progress::Meter;
use crate::{Result, limits};

/// Which parameters may vary, and how hard to look.
#[derive(Clone, Debug)]
pub struct CalibrationOptions {
    ranges: BTreeMap<Parameter, [f64; 2]>,
    population: usize,
    generations: usize,
    seed: u64,
}

impl Default for CalibrationOptions {
    /// 48 members, 30 generations and the seed 1.
    fn default() -> Self {
        Self { ranges: BTreeMap::new(), population: 48, generations: 30, seed: 1 }
    }
}

impl CalibrationOptions {
    /// Lets a parameter vary, on a logarithmic scale if `low` is above 0. If none is named, `a_vent`,
    /// `a_sol` and `cooling` vary by a factor of 10 either way, and `relaxation` from 0.1 to 1. For fv2
    /// they are `hc_vent`, `hc_sol` and `delta` or `cooling`, and `r_vent` and `r_sol`.
    pub fn vary(mut self, parameter: Parameter, low: f64, high: f64) -> Self {
        self.ranges.insert(parameter, [low, high]);
        self
    }

    /// The runs in each generation, from 4 to 100,000.
    pub fn population(self, population: usize) -> Self {
        Self { population, ..self }
    }

    /// The count of generations, with the first.
    pub fn generations(self, generations: usize) -> Self {
        Self { generations, ..self }
    }

    /// One seed gives the same result on every device.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn ranges(&self, start: &Parameters) -> Result<Vec<(Parameter, [f64; 2])>> {
        require!(
            (4..=100_000).contains(&self.population),
            "the population must be from 4 to 100000"
        );
        let most = limits::GENERATIONS;
        require!(
            (1..=most).contains(&self.generations),
            "the generations must be from 1 to {most}"
        );
        let around = |it: Parameter| (it, [start.get(it) / 10.0, start.get(it) * 10.0]);
        let relaxations = match start.model() {
            Model::Basic => &[Parameter::Relaxation][..],
            Model::Fv2 => &[Parameter::VentRelaxation, Parameter::SolidRelaxation],
        };
        let ranges = match self.ranges.is_empty() {
            true => (start.model().stiffnesses().into_iter().chain([start.cooling_parameter()]))
                .map(around)
                .chain(relaxations.iter().map(|&it| (it, [0.1, 1.0])))
                .collect(),
            false => Vec::from_iter(self.ranges.clone()),
        };
        ranges.iter().try_for_each(|&(parameter, range)| check_range(start, parameter, range))?;
        Ok(ranges)
    }
}

pub(super) fn check_range(
    start: &Parameters,
    parameter: Parameter,
    [low, high]: [f64; 2],
) -> Result<()> {
    start.model().check(parameter)?;
    start.with(parameter, high).check_one_cooling()?;
    require!(
        parameter != Parameter::Cooling || start.cooling_parameter() == parameter,
        "in fv2, cooling can vary only if [params] sets it; or vary delta"
    );
    parameter.check(low).and(parameter.check(high))?;
    require!(low <= high, "the range of {parameter} must have its lower end first");
    Ok(())
}

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// The best set. It is the start's if nothing was better.
    pub parameters: Parameters,
    /// How well it fits, unless no run ended within `max_steps`.
    pub overlap: Option<Overlap>,
    /// The same for the start's parameters, held to the ranges.
    pub start: Option<Overlap>,
    /// The parameters that varied, each with its least and greatest value.
    pub ranges: Vec<(Parameter, [f64; 2])>,
    /// The best Jaccard index after each generation.
    pub history: Vec<f64>,
    /// The count of runs. A set is not run if its temperatures are out of order, or if, unlike the
    /// start, it has `a_vent` above `a_sol`, or `hc_vent` above `hc_sol`.
    pub runs: usize,
    /// Those that `max_steps` cut short. They are never chosen.
    pub unfinished_runs: usize,
}

/// A set of parameters, as its shares of the way along their ranges.
type Point = Vec<f64>;

struct Space {
    start: Parameters,
    ranges: Vec<(Parameter, [f64; 2])>,
}

impl Space {
    fn parameters_at(&self, point: &Point) -> Parameters {
        self.ranges.iter().zip(point).fold(
            self.start,
            |set, (&(parameter, [low, high]), &share)| {
                let value =
                    if low > 0.0 { low * libm::pow(high / low, share) } else { high * share };
                set.with(parameter, value.clamp(low, high))
            },
        )
    }

    /// The start, held to the ranges. Going through its point would round it.
    fn first_member(&self) -> Member {
        let (mut parameters, mut point) = (self.start, Point::new());
        for &(parameter, [low, high]) in &self.ranges {
            let value = self.start.get(parameter).clamp(low, high);
            let share = if low > 0.0 {
                libm::log(value / low) / libm::log(high / low)
            } else {
                value / high
            };
            point.push(if low < high { share } else { 0.0 });
            parameters = parameters.with(parameter, value);
        }
        Member { point, parameters, overlap: None }
    }

    /// Lava stiffens as it cools. A fit may deny that only if its start does.
    fn admits(&self, parameters: &Parameters) -> bool {
        let stiffens =
            |set: &Parameters| set.model().stiffnesses().map(|it| set.get(it)).is_sorted();
        parameters.check().is_ok()
            && (stiffens(parameters) || !stiffens(&self.first_member().parameters))
    }

    fn member_at(&self, point: Point) -> Member {
        Member { parameters: self.parameters_at(&point), point, overlap: None }
    }
}

#[derive(Clone)]
struct Member {
    point: Point,
    parameters: Parameters,
    overlap: Option<Overlap>,
}

impl Member {
    fn score(&self) -> f64 {
        self.overlap.map_or(-1.0, |it| it.jaccard)
    }
}

/// Points that have each of `count` equal slices of every range once.
fn latin_hypercube(count: usize, dimensions: usize, random: &mut Stream) -> Vec<Point> {
    let orders: Vec<_> = (0..dimensions).map(|_| Shuffle::new(count as u32, random)).collect();
    let mut within = |slice: u32| (f64::from(slice) + random.fraction()) / count as f64;
    (0..count as u32).map(|it| orders.iter().map(|order| within(order.at(it))).collect()).collect()
}

/// A rival for one of the members, which are sorted from the best down.
fn trial(members: &[Member], own: usize, random: &mut Stream) -> Point {
    const CROSSOVER: f64 = 0.9;
    let count = members.len() as u64;
    let leader = &members[random.below(count.div_ceil(8)) as usize].point;
    let first = random.below(count);
    let second = (first + 1 + random.below(count - 1)) % count;
    let [own, first, second] = [own, first as usize, second as usize].map(|it| &members[it].point);
    let (step, surely_moved) =
        (0.4 + 0.5 * random.fraction(), random.below(own.len() as u64) as usize);
    let coordinate = |axis: usize| {
        if random.fraction() > CROSSOVER && axis != surely_moved {
            return own[axis];
        }
        match own[axis] + step * (leader[axis] - own[axis] + first[axis] - second[axis]) {
            inside @ 0.0..=1.0 => inside,
            outside => own[axis].midpoint(outside.clamp(0.0, 1.0)),
        }
    };
    (0..own.len()).map(coordinate).collect()
}

impl Simulator {
    /// Searches for the parameters with which an eruption best covers a footprint. Its own are the start.
    pub fn calibrate(
        &mut self,
        eruption: &Eruption,
        footprint: &Footprint,
        search: &CalibrationOptions,
    ) -> Result<Calibration> {
        footprint.check_grid(&self.terrain)?;
        require!(
            !footprint.is_empty(),
            "the footprint has no cell above 0, so there is nothing to fit"
        );
        let sample = [Run::new(eruption, &self.terrain)?];
        let space =
            Space { start: eruption.parameters, ranges: search.ranges(&eruption.parameters)? };
        self.engine.choose(&sample, search.population, search.generations)?;

        let mut found = Calibration {
            parameters: space.start,
            overlap: None,
            start: None,
            ranges: space.ranges.clone(),
            history: Vec::new(),
            runs: 0,
            unfinished_runs: 0,
        };
        let mut members: Vec<Member> = Vec::new();
        for generation in 0..search.generations {
            let random = &mut Stream::new(search.seed, Purpose::Generation, generation as u64);
            let points = match generation {
                0 => latin_hypercube(search.population - 1, space.ranges.len(), random),
                _ => (0..members.len()).map(|own| trial(&members, own, random)).collect(),
            };
            let first = (generation == 0).then(|| space.first_member());
            let mut rivals: Vec<_> =
                first.into_iter().chain(points.into_iter().map(|it| space.member_at(it))).collect();
            let span = [generation, generation + 1].map(|it| it as f64 / search.generations as f64);
            self.score(
                rivals.iter_mut().filter(|it| space.admits(&it.parameters)).collect(),
                eruption,
                footprint,
                span,
                &mut found,
            )?;

            if generation == 0 {
                (found.start, members) = (rivals[0].overlap, rivals);
            } else {
                let winners = members
                    .iter_mut()
                    .zip(rivals)
                    .filter(|(own, rival)| rival.score() >= own.score());
                winners.for_each(|(own, rival)| *own = rival);
            }
            members.sort_by(|a, b| b.score().total_cmp(&a.score()));
            found.history.push(members[0].score().max(0.0));
        }
        require!(
            found.runs > 0,
            "no set that was tried has t_sol < t_int < t_vent; check their ranges"
        );
        Ok(Calibration { parameters: members[0].parameters, overlap: members[0].overlap, ..found })
    }

    /// Runs the members as one batch, and counts the runs in `found`.
    fn score(
        &mut self,
        members: Vec<&mut Member>,
        eruption: &Eruption,
        footprint: &Footprint,
        [start, end]: [f64; 2],
        found: &mut Calibration,
    ) -> Result<()> {
        let Self { terrain, engine, listener, cluster } = self;
        let runs = cluster.deal(members.len(), |hand| {
            let source = |run: usize| {
                Run::new(&eruption.clone().with_parameters(members[hand[run]].parameters), terrain)
            };
            let runs = vec![Default::default(); hand.len()];
            let mut scores = Scores { footprint, threshold: eruption.threshold, runs };
            let meter = Meter::new(listener.as_ref(), 0).spanning(start, end);
            engine.run_many(hand.len(), &source, &mut scores, meter).map(|()| scores.runs)
        })?;
        for (member, (tally, is_finished)) in members.into_iter().zip(runs) {
            member.overlap = is_finished.then(|| tally.overlap(footprint));
            found.runs += 1;
            found.unfinished_runs += usize::from(!is_finished);
        }
        Ok(())
    }
}

struct Scores<'a> {
    footprint: &'a Footprint,
    threshold: f64,
    /// Each with whether it finished.
    runs: Vec<(Tally, bool)>,
}

impl Sink for Scores<'_> {
    fn take(&mut self, run: usize, patch: &Patch) {
        self.runs[run].0.add(self.footprint, patch, self.threshold);
    }

    fn end(&mut self, run: usize, standing: Standing) {
        self.runs[run].1 = standing.is_finished;
    }
}
