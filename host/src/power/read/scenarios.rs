//! Tables of scenarios.

use std::collections::BTreeMap;
use std::path::Path;

use super::index_from_one;
use crate::io::table::column_key;
use crate::io::text::quote;
use crate::io::{Row, Table, TableFormat};
use crate::power::scenario::Target;
use crate::power::{Case, Scenario};
use crate::{Error, Result};

impl Scenario {
    /// Reads one from each row of a table. Its columns are any of `name`, `load_scale`, `gen_scale`,
    /// `outage`, `pd_BUS`, `qd_BUS`, `pg_ROW` and `note`. In a file, branches and generators count from 1.
    pub fn read(file: impl AsRef<Path>, case: &Case, format: TableFormat) -> Result<Vec<Self>> {
        let table = Table::read(file.as_ref(), &format)?;
        let mut columns = BTreeMap::new();
        for index in (0..table.width()).filter(|&it| is_input(&table, it)) {
            let name = table.header().text(index).map(|_| table.name(index))?;
            let refuse = |cause| table.header_error(&format!("the column {} {cause}", quote(name)));
            let column = Column::parse(name, case);
            if columns.insert(column.map_err(refuse)?, index).is_some() {
                return Err(refuse("is there twice".into()));
            }
        }
        let mut scenarios = Vec::new();
        table.for_each_row(|row| {
            refuse_unnamed(&table, row)?;
            let apply = |it, (column, &index): (&Column, _)| column.apply(it, row, index, case);
            columns.iter().try_fold(Self::default(), apply).map(|it| scenarios.push(it))
        })?;
        if scenarios.is_empty() {
            return Err(Error::in_file(table.file(), "there is no scenario below the header"));
        }
        Ok(scenarios)
    }
}

/// Whether a column has a name, and is not for remarks.
pub(super) fn is_input(table: &Table, column: usize) -> bool {
    const REMARKS: [&str; 5] = ["note", "comment", "remark", "description", "reason"];
    let name = column_key(table.name(column));
    !name.is_empty() && !REMARKS.contains(&name.trim_end_matches('s'))
}

/// Every cell of these tables may change the answer, so none is passed over but the row numbers that
/// R and pandas put first.
pub(super) fn refuse_unnamed(table: &Table, row: Row) -> Result<()> {
    let mut unnamed = (1..table.width()).filter(|&it| table.name(it).is_empty());
    unnamed.try_for_each(|it| {
        row.parsed(it, |_| Err::<(), _>("has no header; name the column")).map(drop)
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Name,
    LoadScale,
    GenScale,
    Outage,
    Power(Target, usize),
}

impl Column {
    /// Its error completes "the column".
    fn parse(name: &str, case: &Case) -> Result<Self, String> {
        let (name, generators) = (column_key(name), case.generators().len());
        let numbered = name.split_once('_').and_then(|(kind, it)| Some((kind, it.parse().ok()?)));
        match (name.as_str(), numbered) {
            ("name", _) => Ok(Self::Name),
            ("load_scale", _) => Ok(Self::LoadScale),
            ("gen_scale", _) => Ok(Self::GenScale),
            ("outage", _) => Ok(Self::Outage),
            (_, Some((kind @ ("pd" | "qd"), bus))) => match case.bus_index(bus) {
                Some(_) => Ok(Self::Power(Target::Load(bus), usize::from(kind == "qd"))),
                None => Err(format!("names bus {bus}, which the case does not have")),
            },
            (_, Some(("pg", row))) if (1..=generators).contains(&(row as usize)) => {
                Ok(Self::Power(Target::Generator(row as usize - 1), 0))
            }
            (_, Some(("pg", row))) => {
                Err(format!("names generator {row}, but the case's are rows 1 to {generators}"))
            }
            _ => Err(
                "is none of name, load_scale, gen_scale, outage, pd_BUS, qd_BUS, pg_ROW and note"
                    .into(),
            ),
        }
    }

    fn apply(&self, scenario: Scenario, row: Row, index: usize, case: &Case) -> Result<Scenario> {
        // Only an empty cell keeps the case's value: `#N/A` is a formula that failed.
        match row.text(index)? {
            "" => return Ok(scenario),
            name if *self == Self::Name => return Ok(scenario.name(name)),
            _ => {}
        }
        let (value, branches) = (row.required_number(index)?, case.branches().len());
        match *self {
            Self::LoadScale => Ok(scenario.load_scale(value)),
            Self::GenScale => Ok(scenario.gen_scale(value)),
            Self::Power(target, part) => Ok(scenario.set(target, part, value)),
            _ => match index_from_one(value, branches) {
                Some(branch) => Ok(scenario.branch_outage(branch)),
                None => {
                    row.refuse(index, &format!("is no branch; the case's are rows 1 to {branches}"))
                }
            },
        }
    }
}
