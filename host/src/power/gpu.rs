//! Power flow on a GPU: each block solves whole members, or convoys of them.

use ferrowarp_kernels::power::complex::{Block, Complex, Polar};
use ferrowarp_kernels::power::convoy::Arrays;
use ferrowarp_kernels::power::edit::{Edit, Member};
use ferrowarp_kernels::power::kernels::{
    Batch, Formation, LANES, OnChip, solve_convoys, solve_long_convoys, solve_members,
};
use ferrowarp_kernels::power::outcome::{Breach, Outcome};
use ferrowarp_kernels::power::tables::{Tables, Word};
use ferrowarp_kernels::power::team::Column;
use ferrowarp_kernels::power::workspace::Workspace;
use ferrowarp_kernels::simt::Kernel;
use ferrowarp_kernels::simt::warp::WARP_SIZE;

use super::model::{Model, Task};
use super::part::{Part, Wanted};
use super::programs::{self, TeamSize};
use crate::Result;
use crate::device::{Buffer, Gpu};

/// The kernel for single members is held to the registers that allow a block of this size.
const MOST_THREADS: usize = 1024;
/// The largest block that a convoy's registers allow.
pub const MOST_CONVOY_THREADS: usize = 512;

/// The arguments that both kinds of kernel start with.
type Common = (
    Batch,
    *const Word,
    *const Polar,
    *const Edit,
    *const Member,
    *mut u32,
    *mut Word,
    *mut Outcome,
    *mut Polar,
    *mut Breach,
);

/// The [`Common`] arguments, and then a kernel's own. Each pointer has to be an argument by itself.
macro_rules! followed_by {
    ($common:expr, $($own:expr),+) => {{
        let it: Common = $common;
        (it.0, it.1, it.2, it.3, it.4, it.5, it.6, it.7, it.8, it.9, $($own),+)
    }};
}

#[derive(Default)]
pub struct OnGpu {
    /// A size of block, in place of the best.
    pub threads: Option<u32>,
    tables: Buffer<Word>,
    start: Buffer<Polar>,
    edits: Buffer<Edit>,
    shared: Buffer<Block>,
    members: Buffer<Member>,
    counters: Buffer<u32>,
    outcomes: Buffer<Outcome>,
    voltages: Buffer<Polar>,
    breaches: Buffer<Breach>,
    /// One for each block, of either kind.
    workspaces: Buffer<Word>,
    convoys: Convoys,
}

/// What only convoys read.
#[derive(Default)]
struct Convoys {
    parts: Buffer<Complex>,
    admittances: Buffer<Word>,
    factors: Buffer<Word>,
    /// Those of the two programs, once they are sent.
    lengths: [usize; 2],
}

/// The blocks of convoys. They depend only on the grid and the card, so the order of sums does too.
struct Shape {
    columns_log2: u32,
    threads: usize,
    /// Unless the steps do not fit.
    shared_bytes: Option<usize>,
}

impl Shape {
    fn new(gpu: &Gpu, tables: &Tables, chosen_threads: Option<u32>) -> Self {
        /// With more, the members' voltages would not stay in the L2 cache.
        const MOST_COLUMNS_LOG2: u32 = 1;
        const BUSES_A_THREAD: usize = 8;
        let bytes = |log2| OnChip::array(Arrays::<LANES>::step_rows(tables), log2).end();
        let fitting = (0..=MOST_COLUMNS_LOG2).rfind(|&it| bytes(it) <= gpu.most_shared_bytes());
        let columns_log2 = fitting.unwrap_or(MOST_COLUMNS_LOG2);
        let useful = ((tables.nodes.len() << columns_log2) / BUSES_A_THREAD).next_power_of_two();
        let threads = match chosen_threads {
            Some(threads) => MOST_CONVOY_THREADS.min(threads as usize),
            None => useful.clamp(WARP_SIZE, MOST_CONVOY_THREADS),
        };
        Self { columns_log2, threads, shared_bytes: fitting.map(bytes) }
    }
}

