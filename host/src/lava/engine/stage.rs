//! One tile's step on the CPU, in loops that the compiler vectorises.
//!
//! A row is worked in *runs* of one cache line, and runs away from the lava are skipped. Each process
//! is a short loop over all the runs, so that a core overlaps their long chains of arithmetic.
//! `dispatch!` compiles these loops once for each instruction set, so all that they call is inlined.

use std::ops::Range;

use fearless_simd::Simd;
use ferrowarp_kernels::lava::cell::{self, Around, Cell, Record, Rule};
use ferrowarp_kernels::lava::tile::{
    self, BORDER, CELLS, HEIGHT, Inlet, LINKS, STAGE_HEIGHT, STAGE_WIDTH, WIDTH,
};

use super::number::Number;

/// The cells of a row that send flows: the tile's own, and one on either side.
const SENDERS: usize = WIDTH + 2;
/// Rows are padded so that each one's senders start a cache line.
const STRIDE: usize = 48;
const FIRST_SENDER: usize = 16;
const PLACES: usize = STRIDE * STAGE_HEIGHT + FIRST_SENDER;

/// The ground, thickness and warmth of a tile.
#[derive(Clone)]
pub struct Cells<R>([[R; CELLS]; 3]);

impl<R: Number> Cells<R> {
    pub fn planes(&self) -> [&[R; CELLS]; 3] {
        self.0.each_ref()
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Cell<R> {
        let [ground, thickness, warmth] = &self.0;
        Cell { ground: ground[index], thickness: thickness[index], warmth: warmth[index] }
    }

    #[inline(always)]
    fn set(&mut self, index: usize, cell: Cell<R>) {
        let [ground, thickness, warmth] = &mut self.0;
        (ground[index], thickness[index], warmth[index]) =
            (cell.ground, cell.thickness, cell.warmth);
    }
}

/// Where a step has left lava in a tile.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub is_molten: bool,
    pub molten_edges: Around<bool>,
}

type Plane<R> = [R; PLACES];

/// A tile with its border, and the step's work on it.
#[repr(C, align(64))]
pub struct Stage<R> {
    ground: Plane<R>,
    thickness: Plane<R>,
    warmth: Plane<R>,
    outflows: Around<Plane<R>>,
    /// The adherence, then what is kept, and then the new thickness.
    new_thickness: Plane<R>,
    mixed_warmth: Plane<R>,
    growth: Plane<R>,
    /// The first place of each run that has work.
    runs: Vec<usize>,
    /// For each row, a bit for each sender that began the step with more than the threshold.
    thick: Masks,
}

type Masks = [u32; STAGE_HEIGHT];

#[inline(always)]
fn place_of(row: usize, column: usize) -> usize {
    row * STRIDE + FIRST_SENDER - 1 + column
}

#[inline(always)]
fn around<R: Copy>(plane: &Plane<R>, place: usize) -> Around<R> {
    [plane[place - STRIDE], plane[place - 1], plane[place + 1], plane[place + STRIDE]]
}

/// Copies a tile and its border from the tiles at its links.
#[inline(always)]
fn fill<R: Copy>(plane: &mut Plane<R>, tiles: [&[R; CELLS]; LINKS]) {
    for row in 0..STAGE_HEIGHT {
        let (middle, first) = tile::source_of(row, BORDER);
        let (to, from) =
            (&mut plane[place_of(row, 0)..], |link: usize| &tiles[link][first..first + WIDTH]);
        to[..BORDER].copy_from_slice(&from(middle - 1)[WIDTH - BORDER..]);
        to[BORDER..BORDER + WIDTH].copy_from_slice(from(middle));
        to[BORDER + WIDTH..STAGE_WIDTH].copy_from_slice(&from(middle + 1)[..BORDER]);
    }
}

/// For each row that sends, a bit for each sender whose value is above a limit.
#[inline(always)]
fn above<R: Number>(simd: impl Simd, plane: &Plane<R>, limit: R) -> Masks {
    let mut masks = [0; STAGE_HEIGHT];
    for (row, mask) in masks.iter_mut().enumerate().take(STAGE_HEIGHT - 1).skip(1) {
        for run in 0..SENDERS / R::RUN {
            let first = place_of(row, 1 + run * R::RUN);
            *mask |= R::above(simd, &plane[first..first + R::RUN], limit) << (run * R::RUN);
        }
    }
    masks
}

