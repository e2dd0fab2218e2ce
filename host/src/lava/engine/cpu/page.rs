//! A tile that lava has reached, and its exchange of borders with its neighbours.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use ferrowarp_kernels::lava::cell::Record;
use ferrowarp_kernels::lava::tile::{BORDER, CELLS, HEIGHT, LINKS, WIDTH};
use ferrowarp_kernels::simt::math::Real;

use super::sheet::{Letters, Masks, Sheet, bits, border_of};

/// In an inbox's flags, beside a bit for each link that has sent letters: lava lies next to the page.
const KNOCK: u32 = 1 << LINKS;

/// Only one thread at a time uses any part, so its locks never wait.
#[repr(align(128))]
pub struct Page<R> {
    state: Mutex<State<R>>,
    /// For even steps, and for odd ones: one is read while the other is filled.
    inboxes: [Inbox<R>; 2],
}

pub struct State<R> {
    pub tile: u32,
    pub inlets: Range<usize>,
    pub sheet: Box<Sheet<R>>,
    pub records: Box<[Record; CELLS]>,
    pub is_molten: bool,
    /// The count of steps after the last that had work for it.
    pub busy_until: u32,
}

#[repr(align(128))]
struct Inbox<R> {
    flags: AtomicU32,
    letters: [Mutex<Letters<R>>; LINKS],
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the run")
}

impl<R: Real> Page<R> {
    pub fn new(state: State<R>) -> Self {
        let inbox = || Inbox { flags: 0.into(), letters: Default::default() };
        Self { state: Mutex::new(state), inboxes: [inbox(), inbox()] }
    }

    pub fn state(&self) -> MutexGuard<'_, State<R>> {
        lock(&self.state)
    }

    fn inbox(&self, step: u32) -> &Inbox<R> {
        &self.inboxes[step as usize % 2]
    }

    /// Gives it work in a step, and drops any letters for that.
    pub fn rouse(&self, step: u32) {
        self.inbox(step).flags.store(KNOCK, Relaxed);
        self.inbox(step + 1).flags.store(0, Relaxed);
    }

    pub fn has_a_knock(&self, step: u32) -> bool {
        self.inbox(step).flags.load(Relaxed) & KNOCK != 0
    }

    /// Brings its border up to date for a step, and says whether lava lies next to it.
    #[inline(always)]
    pub fn read_letters(&self, step: u32, sheet: &mut Sheet<R>) -> bool {
        let inbox = self.inbox(step);
        let flags = inbox.flags.swap(0, Relaxed);
        for link in bits(flags & !KNOCK) {
            lock(&inbox.letters[link]).iter().for_each(|&(place, cell)| sheet.set(place, cell));
        }
        flags & KNOCK != 0
    }

    /// Takes what a neighbour has changed before a step. It lies at this link of that neighbour.
    #[inline(always)]
    pub fn take_letters(
        &self,
        step: u32,
        link: usize,
        sheet: &Sheet<R>,
        changed: &Masks,
        knocks: bool,
    ) {
        let (inbox, (mut rows, columns)) = (self.inbox(step), border_of(link));
        // A cell that is molten has changed, so there is no knock without a letter.
        if rows.any(|row| changed[row] & columns != 0) {
            sheet.post(link, changed, &mut lock(&inbox.letters[link]));
            inbox.flags.fetch_or(1 << link | if knocks { KNOCK } else { 0 }, Relaxed);
        }
    }
}

/// For each link, whether molten lava lies next to that tile.
#[inline(always)]
pub fn molten_edges(molten: &Masks, counts_corners: bool) -> [bool; LINKS] {
    let (north, south) = (molten[BORDER], molten[BORDER + HEIGHT - 1]);
    let (any, west, east) = (molten.iter().fold(0, |any, row| any | row), 1 << 1, 1 << WIDTH);
    let corner = |row: u32, column: u32| if counts_corners { row & column } else { 0 };
    [
        corner(north, west),
        north,
        corner(north, east),
        any & west,
        any,
        any & east,
        corner(south, west),
        south,
        corner(south, east),
    ]
    .map(|edge| edge != 0)
}
