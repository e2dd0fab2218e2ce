//! The functions that ask about routers, or drop one.

use std::num::NonZeroU8;
use std::sync::Arc;

use udf::prelude::*;

use crate::arguments::{declare, text};
use crate::routers::{self, Loaded};
use crate::{guarded, guarded_start};

/// The server's mark for a number whose digits are not fixed.
const ALL_DECIMALS: u32 = 31;
/// That of `MEDIUMTEXT`.
const LONGEST_TEXT: u64 = (1 << 24) - 1;

/// What a statement holds from row to row.
#[derive(Default)]
struct Statement {
    /// The router that it last used, so that a reload does not come between two of its rows.
    router: Option<(String, Arc<Loaded>)>,
    /// The server reads a text after the function has returned.
    result: Option<String>,
}

impl Statement {
    fn start(config: &UdfCfg<Init>, arguments: &ArgList<Init>) -> Result<Self, String> {
        guarded_start(|| {
            // Only a constant has a value yet.
            let unknown =
                text(arguments, 0).filter(|name| routers::find(name).is_none()).map(String::from);
            declare(config, arguments, &["router", "from", "to"])?;
            unknown.map_or(Ok(Self::default()), |name| {
                Err(format!("no router is called {name:?}; see ferrowarp_status()"))
            })
        })
    }

    /// The router and the nodes that a row names.
    fn query<'a>(&mut self, arguments: &'a ArgList<'a, Process>) -> Option<(&Loaded, [u32; 2])> {
        let name = text(arguments, 0)?;
        if self.router.as_ref().is_none_or(|(held, _)| *held != name) {
            self.router = Some((name.to_string(), routers::find(&name)?));
        }
        let (_, loaded) = self.router.as_ref()?;
        let node = |index| loaded.network.node(&text(arguments, index)?).ok();
        Some((loaded, [node(1)?, node(2)?]))
    }

    fn cost<'a>(&mut self, arguments: &'a ArgList<'a, Process>) -> Option<f64> {
        let (loaded, query) = self.query(arguments)?;
        loaded.router.cost(query, None).ok().filter(|cost| cost.is_finite())
    }

    fn path<'a>(&mut self, arguments: &'a ArgList<'a, Process>) -> Option<String> {
        let ((Loaded { network, router, .. }, query), mut arcs) =
            (self.query(arguments)?, Vec::new());
        router.cost(query, Some(&mut arcs)).ok().filter(|cost| cost.is_finite())?;
        let nodes =
            [query[0]].into_iter().chain(arcs.iter().map(|&arc| network.heads()[arc as usize]));
        serde_json::to_string(&Vec::from_iter(nodes.map(|node| network.label(node)))).ok()
    }
}

struct FerrowarpCost(Statement);

#[register]
impl BasicUdf for FerrowarpCost {
    type Returns<'a> = Option<f64>;

    fn init(config: &UdfCfg<Init>, arguments: &ArgList<Init>) -> Result<Self, String> {
        config.set_decimals(ALL_DECIMALS);
        Statement::start(config, arguments).map(Self)
    }

    fn process<'a>(
        &'a mut self,
        _: &UdfCfg<Process>,
        arguments: &ArgList<Process>,
        _: Option<NonZeroU8>,
    ) -> Result<Self::Returns<'a>, ProcessError> {
        Ok(guarded(|| self.0.cost(arguments)))
    }
}

struct FerrowarpPath(Statement);

#[register]
impl BasicUdf for FerrowarpPath {
    type Returns<'a> = Option<&'a [u8]>;

    fn init(config: &UdfCfg<Init>, arguments: &ArgList<Init>) -> Result<Self, String> {
        config.set_max_len(LONGEST_TEXT);
        Statement::start(config, arguments).map(Self)
    }

    fn process<'a>(
        &'a mut self,
        _: &UdfCfg<Process>,
        arguments: &ArgList<Process>,
        _: Option<NonZeroU8>,
    ) -> Result<Self::Returns<'a>, ProcessError> {
        self.0.result = guarded(|| self.0.path(arguments));
        Ok(self.0.result.as_deref().map(str::as_bytes))
    }
}

struct FerrowarpStatus(Option<String>);

#[register]
impl BasicUdf for FerrowarpStatus {
    type Returns<'a> = Option<&'a [u8]>;

    fn init(config: &UdfCfg<Init>, arguments: &ArgList<Init>) -> Result<Self, String> {
        config.set_max_len(LONGEST_TEXT);
        guarded_start(|| declare(config, arguments, &[])).map(|()| Self(None))
    }

    fn process<'a>(
        &'a mut self,
        _: &UdfCfg<Process>,
        _: &ArgList<Process>,
        _: Option<NonZeroU8>,
    ) -> Result<Self::Returns<'a>, ProcessError> {
        self.0 = guarded(|| Some(routers::status().to_string()));
        Ok(self.0.as_deref().map(str::as_bytes))
    }
}

struct FerrowarpDrop;

#[register]
impl BasicUdf for FerrowarpDrop {
    type Returns<'a> = Option<i64>;

    fn init(config: &UdfCfg<Init>, arguments: &ArgList<Init>) -> Result<Self, String> {
        guarded_start(|| declare(config, arguments, &["router"])).map(|()| Self)
    }

    fn process<'a>(
        &'a mut self,
        _: &UdfCfg<Process>,
        arguments: &ArgList<Process>,
        _: Option<NonZeroU8>,
    ) -> Result<Self::Returns<'a>, ProcessError> {
        Ok(guarded(|| Some(routers::remove(&text(arguments, 0)?).into())))
    }
}
