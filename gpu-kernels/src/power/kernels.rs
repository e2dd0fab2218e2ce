//! The kernels that solve a batch. Each block takes one member, or one convoy, after another.

use core::cell::Cell;
use core::sync::atomic::{AtomicU32, Ordering};

use super::admittance::slice;
use super::complex::{Block, Complex, Polar};
use super::convoy::pack::{Pack, Seat};
use super::convoy::{Arrays, Convoy};
use super::edit::{Edit, Member};
use super::member::{Job, Rules};
use super::outcome::{Breach, Outcome, Status};
use super::tables::{Layout, Word};
use super::team::{Column, Team};
use super::workspace::{Slots, Workspace};
use crate::simt::shared::Shared;
use crate::simt::{kernel, thread};

/// The members that each column of a block solves at a time.
pub const LANES: usize = 2;

/// What both kernels are told.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Batch {
    /// That of the tables.
    pub layout: Layout,
    /// The rules.
    pub rules: Rules,
    /// The edits of all members.
    pub edits: usize,
    /// The members.
    pub members: usize,
    /// The room for breaches, or 0 if they are not listed.
    pub breaches: u32,
}

/// The turns that the blocks of a launch have taken, and the breaches that they have listed.
#[derive(Clone, Copy)]
struct Counters<'a> {
    turns: &'a AtomicU32,
    breaches: &'a AtomicU32,
}

impl Batch {
    /// # Safety
    /// The arrays are as the kernels need them.
    #[inline(always)]
    unsafe fn open<'a>(
        &self,
        words: *const Word,
        start: *const Polar,
        edits: *const Edit,
        counters: *mut u32,
    ) -> (Job<'a>, Counters<'a>) {
        // SAFETY: the caller's condition.
        unsafe {
            let tables = self.layout.tables(words);
            let limits = tables.nodes.len() + tables.links.len();
            let tallies = slice(counters.cast::<AtomicU32>(), limits);
            let (start, edits) = (slice(start, tables.nodes.len()), slice(edits, self.edits));
            let counter = |index| AtomicU32::from_ptr(counters.add(limits + index));
            (
                Job { tables, rules: self.rules, start, shared: &[], edits, tallies },
                Counters { turns: counter(0), breaches: counter(1) },
            )
        }
    }
}

impl Counters<'_> {
    /// The block's next turn, as all its threads see it.
    #[inline(always)]
    fn take_turn(self, block: Column) -> usize {
        let is_leader = thread::thread_idx() == 0;
        let turn = if is_leader { self.turns.fetch_add(1, Ordering::Relaxed) } else { 0 };
        block.merge(turn, u32::max) as usize
    }

    /// # Safety
    /// `breaches` has that much room.
    #[inline(always)]
    unsafe fn list(self, breach: Breach, breaches: *mut Breach, room: u32) {
        if room > 0 {
            let place = self.breaches.fetch_add(1, Ordering::Relaxed);
            if place < room {
                // SAFETY: the counter gives each breach a place of its own.
                unsafe { *breaches.add(place as usize) = breach };
            }
        }
    }
}

kernel!(
    /// Solves members one at a time, in blocks of any whole number of warps.
    ///
    /// Cost: a barrier and a chain of about five loads for each level of each sweep. So latency sets
    /// the limit, and the more members that share a multiprocessor, the better.
    ///
    /// # Safety
    /// `words` are sound tables, packed with the batch's layout. `start` has an item for each bus.
    /// `edits`, `members` and `breaches` have the batch's lengths, and `outcomes` an item for each
    /// member. `counters` has a tally for each bus and link, and then two 0s; the last counts the
    /// breaches, even past their room. `voltages` is null, or has room for every member's.
    /// `workspaces` has one for each block, and `shared` has `slots` items: the factors at the
    /// start, if any member reads them. No two overlap.
    #[launch(module = "power", threads = Column::NARROW, shared_bytes = Column::scratch(0).end())]
    pub unsafe fn solve_members(
        batch: Batch,
        words: *const Word,
        start: *const Polar,
        edits: *const Edit,
        members: *const Member,
        counters: *mut u32,
        workspaces: *mut Word,
        outcomes: *mut Outcome,
        voltages: *mut Polar,
        breaches: *mut Breach,
        shared: *const Block,
        slots: usize,
    ) {
        // SAFETY: the caller's lengths. All threads see the same member and the same merged values, so
        // they take the same branches. Between two syncs, what a thread writes no other uses.
        unsafe {
            let (team, (job, counters)) =
                (Column::one_of(0), batch.open(words, start, edits, counters));
            let (buses, size) = (job.start.len(), Workspace::words(&job.tables));
            let job = Job { shared: slice(shared, slots), ..job };
            let memory = workspaces.add(thread::block_idx() * size).cast::<Cell<Word>>();
            let own = Workspace::new(&job.tables, slice(memory, size));
            let see = |breach| counters.list(breach, breaches, batch.breaches);
            while let index = counters.take_turn(team)
                && index < batch.members
            {
                let outcome =
                    job.solve(team, own, &*members.add(index), |_| Status::NEEDS_PIVOTING, see);
                if thread::thread_idx() == 0 {
                    *outcomes.add(index) = outcome;
                }
                if !voltages.is_null() {
                    for bus in team.share(0..buses) {
                        *voltages.add(index * buses + bus) = own.polar[bus].get();
                    }
                }
            }
        }
    }
);

