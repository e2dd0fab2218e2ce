//! ESRI ASCII grids: pairs of a key and a number, and then the values, split by any white space.

use std::ops::Range;
use std::path::Path;

use super::{check_size, is_no_data};
use crate::io::pieces::parse_in_pieces;
use crate::io::text::{error_at, quote};
use crate::{Error, Grid, Result};

const KEYS: [&str; 10] = [
    "ncols",
    "nrows",
    "xllcorner",
    "xllcenter",
    "yllcorner",
    "yllcenter",
    "cellsize",
    "dx",
    "dy",
    "nodata_value",
];

pub fn parse(file: &Path, text: &str) -> Result<(Grid, Vec<f64>)> {
    let source = Source { file, text };
    let (header, body) = source.header()?;
    let grid = header.grid().map_err(|cause| Error::in_file(file, cause))?;
    let (cells, mark) = (grid.cells() as usize, header.get("nodata_value").unwrap_or(f64::NAN));
    let wanted = format!("{} rows of {} make {cells}", grid.height(), grid.width());

    // A value takes two bytes at least, so a false header cannot reserve much.
    let mut values = Vec::new();
    if cells <= text.len() {
        check_size(&grid, 0.0).map_err(|cause| Error::in_file(file, cause))?;
        values.reserve_exact(cells);
    }
    let parse = |_: &Vec<f64>, range: Range<usize>| {
        let words = text[range.clone()].split_ascii_whitespace();
        let piece: Result<Vec<f64>> = words.map(|word| source.value(word, mark)).collect();
        Ok(((piece?, range.start), range.end))
    };
    parse_in_pieces(text, body, &mut values, parse, |values, (piece, start)| {
        if values.len() + piece.len() > cells {
            let extra = text[start..].split_ascii_whitespace().nth(cells - values.len());
            return Err(
                source.error(extra.unwrap_or(text), format!("there are too many values: {wanted}"))
            );
        }
        values.extend(piece);
        Ok(())
    })?;
    if values.len() < cells {
        let cause = format!("the file ends after {} values, but {wanted}", values.len());
        return Err(error_at(file, text, text.trim_end().len(), cause));
    }
    Ok((grid, values))
}

struct Source<'a> {
    file: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    /// The header, and the offset of the first value.
    fn header(&self) -> Result<(Header, usize)> {
        let (mut header, mut words) = (Header::default(), self.text.split_ascii_whitespace());
        while let Some(word) = words.next() {
            let Some(key) = KEYS.iter().position(|key| key.eq_ignore_ascii_case(word)) else {
                if header.0.iter().all(Option::is_none) {
                    break;
                }
                if parse_number(word).is_none() && word.starts_with(char::is_alphabetic) {
                    let cause = format!(
                        "{} is neither a number nor one of {}",
                        quote(word),
                        KEYS.join(", ")
                    );
                    return Err(self.error(word, cause));
                }
                return Ok((header, self.offset(word)));
            };
            let number = words.next().and_then(parse_number);
            let number =
                number.ok_or_else(|| self.error(word, format!("{word} needs a number")))?;
            if header.0[key].replace(number).is_some() {
                return Err(self.error(word, format!("{word} is given twice")));
            }
        }
        match header.0.iter().any(Option::is_some) {
            true => Ok((header, self.text.len())),
            false => {
                Err(Error::in_file(self.file, "this is neither a GeoTIFF nor an ESRI ASCII grid"))
            }
        }
    }

    #[inline]
    fn value(&self, word: &str, mark: f64) -> Result<f64> {
        match parse_number(word) {
            Some(value) if is_no_data(value, mark) => Ok(f64::NAN),
            Some(value) if !value.is_infinite() => Ok(value),
            _ => Err(self.error(word, format!("{} is not a finite number", quote(word)))),
        }
    }

    /// `word` is a part of the text.
    fn offset(&self, word: &str) -> usize {
        word.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn error(&self, word: &str, cause: String) -> Error {
        error_at(self.file, self.text, self.offset(word), cause)
    }
}

#[inline]
fn parse_number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replace(',', ".").parse()).ok()
}

/// The number of each of [`KEYS`].
#[derive(Default)]
struct Header([Option<f64>; KEYS.len()]);

impl Header {
    fn get(&self, key: &str) -> Option<f64> {
        self.0[KEYS.iter().position(|it| *it == key)?]
    }

    fn grid(&self) -> Result<Grid, String> {
        let lacks = |key: &str| format!("the header lacks {key}");
        let count = |key| match self.get(key).ok_or_else(|| lacks(key))? {
            count if count >= 1.0 && count.fract() == 0.0 => Ok(count),
            other => Err(format!("{key} must be a whole number above 0, not {other}")),
        };
        let side =
            |key| match self.get("cellsize").or(self.get(key)).ok_or_else(|| lacks("cellsize"))? {
                side if side > 0.0 => Ok(side),
                other => Err(format!("the cell size must be above 0, not {other}")),
            };
        let edge = |corner, center, side: f64| {
            let from_center = self.get(center).map(|center| center - side / 2.0);
            self.get(corner).or(from_center).ok_or_else(|| lacks(corner))
        };
        let (width, height, dx, dy) = (count("ncols")?, count("nrows")?, side("dx")?, side("dy")?);
        let (west, south) =
            (edge("xllcorner", "xllcenter", dx)?, edge("yllcorner", "yllcenter", dy)?);
        let bounds = [west, south, west + width * dx, south + height * dy];
        Grid::of_cells([width as usize, height as usize], [dx, dy], bounds)
            .map_err(|it| it.to_string())
    }
}
