//! Members that are solved side by side, all with the factors of the case's own Jacobian.
//!
//! It is the chord method. A step only has to cut the mismatch, so it is found in `f32`, while the
//! voltages and the mismatch stay in `f64`. The members share each read of the Y-bus and of the
//! factors. They never mix, so none depends on its company. One that does not converge in this way
//! is left [unsettled](Status::UNSETTLED).

mod outage;
pub mod pack;
pub mod products;
pub mod program;

use core::cell::Cell;

use bytemuck::Zeroable;

use self::outage::{Outage, square};
use self::pack::{Lane, Pack, Rows, Seat};
use self::products::{Mismatches, Substitution};
use super::NONE;
use super::complex::{Block, Complex, Polar};
use super::edit::Member;
use super::member::Job;
use super::outcome::{Breach, Outcome, Solved, Status};
use super::tables::{Kind, Link, Tables, Word, trusted, trusted_place};
use super::team::Team;
use super::workspace::{Slots, take};
use crate::simt::math::Real;

/// By then, Newton's method would have been quicker.
const MOST_STEPS: u32 = 30;

/// After the buses' rows of the steps comes one of zeros, and then so many that are spare.
pub const SPARE_ROWS: usize = 64;

/// The arrays in which a team solves `N` members at a time.
#[derive(Clone, Copy)]
pub struct Arrays<'a, const N: usize> {
    voltages: Rows<'a, Pack<f64, N>>,
    injections: Rows<'a, Pack<f64, N>>,
    outputs: Rows<'a, Pack<f64, N>>,
    /// Each end's two responses, one after another.
    responses: Rows<'a, Pack<f32, N>>,
    /// One for each lane.
    outages: Rows<'a, Outage>,
    /// Room for the steps, where a team has none that is quicker.
    pub steps: Rows<'a, Pack<f32, N>>,
}

impl<'a, const N: usize> Arrays<'a, N> {
    /// The rows of the steps.
    #[inline(always)]
    pub fn step_rows(tables: &Tables) -> usize {
        tables.nodes.len() + 1 + SPARE_ROWS
    }

    /// The memory that they take for each team. It is even, so that no pack straddles two sectors.
    #[inline(always)]
    pub fn words(tables: &Tables) -> usize {
        let (buses, outage) = (tables.nodes.len(), size_of::<Outage>() / size_of::<Word>());
        (N * (4 * buses + tables.units.len() + outage) + N / 2 * Self::step_rows(tables))
            .next_multiple_of(2)
    }

    /// Lays them over the words of all the teams of a block.
    #[inline(always)]
    pub fn new(tables: &Tables, mut words: &'a [Cell<Word>], seat: Seat) -> Self {
        let (rest, buses) = (&mut words, tables.nodes.len());
        let all = |rows: usize| rows << seat.count_log2;
        Self {
            voltages: Rows { cells: take(rest, all(buses)), seat },
            injections: Rows { cells: take(rest, all(buses)), seat },
            outputs: Rows { cells: take(rest, all(tables.units.len())), seat },
            responses: Rows { cells: take(rest, all(4 * buses)), seat },
            outages: Rows { cells: take(rest, all(N)), seat },
            steps: Rows { cells: take(rest, all(Self::step_rows(tables))), seat },
        }
    }
}

/// A team, and all that it works with.
#[derive(Clone, Copy)]
pub struct Convoy<'a, T, S, const N: usize> {
    /// Who solves them.
    pub team: T,
    /// The batch.
    pub job: Job<'a>,
    /// Its start, by the parts of each voltage.
    pub start: &'a [Complex],
    /// The [`program`] that multiplies by the Y-bus.
    pub admittances: &'a [Word],
    /// The one that solves with the factors of the Jacobian at the start.
    pub factors: &'a [Word],
    /// The members' state.
    pub own: Arrays<'a, N>,
    /// Their mismatches, and then their steps.
    pub steps: S,
}

