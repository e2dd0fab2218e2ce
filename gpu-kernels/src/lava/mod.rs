//! Lava flows, by the SCIARA cellular automata (Filippone and others; `docs/lava.md` defines them).
//!
//! [`cell`] is the basic model, and [`fv2`] has what differs with eight neighbours. [`tile`] cuts the
//! grid into pieces that are stepped only while they have lava. [`pool`] keeps those pieces on a card,
//! for any number of runs, and the kernels of [`advance`] step them: a whole tile at a time, by [`leap`]s if
//! the tiles are few, or by [`sparse`] lists if they are many and mostly dry.

pub mod advance;
pub mod cell;
pub mod fv2;
mod jobs;
pub mod leap;
pub mod plain;
mod planes;
pub mod pool;
pub mod sparse;
mod stage;
mod step;
pub mod tile;
