//! The last resort for a step of Newton's method: an LU factorisation that picks its pivots.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::colamd;
use faer::sparse::linalg::lu::simplicial::{self, SimplicialLu};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Conj, MatMut, Par};
use ferrowarp_kernels::power::complex::Complex;
use ferrowarp_kernels::power::newton::System;
use ferrowarp_kernels::power::outcome::Status;
use ferrowarp_kernels::power::tables::range_of;
use ferrowarp_kernels::power::team::Alone;

/// Replaces the mismatches by the step, unless the Jacobian is singular.
#[cold]
pub fn step(system: &System<Alone>) -> Status {
    let (tables, steps) = (&system.tables, system.own.steps);
    let mut entries = Vec::new();
    for bus in 0..steps.len() {
        for entry in range_of(tables.row_starts, bus) {
            let other = tables.columns[entry] as usize;
            let block = system.jacobian(entry, [bus, other]);
            for (column, pair) in (2 * other..).zip([block.by_angle, block.by_magnitude]) {
                entries.push(Triplet::new(2 * bus, column, pair.re));
                entries.push(Triplet::new(2 * bus + 1, column, pair.im));
            }
        }
    }
    let mut values: Vec<Complex> = steps.iter().map(|it| it.get()).collect();
    let is_solved = solve(&entries, bytemuck::cast_slice_mut(&mut values)).is_some();
    if !is_solved || values.iter().any(|it| it.largest_part().is_infinite()) {
        return Status::NOT_CONVERGED;
    }
    steps.iter().zip(values).for_each(|(step, value)| step.set(value));
    Status::SOLVED
}

/// The simplicial form suits a grid's thin factors, and builds far sooner than `sp_lu`.
fn solve(entries: &[Triplet<usize, usize, f64>], values: &mut [f64]) -> Option<()> {
    let size = values.len();
    let matrix = SparseColMat::try_new_from_triplets(size, size, entries).ok()?;
    let needs = colamd::order_scratch::<usize>(size, size, entries.len())
        .or(simplicial::factorize_simplicial_numeric_lu_scratch::<usize, f64>(size, size))
        .or(simplicial::solve_in_place_scratch::<usize, f64>(size, 1, Par::Seq));
    let mut scratch = MemBuffer::new(needs);
    let stack = MemStack::new(&mut scratch);

    let [mut columns, mut column_places, mut rows, mut row_places] =
        [(); 4].map(|()| vec![0; size]);
    let control = colamd::Control::default();
    colamd::order(&mut columns, &mut column_places, matrix.symbolic(), control, stack).ok()?;
    let (columns, mut factors) =
        (PermRef::new_checked(&columns, &column_places, size), SimplicialLu::new());
    simplicial::factorize_simplicial_numeric_lu(
        &mut rows,
        &mut row_places,
        &mut factors,
        matrix.as_ref(),
        columns,
        stack,
    )
    .ok()?;
    let rows = PermRef::new_checked(&rows, &row_places, size);
    let values = MatMut::from_column_major_slice_mut(values, size, 1);
    factors.solve_in_place_with_conj(rows, columns, Conj::No, values, Par::Seq, stack);
    Some(())
}
