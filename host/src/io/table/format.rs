//! What a table cannot tell about itself.

use std::path::Path;

use encoding_rs::Encoding;

use crate::io::text;
use crate::{Error, Result};

/// What a table cannot tell about itself. The default suits most files.
#[derive(Clone, Debug, Default)]
pub struct TableFormat {
    encoding: Option<&'static Encoding>,
    pub(super) decimal_comma: bool,
    pub(super) thousands: Option<Thousands>,
    pub(super) sheet: Option<String>,
}

/// The mark between the thousands of a number. It settles what `1,234` and `1.234` mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Thousands {
    /// As in `1,234.5`, even between semicolons.
    Comma,
    /// As in `1.234,5`. So a comma is the decimal mark.
    Point,
    /// `1.234` is a little over 1, even beside decimal commas.
    None,
}

impl TableFormat {
    /// The encoding of a file with no byte-order mark, such as `windows-1252`. The default is UTF-8.
    pub fn encoding(self, label: &str) -> Result<Self> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::Invalid(format!("{label:?} is no known encoding; try windows-1252 or utf-16le"))
        })?;
        Ok(Self { encoding: Some(encoding), ..self })
    }

    /// Whether a comma in a number is the decimal mark, as it is between semicolons.
    pub fn decimal_comma(self, decimal_comma: bool) -> Self {
        Self { decimal_comma, ..self }
    }

    /// The mark between thousands. Without it, a column has to show which it has.
    pub fn thousands(self, mark: Thousands) -> Self {
        Self { thousands: Some(mark), ..self }
    }

    /// The sheet of any workbook whose path names none. Without it, only one sheet may have cells.
    pub fn sheet(self, name: &str) -> Self {
        Self { sheet: Some(name.into()), ..self }
    }

    pub(crate) fn read_text(&self, file: &Path) -> Result<String> {
        text::read_bytes(file).map(|bytes| self.decode(bytes))
    }

    pub(super) fn decode(&self, bytes: Vec<u8>) -> String {
        text::decode(bytes, self.encoding.unwrap_or(encoding_rs::UTF_8))
    }

    pub(super) fn has_decimal_comma(&self, separator: u8) -> bool {
        match self.thousands {
            Some(Thousands::Comma) => false,
            Some(Thousands::Point) => true,
            _ => self.decimal_comma || separator == b';',
        }
    }
}
