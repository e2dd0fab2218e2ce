//! Batches of runs on a GPU, in a pool of pages that stays there.

use ferrowarp_kernels::lava::advance::{BARRIER_COUNTER, Stretch};
use ferrowarp_kernels::lava::cell::{Cell, Record, Rule};
use ferrowarp_kernels::lava::leap;
use ferrowarp_kernels::lava::pool::{Header, Shape};
use ferrowarp_kernels::lava::sparse::Masks;
use ferrowarp_kernels::lava::tile::{CELLS, HEIGHT, Inlet, Layout, OWN_COLUMNS};
use ferrowarp_kernels::scan::clear_counts;
use ferrowarp_kernels::simt::Kernel;
use rayon::prelude::*;

use super::number::{AdvanceArgs, Number, OpenArgs};
use super::{Automaton, Patch, Run};
use crate::device::{Buffer, Gpu};
use crate::{Error, Result};

/// A batch this large fills any card.
const MOST_RUNS: usize = 1024;
/// A pool for many runs takes no more than this, unless one of them could need it.
const BATCH_BYTES: usize = 8 << 30;
/// A launch is kept to about 100 ms of an H100, for progress and for cancelling.
const PAGE_STEPS_A_LAUNCH: usize = 10_000_000;
const MOST_STEPS_A_LAUNCH: usize = if cfg!(test) { 16 } else { 1024 };
const MOST_DEPTHS_A_LAUNCH: usize = 1 << 20;
const PAGES_A_DOWNLOAD: usize = if cfg!(test) { 5 } else { 1024 };

/// Fewer runs leave a card waiting at each step, and the sparse kernel's steps are the longer.
const FEWEST_SPARSE_RUNS: usize = if cfg!(test) { 3 } else { 12 };
/// With more pages for each multiprocessor, the work that leaps repeat costs more than their barriers save.
const MOST_LEAPING_PAGES_EACH: usize = 2;

/// Ground, thickness and warmth.
const PLANES: usize = 3;

pub struct Pool<R> {
    layout: Layout,
    room: Room<R>,
    rules: Buffer<Rule<R>>,
    inlets: Buffer<Inlet>,
    depths: Buffer<R>,
    counters: Buffer<u32>,
    sums: Buffer<f64>,
    /// The pages that the latest batch has asked for.
    count: usize,
}

/// The arrays whose size depends on the runs that there is room for.
struct Room<R> {
    /// The count that it was made for, which may take several batches.
    asked_runs: usize,
    tables: Buffer<u64>,
    headers: Buffer<Header>,
    /// The terrain, and then both copies of the pages.
    cells: Buffer<[R; CELLS]>,
    records: Buffer<[Record; CELLS]>,
    /// For both copies of the pages.
    masks: Buffer<Masks>,
}

impl<R: Number> Room<R> {
    const PAGE_BYTES: usize = size_of::<Header>()
        + 2 * size_of::<Masks>()
        + CELLS * (2 * PLANES * size_of::<R>() + size_of::<Record>());

    fn none() -> Self {
        let (tables, headers, cells, records, masks) = Default::default();
        Self { asked_runs: 0, tables, headers, cells, records, masks }
    }

    /// Room for every tile of this many runs, or as much as the card can spare.
    fn new(gpu: &mut Gpu, terrain: &[[R; CELLS]], runs: usize) -> Result<Self> {
        let (tiles, table_bytes) = (terrain.len(), terrain.len() * size_of::<u64>());
        let spare = (gpu.free_bytes()? / 5 * 4).saturating_sub(size_of_val(terrain));
        let budget = spare.min(BATCH_BYTES.max(tiles * Self::PAGE_BYTES + table_bytes));
        let batch = runs.min(MOST_RUNS).min(budget / 4 / table_bytes).max(1);
        let addressable = (u32::MAX as usize / CELLS - tiles) / (2 * PLANES);
        let affordable = budget.saturating_sub(batch * table_bytes) / Self::PAGE_BYTES;
        let pages = (batch * tiles).min(affordable).min(addressable);
        let mut cells = gpu.buffer(tiles + 2 * PLANES * pages)?;
        gpu.upload(terrain, &mut cells)?;
        let (tables, headers) = (gpu.buffer(batch * tiles)?, gpu.buffer(pages)?);
        let (records, masks) = (gpu.buffer(pages)?, gpu.buffer(2 * pages)?);
        Ok(Self { asked_runs: runs, tables, headers, cells, records, masks })
    }
}

