//! One run on the CPU: a page for each tile that lava has reached, stepped in place and in parallel.
//!
//! A page has its own copy of its border. Its neighbours post it the cells that they change, so a
//! step touches no memory away from the lava. Only the pages on the *roster* get letters and steps. A
//! crew goes through those until lava comes next to a tile that is not among them.

mod page;
mod scratch;
mod sheet;

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, RwLock};

use fearless_simd::{Level, Simd, dispatch};
use ferrowarp_kernels::lava::cell::Rule;
use ferrowarp_kernels::lava::tile::{CELLS, LINKS, Layout, OWN_LINK};

use self::page::{Page, State, molten_edges};
use self::scratch::{Outcome, Scratch, Step};
use self::sheet::{Sheet, own_place};
use super::number::Number;
use super::{Automaton, Patch, Run};
use crate::device::require_host_bytes;
use crate::{Result, crew};

/// Fewer pages than this take less time than keeping another core in step.
const FEWEST_FOR_A_THREAD: usize = if cfg!(test) { 1 } else { 3 };
/// About 20 ms of one core.
const PAGE_STEPS_AT_A_TIME: usize = 10_000;
/// A page leaves the roster after so many steps with no work. Lava on its edge comes and goes.
const IDLE_STEPS: u32 = if cfg!(test) { 1 } else { 64 };
const UNPOISONED: &str = "a panic ends the run";

pub struct Field<'a, R> {
    land: Land<'a, R>,
    /// The numbers of some pages, in the order of their tiles.
    roster: Vec<u32>,
    /// One for each thread.
    scratches: Vec<Scratch<R>>,
}

/// What the threads of a step share.
struct Land<'a, R> {
    run: &'a Run,
    rule: Rule<R>,
    layout: Layout,
    terrain: &'a [[R; CELLS]],
    /// One for each tile.
    table: Vec<Entry>,
    pages: Vec<Page<R>>,
    /// What each feed pours in this step.
    depths: RwLock<Vec<R>>,
    /// The tiles that have to join the roster before the next step.
    wanted: Mutex<Vec<u32>>,
    molten_until: AtomicU32,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    page: Option<u32>,
    is_on_roster: bool,
}

impl<'a, R: Number> Field<'a, R> {
    pub fn new(
        layout: Layout,
        terrain: &'a [[R; CELLS]],
        run: &'a Run,
        threads: usize,
    ) -> Result<Self> {
        /// With a full border of letters twice over, and the result's copy.
        const BYTES_A_CELL: usize = 140;
        require_host_bytes(
            "this much lava",
            (run.first_tiles.len() * CELLS * BYTES_A_CELL) as f64,
        )?;
        let mut land = Land {
            run,
            rule: run.rule(),
            layout,
            terrain,
            table: vec![Entry::default(); layout.tiles()],
            pages: Vec::new(),
            depths: RwLock::default(),
            wanted: Mutex::new(run.first_tiles.iter().map(|it| it.0).collect()),
            molten_until: 0.into(),
        };
        run.first_tiles.iter().for_each(|(tile, inlets)| _ = land.add_page(*tile, inlets.clone()));
        let scratches = (0..threads).map(|_| Scratch::new()).collect();
        Ok(Self { land, roster: Vec::new(), scratches })
    }

    /// Drops the pages that have long been idle, and adds those that are wanted.
    fn revise_roster(&mut self, step: u32) {
        let Self { land, roster, .. } = self;
        roster.retain(|&page| {
            let page = &land.pages[page as usize];
            let State { tile, busy_until, .. } = *page.state();
            let stays = step < busy_until + IDLE_STEPS || page.has_a_knock(step);
            land.table[tile as usize].is_on_roster = stays;
            stays
        });
        let wanted = std::mem::take(land.wanted.get_mut().expect(UNPOISONED));
        for &tile in &wanted {
            if !land.table[tile as usize].is_on_roster {
                let page =
                    land.table[tile as usize].page.unwrap_or_else(|| land.add_page(tile, 0..0));
                land.table[tile as usize].is_on_roster = true;
                land.copy_border(&mut land.pages[page as usize].state());
                land.pages[page as usize].rouse(step);
                roster.push(page);
            }
        }
        if !wanted.is_empty() {
            roster.sort_by_cached_key(|&page| land.pages[page as usize].state().tile);
        }
    }
}

