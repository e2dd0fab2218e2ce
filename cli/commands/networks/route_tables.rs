//! The queries and the answers of `route`, in a database.

use anyhow::Result;
use clap::Args;
use ferrowarp::Error;
use ferrowarp::networks::Network;
use ferrowarp::unstable::Queries;
use mysql::Value;

use super::answers::Answers;
use super::flags::NetworkFlags;
use super::routes_file::{added_columns, distinct};
use crate::cluster;
use crate::database::{Address, AnswersTable, Column, Table};

#[derive(Args)]
#[command(next_help_heading = "Database")]
pub struct TableFlags {
    /// Read the queries from this table or view, in place of --queries
    #[arg(long, value_name = "NAME", conflicts_with = "queries")]
    queries_table: Option<String>,
    /// Write the queries with their costs to this table, in place of its rows and in one transaction
    #[arg(long, value_name = "NAME")]
    output_table: Option<String>,
    /// Where those two tables are [default: with the network]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

pub struct Tables {
    queries: Option<Table>,
    output: Option<Table>,
    /// The values of each query, as the server sent them, so that the answers keep their types.
    kept: Vec<Vec<Value>>,
}

impl TableFlags {
    pub fn resolve(&self, input: &NetworkFlags) -> Result<Tables, Error> {
        let (network, given) =
            (input.table()?, self.database.as_deref().map(Address::parse).transpose()?);
        let address = given.or(network.as_ref().map(|it| it.address.clone()));
        let table = |name: &String| {
            let lack =
                || Error::Invalid(format!("give --database, to say where the table {name:?} is"));
            Ok(Table { address: address.clone().ok_or_else(lack)?, name: name.clone() })
        };
        let [queries, output] =
            [&self.queries_table, &self.output_table].map(|it| it.as_ref().map(table).transpose());
        let (queries, output): (Option<Table>, Option<Table>) = (queries?, output?);
        let is_input = |output: &&Table| {
            let is_it = |it: &Table| {
                it.address == output.address && it.name.eq_ignore_ascii_case(&output.name)
            };
            network.iter().chain(&queries).any(is_it)
        };
        match output.as_ref().filter(is_input) {
            Some(table) => Err(Error::Invalid(format!(
                "cannot write {table}: it is also an input of this command"
            ))),
            None if self.database.is_some() && queries.is_none() && output.is_none() => Err(
                Error::Invalid("--database is only for --queries-table and --output-table".into()),
            ),
            None => Ok(Tables { queries, output, kept: Vec::new() }),
        }
    }
}

impl Tables {
    pub fn read_queries(&mut self, input: &NetworkFlags, network: &Network) -> Result<Queries> {
        let table = self.queries.as_ref().expect("one flag or the other is required");
        let keep = |values| self.kept.extend(self.output.is_some().then_some(values));
        Ok(table.read(|_| Ok(None), keep)?.into_queries(network, input.text.format()?)?)
    }

    /// Checks any table of answers.
    pub fn start_output(self, queries: &Queries, has_paths: bool) -> Result<Option<Output>> {
        let Some(table) = self.output.filter(|_| cluster::is_leader()) else { return Ok(None) };
        let added = added_columns(queries, has_paths);
        let names: Vec<&str> = added.iter().map(String::as_str).chain(["query"]).collect();
        let mut header = distinct(queries.header_with(&names)?);
        header.rotate_right(1);

        let own = vec![self.queries.is_none().then_some("TEXT"); header.len() - names.len()];
        let definition = |name: &String| match name.as_str() {
            "path" => "LONGTEXT",
            "from_node" | "to_node" => "TEXT",
            _ => "DOUBLE",
        };
        let definitions = [Some("BIGINT NOT NULL PRIMARY KEY")]
            .into_iter()
            .chain(own)
            .chain(added.iter().map(definition).map(Some));
        let columns = header
            .into_iter()
            .zip(definitions)
            .map(|(name, definition)| Column { name, definition })
            .collect();
        let table = AnswersTable { table, columns, queries: self.queries.map(|it| it.name) };
        table.check().map(|()| Some(Output { table, kept: self.kept, has_paths }))
    }
}

pub struct Output {
    table: AnswersTable,
    kept: Vec<Vec<Value>>,
    has_paths: bool,
}

impl Output {
    pub fn table(&self) -> &Table {
        &self.table.table
    }

    pub fn write(self, answers: &Answers) -> Result<()> {
        let (mut kept, mut failure) = (self.kept.into_iter(), None);
        self.table.replace(|add| {
            let outcome = answers.queries.for_each_row(&mut |query, cells| {
                let own =
                    kept.next().unwrap_or_else(|| cells.into_iter().map(Value::from).collect());
                let added = answers.added_values(query, self.has_paths).into_iter().map(value);
                failure =
                    add([Value::from(query + 1)].into_iter().chain(own).chain(added).collect())
                        .err();
                if failure.is_some() { Err(Error::Cancelled) } else { Ok(()) }
            });
            failure.map_or(outcome.map_err(Into::into), Err)
        })
    }
}

fn value(json: serde_json::Value) -> Value {
    match json {
        serde_json::Value::String(text) => text.into(),
        serde_json::Value::Array(_) => json.to_string().into(),
        number => number.as_f64().into(),
    }
}
