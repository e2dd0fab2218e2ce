//! The named routers, which all connections share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use ferrowarp::networks::{Network, ReadOptions};
use ferrowarp::unstable::{Rows, SharedRouter};
use serde_json::{Value, json};

/// It never changes. A reload makes another, so a statement that holds one is not disturbed.
pub struct Loaded {
    pub network: Network,
    pub router: SharedRouter,
    at: SystemTime,
}

#[derive(Default)]
struct Entry {
    loaded: Option<Arc<Loaded>>,
    /// Of the latest load.
    failure: Option<String>,
}

/// It is held only to look a name up, and never during a load or a search.
fn entries() -> MutexGuard<'static, BTreeMap<String, Entry>> {
    static ENTRIES: Mutex<BTreeMap<String, Entry>> = Mutex::new(BTreeMap::new());
    ENTRIES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn build(rows: Rows) -> Result<Loaded, String> {
    let build = || -> ferrowarp::Result<Loaded> {
        let network =
            rows.into_network(&ReadOptions::default().for_routes(), Default::default())?;
        Ok(Loaded { router: SharedRouter::new(&network)?, network, at: SystemTime::now() })
    };
    // The server's other cores are not ours, and rayon's global pool would stay for good.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.map_err(|cause| cause.to_string())?.install(build).map_err(|cause| cause.to_string())
}

/// Returns the count of arcs. After a failure, any earlier router of that name stays.
pub fn load(name: &str, rows: Result<Rows, String>) -> Option<usize> {
    let (outcome, mut entries) = (rows.and_then(build), entries());
    let entry = entries.entry(name.into()).or_default();
    entry.failure = outcome.as_ref().err().cloned();
    Some(entry.loaded.insert(outcome.ok()?.into()).network.arc_count())
}

pub fn find(name: &str) -> Option<Arc<Loaded>> {
    entries().get(name)?.loaded.clone()
}

/// Says whether there was such a router.
pub fn remove(name: &str) -> bool {
    let entry = entries().remove(name);
    entry.is_some_and(|it| it.loaded.is_some())
}

pub fn status() -> Value {
    let describe = |Entry { loaded, failure }: &Entry| {
        let loaded = loaded.as_deref();
        json!({
            "nodes": loaded.map(|it| it.network.node_count()),
            "arcs": loaded.map(|it| it.network.arc_count()),
            "loaded_at": loaded.and_then(|it| it.at.duration_since(UNIX_EPOCH).ok()).map(|it| it.as_secs()),
            "error": failure,
        })
    };
    entries().iter().map(|(name, entry)| (name.clone(), describe(entry))).collect()
}
