//! Generalized maximum flow.
//!
//! A [`method`] augments the flow on a set of working arcs. A search, on the CPU or the GPU, adds
//! arcs from the [`reserve`] until none would help. Then the [`proof`] is checked.

mod forest;
mod gpu;
mod method;
mod proof;
mod pseudoflow;
mod reserve;
mod results;
mod simplex;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use rayon::prelude::*;

use self::gpu::OnCard;
use self::method::{Halt, Method, Problem, Pulse};
use self::pseudoflow::Pseudoflow;
use self::reserve::{Catalog, Reserve};
pub use self::results::{Bottleneck, Flow, NoFlow};
use self::simplex::{Simplex, wide_one};
use super::network::check_nodes;
use super::{Network, Role};
use crate::device::{Backend, Gpu, Span, Work, require_host_bytes};
use crate::error::require;
use crate::io::text::quote;
use crate::progress::Listener;
use crate::unstable::Timed;
use crate::{Device, DeviceUsed, Error, Result, limits};

/// With no more arcs for each node than this, the CPU works on them all from the start.
const SPARSE_DEGREE: usize = 12;

/// After so many searches all arcs join the working ones, as in a deep network they have to.
const MOST_SEARCHES: usize = 30;

/// Finds the greatest flow through one network, whose arcs lose or gain what they carry.
///
/// Every answer is checked against its proof. One question has one answer, to the bit, on every run
/// on one kind of device. Where several flows are the best, the CPU and a GPU may pick different ones.
///
/// ```
/// use ferrowarp::Device;
/// use ferrowarp::networks::{FlowSolver, Network};
///
/// let canals = Network::new(3, &[0, 1], &[1, 2])?.with_gains(&[0.5, 0.75])?;
/// let mut solver = FlowSolver::new(&Device::auto(), canals.with_capacities(&[10.0, 4.0])?)?;
/// let flow = solver.solve(0, 2)??;
/// assert_eq!((flow.delivered(), flow.sent(), flow.flows()), (3.0, 8.0, &[8.0, 4.0][..]));
/// assert_eq!((flow.bottlenecks()[0].arc, flow.bottlenecks()[0].worth), (1, 0.75));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct FlowSolver {
    network: Network,
    /// Whether every gain is 1.
    is_plain: bool,
    /// There is none if no search needs it.
    catalog: Option<Catalog>,
    backend: Backend<OnCard>,
    listener: Option<Listener>,
}

/// The ways to an answer. Each is tried only if those before it found none that could be proved.
#[derive(Clone, Copy)]
enum Attempt {
    Pseudoflow,
    Simplex,
    /// With numbers of so many bits. Gains such as 1e6 put flows of very different sizes on one arc,
    /// and the greater hides the lesser. The last spans the whole range of an `f64`.
    WideSimplex(usize),
}

const ATTEMPTS: [Attempt; 4] =
    [Attempt::Pseudoflow, Attempt::Simplex, Attempt::WideSimplex(256), Attempt::WideSimplex(2304)];

impl FlowSolver {
    /// Takes a network with capacities. Without gains, each is 1.
    pub fn new(device: &Device, network: Network) -> Result<Self> {
        let (nodes, arcs) = (network.node_count(), network.arc_count());
        let capacities = network.required(Role::Capacity)?;
        let gains = network.values(Role::Gain).unwrap_or_default();
        if let Some((arc, fault)) =
            gains.par_iter().enumerate().find_map_first(|(arc, &it)| Some((arc, gain_fault(it)?)))
        {
            let cause = format!("the gain of arc {arc}, {:e}, {fault}", gains[arc]);
            return Err(Error::Invalid(cause));
        }
        let most = limits::FLOW_ARCS;
        require!(arcs <= most, "{arcs} arcs are over the limit of {most} for a flow");
        let working = arcs.min(SPARSE_DEGREE * nodes);
        let bytes = 200.0 * nodes as f64 + 24.0 * arcs as f64 + 64.0 * working as f64;
        require_host_bytes(&format!("a flow among {nodes} nodes"), bytes)?;

        // The pivots take nearly all the time, and are the CPU's on either device. So the searches
        // never repay the upload, and only a GPU that is asked for by name gets them.
        let (mut backend, mut catalog) = (Backend::new(device), None);
        let lay_out = || Catalog::new(&network, capacities);
        let upload = |gpu: &mut Gpu| OnCard::new(gpu, catalog.insert(lay_out()));
        backend.choose(Work::NONE, upload, |_, _| Ok(()))?;
        let catalog = catalog.or_else(|| (arcs > working).then(lay_out));
        let is_plain = gains.par_iter().all(|&gain| gain == 1.0);
        Ok(Self { network, is_plain, catalog, backend, listener: None })
    }

