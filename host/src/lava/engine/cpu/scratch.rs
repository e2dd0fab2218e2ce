//! One tile's step on the CPU, in loops that the compiler vectorises.
//!
//! A row is worked in *runs* of one cache line, and runs away from the lava are skipped. Each process
//! is a short loop over all the runs, so that a core overlaps their long chains of arithmetic.
//! `dispatch!` compiles these loops once for each instruction set, so all that they call is inlined.

use std::ops::Range;

use fearless_simd::Simd;
use ferrowarp_kernels::lava::cell::{self, Cell, Record, Rule};
use ferrowarp_kernels::lava::fv2::Ring;
use ferrowarp_kernels::lava::tile::{
    BORDER, CELLS, HEIGHT, Inlet, OWN_COLUMNS, STAGE_HEIGHT, STAGE_WIDTH, WIDTH,
};

use super::sheet::{Masks, PLACES, Plane, SENDERS, STRIDE, Sheet, around, bits, place_of, ring};
use crate::lava::engine::number::Number;

const SENDING_ROWS: Range<usize> = 1..STAGE_HEIGHT - 1;
const OWN_ROWS: Range<usize> = BORDER..BORDER + HEIGHT;

/// What all the tiles of a step have in common.
pub struct Step<'a, R> {
    pub rule: Rule<R>,
    pub threshold: f64,
    pub is_fv2: bool,
    pub number: u32,
    /// What each feed pours.
    pub depths: &'a [R],
}

/// The tile's own cells that a step has changed, and those that it has left molten.
pub struct Outcome {
    pub changed: Masks,
    pub molten: Masks,
}

/// What a core needs while it steps a tile.
#[repr(C, align(64))]
pub struct Scratch<R> {
    /// These two are 0 between tiles.
    outflows: Ring<Plane<R>>,
    kept: Plane<R>,
    mixed_warmth: Plane<R>,
    growth: Plane<R>,
}

/// The runs that have work.
struct Runs {
    firsts: [u16; STAGE_HEIGHT * SENDERS / 8],
    count: usize,
}

impl Runs {
    /// Those of some rows in which a mask has a bit.
    #[inline(always)]
    fn of<R: Number>(rows: Range<usize>, mask_of: impl Fn(usize) -> u32) -> Self {
        let mut runs = Self { firsts: [0; _], count: 0 };
        for row in rows {
            for first in (0..SENDERS / R::RUN).map(|run| run * R::RUN) {
                runs.firsts[runs.count] = place_of(row, 1 + first) as u16;
                runs.count += usize::from(!(mask_of(row) >> first).is_multiple_of(1 << R::RUN));
            }
        }
        runs
    }

    /// The places of each. The clamp changes nothing, but lets the compiler drop its checks.
    #[inline(always)]
    fn iter<R: Number>(&self) -> impl Iterator<Item = Range<usize>> {
        let firsts = self.firsts[..self.count].iter();
        firsts
            .map(|&it| usize::from(it).clamp(STRIDE + 1, PLACES - STRIDE - 1 - R::RUN))
            .map(|it| it..it + R::RUN)
    }
}

/// New values for a run, in each of `N` planes.
///
/// They wait here until all are known. The compiler will not vectorise so short a loop if it has to
/// check that the planes that it writes are not those that it reads.
struct Fresh<R, const N: usize>([[R; 16]; N]);

impl<R: Number, const N: usize> Fresh<R, N> {
    #[inline(always)]
    fn of(run: &Range<usize>, values_at: impl Fn(usize) -> [R; N]) -> Self {
        let mut planes = [[R::of(0.0); _]; N];
        for lane in 0..R::RUN {
            for (plane, value) in planes.iter_mut().zip(&values_at(run.start + lane)) {
                plane[lane] = *value;
            }
        }
        Self(planes)
    }

    #[inline(always)]
    fn store(&self, run: &Range<usize>, mut planes: [&mut Plane<R>; N]) {
        for (plane, values) in planes.iter_mut().zip(&self.0) {
            plane[run.clone()].copy_from_slice(&values[..R::RUN]);
        }
    }
}

