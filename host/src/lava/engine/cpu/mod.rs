//! One run on the CPU: a page for each tile that lava has reached, stepped in place and in parallel.
//!
//! A page has its own copy of its border. Its neighbours post it the cells that they change, so a
//! step touches no memory away from the lava.

mod scratch;
mod sheet;

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ferrowarp_kernels::lava::cell::{Record, Rule};
use ferrowarp_kernels::lava::tile::{
    BORDER, CELLS, CORNER_LINKS, HEIGHT, LINKS, Layout, OWN_LINK, SIDE_LINKS, WIDTH,
};
use rayon::prelude::*;

use self::scratch::{Outcome, Scratch, Step};
use self::sheet::{Mail, Sheet, own_place};
use super::number::Number;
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
    pages: Vec<Page<R>>,
    /// For each page, what it posted in the last step. It is apart so that all may read it.
    posted: Vec<Mail<R>>,
    /// One for each task of a step.
    scratches: Vec<Scratch<R>>,
    molten_until: u32,
}

struct Page<R> {
    tile: u32,
    inlets: Range<usize>,
    sheet: Box<Sheet<R>>,
    records: Box<[Record; CELLS]>,
    mail: Mail<R>,
    is_awake: bool,
    /// Whether it has slept through any mail.
    is_stale: bool,
    is_molten: bool,
    /// Its sides that have molten lava, and then its corners.
    molten_edges: [bool; 8],
}

impl<'a, R: Number> Field<'a, R> {
    pub fn new(
        layout: Layout,
        terrain: &'a [[R; CELLS]],
        run: &'a Run,
        shares_cores: bool,
    ) -> Result<Self> {
        /// With a full border of mail twice over, and the result's copy.
        const BYTES_A_CELL: usize = 140;
        require_host_bytes(
            "this much lava",
            (run.first_tiles.len() * CELLS * BYTES_A_CELL) as f64,
        )?;
        let threads = if shares_cores { rayon::current_num_threads() } else { 1 };
        let tasks = if threads > 1 { 2 * threads } else { 1 };
        let mut field = Self {
            run,
            rule: run.rule(),
            layout,
            terrain,
            table: vec![0; layout.tiles()],
            pages: Vec::new(),
            posted: Vec::new(),
            scratches: (0..tasks).map(|_| Scratch::new()).collect(),
            molten_until: 0,
        };
        run.first_tiles.iter().for_each(|(tile, inlets)| field.add_page(*tile, inlets.clone()));
        (0..field.pages.len()).for_each(|page| field.wake(page));
        Ok(field)
    }

    fn add_page(&mut self, tile: u32, inlets: Range<usize>) {
        let mut sheet = Sheet::bare(|link| &self.terrain[self.layout.linked(tile, link) as usize]);
        let mut resumed = self.run.resumed(tile);
        let records = Box::new(std::array::from_fn(|index| {
            let (place, threshold) = (own_place(index), self.run.eruption.threshold);
            let is_rim = sheet.is_rim(place, self.run.is_fv2());
            let (cell, record) = resumed
                .next()
                .unwrap_or_else(|| self.rule.start(sheet.ground[place], is_rim, threshold));
            sheet.set(place, cell);
            record
        }));
        let (mail, molten_edges) = Default::default();
        self.pages.push(Page {
            tile,
            inlets,
            sheet,
            records,
            mail,
            is_awake: false,
            is_stale: true,
            is_molten: false,
            molten_edges,
        });
        self.posted.push(Mail::default());
        self.table[tile as usize] = self.pages.len() as u32;
    }

    fn wake(&mut self, page: usize) {
        self.pages[page].is_awake = true;
        if std::mem::take(&mut self.pages[page].is_stale) {
            let neighbors = neighbors(&self.table, self.layout, self.pages[page].tile);
            for (place, (link, index)) in sheet::border() {
                if let Some(neighbor) = neighbors[link] {
                    let cell = self.pages[neighbor].sheet.get(own_place(index));
                    self.pages[page].sheet.set(place, cell);
                }
            }
        }
    }

