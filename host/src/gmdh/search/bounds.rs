//! Values that no subset below a node can go under.
//!
//! Let the undecided terms have whatever coefficients b suit the judge best. For a residual that is
//! the fit of them all. No subset does better, and one that leaves out a set D loses a further
//! b_Dᵀ (V_DD)⁻¹ b_D, where V is the inverse of the judge's cross products. That is at least:
//!
//! - what the dearest term of D loses alone, b_j² / V_jj;
//! - the sum over D of that loss over Σ_i |corr V|_ij, since those row sums dominate corr V.

use fearless_simd::{Level, dispatch};

use super::triangle::Triangle;

/// With a greater variance inflation than this, V is not trusted.
const MOST_INFLATION: f64 = 1e8;
/// The share of a loss that is left after V's rounding.
const TRUSTED_SHARE: f64 = 1.0 - 1e-5;

pub struct Bounds {
    least: f64,
    /// How far rounding may have moved the root of a bound.
    doubt: f64,
    /// The least loss for leaving out 1, 2, ... terms, if it is known.
    losses: Vec<f64>,
    /// How many places from being decided the term is whose loss is greatest.
    pub dearest: usize,
}

impl Bounds {
    /// A term has a column of the judge for each of `fits`.
    pub fn new(judge: &Triangle, fits: usize, doubt: f64, by_size: bool) -> Self {
        let mut bounds =
            Self { least: judge.least_target_square(fits), doubt, losses: Vec::new(), dearest: 0 };
        if by_size && let Some(columns) = dispatch!(Level::new(), _ => column_losses(judge, fits)) {
            let of_term = |own: &[[f64; 2]]| {
                own.iter().fold([0.0, 0.0], |sum: [f64; 2], it| [sum[0].max(it[0]), sum[1] + it[1]])
            };
            let (mut alone, mut shared): (Vec<f64>, Vec<f64>) =
                columns.chunks(fits).map(of_term).map(<(f64, f64)>::from).unzip();
            bounds.dearest =
                (0..alone.len()).max_by(|&a, &b| alone[a].total_cmp(&alone[b])).unwrap_or(0);
            alone.sort_unstable_by(f64::total_cmp);
            shared.sort_unstable_by(f64::total_cmp);
            let mut sum = 0.0;
            for (alone, shared) in alone.iter_mut().zip(shared) {
                sum += shared;
                *alone = alone.max(sum) * TRUSTED_SHARE;
            }
            bounds.losses = alone;
        }
        bounds
    }

    /// Whether a subset that leaves out so many of the undecided terms may be within a limit.
    pub fn allow(&self, left_out: usize, limit: f64) -> bool {
        let loss = left_out.checked_sub(1).and_then(|it| self.losses.get(it)).unwrap_or(&0.0);
        self.least + loss <= (limit.sqrt() + self.doubt).powi(2)
    }
}

/// Each column's loss alone, and its share of a loss with others. `None` if they are too collinear.
#[inline(always)]
fn column_losses(judge: &Triangle, targets: usize) -> Option<Vec<[f64; 2]>> {
    let count = judge.width() - targets;
    // Whole vectors are worked at a time, and the zeros outside the triangle do no harm.
    let stride = count.next_multiple_of(LANES);
    let (mut inverse, mut coefficients) = (vec![0.0; count * stride], vec![0.0; count]);
    for row in (0..count).rev() {
        let (&pivot, rest) = judge.row(row).split_first()?;
        let ((links, target), scale) = (rest.split_at(count - row - 1), pivot.recip());
        let (own, below) = inverse[row * stride..].split_at_mut(stride);
        for first in (row / LANES * LANES..stride).step_by(LANES) {
            let reaching = links.len().min(first + LANES - row - 1);
            let sums = combine(&links[..reaching], below, first, stride);
            own[first..][..LANES].copy_from_slice(&sums.map(|it| -scale * it));
        }
        own[row] = scale;
        let known: f64 = links.iter().zip(&coefficients[row + 1..]).map(|(a, b)| a * b).sum();
        coefficients[row] = (target[0] - target[1..].iter().sum::<f64>() - known) * scale;
    }

    // With its rows of unit length, R⁻¹ times its transpose is corr V.
    let (mut losses, mut turned) = (Vec::with_capacity(count), vec![0.0; count * stride]);
    for (row, (own, square)) in inverse.chunks_mut(stride).zip(judge.squares()).enumerate() {
        let variance: f64 = own[row..].iter().map(|it| it * it).sum();
        (variance * square < MOST_INFLATION).then_some(())?;
        losses.push(coefficients[row].powi(2) / variance);
        let scale = variance.sqrt().recip();
        for (column, number) in own[..count].iter_mut().enumerate().skip(row) {
            *number *= scale;
            turned[column * stride + row] = *number;
        }
    }
    let mut shares = Vec::with_capacity(count);
    for (row, loss) in losses.into_iter().enumerate() {
        let mut sizes = [0.0; LANES];
        for first in (0..stride).step_by(LANES) {
            let from = row.max(first);
            let sums = combine(
                &inverse[row * stride..][from..count],
                &turned[from * stride..],
                first,
                stride,
            );
            sizes.iter_mut().zip(sums).for_each(|(size, sum)| *size += sum.abs());
        }
        shares.push([loss, loss / sizes.iter().sum::<f64>()]);
    }
    Some(shares)
}

const LANES: usize = 8;

/// Some columns of a weighted sum of rows.
#[inline(always)]
fn combine(weights: &[f64], rows: &[f64], first: usize, stride: usize) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (row, weight) in weights.iter().enumerate() {
        let numbers = &rows[row * stride + first..][..LANES];
        for lane in 0..LANES {
            sums[lane] += weight * numbers[lane];
        }
    }
    sums
}
