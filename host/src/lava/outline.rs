//! The edges round some cells of a grid, as polygons that a GIS takes for valid.

use std::collections::BTreeSet;

/// Corners of cells, as columns and rows. The first is also the last.
pub type Ring = Vec<[isize; 2]>;

/// East, north, west and south, so that each is a left turn from the one before. Rows run south.
const STEPS: [[isize; 2]; 4] = [[1, 0], [0, -1], [-1, 0], [0, 1]];
/// From a corner, the cell on the left of a step in each direction.
const LEFT: [[isize; 2]; 4] = [[0, -1], [-1, -1], [-1, 0], [0, 0]];

/// A polygon for each group of cells that share sides: its outer ring anticlockwise, and then its holes.
pub fn polygons(mut is_left: Vec<bool>, width: usize) -> Vec<Vec<Ring>> {
    let (is_covered, height) = (is_left.clone(), is_left.len() / width);
    let index = |[column, row]: [isize; 2]| {
        let is_inside =
            (0..width as isize).contains(&column) && (0..height as isize).contains(&row);
        is_inside.then(|| row as usize * width + column as usize)
    };
    let mut polygons = Vec::new();
    for first in 0..is_left.len() {
        if !std::mem::take(&mut is_left[first]) {
            continue;
        }
        let (mut waiting, mut edges) =
            (vec![[first % width, first / width].map(|it| it as isize)], BTreeSet::new());
        while let Some([column, row]) = waiting.pop() {
            for (way, [across, down]) in LEFT.into_iter().enumerate() {
                let [right, below] = STEPS[(way + 3) % 4];
                let beyond = [column + right, row + below];
                match index(beyond).filter(|&it| is_covered[it]) {
                    Some(it) => waiting.extend(std::mem::take(&mut is_left[it]).then_some(beyond)),
                    None => _ = edges.insert(([column - across, row - down], way)),
                }
            }
        }
        // The westernmost edge lies on the outer ring.
        polygons.push(std::iter::from_fn(|| take_ring(&mut edges)).collect());
    }
    polygons
}

/// Where two cells of a group meet only at a corner, it turns right, so that no ring touches itself.
fn take_ring(edges: &mut BTreeSet<([isize; 2], usize)>) -> Option<Ring> {
    let (start, mut way) = edges.pop_first()?;
    let (mut ring, mut corner) = (vec![start], start);
    loop {
        corner = [corner[0] + STEPS[way][0], corner[1] + STEPS[way][1]];
        if corner == start {
            ring.push(start);
            return Some(ring);
        }
        let next = [3, 0, 1]
            .into_iter()
            .map(|turn| (way + turn) % 4)
            .find(|&it| edges.remove(&(corner, it)))?;
        if std::mem::replace(&mut way, next) != next {
            ring.push(corner);
        }
    }
}

#[test]
fn simple_rings_hold_exactly_the_cells() {
    let random = &mut crate::testing::Random::new(2);
    for share in (0..40).map(|it| f64::from(it) / 39.0) {
        let cells: Vec<bool> = (0..11 * 13).map(|_| random.between(0.0, 1.0) < share).collect();
        let polygons = polygons(cells.clone(), 11);
        for (place, ring) in polygons.iter().flat_map(|it| it.iter().enumerate()) {
            let area: isize = ring.array_windows().map(|[a, b]| a[1] * b[0] - a[0] * b[1]).sum();
            assert_eq!((area > 0, BTreeSet::from_iter(ring).len()), (place == 0, ring.len() - 1));
        }
        for (cell, &is_covered) in (0..).zip(&cells) {
            let is_west = |[a, b]: &&[[isize; 2]; 2]| {
                a[0] <= cell % 11 && (a[1] <= cell / 11) != (b[1] <= cell / 11)
            };
            let holds = |rings: &&Vec<Ring>| {
                rings.iter().flat_map(|it| it.array_windows()).filter(is_west).count() % 2 == 1
            };
            assert_eq!(polygons.iter().filter(holds).count(), usize::from(is_covered));
        }
    }
}
