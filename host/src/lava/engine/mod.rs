//! Takes checked runs to their ends on a back end: one with snapshots, or many for their sum.

mod cpu;
mod gpu;
mod number;

use std::sync::Mutex;

use ferrowarp_kernels::lava::tile::CELLS;
use rayon::prelude::*;

use self::gpu::{Batch, Pool};
use self::number::Number;
use super::patch::Patch;
use super::run::{Run, Standing};
use super::{Flow, Terrain};
use crate::device::{Backend, Span, Work};
use crate::progress::{Listener, Meter};
use crate::{Device, DeviceUsed, Precision, Result};

/// The steps of progress in a run.
const TICKS: usize = 1_000_000;

/// Some runs that step together.
trait Automaton {
    /// Goes on from `steps` for a few milliseconds, to `limit` at most, and says where it stopped.
    fn advance(&mut self, steps: u32, limit: u32) -> Result<u32>;

    /// For each run, the last count of steps after which it had molten lava.
    fn molten_until(&self) -> Vec<u32>;

    /// Gives each patch, with the number of its run, in any order.
    fn visit(&mut self, visit: &mut dyn FnMut(usize, Patch)) -> Result<()>;

    /// The sum over all cells of the molten and the solid.
    fn total_thickness(&mut self) -> Result<f64> {
        let mut total = 0.0;
        self.visit(&mut |_, patch| {
            total += patch.cells.iter().map(|it| it.thickness()).sum::<f64>()
        })?;
        Ok(total)
    }
}

/// Makes the run of a number.
pub type Source<'a> = &'a (dyn Fn(usize) -> Result<Run> + Sync);

/// What many runs add up to. Patches come in any order, which must not change the result.
pub trait Sink: Send {
    fn take(&mut self, run: usize, patch: &Patch);
    fn end(&mut self, run: usize, standing: Standing);
}

/// A callback for the state after every so many steps.
pub type Snapshots<'a> = (u32, &'a mut dyn FnMut(&Flow) -> Result<()>);

/// An [`Engine`] of either precision.
pub trait AnyEngine: Send {
    /// Picks the device for `rounds` times `count` runs that are like these.
    fn choose(&mut self, samples: &[Run], count: usize, rounds: usize) -> Result<()>;
    fn run_one(
        &mut self,
        run: &Run,
        snapshots: Option<Snapshots>,
        listener: Option<&Listener>,
    ) -> Result<Flow>;
    /// The molten and solid volume at the end of a run, whose cells stay where they are.
    fn volume(&mut self, run: &Run, listener: Option<&Listener>) -> Result<f64>;
    /// The runs have one model, one threshold, and one first and last step.
    fn run_many(
        &mut self,
        count: usize,
        source: Source,
        sink: &mut dyn Sink,
        meter: Meter,
    ) -> Result<()>;
    fn device(&self) -> DeviceUsed;
    fn take_spans(&mut self) -> Result<Vec<Span>>;
}

pub fn new(device: &Device, terrain: &Terrain, precision: Precision) -> Box<dyn AnyEngine> {
    match precision {
        Precision::F32 => Box::new(Engine::<f32>::new(device, terrain)),
        Precision::F64 => Box::new(Engine::<f64>::new(device, terrain)),
    }
}

struct Engine<R> {
    terrain: Terrain,
    tiles: Vec<[R; CELLS]>,
    backend: Backend<Pool<R>>,
}

impl<R: Number> Engine<R> {
    fn new(device: &Device, terrain: &Terrain) -> Self {
        Self { terrain: terrain.clone(), tiles: terrain.tiled(), backend: Backend::new(device) }
    }

    fn start<'a>(&'a mut self, run: &'a Run) -> Result<Box<dyn Automaton + 'a>> {
        Ok(match self.backend.on_gpu() {
            Some((gpu, pool)) => Box::new(Batch::start(gpu, pool, std::slice::from_ref(run))?),
            None => Box::new(cpu::Field::new(
                self.terrain.layout(),
                &self.tiles,
                run,
                rayon::current_num_threads(),
            )?),
        })
    }

    /// The constants are rounded from the times of Etna in `docs/performance.md`.
    fn work(&self, samples: &[Run], count: usize, rounds: usize) -> Work {
        const CORE_SECONDS_A_CELL: f64 = 25e-9;
        /// A core that helps with one run needs this many molten cells, to be worth its waiting.
        const CELLS_A_CORE: f64 = 750.0;
        const INSTRUCTIONS_A_CELL: f64 = 2000.0;
        /// However little lava there is, a step waits for memory and for a grid barrier.
        const INSTRUCTIONS_A_STEP: f64 = 1.8e8;
        let mean =
            |of: &dyn Fn(&Run) -> f64| samples.iter().map(of).sum::<f64>() / samples.len() as f64;
        let steps = mean(&Run::expected_steps) * rounds as f64;
        let cells = mean(&|run| run.expected_cells(&self.terrain) + CELLS as f64 / 4.0);
        Work {
            core_seconds: steps * cells * count as f64 * CORE_SECONDS_A_CELL,
            gpu_instructions: steps
                * (INSTRUCTIONS_A_STEP + cells * count as f64 * INSTRUCTIONS_A_CELL),
            precision: if R::SINGLE { Precision::F32 } else { Precision::F64 },
        }
        .on_at_most(count as f64 * (cells / CELLS_A_CORE).max(1.0))
    }
}

impl<R: Number> AnyEngine for Engine<R> {
    fn choose(&mut self, samples: &[Run], count: usize, rounds: usize) -> Result<()> {
        let work = self.work(samples, count, rounds);
        let first_pages = samples.iter().map(|run| run.first_tiles.len()).max().unwrap_or(0);
        self.backend.choose(
            work,
            |gpu| Pool::new(gpu, self.terrain.layout()),
            |gpu, pool| pool.reserve(gpu, &self.tiles, count, first_pages),
        )
    }

