//! A node of the tree of subsets, in a form that is as accurate as QR.
//!
//! Some terms are taken, some are undecided, and the rest are left out.
//! The node holds what the taken terms leave of the undecided ones and of the target. So a
//! screen of its subtree errs only by a share of that remainder, however well the taken terms fit.

use ferrowarp_kernels::gmdh::recurrence::{LEAST_PIVOT, place};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::bounds::Bounds;
use super::triangle::Triangle;
use crate::gmdh::Criterion;
use crate::gmdh::problem::Problem;
use crate::gmdh::screen::{Quality, Shape, Task, widened};

/// The error of a column that rotations have worked on, as a share of its length.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// A column of one fit. The errors are squared, and in units of [`ROUNDING`].
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Noise {
    whole_square: f64,
    in_fit: f64,
    in_judge: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub taken: Vec<usize>,
    /// The last is decided next. A task's index t is item t − 1.
    pub undecided: Vec<usize>,
    /// Whether its subsets are in the count of those visited already.
    pub is_counted: bool,
    /// Their columns are the undecided terms, from the next to be decided, and then the target.
    fits: Vec<Triangle>,
    /// The same, with the columns of two judges in turn.
    judge: Option<Triangle>,
    /// For each fit, by a column's index in a task.
    noise: Vec<Vec<Noise>>,
}

impl Node {
    /// `None` if the taken terms are collinear.
    pub fn new(problem: &Problem, taken: &[usize], undecided: &[usize]) -> Option<Self> {
        let order: Vec<usize> = undecided.iter().chain(taken.iter().rev()).copied().collect();
        taken.iter().try_fold(Self::root(problem, order), |node, _| node.take())
    }

    fn root(problem: &Problem, order: Vec<usize>) -> Self {
        let columns: Vec<usize> = order.iter().rev().copied().chain([problem.target()]).collect();
        let judges = &problem.judges;
        let in_turn = |first: &DMatrix<f64>| {
            DMatrix::from_fn(first.nrows(), judges.len() * columns.len(), |row, at| {
                judges[at % judges.len()][(row, columns[at / judges.len()])]
            })
        };
        let noise = |(fit, squares): (usize, &Vec<f64>)| {
            let of = |&column: &usize| Noise {
                whole_square: squares[column],
                in_fit: squares[column],
                in_judge: judges.get(fit).map_or(0.0, |it| it.column(column).norm_squared()),
            };
            columns.iter().rev().map(of).collect()
        };
        let (fits, judge) = rayon::join(
            || problem.fits().map(|fit| Triangle::of(fit.select_columns(&columns))).collect(),
            || judges.first().map(|first| Triangle::of(in_turn(first))),
        );
        let noise = problem.squares.iter().enumerate().map(noise).collect();
        Self { taken: Vec::new(), undecided: order, is_counted: false, fits, judge, noise }
    }

    /// The numbers that it holds.
    pub fn size(&self) -> usize {
        self.fits.iter().chain(&self.judge).map(Triangle::len).sum()
    }

    /// How many terms are undecided.
    pub fn left(&self) -> usize {
        self.undecided.len()
    }

    /// Its own terms, and those of these indices in its task.
    pub fn subset(&self, indices: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let more = indices.into_iter().map(|index| self.undecided[index - 1]);
        self.taken.iter().copied().chain(more).collect()
    }

    /// Makes the term that is so many places from being decided the next one.
    pub fn hasten(&mut self, places: usize) {
        let (index, fits) = (self.left() - places, self.fits.len());
        self.undecided[index - 1..].rotate_left(1);
        for (number, (fit, noise)) in self.fits.iter_mut().zip(&mut self.noise).enumerate() {
            noise[index..].rotate_left(1);
            fit.advance(places, 0);
            self.judge.iter_mut().for_each(|judge| judge.advance(fits * places + number, number));
        }
    }

    /// Leaves the next term out.
    pub fn leave(&mut self) {
        self.fits.iter_mut().for_each(Triangle::remove_first);
        self.noise.iter_mut().for_each(|noise| noise.truncate(self.undecided.len()));
        self.shorten();
    }

    /// The child that takes the next term, unless that is collinear with those taken.
    pub fn take(&self) -> Option<Self> {
        let is_free = |(fit, noise): (&Triangle, &Vec<Noise>)| {
            fit.row(0)
                .first()
                .is_some_and(|it| it * it > LEAST_PIVOT * noise[self.left()].whole_square)
        };
        if !self.fits.iter().zip(&self.noise).all(is_free) {
            return None;
        }
        let mut child = Self {
            taken: [&self.taken[..], &[self.undecided[self.left() - 1]]].concat(),
            fits: self.fits.iter().map(Triangle::beyond_first).collect(),
            judge: self.judge.clone(),
            noise: Vec::with_capacity(self.fits.len()),
            undecided: self.undecided.clone(),
            is_counted: self.is_counted,
        };
        for (index, fit) in self.fits.iter().enumerate() {
            let (row, inverse) = (&fit.row(0)[1..], fit.row(0)[0].recip());
            let multiples: Vec<f64> = row.iter().map(|it| it * inverse).collect();
            child.noise.push(self.noise_after(index, &multiples));
            child.judge.iter_mut().for_each(|it| it.subtract(index, self.fits.len(), &multiples));
        }
        child.shorten();
        Some(child)
    }

