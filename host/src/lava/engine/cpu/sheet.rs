//! A tile with a copy of its border, in rows that suit SIMD.

use std::ops::Range;

use ferrowarp_kernels::lava::cell::{self, Around, Cell};
use ferrowarp_kernels::lava::fv2::Ring;
use ferrowarp_kernels::lava::tile::{
    self, BORDER, CELLS, HEIGHT, OWN_COLUMNS, OWN_LINK, STAGE_HEIGHT, STAGE_WIDTH, WIDTH,
};
use ferrowarp_kernels::simt::math::{Real, set_bits};

/// The cells of a row that send flows: the tile's own, and one on either side.
pub const SENDERS: usize = WIDTH + 2;
/// Rows are padded so that each one's senders start a cache line of `f64`.
const PADDING: usize = 8;
pub const STRIDE: usize = PADDING + SENDERS;
pub const PLACES: usize = STRIDE * STAGE_HEIGHT + 2 * PADDING;

pub type Plane<R> = [R; PLACES];
/// For each row, a bit for each sender.
pub type Masks = [u32; STAGE_HEIGHT];

/// Cells that have changed in a tile's border, each with its place there.
pub type Letters<R> = Vec<(usize, Cell<R>)>;

#[repr(C, align(64))]
pub struct Sheet<R> {
    pub ground: Plane<R>,
    pub thickness: Plane<R>,
    pub warmth: Plane<R>,
}

/// Of a row and a column of the stage.
#[inline(always)]
pub fn place_of(row: usize, column: usize) -> usize {
    row * STRIDE + PADDING - 1 + column
}

/// The place of one of the tile's own cells.
#[inline(always)]
pub fn own_place(index: usize) -> usize {
    place_of(BORDER + index / WIDTH, BORDER + index % WIDTH)
}

#[inline(always)]
pub fn around<R: Copy>(plane: &Plane<R>, place: usize) -> Around<R> {
    [plane[place - STRIDE], plane[place - 1], plane[place + 1], plane[place + STRIDE]]
}

#[inline(always)]
pub fn ring<R: Copy>(plane: &Plane<R>, place: usize) -> Ring<R> {
    let (north, south) = (place - STRIDE, place + STRIDE);
    [around(plane, place), [plane[north - 1], plane[north + 1], plane[south - 1], plane[south + 1]]]
}

/// Each place of the border, with the link to the tile that has it, and its index there.
pub fn border() -> impl Iterator<Item = (usize, (usize, usize))> {
    let cells = (0..STAGE_HEIGHT).flat_map(|row| {
        let is_own = (BORDER..BORDER + HEIGHT).contains(&row);
        (0..BORDER)
            .chain(if is_own { BORDER + WIDTH } else { BORDER }..STAGE_WIDTH)
            .map(move |it| (row, it))
    });
    cells.map(|(row, column)| (place_of(row, column), tile::source_of([row as u32, column as u32])))
}

/// The places of the set bits, from the lowest.
#[inline(always)]
pub fn bits(mask: u32) -> impl Iterator<Item = usize> {
    set_bits(mask).map(|bit| bit as usize)
}

impl<R: Real> Sheet<R> {
    /// The terrain of the tile at each link, with no lava.
    pub fn bare<'a>(terrain: impl Fn(usize) -> &'a [R; CELLS]) -> Box<Self> {
        let plane = [R::of(0.0); PLACES];
        let mut sheet = Box::new(Self { ground: plane, thickness: plane, warmth: plane });
        let own = (0..CELLS).map(|index| (own_place(index), (OWN_LINK, index)));
        for (place, (link, index)) in own.chain(border()) {
            sheet.ground[place] = terrain(link)[index];
        }
        sheet
    }

    #[inline(always)]
    pub fn is_rim(&self, place: usize, is_fv2: bool) -> bool {
        let [sides, corners] = ring(&self.ground, place);
        cell::is_rim(sides) || (is_fv2 && cell::is_rim(corners))
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> Cell<R> {
        Cell {
            ground: self.ground[place],
            thickness: self.thickness[place],
            warmth: self.warmth[place],
        }
    }

    #[inline(always)]
    pub fn set(&mut self, place: usize, cell: Cell<R>) {
        (self.ground[place], self.thickness[place], self.warmth[place]) =
            (cell.ground, cell.thickness, cell.warmth);
    }

    /// Lists those of some cells of its own that lie in the border of the tile at a link.
    #[inline(always)]
    pub fn post(&self, link: usize, changed: &Masks, letters: &mut Letters<R>) {
        let ((rows, columns), shift) =
            (border_of(link), link / 3 * HEIGHT * STRIDE + link % 3 * WIDTH);
        letters.clear();
        for row in rows {
            for place in bits(changed[row] & columns).map(|bit| place_of(row, 1 + bit)) {
                letters.push((place + HEIGHT * STRIDE + WIDTH - shift, self.get(place)));
            }
        }
    }
}

/// The rows of a tile's own cells that lie in the border of the tile at a link, and their columns' bits.
#[inline(always)]
pub fn border_of(link: usize) -> (Range<usize>, u32) {
    const EDGE: u32 = (1 << BORDER) - 1;
    const ROWS: [[usize; 2]; 3] = [[BORDER, BORDER], [BORDER, HEIGHT], [HEIGHT, BORDER]];
    const COLUMNS: [u32; 3] = [EDGE << 1, OWN_COLUMNS, EDGE << (1 + WIDTH - BORDER)];
    let [first, count] = ROWS[link / 3];
    (first..first + count, COLUMNS[link % 3])
}
