//! A table whose rows are replaced whole or not at all.

use anyhow::Result;
use ferrowarp::Error;
use mysql::consts::ColumnType::MYSQL_TYPE_DOUBLE;
use mysql::prelude::Queryable;
use mysql::{Conn, TxOpts, Value};

use super::{Inserter, Table, quoted};

/// The server's code for a table that does not exist.
const NO_SUCH_TABLE: u16 = 1146;

pub struct Column {
    pub name: String,
    /// With none, it is like the column of that name in the table of queries.
    pub definition: Option<&'static str>,
}

pub struct AnswersTable {
    pub table: Table,
    pub columns: Vec<Column>,
    /// In the same database.
    pub queries: Option<String>,
}

impl AnswersTable {
    /// Finds, before any work, most of what would keep it from being written. Nothing is changed.
    pub fn check(&self) -> Result<()> {
        self.table.with(|connection| {
            let statements = match self.exists(connection)? {
                true => vec![self.deletion(), self.inserter().statement(1)],
                false => vec![self.creation()],
            };
            Ok(statements.into_iter().try_for_each(|it| connection.prep(it).map(drop))?)
        })
    }

    /// `fill` hands over the rows. Other connections see the old rows until they see all the new.
    pub fn replace(
        &self,
        fill: impl FnOnce(&mut dyn FnMut(Vec<Value>) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        self.table.with(|connection| {
            // A value that does not fit is then an error, and is not cut short.
            connection
                .query_drop("SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'")?;
            let is_new = !self.exists(connection)?;
            if is_new {
                connection.query_drop(self.creation())?;
            }
            let outcome = (|| {
                let (mut transaction, mut inserter) =
                    (connection.start_transaction(TxOpts::default())?, self.inserter());
                if !is_new {
                    transaction.query_drop(self.deletion())?;
                }
                fill(&mut |row| Ok(inserter.add(&mut transaction, row)?))?;
                inserter.flush(&mut transaction)?;
                Ok(transaction.commit()?)
            })();
            if is_new && outcome.is_err() {
                // No transaction covers the making of a table. The first failure is the one to report.
                let _ = connection.query_drop(format!("DROP TABLE {}", quoted(&self.table.name)));
            }
            outcome
        })
    }

    /// It refuses a table that is not one of answers, or that cannot be rolled back.
    fn exists(&self, connection: &mut Conn) -> Result<bool> {
        let Table { name, .. } = &self.table;
        let statement = match connection.prep(format!("SELECT * FROM {}", quoted(name))) {
            Err(mysql::Error::MySqlError(error)) if error.code == NO_SUCH_TABLE => {
                return Ok(false);
            }
            statement => statement?,
        };
        let refuse = |cause: String| {
            Err(Error::Invalid(format!("cannot write {}: {cause}", self.table)).into())
        };
        if let Some(misfit) = self.misfit(&statement.columns()) {
            return refuse(format!("{misfit}; drop it, or name a new table"));
        }
        let transactions: Option<String> = connection.exec_first(
            "SELECT e.TRANSACTIONS FROM information_schema.TABLES t JOIN information_schema.ENGINES e \
             ON e.ENGINE = t.ENGINE WHERE t.TABLE_SCHEMA = DATABASE() AND t.TABLE_NAME = ?",
            (name,),
        )?;
        match transactions.as_deref() {
            Some("YES") => Ok(true),
            _ => refuse(
                "it is a view, or its engine has no transactions; use an InnoDB table".into(),
            ),
        }
    }

    /// A table with other columns may well be an input, under another URL or behind a view.
    fn misfit(&self, found: &[mysql::Column]) -> Option<String> {
        let is_same = |wanted: &Column, it: &mysql::Column| {
            it.name_str().to_lowercase() == wanted.name.to_lowercase()
        };
        for wanted in &self.columns {
            let Some(column) = found.iter().find(|it| is_same(wanted, it)) else {
                return Some(format!("it has no column {:?}", wanted.name));
            };
            // Even in strict mode, the server rounds with no error.
            if wanted.definition == Some("DOUBLE") && column.column_type() != MYSQL_TYPE_DOUBLE {
                return Some(format!("its column {:?} is no DOUBLE", wanted.name));
            }
        }
        let other =
            found.iter().find(|it| !self.columns.iter().any(|wanted| is_same(wanted, it)))?;
        Some(format!("its column {:?} would be lost", other.name_str()))
    }

    fn creation(&self) -> String {
        let defined = |it: &Column| Some(format!("{} {}", quoted(&it.name), it.definition?));
        let definitions = Vec::from_iter(self.columns.iter().filter_map(defined)).join(", ");
        let table = quoted(&self.table.name);
        let creation =
            format!("CREATE TABLE {table} ({definitions}) ENGINE = InnoDB CHARACTER SET utf8mb4");
        let Some(queries) = &self.queries else { return creation };
        let selected =
            |it: &Column| format!("{}{}", it.definition.map_or("", |_| "0 AS "), quoted(&it.name));
        let selection = Vec::from_iter(self.columns.iter().map(selected)).join(", ");
        format!("{creation} SELECT {selection} FROM {} LIMIT 0", quoted(queries))
    }

    fn deletion(&self) -> String {
        format!("DELETE FROM {}", quoted(&self.table.name))
    }

    fn inserter(&self) -> Inserter {
        Inserter::new(&self.table.name, &Vec::from_iter(self.columns.iter().map(|it| &it.name)))
    }
}
