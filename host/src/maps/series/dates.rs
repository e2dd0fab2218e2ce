//! Time stamps as tables spell them.

use std::cell::OnceCell;
use std::cmp::Ordering;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};

use super::Stamp;
use crate::Result;
use crate::io::{Row, Table};

/// Each completes "the cell".
type Fault = &'static str;
const BAD_FORM: Fault = "is not a time; write it as 2016-03-15 13:00 or 15.03.2016 13:00";
const IMPOSSIBLE: Fault = "is an impossible date or time";
const TWO_ORDERS: Fault = "could have its day or its month first; give --dates dmy, or --dates mdy";
const HALF_CONVERTED: Fault = "is spelled unlike other dates, whose days and months a spreadsheet may \
    have swapped; if they are right, give --dates dmy, or --dates mdy";
const SHORT_YEAR: Fault = "has no year of four digits; give its order as --dates dmy, mdy or ymd";
const A_NUMBER: Fault = "is a number; if it counts days as a spreadsheet does, give --dates serial";

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// How to read a date that could be read in two ways. A year of two digits is from 1969 to 2068.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DateForm {
    /// `03/04/20` is 3 April 2020.
    DayFirst,
    /// It is 4 March 2020.
    MonthFirst,
    /// It is 20 April 2003.
    YearFirst,
    /// A number counts days as Excel does: `43831.5` is noon on 1 January 2020.
    Serial,
}

/// A table's column of stamps.
pub(super) struct StampColumn<'a> {
    table: &'a Table,
    column: usize,
    given: Option<DateForm>,
    shown: OnceCell<Result<DateForm, Fault>>,
}

impl<'a> StampColumn<'a> {
    pub fn new(table: &'a Table, column: usize, given: Option<DateForm>) -> Self {
        Self { table, column, given, shown: OnceCell::new() }
    }

    pub fn read(&self, row: Row) -> Result<Option<Stamp>> {
        row.parsed(self.column, |cell| match parse(cell, self.given) {
            Err(TWO_ORDERS) => parse(cell, Some((*self.shown.get_or_init(|| self.order_shown()))?)),
            outcome => outcome,
        })
    }

    /// The order in which more of its dates are possible: one day past the 12th settles that.
    fn order_shown(&self) -> Result<DateForm, Fault> {
        let mut has_year_first = false;
        let (forms, mut possible) = ([DateForm::DayFirst, DateForm::MonthFirst], [0, 0]);
        // A fault in a row comes up again when that is read.
        let _ = self.table.for_each_row(|row| {
            let cell = row.text(self.column).unwrap_or_default();
            has_year_first |=
                cell.split_once('-').is_some_and(|it| it.0.len() == 4 && number(it.0).is_some());
            if parse(cell, None) == Err(TWO_ORDERS) {
                for (count, form) in possible.iter_mut().zip(forms) {
                    *count += usize::from(parse(cell, Some(form)).is_ok());
                }
            }
            Ok(())
        });
        match possible[0].cmp(&possible[1]) {
            _ if has_year_first => Err(HALF_CONVERTED),
            Ordering::Greater => Ok(forms[0]),
            Ordering::Less => Ok(forms[1]),
            Ordering::Equal => Err(TWO_ORDERS),
        }
    }
}

pub(super) fn parse(text: &str, form: Option<DateForm>) -> Result<Stamp, Fault> {
    if let Some(stamp) = parse_packed(text) {
        return stamp;
    }
    let Some(colon) = text.find(':') else {
        return match text.replacen(',', ".", 1).parse() {
            Ok(days) if form == Some(DateForm::Serial) => of_serial(days),
            // These are the days from 1927 to 2119.
            Ok(1e4..8e4) => Err(A_NUMBER),
            Ok(_) => Err(BAD_FORM),
            Err(_) => at(parse_date(text, form)?, [0; 3], 0),
        };
    };
    let before_clock = text[..colon].trim_end_matches(|it: char| it.is_ascii_digit());
    let day = before_clock.strip_suffix(['T', ' ']).ok_or(BAD_FORM)?;
    let (clock, nanosecond) = parse_clock(&text[before_clock.len()..])?;
    at(parse_date(day.trim_end_matches([' ', ',']), form)?, clock, nanosecond)
}

/// `YYYYMMDD`, perhaps with hours, minutes and seconds, as weather services write it.
fn parse_packed(text: &str) -> Option<Result<Stamp, Fault>> {
    let is_packed = matches!(text.len(), 8 | 10 | 12 | 14)
        && text.bytes().all(|it| it.is_ascii_digit())
        // Seconds since 1970 have ten digits too.
        && ["19", "20"].contains(&&text[..2]);
    let pair = |at: usize| text.get(at..at + 2).and_then(|it| it.parse().ok()).unwrap_or(0);
    is_packed
        .then(|| at(day_of([100 * pair(0) + pair(2), pair(4), pair(6)])?, [8, 10, 12].map(pair), 0))
}

/// With no column to show the order of its day and its month, a date has to show that itself.
pub(super) fn parse_alone(text: &str) -> Result<Stamp, Fault> {
    let each_way = || [DateForm::DayFirst, DateForm::MonthFirst].map(|it| parse(text, Some(it)));
    match parse(text, None) {
        Err(TWO_ORDERS) => match each_way() {
            [Ok(_), Ok(_)] => Err(TWO_ORDERS),
            [first, second] => first.or(second),
        },
        outcome => outcome,
    }
}