/// The senders whose value is above a limit.
#[inline(always)]
fn above<R: Number>(simd: impl Simd, plane: &Plane<R>, limit: R) -> Masks {
    let mut masks = [0; STAGE_HEIGHT];
    for row in SENDING_ROWS {
        for run in 0..SENDERS / R::RUN {
            let first = place_of(row, 1 + run * R::RUN);
            masks[row] |= R::above(simd, &plane[first..first + R::RUN], limit) << (run * R::RUN);
        }
    }
    masks
}

impl<R: Number> Scratch<R> {
    pub fn new() -> Self {
        let plane = [R::of(0.0); PLACES];
        Self { outflows: [[plane; 4]; 2], kept: plane, mixed_warmth: plane, growth: plane }
    }

    /// Steps a sheet in place. Its border is wrong afterwards wherever its neighbours have changed.
    #[inline(always)]
    pub fn advance(
        &mut self,
        simd: impl Simd,
        step: &Step<R>,
        inlets: &[Inlet],
        sheet: &mut Sheet<R>,
        records: &mut [Record; CELLS],
    ) -> Outcome {
        let (rule, thick) = (step.rule, above(simd, &sheet.thickness, R::of(step.threshold)));
        for Inlet { place, feed } in inlets {
            let place = place_of(*place as usize / STAGE_WIDTH, *place as usize % STAGE_WIDTH);
            let (cell, depth) = (sheet.get(place), step.depths[*feed as usize]);
            sheet.set(
                place,
                if step.is_fv2 { rule.fv2_pour(cell, depth) } else { rule.pour(cell, depth) },
            );
        }
        let wet = above(simd, &sheet.thickness, R::of(0.0));
        let senders = Runs::of::<R>(SENDING_ROWS, |row| wet[row]);
        let receivers = Runs::of::<R>(OWN_ROWS, |row| {
            let column = wet[row - 1] | wet[row] | wet[row + 1];
            let sideways = if step.is_fv2 { column } else { wet[row] };
            column | sideways << 1 | sideways >> 1
        });
        // The adherence waits where what is kept will go.
        for run in senders.iter::<R>() {
            Fresh::of(
                &run,
                #[inline(always)]
                |place| [rule.adherence(sheet.warmth[place])],
            )
            .store(&run, [&mut self.kept]);
        }
        if step.is_fv2 {
            self.fv2_send(rule, &senders, sheet);
            self.mix::<true>(rule, &receivers, sheet);
        } else {
            self.send(rule, &senders, sheet);
            self.mix::<false>(rule, &receivers, sheet);
        }
        let (mut molten, rare) = self.cool(simd, rule, &receivers, sheet);
        for run in senders.iter::<R>() {
            let [[north, west, east, south], corners] = &mut self.outflows;
            for plane in [north, west, east, south, &mut self.kept] {
                plane[run.clone()].fill(R::of(0.0));
            }
            if step.is_fv2 {
                corners.iter_mut().for_each(|plane| plane[run.clone()].fill(R::of(0.0)));
            }
        }

        let mut changed = [0; STAGE_HEIGHT];
        for row in OWN_ROWS {
            molten[row] &= OWN_COLUMNS;
            changed[row] = wet[row] | molten[row];
            for bit in bits(molten[row] & (rare[row] | !thick[row])) {
                let (place, record) =
                    (place_of(row, 1 + bit), &mut records[(row - BORDER) * WIDTH + bit - 1]);
                let cell = rule.cool(
                    Cell { warmth: self.mixed_warmth[place], ..sheet.get(place) },
                    self.growth[place],
                );
                let is_rim = sheet.is_rim(place, step.is_fv2);
                let cell = cell::settle(cell, record, is_rim, step.threshold, step.number);
                sheet.set(place, cell);
                molten[row] &= !(u32::from(cell.thickness <= R::of(0.0)) << bit);
            }
        }
        Outcome { changed, molten }
    }

