//! One run on the CPU: pages for the tiles that lava has reached, stepped in parallel.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::lava::cell::{Record, Rule};
use ferrowarp_kernels::lava::tile::{CELLS, LINKS, Layout, SIDE_LINKS};
use rayon::prelude::*;

use super::number::Number;
use super::stage::{Cells, Outcome, Stage};
use super::{Automaton, Patch, Run};
use crate::Result;
use crate::device::require_host_bytes;

/// Fewer pages than this take less time than handing them to another core.
const FEWEST_FOR_A_TASK: usize = 4;
/// About 20 ms of one core.
const PAGE_STEPS_AT_A_TIME: usize = 10_000;

pub struct Field<'a, R> {
    run: &'a Run,
    rule: Rule<R>,
    layout: Layout,
    terrain: &'a [[R; CELLS]],
    /// For each tile, its page counting from 1, or 0 if it has none.
    table: Vec<u32>,
    /// For each page, what a step reads. It is apart from what a step writes, so that all may share it.
    #[expect(clippy::vec_box, reason = "a step swaps each with its page's next")]
    states: Vec<Box<Cells<R>>>,
    pages: Vec<Page<R>>,
    /// One for each task of a step.
    stages: Vec<Stage<R>>,
    molten_until: u32,
}

struct Page<R> {
    tile: u32,
    inlets: Range<usize>,
    next: Box<Cells<R>>,
    records: Box<[Record; CELLS]>,
    is_awake: bool,
    outcome: Outcome,
}

impl<'a, R: Number> Field<'a, R> {
    pub fn new(
        layout: Layout,
        terrain: &'a [[R; CELLS]],
        run: &'a Run,
        shares_cores: bool,
    ) -> Result<Self> {
        // The result's copy of a page is counted too.
        let page_bytes = 2 * size_of::<Cells<R>>() + CELLS * (2 * size_of::<Record>() + 16);
        require_host_bytes("this much lava", (run.first_tiles.len() * page_bytes) as f64)?;
        let threads = if shares_cores { rayon::current_num_threads() } else { 1 };
        let tasks = if threads > 1 { 2 * threads } else { 1 };
        let mut field = Self {
            run,
            rule: run.rule(),
            layout,
            terrain,
            table: vec![0; layout.tiles()],
            states: Vec::new(),
            pages: Vec::new(),
            stages: (0..tasks).map(|_| Stage::new()).collect(),
            molten_until: 0,
        };
        run.first_tiles.iter().for_each(|(tile, inlets)| field.add_page(*tile, inlets.clone()));
        Ok(field)
    }

    fn add_page(&mut self, tile: u32, inlets: Range<usize>) {
        let grounds =
            std::array::from_fn(|link| &self.terrain[self.layout.linked(tile, link) as usize]);
        let (cells, records) = self.stages[0].lay(grounds, &self.rule, self.run.eruption.threshold);
        self.states.push(cells.clone());
        self.pages.push(Page {
            tile,
            inlets,
            next: cells,
            records,
            is_awake: true,
            outcome: Outcome::default(),
        });
        self.table[tile as usize] = self.pages.len() as u32;
    }

    /// Runs a step, and returns the count of pages that had work.
    fn step(&mut self, number: u32) -> usize {
        let Self { run, rule, layout, terrain, table, states, pages, stages, .. } = self;
        let (depths, dry) = (run.depths(number).collect::<Vec<R>>(), [R::of(0.0); CELLS]);
        let planes_of = |tile: u32| match table[tile as usize] {
            0 => [&terrain[tile as usize], &dry, &dry],
            page => states[page as usize - 1].planes(),
        };
        let advance = |(pages, stage): (&mut [&mut Page<R>], &mut Stage<R>)| {
            dispatch!(Level::new(), simd => for page in pages {
                stage.fill(simd, std::array::from_fn::<_, LINKS, _>(|link| planes_of(layout.linked(page.tile, link))), run.eruption.threshold);
                stage.pour(rule, &run.inlets[page.inlets.clone()], &depths);
                page.outcome = stage.advance(simd, rule, run.eruption.threshold, number, &mut page.next, &mut page.records);
            })
        };
        let mut awake: Vec<_> = pages.iter_mut().filter(|page| page.is_awake).collect();
        let (count, share) =
            (awake.len(), awake.len().div_ceil(stages.len()).max(FEWEST_FOR_A_TASK));
        match share < count {
            true => awake.par_chunks_mut(share).zip(stages).for_each(advance),
            false => advance((&mut awake, &mut stages[0])),
        }
        self.end_step(number);
        count
    }

    /// Makes the new states current, and wakes the pages that the next step has work for.
    fn end_step(&mut self, number: u32) {
        let mut beside_lava = Vec::new();
        for (page, state) in
            self.pages.iter_mut().zip(&mut self.states).filter(|(it, _)| it.is_awake)
        {
            std::mem::swap(&mut page.next, state);
            let Outcome { is_molten, molten_edges } = page.outcome;
            page.is_awake =
                is_molten || (!page.inlets.is_empty() && number + 1 < self.run.fed_until);
            if is_molten {
                self.molten_until = number + 1;
            }
            let links =
                SIDE_LINKS.into_iter().zip(molten_edges).filter(|(_, is_molten)| *is_molten);
            beside_lava.extend(links.map(|(link, _)| self.layout.linked(page.tile, link)));
        }
        for tile in beside_lava {
            match self.table[tile as usize] {
                0 => self.add_page(tile, 0..0),
                page => self.pages[page as usize - 1].is_awake = true,
            }
        }
    }
}

impl<R: Number> Automaton for Field<'_, R> {
    fn advance(&mut self, mut steps: u32, limit: u32) -> Result<u32> {
        // On a thread of the pool, a step's tasks are handed over with no sleep and no wake.
        rayon::scope(|_| {
            let mut page_steps = 0;
            while steps < limit
                && page_steps < PAGE_STEPS_AT_A_TIME
                && self.run.rest(steps, self.molten_until).is_none()
            {
                page_steps += 1 + self.step(steps);
                steps += 1;
            }
        });
        Ok(steps)
    }

    fn molten_until(&self) -> Vec<u32> {
        vec![self.molten_until]
    }

    fn visit(&mut self, visit: &mut dyn FnMut(usize, Patch)) -> Result<()> {
        for (page, state) in self.pages.iter().zip(&self.states) {
            let [_, thickness, warmth] = state.planes();
            visit(0, Patch::new(page.tile, [thickness, warmth], &page.records));
        }
        Ok(())
    }
}
