//! The polygons that a map is clipped to.

use std::path::Path;

use serde_json::Value;

use super::Geometry;
use crate::io::json;
use crate::{Bounds, Error, Grid, Result, limits};

/// One side of a ring.
type Edge = [[f64; 2]; 2];

/// The ground inside some polygons, which may have holes and may overlap.
#[derive(Clone, Debug)]
pub struct Mask {
    geometry: Geometry,
    polygons: Vec<Vec<Edge>>,
}

impl Mask {
    /// Reads every polygon of a GeoJSON file, whose coordinates are of this kind.
    pub fn read(file: impl AsRef<Path>, geometry: Geometry) -> Result<Self> {
        let (file, mut polygons) = (file.as_ref(), Vec::new());
        gather(&json::read_any(file, "GeoJSON")?, &mut polygons)
            .map_err(|cause| Error::in_file(file, cause))?;
        if polygons.iter().all(Vec::is_empty) {
            return Err(Error::in_file(file, "it has no Polygon or MultiPolygon"));
        }
        Ok(Self { geometry, polygons })
    }

    /// The least rectangle round it.
    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.polygons.iter().flatten().map(|edge| edge[0]))
    }

    /// Puts NaN into each cell whose centre is outside, among whole rows of a grid from `first_row` on.
    pub fn clip(&self, grid: &Grid, first_row: usize, values: &mut [f64]) {
        let y_of = |row: usize| grid.center(0, first_row + row)[1];
        let (north, south) = (y_of(0), y_of(values.len() / grid.width()));
        let is_near = |[a, b]: &&Edge| a[1].max(b[1]) >= south && a[1].min(b[1]) <= north;
        let near: Vec<Vec<&Edge>> =
            self.polygons.iter().map(|it| it.iter().filter(is_near).collect()).collect();
        let turns =
            if self.geometry == Geometry::LonLat { &[-360.0, 0.0, 360.0][..] } else { &[0.0] };
        let column_from = |x: f64| {
            (((x - grid.bounds().west) / grid.cell_size()[0] - 0.5).ceil() as usize)
                .min(grid.width())
        };
        for (row, cells) in values.chunks_mut(grid.width()).enumerate() {
            let mut is_inside = vec![false; cells.len()];
            for edges in &near {
                for [west, east] in crossings(edges, y_of(row)).as_chunks().0 {
                    turns.iter().for_each(|turn| {
                        is_inside[column_from(west + turn)..column_from(east + turn)].fill(true)
                    });
                }
            }
            cells
                .iter_mut()
                .zip(is_inside)
                .filter(|it| !it.1)
                .for_each(|(cell, _)| *cell = f64::NAN);
        }
    }
}

/// Where a line from west to east enters a polygon and leaves it.
fn crossings(edges: &[&Edge], y: f64) -> Vec<f64> {
    let crossed = edges.iter().filter(|[a, b]| (a[1] <= y) != (b[1] <= y));
    let mut all: Vec<f64> =
        crossed.map(|[a, b]| a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])).collect();
    all.sort_unstable_by(f64::total_cmp);
    all
}

/// Points and lines enclose nothing, and are passed over.
fn gather(object: &Value, polygons: &mut Vec<Vec<Edge>>) -> Result<(), &'static str> {
    let mut all = |list: &Value| items(list)?.iter().try_for_each(|it| gather(it, polygons));
    let own = match object["type"].as_str() {
        Some("FeatureCollection") => return all(&object["features"]),
        Some("GeometryCollection") => return all(&object["geometries"]),
        Some("Feature") => return gather(&object["geometry"], polygons),
        Some("Polygon") => std::slice::from_ref(&object["coordinates"]),
        Some("MultiPolygon") => items(&object["coordinates"])?,
        _ => &[],
    };
    for polygon in own {
        let mut edges = Vec::new();
        for ring in items(polygon)? {
            let corners: Vec<[f64; 2]> =
                items(ring)?.iter().map(position).collect::<Result<_, _>>()?;
            edges.extend(corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&a, &b)| [a, b]));
        }
        polygons.push(edges);
    }
    Ok(())
}

fn items(list: &Value) -> Result<&[Value], &'static str> {
    list.as_array().map(Vec::as_slice).ok_or("a list of features, rings or positions is missing")
}

fn position(value: &Value) -> Result<[f64; 2], &'static str> {
    let number = |axis: usize| value[axis].as_f64().filter(|it| it.abs() <= limits::MAGNITUDE);
    number(0).zip(number(1)).map(Into::into).ok_or("a polygon has a position that is not [x, y]")
}

#[test]
fn cells_are_kept_inside_any_polygon_and_outside_its_holes() {
    let triangle = "[[170.2, 0.1], [180, 0.1], [180, 9.7]]";
    let framed = "[[-180, 0.1], [-172, 0.1], [-172, 8], [-180, 8], [-180, 0.1]], [[-178, 2, 9], [-175, 2], [-175, 5], [-178, 5]]";
    let text = format!(
        r#"{{"type": "FeatureCollection", "features": [{{"type": "Feature", "geometry": null}},
        {{"type": "Feature", "geometry": {{"type": "MultiPolygon", "coordinates": [[{triangle}], [{framed}]]}}}},
        {{"type": "Feature", "geometry": {{"type": "Polygon", "coordinates": [{triangle}]}}}}]}}"#
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let (mask, grid) = (
        Mask::read(&file, Geometry::LonLat).unwrap(),
        Grid::new(37, 23, [168.0, -1.0, 190.0, 11.0]).unwrap(),
    );
    let mut values = vec![1.0; 37 * 23];
    (0..)
        .step_by(5)
        .zip(values.chunks_mut(5 * 37))
        .for_each(|(row, band)| mask.clip(&grid, row, band));
    for (cell, value) in values.into_iter().enumerate() {
        let [x, y] = grid.center(cell % 37, cell / 37);
        let in_hole = (182.0..185.0).contains(&x) && (2.0..5.0).contains(&y);
        let is_inside = y > 0.1
            && if x < 180.0 {
                (y - 0.1) / 9.6 < (x - 170.2) / 9.8
            } else {
                x < 188.0 && y < 8.0 && !in_hole
            };
        assert_eq!(value == 1.0, is_inside, "{x}, {y}");
    }
}
