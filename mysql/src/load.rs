//! `ferrowarp_load`. It is an aggregate, so the server hands it the rows, and it needs no password.

use std::num::NonZeroU8;

use ferrowarp::unstable::Rows;
use udf::prelude::*;

use crate::arguments::{declare, text};
use crate::{guarded, guarded_start, routers};

const COLUMNS: [&str; 3] = ["from", "to", "cost"];

/// One group of rows.
#[derive(Default)]
struct FerrowarpLoad {
    /// From the first row on: the router's name, and the rows or what was wrong with them.
    group: Option<(String, Result<Rows, String>)>,
    /// The server may ask for a group's result more than once.
    result: Option<Option<i64>>,
}

impl FerrowarpLoad {
    /// `None` for a name that is NULL.
    fn group<'a>(
        &mut self,
        arguments: &'a ArgList<'a, Process>,
    ) -> Option<&mut (String, Result<Rows, String>)> {
        if self.group.is_none() {
            let name = text(arguments, 0)?;
            let rows = Rows::new(&format!("router {name:?}"), COLUMNS).map_err(|it| it.to_string());
            self.group = Some((name.into(), rows));
        }
        self.group.as_mut()
    }

    fn add_row<'a>(&mut self, arguments: &'a ArgList<'a, Process>) -> Option<()> {
        let (name, rows) = self.group(arguments)?;
        *rows = std::mem::replace(rows, Err(String::new())).and_then(|mut rows| {
            if text(arguments, 0).as_deref() != Some(name) {
                return Err("the rows name several routers; add GROUP BY".into());
            }
            let cells = [1, 2, 3].map(|index| text(arguments, index).unwrap_or_default());
            rows.push(cells).map(|()| rows).map_err(|cause| cause.to_string())
        });
        Some(())
    }

    fn finish<'a>(&mut self, arguments: &'a ArgList<'a, Process>) -> Option<i64> {
        // With no rows, the router becomes empty.
        self.group(arguments)?;
        let (name, rows) = self.group.take()?;
        routers::load(&name, rows)?.try_into().ok()
    }
}

#[register]
impl BasicUdf for FerrowarpLoad {
    type Returns<'a> = Option<i64>;

    fn init(config: &UdfCfg<Init>, arguments: &ArgList<Init>) -> Result<Self, String> {
        guarded_start(|| declare(config, arguments, &["router", "from", "to", "cost"]))
            .map(|()| Self::default())
    }

    fn process<'a>(
        &'a mut self,
        _: &UdfCfg<Process>,
        arguments: &ArgList<Process>,
        _: Option<NonZeroU8>,
    ) -> Result<Self::Returns<'a>, ProcessError> {
        let result = self.result.unwrap_or_else(|| guarded(|| self.finish(arguments)));
        Ok(*self.result.insert(result))
    }
}

#[register]
impl AggregateUdf for FerrowarpLoad {
    fn clear(&mut self, _: &UdfCfg<Process>, _: Option<NonZeroU8>) -> Result<(), NonZeroU8> {
        *self = Self::default();
        Ok(())
    }

    fn add(
        &mut self,
        _: &UdfCfg<Process>,
        arguments: &ArgList<Process>,
        _: Option<NonZeroU8>,
    ) -> Result<(), NonZeroU8> {
        // A row that is lost spoils its group, whose result is then NULL.
        self.result = guarded(|| self.add_row(arguments)).map_or(Some(None), |()| self.result);
        Ok(())
    }
}