    #[inline(always)]
    fn send(&mut self, rule: Rule<R>, runs: &Runs, sheet: &Sheet<R>) {
        for run in runs.iter::<R>() {
            let fresh = Fresh::of(
                &run,
                #[inline(always)]
                |place| {
                    let (grounds, lavas) =
                        (around(&sheet.ground, place), around(&sheet.thickness, place));
                    let (kept, [north, west, east, south]) =
                        rule.outflows(sheet.get(place), self.kept[place], grounds, lavas);
                    [kept, north, west, east, south]
                },
            );
            let [north, west, east, south] = &mut self.outflows[0];
            fresh.store(&run, [&mut self.kept, north, west, east, south]);
        }
    }

    #[inline(always)]
    fn mix<const FV2: bool>(&mut self, rule: Rule<R>, runs: &Runs, sheet: &mut Sheet<R>) {
        for run in runs.iter::<R>() {
            let fresh = Fresh::of(
                &run,
                #[inline(always)]
                |place| {
                    let kept = Cell { thickness: self.kept[place], ..sheet.get(place) };
                    let (mixed, growth) = match FV2 {
                        true => rule.fv2_mix(kept, self.inflows(place), ring(&sheet.warmth, place)),
                        false => {
                            rule.mix(kept, self.inflows(place)[0], around(&sheet.warmth, place))
                        }
                    };
                    [mixed.thickness, mixed.warmth, growth]
                },
            );
            fresh.store(&run, [&mut sheet.thickness, &mut self.mixed_warmth, &mut self.growth]);
        }
    }

    #[inline(always)]
    fn inflows(&self, place: usize) -> Ring<R> {
        let ([sides, corners], north, south) = (&self.outflows, place - STRIDE, place + STRIDE);
        [
            [sides[3][north], sides[2][place - 1], sides[1][place + 1], sides[0][south]],
            [
                corners[3][north - 1],
                corners[2][north + 1],
                corners[1][south - 1],
                corners[0][south + 1],
            ],
        ]
    }

    #[inline(always)]
    fn fv2_send(&mut self, rule: Rule<R>, runs: &Runs, sheet: &Sheet<R>) {
        for run in runs.iter::<R>() {
            let fresh = Fresh::of(
                &run,
                #[inline(always)]
                |place| {
                    let (grounds, lavas) =
                        (ring(&sheet.ground, place), ring(&sheet.thickness, place));
                    let (kept, [[n, w, e, s], [nw, ne, sw, se]]) =
                        rule.fv2_outflows(sheet.get(place), self.kept[place], grounds, lavas);
                    [kept, n, w, e, s, nw, ne, sw, se]
                },
            );
            let [[n, w, e, s], [nw, ne, sw, se]] = &mut self.outflows;
            fresh.store(&run, [&mut self.kept, n, w, e, s, nw, ne, sw, se]);
        }
    }

    /// Cools every cell slightly. It returns those that have lava, and those that have either frozen
    /// or should have cooled by more.
    #[inline(always)]
    fn cool(
        &mut self,
        simd: impl Simd,
        rule: Rule<R>,
        runs: &Runs,
        sheet: &mut Sheet<R>,
    ) -> (Masks, Masks) {
        let (mut molten, mut rare) = ([0; STAGE_HEIGHT], [0; STAGE_HEIGHT]);
        for run in runs.iter::<R>() {
            let fresh = Fresh::of(
                &run,
                #[inline(always)]
                |place| {
                    let mixed = Cell { warmth: self.mixed_warmth[place], ..sheet.get(place) };
                    [rule.cool_slightly(mixed, self.growth[place]).warmth]
                },
            );
            fresh.store(&run, [&mut sheet.warmth]);
            let (row, bit) =
                ((run.start - place_of(0, 1)) / STRIDE, (run.start - place_of(0, 1)) % STRIDE);
            let lava = R::above(simd, &sheet.thickness[run.clone()], R::of(0.0));
            let warm = R::above(simd, &sheet.warmth[run.clone()], R::of(0.0));
            let steep = R::above(simd, &self.growth[run], R::of(cell::SLIGHT_GROWTH));
            molten[row] |= lava << bit;
            rare[row] |= (lava & !warm | steep) << bit;
        }
        (molten, rare)
    }
}