/// How one member is getting on.
#[derive(Clone, Copy)]
struct Course {
    is_running: bool,
    is_solved: bool,
    /// Its mismatch two steps ago, and one.
    sizes: [f64; 2],
}

impl<T: Team, S: Slots<Pack<f32, N>>, const N: usize> Convoy<'_, T, S, N> {
    /// Solves the members from number `first` on, which all [suit a convoy](super::member::Rules::suit_a_convoy).
    /// `end` hears each one's lane and outcome, and `see` of each limit that is broken.
    #[inline(always)]
    pub fn solve(
        &self,
        members: &[Member],
        first: usize,
        see: impl Fn(Breach),
        mut end: impl FnMut(usize, Outcome),
    ) {
        let Self { team, job, own, .. } = self;
        // Lanes past the last member keep in step, with a copy of it.
        let member = |lane: usize| &members[(first + lane).min(members.len() - 1)];
        let mut links = [NONE; N];
        for (lane, link) in links.iter_mut().enumerate() {
            *link = self.link_lost_by(member(lane));
        }
        for lane in 0..N {
            job.schedule(*team, member(lane), Lane(own.injections, lane), Lane(own.outputs, lane));
        }
        let (solved, iterations) = self.converge(links);
        for lane in 0..N {
            let is_solved = solved >> lane & 1 == 1 && first + lane < members.len();
            let link = self.link_lost_by(member(lane));
            let state = State { job, voltages: Lane(own.voltages, lane), link };
            let tally = |breach| {
                if is_solved {
                    see(job.tally(breach));
                }
            };
            let outcome = state.summarize(*team, &job.tables, member(lane).number as u32, tally);
            if first + lane < members.len() {
                let unsettled = Outcome { status: Status::UNSETTLED, ..Outcome::EMPTY };
                end(lane, Outcome { iterations, ..if is_solved { outcome } else { unsettled } });
            }
        }
    }

    /// A bus's voltage in a member that is solved.
    #[inline(always)]
    pub fn voltage(&self, lane: usize, bus: usize) -> Polar {
        let (voltages, start) = (Lane(self.own.voltages, lane), self.job.start[bus]);
        let turn = voltages.at(bus) * self.start[bus].conj();
        let is_free = self.job.tables.nodes[bus].kind.has_free_angle();
        let turned = if is_free { libm::atan2(turn.im, turn.re).to_degrees() } else { 0.0 };
        let magnitude = State { job: &self.job, voltages, link: NONE }.magnitude_at(bus);
        Polar { magnitude: magnitude.copysign(start.magnitude), degrees: start.degrees + turned }
    }

    #[inline(always)]
    fn link_lost_by(&self, member: &Member) -> u32 {
        if member.outages > 0 { self.job.edits[member.edits[0] as usize].target } else { NONE }
    }

    #[inline(always)]
    fn buses(&self) -> impl Iterator<Item = usize> {
        self.team.share(0..self.job.tables.nodes.len())
    }

    #[inline(always)]
    fn kind(&self, bus: usize) -> Kind {
        trusted_place(self.job.tables.nodes, bus).kind
    }

    /// Returns a bit for each lane that is solved, and the steps that the convoy took.
    #[inline(always)]
    fn converge(&self, links: [u32; N]) -> (u32, u32) {
        let (buses, start) = (self.start.len(), |bus| trusted(self.start, bus));
        self.team.for_each::<4, _>(buses, start, |bus, it| {
            self.own.voltages.set(bus, Pack::of(|_| [it.re, it.im]))
        });
        self.team.share(0..1).for_each(|_| self.steps.set(buses, Pack::zeroed()));
        let has_outages = self.team.any(links != [NONE; N]);
        if has_outages {
            self.prepare_outages(links);
        }
        let mut courses =
            [Course { is_running: true, is_solved: false, sizes: [f64::INFINITY; 2] }; N];
        let mut steps = 0;
        loop {
            if has_outages {
                self.inject_lost_flows(links);
            }
            let (sizes, mut running) = (self.find_mismatches(), [false; N]);
            for (lane, it) in courses.iter_mut().enumerate() {
                let size = sizes.lane(lane).largest_part();
                it.is_solved |= it.is_running & (size < self.job.rules.stop.tolerance);
                // The largest mismatch may rise for one step on its way down.
                it.is_running &= !it.is_solved & (size < it.sizes[0]) & (steps < MOST_STEPS);
                (it.sizes, running[lane]) = ([it.sizes[1], size], it.is_running);
            }
            if !self.team.any(running != [false; N]) {
                break;
            }
            self.substitute();
            self.take_steps(running, has_outages.then(|| self.amounts(links)));
            steps += 1;
        }
        (courses.iter().rev().fold(0, |bits, it| 2 * bits + u32::from(it.is_solved)), steps)
    }

    /// Has one thread visit each lane that has lost a link.
    #[inline(always)]
    fn for_each_outage(&self, links: [u32; N], visit: impl Fn(usize, &Link)) {
        for lane in self.team.share(0..N) {
            // Indexing by the lane would move the array out of a GPU's registers.
            let own =
                (0..N).fold(NONE, |own, other| if other == lane { links[other] } else { own });
            if let Some(link) = self.job.tables.links.get(own as usize) {
                visit(lane, link);
            }
        }
        self.team.sync();
    }

    #[inline(always)]
    fn prepare_outages(&self, links: [u32; N]) {
        let (Self { own, job, .. }, buses) = (self, self.job.tables.nodes.len());
        for response in 0..4 {
            let mut ends = [NONE; N];
            for (end, &link) in ends.iter_mut().zip(&links) {
                *end = job.tables.links.get(link as usize).map_or(NONE, |it| it.ends[response / 2]);
            }
            for bus in self.buses() {
                let unit = Complex::new((1 - response % 2) as f64, (response % 2) as f64);
                let unit_at =
                    |end| if end == bus as u32 { self.kind(bus).mask(unit) } else { Complex::ZERO };
                self.steps.set(bus, Pack::of(|lane| unit_at(ends[lane]).narrow()));
            }
            self.team.sync();
            self.substitute();
            self.buses()
                .for_each(|bus| own.responses.set(response * buses + bus, self.steps.at(bus)));
        }
        self.team.sync();
        self.for_each_outage(
            links,
            #[inline(always)]
            |lane, link| {
                let ends = [link.ends[0] as usize, link.ends[1] as usize];
                let at = |row, response| Lane(own.responses, lane).at(response * buses + ends[row]);
                let responses = square(|row, end| Block {
                    by_angle: at(row, 2 * end),
                    by_magnitude: at(row, 2 * end + 1),
                });
                let (voltages, scheduled) = (
                    at_ends(Lane(own.voltages, lane), link),
                    at_ends(Lane(own.injections, lane), link),
                );
                own.outages.set(lane, Outage::new(link, voltages, responses, scheduled));
            },
        );
    }

    #[inline(always)]
    fn inject_lost_flows(&self, links: [u32; N]) {
        let own = &self.own;
        self.for_each_outage(
            links,
            #[inline(always)]
            |lane, link| {
                let (flows, scheduled) = (
                    link.flows(at_ends(Lane(own.voltages, lane), link)),
                    own.outages.at(lane).scheduled,
                );
                let ([from, to], at_from) = (link.ends, scheduled[0] + flows[0]);
                let at_to = flows[1] + if from == to { at_from } else { scheduled[1] };
                Lane(own.injections, lane).set(from as usize, at_from);
                Lane(own.injections, lane).set(to as usize, at_to);
            },
        );
    }

    /// How much of each end's two responses the steps lack.
    #[inline(always)]
    fn amounts(&self, links: [u32; N]) -> [Pack<f32, N>; 2] {
        let mut amounts = [Pack::<f32, N>::zeroed(); 2];
        for (lane, &link) in links.iter().enumerate() {
            let Some(link) = self.job.tables.links.get(link as usize) else { continue };
            let step = |end: usize| self.steps.at(link.ends[end] as usize).lane(lane);
            let own = self.own.outages.at(lane).amounts([step(0), step(1)]);
            for (all, &own) in amounts.iter_mut().zip(&own) {
                [all.re[lane], all.im[lane]] = own.narrow();
            }
        }
        amounts
    }

    /// Fills `steps`, and returns the largest of each lane's mismatches.
    #[inline(always)]
    fn find_mismatches(&self) -> Pack<f32, N> {
        let (Arrays { voltages, injections, .. }, nodes) = (self.own, self.job.tables.nodes);
        let mut product =
            Mismatches { nodes, voltages, injections, found: self.steps, largest: Pack::zeroed() };
        program::run(self.team, self.admittances, &mut product);
        self.team.merge(product.largest, Pack::larger)
    }

    #[inline(always)]
    fn substitute(&self) {
        program::run(self.team, self.factors, &mut Substitution(self.steps));
    }

    #[inline(always)]
    fn take_steps(&self, running: [bool; N], amounts: Option<[Pack<f32, N>; 2]>) {
        let (own, buses) = (&self.own, self.start.len());
        let response = |which: usize, bus: usize| match amounts {
            Some(_) => own.responses.at(which * buses + bus),
            None => Pack::zeroed(),
        };
        self.team.for_each::<3, _>(
            buses,
            #[inline(always)]
            |bus| {
                let responses =
                    [[response(0, bus), response(1, bus)], [response(2, bus), response(3, bus)]];
                (own.voltages.at(bus), self.kind(bus), responses)
            },
            #[inline(always)]
            |bus, (voltages, kind, responses)| {
                let mut steps = self.steps.at(bus);
                if let Some([from, to]) = amounts {
                    steps = to.through_each(responses[1], from.through_each(responses[0], steps));
                }
                let moved = Pack::of(
                    #[inline(always)]
                    |it| {
                        let step =
                            if running[it] { kind.mask(steps.lane(it)) } else { Complex::ZERO };
                        let Complex { re, im } = voltages.lane(it) * undoing(step);
                        [re, im]
                    },
                );
                own.voltages.set(bus, moved);
            },
        );
        self.team.sync();
    }
}

