//! A sheet of an `.xlsx` workbook, as lines of cells with tabs between them.

use std::io::{self, Cursor, Read};
use std::path::Path;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Unit};
use zip::ZipArchive;

use super::rows::push_cell;
use crate::io::text::{check_length, folded, most_unpacked, quote_all};

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// That of `.xls`, and of an `.xlsx` with a password.
const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

/// The file of `BOOK.xlsx#SHEET`, and the sheet. A file that has that whole name comes first.
pub fn split_sheet(path: &Path) -> (&Path, Option<&str>) {
    const MARK: &str = ".xlsx#";
    let split = path.to_str().and_then(|name| {
        let end = name.to_ascii_lowercase().rfind(MARK)? + MARK.len();
        (!path.exists()).then(|| (Path::new(&name[..end - 1]), Some(&name[end..])))
    });
    split.unwrap_or((path, None))
}

pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP_MAGIC) || bytes.starts_with(COMPOUND_MAGIC)
}

/// The text of the named sheet, or else of the only one that is visible and has cells.
pub fn read(bytes: &[u8], sheet: Option<&str>) -> Result<String> {
    let limit = most_unpacked(bytes.len());
    let mut book = open(bytes, limit)?;
    let sheets = book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let is_wanted = |it: &&calamine::Sheet| match sheet {
        Some(name) => folded(name.trim()) == folded(it.name.trim()),
        None => it.visible == SheetVisible::Visible,
    };
    let all = quote_names(&Vec::from_iter(sheets.clone().map(|it| it.name.clone())));
    let mut names = Vec::new();
    for name in Vec::from_iter(sheets.filter(is_wanted).map(|it| it.name.clone())) {
        if sheet.is_some() || has_cells(&mut book, &name)? {
            names.push(name);
        }
    }
    match (&names[..], sheet) {
        ([name], _) => text_of(&mut book, name, limit),
        ([], Some(name)) => {
            Err(format!("no sheet is called {name:?}; the sheets are {all}").into())
        }
        ([], None) => Ok(String::new()),
        _ => Err(format!(
            "it has the sheets {}; pick one with --sheet NAME, or as FILE.xlsx#NAME",
            quote_names(&names)
        )
        .into()),
    }
}

fn quote_names(names: &[String]) -> String {
    const LISTED: usize = 30;
    quote_all(names.iter().map(String::as_str), LISTED)
}

fn open(bytes: &[u8], limit: u64) -> Result<Book<'_>> {
    const ADVICE: &str = "save it as .xlsx with no password, or as CSV";
    let foreign = |cause: &dyn ToString| {
        format!("it cannot be read as a workbook ({}); {ADVICE}", cause.to_string())
    };
    // The reader sets no bound on what it unpacks, and an archive's own sizes may be false.
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|it| foreign(&it))?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|it| foreign(&it))?;
        let copied = io::copy(&mut part.take(limit - unpacked + 1), &mut io::sink());
        unpacked += copied.map_err(|it| foreign(&it))?;
        check_length(unpacked, limit).map_err(|cause| format!("cannot unpack it: {cause}"))?;
    }
    Ok(Xlsx::new(Cursor::new(bytes)).map_err(|it| foreign(&it))?)
}

fn has_cells(book: &mut Book, sheet: &str) -> Result<bool> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        if cell.value != DataRef::Empty || cell.formula.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// It goes cell by cell, since a grid that reached one stray far cell would be huge.
fn text_of(book: &mut Book, sheet: &str, limit: u64) -> Result<String> {
    let (mut cells, mut text) = (book.worksheet_cells_reader(sheet)?, String::new());
    let mut last = None;
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let (row, column) = cell.pos;
        if row >= ROWS || column >= COLUMNS || Some(cell.pos) <= last {
            return Err("the workbook is damaged: a cell is out of its place".into());
        }
        let content = match cell.value {
            DataRef::Empty if cell.formula.is_none() => continue,
            DataRef::Empty => {
                return Err(format!(
                    "a formula in row {} has no saved value; open the workbook in a spreadsheet \
                     program, and save it again",
                    row + 1
                )
                .into());
            }
            DataRef::Int(number) => number.to_string(),
            DataRef::Float(number) => number.to_string(),
            DataRef::Bool(is_true) => is_true.to_string().to_uppercase(),
            DataRef::DateTime(time) => spell_time(time),
            DataRef::Error(error) => error.to_string(),
            DataRef::SharedString(text) => text.into(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        };
        let (last_row, last_column) = last.replace(cell.pos).unwrap_or((0, 0));
        let tabs = if row == last_row { column - last_column } else { column };
        text.extend((last_row..row).map(|_| '\n').chain((0..tabs).map(|_| '\t')));
        push_cell(&mut text, &content);
        check_length(text.len() as u64, limit)?;
    }
    Ok(text)
}

/// To the second, since a column of times that a formula fills drifts to either side of each hour.
fn spell_time(time: ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_465.0;
    let stamp = (time.is_datetime() && (1.0..LAST_DAY).contains(&time.as_f64())).then(|| {
        let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
        let [month, day, hour, minute, second] =
            [month, day, hour, minute, second].map(|it| it as i8);
        let nanosecond = i32::from(milli) * 1_000_000;
        DateTime::new(year as i16, month, day, hour, minute, second, nanosecond)?
            .round(Unit::Second)
    });
    match stamp {
        Some(Ok(stamp)) if stamp.time() == Time::midnight() => stamp.date().to_string(),
        Some(Ok(stamp)) => format!("{} {}", stamp.date(), stamp.time()),
        // A length of time stays text, since as a number it would be in days.
        _ => format!("{:#}", SignedDuration::from_secs((time.as_f64() * 86_400.0).round() as i64)),
    }
}