impl<R: Number> Pool<R> {
    pub fn new(gpu: &mut Gpu, layout: Layout) -> Result<Self> {
        gpu.load(R::OPEN)?;
        gpu.load(&clear_counts)?;
        Ok(Self {
            layout,
            room: Room::none(),
            rules: Buffer::default(),
            inlets: Buffer::default(),
            depths: Buffer::default(),
            counters: Buffer::default(),
            sums: Buffer::default(),
            count: 0,
        })
    }

    /// Makes room for so many runs, each of which starts with so many pages at most.
    pub fn reserve(
        &mut self,
        gpu: &mut Gpu,
        terrain: &[[R; CELLS]],
        runs: usize,
        first_pages: usize,
    ) -> Result<()> {
        if runs > self.room.asked_runs {
            // The old room is freed first, so that the new one can have its memory.
            self.room = Room::none();
            self.room = Room::new(gpu, terrain, runs)?;
        }
        self.count = 1 + first_pages;
        self.check_room()
    }

    pub fn most_runs(&self) -> usize {
        self.room.tables.len() / self.layout.tiles()
    }

    pub fn has_overflowed(&self) -> bool {
        self.count > self.room.headers.len()
    }

    fn check_room(&self) -> Result<()> {
        let mebibytes = (self.room.headers.len() * Room::<R>::PAGE_BYTES) >> 20;
        match self.has_overflowed() {
            true => Err(Error::gpu_full(format!(
                "the flow needs over {mebibytes} MiB; try --precision \
                 f32 or --device cpu"
            ))),
            false => Ok(()),
        }
    }

    fn arguments(&mut self, run: &Run) -> OpenArgs<R> {
        let (threshold, is_fv2) = (run.eruption.threshold, run.is_fv2());
        let Room { tables, headers, cells, records, .. } = &mut self.room;
        (
            Shape { layout: self.layout, capacity: headers.len() as u32, threshold, is_fv2 },
            self.rules.as_ptr(),
            tables.as_mut_ptr(),
            headers.as_mut_ptr(),
            cells.as_mut_ptr().cast(),
            records.as_mut_ptr().cast(),
        )
    }
}

/// Runs that have a pool to themselves.
pub struct Batch<'a, R> {
    gpu: &'a mut Gpu,
    pool: &'a mut Pool<R>,
    runs: &'a [Run],
    /// As they are on the card.
    headers: Vec<Header>,
    steps: u32,
}

impl<'a, R: Number> Batch<'a, R> {
    /// The runs are no more than [`Pool::most_runs`].
    pub fn start(gpu: &'a mut Gpu, pool: &'a mut Pool<R>, runs: &'a [Run]) -> Result<Self> {
        assert!(runs.len() <= pool.most_runs(), "each run needs a table");
        let (headers, inlets) = first_pages(runs);
        pool.count = headers.len();
        pool.check_room()?;

        clear(gpu, &mut pool.room.tables)?;
        clear(gpu, &mut pool.room.headers)?;
        if are_sparse(runs) {
            clear(gpu, &mut pool.room.masks)?;
        }
        gpu.upload(&headers, &mut pool.room.headers)?;
        gpu.upload(&inlets, &mut pool.inlets)?;
        gpu.upload(&runs.iter().map(Run::rule).collect::<Vec<_>>(), &mut pool.rules)?;
        let mut counters = [0; BARRIER_COUNTER + 1];
        counters[0] = headers.len() as u32;
        gpu.upload(&counters, &mut pool.counters)?;
        // SAFETY: `reserve` sized the arrays, and the headers fit, each with a tile of its own.
        unsafe { gpu.launch(R::OPEN, headers.len(), pool.arguments(&runs[0]))? };
        let mut batch = Self { gpu, pool, runs, headers, steps: runs[0].first_step };
        batch.restore().map(|()| batch)
    }

