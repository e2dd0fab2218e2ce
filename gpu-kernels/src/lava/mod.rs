//! Lava flows, by the basic SCIARA cellular automaton (Filippone and others; `docs/lava.md` defines it).
//!
//! [`cell`] is the model. [`tile`] cuts the grid into pieces that are stepped only while they have
//! lava. [`pool`] keeps those pieces on a card, for any number of runs, and [`step`] advances them.

pub mod cell;
mod jobs;
pub mod plain;
pub mod pool;
mod stage;
pub mod step;
pub mod tile;
