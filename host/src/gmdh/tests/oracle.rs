//! Every subset, fitted from the rows by Householder QR, as the criteria are defined.

use crate::gmdh::Criterion;

pub struct Table {
    pub columns: Vec<Vec<f64>>,
    pub target: Vec<f64>,
}

pub struct Subset {
    pub terms: Vec<usize>,
    pub criterion: f64,
    /// Whether it is so near to being refused that rounding may decide.
    pub is_borderline: bool,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A fit on some rows, with an intercept.
struct Fitted {
    /// Less their value in the first of those rows, which loses no digit of a time stamp.
    columns: Vec<Vec<f64>>,
    /// The upper triangle, by columns.
    factor: Vec<Vec<f64>>,
    /// For all rows.
    predictions: Vec<f64>,
    least_freedom: f64,
}

impl Fitted {
    fn new(table: &Table, terms: &[usize], rows: &[usize]) -> Self {
        let shifted = |column: &Vec<f64>| column.iter().map(|it| it - column[rows[0]]).collect();
        let mut columns = vec![vec![1.0; table.target.len()]];
        columns.extend(terms.iter().map(|&term| shifted(&table.columns[term])));
        let (size, target): (_, Vec<f64>) = (columns.len(), shifted(&table.target));
        let pick = |column: &Vec<f64>| rows.iter().map(|&row| column[row]).collect::<Vec<_>>();
        let mut factor: Vec<_> = columns.iter().chain([&target]).map(pick).collect();
        for step in 0..size {
            let mut mirror = factor[step][step..].to_vec();
            mirror[0] += dot(&mirror, &mirror).sqrt().copysign(mirror[0]);
            let square = dot(&mirror, &mirror);
            for column in &mut factor[step..] {
                let share = 2.0 * dot(&mirror, &column[step..]) / square;
                column[step..].iter_mut().zip(&mirror).for_each(|(own, it)| *own -= share * it);
            }
        }

        let mut coefficients = factor[size][..size].to_vec();
        for step in (0..size).rev() {
            coefficients[step] /= factor[step][step];
            (0..step)
                .for_each(|above| coefficients[above] -= coefficients[step] * factor[step][above]);
        }
        let predict = |row: usize| {
            table.target[rows[0]]
                + columns.iter().zip(&coefficients).map(|(it, b)| it[row] * b).sum::<f64>()
        };
        let predictions = (0..target.len()).map(predict).collect();
        let mut fitted = Self { columns, factor, predictions, least_freedom: 1.0 };
        for term in 1..size {
            let centered = &fitted.factor[term][1..=term];
            let freedom = 1.0 / (fitted.form(|it| f64::from(it == term)) * dot(centered, centered));
            fitted.least_freedom =
                if freedom.is_nan() { 0.0 } else { freedom.min(fitted.least_freedom) };
        }
        fitted
    }

    /// xᵀ (XᵀX)⁻¹ x.
    fn form(&self, x: impl Fn(usize) -> f64) -> f64 {
        let mut solved = Vec::new();
        for (step, column) in self.factor[..self.columns.len()].iter().enumerate() {
            solved.push((x(step) - dot(&solved, column)) / column[step]);
        }
        dot(&solved, &solved)
    }
}

/// The subsets that are not surely refused, with every third row as a test row.
pub fn all_subsets(
    table: &Table,
    criterion: Criterion,
    max_terms: usize,
    included: &[usize],
) -> Vec<Subset> {
    let all: Vec<usize> = (0..table.target.len()).collect();
    let (b, a): (Vec<usize>, Vec<usize>) = all.iter().partition(|&row| row % 3 == 2);
    let sets = match criterion {
        Criterion::Regularity => vec![&a],
        Criterion::SymmetricRegularity | Criterion::Bias => vec![&a, &b],
        _ => vec![&all],
    };
    let max_terms = sets.iter().map(|it| it.len() - 2).fold(max_terms, usize::min);
    let (y, n) = (&table.target, all.len() as f64);
    let gap = |rows: &[usize], u: &[f64], v: &[f64]| {
        rows.iter().map(|&it| (u[it] - v[it]).powi(2)).sum::<f64>()
    };
    let floor = 1e-20 * gap(&all, y, &vec![y.iter().sum::<f64>() / n; all.len()]);

    let mut subsets = vec![Vec::new()];
    for term in 0..table.columns.len() {
        let longer: Vec<_> = subsets
            .iter()
            .filter(|it| it.len() < max_terms)
            .map(|it| [it, &[term][..]].concat())
            .collect();
        subsets.extend(longer);
    }
    let judge = |terms: Vec<usize>| {
        let fits: Vec<Fitted> = sets.iter().map(|rows| Fitted::new(table, &terms, rows)).collect();
        let mut freedom = fits.iter().map(|it| it.least_freedom).fold(1.0, f64::min);
        let (first, last) = (&fits[0].predictions, &fits[fits.len() - 1].predictions);
        let sum = match criterion {
            Criterion::Regularity => gap(&b, y, first),
            Criterion::SymmetricRegularity => gap(&b, y, first) + gap(&a, y, last),
            Criterion::Bias => gap(&all, first, last),
            Criterion::Press => all.iter().fold(0.0, |sum, &row| {
                let own = 1.0 - fits[0].form(|it| fits[0].columns[it][row]);
                freedom = freedom.min(own);
                sum + ((y[row] - first[row]) / own).powi(2)
            }),
            _ => gap(&all, y, first),
        };
        let (sum, count) = (sum.max(floor), terms.len() as f64 + 1.0);
        let criterion = match criterion {
            Criterion::Aic => n * (sum / n).ln() + 2.0 * count,
            Criterion::Bic => n * (sum / n).ln() + count * n.ln(),
            _ => sum,
        };
        (freedom > 0.99e-10).then_some(Subset {
            terms,
            criterion,
            is_borderline: freedom < 1.01e-10,
        })
    };
    let is_wanted =
        |terms: &Vec<usize>| !terms.is_empty() && included.iter().all(|it| terms.contains(it));
    subsets.into_iter().filter(is_wanted).filter_map(judge).collect()
}