impl OnGpu {
    pub fn new(gpu: &mut Gpu, model: &Model) -> Result<Self> {
        Ok(Self { tables: gpu.buffer_of(model.packed.parts().0)?, ..Self::default() })
    }

    /// Takes the memory for so many members at a time, and the workspace of one block at least.
    pub fn reserve(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        members: usize,
        wanted: Wanted,
    ) -> Result<()> {
        gpu.reserve(&mut self.members, members)?;
        gpu.reserve(&mut self.outcomes, members)?;
        gpu.reserve(&mut self.voltages, members * wanted.voltages)?;
        gpu.reserve(&mut self.breaches, members * wanted.breaches)?;
        gpu.reserve(&mut self.workspaces, Workspace::words(&model.tables()))
    }

    /// Solves the case itself, and returns the workspace too.
    pub fn solve_case(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        task: Task,
    ) -> Result<(Outcome, Vec<Word>)> {
        // The workspace is copied back whole, and a run may leave parts of it unwritten.
        let mut words = vec![Word::ZERO; Workspace::words(&model.tables())];
        gpu.upload(&words, &mut self.workspaces)?;
        self.start(gpu, task)?;
        let wanted = Wanted { voltages: 0, breaches: 0 };
        let part = self.solve_each(gpu, model, task, &[Member::UNCHANGED], wanted)?;
        gpu.download(&self.workspaces, 0, &mut words).map(|()| (part.outcomes[0], words))
    }

    /// Sends what the members of a task have in common.
    pub fn start(&mut self, gpu: &mut Gpu, task: Task) -> Result<()> {
        gpu.upload(task.start, &mut self.start)?;
        gpu.upload(task.edits, &mut self.edits)
    }

    /// Sends what its convoys have, besides.
    pub fn start_convoys(&mut self, gpu: &mut Gpu, model: &Model, task: Task) -> Result<()> {
        let Shape { columns_log2, threads, .. } = Shape::new(gpu, &model.tables(), self.threads);
        let team = TeamSize { warps: threads / WARP_SIZE, lanes: WARP_SIZE >> columns_log2 };
        let (own, tables) = (&mut self.convoys, &model.tables());
        if own.lengths[0] == 0 {
            let admittances = programs::of_admittances(tables, team);
            gpu.upload(&admittances, &mut own.admittances)?;
            own.lengths[0] = admittances.len();
        }
        let (factors, parts) = rayon::join(
            || programs::of_factors(tables, task.shared, team),
            || task.start_by_parts(),
        );
        own.lengths[1] = factors.len();
        gpu.upload(&parts, &mut own.parts)?;
        gpu.upload(&factors, &mut own.factors)
    }

    /// Solves each member of the task that was started by itself.
    pub fn solve_each(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        task: Task,
        members: &[Member],
        wanted: Wanted,
    ) -> Result<Part> {
        let tables = model.tables();
        // A few members are soonest done with a whole multiprocessor each.
        let spare = MOST_THREADS / members.len().div_ceil(gpu.multiprocessors());
        let useful = spare.min(tables.nodes.len() / 2).max(Column::NARROW as usize);
        let kernel =
            Kernel { threads: self.threads.unwrap_or(1 << useful.ilog2()), ..solve_members };
        let blocks = self.blocks(gpu, &kernel, members.len(), Workspace::words(&tables))?;
        if members.iter().any(|it| it.rewirings == 0 && !task.rules.suit_a_convoy(it)) {
            gpu.upload(task.shared, &mut self.shared)?;
        }
        let (shared, length) = (self.shared.as_ptr(), self.shared.len());
        self.solve(gpu, (model, task, wanted), members, |gpu, common| {
            // SAFETY: `solve` gives sound arguments, and those members that read the factors have them.
            unsafe { gpu.launch(&kernel, blocks, followed_by!(common, shared, length)) }
        })
    }