    /// Runs a step, and returns the count of pages that had work.
    fn step(&mut self, number: u32) -> usize {
        let Self { run, rule, layout, table, pages, posted, scratches, .. } = self;
        let depths: Vec<R> = run.depths(number).collect();
        let (threshold, is_fv2) = (run.eruption.threshold, run.is_fv2());
        let step = Step { rule: *rule, threshold, is_fv2, number, depths: &depths };
        let advance = |(pages, scratch): (&mut [&mut Page<R>], &mut Scratch<R>)| {
            dispatch!(Level::new(), simd => for page in pages {
                for (link, neighbor) in neighbors(table, *layout, page.tile).into_iter().enumerate() {
                    let letters = neighbor.map_or(&[][..], |it| &posted[it][LINKS - 1 - link]);
                    letters.iter().for_each(|&(place, cell)| page.sheet.set(place, cell));
                }
                let inlets = &run.inlets[page.inlets.clone()];
                let outcome = scratch.advance(simd, &step, inlets, &mut page.sheet, &mut page.records);
                page.note(&outcome);
            })
        };
        let mut awake: Vec<_> = pages.iter_mut().filter(|page| page.is_awake).collect();
        let (count, share) =
            (awake.len(), awake.len().div_ceil(scratches.len()).max(FEWEST_FOR_A_TASK));
        match share < count {
            true => awake.par_chunks_mut(share).zip(scratches).for_each(advance),
            false => advance((&mut awake, &mut scratches[0])),
        }
        self.end_step(number);
        count
    }

    /// Sends the mail, and wakes the pages that the next step has work for.
    fn end_step(&mut self, number: u32) {
        let mut beside_lava = Vec::new();
        for (page, posted) in self.pages.iter_mut().zip(&mut self.posted) {
            if !page.is_awake {
                if !std::mem::replace(&mut page.is_stale, true) {
                    posted.iter_mut().for_each(Vec::clear);
                }
                continue;
            }
            std::mem::swap(&mut page.mail, posted);
            page.is_awake =
                page.is_molten || (!page.inlets.is_empty() && number + 1 < self.run.fed_until);
            if page.is_molten {
                self.molten_until = number + 1;
            }
            let corners = if self.run.is_fv2() { &CORNER_LINKS[..] } else { &[] };
            let links = SIDE_LINKS.iter().chain(corners).copied().zip(page.molten_edges);
            let links = links.filter(|(_, is_molten)| *is_molten);
            beside_lava.extend(links.map(|(link, _)| self.layout.linked(page.tile, link)));
        }
        for tile in beside_lava {
            if self.table[tile as usize] == 0 {
                self.add_page(tile, 0..0);
            }
            self.wake(self.table[tile as usize] as usize - 1);
        }
    }
}

/// The page at each of a tile's links to other tiles.
#[inline(always)]
fn neighbors(table: &[u32], layout: Layout, tile: u32) -> [Option<usize>; LINKS] {
    let page_at = |link| (table[layout.linked(tile, link) as usize] as usize).checked_sub(1);
    std::array::from_fn(|link| page_at(link).filter(|_| link != OWN_LINK))
}

impl<R: Number> Page<R> {
    #[inline(always)]
    fn note(&mut self, Outcome { changed, molten }: &Outcome) {
        self.sheet.post(changed, &mut self.mail);
        let columns = molten.iter().fold(0, |any, row| any | row);
        let (north, south, west, east) =
            (molten[BORDER], molten[BORDER + HEIGHT - 1], 1 << 1, 1 << WIDTH);
        let edges = [
            north,
            columns & west,
            columns & east,
            south,
            north & west,
            north & east,
            south & west,
            south & east,
        ];
        (self.is_molten, self.molten_edges) = (columns != 0, edges.map(|edge| edge != 0));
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
        for Page { tile, sheet, records, .. } in &self.pages {
            visit(0, Patch::new(*tile, |index| sheet.get(own_place(index)), records));
        }
        Ok(())
    }
}
