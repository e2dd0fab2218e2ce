//! A search between two waves, in a file.
//!
//! It holds only which terms are where. Every number is worked out again from the data, so a search
//! may go on with another device, or on another machine.

use std::path::Path;

use ferrowarp_kernels::random::mix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::node::Node;
use super::state::State;
use crate::gmdh::Criterion;
use crate::io::{OutputFile, json};
use crate::{Error, Result};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    /// A hash of the data and of the options that decide the answer.
    problem: String,
    visited: f64,
    best: Vec<Vec<usize>>,
    pending: Vec<Pending>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    taken: Vec<usize>,
    undecided: Vec<usize>,
    counted: bool,
}

pub fn save(setup: &Setup, state: &State, file: OutputFile) -> Result<()> {
    let pending = |it: &Node| Pending {
        taken: it.taken.clone(),
        undecided: it.undecided.clone(),
        counted: it.is_counted,
    };
    let checkpoint = Checkpoint {
        problem: fingerprint(setup),
        visited: state.visited,
        best: state.board.entries().map(|it| it.terms.to_vec()).collect(),
        pending: state.pending.iter().map(pending).collect(),
    };
    json::write(file, &checkpoint, FORMAT_VERSION)
}

pub fn read(setup: &Setup, file: &Path) -> Result<State> {
    let checkpoint: Checkpoint = json::read(file, "a checkpoint", FORMAT_VERSION)?;
    if checkpoint.problem != fingerprint(setup) {
        let cause = "this checkpoint is of a search with other data or options; repeat those, or name \
                     a new file";
        return Err(Error::in_file(file, cause));
    }
    let Checkpoint { visited, best, pending, .. } = checkpoint;
    let is_sound = |taken: &[usize], undecided: &[usize]| {
        let mut terms = [taken, undecided].concat();
        terms.sort_unstable();
        taken.len() <= setup.most_terms
            && setup.included.iter().all(|it| taken.contains(it))
            && terms.is_sorted_by(|a, b| a < b)
            && terms.last().is_none_or(|&it| it < setup.terms.count())
    };
    if setup.no_model.is_some()
        || !best.iter().all(|it| !it.is_empty() && is_sound(it, &[]))
        || !pending.iter().all(|it| is_sound(&it.taken, &it.undecided))
    {
        return Err(Error::in_file(file, "this checkpoint is damaged; delete it to start again"));
    }

    let mut state = State::new(setup)?;
    let rebuild = |it: &Pending| {
        let mut node = Node::new(&state.plan.problem, &it.taken, &it.undecided)?;
        node.is_counted = it.counted;
        Some(node)
    };
    (state.pending, state.visited) = (pending.par_iter().filter_map(rebuild).collect(), visited);
    state.offer_all(best);
    Ok(state)
}

/// Stored checkpoints depend on each step of this.
fn fingerprint(Setup { terms, options, included, most_terms, .. }: &Setup) -> String {
    let data = &terms.data;
    let criterion = match options.criterion {
        Criterion::Regularity => 0,
        Criterion::SymmetricRegularity => 1,
        Criterion::Bias => 2,
        Criterion::Press => 3,
        Criterion::Aic => 4,
        Criterion::Bic => 5,
    };
    let [_, test_rows] = options.partition(data.rows());
    let sizes =
        [data.rows(), options.degree as usize, criterion, *most_terms, options.top, included.len()];
    let whole = sizes.iter().chain(included).chain(&test_rows).copied();
    let whole = whole.chain(terms.identities()).map(|it| it as u64);
    let columns = [&data.target].into_iter().chain(&data.features);
    let values = columns.flat_map(|it| it.values.iter().map(|value| value.to_bits()));
    format!("{:016x}", whole.chain(values).fold(0, |hash, word| mix(hash ^ word)))
}
