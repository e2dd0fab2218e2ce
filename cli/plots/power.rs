//! Figures of a power grid: its voltages, the members of a batch, and its matrices.

use anyhow::Result;
use ferrowarp::io::OutputFile;
use plotters::prelude::*;

use super::{Axis, Chart, INK, chart, color, figure, legend};

const LIMIT: RGBColor = RGBColor(150, 150, 150);

/// One bus.
pub struct Profile {
    pub vm: f64,
    pub limits: [f64; 2],
    pub breaks_limit: bool,
}

/// The voltage of each row of the bus table.
pub fn voltage_profile(file: OutputFile, title: &str, buses: &[Option<Profile>]) -> Result<()> {
    let kept =
        || (1..).map(f64::from).zip(buses).filter_map(|(row, bus)| Some((row, bus.as_ref()?)));
    // A limit such as 0 or 99 stands for none, and would squeeze the rest.
    let limits = || {
        let all = kept().flat_map(|(row, bus)| bus.limits.map(|limit| (row, limit)));
        all.filter(|(_, limit)| (0.7..1.3).contains(limit))
    };
    let x = Axis::spanning([0.0, buses.len() as f64 + 1.0]);
    let y = with_headroom(kept().map(|(_, bus)| bus.vm).chain(limits().map(|it| it.1)));
    figure(file, title, (900, 520), |area| {
        let mut chart = chart(area, (x, "row of the bus table"), (y, "voltage (p.u.)"))?;
        let dash = |(row, limit)| {
            PathElement::new([(row - 0.5, limit), (row + 0.5, limit)], LIMIT.stroke_width(2))
        };
        (chart.draw_series(limits().map(dash))?.label("limits"))
            .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], LIMIT.stroke_width(2)));
        let points: Vec<_> = kept().map(|(row, bus)| ((row, bus.vm), bus.breaks_limit)).collect();
        dots(&mut chart, &points, ["within them", "outside them"])?;
        legend(&mut chart, SeriesLabelPosition::UpperRight)
    })
}

/// A dot for each member, at its lowest voltage and another figure, with whether it breaks a limit.
pub fn members(
    file: OutputFile,
    title: &str,
    label: &str,
    base: (f64, f64),
    points: &[((f64, f64), bool)],
) -> Result<()> {
    let all = || points.iter().map(|it| it.0).chain([base]);
    let (x, y) =
        (Axis::spanning(all().map(|it| it.0)).padded(), with_headroom(all().map(|it| it.1)));
    figure(file, title, (800, 560), |area| {
        let mut chart = chart(area, (x, "lowest voltage (p.u.)"), (y, label))?;
        dots(&mut chart, points, ["breaks no voltage limit or rating", "breaks one"])?;
        (chart.draw_series([Cross::new(base, 7, INK.stroke_width(3))])?.label("the case itself"))
            .legend(|(x, y)| Cross::new((x + 10, y), 5, INK.stroke_width(2)));
        legend(&mut chart, SeriesLabelPosition::UpperRight)
    })
}

/// With room for a legend above the values.
fn with_headroom(values: impl Iterator<Item = f64>) -> Axis {
    let axis = Axis::spanning(values).padded();
    Axis::spanning([axis.low, axis.high + 0.2 * (axis.high - axis.low)])
}

/// Blue dots for the points that are sound, and red for the others.
fn dots(chart: &mut Chart, points: &[((f64, f64), bool)], names: [&str; 2]) -> Result<()> {
    let size = if points.len() > 300 { 2 } else { 4 };
    for (is_broken, name, style) in
        [(false, names[0], color(0).filled()), (true, names[1], color(3).filled())]
    {
        let own = points.iter().filter(|it| it.1 == is_broken);
        (chart.draw_series(own.map(|it| Circle::new(it.0, size, style)))?.label(name))
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, style));
    }
    Ok(())
}

/// A mark at each row and column, from 1, with the first row on top.
pub fn pattern(file: OutputFile, title: &str, size: usize, places: &[[u32; 2]]) -> Result<()> {
    const SIDE: u32 = 700;
    let (axis, half) = (Axis::spanning([0.5, size.max(1) as f64 + 0.5]), 0.42);
    figure(file, title, (SIDE, SIDE), |area| {
        let mut chart = chart(area, (axis, "column"), (axis.reversed(), "row"))?;
        let mark = |place: &[u32; 2]| {
            let [row, column] = place.map(f64::from);
            Rectangle::new(
                [(column - half, row - half), (column + half, row + half)],
                color(0).filled(),
            )
        };
        chart.draw_series(places.iter().map(mark))?;
        Ok(())
    })
}
