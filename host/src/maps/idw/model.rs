//! What both back ends are given: the prepared samples, and the rule that weighs them.

use std::f64::consts::PI;

use ferrowarp_kernels::maps::geometry::Surface;
use ferrowarp_kernels::maps::idw::Rule;
use ferrowarp_kernels::maps::idw::grid::Pair;
use ferrowarp_kernels::maps::idw::quick::{Law, REGION_GAP};
use ferrowarp_kernels::maps::targets::{Band, Targets};
use rayon::prelude::*;

use super::IdwOptions;
use crate::device::Work;
use crate::maps::Samples;
use crate::maps::piece::Piece;
use crate::maps::sites::Sites;
use crate::{Bounds, Precision};

/// Above this power, the range of `f32` is too narrow for the weights.
const GREATEST_F32_POWER: f64 = 8.0;

/// Samples and options, checked and prepared.
pub struct Model {
    pub sites: Sites,
    /// The samples again, for tiles. Empty if no grid could be summed that way.
    pub pairs: Vec<Pair>,
    /// How many of the nearest samples count, or 0 for no such limit.
    pub neighbors: usize,
    /// Its law holds for targets anywhere.
    rule: Rule,
}

impl Model {
    pub fn new(samples: &Samples, options: IdwOptions) -> Self {
        let sites = Sites::new(samples);
        let values = || sites.samples.iter().map(|sample| sample.value);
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
            reach: options.radius.map_or(f64::INFINITY, |radius| sites.gap_within(radius)),
            lowest: values().fold(f64::INFINITY, f64::min),
            highest: values().fold(f64::NEG_INFINITY, f64::max),
            value_unit: sites.value_unit,
        };
        let neighbors = options.neighbors.filter(|&it| it < sites.samples.len()).unwrap_or(0);
        let mut model = Self { sites, pairs: Vec::new(), neighbors, rule };
        if model.uses_all_samples() && options.power == 2.0 {
            model.pairs = pairs(&model.sites, samples);
        }
        model
    }

    pub fn uses_all_samples(&self) -> bool {
        self.neighbors == 0 && self.rule.reach == f64::INFINITY
    }

    /// The quickest rule that holds for targets in these bounds, and at the samples themselves.
    pub fn rule_within(&self, targets: Option<Bounds>) -> Rule {
        let is_regional = self.rule.law == Law::SphereSquare
            && self.sites.widest_gap_on_sphere(targets) <= REGION_GAP;
        Rule { law: if is_regional { Law::RegionSquare } else { self.rule.law }, ..self.rule }
    }

    /// The piece's band, if it is best summed a tile at a time.
    pub fn tiled_band(&self, rule: &Rule, piece: &Piece) -> Option<Band> {
        match piece.targets {
            Targets::Cells(band) if self.uses_all_samples() && rule.law.is_light() => Some(band),
            _ => None,
        }
    }

    /// The most targets in a piece: enough to fill a GPU, and few enough to fit in memory and to end
    /// soon. It depends on the input alone, so the order of sums does too.
    pub fn piece_len(&self) -> usize {
        ((5e11 / self.samples_per_target()) as usize).clamp(1 << 20, 1 << 24)
    }

    /// The size of a whole job.
    pub fn work(&self, rule: &Rule, job: &Piece) -> Work {
        let pairs = job.len as f64 * self.samples_per_target();
        if !self.uses_all_samples() {
            // A search waits on memory and branches, and costs as much as a few more samples do.
            let steps = pairs + 4.0 * job.len as f64;
            let (core_seconds, gpu_instructions) = (steps * 50e-9, steps * 1000.0);
            return Work { core_seconds, gpu_instructions, precision: Precision::F32 };
        }
        let gap_and_sums = if self.tiled_band(rule, job).is_some() { 3.0 } else { 12.0 };
        let instructions = pairs * (gap_and_sums + rule.law.instructions());
        let (precision, core_rate) =
            if rule.single { (Precision::F32, 3e10) } else { (Precision::F64, 1.5e10) };
        Work { core_seconds: instructions / core_rate, gpu_instructions: instructions, precision }
    }

    /// Supposing that the samples are spread evenly over a square.
    fn samples_per_target(&self) -> f64 {
        let share_in_reach = (2.0 * PI * self.rule.reach / self.sites.diagonal_gap()).min(1.0);
        let in_reach = (share_in_reach * self.sites.samples.len() as f64).max(1.0);
        if self.neighbors == 0 { in_reach } else { in_reach.min(self.neighbors as f64) }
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