    /// The quickest for a stretch that starts with so many pages awake.
    fn kernel(&self, awake: usize) -> Kernel<AdvanceArgs<R>> {
        // Tests have to reach both kernels on any card.
        let multiprocessors = if cfg!(test) { 3 } else { self.gpu.multiprocessors() };
        let are_few = awake <= MOST_LEAPING_PAGES_EACH * multiprocessors;
        match self.runs[0].is_fv2() {
            true => Kernel { ..*R::ADVANCE[1] },
            false if are_sparse(self.runs) => Kernel { ..*R::ADVANCE_SPARSE },
            false if are_few => Kernel {
                threads: leap::THREADS,
                shared_bytes: leap::shared_bytes::<R>() as u32,
                ..*R::ADVANCE_LEAPS
            },
            false => Kernel { ..*R::ADVANCE[0] },
        }
    }

    /// Puts what a snapshot has into both copies of its pages.
    fn restore(&mut self) -> Result<()> {
        let (Pool { layout, room, .. }, has_masks) = (&mut *self.pool, are_sparse(self.runs));
        for (page, header) in self.headers.iter().enumerate().skip(1) {
            let (cells, records): (Vec<Cell<R>>, Vec<_>) =
                self.runs[header.run as usize].resumed(header.tile).unzip();
            let Ok(records) = <[Record; CELLS]>::try_from(records) else { continue };
            let plane = |part: fn(Cell<R>) -> R| std::array::from_fn(|it| part(cells[it]));
            let planes = [plane(|it| it.ground), plane(|it| it.thickness), plane(|it| it.warmth)];
            for copy in [page, room.headers.len() + page] {
                self.gpu.upload_at(&planes, &mut room.cells, layout.tiles() + PLANES * copy)?;
                if has_masks {
                    self.gpu.upload_at(&[[OWN_COLUMNS; HEIGHT]], &mut room.masks, copy)?;
                }
            }
            self.gpu.upload_at(&[records], &mut room.records, page)?;
        }
        Ok(())
    }

    /// Where the copies that the last step wrote start in the cells, and how many have been laid.
    /// Those that it only claimed come last.
    fn current_pages(&self) -> (usize, usize) {
        let copies_before = self.steps as usize % 2 * self.pool.room.headers.len();
        let laid = self.headers.partition_point(|header| header.laid_by <= self.steps);
        (self.pool.layout.tiles() + PLANES * copies_before, laid)
    }
}

/// Whether their pages are many and mostly dry, as those of vents' flows are.
fn are_sparse(runs: &[Run]) -> bool {
    let suits = |run: &Run| !run.is_fv2() && run.eruption.initial_thickness == 0.0;
    runs.len() >= FEWEST_SPARSE_RUNS && runs.iter().all(suits)
}

/// The headers that runs start with, after that of page 0, and the inlets that those name.
fn first_pages(runs: &[Run]) -> (Vec<Header>, Vec<Inlet>) {
    let (mut headers, mut inlets, mut feeds) = (vec![Header::default()], Vec::new(), 0);
    for (number, run) in (0..).zip(runs) {
        headers.extend(run.first_tiles.iter().map(|(tile, own)| Header {
            run: number,
            tile: *tile,
            inlets: [own.start, own.end].map(|it| (inlets.len() + it) as u32),
            fed_until: (run.first_step + 1).max(if own.is_empty() { 0 } else { run.fed_until }),
            ..Header::default()
        }));
        inlets.extend(run.inlets.iter().map(|&inlet| Inlet { feed: feeds + inlet.feed, ..inlet }));
        feeds += run.feeds() as u32;
    }
    (headers, inlets)
}

fn clear<T>(gpu: &mut Gpu, buffer: &mut Buffer<T>) -> Result<()> {
    let words = buffer.len() * size_of::<T>() / size_of::<u32>();
    let blocks = gpu.striding_blocks(&clear_counts, words);
    // SAFETY: the buffer holds that many words.
    unsafe { gpu.launch(&clear_counts, blocks, (buffer.as_mut_ptr().cast(), words)) }
}

