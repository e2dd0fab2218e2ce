//! What DIMACS and Matrix Market share: lines of words, and nodes numbered from 1.

use std::ops::Range;
use std::path::Path;
use std::str::SplitAsciiWhitespace;

use super::ReadOptions;
use crate::io::pieces::parse_in_pieces;
use crate::io::text::{self, quote};
use crate::networks::labels::Labels;
use crate::networks::network::{Arcs, check_size};
use crate::networks::{Network, Role};
use crate::{Error, Result};

pub struct Lines<'a> {
    file: &'a Path,
    text: String,
    /// What a comment starts with.
    comment: char,
}

impl<'a> Lines<'a> {
    pub fn read(file: &'a Path, options: &ReadOptions, comment: char) -> Result<Self> {
        Ok(Self { file, text: options.format.read_text(file)?, comment })
    }

    /// The first line that is not blank, though it be a comment.
    pub fn first(&self) -> Result<Line<'_>> {
        let first = self.all_in(0..self.text.len()).next();
        first.ok_or_else(|| Error::in_file(self.file, "the file is empty"))
    }

    /// The first line that is neither blank nor a comment, which should have this form.
    pub fn header(&self, form: &str) -> Result<Line<'_>> {
        let lack = || Error::in_file(self.file, format!("there is no line `{form}`"));
        self.iter().next().ok_or_else(lack)
    }

    /// An error in the line that has this [`Line::start`].
    pub fn error_at(&self, start: usize, cause: impl ToString) -> Error {
        text::error_at(self.file, &self.text, start, cause)
    }

    /// The lines that are neither blank nor comments.
    pub fn iter(&self) -> impl Iterator<Item = Line<'_>> {
        self.within(0..self.text.len())
    }

    fn within(&self, range: Range<usize>) -> impl Iterator<Item = Line<'_>> {
        self.all_in(range).filter(|line| !line.text.starts_with(self.comment))
    }

    fn all_in(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Line<'_>> {
        let lines =
            text::lines(self.text.get(start..end).unwrap_or_default()).map(move |(at, whole)| {
                let (text, span) = (whole.trim_ascii(), start + at..start + at + whole.len());
                Line { lines: self, span, text, words: text.split_ascii_whitespace() }
            });
        lines.filter(|line| !line.text.is_empty())
    }

    /// Folds the lines after a header in parallel. `visit` adds a run of them to a piece, and `merge`
    /// takes the pieces in order.
    pub fn fold_after<W: Sync, P: Default + Send>(
        &self,
        header: &Line,
        whole: &mut W,
        visit: impl Fn(&mut P, Line) -> Result<()> + Sync,
        merge: impl FnMut(&mut W, P) -> Result<()>,
    ) -> Result<()> {
        let parse = |_: &W, range: Range<usize>| {
            let mut piece = P::default();
            self.within(range.clone()).try_for_each(|line| visit(&mut piece, line))?;
            Ok((piece, range.end))
        };
        parse_in_pieces(&self.text, header.span.end, whole, parse, merge)
    }
}

/// A line, whose words are taken in turn.
pub struct Line<'a> {
    lines: &'a Lines<'a>,
    span: Range<usize>,
    text: &'a str,
    words: SplitAsciiWhitespace<'a>,
}

impl<'a> Line<'a> {
    pub fn start(&self) -> usize {
        self.span.start
    }

    pub fn error(&self, cause: impl ToString) -> Error {
        self.lines.error_at(self.start(), cause)
    }

    /// An error that shows the line, and the form that it should have.
    pub fn unlike(&self, form: &str) -> Error {
        self.error(format!("{} is not of the form `{form}`", quote(self.text)))
    }

    /// The next word, which is empty after the last.
    pub fn word(&mut self) -> &'a str {
        self.words.next().unwrap_or_default()
    }

    /// The remaining words, if there are just so many.
    pub fn rest<const N: usize>(&mut self, form: &str) -> Result<[&'a str; N]> {
        let words = [(); N].map(|()| self.word());
        if words.contains(&"") || !self.word().is_empty() {
            Err(self.unlike(form))
        } else {
            Ok(words)
        }
    }

    /// The node that a word numbers.
    pub fn node(&self, word: &str, nodes: usize) -> Result<u32> {
        match word.parse::<u32>() {
            Ok(number) if (1..=nodes).contains(&(number as usize)) => Ok(number - 1),
            _ => Err(self.error(format!("{} is no node: they run from 1 to {nodes}", quote(word)))),
        }
    }

    pub fn value(&self, word: &str, role: Role, options: &ReadOptions) -> Result<f64> {
        super::parse_value(word, role, options).map_err(|cause| self.error(cause))
    }

    /// The counts of nodes and of arcs in a header.
    pub fn size(&self, [nodes, arcs]: [&str; 2], form: &str) -> Result<Size> {
        let (Ok(nodes), Ok(arcs)) = (nodes.parse(), arcs.parse()) else {
            return Err(self.unlike(form));
        };
        check_size(nodes, arcs).map_err(|cause| self.error(cause))?;
        Ok(Size { nodes, arcs })
    }
}

#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: usize,
    pub arcs: usize,
}

impl Size {
    /// Checks that the file has as many arcs as its header says.
    pub fn check(self, header: &Line, found: usize) -> Result<()> {
        let hint = if found < self.arcs { "; was it cut short?" } else { "" };
        let cause =
            format!("this line counts the arcs as {}, but the file has {found}{hint}", self.arcs);
        if found == self.arcs { Ok(()) } else { Err(header.error(cause)) }
    }

    pub fn network(self, arcs: Arcs, role: Role) -> Result<Network> {
        Network::of(Labels::Counted { first: 1, count: self.nodes }, arcs, vec![role])
    }
}
