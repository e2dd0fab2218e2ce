//! Expressions, which are worked out as they are read.

use std::f64::consts::PI;
use std::rc::Rc;

use super::super::{Parsed, fault};
use super::Machine;
use super::value::{Matrix, Selection, Value};
use crate::limits;
use crate::power::read::index_from_one;

/// The operators, from those that bind least.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["*", "/", ".*", "./"], &["^", ".^"]];

/// Where an expression stands. Between square brackets or braces, a blank may end it.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Free,
    Cell,
}

impl Machine<'_> {
    pub fn expression(&mut self, place: Place) -> Parsed<Value> {
        if self.depth == limits::MATLAB_NESTING {
            let cause = format!("brackets are nested over the limit of {} deep", self.depth);
            return fault(self.scanner.at, cause);
        }
        self.depth += 1;
        let value = self.chain(0, place);
        self.depth -= 1;
        value
    }

    /// Operands, joined from the left by the operators of one rank.
    fn chain(&mut self, rank: usize, place: Place) -> Parsed<Value> {
        let operand = |machine: &mut Self| match rank {
            0 => machine.chain(1, place),
            // A sign binds less than a power, but an exponent may have one.
            1 => machine.signed(|it| it.chain(2, place)),
            _ => machine.signed(|it| it.operand(place)),
        };
        let mut value = operand(self)?;
        while let Some(operator) = self.operator(OPERATORS[rank], place) {
            let (at, other) = (self.scanner.at, operand(self)?);
            let result = numbers(at, &value)?.combine(operator, numbers(at, &other)?);
            value = self.keep(result.or_else(|cause| fault(at, cause))?)?;
        }
        Ok(value)
    }

    fn operator(&mut self, operators: &[&'static str], place: Place) -> Option<&'static str> {
        let mut ahead = self.scanner;
        let is_spaced = ahead.skip_blanks();
        let operator = *operators.iter().find(|it| ahead.take(it))?;
        // `1 -2` is two cells.
        let is_sign = ["+", "-"].contains(&operator) && is_spaced && !ahead.skip_blanks();
        if is_sign && place == Place::Cell {
            return None;
        }
        self.scanner = ahead;
        Some(operator)
    }

    fn signed(&mut self, operand: impl Fn(&mut Self) -> Parsed<Value>) -> Parsed<Value> {
        let mut is_negative = false;
        while let Some(sign) = self.operator(OPERATORS[0], Place::Free) {
            is_negative ^= sign == "-";
        }
        let (at, value) = (self.scanner.at, operand(self)?);
        if is_negative { self.keep(numbers(at, &value)?.map(|it| -it)) } else { Ok(value) }
    }

    fn operand(&mut self, place: Place) -> Parsed<Value> {
        self.scanner.skip_blanks();
        if let Some(number) = self.scanner.number() {
            return self.keep(Matrix::scalar(number));
        }
        match self.scanner.peek() {
            Some(b'(') => self.in_parentheses(),
            Some(b'[') => self.literal("]"),
            Some(b'{') => self.literal("}"),
            Some(b'\'' | b'"') => Ok(Value::Text(self.scanner.string()?.into())),
            _ => self.named(place),
        }
    }

    fn in_parentheses(&mut self) -> Parsed<Value> {
        self.scanner.expect("(")?;
        let value = self.expression(Place::Free)?;
        self.scanner.expect(")").map(|()| value)
    }

    fn named(&mut self, place: Place) -> Parsed<Value> {
        let at = self.scanner.at;
        let Some(name) = self.scanner.name() else { return self.scanner.unexpected("a value") };
        let field = self.scanner.fields();
        let value = match (self.stored(name, field).cloned(), field, function(name)) {
            (Some(value), ..) => value,
            (None, "", Some(function)) => {
                let argument = self.in_parentheses()?;
                return self.keep(numbers(at, &argument)?.map(function));
            }
            (None, "", None) => self.keep(Matrix::scalar(match name {
                "pi" => PI,
                "Inf" | "inf" => f64::INFINITY,
                "NaN" | "nan" => f64::NAN,
                _ => return fault(at, format!("`{name}` is no known variable or function")),
            }))?,
            (None, ..) => return fault(at, format!("`{name}.{field}` has no value yet")),
        };
        let mut ahead = self.scanner;
        let starts_a_cell = ahead.skip_blanks() && place == Place::Cell;
        if starts_a_cell || ahead.peek() != Some(b'(') {
            return Ok(value);
        }
        let table = numbers(at, &value)?;
        let selection = self.selection([table.rows, table.columns])?;
        self.keep(table.part(&selection))
    }

    /// `(rows, columns)`, for a table of this size.
    pub fn selection(&mut self, [rows, columns]: [usize; 2]) -> Parsed<Selection> {
        self.scanner.expect("(")?;
        let rows = self.indices("row", rows)?;
        self.scanner.expect(",")?;
        let columns = self.indices("column", columns)?;
        self.spend(
            rows.len().saturating_mul(columns.len()).saturating_add(rows.len() + columns.len()),
        )?;
        self.scanner.expect(")").map(|()| [rows, columns])
    }

    fn indices(&mut self, what: &str, count: usize) -> Parsed<Vec<usize>> {
        if self.scanner.take(":") {
            return Ok((0..count).collect());
        }
        let (at, list) = (self.scanner.at, self.expression(Place::Free)?);
        self.scanner.skip_blanks();
        if !matches!(self.scanner.peek(), Some(b',' | b')')) {
            return self.scanner.unexpected("an index that is `:`, a number or a [list]");
        }
        let index = |&it: &f64| match index_from_one(it, count) {
            Some(index) => Ok(index),
            None => fault(at, format!("there is no {what} {it}; the table has {count}")),
        };
        numbers(at, &list)?.cells.iter().map(index).collect()
    }

    /// A matrix or a cell array, from its opening bracket on.
    fn literal(&mut self, closing: &str) -> Parsed<Value> {
        let (start, mut holds_numbers) = (self.scanner.at, closing == "]");
        let (mut matrix, mut lengths) = (Matrix::default(), Vec::new());
        self.scanner.at += 1;
        let (mut is_in_row, mut follows_cell) = (false, false);
        loop {
            let is_spaced = self.scanner.skip_blanks();
            match self.scanner.peek() {
                None => return fault(start, format!("this bracket has no closing `{closing}`")),
                Some(mark) if [mark] == closing.as_bytes() => break,
                Some(b';' | b'\r' | b'\n') => (is_in_row, follows_cell) = (false, false),
                Some(b',') if follows_cell => follows_cell = false,
                _ if follows_cell && !is_spaced => {
                    return self.scanner.unexpected("a blank or a comma between cells");
                }
                _ => {
                    if !is_in_row {
                        matrix.row_offsets.push(self.scanner.at);
                        lengths.push(0);
                    }
                    let cell = self.cell(closing)?;
                    holds_numbers &= cell.is_some();
                    matrix.cells.extend(cell);
                    lengths.last_mut().into_iter().for_each(|length| *length += 1);
                    (is_in_row, follows_cell) = (true, true);
                    continue;
                }
            }
            self.scanner.at += 1;
        }
        self.scanner.at += 1;
        if !holds_numbers {
            return Ok(Value::Other(start..self.scanner.at));
        }
        (matrix.rows, matrix.columns) = (lengths.len(), width(&lengths, &matrix.row_offsets)?);
        self.keep(matrix)
    }

    /// A cell's number, if it holds one.
    fn cell(&mut self, closing: &str) -> Parsed<Option<f64>> {
        if let Some(number) = self.plain_cell() {
            return Ok(Some(number));
        }
        match (self.scanner.at, self.expression(Place::Cell)?) {
            (at, Value::Numbers(it)) if closing == "]" => match it.as_scalar() {
                Some(number) => Ok(Some(number)),
                None => fault(at, "a cell of a matrix must be one number"),
            },
            _ => Ok(None),
        }
    }

    /// Nearly every cell is a bare number, which this reads far sooner.
    fn plain_cell(&mut self) -> Option<f64> {
        let mut ahead = self.scanner;
        let number = if ahead.take("-") { -ahead.number()? } else { ahead.number()? };
        let end = ahead.at;
        ahead.skip_blanks();
        let is_whole = match ahead.peek()? {
            b'-' => ahead.at > end && ahead.peek_at(1)?.is_ascii_digit(),
            next => next.is_ascii_digit() || b";,]\r\n".contains(&next),
        };
        is_whole.then(|| self.scanner.at = end).map(|()| number)
    }

    fn keep(&mut self, matrix: Matrix) -> Parsed<Value> {
        self.spend(matrix.cells.len()).map(|()| Value::Numbers(Rc::new(matrix)))
    }
}

pub fn numbers(offset: usize, value: &Value) -> Parsed<&Matrix> {
    match value {
        Value::Numbers(matrix) => Ok(matrix),
        _ => fault(offset, "expected numbers, and found text or a cell array"),
    }
}

/// The length of all rows. The usual one counts as right, so that a wrong first row gets the blame.
fn width(lengths: &[usize], offsets: &[usize]) -> Parsed<usize> {
    let mut sorted = lengths.to_vec();
    sorted.sort_unstable();
    let usual = sorted.get(sorted.len() / 2).copied().unwrap_or(0);
    match lengths.iter().position(|&length| length != usual) {
        Some(row) => fault(
            offsets[row],
            format!("this row has {} cells, and others have {usual}", lengths[row]),
        ),
        None => Ok(usual),
    }
}

fn function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sqrt" => f64::sqrt,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "abs" => f64::abs,
        _ => return None,
    })
}
