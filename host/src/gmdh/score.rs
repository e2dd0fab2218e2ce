//! One subset's value and equation, by QR. Every number that a search reports comes from here.

use nalgebra::{DMatrix, DVector};

use super::board::Scored;
use super::problem::Problem;
use super::rows::triangle_of;
use super::terms::Terms;
use super::{Category, Criterion, Fit, Model};

/// A term is collinear with the others if its 1 − R² is below this. So is a row's 1 − leverage, for PRESS.
const LEAST_FREEDOM: f64 = 1e-10;

/// A subset has no value, and neither has any that contains it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Refused;

/// The least squares of some terms on one matrix.
struct Solved {
    triangle: DMatrix<f64>,
    coefficients: DVector<f64>,
}

impl Solved {
    fn new(matrix: &DMatrix<f64>, subset: &[usize]) -> Result<Self, Refused> {
        let (size, columns) = (subset.len(), [subset, &[matrix.ncols() - 1]].concat());
        let triangle = triangle_of(matrix.select_columns(&columns));
        let (square, target) = (triangle.view((0, 0), (size, size)), triangle.column(size));
        let coefficients = square.solve_upper_triangular(&target.rows(0, size)).ok_or(Refused)?;
        Ok(Self { triangle, coefficients })
    }

    fn rss(&self) -> f64 {
        self.triangle[(self.coefficients.len(), self.coefficients.len())].powi(2)
    }

    /// R⁻¹. The squared length of a row is 1 over what the other terms leave of that term.
    fn inverse(&self) -> Result<DMatrix<f64>, Refused> {
        let size = self.coefficients.len();
        let square = self.triangle.view((0, 0), (size, size));
        square.solve_upper_triangular(&DMatrix::identity(size, size)).ok_or(Refused)
    }

    fn check_freedom(self, subset: &[usize], squares: &[f64]) -> Result<Self, Refused> {
        let inverse = self.inverse()?;
        let mut inflations =
            inverse.row_iter().zip(subset).map(|(row, &term)| row.norm_squared() * squares[term]);
        inflations.all(|it| it * LEAST_FREEDOM <= 1.0).then_some(self).ok_or(Refused)
    }

    fn residual(&self, matrix: &DMatrix<f64>, subset: &[usize]) -> DVector<f64> {
        let mut residual = matrix.column(matrix.ncols() - 1).into_owned();
        for (&term, coefficient) in subset.iter().zip(&self.coefficients) {
            residual.axpy(-coefficient, &matrix.column(term), 1.0);
        }
        residual
    }
}

fn solve_fits(problem: &Problem, subset: &[usize]) -> Result<Vec<Solved>, Refused> {
    let solve =
        |(fit, squares): (_, &Vec<f64>)| Solved::new(fit, subset)?.check_freedom(subset, squares);
    problem.fits().zip(&problem.squares).map(solve).collect()
}

/// If so, every subset that contains this one is refused too.
pub fn is_collinear(problem: &Problem, subset: &[usize]) -> bool {
    solve_fits(problem, subset).is_err()
}

/// A subset of one term or more, in any order.
pub fn score(terms: &Terms, problem: &Problem, mut subset: Vec<usize>) -> Result<Scored, Refused> {
    subset.sort_unstable();
    let fits = solve_fits(problem, &subset)?;
    let residuals =
        fits.iter().zip(&problem.judges).map(|(fit, judge)| fit.residual(judge, &subset));
    let value = match residuals.reduce(|first, second| first - second) {
        Some(residual) => residual.norm_squared(),
        None if problem.criterion == Criterion::Press => press(terms, problem, &subset)?,
        None => fits[0].rss(),
    };
    Ok(Scored { value: value.max(problem.floor), terms: subset.into() })
}

fn press(terms: &Terms, problem: &Problem, subset: &[usize]) -> Result<f64, Refused> {
    let (set, rows) = (&problem.sets[0], problem.rows());
    let centered = |column: usize| set.centered(terms, column, &set.rows);
    let columns = subset.iter().flat_map(|&term| centered(term));
    let basis = DMatrix::from_iterator(rows, subset.len(), columns).qr().q();
    let target = DVector::from_iterator(rows, centered(problem.target()));
    let residual = &target - &basis * basis.tr_mul(&target);
    basis.row_iter().zip(&residual).try_fold(0.0, |sum, (row, error)| {
        let freedom = 1.0 - 1.0 / rows as f64 - row.norm_squared();
        (freedom >= LEAST_FREEDOM).then(|| sum + (error / freedom).powi(2)).ok_or(Refused)
    })
}

/// A scored subset in the data's own units, with its equation from all rows.
pub fn refit(terms: &Terms, problem: &Problem, scored: &Scored) -> Fit {
    let (subset, target) = (&*scored.terms, problem.target());
    let solved = Solved::new(&problem.whole, subset).expect("more rows make no term collinear");
    let (unit, rows) = (terms.spans[target], problem.rows() as f64);
    let term = |(&column, scaled): (&usize, &f64)| {
        terms.term(column, scaled * (unit / terms.spans[column]))
    };
    let fitted: Vec<_> = subset.iter().zip(&solved.coefficients).map(term).collect();
    let intercept =
        fitted.iter().zip(subset).fold(problem.mean(target), |rest, (term, &column)| {
            term.coefficient.mul_add(-problem.mean(column), rest)
        });
    let criterion = match problem.criterion.penalty(problem.rows()) {
        Some(penalty) => {
            rows * ((scored.value / rows).ln() + 2.0 * unit.ln())
                + penalty * (subset.len() + 1) as f64
        }
        None => scored.value * unit * unit,
    };
    let is_used = |category: &&Category| {
        fitted.iter().flat_map(|it| &it.factors).any(|it| category.level_of(it).is_some())
    };
    let categories = terms.data.categories().iter().filter(is_used).cloned().collect();
    let model =
        Model { target: terms.data.target.name.clone(), intercept, terms: fitted, categories };

    let (inverse, freedom) =
        (solved.inverse().expect("it was solved"), rows - (subset.len() + 1) as f64);
    let deviation = (solved.rss() / freedom).sqrt() * unit;
    let errors =
        inverse.row_iter().zip(subset).map(|(row, &it)| deviation * row.norm() / terms.spans[it]);
    let means = subset.iter().map(|&it| problem.mean(it) / terms.spans[it]);
    let leverage =
        1.0 / rows + inverse.tr_mul(&DVector::from_iterator(subset.len(), means)).norm_squared();
    let unexplained = solved.rss() / problem.whole.column(target).norm_squared();
    Fit {
        criterion,
        model,
        rss: solved.rss() * unit * unit,
        r_squared: 1.0 - unexplained,
        adjusted_r_squared: 1.0 - unexplained * (rows - 1.0) / freedom,
        standard_errors: errors.collect(),
        intercept_standard_error: deviation * leverage.sqrt(),
    }
}
