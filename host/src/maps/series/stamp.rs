//! Time stamps, and the periods that they fall in.

use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::dates;
use crate::{Error, Result};

/// A date and a time of day, in no zone.
///
/// It parses from a date that can be read in only one way, such as `2016-03-15`, `15.03.2016` or
/// `15 Mar 2016`, perhaps with `T` or a space and `HH:MM[:SS]`. `24:00` is the start of the next day.
/// A zone may follow, and is not applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub(super) DateTime);

impl FromStr for Stamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        dates::parse_alone(text.trim()).map_err(|fault| Error::Invalid(format!("{text:?} {fault}")))
    }
}

impl Stamp {
    pub(super) fn since(self, earlier: Self) -> SignedDuration {
        self.0.duration_since(earlier.0)
    }

    pub(super) fn just_before(self) -> Self {
        Self(self.0.saturating_sub(SignedDuration::from_nanos(1)))
    }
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
