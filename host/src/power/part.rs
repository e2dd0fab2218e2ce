//! What a back end finds for some members of a batch.

use ferrowarp_kernels::power::complex::Polar;
use ferrowarp_kernels::power::edit::Member;
use ferrowarp_kernels::power::outcome::{Breach, Outcome, Status};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::cluster::plain;

/// What is wanted of each member, besides its outcome.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// One for each bus, or none.
    pub voltages: usize,
    /// A guess at the limits that it breaks, or 0 if they are not listed.
    pub breaches: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    #[serde(with = "plain")]
    pub outcomes: Vec<Outcome>,
    /// As many for each member.
    #[serde(with = "plain")]
    pub voltages: Vec<Polar>,
    /// In any order.
    #[serde(with = "plain")]
    pub breaches: Vec<Breach>,
    /// For each limit, how many members break it.
    pub tallies: Vec<u32>,
}

impl Part {
    /// That of members which are all still to be solved.
    pub fn unsettled(members: usize, wanted: Wanted, limits: usize) -> Self {
        Self {
            outcomes: vec![Outcome { status: Status::UNSETTLED, ..Outcome::EMPTY }; members],
            voltages: bytemuck::zeroed_vec(members * wanted.voltages),
            breaches: Vec::new(),
            tallies: vec![0; limits],
        }
    }

    /// Has `solve` take on those of its members that are chosen, if any are.
    pub fn pass_on(
        &mut self,
        members: &[Member],
        is_chosen: impl Fn(&Member, Status) -> bool,
        solve: impl FnOnce(&[Member]) -> Result<Self>,
    ) -> Result<()> {
        let places =
            (0..members.len()).filter(|&it| is_chosen(&members[it], self.outcomes[it].status));
        let (places, chosen): (Vec<usize>, Vec<Member>) =
            places.map(|it| (it, members[it])).unzip();
        if chosen.is_empty() {
            return Ok(());
        }
        let (found, each) = (solve(&chosen)?, self.voltages.len() / members.len());
        for (index, place) in places.into_iter().enumerate() {
            self.outcomes[place] = found.outcomes[index];
            self.voltages[place * each..][..each]
                .copy_from_slice(&found.voltages[index * each..][..each]);
        }
        self.breaches.extend(found.breaches);
        self.tallies.iter_mut().zip(found.tallies).for_each(|(sum, more)| *sum += more);
        Ok(())
    }
}
