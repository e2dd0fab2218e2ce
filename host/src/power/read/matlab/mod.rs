//! Runs the small part of MATLAB that case files use. It knows nothing of grids.
//!
//! There are no loops, and all the work on matrices is counted against a limit, so every program ends
//! soon. A statement that is not known is an error: skipping it would give a wrong grid.

mod expression;
mod scanner;
mod value;

use std::ops::{ControlFlow, RangeInclusive};
use std::rc::Rc;

use hashbrown::HashMap;

use self::expression::{Place, numbers};
use self::scanner::Scanner;
pub use self::value::{Matrix, Value};
use super::{Fault, Parsed, fault};
use crate::limits;

/// Whole numbers that a program may ask for by name.
pub struct Constants {
    /// Functions with no arguments, each with its results.
    pub functions: &'static [(&'static str, &'static [RangeInclusive<u32>])],
    /// A script that binds the names of each group to 1, 2, and so on.
    pub script: &'static str,
    pub groups: &'static [&'static str],
}

/// The fields of a struct, each with the offset of the statement that made it.
pub type Fields<'a> = HashMap<&'a str, (usize, Value)>;

/// The struct that a function returns. A script's is `mpc`.
pub fn run<'a>(text: &'a str, constants: &'a Constants) -> Parsed<Fields<'a>> {
    let mut machine = Machine {
        scanner: Scanner::new(text),
        constants,
        result: "mpc",
        fields: Fields::new(),
        variables: HashMap::new(),
        open_ifs: Vec::new(),
        depth: 0,
        cells_left: limits::MATLAB_CELLS + text.len(),
    };
    match machine.statements() {
        Ok(()) => Ok(machine.fields),
        Err(Fault { offset, cause }) => fault(
            offset,
            format!("{cause}; if MATLAB runs this file, write the case out with savecase"),
        ),
    }
}

struct Machine<'a> {
    scanner: Scanner<'a>,
    constants: &'a Constants,
    /// The name of the struct.
    result: &'a str,
    fields: Fields<'a>,
    variables: HashMap<&'a str, Value>,
    open_ifs: Vec<usize>,
    /// Of the expressions that are being read.
    depth: usize,
    cells_left: usize,
}

impl<'a> Machine<'a> {
    fn statements(&mut self) -> Parsed<()> {
        let mut is_first = true;
        while self.find_statement() {
            if self.statement(std::mem::take(&mut is_first))?.is_break() {
                return Ok(());
            }
            self.scanner.skip_blanks();
            if !matches!(self.scanner.peek(), None | Some(b';' | b',' | b'\r' | b'\n')) {
                return self.scanner.unexpected("the end of the statement");
            }
        }
        self.open_ifs.pop().map_or(Ok(()), |start| fault(start, "this `if` has no `end`"))
    }

    /// Goes to the next statement, if there is one.
    fn find_statement(&mut self) -> bool {
        // Old DOS editors end a file with Ctrl-Z.
        while [";", ",", "\r", "\n", "\u{1a}"].iter().any(|mark| self.scanner.take(mark)) {}
        self.scanner.skip_blanks();
        self.scanner.peek().is_some()
    }

    fn statement(&mut self, is_first: bool) -> Parsed<ControlFlow<()>> {
        let start = self.scanner;
        match self.scanner.name() {
            Some("function") if is_first => self.header()?,
            Some("if") => self.condition(start.at)?,
            Some("end" | "endif") if self.open_ifs.pop().is_some() => {}
            Some("end" | "endfunction") if self.find_statement() => {
                return self.scanner.unsupported();
            }
            Some("end" | "endfunction" | "return") => return Ok(ControlFlow::Break(())),
            Some(name) if name == self.constants.script => {
                for group in self.constants.groups {
                    group.split(' ').zip(1..).for_each(|(name, value)| self.bind(name, value));
                }
            }
            Some(name) => self.assignment(start, name)?,
            None => self.bindings(start)?,
        }
        Ok(ControlFlow::Continue(()))
    }

    /// `NAME = title` or `NAME = title()`.
    fn header(&mut self) -> Parsed<()> {
        let at = self.scanner.at;
        match self.list_of_names()?[..] {
            [name] => self.result = name,
            _ => {
                return fault(
                    at,
                    "the function returns several tables, as a case of version 1 does; only version 2 is read",
                );
            }
        }
        self.scanner.expect("=")?;
        // MATLAB goes by the file's name, so people leave all sorts of titles here.
        let rest = self.scanner.rest();
        self.scanner.at += rest.find(['\r', '\n', ';', ',', '%', '(']).unwrap_or(rest.len());
        if self.scanner.take("(") { self.scanner.expect(")") } else { Ok(()) }
    }

