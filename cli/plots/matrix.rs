//! A matrix of costs in colours.

use anyhow::Result;
use ferrowarp::io::OutputFile;

use super::map::NO_VALUE;
use super::painting::{color_bar, color_bar_width, paint, true_shape};
use super::sheet::long_side;
use super::{Axis, Sheet, chart, ramp};

/// Evenly spaced rows and columns of a matrix: no more than there are pixels.
pub struct Heat {
    /// The rows and the columns of the matrix, and of the sample.
    whole: [usize; 2],
    kept: [usize; 2],
    /// NaN is no route.
    costs: Vec<f64>,
}

impl Heat {
    pub fn new(rows: usize, columns: usize) -> Self {
        let whole = [rows, columns].map(|it| it.max(1));
        let kept = whole.map(|it| it.min(long_side(1) as usize));
        Self { whole, kept, costs: vec![f64::NAN; kept[0] * kept[1]] }
    }

    /// Takes some whole rows, from row `first` on.
    pub fn add(&mut self, first: usize, band: &[f64]) {
        let Self { whole, kept, costs } = self;
        for (row, own) in (first..).zip(band.chunks(whole[1])) {
            for (column, cost) in
                costs[row * kept[0] / whole[0] * kept[1]..][..kept[1]].iter_mut().enumerate()
            {
                *cost = Some(own[column * whole[1] / kept[1]])
                    .filter(|it| it.is_finite())
                    .unwrap_or(f64::NAN);
            }
        }
    }

    pub fn draw(&self, file: OutputFile) -> Result<()> {
        let (Self { whole, kept, costs }, scale) =
            (self, Axis::spanning(self.costs.iter().copied()));
        let grey = if costs.iter().any(|it| it.is_nan()) { "; grey has no route" } else { "" };
        let title = format!("The cost from each source to each target{grey}");
        let plot = true_shape(whole[1] as f64 / whole[0] as f64, long_side(1).into());
        let sheet = Sheet::single(&title, plot, color_bar_width(scale));
        let [rows, columns] = whole.map(Axis::counting);
        let picture = sheet.draw(|_, main, side| {
            let chart = chart(
                main,
                (columns, "target, by number"),
                (rows.reversed(), "source, by number"),
            )?;
            paint(chart.plotting_area().strip_coord_spec(), |across, down| {
                let cost = costs[(down * kept[0] as f64) as usize * kept[1]
                    + (across * kept[1] as f64) as usize];
                if cost.is_nan() { NO_VALUE } else { ramp(scale.share(cost)) }
            })?;
            side.map_or(Ok(()), |side| color_bar(side, scale, "cost", ramp))
        });
        picture?.save(file)
    }
}