    fn shorten(&mut self) {
        if let Some(judge) = &mut self.judge {
            self.fits.iter().for_each(|_| judge.remove_first());
        }
        self.undecided.pop();
    }

    /// A column inherits the pivot's error with its multiple of it. In a judge, the error of that
    /// multiple counts too.
    fn noise_after(&self, fit: usize, multiples: &[f64]) -> Vec<Noise> {
        let (pivot, columns) = self.noise[fit].split_last().expect("a term is left");
        let inherit = |(own, multiple): (&Noise, &f64)| Noise {
            in_fit: own.in_fit + multiple * multiple * pivot.in_fit,
            in_judge: own.in_judge + multiple * multiple * pivot.in_judge,
            ..*own
        };
        let mut noise: Vec<Noise> =
            columns.iter().zip(multiples.iter().rev()).map(inherit).collect();
        if let Some(judge) = &self.judge {
            let squares = self.fits[fit].squares();
            let in_judge: f64 =
                (0..=fit).filter_map(|row| judge.row(row).get(fit - row)).map(|it| it * it).sum();
            let (stretch, weakness) = (in_judge / squares[0], pivot.in_fit / squares[0]);
            for (own, square) in noise.iter_mut().zip(squares.iter().rev()) {
                own.in_judge += stretch * (own.in_fit + weakness * square);
            }
        }
        noise
    }

    pub fn quality(&self, fit: usize, index: usize) -> Quality {
        let Noise { whole_square, in_fit, in_judge } = self.noise[fit][index];
        let error = ROUNDING * if self.judge.is_some() { in_judge } else { in_fit }.sqrt();
        Quality { whole_square, error }
    }

    fn judging(&self) -> &Triangle {
        self.judge.as_ref().unwrap_or(&self.fits[0])
    }

    fn target_error(&self) -> f64 {
        (0..self.fits.len()).map(|fit| self.quality(fit, 0).error).sum()
    }

    /// A quick sign that the taken terms need a closer look: rounding has grown in some column.
    pub fn may_be_collinear(&self) -> bool {
        self.noise.iter().flatten().any(|it| it.in_fit > 1e3 * it.whole_square)
    }

    /// Whether the subset of just the taken terms may be within a limit.
    pub fn may_be_within(&self, limit: f64) -> bool {
        self.judging().target_square(self.fits.len()) <= widened(limit, self.target_error())
    }

    /// See [`Bounds`]. With `by_size` it looks at what each term is worth, which takes longer.
    pub fn bounds(&self, by_size: bool) -> Bounds {
        let mut doubt = self.target_error();
        for (index, fit) in self.fits.iter().enumerate() {
            // A term that is not refused has at most this coefficient, times its own length.
            let reach = (fit.target_square(1) / LEAST_PIVOT).sqrt();
            let shares = self.noise[index][1..].iter().filter(|it| it.whole_square > 0.0);
            let shares: f64 = shares.map(|it| it.in_fit.max(it.in_judge) / it.whole_square).sum();
            doubt += reach * ROUNDING * (shares * self.left() as f64).sqrt();
        }
        Bounds::new(self.judging(), self.fits.len(), doubt, by_size)
    }

    /// Its subtree, to be screened. `limits` go by the count of further terms.
    pub fn task(&self, shape: Shape, width: usize, limits: &[Option<f64>]) -> Task {
        Task::new(
            shape,
            self.left(),
            self.products(width),
            |fit, index| self.quality(fit, index),
            limits,
        )
    }

    /// A matrix for each item of an entry.
    pub fn products(&self, width: usize) -> Vec<Vec<f64>> {
        let mut products: Vec<Vec<f64>> = self.fits.iter().map(Triangle::products).collect();
        match self.judge.as_ref().map(Triangle::products) {
            None => {}
            Some(judge) if products.len() == 1 => products.push(judge),
            Some(both) => {
                // Reversed, each index has the second judge's column and then the first's.
                let part = |of_i: usize, of_j: usize| {
                    let at = |i: usize, j: usize| both[place(i.max(j), i.min(j))];
                    let row =
                        |i: usize| (0..=i).map(move |j| at(2 * i + 1 - of_i, 2 * j + 1 - of_j));
                    (0..=self.left()).flat_map(row).collect::<Vec<f64>>()
                };
                products.insert(1, part(0, 0));
                products.push(part(1, 1));
                if width == Criterion::Bias.width() {
                    products.extend([part(0, 1), part(1, 0)]);
                }
            }
        }
        products
    }
}
