//! The characters of a MATLAB program: blanks, comments, names, numbers and strings.

use super::super::{Parsed, fault, lines};
use crate::io::text::{LINE_ENDS, quote};

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    /// The offset of the next byte.
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    fn rest_of_line(&self) -> &'a str {
        self.rest().split(LINE_ENDS).next().unwrap_or_default()
    }

    /// Passes blanks, comments and continued line ends, and says whether there were any.
    pub fn skip_blanks(&mut self) -> bool {
        let start = self.at;
        loop {
            self.at += match self.peek() {
                Some(b' ' | b'\t') => 1,
                Some(b'%') => self.comment_len(),
                Some(b'.') if self.rest().starts_with("...") => {
                    lines(self.rest()).nth(1).map_or(self.rest().len(), |(next, _)| next)
                }
                _ => return self.at > start,
            };
        }
    }

    /// `%{` and `%}` count only on lines of their own, and they nest.
    fn comment_len(&self) -> usize {
        let before = self.text[..self.at].trim_end_matches([' ', '\t']);
        if !before.is_empty() && !before.ends_with(LINE_ENDS) {
            return self.rest_of_line().len();
        }
        let mut depth = 0;
        for (offset, line) in lines(self.rest()) {
            depth += i64::from(line.trim() == "%{") - i64::from(line.trim() == "%}");
            if depth <= 0 {
                return offset + line.len();
            }
        }
        self.rest().len()
    }

    /// Takes a mark, if it comes next but for blanks.
    pub fn take(&mut self, mark: &str) -> bool {
        let mut ahead = *self;
        ahead.skip_blanks();
        let is_there = ahead.rest().starts_with(mark);
        if is_there {
            self.at = ahead.at + mark.len();
        }
        is_there
    }

    pub fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.take(mark) { Ok(()) } else { self.unexpected(&format!("`{mark}`")) }
    }

    pub fn unexpected<T>(mut self, wanted: &str) -> Parsed<T> {
        self.skip_blanks();
        let found = match (self.peek(), self.rest_of_line()) {
            (None, _) => "the end of the file".into(),
            (_, "") => "the end of the line".into(),
            (_, rest) => quote(rest.trim_end()),
        };
        fault(self.at, format!("expected {wanted}, and found {found}"))
    }

    /// Refuses the statement that starts here.
    pub fn unsupported<T>(&self) -> Parsed<T> {
        let statement = quote(self.rest_of_line().trim_end());
        fault(self.at, format!("cannot evaluate the statement {statement}"))
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let len = rest.bytes().take_while(|&byte| belongs(byte)).count();
        self.at += len;
        &rest[..len]
    }

    pub fn name(&mut self) -> Option<&'a str> {
        let starts = self.peek().is_some_and(|first| first.is_ascii_alphabetic());
        starts.then(|| self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
    }

    /// The `a.b` of `.a.b`, which is empty if no field follows.
    pub fn fields(&mut self) -> &'a str {
        let start = self.at;
        while self.peek() == Some(b'.')
            && self.peek_at(1).is_some_and(|it| it.is_ascii_alphabetic())
        {
            self.at += 1;
            self.name();
        }
        self.text[start..self.at].trim_start_matches('.')
    }

    /// A number with no sign.
    pub fn number(&mut self) -> Option<f64> {
        let mut ahead = *self;
        ahead.take_while(|byte| byte.is_ascii_digit());
        // In `1./x` and `1...` the dot belongs to what follows.
        if ahead.peek() == Some(b'.')
            && !matches!(ahead.peek_at(1), Some(b'*' | b'/' | b'^'))
            && (!ahead.rest().starts_with("...") || ahead.rest().starts_with("...."))
        {
            ahead.at += 1;
            ahead.take_while(|byte| byte.is_ascii_digit());
        }
        if ahead.at > self.at && matches!(ahead.peek(), Some(b'e' | b'E')) {
            ahead.at += 1 + usize::from(matches!(ahead.peek_at(1), Some(b'+' | b'-')));
            ahead.take_while(|byte| byte.is_ascii_digit());
        }
        let number = self.text[self.at..ahead.at].parse().ok()?;
        *self = ahead;
        Some(number)
    }

    /// The text between the quote that comes next and its partner. A doubled quote stays doubled.
    pub fn string(&mut self) -> Parsed<&'a str> {
        let (start, mark) = (self.at, self.peek());
        while self.peek() == mark {
            self.at += 1;
            self.take_while(|byte| Some(byte) != mark && !b"\r\n".contains(&byte));
            if self.peek() != mark {
                return fault(start, "a string has no closing quote");
            }
            self.at += 1;
        }
        Ok(&self.text[start + 1..self.at - 1])
    }

    /// Passes the body of an `if` that starts at `start`, up to its `end`.
    pub fn skip_body(&mut self, start: usize) -> Parsed<()> {
        let (mut blocks, mut brackets, mut follows_value) = (1, 0_usize, false);
        while blocks > 0 {
            let (is_spaced, here) = (self.skip_blanks(), *self);
            if let Some(word) = self.name() {
                self.fields();
                match word {
                    _ if brackets > 0 => {}
                    "if" | "for" | "parfor" | "while" | "switch" | "try" => blocks += 1,
                    "end" | "endif" | "endfor" | "endwhile" | "endswitch" | "end_try_catch" => {
                        blocks -= 1
                    }
                    "else" | "elseif" if blocks == 1 => return here.unsupported(),
                    _ => {}
                }
                follows_value = true;
                continue;
            }
            let Some(next) = self.rest().chars().next() else {
                return fault(start, "this `if` has no `end`");
            };
            // Straight after a value, a quote transposes it.
            if next == '"' || (next == '\'' && (is_spaced || !follows_value)) {
                self.string()?;
            } else {
                self.at += next.len_utf8();
            }
            brackets = (brackets + usize::from("([{".contains(next)))
                .saturating_sub(")]}".contains(next).into());
            follows_value = next.is_ascii_digit() || ")]}.'\"".contains(next);
        }
        Ok(())
    }
}