impl<R: Number> Automaton for Batch<'_, R> {
    fn advance(&mut self, first: u32, limit: u32) -> Result<u32> {
        let awake = self.headers.iter().filter(|header| header.is_awake(first)).count().max(1);
        let kernel = &self.kernel(awake);
        let Self { gpu, pool, runs, .. } = self;
        let feeds = runs.iter().map(Run::feeds).sum::<usize>().max(1);
        let steps = (PAGE_STEPS_A_LAUNCH / awake)
            .min(MOST_DEPTHS_A_LAUNCH / feeds)
            .clamp(1, MOST_STEPS_A_LAUNCH);
        let end = limit.min(first + steps as u32);

        let mut depths = vec![R::of(0.0); (end - first) as usize * feeds];
        depths.par_chunks_mut(feeds).zip(first..end).with_min_len(4096 / feeds).for_each(
            |(row, step)| {
                row.iter_mut()
                    .zip(runs.iter().flat_map(|run| run.depths(step)))
                    .for_each(|(to, depth)| *to = depth);
            },
        );
        gpu.upload(&depths, &mut pool.depths)?;

        // Each block makes the barrier slower, so a small flow gets few. They leave it room to grow.
        let resident = gpu.resident_blocks(kernel)?;
        let blocks = (awake + awake / 4).next_multiple_of(gpu.multiprocessors()).min(resident);
        let stretch = Stretch { first, end, feeds: feeds as u32 };
        let (shape, rules, tables, headers, cells, records) = pool.arguments(&runs[0]);
        let (inlets, depths, counters) =
            (pool.inlets.as_ptr(), pool.depths.as_ptr(), pool.counters.as_mut_ptr());
        let masks = pool.room.masks.as_mut_ptr();
        let arguments = (
            shape, rules, tables, headers, cells, records, stretch, inlets, depths, counters, masks,
        );
        // SAFETY: `start` opened the pool, it has done `first` steps, and the blocks fit at once.
        unsafe { gpu.launch_together(kernel, blocks, arguments)? };

        pool.count = gpu.item(&pool.counters, 0)? as usize;
        pool.check_room()?;
        self.headers.resize(pool.count, Header::default());
        gpu.download(&pool.room.headers, 0, &mut self.headers)?;
        self.steps = end;
        Ok(end)
    }

    fn molten_until(&self) -> Vec<u32> {
        let mut latest = vec![0; self.runs.len()];
        for header in &self.headers {
            latest[header.run as usize] = header.molten_until.max(latest[header.run as usize]);
        }
        latest
    }

    fn total_thickness(&mut self) -> Result<f64> {
        let ((first_page, laid), Pool { room, sums, .. }) = (self.current_pages(), &mut *self.pool);
        self.gpu.reserve(sums, laid)?;
        let pages = room.cells.as_ptr().wrapping_add(first_page).cast();
        // SAFETY: that many pages have been laid, and each has a sum.
        unsafe {
            self.gpu.launch(
                R::SUM,
                laid,
                (pages, room.records.as_ptr().cast(), sums.as_mut_ptr()),
            )?
        };
        Ok(self.gpu.items(sums, laid)?.iter().sum())
    }

    fn visit(&mut self, visit: &mut dyn FnMut(usize, Patch)) -> Result<()> {
        let (room, most) = (&self.pool.room, PAGES_A_DOWNLOAD.min(self.headers.len()));
        let (first_page, laid) = self.current_pages();
        let (mut planes, mut records): (Vec<[R; CELLS]>, _) =
            (bytemuck::zeroed_vec(PLANES * most), bytemuck::zeroed_vec(most));
        for (first, headers) in (1..).step_by(most).zip(self.headers[1..laid].chunks(most)) {
            let count = headers.len();
            self.gpu.download(
                &room.cells,
                first_page + PLANES * first,
                &mut planes[..PLANES * count],
            )?;
            self.gpu.download(&room.records, first, &mut records[..count])?;
            let patch = |(it, header): (usize, &Header)| {
                let cell = |index: usize| {
                    let [ground, thickness, warmth] =
                        [0, 1, 2].map(|plane| planes[PLANES * it + plane][index]);
                    Cell { ground, thickness, warmth }
                };
                (header.run, Patch::new(header.tile, cell, &records[it]))
            };
            let patches: Vec<_> =
                headers.par_iter().enumerate().with_min_len(64).map(patch).collect();
            patches.into_iter().for_each(|(run, patch)| visit(run as usize, patch));
        }
        Ok(())
    }
}
