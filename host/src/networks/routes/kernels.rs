//! A router's kernels for each type of weight.

use ferrowarp_kernels::networks::Cost;
use ferrowarp_kernels::networks::min_plus::{self, Step};
use ferrowarp_kernels::networks::routes::{self, Job, Sizes, Steps, Taken};
use ferrowarp_kernels::simt::Kernel;

type Numbers = *const u32;
type SearchArgs<C> = (
    Sizes,
    Numbers,
    Numbers,
    Numbers,
    *const C,
    *const Job,
    Numbers,
    *mut <C as Cost>::Mark,
    *mut u32,
    *mut u64,
    *mut Taken,
    *mut f64,
    *mut Steps,
    *mut u32,
);
type PlaceArgs<C> = (usize, Numbers, Numbers, *const C, usize, *mut C);
type MultiplyArgs<C> = (Step, u32, *const C, *mut C, *mut u32);
type GatherArgs<C> = (usize, *const C, Numbers, Numbers, usize, *mut f64);

pub struct Kernels<C: Cost> {
    pub search_sources: &'static Kernel<SearchArgs<C>>,
    pub clear_matrix: &'static Kernel<(u32, *mut C)>,
    pub place_arcs: &'static Kernel<PlaceArgs<C>>,
    pub close_tile: &'static Kernel<(*mut C,)>,
    pub multiply_tiles: &'static Kernel<MultiplyArgs<C>>,
    pub gather_costs: &'static Kernel<GatherArgs<C>>,
}

pub trait Routed: Cost {
    fn kernels() -> Kernels<Self>;
}

impl Routed for u32 {
    fn kernels() -> Kernels<Self> {
        Kernels {
            search_sources: &routes::search_sources_u32,
            clear_matrix: &min_plus::clear_matrix_u32,
            place_arcs: &min_plus::place_arcs_u32,
            close_tile: &min_plus::close_tile_u32,
            multiply_tiles: &min_plus::multiply_tiles_u32,
            gather_costs: &min_plus::gather_costs_u32,
        }
    }
}

impl Routed for f64 {
    fn kernels() -> Kernels<Self> {
        Kernels {
            search_sources: &routes::search_sources_f64,
            clear_matrix: &min_plus::clear_matrix_f64,
            place_arcs: &min_plus::place_arcs_f64,
            close_tile: &min_plus::close_tile_f64,
            multiply_tiles: &min_plus::multiply_tiles_f64,
            gather_costs: &min_plus::gather_costs_f64,
        }
    }
}