    /// The members all suit a convoy, and their task's convoys have been started.
    pub fn solve_convoys(
        &mut self,
        gpu: &mut Gpu,
        model: &Model,
        task: Task,
        members: &[Member],
        wanted: Wanted,
    ) -> Result<Part> {
        let Shape { columns_log2, threads, shared_bytes } =
            Shape::new(gpu, &model.tables(), self.threads);
        let kernel = Kernel {
            threads: threads as u32,
            shared_bytes: shared_bytes.unwrap_or(Column::scratch(columns_log2).end()) as u32,
            ..*if shared_bytes.is_some() { &solve_convoys } else { &solve_long_convoys }
        };
        let (turns, words) = (
            members.len().div_ceil(LANES << columns_log2),
            Arrays::<LANES>::words(&model.tables()),
        );
        let blocks = self.blocks(gpu, &kernel, turns, words << columns_log2)?;
        let Convoys { parts, admittances, factors, lengths } = &self.convoys;
        let (formation, parts) = (Formation { columns_log2, lengths: *lengths }, parts.as_ptr());
        let (admittances, factors) = (admittances.as_ptr(), factors.as_ptr());
        self.solve(gpu, (model, task, wanted), members, |gpu, common| {
            let args = followed_by!(common, formation, parts, admittances, factors);
            // SAFETY: `solve` gives sound arguments, and the programs were made for this shape.
            unsafe { gpu.launch(&kernel, blocks, args) }
        })
    }

    /// Takes a workspace of so many words for each block that can be at work, or as many as fit.
    fn blocks<A>(
        &mut self,
        gpu: &mut Gpu,
        kernel: &Kernel<A>,
        turns: usize,
        words: usize,
    ) -> Result<usize> {
        let wanted = gpu.resident_blocks(kernel)?.min(turns);
        if wanted * words > self.workspaces.len() {
            let fitting = gpu.free_bytes()? / 2 / (words * size_of::<Word>());
            gpu.reserve(&mut self.workspaces, wanted.min(fitting).max(1) * words)?;
        }
        Ok(wanted.min(self.workspaces.len() / words))
    }

    fn solve(
        &mut self,
        gpu: &mut Gpu,
        (model, task, wanted): (&Model, Task, Wanted),
        members: &[Member],
        launch: impl Fn(&mut Gpu, Common) -> Result<()>,
    ) -> Result<Part> {
        self.reserve(gpu, model, members.len(), wanted)?;
        gpu.upload(members, &mut self.members)?;
        loop {
            let mut tallies = vec![0; model.tally_count() + 2];
            gpu.upload(&tallies, &mut self.counters)?;
            launch(gpu, self.arguments(model, task, members.len(), wanted))?;
            gpu.download(&self.counters, 0, &mut tallies)?;
            let breaches = tallies.split_off(model.tally_count())[1] as usize;
            if breaches <= self.breaches.len() {
                return Ok(Part {
                    outcomes: gpu.items(&self.outcomes, members.len())?,
                    voltages: gpu.items(&self.voltages, members.len() * wanted.voltages)?,
                    breaches: gpu.items(&self.breaches, breaches)?,
                    tallies,
                });
            }
            gpu.reserve(&mut self.breaches, breaches + breaches / 4)?;
        }
    }

    fn arguments(&mut self, model: &Model, task: Task, members: usize, wanted: Wanted) -> Common {
        let (layout, rules, edits) = (model.packed.parts().1, task.rules, task.edits.len());
        let breaches = if wanted.breaches > 0 { self.breaches.len() as u32 } else { 0 };
        (
            Batch { layout, rules, edits, members, breaches },
            self.tables.as_ptr(),
            self.start.as_ptr(),
            self.edits.as_ptr(),
            self.members.as_ptr(),
            self.counters.as_mut_ptr(),
            self.workspaces.as_mut_ptr(),
            self.outcomes.as_mut_ptr(),
            if wanted.voltages > 0 { self.voltages.as_mut_ptr() } else { std::ptr::null_mut() },
            self.breaches.as_mut_ptr(),
        )
    }
}