/// How convoys are laid out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Formation {
    /// A block has 2 to this power of columns.
    pub columns_log2: u32,
    /// The words of the two programs.
    pub lengths: [usize; 2],
}

/// A column's steps in shared memory.
#[derive(Clone, Copy)]
pub struct OnChip(Shared<Pack<f32, LANES>>, Seat);

impl OnChip {
    /// Room for so many rows in each column.
    #[inline(always)]
    pub fn array(rows: usize, columns_log2: u32) -> Shared<Pack<f32, LANES>> {
        Column::scratch(columns_log2).then(rows << columns_log2)
    }
}

impl Slots<Pack<f32, LANES>> for OnChip {
    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    fn at(self, row: usize) -> Pack<f32, LANES> {
        // SAFETY: only a kernel makes one, for a convoy. That syncs between a write and another's use.
        unsafe { self.0.get(self.1.place(row)) }
    }

    #[inline(always)]
    #[cfg_attr(feature = "emulator", track_caller)]
    fn set(self, row: usize, value: Pack<f32, LANES>) {
        // SAFETY: as above.
        unsafe { self.0.set(self.1.place(row), value) }
    }
}

macro_rules! convoy_kernel {
    ($(#[doc = $doc:literal])* $name:ident, |$own:ident, $rows:ident, $seat:ident| $steps:expr) => {
        kernel!(
            $(#[doc = $doc])*
            ///
            /// # Safety
            /// As for [`solve_members`], with members that suit a convoy. `workspaces` has the
            /// [`Arrays`] of each column of each block. `parts` has the start by its parts. The
            /// programs are sound, for this grid and for such a column, and have the formation's
            /// lengths. The launch has shared memory for the columns' scratch, and for any steps.
            #[launch(module = "convoys", threads = Column::NARROW, shared_bytes = 0)]
            pub unsafe fn $name(
                batch: Batch,
                words: *const Word,
                start: *const Polar,
                edits: *const Edit,
                members: *const Member,
                counters: *mut u32,
                workspaces: *mut Word,
                outcomes: *mut Outcome,
                voltages: *mut Polar,
                breaches: *mut Breach,
                formation: Formation,
                parts: *const Complex,
                admittances: *const Word,
                factors: *const Word,
            ) {
                // SAFETY: the caller's lengths. All threads of a block take the same branches round
                // a sync. Between two syncs, what a thread writes no other uses.
                unsafe {
                    let Formation { columns_log2, lengths } = formation;
                    let (team, (job, counters)) =
                        (Column::one_of(columns_log2), batch.open(words, start, edits, counters));
                    let (admittances, factors) = (slice(admittances, lengths[0]), slice(factors, lengths[1]));
                    let (buses, size) =
                        (job.start.len(), Arrays::<LANES>::words(&job.tables) << columns_log2);
                    let memory = workspaces.add(thread::block_idx() * size).cast::<Cell<Word>>();
                    let $seat = Seat { count_log2: columns_log2, number: team.number() };
                    let $own = Arrays::<LANES>::new(&job.tables, slice(memory, size), $seat);
                    let ($rows, start) = (Arrays::<LANES>::step_rows(&job.tables), slice(parts, buses));
                    let convoy = Convoy { team, job, start, admittances, factors, own: $own, steps: $steps };
                    let see = |breach| counters.list(breach, breaches, batch.breaches);
                    while let turn = counters.take_turn(Column::one_of(0))
                        && LANES * (turn << columns_log2) < batch.members
                    {
                        let first = LANES * $seat.place(turn);
                        let end = |lane: usize, outcome| {
                            team.share(0..1).for_each(|_| *outcomes.add(first + lane) = outcome);
                            for bus in team.share(0..if voltages.is_null() { 0 } else { buses }) {
                                *voltages.add((first + lane) * buses + bus) = convoy.voltage(lane, bus);
                            }
                        };
                        convoy.solve(slice(members, batch.members), first, see, end);
                    }
                }
            }
        );
    };
}

convoy_kernel!(
    /// Solves members in convoys, with their steps in shared memory.
    solve_convoys, |own, rows, seat| OnChip(OnChip::array(rows, seat.count_log2), seat)
);
convoy_kernel!(
    /// The same for a grid whose steps do not fit there.
    solve_long_convoys, |own, _rows, seat| own.steps
);
