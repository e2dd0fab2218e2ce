//! What both back ends are given: the prepared samples, and the rule that weighs them.

use ferrowarp_kernels::maps::geometry::{Metric, Sample, Surface};
use ferrowarp_kernels::maps::idw::Rule;
use ferrowarp_kernels::maps::idw::grid::Pair;
use ferrowarp_kernels::maps::idw::quick::Law;
use ferrowarp_kernels::maps::idw::rounds::Round;
use ferrowarp_kernels::maps::targets::{Band, Targets};
use ferrowarp_kernels::space::tree::{Node, Tree, node_count};
use rayon::prelude::*;

use super::IdwOptions;
use crate::device::Work;
use crate::maps::piece::Piece;
use crate::maps::pyramid::cost::LevelCost;
use crate::maps::pyramid::{Pyramid, Roughness};
use crate::maps::sites::Sites;
use crate::maps::{Period, Samples};
use crate::tree;
use crate::{Bounds, Precision};

/// Above this power, the range of `f32` is too narrow for the weights.
const GREATEST_F32_POWER: f64 = 8.0;

/// Samples and options, checked and prepared.
pub struct Model {
    pub sites: Sites,
    /// The samples again, for tiles. Empty if no grid could be summed that way.
    pub pairs: Vec<Pair>,
    /// The maps to take the mean of.
    pub rounds: Vec<Round>,
    /// Their samples, unless there is just one round, which has those of `sites`.
    forest: Option<Forest>,
    /// How many of the nearest samples count, or 0 for no such limit.
    pub neighbors: usize,
    pub samples_per_target: f64,
    /// Its law holds for targets anywhere.
    rule: Rule,
}

/// The trees of several rounds, end to end. A sample's rank is its station's place in the period.
#[derive(Default)]
struct Forest {
    samples: Vec<Sample>,
    ranks: Vec<u32>,
    nodes: Vec<Node>,
}

impl Model {
    pub fn new(samples: &Samples, options: IdwOptions) -> Self {
        let sites = Sites::new(samples);
        let count = sites.samples.len() as u32;
        let rounds = vec![Round { first_sample: 0, count, first_node: 0, maps: 1 }];
        let mut model = Self::assemble(sites, rounds, None, options);
        if model.uses_all_samples() && options.power == 2.0 {
            model.pairs = pairs(&model.sites, samples);
        }
        model
    }

    pub fn of_period(period: &Period, options: IdwOptions) -> Self {
        let (stations, patterns) = (period.stations(), period.patterns());
        if patterns.len() == 1 {
            return Self::new(stations, options);
        }
        let readings = patterns.iter().flat_map(|pattern| &pattern.means);
        let sites = Sites::for_values(stations, readings.map(|&(_, value)| value));
        let (mut forest, mut rounds) = (Forest::default(), Vec::new());
        for pattern in patterns {
            let ranked = |&(station, value): &(u32, f64)| {
                let position = sites.surface.position(stations.places()[station as usize]);
                (Sample { position, value: value / sites.value_unit }, station)
            };
            let mut ranked: Vec<_> = pattern.means.iter().map(ranked).collect();
            rounds.push(Round {
                first_sample: forest.samples.len() as u32,
                count: ranked.len() as u32,
                first_node: forest.nodes.len() as u32,
                maps: pattern.maps,
            });
            forest.nodes.extend(tree::build(&mut ranked));
            forest.samples.extend(ranked.iter().map(|&(sample, _)| sample));
            forest.ranks.extend(ranked.iter().map(|&(_, rank)| rank));
        }
        Self::assemble(sites, rounds, Some(forest), options)
    }

    fn assemble(
        sites: Sites,
        rounds: Vec<Round>,
        forest: Option<Forest>,
        options: IdwOptions,
    ) -> Self {
        let samples = forest.as_ref().map_or(&sites.samples, |forest| &forest.samples);
        let values = || samples.iter().map(|sample| sample.value);
        let law = match (sites.surface, options.power == 2.0) {
            (Surface::Plane { .. }, true) => Law::PlaneSquare,
            (Surface::Plane { .. }, false) => Law::PlanePower,
            (Surface::Sphere, true) => Law::SphereSquare,
            (Surface::Sphere, false) => Law::SpherePower,
        };
        // A 32nd of the samples' extent: about midway, in ratio, between a near sample and a far one.
        let typical_gap = sites.diagonal_gap() / 1024.0;
        let rule = Rule {
            surface: sites.surface,
            law,
            single: options.precision == Precision::F32 && options.power <= GREATEST_F32_POWER,
            half_power: options.power / 2.0,
            per_typical_gap: if typical_gap.is_normal() { typical_gap.recip() } else { 1.0 },
            reach: options.neighborhood.reach(&sites),
            lowest: values().fold(f64::INFINITY, f64::min),
            highest: values().fold(f64::NEG_INFINITY, f64::max),
            value_unit: sites.value_unit,
        };
        let neighbors = options.neighborhood.binding_neighbors(sites.samples.len()).unwrap_or(0);
        let samples_per_target = options.neighborhood.typical_size(&sites) * rounds.len() as f64;
        Self { sites, pairs: Vec::new(), rounds, forest, neighbors, samples_per_target, rule }
    }

