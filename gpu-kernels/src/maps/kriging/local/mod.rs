//! Kriging in neighbourhoods. A thread for each target finds its neighbours, and then a warp for each
//! target solves their system.

pub mod search;
pub mod solve;
