//! The limits of `docs/limits.md`. Each is checked before the memory that it guards is taken.

/// The greatest size of a value or a planar coordinate, which leaves room for sums and differences.
pub const MAGNITUDE: f64 = 1e300;

/// Samples in one model.
pub const SAMPLES: usize = 100_000_000;

/// Cells along one side of a grid.
pub const GRID_SIDE: usize = 1_000_000;

/// Cells in a grid: 800 GB as a GeoTIFF.
pub const GRID_CELLS: u64 = 100_000_000_000;

/// Bytes of text in one input, after unpacking.
pub const TEXT_BYTES: u64 = 16 << 30;

/// A gzip or a workbook may unpack to this many bytes, or to [`PACKING_RATIO`] times its size if that
/// is more.
pub const ANY_RATIO_BYTES: u64 = 512 << 20;

/// Real tables pack by a factor of 3 to 30.
pub const PACKING_RATIO: u64 = 100;

/// Bins in a variogram.
pub const LAGS: usize = 1000;

/// Samples in one target's kriging system. Its cost grows with their cube.
pub const KRIGING_NEIGHBORS: usize = 4096;

/// Samples whose variances on a grid are interpolated, which takes up to three times their system's memory.
pub(crate) const NESTED_VARIANCE_SAMPLES: usize = 8192;

/// Nodes in a network.
pub const NODES: usize = 1_000_000_000;

/// Arcs in a network, so that their numbers fit 32 bits with room to spare.
pub const ARCS: usize = 4_000_000_000;

/// Arcs in the network of a flow, so that they and their reverses fit 32 bits.
pub const FLOW_ARCS: usize = 2_000_000_000;

/// Queries in one batch, or targets in a matrix, so that their numbers fit 32 bits.
pub const QUERIES: usize = 1_000_000_000;

/// Nodes in a matrix for Floyd-Warshall or squaring: 4 TB, and 1e18 steps.
pub const MIN_PLUS_NODES: usize = 1_000_000;

/// The greatest size of a generated cost or capacity. Each whole number up to it is equally likely to 1e-7.
pub const GENERATED_VALUE: i64 = 1_000_000_000_000;

/// Cells in a lava flow's terrain, so that their numbers fit 32 bits.
pub const TERRAIN_CELLS: u64 = 2_000_000_000;

/// The greatest size of a terrain's height, a cell, an adherence or a layer of lava, in metres, and
/// of a temperature. The cube of it fits an `f32`.
pub const LAVA_MAGNITUDE: f64 = 1e7;

/// Steps in a lava flow.
pub const LAVA_STEPS: u32 = 1_000_000_000;

/// Places for a vent in a hazard map.
pub const HAZARD_SITES: usize = 100_000_000;

/// Generations of a calibration.
pub const GENERATIONS: usize = 100_000;

/// The greatest size of a number in a power grid, and 1 over the least of a divisor. So its matrices
/// are finite.
pub const CASE_MAGNITUDE: f64 = 1e50;

/// Rows in each table of a power grid, so that the entries of its Y-bus fit 32 bits.
pub const CASE_ROWS: usize = 100_000_000;

/// Products of blocks in one factorisation of a grid's Jacobian. A grid of 82,000 buses takes 7e6.
pub const LU_PRODUCTS: usize = 1_000_000_000;

/// Steps in one run of Newton's method, which a GPU takes in one launch.
pub const NEWTON_STEPS: u32 = 1000;

/// Members of a batch of power flows.
pub const BATCH_MEMBERS: usize = 100_000_000;

/// Brackets round a value in a MATPOWER case.
pub const MATLAB_NESTING: usize = 64;

/// Cells that the statements of a MATPOWER case may work on, besides one for each byte of the file.
pub const MATLAB_CELLS: usize = 50_000_000;

/// The greatest size of a value in a regression, so that sums of squares of its products fit.
pub const REGRESSION_MAGNITUDE: f64 = 1e100;

/// Candidate terms of a regression, so that their numbers fit 16 bits.
pub const TERMS: usize = 60_000;

/// Subsets in a search that is not forced.
pub const SUBSETS: f64 = (1_u64 << 50) as f64;

/// Models in a search's list of the best.
pub const TOP_MODELS: usize = 10_000;