    /// The samples, ranks and nodes that the rounds lie in.
    #[inline(always)]
    pub fn arrays(&self) -> (&[Sample], &[u32], &[Node]) {
        match &self.forest {
            Some(Forest { samples, ranks, nodes }) => (samples, ranks, nodes),
            None => (&self.sites.samples, &self.sites.ranks, &self.sites.nodes),
        }
    }

    /// A round's tree, and the ranks of its samples.
    #[inline(always)]
    pub fn tree(&self, round: &Round) -> (Tree<'_>, &[u32]) {
        let (samples, ranks, nodes) = self.arrays();
        let (first, count) = (round.first_sample as usize, round.count as usize);
        let nodes = &nodes[round.first_node as usize..][..node_count(count)];
        (Tree { samples: &samples[first..][..count], nodes }, &ranks[first..][..count])
    }

    pub fn uses_all_samples(&self) -> bool {
        self.neighbors == 0 && self.rule.reach == f64::INFINITY
    }

    /// The quickest rule that holds for targets in these bounds, and at the samples themselves.
    pub fn rule_within(&self, targets: Option<Bounds>) -> Rule {
        let is_regional =
            self.rule.law == Law::SphereSquare && self.sites.metric(targets) == Metric::Region;
        Rule { law: if is_regional { Law::RegionSquare } else { self.rule.law }, ..self.rule }
    }

    /// The piece's band, if it is best summed a tile at a time.
    pub fn tiled_band(&self, rule: &Rule, piece: &Piece) -> Option<Band> {
        match piece.targets {
            Targets::Cells(band) if !self.pairs.is_empty() && rule.law.is_light() => Some(band),
            _ => None,
        }
    }

    /// The most targets in a piece: enough to fill a GPU, and few enough to fit in memory and to end
    /// soon. It depends on the input alone, so the order of sums does too.
    pub fn piece_len(&self) -> usize {
        ((5e11 / self.samples_per_target) as usize).clamp(1 << 20, 1 << 24)
    }

    /// The plan for a grid whose far samples are worth interpolating.
    pub fn pyramid(&self, rule: &Rule, job: &Piece) -> Option<Pyramid> {
        let grid = job.band().filter(|_| self.uses_all_samples() && self.rounds.len() == 1)?;
        // Keeps each weight within 2e-10 of itself, wherever the sample lies: see benches/far_field.py.
        let separation = 3.0 + 0.8 * (rule.half_power - 1.0).max(0.0);
        let (roughness, count) = (Roughness { separation, kink: None }, self.sites.samples.len());
        let cost = |pass: &_| LevelCost::of_sums(pass, count, 7.0 + rule.law.instructions(), 2);
        let pyramid = Pyramid::new(rule.surface, grid, roughness, count, cost);
        (Work::of_f64(pyramid.cost.instructions).core_seconds < self.work(rule, job).core_seconds)
            .then_some(pyramid)
    }

    /// The size of a whole job, with no pyramid.
    pub fn work(&self, rule: &Rule, job: &Piece) -> Work {
        let pairs = job.len as f64 * self.samples_per_target;
        if !self.uses_all_samples() {
            // A search waits on memory and branches, and costs as much as a few more samples do.
            let steps = pairs + 4.0 * job.len as f64;
            let (core_seconds, gpu_instructions) = (steps * 50e-9, steps * 1000.0);
            return Work { core_seconds, gpu_instructions, precision: Precision::F32 };
        }
        let gap_and_sums = if self.tiled_band(rule, job).is_some() { 3.0 } else { 12.0 };
        let instructions = pairs * (gap_and_sums + rule.law.instructions());
        // The CPU weighs each station once for all rounds, and then only sums.
        let rounds = self.rounds.len() as f64;
        let on_cpu = instructions / rounds + if rounds > 1.0 { 3.0 * pairs } else { 0.0 };
        let (precision, lanes) =
            if rule.single { (Precision::F32, 2.0) } else { (Precision::F64, 1.0) };
        Work { gpu_instructions: instructions, precision, ..Work::of_f64(on_cpu / lanes) }
    }
}

fn pairs(sites: &Sites, input: &Samples) -> Vec<Pair> {
    let sample = |index: usize| {
        let place = input.places()[sites.ranks[index] as usize];
        (place, sites.samples[index].value)
    };
    let count = sites.samples.len();
    let pair = |first| {
        Pair::new(sites.surface, sample(first), (first + 1 < count).then(|| sample(first + 1)))
    };
    (0..count).into_par_iter().step_by(2).map(pair).collect()
}
