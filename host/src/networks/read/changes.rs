//! A table of arcs to close or to reprice.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::table::label_in;
use crate::Result;
use crate::io::text::quote;
use crate::io::{Row, Table, TableFormat};
use crate::networks::{Network, Role};

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Close,
    Cost(f64),
    Factor(f64),
}

impl Network {
    /// Closes or reprices the arcs that a table names by `from` and `to`. Each row has a new `cost`,
    /// a `factor` for the old one, or a mark under `closed`.
    ///
    /// A row applies to all parallel arcs, and after [`undirected`](Self::undirected) to their twins.
    /// Closed arcs are taken out, so later arcs move up. A [`Snapper`](crate::networks::Snapper) picks
    /// the nodes that it would have picked before.
    pub fn with_changes(mut self, file: impl AsRef<Path>, format: TableFormat) -> Result<Self> {
        let table = Table::read(file.as_ref(), &format)?;
        let (columns, mut changes) = (Columns::find(&table)?, HashMap::new());
        table.for_each_row(|row| {
            let ends = columns.ends(row, &self)?;
            let Some(change) = columns.change(row)? else { return Ok(()) };
            if change != Change::Close && self.values(Role::Cost).is_none() {
                return Err(row.error("this changes a cost, but no costs are in use"));
            }
            match changes.insert(ends, change) {
                Some(earlier) if earlier != change => {
                    Err(row.error("an earlier row changes this arc in another way"))
                }
                _ => Ok(()),
            }
        })?;

        let (mut found, mut too_dear) = (HashSet::new(), HashSet::new());
        let (mut is_open, mut repriced) =
            (vec![true; self.arc_count()], self.repriced.unwrap_or(0));
        for (arc, is_open) in is_open.iter_mut().enumerate() {
            let (tail, head) = (self.arcs.tails[arc], self.arcs.heads[arc]);
            let ends = self.key([tail, head]);
            let Some(&change) = changes.get(&ends) else { continue };
            found.insert(ends);
            let costs = &mut self.arcs.values[Role::Cost.slot()];
            match change {
                Change::Close => {
                    self.closed.push(tail, head);
                    *is_open = false;
                    continue;
                }
                Change::Cost(cost) => costs[arc] = cost,
                Change::Factor(factor) => costs[arc] *= factor,
            }
            repriced += 1;
            too_dear.extend(Role::Cost.fault(costs[arc]).map(|_| ends));
        }
        self.arcs.retain(&is_open);

        table.for_each_row(|row| match columns.ends(row, &self)? {
            ends if too_dear.contains(&ends) => Err(row.error("the new cost is beyond ±1e300")),
            ends if changes.contains_key(&ends) && !found.contains(&ends) => {
                let [from, to] =
                    [row.text(columns.ends[0])?, row.text(columns.ends[1])?].map(quote);
                Err(row.error(format!(
                    "no arc leads from {from} to {to}; name two neighbours, in the arc's direction"
                )))
            }
            _ => Ok(()),
        })?;
        Ok(Self { repriced: Some(repriced), ..self })
    }

    /// How many arcs have been closed and how many repriced, if there have been changes.
    #[doc(hidden)]
    pub fn changed_arcs(&self) -> Option<[usize; 2]> {
        self.repriced.map(|repriced| [self.closed.len(), repriced])
    }

    /// What an arc's changes are filed under.
    fn key(&self, [tail, head]: [u32; 2]) -> [u32; 2] {
        if self.is_undirected { [tail.min(head), tail.max(head)] } else { [tail, head] }
    }
}

struct Columns {
    ends: [usize; 2],
    cost: Option<usize>,
    factor: Option<usize>,
    closed: Option<usize>,
}

impl Columns {
    fn find(table: &Table) -> Result<Self> {
        let end = |role: Role| {
            let lack = || table.header_error(&format!("no column is called \"{role}\""));
            table.find_any(role.names())?.ok_or_else(lack)
        };
        let ends = [end(Role::From)?, end(Role::To)?];
        let (cost, factor, closed) =
            (table.find("cost")?, table.find("factor")?, table.find("closed")?);
        match cost.or(factor).or(closed) {
            Some(_) => Ok(Self { ends, cost, factor, closed }),
            None => {
                Err(table.header_error("no column is called \"closed\", \"cost\" or \"factor\""))
            }
        }
    }

    fn ends(&self, row: Row, network: &Network) -> Result<[u32; 2]> {
        let node = |column| network.node(label_in(row, column)?).map_err(|cause| row.error(cause));
        Ok(network.key([node(self.ends[0])?, node(self.ends[1])?]))
    }

    /// `None` for an arc that is listed, but left open and as it is.
    fn change(&self, row: Row) -> Result<Option<Change>> {
        if self.is_closed(row)? {
            return Ok(Some(Change::Close));
        }
        let number = |column: Option<usize>| column.map_or(Ok(None), |it| row.number(it));
        match (number(self.cost)?, number(self.factor)?) {
            (Some(_), Some(_)) => Err(row.error("give a cost or a factor, not both")),
            (Some(cost), None) => Ok(Some(Change::Cost(cost))),
            (None, Some(..0.0)) => Err(row.error("the factor is below 0")),
            (None, Some(factor)) => Ok(Some(Change::Factor(factor))),
            (None, None) if self.closed.is_some() => Ok(None),
            (None, None) => {
                Err(row.error("this changes nothing; to close the arc, write closed as its cost"))
            }
        }
    }

    fn is_closed(&self, row: Row) -> Result<bool> {
        let mark = |cell: &str| match cell.to_lowercase().as_str() {
            "yes" | "y" | "true" | "1" | "1.0" | "1,0" | "x" | "closed" => Ok(true),
            "no" | "n" | "false" | "0" | "0.0" | "0,0" | "open" => Ok(false),
            _ => Err("is neither yes nor no"),
        };
        let is_marked = self.closed.map_or(Ok(None), |it| row.parsed(it, mark))? == Some(true);
        let is_endless =
            |cell: &str| cell.eq_ignore_ascii_case("closed") || cell.parse() == Ok(f64::INFINITY);
        Ok(is_marked || self.cost.is_some_and(|it| row.text(it).is_ok_and(is_endless)))
    }
}
