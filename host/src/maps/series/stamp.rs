//! Time stamps as tables spell them, and the periods that they fall in.

use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};

use crate::{Error, Result};

const BAD_FORM: &str = "is not a time; write it as 2016-03-15 13:00 or 15.03.2016 13:00";
const IMPOSSIBLE: &str = "is an impossible date or time";

/// A date and a time of day, in no zone.
///
/// It parses from `YYYY-MM-DD`, `YYYY/MM/DD` or `DD.MM.YYYY`, perhaps with `T` or a space and
/// `HH:MM[:SS]`. `24:00` is the start of the next day. A zone may follow, and is not applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(DateTime);

impl FromStr for Stamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim()).map_err(|fault| Error::Invalid(format!("{text:?} {fault}")))
    }
}

impl Stamp {
    pub(super) fn since(self, earlier: Self) -> SignedDuration {
        self.0.duration_since(earlier.0)
    }

    pub(super) fn just_before(self) -> Self {
        Self(self.0.saturating_sub(SignedDuration::from_nanos(1)))
    }

    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let (date, rest) = text.split_once(['T', ' ']).unwrap_or((text, "00:00"));
        let (date, rest) = (parse_date(date)?, rest.trim_start());
        let is_clock = |c: char| c.is_ascii_digit() || c == ':' || c == '.';
        let (clock, zone) = rest.split_at(rest.find(|c| !is_clock(c)).unwrap_or(rest.len()));
        if !is_zone(zone.trim_start()) {
            return Err(BAD_FORM);
        }
        let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
        let ([hour, minute, second], nanosecond) = match fields(clock, ':') {
            Some(whole) => (whole, format!("{fraction:0<9.9}").parse().map_err(|_| BAD_FORM)?),
            None if fraction == "0" => {
                fields(clock, ':').map(|[hour, minute]| ([hour, minute, 0], 0)).ok_or(BAD_FORM)?
            }
            None => return Err(BAD_FORM),
        };
        let stamp = match (hour, minute, second, nanosecond) {
            (24, 0, 0, 0) => date.tomorrow().map(DateTime::from),
            _ => Time::new(narrow(hour), narrow(minute), narrow(second), nanosecond)
                .map(|time| date.to_datetime(time)),
        };
        stamp.map(Self).map_err(|_| IMPOSSIBLE)
    }
}

fn parse_date(text: &str) -> Result<Date, &'static str> {
    let year_first = || fields(text, '-').or_else(|| fields(text, '/'));
    let day_first = || fields(text, '.').map(|[day, month, year]| [year, month, day]);
    // A year of two digits, or one that comes last after slashes, could be read in several ways.
    let [year, month, day] =
        year_first().or_else(day_first).filter(|it| it[0] >= 1000).ok_or(BAD_FORM)?;
    Date::new(year, narrow(month), narrow(day)).map_err(|_| IMPOSSIBLE)
}

/// Exactly `N` runs of digits.
fn fields<const N: usize>(text: &str, separator: char) -> Option<[i16; N]> {
    let number = |field: &str| field.parse().ok().filter(|_| !field.starts_with(['+', '-']));
    text.split(separator).map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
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
    // These two would change the hour.
    is_name && is_offset && !matches!(name, "AM" | "PM")
}

/// How stamps are gathered into periods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// Each hour of each day.
    Hour,
    /// Each day.
    Day,
    /// Each month of each year.
    Month,
    /// Each calendar year.
    Year,
    /// The whole series, called `all`.
    All,
    /// All Mondays, all Tuesdays, and so on.
    Weekday,
    /// All days from Monday to Friday, called `weekdays`, and then the others, called `weekend`.
    Workweek,
}

impl Aggregate {
    /// Numbers the periods in their order, one after another.
    pub(super) fn number(self, Stamp(time): Stamp) -> i64 {
        let hours = time.duration_since(DateTime::MIN).as_hours();
        let weekday = i64::from(time.weekday().to_monday_zero_offset());
        match self {
            Self::Hour => hours,
            Self::Day => hours / 24,
            Self::Month => 12 * i64::from(time.year()) + i64::from(time.month()),
            Self::Year => time.year().into(),
            Self::All => 0,
            Self::Weekday => weekday,
            Self::Workweek => weekday / 5,
        }
    }

    /// The length of a stamp's period, in a series that runs between two others.
    pub(super) fn seconds(self, stamp @ Stamp(time): Stamp, [first, last]: [Stamp; 2]) -> f64 {
        let days = match self {
            Self::Hour => return 3600.0,
            Self::Day => 1,
            Self::Month => time.days_in_month().into(),
            Self::Year => time.days_in_year().into(),
            Self::All | Self::Weekday | Self::Workweek => {
                let total = Self::Day.number(last) - Self::Day.number(first) + 1;
                let week =
                    (0..7).zip(std::iter::successors(Some(first.0), |it| it.tomorrow().ok()));
                let own = week.filter(|&(_, day)| self.number(Stamp(day)) == self.number(stamp));
                own.map(|(later, _)| (total + 6 - later) / 7).sum()
            }
        };
        86_400.0 * days as f64
    }

    pub(super) fn label(self, stamp @ Stamp(time): Stamp) -> String {
        let (year, month, day, hour) = (time.year(), time.month(), time.day(), time.hour());
        match self {
            Self::Hour => format!("{year}-{month:02}-{day:02}T{hour:02}"),
            Self::Day => format!("{year}-{month:02}-{day:02}"),
            Self::Month => format!("{year}-{month:02}"),
            Self::Year => year.to_string(),
            Self::All => "all".into(),
            Self::Weekday => format!("{:?}", time.weekday()),
            Self::Workweek => ["weekdays", "weekend"][self.number(stamp) as usize].into(),
        }
    }
}
