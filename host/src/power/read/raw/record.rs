//! The fields of a line of RAW.

use crate::power::read::{Parsed, bus_number, fault, number};

/// One line. Its fields count from 1.
pub struct Record<'a> {
    pub offset: usize,
    pub fields: Vec<&'a str>,
    has_open_quote: bool,
}

impl<'a> Record<'a> {
    /// Fields part at commas, or at blanks on a line with no comma. `/` starts a comment.
    pub fn new((offset, line): (usize, &'a str)) -> Self {
        let line = split_outside_quotes(line, |it| it == '/').0[0];
        let (mut fields, has_open_quote) = split_outside_quotes(line, |it| it == ',');
        if fields.len() == 1 {
            fields = split_outside_quotes(line, char::is_whitespace).0;
            fields.retain(|it| !it.is_empty());
        }
        Self { offset, fields, has_open_quote }
    }

    pub fn check_whole(&self, name: &str, fewest: usize) -> Parsed<()> {
        match self.fields.len() {
            _ if self.has_open_quote => fault(self.offset, "a quote is not closed"),
            count if count < fewest => fault(
                self.offset,
                format!("this {name} ends after field {count}, and needs {fewest}"),
            ),
            _ => Ok(()),
        }
    }

    pub fn number(&self, field: usize) -> Parsed<f64> {
        let text = self.fields.get(field - 1).unwrap_or(&"");
        number(self.offset, text, || format!("field {field}"))
    }

    pub fn number_or(&self, field: usize, default: f64) -> Parsed<f64> {
        match self.fields.get(field - 1) {
            None | Some(&"") => Ok(default),
            Some(_) => self.number(field),
        }
    }

    /// Several in a row, from this field on. Each is 0 by default.
    pub fn numbers<const N: usize>(&self, first: usize) -> Parsed<[f64; N]> {
        let mut numbers = [0.0; N];
        for (number, field) in numbers.iter_mut().zip(first..) {
            *number = self.number_or(field, 0.0)?;
        }
        Ok(numbers)
    }

    /// Whether it closes a section.
    pub fn is_end(&self) -> bool {
        self.fields[0] == "0"
    }

    /// A minus sign only marks the metered end.
    pub fn bus(&self, field: usize) -> Parsed<u32> {
        bus_number(self.offset, self.number(field)?.abs())
    }

    pub fn is_on(&self, field: usize) -> Parsed<bool> {
        Ok(self.number_or(field, 1.0)? > 0.0)
    }

    /// Refuses what the record holds, unless these fields have these values, which are their defaults.
    pub fn refuse_unless(&self, defaults: &[(usize, f64)], what: &str) -> Parsed<()> {
        for &(field, default) in defaults {
            if self.number_or(field, default)? != default {
                return self.refuse(&format!("{what} (field {field})"));
            }
        }
        Ok(())
    }

    pub fn refuse<T>(&self, what: &str) -> Parsed<T> {
        fault(self.offset, format!("{what} is not modelled, so the answer would be wrong"))
    }
}

/// The trimmed parts of a line, and whether it ends inside a quote. A quote opens only at the start of a
/// word and closes only at the end of one, so `'St. John's'` is one name.
fn split_outside_quotes(line: &str, is_mark: fn(char) -> bool) -> (Vec<&str>, bool) {
    let is_edge =
        |next: Option<char>| next.is_none_or(|it| it.is_whitespace() || ",/".contains(it));
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, mark) in line.char_indices() {
        let after = at + mark.len_utf8();
        match quote {
            Some(open) if open == mark && is_edge(line[after..].chars().next()) => quote = None,
            None if "'\"".contains(mark) && is_edge(line[..at].chars().next_back()) => {
                quote = Some(mark)
            }
            None if is_mark(mark) => {
                parts.push(line[std::mem::replace(&mut start, after)..at].trim())
            }
            _ => {}
        }
    }
    parts.push(line[start..].trim());
    (parts, quote.is_some())
}
