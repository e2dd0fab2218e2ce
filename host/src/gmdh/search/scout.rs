//! A good first guess for each size, by a beam search. It proves nothing, but the closer the limits
//! start, the more is pruned and the fewer hits there are.

use ferrowarp_kernels::gmdh::recurrence::{Entry, Pivot, entries, place, transposed, value};

use crate::gmdh::screen::Task;

/// Some terms taken, and the matrix of all the others.
struct Guess<const N: usize> {
    /// Indices in the task, rising.
    taken: Vec<usize>,
    /// The task's index of each row of the matrix.
    rows: Vec<usize>,
    matrix: Vec<Entry<f64, N>>,
}

impl<const N: usize> Guess<N> {
    fn pivot(&self, row: usize) -> Pivot<f64, N> {
        Pivot::new(self.matrix[place(row, row)])
    }

    #[inline(always)]
    fn value_with(&self, row: usize) -> f64 {
        let with_target = self.matrix[place(row, 0)];
        value(self.pivot(row).reduce(self.matrix[0], with_target, with_target))
    }

    fn taken_with(&self, row: usize) -> Vec<usize> {
        let (term, mut taken) = (self.rows[row], self.taken.clone());
        taken.insert(taken.partition_point(|&it| it < term), term);
        taken
    }

    #[inline(always)]
    fn take(&self, row: usize, taken: Vec<usize>) -> Self {
        let others: Vec<usize> = (0..self.rows.len()).filter(|&it| it != row).collect();
        let link = |&other: &usize| match other < row {
            true => self.matrix[place(row, other)],
            false => transposed(self.matrix[place(other, row)]),
        };
        let (links, pivot): (Vec<_>, _) = (others.iter().map(link).collect(), self.pivot(row));
        let mut matrix = Vec::with_capacity(entries(others.len() - 1));
        for (count, (&i, &pi)) in (1..).zip(others.iter().zip(&links)) {
            for (&j, &pj) in others[..count].iter().zip(&links) {
                matrix.push(pivot.reduce(self.matrix[place(i, j)], pi, pj));
            }
        }
        Self { taken, rows: others.iter().map(|&it| self.rows[it]).collect(), matrix }
    }
}

/// The best subset found of each size up to `most_terms`, as indices in the task.
#[inline(always)]
pub fn scout<const N: usize>(task: &Task, most_terms: usize, breadth: usize) -> Vec<Vec<usize>> {
    let rows: Vec<usize> = (0..=task.terms).collect();
    let matrix = rows.iter().flat_map(|&i| (0..=i).map(move |j| task.entry::<N>(i, j))).collect();
    let (mut beam, mut best) = (vec![Guess { taken: Vec::new(), rows, matrix }], Vec::new());
    for _ in 0..most_terms {
        let mut steps = Vec::new();
        for guess in &beam {
            for row in 1..guess.rows.len() {
                steps.push((guess.value_with(row), guess, row));
            }
        }
        steps.retain(|it| !it.0.is_nan());
        steps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut next: Vec<Guess<N>> = Vec::new();
        for (_, guess, row) in steps {
            let taken = guess.taken_with(row);
            if next.iter().all(|it| it.taken != taken) {
                next.push(guess.take(row, taken));
            }
            if next.len() == breadth {
                break;
            }
        }
        best.extend(next.first().map(|it| it.taken.clone()));
        beam = next;
    }
    best
}