impl<R: Number> Land<'_, R> {
    /// Returns its number.
    fn add_page(&mut self, tile: u32, inlets: Range<usize>) -> u32 {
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
        let number = self.pages.len() as u32;
        self.pages.push(Page::new(State {
            tile,
            inlets,
            sheet,
            records,
            is_molten: false,
            busy_until: 0,
        }));
        *self.table[tile as usize].page.insert(number)
    }

    /// For a page that has missed its letters.
    fn copy_border(&self, State { tile, sheet, .. }: &mut State<R>) {
        let page_at = |link| {
            self.table[self.layout.linked(*tile, link) as usize].page.filter(|_| link != OWN_LINK)
        };
        let neighbors: [_; LINKS] =
            std::array::from_fn(|link| page_at(link).map(|it| self.pages[it as usize].state()));
        for (place, (link, index)) in sheet::border() {
            if let Some(neighbor) = &neighbors[link] {
                sheet.set(place, neighbor.sheet.get(own_place(index)));
            }
        }
    }

    #[inline(always)]
    fn step_page(&self, simd: impl Simd, scratch: &mut Scratch<R>, number: u32, page: &Page<R>) {
        let (run, state) = (self.run, &mut *page.state());
        let is_fed = !state.inlets.is_empty() && number < run.fed_until;
        if !(page.read_letters(number, &mut state.sheet) | state.is_molten | is_fed) {
            return;
        }
        let depths = (!state.inlets.is_empty()).then(|| self.depths.read().expect(UNPOISONED));
        let (depths, inlets) =
            (depths.as_deref().map_or(&[][..], Vec::as_slice), &run.inlets[state.inlets.clone()]);
        let step = Step {
            rule: self.rule,
            threshold: run.eruption.threshold,
            is_fv2: run.is_fv2(),
            number,
            depths,
        };
        let Outcome { changed, molten } =
            scratch.advance(simd, &step, inlets, &mut state.sheet, &mut state.records);

        let edges = molten_edges(&molten, step.is_fv2);
        (state.is_molten, state.busy_until) = (edges[OWN_LINK], number + 1);
        if state.is_molten && self.molten_until.load(Relaxed) <= number {
            self.molten_until.store(number + 1, Relaxed);
        }
        for (link, knocks) in edges.into_iter().enumerate().filter(|it| it.0 != OWN_LINK) {
            let tile = self.layout.linked(state.tile, link);
            match self.table[tile as usize] {
                Entry { page: Some(other), is_on_roster: true } => {
                    self.pages[other as usize].take_letters(
                        number + 1,
                        link,
                        &state.sheet,
                        &changed,
                        knocks,
                    );
                }
                _ if knocks => self.wanted.lock().expect(UNPOISONED).push(tile),
                _ => {}
            }
        }
    }
}

impl<R: Number> Automaton for Field<'_, R> {
    fn advance(&mut self, first: u32, limit: u32) -> Result<u32> {
        self.revise_roster(first);
        let (Self { land, roster, scratches }, level) = (self, Level::new());
        let (land, threads) =
            (&*land, (roster.len() / FEWEST_FOR_A_THREAD).clamp(1, scratches.len()));
        let end =
            limit.min(first + 1 + (threads * PAGE_STEPS_AT_A_TIME / (1 + roster.len())) as u32);
        let begins = |step: u32| {
            let depths = &mut *land.depths.write().expect(UNPOISONED);
            depths.clear();
            depths.extend(land.run.depths::<R>(step));
            step < end
                && land.run.rest(step, land.molten_until.load(Relaxed)).is_none()
                && land.wanted.lock().expect(UNPOISONED).is_empty()
        };
        let work = |scratch: &mut _, step, item: usize| {
            dispatch!(level, simd => land.step_page(simd, scratch, step, &land.pages[roster[item] as usize]));
        };
        Ok(crew::run(&mut scratches[..threads], roster.len(), first, begins, work))
    }

    fn molten_until(&self) -> Vec<u32> {
        vec![self.land.molten_until.load(Relaxed)]
    }

    fn visit(&mut self, visit: &mut dyn FnMut(usize, Patch)) -> Result<()> {
        for page in &self.land.pages {
            let State { tile, sheet, records, .. } = &*page.state();
            visit(0, Patch::new(*tile, |index| sheet.get(own_place(index)), records));
        }
        Ok(())
    }
}
