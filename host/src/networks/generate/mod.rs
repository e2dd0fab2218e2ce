//! Random networks, by the method in `ferrowarp_kernels::networks::generate`.

pub(super) mod cpu;
pub(super) mod gpu;
mod recipe;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use ferrowarp_kernels::networks::generate::{Column, Plan};

use self::gpu::DeviceArcs;
pub use self::recipe::Recipe;
use super::graph::Graph;
use super::labels::Labels;
use super::network::Arcs;
use super::{Network, Role};
use crate::device::{Backend, Buffer, Span, Work, require_host_bytes};
use crate::progress::Listener;
use crate::unstable::{GeneratorVariants, Timed};
use crate::{Device, DeviceUsed, Result};

/// Makes random networks. To search one without bringing it to the host, see
/// [`PathFinder::generated`](super::PathFinder::generated).
///
/// ```
/// use ferrowarp::Device;
/// use ferrowarp::networks::{Generator, Recipe};
///
/// let complete = Generator::new(&Device::auto()).generate(&Recipe::new(30).probability(1.0))?;
/// assert_eq!(complete.arc_count(), 30 * 29);
/// # Ok::<(), ferrowarp::Error>(())
/// ```
pub struct Generator {
    backend: Backend<OnCard>,
    listener: Option<Listener>,
}

#[derive(Default)]
struct OnCard {
    arcs: DeviceArcs,
    /// For each of [`Role::VALUES`].
    values: [Buffer<f64>; 3],
}

impl Generator {
    /// A generator that keeps its memory on a card from one network to the next.
    pub fn new(device: &Device) -> Self {
        Self { backend: Backend::new(device), listener: None }
    }

    /// Sets a callback that hears what share of a network the CPU has made, and may cancel it.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// Where the latest network was made.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// The network of a recipe. Its arcs are sorted by tail, and then by head.
    pub fn generate(&mut self, recipe: &Recipe) -> Result<Network> {
        let plan = recipe.plan()?;
        let columns = columns_of(recipe);
        let bytes_per_arc = 12.0 + 8.0 * columns.len() as f64;
        require_host_bytes(
            "such a network",
            bytes_per_arc * recipe.expected_arcs() + 8.0 * recipe.nodes as f64,
        )?;
        // Bringing the values to the host takes about as long as drawing them there.
        let work = Work { core_seconds: recipe.work().core_seconds / 2.0, ..recipe.work() };
        self.generate_on_card(&plan, &columns, work)?;

        let mut values: [Vec<f64>; 3] = Default::default();
        let graph = match self.backend.on_gpu() {
            Some((gpu, OnCard { arcs, values: on_card })) => {
                for (role, _) in &columns {
                    values[role.slot()] = gpu.items(&on_card[role.slot()], arcs.count)?;
                }
                let (starts, heads) = (
                    gpu.items(&arcs.starts, recipe.nodes + 1)?,
                    gpu.items(&arcs.heads, arcs.count)?,
                );
                Graph::<()> { starts, heads, weights: Vec::new() }
            }
            None => {
                let graph = cpu::arcs(&plan, self.listener.as_ref())?;
                for &(role, column) in &columns {
                    values[role.slot()] = cpu::draw(column, graph.heads.len());
                }
                graph
            }
        };
        let arcs = Arcs { tails: graph.tails(), heads: graph.heads, values };
        let (labels, roles) = (
            Labels::Counted { first: 0, count: recipe.nodes },
            columns.iter().map(|it| it.0).collect(),
        );
        Ok(Network { ends: Some([0, plan.nodes - 1]), ..Network::of(labels, arcs, roles)? })
    }

    /// Does all the work while choosing, since only the work tells how much memory it needs.
    fn generate_on_card(
        &mut self,
        plan: &Plan,
        columns: &[(Role, Column)],
        work: Work,
    ) -> Result<()> {
        self.backend.choose(
            work,
            |_| Ok(OnCard::default()),
            |gpu, OnCard { arcs, values }| {
                arcs.generate(gpu, plan)?;
                columns.iter().try_for_each(|&(role, column)| {
                    gpu::draw(gpu, column, arcs.count, &mut values[role.slot()])
                })
            },
        )
    }
}

fn columns_of(recipe: &Recipe) -> Vec<(Role, Column)> {
    Role::VALUES.into_iter().filter_map(|role| Some((role, recipe.column(role)?))).collect()
}

impl GeneratorVariants for Generator {
    fn generate_in_place(&mut self, recipe: &Recipe) -> Result<usize> {
        self.generate_on_card(&recipe.plan()?, &columns_of(recipe), recipe.work())?;
        match self.backend.on_gpu() {
            // The copy waits for the kernels before it.
            Some((gpu, card)) => Ok(gpu.item(&card.arcs.starts, recipe.nodes)? as usize),
            None => Ok(self.generate(recipe)?.arc_count()),
        }
    }
}

impl Timed for Generator {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
