//! The flags of `ferrowarp idw --time`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use ferrowarp::Error;
use ferrowarp::maps::{Aggregate, Columns, DateForm, Limit, Period};

use crate::commands::input::parse_share;

#[derive(Clone, Copy, ValueEnum)]
enum AggregateFlag {
    /// Each hour of each day, as 2016-03-15T01
    Hour,
    /// Each day, as 2016-03-15
    Day,
    /// Each month, as 2016-03
    Month,
    /// Each calendar year, as 2016
    Year,
    /// One period, called all
    All,
    /// Monday to Sunday
    Weekday,
    /// Two periods: weekdays and weekend
    Workweek,
}

#[derive(Clone, Copy, ValueEnum)]
enum WindowFlag {
    Hour,
    Day,
}

#[derive(Clone, Copy, ValueEnum)]
enum DatesFlag {
    /// 03/04/20 is 3 April 2020
    Dmy,
    /// It is 4 March 2020
    Mdy,
    /// It is 20 April 2003
    Ymd,
    /// Days as Excel counts them: 43831.5 is noon on 1 January 2020
    Serial,
}

#[derive(Args)]
#[command(next_help_heading = "Time")]
pub struct TimeFlags {
    /// The column of time stamps, each of which makes one map
    #[arg(long, value_name = "COLUMN", requires = "aggregate", conflicts_with = "cross_validate")]
    time: Option<String>,
    /// The periods over which those maps are averaged; `-o map.tif` writes map_LABEL.tif
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_name = "PERIOD",
        requires = "time",
        conflicts_with = "cross_validate"
    )]
    aggregate: Option<AggregateFlag>,
    /// How to read dates, where none of them shows whether the day or the month comes first
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_name = "FORM",
        requires = "time",
        conflicts_with = "cross_validate"
    )]
    dates: Option<DatesFlag>,
    /// Each stamp ends the time that its reading covers, as where hours run from 01:00 to 24:00
    #[arg(long, requires = "time", conflicts_with = "cross_validate")]
    pub stamped_at_end: bool,
    /// Only the periods with these labels, such as 2016-01,2016-05
    #[arg(
        long,
        value_name = "LABEL,...",
        value_delimiter = ',',
        requires = "time",
        conflicts_with = "cross_validate"
    )]
    periods: Vec<String>,
    /// Leave a station out of a period in which it has less than this share of the due readings, such as 75%
    #[arg(long, value_name = "SHARE", value_parser = parse_share, requires = "time", conflicts_with = "cross_validate")]
    pub min_coverage: Option<f64>,
    /// Hold each station's hourly or daily means to --exceed, and not its single readings
    #[arg(long, value_enum, ignore_case = true, value_name = "MEAN", requires_all = ["time", "exceed"], conflicts_with = "cross_validate")]
    exceed_per: Option<WindowFlag>,
    /// Write each station's mean in each period, and the mean over the stations
    #[arg(long, value_name = "FILE.csv", requires = "time", conflicts_with = "cross_validate")]
    pub station_means: Option<PathBuf>,
    /// Draw those means
    #[arg(long, value_name = "FILE.png", requires = "time", conflicts_with = "cross_validate")]
    pub station_plot: Option<PathBuf>,
}

impl TimeFlags {
    /// The column of stamps and how they are gathered, if the table is a series.
    pub fn series(&self) -> Option<(&str, Aggregate)> {
        self.time.as_deref().zip(self.aggregate.map(|flag| match flag {
            AggregateFlag::Hour => Aggregate::Hour,
            AggregateFlag::Day => Aggregate::Day,
            AggregateFlag::Month => Aggregate::Month,
            AggregateFlag::Year => Aggregate::Year,
            AggregateFlag::All => Aggregate::All,
            AggregateFlag::Weekday => Aggregate::Weekday,
            AggregateFlag::Workweek => Aggregate::Workweek,
        }))
    }

    pub fn with_dates(&self, columns: Columns) -> Columns {
        match self.dates {
            None => columns,
            Some(DatesFlag::Dmy) => columns.dates(DateForm::DayFirst),
            Some(DatesFlag::Mdy) => columns.dates(DateForm::MonthFirst),
            Some(DatesFlag::Ymd) => columns.dates(DateForm::YearFirst),
            Some(DatesFlag::Serial) => columns.dates(DateForm::Serial),
        }
    }

    pub fn limit(&self, value: f64) -> Limit {
        let (limit, min_coverage) = (Limit::new(value), self.min_coverage.unwrap_or(0.0));
        match self.exceed_per {
            None => limit,
            Some(WindowFlag::Hour) => limit.of_hourly_means(min_coverage),
            Some(WindowFlag::Day) => limit.of_daily_means(min_coverage),
        }
    }

    /// Whether `--periods` leaves this one in.
    pub fn wants(&self, label: &str) -> bool {
        self.periods.is_empty() || self.periods.iter().any(|it| names(it, label))
    }

    /// Keeps the periods that `--periods` names, if it names any.
    pub fn select(&self, mut periods: Vec<Period>) -> ferrowarp::Result<Vec<Period>> {
        if let Some(unknown) =
            self.periods.iter().find(|given| !periods.iter().any(|it| names(given, it.label())))
        {
            let (first, last) = (periods[0].label(), periods[periods.len() - 1].label());
            return Err(Error::Invalid(format!(
                "--periods names {unknown:?}, which is no period with enough readings; under this --aggregate they run from {first} to {last}"
            )));
        }
        periods.retain(|it| self.wants(it.label()));
        Ok(periods)
    }
}

fn names(given: &str, label: &str) -> bool {
    given.trim().eq_ignore_ascii_case(label)
}
