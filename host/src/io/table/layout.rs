//! Finding a table's separator and its header.

use std::cmp::Reverse;

use csv::StringRecord;

/// In the order in which they win a tie.
const SEPARATORS: [u8; 3] = *b"\t;,";
/// The rows that vote on the separator. The second count is for files with a long preamble.
const VOTERS: [usize; 2] = [20, 1000];

pub fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    (csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true))
        .from_reader(text.as_bytes())
}

fn is_blank(record: &StringRecord) -> bool {
    record.as_slice().trim().is_empty()
}

pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    reader(text, separator).into_records().map_while(Result::ok).filter(|row| !is_blank(row))
}

pub fn has_number(row: &StringRecord) -> bool {
    row.iter().any(|cell| super::parse_number(cell.trim(), true).is_some())
}

struct Vote {
    separator: u8,
    width: usize,
    rows_agreeing: usize,
    rows_asked: usize,
}

/// The separator under which the most rows share one width above 1, and that width.
fn vote(text: &str, voters: usize) -> Option<Vote> {
    let votes = SEPARATORS.into_iter().filter_map(|separator| {
        let widths: Vec<usize> = rows(text, separator).take(voters).map(|row| row.len()).collect();
        let agreeing = |width: usize| widths.iter().filter(|&&other| other == width).count();
        let wide = widths.iter().copied().filter(|&width| width > 1);
        let width = wide.max_by_key(|&width| (agreeing(width), width))?;
        Some(Vote { separator, width, rows_agreeing: agreeing(width), rows_asked: widths.len() })
    });
    votes.min_by_key(|vote| Reverse(vote.rows_agreeing))
}

/// The separator and the header, or `None` if the text has no row.
pub fn find(text: &str) -> Option<(u8, StringRecord)> {
    let has_majority = |vote: &Vote| 2 * vote.rows_agreeing > vote.rows_asked;
    let vote = vote(text, VOTERS[0]).filter(has_majority).or_else(|| vote(text, VOTERS[1]));
    let with_header =
        |vote: Vote| Some((vote.separator, header(text, vote.separator, vote.width)?));
    // With one column, any separator that does not occur will do.
    vote.and_then(with_header).or_else(|| Some((b'\t', rows(text, b'\t').next()?)))
}

/// The first row of the usual width with two or more names. Rows above it are titles.
fn header(text: &str, separator: u8, width: usize) -> Option<StringRecord> {
    let filled = |row: &StringRecord| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    // The latest row of words alone.
    let mut above: Option<StringRecord> = None;
    for row in rows(text, separator) {
        if row.len() == width && filled(&row) >= 2 {
            // Most rows may be shorter than the header, or end in a separator that it lacks.
            let names_these = |it: &_| has_number(&row) && filled(it) >= filled(&row);
            return Some(above.filter(names_these).unwrap_or(row));
        }
        if !has_number(&row) {
            above = Some(row);
        }
    }
    None
}