fn of_serial(days: f64) -> Result<Stamp, Fault> {
    // Excel counts a 29 February 1900, so earlier numbers would be a day off.
    if !(61.0..2_958_465.0).contains(&days) {
        return Err(IMPOSSIBLE);
    }
    let seconds = SignedDuration::from_secs((days * 86_400.0).round() as i64);
    Ok(Stamp(DateTime::from(date(1899, 12, 30)) + seconds))
}

fn at(day: Date, clock: [i16; 3], nanosecond: i32) -> Result<Stamp, Fault> {
    let stamp = match (clock.map(narrow), nanosecond) {
        ([24, 0, 0], 0) => day.tomorrow().map(DateTime::from),
        ([hour, minute, second], _) => {
            Time::new(hour, minute, second, nanosecond).map(|time| day.to_datetime(time))
        }
    };
    stamp.map(Stamp).map_err(|_| IMPOSSIBLE)
}

fn day_of([year, month, day]: [i16; 3]) -> Result<Date, Fault> {
    Date::new(year, narrow(month), narrow(day)).map_err(|_| IMPOSSIBLE)
}

fn parse_date(text: &str, form: Option<DateForm>) -> Result<Date, Fault> {
    const MARKS: [char; 5] = ['-', '/', '.', ' ', ','];
    let mut words = text.split(MARKS).filter(|it| !it.is_empty());
    let [Some(first), Some(second), Some(third), None] = [(); 4].map(|()| words.next()) else {
        return Err(BAD_FORM);
    };
    let (ymd, dmy, mdy) = ([first, second, third], [third, second, first], [third, first, second]);
    let [year, month, day] = match form {
        _ if first.len() == 4 && month_named(first).is_none() => ymd,
        _ if month_named(first).is_some() => mdy,
        _ if third.len() == 4 && month_named(second).is_some() => dmy,
        Some(DateForm::DayFirst) => dmy,
        Some(DateForm::MonthFirst) => mdy,
        Some(DateForm::YearFirst) if third.len() != 4 => ymd,
        _ if number(first).and(number(third)).is_none() => return Err(BAD_FORM),
        _ if number(second).or(month_named(second)).is_none() => return Err(BAD_FORM),
        _ if third.len() != 4 => return Err(SHORT_YEAR),
        _ if text.contains('.') || number(first) == number(second) => dmy,
        _ => return Err(TWO_ORDERS),
    };
    let year = match (number(year), year.len()) {
        (Some(short @ ..69), 2) => 2000 + short,
        (Some(short), 2) => 1900 + short,
        (Some(year @ 1000..), 4) => year,
        _ => return Err(BAD_FORM),
    };
    let (month, day) =
        number(month).or_else(|| month_named(month)).zip(number(day)).ok_or(BAD_FORM)?;
    day_of([year, month, day])
}

/// The number of an English month, from three or more of its letters.
fn month_named(word: &str) -> Option<i16> {
    let starts =
        |month: &str| month.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    (1..).zip(MONTHS).find(|(_, month)| word.len() >= 3 && starts(month)).map(|it| it.0)
}

/// The hour, minute and second, and the nanosecond.
fn parse_clock(text: &str) -> Result<([i16; 3], i32), Fault> {
    let is_clock = |it: char| it.is_ascii_digit() || it == ':' || it == '.';
    let (clock, rest) = text.split_at(text.find(|it| !is_clock(it)).unwrap_or(text.len()));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let ([hour, minute, second], nanosecond) = match (fields(clock), fields(clock)) {
        (Some(whole), _) => (whole, format!("{fraction:0<9.9}").parse().map_err(|_| BAD_FORM)?),
        (_, Some([hour, minute])) if fraction == "0" => ([hour, minute, 0], 0),
        _ => return Err(BAD_FORM),
    };
    let rest = rest.trim_start();
    let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
    let (hour, zone) = match &*word.replace('.', "").to_ascii_lowercase() {
        "am" | "pm" if !(1..=12).contains(&hour) => return Err(IMPOSSIBLE),
        "am" => (hour % 12, after),
        "pm" => (hour % 12 + 12, after),
        _ => (hour, rest),
    };
    if is_zone(zone) { Ok(([hour, minute, second], nanosecond)) } else { Err(BAD_FORM) }
}

fn number(digits: &str) -> Option<i16> {
    digits.parse().ok().filter(|_| !digits.starts_with(['+', '-']))
}

/// Exactly `N` numbers, with colons between them.
fn fields<const N: usize>(clock: &str) -> Option<[i16; N]> {
    clock.split(':').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// A number that is too large stays impossible.
fn narrow(number: i16) -> i8 {
    number.try_into().unwrap_or(i8::MAX)
}

/// Nothing, `Z`, a name such as `EET`, an offset such as `+02:00`, or a name and an offset.
fn is_zone(text: &str) -> bool {
    let (name, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let is_name = name.len() <= 5 && name.bytes().all(|it| it.is_ascii_uppercase());
    let is_offset =
        offset.len() != 1 && offset.bytes().skip(1).all(|it| it.is_ascii_digit() || it == b':');
    // With an offset after them, these two would pass for names.
    is_name && is_offset && !matches!(name, "AM" | "PM")
}
