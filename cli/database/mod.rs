//! MySQL and MariaDB. Names are quoted and values are bound, so a user's text is never run as SQL.

mod address;
mod answers;
mod inserter;
mod script;

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use ferrowarp::Error;
use ferrowarp::io::TableFormat;
use ferrowarp::networks::{Network, ReadOptions};
use ferrowarp::unstable::{Rows, text_of_bytes};
use mysql::prelude::Queryable;
use mysql::{Conn, Value};

pub use self::address::{Address, arguments};
pub use self::answers::{AnswersTable, Column};
pub use self::inserter::Inserter;
pub use self::script::{FUNCTIONS, Procedure};
use crate::cluster;

/// The server's number for the character set of bytes.
const BINARY: u16 = 63;

/// A name as SQL takes it.
pub fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(names.into_iter().map(|name| quoted(name.as_ref()))).join(", ")
}

/// A table or a view. Each use has a connection of its own, so that none idles through a long job.
#[derive(Clone)]
pub struct Table {
    pub address: Address,
    pub name: String,
}

impl std::fmt::Display for Table {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "table {:?} of {}", self.name, self.address.url())
    }
}

impl Table {
    /// Connects for some work, whose errors then name the table.
    pub fn with<T>(&self, work: impl FnOnce(&mut Conn) -> Result<T>) -> Result<T> {
        let outcome =
            Conn::new(self.address.options()).map_err(Into::into).and_then(|mut it| work(&mut it));
        outcome.map_err(|error| error.downcast().map_or_else(|other| other, |it| self.explain(it)))
    }

    fn explain(&self, error: mysql::Error) -> anyhow::Error {
        /// The classes of SQLSTATE for bad data, a broken constraint, a bad login and a bad name.
        const OF_THE_USER: [&str; 4] = ["22", "23", "28", "42"];
        match error {
            mysql::Error::MySqlError(it)
                if OF_THE_USER.iter().any(|class| it.state.starts_with(class)) =>
            {
                Error::Invalid(format!("{self}: {}", it.message)).into()
            }
            mysql::Error::MySqlError(it) => anyhow!("{self}: {}", it.message),
            mysql::Error::DriverError(cause) => anyhow!("{self}: {cause}"),
            mysql::Error::IoError(cause) => anyhow!("{self}: {cause}"),
            other => anyhow!("{self}: {other}"),
        }
    }

    /// Its rows, in the order of any primary key. `choose` picks columns from the header, and `keep`
    /// gets each row's own values. Only the leader of a cluster connects, so all ranks have the same rows.
    pub fn read(
        &self,
        choose: impl FnOnce(Rows) -> ferrowarp::Result<Option<Vec<usize>>>,
        keep: impl FnMut(Vec<Value>),
    ) -> Result<Rows> {
        let own = cluster::is_leader()
            .then(|| self.with(|it| self.fetch(it, choose, keep)))
            .transpose()?;
        Ok(cluster::seat().cluster.exchange(own)?.swap_remove(0).expect("the leader has them"))
    }

    /// Only the columns that it needs are fetched.
    pub fn read_network(&self, options: &ReadOptions, format: TableFormat) -> Result<Network> {
        Ok(self
            .read(|header| header.network_columns(options).map(Some), drop)?
            .into_network(options, format)?)
    }

    fn fetch(
        &self,
        connection: &mut Conn,
        choose: impl FnOnce(Rows) -> ferrowarp::Result<Option<Vec<usize>>>,
        mut keep: impl FnMut(Vec<Value>),
    ) -> Result<Rows> {
        let (table, title) = (quoted(&self.name), self.to_string());
        let all = connection.prep(format!("SELECT * FROM {table}"))?;
        let mut names = Vec::from_iter(all.columns().iter().map(|it| it.name_str().into_owned()));
        // The text of queries is trimmed, as in a file. Bytes and a network's labels stay distinct.
        let mut is_exact =
            Vec::from_iter(all.columns().iter().map(|it| it.character_set() == BINARY));
        if let Some(chosen) = choose(Rows::new(&title, &names)?)? {
            names = chosen.into_iter().map(|column| names[column].clone()).collect();
            is_exact = vec![true; names.len()];
        }
        let keys: Vec<mysql::Row> =
            connection.query(format!("SHOW KEYS FROM {table} WHERE Key_name = 'PRIMARY'"))?;
        let keys = list(keys.iter().filter_map(|key| key.get::<String, _>("Column_name")));
        let order = if keys.is_empty() { keys } else { format!(" ORDER BY {keys}") };

        // A prepared statement sends a FLOAT with all its bits, where a plain one would round it.
        let mut rows = Rows::new(&title, &names)?;
        for row in
            connection.exec_iter(format!("SELECT {} FROM {table}{order}", list(&names)), ())?
        {
            let values = row?.unwrap();
            rows.push(
                values.iter().zip(&is_exact).map(|(value, &is_exact)| text(value, is_exact)),
            )?;
            keep(values);
        }
        Ok(rows)
    }
}

fn text(value: &Value, is_exact: bool) -> Cow<'_, str> {
    match value {
        Value::NULL => "".into(),
        Value::Bytes(bytes) if is_exact => text_of_bytes(bytes),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes),
        Value::Float(number) => f64::from(*number).to_string().into(),
        other => other.as_sql(true).trim_matches('\'').to_owned().into(),
    }
}