impl<R: Number> Stage<R> {
    pub fn new() -> Self {
        let plane = [R::of(0.0); PLACES];
        Self {
            ground: plane,
            thickness: plane,
            warmth: plane,
            outflows: [plane; 4],
            new_thickness: plane,
            mixed_warmth: plane,
            growth: plane,
            runs: Vec::new(),
            thick: [0; STAGE_HEIGHT],
        }
    }

    /// A tile's first state, from the terrain at its links.
    pub fn lay(
        &mut self,
        grounds: [&[R; CELLS]; LINKS],
        rule: &Rule<R>,
        threshold: f64,
    ) -> (Box<Cells<R>>, Box<[Record; CELLS]>) {
        fill(&mut self.ground, grounds);
        let (mut cells, mut records) =
            (Box::new(Cells([[R::of(0.0); CELLS]; 3])), Box::new([Record::BLANK; CELLS]));
        for index in 0..CELLS {
            let place = place_of(BORDER + index / WIDTH, BORDER + index % WIDTH);
            let (cell, record) =
                rule.start(self.ground[place], around(&self.ground, place), threshold);
            cells.set(index, cell);
            records[index] = record;
        }
        (cells, records)
    }

    /// Takes the planes of the tile at each link.
    #[inline(always)]
    pub fn fill(&mut self, simd: impl Simd, tiles: [[&[R; CELLS]; 3]; LINKS], threshold: f64) {
        fill(&mut self.ground, tiles.map(|it| it[0]));
        fill(&mut self.thickness, tiles.map(|it| it[1]));
        fill(&mut self.warmth, tiles.map(|it| it[2]));
        self.thick = above(simd, &self.thickness, R::of(threshold));
    }

    #[inline(always)]
    pub fn pour(&mut self, rule: &Rule<R>, inlets: &[Inlet], depths: &[R]) {
        for inlet in inlets {
            let place =
                place_of(inlet.place as usize / STAGE_WIDTH, inlet.place as usize % STAGE_WIDTH);
            let cell = rule.pour(self.cell(place), depths[inlet.feed as usize]);
            (self.thickness[place], self.warmth[place]) = (cell.thickness, cell.warmth);
        }
    }

    /// Writes the tile's state after step `number`.
    #[inline(always)]
    pub fn advance(
        &mut self,
        simd: impl Simd,
        rule: &Rule<R>,
        threshold: f64,
        number: u32,
        next: &mut Cells<R>,
        records: &mut [Record; CELLS],
    ) -> Outcome {
        let wet = above(simd, &self.thickness, R::of(0.0));
        self.send(*rule, wet);
        self.receive(*rule, wet);

        let mut molten = above(simd, &self.new_thickness, R::of(0.0));
        let (warm, films) = (
            above(simd, &self.warmth, R::of(0.0)),
            above(simd, &self.growth, R::of(cell::SLIGHT_GROWTH)),
        );
        for row in BORDER..BORDER + HEIGHT {
            let (place, first) = (place_of(row, BORDER), (row - BORDER) * WIDTH);
            for (to, from) in
                next.0.iter_mut().zip([&self.ground, &self.new_thickness, &self.warmth])
            {
                to[first..first + WIDTH].copy_from_slice(&from[place..place + WIDTH]);
            }
            molten[row] = (molten[row] >> 1) % (1 << WIDTH);
            let mut rare = molten[row] & ((!self.thick[row] | !warm[row] | films[row]) >> 1);
            while rare != 0 {
                let column = rare.trailing_zeros() as usize;
                let (place, index) = (place + column, first + column);
                let cell = rule.cool(
                    Cell { warmth: self.mixed_warmth[place], ..next.get(index) },
                    self.growth[place],
                );
                let is_rim = cell::is_rim(around(&self.ground, place));
                let cell = cell::settle(cell, &mut records[index], is_rim, threshold, number);
                next.set(index, cell);
                molten[row] &= !(u32::from(cell.thickness <= R::of(0.0)) << column);
                rare &= rare - 1;
            }
        }
        let rows = &molten[BORDER..BORDER + HEIGHT];
        let columns = rows.iter().fold(0, |any, row| any | row);
        let edges = [rows[0], columns & 1, columns >> (WIDTH - 1), rows[HEIGHT - 1]];
        Outcome { is_molten: columns != 0, molten_edges: edges.map(|edge| edge != 0) }
    }