    /// Sets a callback that hears a rough guess at what share of the work is done, and may cancel it.
    pub fn on_progress(
        &mut self,
        listener: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.listener = Some(Box::new(listener));
    }

    /// The network that it was given.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The same, for keeping.
    pub fn into_network(self) -> Network {
        self.network
    }

    /// Where it searches.
    pub fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    /// The flow that delivers the most to the sink, and takes the least from the source for that.
    ///
    /// # Errors
    /// [`Error::Unproved`] if no answer passes its check, as when the flows are too large for an `f64`.
    pub fn solve(&mut self, source: u32, sink: u32) -> Result<Result<Flow, NoFlow>> {
        check_nodes(&[source, sink], self.network.node_count())?;
        let label = quote(&self.network.labels.get(source));
        require!(source != sink, "{label} cannot be both the source and the sink");
        self.solve_by(&ATTEMPTS[usize::from(!self.is_plain)..], source, sink)
    }

    fn solve_by(
        &mut self,
        attempts: &[Attempt],
        source: u32,
        sink: u32,
    ) -> Result<Result<Flow, NoFlow>> {
        let problem = Problem::new(&self.network, source, sink);
        let mut pulse = Pulse::new(self.listener.as_ref(), problem);
        let mut flaw = "";
        for attempt in attempts {
            let mut method: Box<dyn Method> = match *attempt {
                Attempt::Pseudoflow => Box::new(Pseudoflow::new(problem)),
                Attempt::Simplex => Box::new(Simplex::new(problem, 1.0)),
                Attempt::WideSimplex(bits) => Box::new(Simplex::new(problem, wide_one(bits))),
            };
            let outcome = match &self.catalog {
                Some(it) => sift(&mut *method, problem, it, &mut self.backend, &mut pulse),
                None => {
                    let is_open = |&arc: &u32| problem.arc(arc).capacity > 0.0;
                    method.add((0..problem.arcs() as u32).filter(is_open).collect());
                    method.optimize(&mut pulse)
                }
            };
            let verdict = match outcome {
                Ok(()) => proof::prove(problem, method.claim(), method.prices()).map(Ok),
                Err(Halt::Unbounded(walk)) => {
                    proof::prove_unbounded(problem, &walk).map(|()| Err(NoFlow::Unbounded(walk)))
                }
                Err(Halt::Imprecise) => Err(proof::LOST_IN_ROUNDING),
                Err(Halt::Failed(error)) => return Err(error),
            };
            match verdict {
                Ok(answer) => return Ok(answer),
                Err(cause) => flaw = cause,
            }
            // More bits would only find the same amounts.
            if flaw == proof::TOO_LARGE && matches!(attempt, Attempt::WideSimplex(_)) {
                break;
            }
        }
        Err(Error::Unproved(format!(
            "the flow that was found {flaw}, so it is not given; look for extreme gains, and \
             leave an unlimited capacity blank"
        )))
    }
}

/// Brings a method to the best flow of the whole network, on as few of its arcs as will do.
fn sift(
    method: &mut dyn Method,
    problem: Problem,
    catalog: &Catalog,
    backend: &mut Backend<OnCard>,
    pulse: &mut Pulse,
) -> Result<(), Halt> {
    let mut reserve = Reserve::new(catalog);
    let mut arcs = reserve.take_first(problem.source, problem.sink);
    for search in 1.. {
        method.add(arcs);
        method.optimize(pulse)?;
        arcs = match backend.on_gpu() {
            _ if search > MOST_SEARCHES => reserve.take_all(),
            Some((gpu, card)) => {
                reserve.take_picks(&card.search(gpu, &reserve, method, pulse)?, method.prices())
            }
            None => reserve.take_best(method.prices()),
        };
        if arcs.is_empty() {
            break;
        }
    }
    Ok(())
}

/// Why a flow refuses a gain that a network may have. The words complete "the number".
pub(super) fn gain_fault(gain: f64) -> Option<&'static str> {
    let is_within = (1.0 / limits::MAGNITUDE..=limits::MAGNITUDE).contains(&gain);
    (!is_within).then_some("is beyond the limits of a flow's gains, 1e-300 to 1e300")
}

impl Timed for FlowSolver {
    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}
