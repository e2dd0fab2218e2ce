//! Power flow on a GPU: each block solves whole members.

use ferrowarp_kernels::power::complex::Polar;
use ferrowarp_kernels::power::edit::{Edit, Member};
use ferrowarp_kernels::power::member::solve_members;
use ferrowarp_kernels::power::outcome::{Breach, Outcome};
use ferrowarp_kernels::power::tables::Word;
use ferrowarp_kernels::power::workspace::Workspace;
use ferrowarp_kernels::simt::Kernel;

use super::model::{Model, Task};
use crate::Result;
use crate::device::{Buffer, Gpu};

/// A member with the card to itself takes the largest block.
const THREADS_ALONE: u32 = 256;

#[derive(Default)]
pub struct OnGpu {
    tables: Buffer<Word>,
    start: Buffer<Polar>,
    edits: Buffer<Edit>,
    members: Buffer<Member>,
    counters: Buffer<u32>,
    outcomes: Buffer<Outcome>,
    voltages: Buffer<Polar>,
    breaches: Buffer<Breach>,
    /// The workspace of the case itself, whose factors a batch shares.
    base: Buffer<Word>,
    /// One for each block of a batch.
    workspaces: Buffer<Word>,
}

/// How much a batch puts on the card at once.
#[derive(Clone, Copy)]
pub struct Room {
    pub members: usize,
    pub voltages: usize,
    pub edits: usize,
    /// A guess, or 0 if they are not listed.
    pub breaches: usize,
    pub threads: u32,
}

impl OnGpu {
    pub fn new(gpu: &mut Gpu, model: &Model) -> Result<Self> {
        gpu.load(&solve_members)?;
        Ok(Self {
            tables: gpu.buffer_of(model.packed.parts().0)?,
            // It is copied back whole, and a run may leave parts of it unwritten.
            base: gpu.buffer_of(&vec![Word::ZERO; Workspace::words(&model.tables())])?,
            ..Self::default()
        })
    }

    /// Takes a workspace for each block that can run at once, or as many as fit.
    pub fn reserve(&mut self, gpu: &mut Gpu, room: Room) -> Result<()> {
        gpu.reserve(&mut self.members, room.members)?;
        gpu.reserve(&mut self.outcomes, room.members)?;
        gpu.reserve(&mut self.voltages, room.voltages)?;
        gpu.reserve(&mut self.edits, room.edits)?;
        gpu.reserve(&mut self.breaches, room.breaches)?;
        let (wanted, words) = (blocks(gpu, room.threads, room.members)?, self.base.len());
        if wanted * words > self.workspaces.len() {
            let fitting = gpu.free_bytes()? / 2 / (words * size_of::<Word>());
            gpu.reserve(&mut self.workspaces, wanted.min(fitting).max(1) * words)?;
        }
        Ok(())
    }

    /// Queues the case itself. Its start and its edits stay for [`solve_all`](Self::solve_all).
    pub fn start_case(&mut self, gpu: &mut Gpu, model: &Model, task: Task) -> Result<()> {
        gpu.upload(task.start, &mut self.start)?;
        gpu.upload(task.edits, &mut self.edits)?;
        self.launch(gpu, model, task, &[Member::UNCHANGED], None)
    }

    /// Solves the case itself, and returns the workspace too.
    pub fn solve_case(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        task: Task,
    ) -> Result<(Outcome, Vec<Word>)> {
        self.start_case(gpu, model, task)?;
        Ok((gpu.item(&self.outcomes, 0)?, gpu.items(&self.base, self.base.len())?))
    }

    /// The outcomes of some members, and their tallies. `voltages` is empty, or has room for all.
    pub fn solve_all(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        (task, room): (Task, Room),
        members: &[Member],
        (voltages, breaches): (&mut [Polar], &mut Vec<Breach>),
    ) -> Result<(Vec<Outcome>, Vec<u32>)> {
        self.launch(gpu, model, task, members, Some(room))?;
        if room.breaches > 0 {
            let count = gpu.item(&self.counters, model.tally_count() + 1)? as usize;
            if count > self.breaches.len() {
                gpu.reserve(&mut self.breaches, count + count / 4)?;
                self.launch(gpu, model, task, members, Some(room))?;
            }
            *breaches = gpu.items(&self.breaches, count)?;
        }
        gpu.download(&self.voltages, 0, voltages)?;
        Ok((
            gpu.items(&self.outcomes, members.len())?,
            gpu.items(&self.counters, model.tally_count())?,
        ))
    }

    /// Without the room of a batch, the one member works in `base`.
    fn launch(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        task: Task,
        members: &[Member],
        room: Option<Room>,
    ) -> Result<()> {
        gpu.upload(members, &mut self.members)?;
        gpu.upload(&vec![0; model.tally_count() + 2], &mut self.counters)?;
        gpu.reserve(&mut self.outcomes, members.len())?;
        let (words, threads) = (self.base.len(), room.map_or(THREADS_ALONE, |it| it.threads));
        let voltages = match room {
            Some(Room { voltages: 1.., .. }) => self.voltages.as_mut_ptr(),
            _ => std::ptr::null_mut(),
        };
        let shared = self.base.as_ptr();
        let workspaces = if room.is_some() { &mut self.workspaces } else { &mut self.base };
        let blocks = blocks(gpu, threads, members.len())?.min(workspaces.len() / words);
        let args = (
            self.tables.as_ptr(),
            model.packed.parts().1,
            task.rules,
            self.start.as_ptr(),
            shared,
            self.edits.as_ptr(),
            task.edits.len(),
            self.members.as_ptr(),
            members.len() as u32,
            self.counters.as_mut_ptr(),
            workspaces.as_mut_ptr(),
            self.outcomes.as_mut_ptr(),
            voltages,
            self.breaches.as_mut_ptr(),
            if room.is_some_and(|it| it.breaches > 0) { self.breaches.len() as u32 } else { 0 },
        );
        // SAFETY: the buffers have the sizes of the model and of the room. The case itself is never
        // thrifty, so it does not read the workspace that it writes.
        unsafe { gpu.launch(&Kernel { threads, ..solve_members }, blocks, args) }
    }
}

fn blocks(gpu: &mut Gpu, threads: u32, members: usize) -> Result<usize> {
    Ok(gpu.resident_blocks(&Kernel { threads, ..solve_members })?.min(members))
}
