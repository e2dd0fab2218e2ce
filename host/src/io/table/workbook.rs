//! A sheet of an `.xlsx` workbook, as lines of cells with tabs between them.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Cursor, Read};
use std::path::Path;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Unit};
use zip::ZipArchive;

use super::number::beyond_doubt;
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
pub fn read(bytes: &[u8], sheet: Option<&str>, has_decimal_comma: bool) -> Result<String> {
    let limit = most_unpacked(bytes.len());
    let (mut book, awaits_calculation) = open(bytes, limit)?;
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
        ([name], _) => {
            text_of(&mut book, name, Rules { limit, awaits_calculation, has_decimal_comma })
        }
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

/// Also says whether its writer has left the formulas for a spreadsheet program to work out.
fn open(bytes: &[u8], limit: u64) -> Result<(Book<'_>, bool)> {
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
    let settings =
        archive.by_name("xl/workbook.xml").ok().and_then(|it| io::read_to_string(it).ok());
    let awaits_calculation = settings.is_some_and(|it| it.contains("fullCalcOnLoad=\"1\""));
    Ok((Xlsx::new(Cursor::new(bytes)).map_err(|it| foreign(&it))?, awaits_calculation))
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

/// A row and a column, from 0.
type Place = (u32, u32);

#[derive(Clone, Copy)]
struct Rules {
    limit: u64,
    awaits_calculation: bool,
    has_decimal_comma: bool,
}

/// It goes cell by cell, since a grid that reached one stray far cell would be huge.
fn text_of(book: &mut Book, sheet: &str, rules: Rules) -> Result<String> {
    let merged = book.merge_cells_by_sheet_name(sheet)?;
    let last_rows: HashMap<Place, u32> = merged.iter().map(|it| (it.start, it.end.0)).collect();
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut lines = Lines { limit: rules.limit, ..Lines::default() };
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        // XlsxWriter saves 0 for each formula, and openpyxl nothing.
        let is_stand_in = rules.awaits_calculation && cell.value == DataRef::Float(0.0);
        if cell.formula.is_some() && (is_stand_in || cell.value == DataRef::Empty) {
            return Err(format!(
                "a formula in row {} has no saved value; open the workbook in a spreadsheet program, \
                 recalculate it, and save it again",
                cell.pos.0.saturating_add(1)
            )
            .into());
        }
        let content = match cell.value {
            DataRef::Empty => continue,
            DataRef::Int(number) => number.to_string(),
            DataRef::Float(number) if rules.has_decimal_comma => beyond_doubt(number.to_string()),
            DataRef::Float(number) => number.to_string(),
            DataRef::Bool(is_true) => is_true.to_string().to_uppercase(),
            DataRef::DateTime(time) => spell_time(time),
            DataRef::Error(error) => error.to_string(),
            DataRef::SharedString(text) => text.into(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        };
        lines.repeat_merged_before(cell.pos)?;
        // A value that a merged cell hides gives way to it.
        if !lines.merged.contains_key(&cell.pos) {
            lines.add(cell.pos, content, last_rows.get(&cell.pos).copied().unwrap_or(0))?;
        }
    }
    lines.repeat_merged_before((ROWS, 0))?;
    Ok(lines.text)
}

/// The text of a sheet on its way in.
#[derive(Default)]
struct Lines {
    text: String,
    limit: u64,
    last: Option<Place>,
    /// Where each merged cell is next repeated, with its content and its last row.
    merged: BTreeMap<Place, (String, u32)>,
}

impl Lines {
    fn add(&mut self, place @ (row, column): Place, content: String, last_row: u32) -> Result<()> {
        if row >= ROWS || column >= COLUMNS || Some(place) <= self.last {
            return Err("the workbook is damaged: a cell is out of its place".into());
        }
        let (row_before, column_before) = self.last.replace(place).unwrap_or((0, 0));
        let tabs = if row == row_before { column - column_before } else { column };
        self.text.extend((row_before..row).map(|_| '\n').chain((0..tabs).map(|_| '\t')));
        push_cell(&mut self.text, &content);
        if row < last_row {
            self.merged.insert((row + 1, column), (content, last_row));
        }
        Ok(check_length(self.text.len() as u64, self.limit)?)
    }

    fn repeat_merged_before(&mut self, place: Place) -> Result<()> {
        while let Some(next) = self.merged.first_entry().filter(|it| *it.key() < place) {
            let (place, (content, last_row)) = next.remove_entry();
            self.add(place, content, last_row)?;
        }
        Ok(())
    }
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
