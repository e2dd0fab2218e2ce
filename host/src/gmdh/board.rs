//! The best subsets so far, and what it takes to join them.

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::problem::Problem;

/// Values that differ only in these last bits are equal, so that rounding breaks no true tie.
const IGNORED_BITS: u32 = 12;

/// A subset and its value, in the problem's units. For AIC and BIC that is its RSS.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scored {
    pub value: f64,
    /// Rising.
    pub terms: Arc<[usize]>,
}

/// It ends the same in whatever order subsets are offered.
#[derive(Clone)]
pub struct Board {
    /// By size, from 0.
    pub by_size: Vec<Option<Scored>>,
    pub top: Vec<Scored>,
    top_count: usize,
    /// What multiplies a value of each size, so that sizes compare as the criterion has them.
    weights: Arc<[f64]>,
    floor: f64,
}

impl Board {
    pub fn new(problem: &Problem, most_terms: usize, top_count: usize) -> Self {
        let rows = problem.rows();
        let per_term = problem.criterion.penalty(rows).unwrap_or(0.0) / rows as f64;
        Self {
            by_size: vec![None; most_terms + 1],
            top: Vec::new(),
            top_count,
            weights: (0..=most_terms).map(|size| (per_term * size as f64).exp()).collect(),
            floor: problem.floor,
        }
    }

    /// What orders subsets before their terms do.
    fn grade(&self, value: f64, size: usize) -> (u64, usize) {
        ((value * self.weights[size]).to_bits() >> IGNORED_BITS, size)
    }

    fn compare(&self, a: &Scored, b: &Scored) -> Ordering {
        let grade = |it: &Scored| self.grade(it.value, it.terms.len());
        grade(a).cmp(&grade(b)).then_with(|| a.terms.cmp(&b.terms))
    }

    /// A subset of this size joins the board if it beats either of these, or if one is missing.
    fn rivals(&self, size: usize) -> [Option<&Scored>; 2] {
        [self.by_size[size].as_ref(), self.top.get(self.top_count - 1)]
    }

    fn beats(&self, new: &Scored, rival: Option<&Scored>) -> bool {
        rival.is_none_or(|rival| self.compare(new, rival).is_lt())
    }

    pub fn admits(&self, new: &Scored) -> bool {
        self.rivals(new.terms.len()).into_iter().any(|rival| self.beats(new, rival))
    }

    pub fn offer(&mut self, new: Scored) {
        let size = new.terms.len();
        if let Err(place) = self.top.binary_search_by(|it| self.compare(it, &new)) {
            self.top.insert(place, new.clone());
            self.top.truncate(self.top_count);
        }
        if self.beats(&new, self.by_size[size].as_ref()) {
            self.by_size[size] = Some(new);
        }
    }

    /// The greatest value with which one of some subsets of a size could join, if any could. Once
    /// exact fits hold the board, that depends on the `earliest` of those subsets.
    pub fn limit(&self, size: usize, earliest: impl Fn() -> Vec<usize>) -> Option<f64> {
        const TIE: f64 = 1.0 + (2 << IGNORED_BITS) as f64 * f64::EPSILON;
        let exact = self.grade(self.floor, size);
        let to_beat = |rival: Option<&Scored>| {
            let Some(Scored { value, terms }) = rival else { return Some(f64::INFINITY) };
            let best_case = exact.cmp(&self.grade(*value, terms.len()));
            (best_case.then_with(|| earliest()[..].cmp(terms)).is_lt())
                .then(|| value * self.weights[terms.len()] / self.weights[size] * TIE)
        };
        self.rivals(size).into_iter().filter_map(to_beat).reduce(f64::max)
    }

    /// Each subset on it, some of them twice.
    pub fn entries(&self) -> impl Iterator<Item = &Scored> {
        self.top.iter().chain(self.by_size.iter().flatten())
    }
}
