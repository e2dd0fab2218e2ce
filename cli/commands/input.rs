//! What the commands share for reading their input.

use std::str::FromStr;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ferrowarp::io::{TableFormat, Thousands};
use ferrowarp::{Device, Error, Precision};

#[derive(Args)]
pub struct TextFlags {
    /// The encoding of files with no byte-order mark, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// Read a comma in a table's number as the decimal mark, as between semicolons
    #[arg(long)]
    decimal_comma: bool,
    /// The mark between thousands, where a table's 1,234 or 1.234 could mean two numbers
    #[arg(long, value_enum, ignore_case = true, value_name = "MARK")]
    thousands: Option<ThousandsFlag>,
    /// The sheet to read from an .xlsx workbook. For one file alone, write FILE.xlsx#NAME
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ThousandsFlag {
    Comma,
    Point,
    None,
}

impl TextFlags {
    pub fn format(&self) -> ferrowarp::Result<TableFormat> {
        let mut format = TableFormat::default().decimal_comma(self.decimal_comma);
        format = match self.thousands {
            Some(ThousandsFlag::Comma) if self.decimal_comma => {
                return Err(Error::Invalid(
                    "give --thousands comma or --decimal-comma, not both".into(),
                ));
            }
            Some(ThousandsFlag::Comma) => format.thousands(Thousands::Comma),
            Some(ThousandsFlag::Point) => format.thousands(Thousands::Point),
            Some(ThousandsFlag::None) => format.thousands(Thousands::None),
            None => format,
        };
        let format = self.sheet.iter().fold(format, |format, name| format.sheet(name));
        self.encoding.iter().try_fold(format, |format, label| format.encoding(label))
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PrecisionFlag {
    F32,
    F64,
}

impl From<PrecisionFlag> for Precision {
    fn from(flag: PrecisionFlag) -> Self {
        match flag {
            PrecisionFlag::F32 => Self::F32,
            PrecisionFlag::F64 => Self::F64,
        }
    }
}

pub trait OpenDevice: FnOnce() -> Result<Device> + Send {}

impl<F: FnOnce() -> Result<Device> + Send> OpenDevice for F {}

/// Opens the device beside the reading of the input, since starting a GPU takes a while.
pub fn open_and_read<T: Send, E: Into<anyhow::Error> + Send>(
    open_device: impl OpenDevice,
    will_want_gpu: bool,
    read: impl FnOnce() -> Result<T, E> + Send,
) -> Result<(Device, T)> {
    let warm_up = |device: &Device| {
        if will_want_gpu {
            device.warm_up();
        }
    };
    let (device, input) = rayon::join(|| open_device().inspect(warm_up), read);
    let input = input.map_err(Into::into)?;
    Ok((device?, input))
}

/// A number, which may be given in percent.
pub fn parse_ratio(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |it| (it, 100.0));
    let ratio = number.trim().parse().map(|it: f64| it / whole);
    ratio.or(Err("give a number such as 0.1, or a percentage such as 10%"))
}

pub fn parse_share(text: &str) -> Result<f64, &'static str> {
    let share = parse_ratio(text).ok().filter(|it| (0.0..=1.0).contains(it));
    share.ok_or("give a share from 0 to 1, or a percentage such as 75%")
}

/// Just so many numbers, with one of these marks between them.
pub fn numbers<T: FromStr, const N: usize>(text: &str, marks: &[char]) -> Option<[T; N]> {
    let all: Option<Vec<T>> = text.split(marks).map(|it| it.trim().parse().ok()).collect();
    all?.try_into().ok()
}