/// What a step multiplies a voltage by. Cayley's form of the turn keeps the magnitude, with no sine.
#[inline(always)]
fn undoing(step: Complex) -> Complex {
    let square = 0.25 * step.re * step.re;
    Complex::new(1.0 - square, -step.re).scaled((1.0 - step.im) * (1.0 + square).reciprocal())
}

#[inline(always)]
fn at_ends(values: impl Slots<Complex>, link: &Link) -> [Complex; 2] {
    [values.at(link.ends[0] as usize), values.at(link.ends[1] as usize)]
}

/// One member's solution.
struct State<'a, const N: usize> {
    job: &'a Job<'a>,
    voltages: Lane<'a, f64, N>,
    link: u32,
}

impl<const N: usize> State<'_, N> {
    /// A bus that holds its voltage has it exactly, whatever the turns have rounded.
    #[inline(always)]
    fn magnitude_at(&self, bus: usize) -> f64 {
        let (free, held) =
            (self.voltages.at(bus).norm_squared().root(), trusted(self.job.start, bus).magnitude);
        if trusted_place(self.job.tables.nodes, bus).kind == Kind::PQ { free } else { held.abs() }
    }
}

impl<const N: usize> Solved for State<'_, N> {
    #[inline(always)]
    fn magnitude(&self, bus: usize) -> Option<f64> {
        Some(self.magnitude_at(bus))
    }

    #[inline(always)]
    fn across(&self, index: u32, link: &Link) -> Option<[Complex; 2]> {
        Some(at_ends(self.voltages, link)).filter(|_| index != self.link)
    }
}