    /// Lists the runs of some rows in which a mask has a bit, or those in which it has none.
    #[inline(always)]
    fn list_runs(&mut self, rows: Range<usize>, has_bit: bool, mask_of: impl Fn(usize) -> u32) {
        self.runs.resize(STAGE_HEIGHT * SENDERS / R::RUN, 0);
        let mut count = 0;
        for row in rows {
            for first in (0..SENDERS).step_by(R::RUN) {
                self.runs[count] = place_of(row, 1 + first);
                count += usize::from(((mask_of(row) >> first) % (1 << R::RUN) != 0) == has_bit);
            }
        }
        self.runs.truncate(count);
    }

    /// The places of a listed run. The clamp changes nothing, but lets the compiler drop its checks.
    #[inline(always)]
    fn run(&self, index: usize) -> Range<usize> {
        let first = self.runs[index].clamp(STRIDE, PLACES - STRIDE - R::RUN);
        first..first + R::RUN
    }

    #[inline(always)]
    fn send(&mut self, rule: Rule<R>, wet: Masks) {
        self.list_runs(1..STAGE_HEIGHT - 1, false, |row| wet[row]);
        for run in 0..self.runs.len() {
            let (places, [north, west, east, south]) = (self.run(run), &mut self.outflows);
            for plane in [north, west, east, south, &mut self.new_thickness] {
                plane[places.clone()].fill(R::of(0.0));
            }
        }
        self.list_runs(1..STAGE_HEIGHT - 1, true, |row| wet[row]);
        for run in 0..self.runs.len() {
            for place in self.run(run) {
                self.new_thickness[place] = rule.adherence(self.warmth[place]);
            }
        }
        for run in 0..self.runs.len() {
            for place in self.run(run) {
                let (grounds, lavas) =
                    (around(&self.ground, place), around(&self.thickness, place));
                let (kept, [north, west, east, south]) =
                    rule.outflows(self.cell(place), self.new_thickness[place], grounds, lavas);
                let [to_north, to_west, to_east, to_south] = &mut self.outflows;
                self.new_thickness[place] = kept;
                (to_north[place], to_west[place], to_east[place], to_south[place]) =
                    (north, west, east, south);
            }
        }
    }

    /// Leaves the new warmths in place of the old, as if every cell cooled only slightly.
    #[inline(always)]
    fn receive(&mut self, rule: Rule<R>, wet: Masks) {
        self.list_runs(BORDER..BORDER + HEIGHT, true, |row| {
            wet[row - 1] | wet[row] << 1 | wet[row] | wet[row] >> 1 | wet[row + 1]
        });
        for run in 0..self.runs.len() {
            for place in self.run(run) {
                let [to_north, to_west, to_east, to_south] = &self.outflows;
                let inflows = [
                    to_south[place - STRIDE],
                    to_east[place - 1],
                    to_west[place + 1],
                    to_north[place + STRIDE],
                ];
                let kept = Cell { thickness: self.new_thickness[place], ..self.cell(place) };
                let (mixed, growth) = rule.mix(kept, inflows, around(&self.warmth, place));
                (self.new_thickness[place], self.mixed_warmth[place]) =
                    (mixed.thickness, mixed.warmth);
                self.growth[place] = growth;
            }
        }
        for run in 0..self.runs.len() {
            for place in self.run(run) {
                let (thickness, warmth) = (self.new_thickness[place], self.mixed_warmth[place]);
                let mixed = Cell { thickness, warmth, ..self.cell(place) };
                self.warmth[place] = rule.cool_slightly(mixed, self.growth[place]).warmth;
            }
        }
    }

    #[inline(always)]
    fn cell(&self, place: usize) -> Cell<R> {
        Cell {
            ground: self.ground[place],
            thickness: self.thickness[place],
            warmth: self.warmth[place],
        }
    }
}
