//! Routing functions that MySQL and MariaDB load. `docs/database.md` is their manual.
//!
//! The server calls them from the thread of each connection. A panic would end the server, so each
//! body runs under [`guarded`]. Once rows flow, a function can say only NULL, and no message.

mod arguments;
mod load;
mod query;
mod routers;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a body gives, or `None` if it panics.
fn guarded<T>(body: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(None)
}

/// The same for the start of a statement, whose failure is an SQL error.
fn guarded_start<T>(body: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    guarded(|| Some(body())).unwrap_or_else(|| Err("ferrowarp failed; see the server's log".into()))
}

#[test]
fn a_panic_is_null_or_an_error() {
    assert_eq!(guarded::<u8>(|| panic!("a bug")), None);
    assert!(guarded_start::<u8>(|| panic!("a bug")).is_err());
}
