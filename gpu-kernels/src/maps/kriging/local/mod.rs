//! Kriging in neighbourhoods. A thread for each target finds its neighbours, and then a warp for each
//! target solves their system. The cells of a fine grid share most of that work, in [`tiles`].

pub mod search;
pub mod solve;
pub mod tiles;
