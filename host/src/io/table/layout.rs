//! Finding a table's separator and its header.

use std::cmp::Reverse;

use csv::StringRecord;

use super::column_key;
use super::number::is_number;
use crate::io::text::LINE_ENDS;

/// In the order in which they win a tie.
const SEPARATORS: &[u8] = b"\t;,|";
const ALL_BUT_COMMA: &[u8] = b"\t;|";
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
    row.iter().any(|cell| is_number(cell.trim()))
}

fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

struct Vote {
    separator: u8,
    width: usize,
    rows_agreeing: usize,
    rows_asked: usize,
    /// Whether the last row agrees, as it does below a long preamble.
    fits_last: bool,
}

impl Vote {
    fn has_majority(&self) -> bool {
        2 * self.rows_agreeing > self.rows_asked
    }
}

/// The separator under which the most rows share one width above 1, and that width.
fn vote(text: &str, separators: &[u8], voters: usize) -> Option<Vote> {
    let votes = separators.iter().filter_map(|&separator| {
        let widths: Vec<usize> = rows(text, separator).take(voters).map(|row| row.len()).collect();
        let agreeing = |width: usize| widths.iter().filter(|&&other| other == width).count();
        let wide = widths.iter().copied().filter(|&width| width > 1);
        let width = wide.max_by_key(|&width| (agreeing(width), width))?;
        let (rows_asked, fits_last) = (widths.len(), widths.last() == Some(&width));
        Some(Vote { separator, width, rows_agreeing: agreeing(width), rows_asked, fits_last })
    });
    votes.min_by_key(|vote| Reverse(vote.rows_agreeing))
}

/// That of the first few rows, if they have a majority.
fn final_vote(text: &str, separators: &[u8]) -> Option<Vote> {
    let [few, many] = VOTERS.map(|voters| move || vote(text, separators, voters));
    few().filter(Vote::has_majority).or_else(many)
}

/// Those that a file may have. If a decimal comma is expected, one that leaves no header is that.
pub fn separators(text: &str, expects_decimal_comma: bool) -> &'static [u8] {
    let is_numbers =
        |header: StringRecord| header.iter().flat_map(str::split_whitespace).all(is_number);
    let splits_numbers =
        || find(text, SEPARATORS).is_some_and(|it| it.0 == b',' && is_numbers(it.1));
    if expects_decimal_comma && splits_numbers() { ALL_BUT_COMMA } else { SEPARATORS }
}

/// The separator and the header, or `None` if the text has no row.
pub fn find(text: &str, separators: &[u8]) -> Option<(u8, StringRecord)> {
    let vote = final_vote(text, separators);
    let with_header = |Vote { separator, width, .. }| {
        Some((separator, header(rows(text, separator), |it| it == width)?))
    };
    // With one column, any separator that does not occur will do.
    vote.and_then(with_header).or_else(|| Some((b'\t', rows(text, b'\t').next()?)))
}

/// The same for a sheet. Its header is made as wide as any row, as in the CSV that it would be saved as.
pub fn of_sheet(text: &str) -> Option<(u8, StringRecord)> {
    let all = || rows(text, b'\t');
    let mut header = header(all(), |_| true).or_else(|| all().next())?;
    (header.len()..all().map(|row| row.len()).max()?).for_each(|_| header.push_field(""));
    Some((b'\t', header))
}

/// The first row of the usual width with two or more names. Rows above it are titles.
fn header(
    mut rows: impl Iterator<Item = StringRecord>,
    is_usual_width: impl Fn(usize) -> bool,
) -> Option<StringRecord> {
    // The latest row of words alone.
    let mut above: Option<StringRecord> = None;
    while let Some(row) = rows.next() {
        if is_usual_width(row.len()) && filled(&row) >= 2 {
            // Most rows may be shorter than the header, or end in a separator that it lacks.
            let names_these = |it: &StringRecord| {
                has_number(&row) && filled(it) + usize::from(it[0].is_empty()) >= filled(&row)
            };
            return above.filter(names_these).or_else(|| fuller_header(&row, rows)).or(Some(row));
        }
        if !has_number(&row) {
            above = Some(row);
        }
    }
    None
}

/// A row may only group the columns, or begin some details such as `Station,Riverside`. Then the
/// header follows, with more names than it has, and with numbers below.
fn fuller_header(
    first: &StringRecord,
    rows: impl Iterator<Item = StringRecord>,
) -> Option<StringRecord> {
    let mut rows = rows.take(VOTERS[1]).peekable();
    // R and pandas leave the column of row names without a name.
    let unnamed = first.iter().take_while(|name| name.trim().is_empty()).count();
    let has_row_names = rows.peek()?.iter().take(unnamed).any(|cell| !cell.trim().is_empty());
    let named = filled(first) + usize::from(has_row_names);
    let mut rows = rows.skip_while(|row| named == 2 && filled(row) <= 2);
    let names = rows.next().filter(|names| filled(names) > named && !has_number(names))?;
    // A remark beside one row is no header, and nor does a second table replace the first.
    let data = rows.take(5).filter(|row| filled(row) > named && has_number(row));
    let is_repeated = |name: &str| names.iter().any(|it| column_key(it.trim()) == column_key(name));
    let is_second_table = first.iter().map(str::trim).filter(|it| !it.is_empty()).all(is_repeated);
    (data.count() >= 2 && !is_second_table).then_some(names)
}

/// Whether spaces split it into a table, and no separator does.
pub fn is_spaced(text: &str, separators: &[u8]) -> bool {
    const SAMPLE_BYTES: usize = 1 << 18;
    if final_vote(text, separators).is_some_and(|it| it.has_majority() || it.fits_last) {
        return false;
    }
    let sample = with_tabs(&text[..text.floor_char_boundary(SAMPLE_BYTES)]);
    // Under a single name, numbers with spaces between them are the lists of one column.
    let has_one_name = rows(&sample, b'\t').next().is_some_and(|row| row.len() == 1);
    final_vote(&sample, b"\t").is_some_and(|it| it.has_majority())
        && find(&sample, b"\t").is_some_and(|it| !(has_one_name && has_number(&it.1)))
}

/// The same lines with one tab for each run of spaces between two cells, and with no comments.
pub fn with_tabs(text: &str) -> String {
    let lines = || text.split_inclusive(LINE_ENDS).map(|it| (it, it.trim_ascii())).enumerate();
    let (mut body, mut header) = (usize::MAX, None);
    for (index, (_, words)) in lines().filter(|it| !it.1.1.is_empty()) {
        if !words.starts_with('#') {
            // NumPy writes its header as the last comment above the numbers.
            (body, header) =
                (index, header.filter(|_| words.split_ascii_whitespace().any(is_number)));
            break;
        }
        header = Some(index);
    }
    let mut tabbed = String::with_capacity(text.len());
    for (index, (line, words)) in lines() {
        let words = match words {
            _ if Some(index) == header => &words[1..],
            _ if index < body || words.split_ascii_whitespace().next() == Some("#") => "",
            _ => words,
        };
        let mut is_quoted = false;
        let is_gap = |it: char| {
            is_quoted ^= it == '"';
            !is_quoted && it.is_ascii_whitespace()
        };
        for (column, cell) in words.split(is_gap).filter(|it| !it.is_empty()).enumerate() {
            tabbed.extend([if column > 0 { "\t" } else { "" }, cell]);
        }
        tabbed += &line[line.trim_end_matches(LINE_ENDS).len()..];
    }
    tabbed
}
