//! `ferrowarp sql`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use crate::database::{FUNCTIONS, Procedure, quoted};
use crate::report::Report;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The loadable functions, whose library has to be in the server's plugin_dir
    Functions,
    /// The stored procedure, which is plain SQL
    Procedure,
}

#[derive(Args)]
pub struct Flags {
    /// Install only one of the two
    #[arg(long, value_enum, ignore_case = true, value_name = "PART")]
    only: Option<Part>,
    /// The table or view of arcs that the procedure searches
    #[arg(long, value_name = "NAME", default_value = "arcs", value_parser = parse_name)]
    table: String,
    /// A table of the nodes' places, which guide the search [default: none, so it is Dijkstra's]
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    nodes_table: Option<String>,
    /// Name the columns for the roles from, to and cost, and for the nodes' id, x and y [default: those words]
    #[arg(long, value_name = "ROLE=NAME,...", value_delimiter = ',', value_parser = parse_column)]
    columns: Vec<(String, String)>,
    /// What to call the procedure
    #[arg(long, value_name = "NAME", default_value = "ferrowarp_astar", value_parser = parse_name)]
    procedure: String,
}

const ROLES: [&str; 6] = ["from", "to", "cost", "id", "x", "y"];

/// The server's own client reads the script by lines, and takes a backslash for a command.
fn parse_name(name: &str) -> Result<String> {
    if name.is_empty() || name.contains(|it: char| it.is_control() || it == '\\') {
        bail!("a name may not be empty, or hold a backslash or a control character");
    }
    Ok(name.into())
}

fn parse_column(text: &str) -> Result<(String, String)> {
    match text.split_once('=').map(|(role, name)| (role.trim().to_lowercase(), name.trim())) {
        Some((role, name)) if ROLES.contains(&&*role) => Ok((role, parse_name(name)?)),
        _ => bail!(
            "give a role and a name, such as cost=minutes; the roles are {}",
            ROLES.join(", ")
        ),
    }
}

pub fn run(flags: &Flags) -> Report {
    let mut lines = Vec::new();
    if flags.only != Some(Part::Functions) {
        let [from, to, cost, id, x, y] = ROLES
            .map(|role| flags.columns.iter().rfind(|it| it.0 == role).map_or(role, |it| &it.1));
        let nodes = flags.nodes_table.as_deref().map(|table| [table, id, x, y]);
        let procedure =
            Procedure { name: &flags.procedure, arcs: [&flags.table, from, to, cost], nodes };
        lines.extend([
            "SET NAMES utf8mb4;".into(),
            format!("SET @ferrowarp_mode = @@sql_mode, {};", Procedure::MODE),
            format!("DROP PROCEDURE IF EXISTS {};", quoted(&flags.procedure)),
            format!("DELIMITER $$\n{}$$\nDELIMITER ;", procedure.creation()),
            "SET sql_mode = @ferrowarp_mode;".into(),
        ]);
    }
    if flags.only != Some(Part::Procedure) {
        lines.extend(FUNCTIONS.map(|[kind, name, result]| {
            format!("CREATE {kind} IF NOT EXISTS {name} RETURNS {result} SONAME '{DLL_PREFIX}ferrowarp_mysql{DLL_SUFFIX}';")
        }));
    }
    let (mut report, script) = (Report::new(), lines.join("\n"));
    report.set("sql", &*script);
    report.say(script);
    report
}
