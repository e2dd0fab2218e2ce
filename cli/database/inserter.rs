//! Adding rows to a table.

use mysql::Value;
use mysql::prelude::Queryable;

use super::{list, quoted};

/// A statement has at most 65,535 values, and by default 16 MiB.
const VALUES_AT_ONCE: usize = 10_000;
const BYTES_AT_ONCE: usize = 1 << 20;

/// It sends many rows in a statement, and the last on [`flush`](Self::flush).
pub struct Inserter {
    start: String,
    row: String,
    rows: usize,
    values: Vec<Value>,
    bytes: usize,
}

impl Inserter {
    pub fn new(table: &str, columns: &[impl AsRef<str>]) -> Self {
        let start = format!("INSERT INTO {} ({}) VALUES ", quoted(table), list(columns));
        let row = format!("({})", vec!["?"; columns.len()].join(","));
        Self { start, row, rows: 0, values: Vec::new(), bytes: 0 }
    }

    pub fn statement(&self, rows: usize) -> String {
        self.start.clone() + &vec![&*self.row; rows].join(",")
    }

    pub fn add(&mut self, connection: &mut impl Queryable, row: Vec<Value>) -> mysql::Result<()> {
        self.bytes += row.iter().map(Value::bin_len).sum::<u64>() as usize;
        self.values.extend(row);
        self.rows += 1;
        let is_full = self.values.len() >= VALUES_AT_ONCE || self.bytes >= BYTES_AT_ONCE;
        if is_full { self.flush(connection) } else { Ok(()) }
    }

    pub fn flush(&mut self, connection: &mut impl Queryable) -> mysql::Result<()> {
        self.bytes = 0;
        match std::mem::take(&mut self.rows) {
            0 => Ok(()),
            rows => connection.exec_drop(self.statement(rows), std::mem::take(&mut self.values)),
        }
    }
}
