//! The kernels for each type of weight.

use ferrowarp_kernels::networks::frontier::{self, Query, Status};
use ferrowarp_kernels::networks::generate::{self, Column};
use ferrowarp_kernels::networks::{Length, Team, per_node};
use ferrowarp_kernels::simt::Kernel;
use ferrowarp_kernels::summary::Summary;

type Nodes = *const u32;
type SearchArgs<L> =
    (Query, Nodes, Nodes, *const L, *const f64, *mut L, *mut u32, *mut u32, *mut Status);
type StartArgs<L> = (Query, *mut L, *mut u32, *mut Status);
type PredecessorArgs<L> = (Team, Nodes, Nodes, *const L, *const L, u32, *mut u32);

pub struct Kernels<L: 'static> {
    pub draw_column: &'static Kernel<(Column, *mut L, usize)>,
    pub start_search: &'static Kernel<StartArgs<L>>,
    pub search_frontiers: &'static Kernel<SearchArgs<L>>,
    pub lightest_arcs: &'static Kernel<(Team, Nodes, *const L, *mut f64)>,
    pub find_predecessors: &'static Kernel<PredecessorArgs<L>>,
    pub summarize_distances: &'static Kernel<(*const L, usize, *mut Summary)>,
}

pub trait Weight: Length + Default {
    fn kernels() -> Kernels<Self>;
}

impl Weight for u32 {
    fn kernels() -> Kernels<Self> {
        Kernels {
            draw_column: &generate::draw_column_u32,
            start_search: &frontier::start_search_u32,
            search_frontiers: &frontier::search_frontiers_u32,
            lightest_arcs: &per_node::lightest_arcs_u32,
            find_predecessors: &per_node::find_predecessors_u32,
            summarize_distances: &per_node::summarize_distances_u32,
        }
    }
}

impl Weight for f64 {
    fn kernels() -> Kernels<Self> {
        Kernels {
            draw_column: &generate::draw_column_f64,
            start_search: &frontier::start_search_f64,
            search_frontiers: &frontier::search_frontiers_f64,
            lightest_arcs: &per_node::lightest_arcs_f64,
            find_predecessors: &per_node::find_predecessors_f64,
            summarize_distances: &per_node::summarize_distances_f64,
        }
    }
}
