//! A network on its ground, with some routes, a catchment or the load on each road.

use std::collections::BTreeMap;

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::Network;
use plotters::prelude::*;

use super::painting::{color_bar, color_bar_width, true_shape};
use super::sheet::long_side;
use super::{Area, Axis, Chart, FONT, INK, Sheet, TOP, chart, color, ramp};

/// The most routes that colours can tell apart.
pub const MOST_ROUTES: usize = 10;

const ROAD: RGBColor = RGBColor(200, 200, 200);
/// The ground that is shown round the nodes in use, as a share of their extent.
const MARGIN: f64 = 0.08;
/// A longer name of a route is cut.
const LONGEST_NAME: usize = 48;

/// Each route has a name. One with no nodes is only in the legend.
pub fn routes(
    file: OutputFile,
    title: &str,
    network: &Network,
    routes: &[(String, Vec<u32>)],
) -> Result<()> {
    let ground = View::round(network, routes.iter().flat_map(|(_, nodes)| nodes).copied());
    let names: Vec<String> =
        routes.iter().map(|(name, _)| name.chars().take(LONGEST_NAME).collect()).collect();
    let longest = names.iter().map(|name| name.chars().count()).fold(8, usize::max);
    let picture = ground.sheet(title, 40 + 11 * longest as u32).draw(|_, main, side| {
        let mut chart = ground.draw(main)?;
        for (index, (_, nodes)) in routes.iter().enumerate().filter(|(_, it)| !it.1.is_empty()) {
            let (line, shade): (Vec<_>, _) =
                (nodes.iter().map(|&it| ground.place(it)).collect(), color(index));
            // The later are thinner, so that routes that share a road all show.
            let width = 2 + (routes.len() - index) as u32;
            chart.draw_series(
                line.array_windows()
                    .map(|&it: &[_; 2]| PathElement::new(it, shade.stroke_width(width))),
            )?;
            chart.draw_series([
                Circle::new(line[0], 7, shade.filled()),
                Circle::new(line[0], 4, WHITE.filled()),
            ])?;
            chart.draw_series([Circle::new(line[line.len() - 1], 7, shade.filled())])?;
        }
        side.map_or(Ok(()), |side| legend(side, &names))
    });
    picture?.save(file)
}

fn legend(area: &Area, names: &[String]) -> Result<()> {
    let y = |line: usize| TOP as i32 + 26 * line as i32;
    let words = names.iter().map(String::as_str).chain(["start", "end"]);
    for (line, text) in words.enumerate() {
        area.draw_text(text, &FONT.into_font().color(&INK), (32, y(line)))?;
        let middle = y(line) + 6;
        match line < names.len() {
            true => area.draw(&PathElement::new(
                [(0, middle), (24, middle)],
                color(line).stroke_width(4),
            ))?,
            false => area.draw(&Circle::new((12, middle), 7, INK.filled()))?,
        }
    }
    Ok(area.draw(&Circle::new((12, y(names.len()) + 6), 4, WHITE.filled()))?)
}

/// Arcs between the same two nodes are drawn as one road.
pub fn loads(
    file: OutputFile,
    title: &str,
    network: &Network,
    unit: &str,
    load_on: impl Fn(usize) -> f64,
) -> Result<()> {
    let mut roads = BTreeMap::<[u32; 2], f64>::new();
    for arc in (0..network.arc_count()).filter(|&arc| load_on(arc) > 0.0) {
        let (tail, head) = (network.tails()[arc], network.heads()[arc]);
        *roads.entry([tail.min(head), tail.max(head)]).or_default() += load_on(arc);
    }
    // The busiest are drawn last, on top.
    let mut roads: Vec<Road> = roads.into_iter().map(|(ends, load)| (load, ends)).collect();
    roads.sort_by(|a, b| a.0.total_cmp(&b.0));
    let unit = format!("{unit}, in both directions");
    shaded(file, title, network, &unit, &roads, |share| 1 + (5.0 * share.sqrt()) as u32)
}

/// Each road has the cost of reaching its far end.
pub fn catchment(
    file: OutputFile,
    title: &str,
    network: &Network,
    unit: &str,
    roads: &[Road],
) -> Result<()> {
    shaded(file, title, network, unit, roads, |_| 4)
}

/// A value, and the two nodes between which it is drawn.
type Road = (f64, [u32; 2]);

