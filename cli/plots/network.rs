//! A small network, with its nodes round a circle.

use std::f64::consts::{PI, TAU};

use anyhow::Result;
use ferrowarp::io::OutputFile;
use ferrowarp::networks::{Network, Role};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Area, FONT, INK, Picture, color, ramp};
use crate::report::{count, number};

/// The labels of any more would overlap.
pub const MOST_NODES: usize = 150;

const SIZE: (u32, u32) = (960, 1000);
const CENTER: [f64; 2] = [480.0, 490.0];
const RADIUS: f64 = 390.0;
const INNER_NODE: RGBColor = RGBColor(150, 150, 150);

/// The source is at the left, and the arcs are coloured by their costs.
pub fn network(file: OutputFile, title: &str, network: &Network) -> Result<()> {
    let (nodes, costs) = (network.node_count(), network.values(Role::Cost).unwrap_or_default());
    let place = |node: u32, radius: f64| {
        let (sin, cos) = (PI + TAU * f64::from(node) / nodes as f64).sin_cos();
        [CENTER[0] + radius * cos, CENTER[1] + radius * sin]
    };
    let dot = (400.0 / nodes as f64).clamp(4.0, 10.0);
    let [least, most] = [f64::min, f64::max].map(|pick| costs.iter().copied().fold(f64::NAN, pick));
    let opacity = (300.0 / costs.len() as f64).clamp(0.15, 1.0);

    let picture = Picture::draw(title, SIZE, |canvas| {
        for ((&tail, &head), &cost) in network.tails().iter().zip(network.heads()).zip(costs) {
            let shade = cost_color((cost - least) / (most - least).max(1.0)).mix(opacity);
            arrow(canvas, place(tail, RADIUS), place(head, RADIUS), dot, shade)?;
        }
        let font = (FONT.0, if nodes > 70 { 11 } else { FONT.1 }).into_font().color(&INK);
        let font = font.pos(Pos::new(HPos::Center, VPos::Center));
        for node in 0..nodes as u32 {
            let end =
                network.source_and_sink().and_then(|ends| ends.iter().position(|&it| it == node));
            canvas.draw(&Circle::new(
                pixel(place(node, RADIUS)),
                dot,
                end.map_or(INNER_NODE, end_color).filled(),
            ))?;
            canvas.draw_text(
                &network.label(node).unwrap_or_default(),
                &font,
                pixel(place(node, RADIUS + dot + 17.0)),
            )?;
        }
        legend(canvas, costs.len(), [least, most])
    });
    picture?.save(file)
}

/// The pale end of the scale would not show on white.
fn cost_color(share: f64) -> RGBColor {
    ramp(0.85 * share)
}

fn end_color(end: usize) -> RGBColor {
    color([1, 3][end])
}

fn pixel([x, y]: [f64; 2]) -> (i32, i32) {
    (x.round() as i32, y.round() as i32)
}

/// It keeps to one side, so that opposite arcs both show, and stops at the rims of the nodes.
fn arrow(canvas: &Area, from: [f64; 2], to: [f64; 2], dot: f64, shade: RGBAColor) -> Result<()> {
    let length = (to[0] - from[0]).hypot(to[1] - from[1]);
    let [x, y] = [0, 1].map(|axis| (to[axis] - from[axis]) / length);
    let at = |along: f64, across: f64| {
        let across = across + dot / 3.0;
        pixel([from[0] + along * x - across * y, from[1] + along * y + across * x])
    };
    let (tip, barb) = (length - dot - 1.0, dot + 4.0);
    canvas.draw(&PathElement::new([at(dot, 0.0), at(tip, 0.0)], shade))?;
    let head = [at(tip, 0.0), at(tip - barb, barb / 3.5), at(tip - barb, -barb / 3.5)];
    Ok(canvas.draw(&Polygon::new(head, shade.filled()))?)
}

fn legend(canvas: &Area, arcs: usize, [least, most]: [f64; 2]) -> Result<()> {
    const Y: i32 = SIZE.1 as i32 - 35;
    const BAR: std::ops::Range<i32> = 620..820;
    let font = |side| FONT.into_font().color(&INK).pos(Pos::new(side, VPos::Center));
    for (end, (name, x)) in [("source", 40), ("sink", 150)].into_iter().enumerate() {
        canvas.draw(&Circle::new((x, Y), 8, end_color(end).filled()))?;
        canvas.draw_text(name, &font(HPos::Left), (x + 16, Y))?;
    }
    if arcs > 0 {
        let words = format!("{}, by cost: {}", count(arcs, "arc"), number(least));
        canvas.draw_text(&words, &font(HPos::Right), (BAR.start - 8, Y))?;
        for x in BAR {
            let shade = cost_color(f64::from(x - BAR.start) / BAR.len() as f64);
            canvas.draw(&Rectangle::new([(x, Y - 7), (x + 1, Y + 7)], shade.filled()))?;
        }
        canvas.draw_text(&number(most), &font(HPos::Left), (BAR.end + 8, Y))?;
    }
    Ok(())
}
