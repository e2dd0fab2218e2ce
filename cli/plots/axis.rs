//! An axis that takes any range: empty, a single value, or near the ends of `f64`.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::report::rounded;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub low: f64,
    pub high: f64,
    is_logarithmic: bool,
    /// The least step between two ticks. If it is infinite there are none.
    least_step: f64,
    is_reversed: bool,
}

/// The least and the greatest of the values that are not NaN.
fn extremes(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let known = values.into_iter().filter(|value| !value.is_nan());
    known.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Axis {
    /// From the least of the values to the greatest, widened if they are too close to tell apart.
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values).unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let slack = match high - low {
            _ if size < 1e-290 => 1.0,
            width if width < 1e-10 * size => 1e-3 * size,
            _ => 0.0,
        };
        Self {
            low: low - slack,
            high: high + slack,
            is_logarithmic: false,
            least_step: 0.0,
            is_reversed: false,
        }
    }

    /// Items that are numbered from 1, each a unit wide.
    pub fn counting(items: usize) -> Self {
        Self { least_step: 1.0, ..Self::spanning([0.5, items as f64 + 0.5]) }
    }

    /// With a margin, so that marks at the ends are whole.
    pub fn padded(self) -> Self {
        let margin = 0.04 * (self.high - self.low);
        Self { low: self.low - margin, high: self.high + margin, ..self }
    }

    /// Whole decades round the values that are above 0.
    pub fn logarithmic(values: impl IntoIterator<Item = f64>) -> Self {
        let logs = values.into_iter().map(f64::log10).filter(|log| log.is_finite());
        let (low, high) = extremes(logs).unwrap_or((0.0, 0.0));
        let (low, high) = (10_f64.powf((low - 0.05).floor()), 10_f64.powf((high + 0.05).ceil()));
        Self { low, high, is_logarithmic: true, least_step: 0.0, is_reversed: false }
    }

    pub fn without_ticks(self) -> Self {
        Self { least_step: f64::INFINITY, ..self }
    }

    /// Running down a chart, or from its right.
    pub fn reversed(self) -> Self {
        Self { is_reversed: true, ..self }
    }

    /// Where a value lies, from 0 at the low end to 1 at the high.
    pub fn share(&self, value: f64) -> f64 {
        match self.is_logarithmic {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        }
    }

    /// The characters in the longest label, with this many ticks at most.
    pub fn longest_label(&self, most: usize) -> usize {
        self.ticks(most).iter().map(|tick| self.format_ext(tick).len()).max().unwrap_or(0)
    }

    /// About `most` round values, or fewer.
    fn ticks(&self, most: usize) -> Vec<f64> {
        if self.is_logarithmic {
            let decades = self.low.log10().round() as i32..=self.high.log10().round() as i32;
            return decades.map(|decade| 10_f64.powi(decade)).collect();
        }
        let least_step = ((self.high - self.low) / most.max(2) as f64).max(self.least_step);
        let decade = 10_f64.powf(least_step.log10().floor());
        let round_steps = [1.0, 2.0, 5.0].map(|factor| factor * decade);
        let step = round_steps.into_iter().find(|&it| it >= least_step).unwrap_or(10.0 * decade);
        let (first, last) = ((self.low / step).ceil() as i64, (self.high / step).floor() as i64);
        (first..=last).map(|index| index as f64 * step).collect()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let (start, end) = if self.is_reversed { (end, start) } else { (start, end) };
        start + (self.share(*value).clamp(-1.0, 2.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_wanted = self.least_step.is_finite() && !hint.weight().allow_light_points();
        if is_wanted { self.ticks(hint.max_num_points()) } else { Vec::new() }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format(value: &f64) -> String {
        rounded(*value, 12)
    }

    fn format_ext(&self, value: &f64) -> String {
        if self.is_logarithmic {
            format!("1e{}", value.log10().round())
        } else {
            Self::format(value)
        }
    }
}

#[test]
fn every_range_gets_a_few_round_ticks() {
    assert_eq!(Axis::spanning([-3.0, 11.0]).ticks(4), [0.0, 5.0, 10.0]);
    for values in [
        &[][..],
        &[f64::NAN],
        &[0.0],
        &[7.0, 7.0],
        &[-1e300, 1e300],
        &[0.0, 1e-320],
        &[1.0, 1.0 + 2e-16],
    ] {
        let ticks = Axis::spanning(values.iter().copied()).ticks(8);
        assert!((2..=9).contains(&ticks.len()), "{values:?} gave {ticks:?}");
    }
}