    /// `A` or `[A, B]`. A `~` stands for one that is not wanted.
    fn list_of_names(&mut self) -> Parsed<Vec<&'a str>> {
        let (has_brackets, mut names) = (self.scanner.take("["), Vec::new());
        loop {
            self.scanner.skip_blanks();
            match self.scanner.name() {
                Some(name) => names.push(name),
                None if self.scanner.take("~") => names.push("~"),
                None => return self.scanner.unexpected("a name"),
            }
            if !has_brackets || self.scanner.take("]") {
                return Ok(names);
            }
            self.scanner.take(",");
        }
    }

    fn condition(&mut self, start: usize) -> Parsed<()> {
        match numbers(start, &self.expression(Place::Free)?)?.as_scalar() {
            Some(0.0) => return self.scanner.skip_body(start),
            Some(number) if !number.is_nan() => self.open_ifs.push(start),
            _ => return fault(start, "the condition of an `if` must be one number"),
        }
        Ok(())
    }

    /// `[A, B] = function`.
    fn bindings(&mut self, start: Scanner) -> Parsed<()> {
        let Ok(names) = self.list_of_names() else { return start.unsupported() };
        let is_assignment = self.scanner.take("=");
        self.scanner.skip_blanks();
        let (name, mut functions) = (self.scanner.name(), self.constants.functions.iter());
        let Some((_, ranges)) = functions.find(|it| is_assignment && Some(it.0) == name) else {
            return start.unsupported();
        };
        let values: Vec<u32> = ranges.iter().cloned().flatten().collect();
        if names.len() > values.len() {
            return fault(start.at, format!("this function gives only {} values", values.len()));
        }
        names.into_iter().zip(values).for_each(|(name, value)| self.bind(name, value));
        self.scanner.take("()");
        Ok(())
    }

    fn bind(&mut self, name: &'a str, value: u32) {
        self.variables.insert(name, Value::Numbers(Rc::new(Matrix::scalar(value.into()))));
    }

    fn assignment(&mut self, start: Scanner, name: &'a str) -> Parsed<()> {
        let (field, mut ahead) = (self.scanner.fields(), self.scanner);
        if (name == self.result) == field.is_empty() {
            return start.unsupported();
        }
        if ahead.take("(") {
            return self.partial_assignment(start, name, field);
        }
        if !self.scanner.take("=") {
            return start.unsupported();
        }
        let value = self.expression(Place::Free)?;
        if field.is_empty() {
            self.variables.insert(name, value);
        } else {
            self.fields.insert(field, (start.at, value));
        }
        Ok(())
    }

    /// `table(rows, columns) = value`.
    fn partial_assignment(&mut self, start: Scanner, name: &str, field: &str) -> Parsed<()> {
        let Some(Value::Numbers(table)) = self.stored(name, field) else {
            return start.unsupported();
        };
        let size = [table.rows, table.columns];
        let selection = self.selection(size)?;
        self.scanner.expect("=")?;
        let value = self.expression(Place::Free)?;
        let Some(Value::Numbers(table)) = self.stored(name, field) else {
            return start.unsupported();
        };
        let copied = if Rc::strong_count(table) > 1 { table.cells.len() } else { 0 };
        let done = Rc::make_mut(table).set_part(&selection, numbers(start.at, &value)?);
        done.or_else(|cause| fault(start.at, cause)).and_then(|()| self.spend(copied))
    }

    fn stored(&mut self, name: &str, field: &str) -> Option<&mut Value> {
        match field {
            "" => self.variables.get_mut(name),
            _ => self.fields.get_mut(field).filter(|_| name == self.result).map(|it| &mut it.1),
        }
    }

    fn spend(&mut self, cells: usize) -> Parsed<()> {
        let Some(left) = self.cells_left.checked_sub(cells) else {
            let limit = limits::MATLAB_CELLS;
            return fault(
                self.scanner.at,
                format!("the statements work on over {limit} cells, which is the limit"),
            );
        };
        self.cells_left = left;
        Ok(())
    }
}
