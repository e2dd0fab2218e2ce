//! The SQL that installs the functions and the stored procedure.

use super::quoted;

/// Each loadable function's kind, name and type of result.
pub const FUNCTIONS: [[&str; 3]; 5] = [
    ["AGGREGATE FUNCTION", "ferrowarp_load", "INTEGER"],
    ["FUNCTION", "ferrowarp_cost", "REAL"],
    ["FUNCTION", "ferrowarp_path", "STRING"],
    ["FUNCTION", "ferrowarp_status", "STRING"],
    ["FUNCTION", "ferrowarp_drop", "INTEGER"],
];

const ASTAR: &str = include_str!("astar.sql");
/// The parts of it that use the nodes' places.
const AIM: &str = include_str!("aim.sql");
const HEAD_JOIN: &str = " LEFT JOIN {nodes} AS head ON head.{id} = arc.{to}";
const ESTIMATE: &str =
    "IFNULL(cost_per_unit * SQRT(POW(head.{x} - goal_x, 2) + POW(head.{y} - goal_y, 2)), 0)";

/// A* over one table.
pub struct Procedure<'a> {
    pub name: &'a str,
    /// The table, and its columns from, to and cost.
    pub arcs: [&'a str; 4],
    /// The table, and its columns id, x and y.
    pub nodes: Option<[&'a str; 4]>,
}

impl Procedure<'_> {
    /// A procedure keeps the mode that it was made in. In this one, a label that is too long is an error.
    pub const MODE: &'static str = "sql_mode = 'STRICT_ALL_TABLES'";

    pub fn creation(&self) -> String {
        let [aim, head_join, estimate] =
            self.nodes.map_or(["", "", "0"], |_| [AIM, HEAD_JOIN, ESTIMATE]);
        let text = ASTAR
            .replace("{aim}", aim)
            .replace("{head_join}", head_join)
            .replace("{estimate}", estimate);
        let keys = ["name", "arcs", "from", "to", "cost", "nodes", "id", "x", "y"];
        let names = Vec::from_iter(
            [self.name].into_iter().chain(self.arcs).chain(self.nodes.into_iter().flatten()),
        );
        // In one pass, since a name may itself hold braces.
        let part = |(index, part): (usize, &str)| match keys.iter().position(|key| *key == part) {
            Some(key) if index % 2 == 1 => quoted(names[key]),
            _ => part.into(),
        };
        text.trim_end().split(['{', '}']).enumerate().map(part).collect()
    }
}
