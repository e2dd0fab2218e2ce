//! Parsing and writing a long text in parallel, with the result of doing so in order.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use super::text::skip_line_ends;
use crate::Result;

/// Tests cut their few lines into many pieces.
const PIECE_BYTES: usize = if cfg!(test) { 40 } else { 1 << 20 };

/// Cuts the text from `start` on into runs of whole lines, parses a few at once, and merges them
/// into `whole` in order. So little is held besides `whole`, and the first fault is the one reported.
///
/// `parse` takes the records that start in a range, and also says where the next one starts. If that
/// is past the range, as after a cell of several lines, the next piece is parsed again from there.
pub fn parse_in_pieces<W: Sync, P: Send>(
    text: &str,
    start: usize,
    whole: &mut W,
    parse: impl Fn(&W, Range<usize>) -> Result<(P, usize)> + Sync,
    mut merge: impl FnMut(&mut W, P) -> Result<()>,
) -> Result<()> {
    let piece_from = |start: usize| {
        let rest = text.as_bytes().get(start + PIECE_BYTES..).unwrap_or_default();
        let line_end = rest.iter().position(|byte| b"\r\n".contains(byte));
        let end = line_end.map_or(text.len(), |at| skip_line_ends(text, start + PIECE_BYTES + at));
        (start < end).then_some(start..end)
    };
    let mut next = skip_line_ends(text, start);
    while next < text.len() {
        let ranges = std::iter::successors(piece_from(next), |last| piece_from(last.end));
        let ranges: Vec<_> = ranges.take(4 * rayon::current_num_threads()).collect();
        let parsed: Vec<_> = ranges.par_iter().map(|range| parse(whole, range.clone())).collect();
        for (range, parsed) in ranges.into_iter().zip(parsed) {
            if next != range.start {
                break;
            }
            let (piece, end) = parsed?;
            merge(whole, piece)?;
            next = skip_line_ends(text, end);
        }
    }
    Ok(())
}

/// Spells `count` items in pieces of `each`, a few pieces at once, and writes them in order.
pub fn write_in_pieces(
    out: &mut impl Write,
    count: usize,
    each: usize,
    spell: impl Fn(Range<usize>) -> io::Result<Vec<u8>> + Sync,
) -> io::Result<()> {
    let firsts = Vec::from_iter((0..count).step_by(each));
    firsts.chunks(4 * rayon::current_num_threads()).try_for_each(|some| {
        let pieces: Vec<_> = some.par_iter().map(|&it| spell(it..count.min(it + each))).collect();
        pieces.into_iter().try_for_each(|bytes| out.write_all(&bytes?))
    })
}