/// `width` gives a road's pixels from its share of the scale.
fn shaded(
    file: OutputFile,
    title: &str,
    network: &Network,
    unit: &str,
    roads: &[Road],
    width: impl Fn(f64) -> u32,
) -> Result<()> {
    let ground = View::round(network, roads.iter().flat_map(|it| it.1));
    let ends = [0.0, if roads.is_empty() { 1.0 } else { 0.0 }];
    let scale = Axis::spanning(roads.iter().map(|it| it.0).chain(ends));
    // The pale end of the scale would not show on white.
    let shade = |share: f64| ramp(0.85 * (1.0 - share));
    let picture = ground.sheet(title, color_bar_width(scale)).draw(|_, main, side| {
        ground.draw(main)?.draw_series(roads.iter().map(|&(value, ends)| {
            let share = scale.share(value);
            PathElement::new(
                ends.map(|it| ground.place(it)),
                shade(share).stroke_width(width(share)),
            )
        }))?;
        side.map_or(Ok(()), |side| color_bar(side, scale, unit, shade))
    });
    picture?.save(file)
}

/// The part of a network that a figure shows, in its true shape.
struct View<'a> {
    network: &'a Network,
    places: &'a [[f64; 2]],
    axes: [Axis; 2],
    /// Its width over its height.
    aspect: f64,
}

impl<'a> View<'a> {
    /// Round some nodes, or the whole network if they are all at one place.
    fn round(network: &'a Network, nodes: impl Iterator<Item = u32>) -> Self {
        let places = network.places().unwrap_or_default();
        let used: Vec<[f64; 2]> = nodes.map(|node| places[node as usize]).collect();
        let shown = if used.iter().all(|it| *it == used[0]) { places } else { &used };
        let ends = [0, 1].map(|axis| {
            [f64::min, f64::max].map(|pick| shown.iter().map(|it| it[axis]).reduce(pick))
        });
        let ends = ends.map(|ends| ends.map(Option::unwrap_or_default));
        let middle = ends.map(|[low, high]| low.midpoint(high));
        // What a unit along each axis measures on the ground.
        let units =
            [if network.is_lon_lat() { middle[1].to_radians().cos().max(0.01) } else { 1.0 }, 1.0];
        let sizes = [0, 1].map(|axis| (ends[axis][1] - ends[axis][0]) * units[axis]);
        let longest = sizes[0].max(sizes[1]).max(f64::MIN_POSITIVE);
        let sizes = sizes.map(|size| size.max(longest / 2.0) + 2.0 * MARGIN * longest);
        let axis = |axis: usize| {
            Axis::spanning([-0.5, 0.5].map(|side| middle[axis] + side * sizes[axis] / units[axis]))
        };
        Self { network, places, axes: [axis(0), axis(1)], aspect: sizes[0] / sizes[1] }
    }

    fn sheet<'b>(&self, title: &'b str, side: u32) -> Sheet<'b> {
        Sheet::single(title, true_shape(self.aspect, long_side(1).into()), side)
    }

    fn place(&self, node: u32) -> (f64, f64) {
        self.places[node as usize].into()
    }

    /// The axes, and the arcs.
    fn draw<'b, 'c>(&self, area: &'b Area<'c>) -> Result<Chart<'b, 'c>> {
        let names = if self.network.is_lon_lat() {
            ["longitude (degrees)", "latitude (degrees)"]
        } else {
            ["x", "y"]
        };
        let mut chart = chart(area, (self.axes[0], names[0]), (self.axes[1], names[1]))?;
        let arcs = self.network.tails().iter().zip(self.network.heads());
        let lines = arcs.filter_map(|(&tail, &head)| self.clipped(tail, head));
        chart.draw_series(lines.map(|line| PathElement::new(line, ROAD)))?;
        Ok(chart)
    }

    /// The part of an arc that lies within the axes. The chart would bend the rest along its edges.
    fn clipped(&self, tail: u32, head: u32) -> Option<[(f64, f64); 2]> {
        let ([from, to], mut shares) =
            ([tail, head].map(|it| self.places[it as usize]), [0.0_f64, 1.0]);
        for (axis, Axis { low, high, .. }) in self.axes.into_iter().enumerate() {
            let [a, b] = [low, high].map(|edge| (edge - from[axis]) / (to[axis] - from[axis]));
            shares = [shares[0].max(a.min(b)), shares[1].min(a.max(b))];
        }
        let at =
            |share: f64| [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis])).into();
        (shares[0] <= shares[1]).then(|| shares.map(at))
    }
}