    fn run_one(
        &mut self,
        run: &Run,
        mut snapshots: Option<Snapshots>,
        listener: Option<&Listener>,
    ) -> Result<Flow> {
        let (terrain, runs) = (self.terrain.clone(), std::slice::from_ref(run));
        let mut automaton = self.start(run)?;
        let meter = Meter::new(listener, TICKS as u64);
        let mut clock = Clock::new(runs, &meter);
        let every = snapshots.as_ref().map_or(u32::MAX, |(every, _)| *every);
        let mut pause = run.first_step;
        loop {
            pause = (pause / every + 1).saturating_mul(every);
            let end = clock.run_to(&mut *automaton, pause)?[0];
            let is_over = end.steps <= pause;
            let mut patches = Vec::new();
            automaton.visit(&mut |_, patch| patches.push(patch))?;
            let standing =
                if is_over { end } else { Standing { steps: pause, is_finished: false } };
            let flow = Flow::new(&terrain, run, standing, patches);
            match &mut snapshots {
                Some((_, take)) if !is_over => take(&flow)?,
                _ => return Ok(flow),
            }
        }
    }

    fn volume(&mut self, run: &Run, listener: Option<&Listener>) -> Result<f64> {
        let (area, meter) = (self.terrain.cell_area(), Meter::new(listener, TICKS as u64));
        let mut automaton = self.start(run)?;
        Clock::new(std::slice::from_ref(run), &meter).run_to(&mut *automaton, u32::MAX)?;
        Ok(automaton.total_thickness()? * area)
    }

    fn run_many(
        &mut self,
        count: usize,
        source: Source,
        sink: &mut dyn Sink,
        meter: Meter,
    ) -> Result<()> {
        let (meter, sink) = (meter.with_total(count * TICKS), Mutex::new(sink));
        let hand_over = |automaton: &mut dyn Automaton, first: usize, ends: Vec<Standing>| {
            let mut sink = sink.lock().expect("the lock guards no panic");
            (first..).zip(ends).for_each(|(run, end)| sink.end(run, end));
            automaton.visit(&mut |run, patch| sink.take(first + run, &patch))
        };
        let Some((gpu, pool)) = self.backend.on_gpu() else {
            let (layout, tiles) = (self.terrain.layout(), &self.tiles);
            let threads = rayon::current_num_threads().div_ceil(count.max(1));
            return (0..count).into_par_iter().with_max_len(1).try_for_each(|number| {
                let runs = [source(number)?];
                let mut field = cpu::Field::new(layout, tiles, &runs[0], threads)?;
                let ends = Clock::new(&runs, &meter).run_to(&mut field, u32::MAX)?;
                hand_over(&mut field, number, ends)
            });
        };

        let (mut first, mut size) = (0, pool.most_runs());
        while first < count {
            let runs: Vec<Run> =
                (first..count.min(first + size)).map(source).collect::<Result<_>>()?;
            let outcome = Batch::start(gpu, pool, &runs).and_then(|mut batch| {
                let ends = Clock::new(&runs, &meter).run_to(&mut batch, u32::MAX)?;
                hand_over(&mut batch, first, ends)
            });
            match outcome {
                // Only running them tells how much room they need.
                Err(_) if pool.has_overflowed() && runs.len() > 1 => size = runs.len() / 2,
                outcome => first += outcome.map(|()| runs.len())?,
            }
        }
        Ok(())
    }

    fn device(&self) -> DeviceUsed {
        self.backend.used()
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.backend.take_spans()
    }
}

/// The count of an automaton's steps.
///
/// Steps after a run has come to rest change nothing. So no back end needs a rule to stop, and the
/// host looks only now and then.
struct Clock<'a> {
    runs: &'a [Run],
    meter: &'a Meter<'a>,
    steps: u32,
    ticks: usize,
}

impl<'a> Clock<'a> {
    fn new(runs: &'a [Run], meter: &'a Meter) -> Self {
        Self { runs, meter, steps: runs[0].first_step, ticks: 0 }
    }

    /// Steps until every run is over, or to `pause`. It gives each run's end, as far as is known.
    fn run_to(&mut self, automaton: &mut dyn Automaton, pause: u32) -> Result<Vec<Standing>> {
        let limit = self.runs[0].eruption.step_limit();
        loop {
            let runs = self.runs.iter().zip(automaton.molten_until());
            let rests: Vec<_> =
                runs.map(|(run, molten_until)| run.rest(self.steps, molten_until)).collect();
            if self.steps > 0 {
                self.report(&rests, limit)?;
            }
            if self.steps >= limit.min(pause) || rests.iter().all(Option::is_some) {
                return Ok(self.runs.iter().zip(rests).map(|(run, rest)| run.end(rest)).collect());
            }
            self.steps = automaton.advance(self.steps, limit.min(pause))?;
        }
    }

    fn report(&mut self, rests: &[Option<u32>], limit: u32) -> Result<()> {
        let steps = f64::from(self.steps);
        let share = |(run, rest): (&Run, &Option<u32>)| match rest {
            Some(_) => 1.0,
            None => steps / run.expected_steps().max(1.1 * steps).min(limit.into()),
        };
        let ticks = (self.runs.iter().zip(rests).map(share).sum::<f64>() * TICKS as f64) as usize;
        let earlier = self.ticks;
        self.ticks = ticks.max(earlier);
        self.meter.advance(self.ticks - earlier)
    }
}
