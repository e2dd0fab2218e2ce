//! Where a solver's graph comes from, and what it is like.

use ferrowarp_kernels::networks::generate::{Column, Plan};
use rayon::prelude::*;

use super::{Objective, PathOptions};
use crate::device::{Gpu, require_host_bytes};
use crate::io::text::quote;
use crate::networks::generate::gpu::DeviceArcs;
use crate::networks::graph::{DeviceGraph, Graph};
use crate::networks::weight::Weight;
use crate::networks::{Network, Recipe, generate};
use crate::{Error, Result};

/// A solver's input, before the type of its weights is chosen.
pub struct Input<'a> {
    pub size: Size,
    pub has_negative_weight: bool,
    /// Whether the weights are whole, and every sum along a path fits a `u32`.
    pub fits_u32: bool,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Network(&'a Network, &'a [f64], Objective),
    Recipe(Plan, Column),
}

#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: usize,
    /// Of a network that is yet to be generated, this is an estimate.
    pub arcs: f64,
}

impl Size {
    fn fits_u32(self, greatest_weight: f64) -> bool {
        greatest_weight * (self.nodes as f64) < f64::from(u32::MAX)
    }

    /// Checks for room for a graph, and for a search of it.
    fn check_memory<L>(self) -> Result<()> {
        const BYTES_PER_NODE: f64 = 64.0;
        let bytes = BYTES_PER_NODE * self.nodes as f64 + (4 + size_of::<L>()) as f64 * self.arcs;
        require_host_bytes(&format!("a search among {} nodes", self.nodes), bytes)
    }
}

impl<'a> Input<'a> {
    pub fn of_network(network: &'a Network, options: PathOptions) -> Result<Self> {
        let (objective, role) = (options.objective, options.objective.role());
        let values = network.required(role)?;
        let negative = values.par_iter().position_first(|&value| objective.is_negative(value));
        if let Some((arc, fault)) =
            negative.and_then(|arc| Some((arc, options.fault(values[arc])?)))
        {
            let [from, to] = [network.tails(), network.heads()]
                .map(|ends| quote(&network.labels.get(ends[arc])));
            return Err(Error::Invalid(format!(
                "the {role} from {from} to {to}, {}, {fault}",
                values[arc]
            )));
        }
        let size = Size { nodes: network.node_count(), arcs: values.len() as f64 };
        let is_small_and_whole =
            |&cost: &f64| f64::from(cost as u32) == cost && size.fits_u32(cost);
        Ok(Self {
            size,
            has_negative_weight: negative.is_some(),
            fits_u32: objective == Objective::Cost && values.par_iter().all(is_small_and_whole),
            origin: Origin::Network(network, values, objective),
        })
    }

    pub fn of_recipe(recipe: &Recipe, options: PathOptions) -> Result<Self> {
        let (plan, objective, role) = (recipe.plan()?, options.objective, options.objective.role());
        let column = recipe
            .column(role)
            .ok_or_else(|| Error::Invalid(format!("the recipe gives the arcs no {role}")))?;
        if let Some((end, fault)) =
            column.ends.iter().find_map(|&end| Some((end, options.fault(end)?)))
        {
            return Err(Error::Invalid(format!(
                "the recipe's {role} may be {end}, and that {fault}"
            )));
        }
        let size = Size { nodes: recipe.nodes, arcs: recipe.expected_arcs() };
        Ok(Self {
            size,
            has_negative_weight: column.ends.iter().any(|&end| objective.is_negative(end)),
            fits_u32: objective == Objective::Cost
                && column.ends[0] >= 0.0
                && size.fits_u32(column.ends[1]),
            origin: Origin::Recipe(
                plan,
                Column { as_loss: objective == Objective::Loss, ..column },
            ),
        })
    }

    pub fn graph<L: Weight>(&self) -> Result<LazyGraph<L>> {
        Ok(match self.origin {
            Origin::Recipe(plan, column) => LazyGraph::Recipe(plan, column, self.size),
            Origin::Network(network, values, objective) => {
                self.size.check_memory::<L>()?;
                let weight = |arc: usize| L::of(objective.weigh(values[arc]));
                LazyGraph::Graph(Graph::new(
                    self.size.nodes,
                    network.tails(),
                    network.heads(),
                    weight,
                ))
            }
        })
    }
}

/// A graph for either back end. A recipe is made where it is wanted, with the same bits, so it is
/// never copied.
pub enum LazyGraph<L> {
    Graph(Graph<L>),
    Recipe(Plan, Column, Size),
}

impl<L: Weight> LazyGraph<L> {
    pub fn on_host(&mut self) -> Result<&Graph<L>> {
        match self {
            Self::Graph(graph) => Ok(graph),
            Self::Recipe(plan, column, size) => {
                size.check_memory::<L>()?;
                let mut graph = generate::cpu::arcs(plan, None)?;
                graph.weights = generate::cpu::draw(*column, graph.heads.len());
                *self = Self::Graph(graph);
                self.on_host()
            }
        }
    }

    pub fn on_card(&self, gpu: &mut Gpu) -> Result<DeviceGraph<L>> {
        let (plan, column, size) = match self {
            Self::Graph(graph) => return DeviceGraph::upload(gpu, graph),
            Self::Recipe(plan, column, size) => (plan, *column, size),
        };
        let (mut arcs, mut weights) = (DeviceArcs::default(), Default::default());
        arcs.generate(gpu, plan)?;
        generate::gpu::draw(gpu, column, arcs.count, &mut weights)?;
        Ok(DeviceGraph {
            nodes: size.nodes,
            arcs: arcs.count,
            starts: arcs.starts,
            heads: arcs.heads,
            weights,
        })
    }

    /// One core's time for what the CPU has to do before its first search, and a card does at once.
    pub fn seconds_to_make(&self) -> f64 {
        match self {
            Self::Graph(_) => 0.0,
            Self::Recipe(.., size) => 3e-8 * size.arcs,
        }
    }
}
