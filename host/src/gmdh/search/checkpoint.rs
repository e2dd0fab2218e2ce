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
use crate::io::{OutputFile, json};
use crate::{Error, Result};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    /// A hash of the data and of the options that decide the answer.
    problem: String,
    visited: f64,
    order: Vec<usize>,
    best: Vec<Vec<usize>>,
    pending: Vec<Pending>,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    taken: Vec<usize>,
    left: usize,
    counted: bool,
}

pub fn save(setup: &Setup, state: &State, file: OutputFile) -> Result<()> {
    let pending =
        |it: &Node| Pending { taken: it.taken.clone(), left: it.left, counted: it.is_counted };
    let checkpoint = Checkpoint {
        problem: fingerprint(setup),
        visited: state.visited,
        order: state.plan.order.clone(),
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
    let damaged = || Error::in_file(file, "this checkpoint is damaged; delete it to start again");
    let Checkpoint { visited, order, best, pending, .. } = checkpoint;
    let count = setup.terms.count();
    let is_subset = |terms: &[usize]| {
        let mut terms = terms.to_vec();
        terms.sort_unstable();
        terms.is_sorted_by(|a, b| a < b) && terms.last().is_some_and(|&it| it < count)
    };
    let is_model = |terms: &Vec<usize>| is_subset(terms) && terms.len() <= setup.most_terms;
    if setup.no_model.is_some()
        || order.len() != count
        || !is_subset(&order)
        || !best.iter().all(is_model)
    {
        return Err(damaged());
    }

    let mut state = State::new(setup, Some(order))?;
    let root = Node::root(&state.plan.problem, &state.plan.order);
    let rebuild = |it: &Pending| it.rebuild(&root, &state.plan.order, setup.most_terms);
    let nodes: Vec<_> =
        pending.par_iter().map(rebuild).collect::<Option<_>>().ok_or_else(damaged)?;
    (state.pending, state.visited) = (nodes.into_iter().flatten().collect(), visited);
    state.offer_all(best);
    Ok(state)
}

impl Pending {
    /// `None` if it is no node of the tree, and no node inside if its terms are collinear.
    fn rebuild(&self, root: &Node, order: &[usize], most_terms: usize) -> Option<Option<Node>> {
        let decided = order.get(self.left..)?.iter().rev();
        if self.taken.len() > most_terms
            || !decided.filter(|it| self.taken.contains(it)).eq(&self.taken)
        {
            return None;
        }
        let mut node = root.clone();
        node.is_counted = self.counted;
        while node.left > self.left {
            if self.taken.contains(&order[node.left - 1]) {
                let Some(child) = node.take(order) else { return Some(None) };
                node = child;
            } else {
                node.leave();
            }
        }
        Some(Some(node))
    }
}

/// Stored checkpoints depend on each step of this.
fn fingerprint(Setup { terms, options, included, most_terms, .. }: &Setup) -> String {
    let (data, criterion) = (&terms.data, options.criterion as usize);
    let [_, test_rows] = options.partition(data.rows());
    let sizes =
        [data.rows(), options.degree as usize, criterion, *most_terms, options.top, included.len()];
    let whole = sizes.iter().chain(included).chain(&test_rows).map(|&it| it as u64);
    let columns = [&data.target].into_iter().chain(&data.features);
    let values = columns.flat_map(|it| it.values.iter().map(|value| value.to_bits()));
    format!("{:016x}", whole.chain(values).fold(0, |hash, word| mix(hash ^ word)))
}
