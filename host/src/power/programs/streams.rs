//! Dealing out sums to the warps of a team, in the chunks that they read.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::{cast_slice_mut, must_cast};
use ferrowarp_kernels::power::convoy::program::{Order, Stream, TERMS, WORDS};
use ferrowarp_kernels::power::tables::Word;

/// The team that will run a program.
#[derive(Clone, Copy)]
pub struct TeamSize {
    pub warps: usize,
    /// Its threads in each.
    pub lanes: usize,
}

impl TeamSize {
    pub const ALONE: Self = Self { warps: 1, lanes: 1 };
}

/// Sums that do not depend on each other. Only the first term of one may read its own target.
#[derive(Default)]
pub struct Sums {
    sums: Vec<(u32, Range<usize>)>,
    terms: Vec<(u32, Word)>,
}

impl Sums {
    /// Each term is a source and its coefficient.
    pub fn add(&mut self, target: usize, terms: impl Iterator<Item = (usize, Word)>) {
        let first = self.terms.len();
        terms.for_each(|(source, coefficient)| self.terms.push((source as u32, coefficient)));
        self.sums.push((target as u32, first..self.terms.len()));
    }

    /// Each warp's chunks, after which the team syncs. Terms that only fill a chunk read `padding`.
    pub fn deal(mut self, team: TeamSize, padding: usize) -> Vec<Vec<Word>> {
        self.sums.sort_by_key(|(_, terms)| Reverse(terms.len().div_ceil(TERMS)));
        let mut streams = vec![Vec::with_capacity(2 * self.terms.len() / team.warps); team.warps];
        let mut rest = &self.sums[..];
        while let Some((_, longest)) = rest.first() {
            let parts = longest.len().div_ceil(TERMS);
            let sharers = parts.next_power_of_two().min(team.lanes);
            let together =
                rest.split_off(..rest.len().min(team.lanes / sharers)).unwrap_or_default();
            let stream = streams.iter_mut().min_by_key(|it| it.len()).expect("a team has a warp");
            for first in (0..parts).step_by(sharers) {
                let (coefficients, orders) = blank_chunk(stream, team, padding);
                for (lane, order) in orders.iter_mut().enumerate() {
                    let (sum, part) = (together.get(lane / sharers), lane % sharers);
                    let terms = sum.map_or(&[][..], |(_, terms)| &self.terms[terms.clone()]);
                    let own = terms.iter().skip(TERMS * (first + part)).take(TERMS);
                    for (term, &(source, coefficient)) in own.enumerate() {
                        (order.sources[term], coefficients[term * team.lanes + lane]) =
                            (source, coefficient);
                    }
                    if first + sharers >= parts {
                        *order =
                            order.ending(sharers.ilog2(), sum.filter(|_| part == 0).map(|it| it.0));
                    }
                }
            }
        }
        for stream in &mut streams {
            if stream.is_empty() {
                blank_chunk(stream, team, padding)
                    .1
                    .iter_mut()
                    .for_each(|it| *it = it.ending(0, None));
            }
            let orders = stream.len() - team.lanes;
            cast_slice_mut(&mut stream[orders..])
                .iter_mut()
                .for_each(|it: &mut Order| *it = it.with_sync());
        }
        streams
    }
}

/// Adds one to a stream, and returns its coefficients and its orders.
fn blank_chunk(
    stream: &mut Vec<Word>,
    team: TeamSize,
    padding: usize,
) -> (&mut [Word], &mut [Order]) {
    let first = stream.len();
    stream.resize(first + TERMS * team.lanes, Word::ZERO);
    stream.resize(first + WORDS * team.lanes, must_cast(Order::new([padding as u32; TERMS])));
    let (coefficients, orders) = stream[first..].split_at_mut(TERMS * team.lanes);
    (coefficients, cast_slice_mut(orders))
}

/// The program of some sums that were [dealt](Sums::deal), one lot after another.
pub fn join(lots: &[Vec<Vec<Word>>], team: TeamSize) -> Vec<Word> {
    // So that chunks start on a line of the cache.
    let (head, tail) = (team.warps.next_multiple_of(8), WORDS * team.lanes);
    let mut words =
        Vec::with_capacity(head + lots.iter().flatten().map(Vec::len).sum::<usize>() + tail);
    words.resize(head, Word::ZERO);
    for warp in 0..team.warps {
        let first = words.len();
        lots.iter().for_each(|lot| words.extend_from_slice(&lot[warp]));
        words[warp] = must_cast(Stream([first as u64, words.len() as u64]));
    }
    words.resize(words.len() + tail, Word::ZERO);
    words
}
