//! The values of a MATLAB program, and their arithmetic.

use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Value {
    Numbers(Rc<Matrix>),
    Text(String),
    /// A cell array or a matrix of text, by where it stands in the program.
    Other(Range<usize>),
}

#[derive(Clone, Debug, Default)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Row by row.
    pub cells: Vec<f64>,
    /// Where each row stands in the text, if it was written out.
    pub row_offsets: Vec<usize>,
}

/// The rows and the columns that an index picks, from 0.
pub type Selection = [Vec<usize>; 2];

impl Matrix {
    pub fn scalar(value: f64) -> Self {
        Self { rows: 1, columns: 1, cells: vec![value], row_offsets: Vec::new() }
    }

    pub fn as_scalar(&self) -> Option<f64> {
        (self.cells.len() == 1).then(|| self.cells[0])
    }

    fn shape(&self) -> String {
        format!("{}×{}", self.rows, self.columns)
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        let cells = self.cells.iter().map(|&cell| change(cell)).collect();
        Self { cells, row_offsets: Vec::new(), ..*self }
    }

    /// `self OPERATOR other`. Products, quotients and powers of whole matrices are refused.
    pub fn combine(&self, operator: &str, other: &Self) -> Result<Self, String> {
        let apply = |a: f64, b: f64| match operator.trim_start_matches('.') {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => a.powf(b),
        };
        let is_alike = (self.rows, self.columns) == (other.rows, other.columns);
        match (self.as_scalar(), operator, other.as_scalar()) {
            (Some(a), _, Some(b)) => Ok(Self::scalar(apply(a, b))),
            (_, _, Some(b)) if operator != "^" => Ok(self.map(|a| apply(a, b))),
            (Some(a), _, _) if operator != "^" && operator != "/" => Ok(other.map(|b| apply(a, b))),
            (None, "+" | "-" | ".*" | "./" | ".^", None) if is_alike => {
                let cells = self.cells.iter().zip(&other.cells).map(|(&a, &b)| apply(a, b));
                Ok(Self { cells: cells.collect(), row_offsets: Vec::new(), ..*self })
            }
            _ => Err(format!(
                "cannot work out {} {operator} {}; only operations with a scalar, or cell by cell, are known",
                self.shape(),
                other.shape()
            )),
        }
    }

    pub fn part(&self, [rows, columns]: &Selection) -> Self {
        let row =
            |row: usize| columns.iter().map(move |column| self.cells[row * self.columns + column]);
        let cells = rows.iter().copied().flat_map(row).collect();
        Self { rows: rows.len(), columns: columns.len(), cells, row_offsets: Vec::new() }
    }

    pub fn set_part(&mut self, [rows, columns]: &Selection, new: &Self) -> Result<(), String> {
        let sorted = |a: usize, b: usize| (a.min(b), a.max(b));
        let (shape, is_list) = ((rows.len(), columns.len()), rows.len() == 1 || columns.len() == 1);
        let fits = shape == (new.rows, new.columns)
            || (is_list && sorted(shape.0, shape.1) == sorted(new.rows, new.columns));
        if !fits && new.as_scalar().is_none() {
            return Err(format!(
                "cannot put {} cells in the place of {}×{}",
                new.shape(),
                shape.0,
                shape.1
            ));
        }
        let width = self.columns;
        let places =
            rows.iter().flat_map(|row| columns.iter().map(move |column| row * width + column));
        places.zip(new.cells.iter().cycle()).for_each(|(place, &cell)| self.cells[place] = cell);
        Ok(())
    }
}
