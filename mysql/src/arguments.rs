//! The arguments of a function, all of which are taken as text.

use std::borrow::Cow;

use udf::UdfState;
use udf::prelude::*;

/// Checks their count against `usage`, which names them, and declares what all the functions share.
pub fn declare(
    config: &UdfCfg<Init>,
    arguments: &ArgList<Init>,
    usage: &[&str],
) -> Result<(), String> {
    if arguments.len() != usage.len() {
        return Err(format!("its arguments are ({})", usage.join(", ")));
    }
    config.set_maybe_null(true);
    config.set_is_const(false);
    // Only the server knows whether an integer is unsigned.
    for mut integer in arguments.iter().filter(|it| it.value().is_int()) {
        integer.set_type_coercion(SqlType::String);
    }
    Ok(())
}

/// NULL has no text. A number keeps all its digits.
pub fn text<'a, S: UdfState>(arguments: &'a ArgList<'a, S>, index: usize) -> Option<Cow<'a, str>> {
    match arguments.get(index)?.value() {
        SqlResult::String(bytes) => bytes.map(ferrowarp::unstable::text_of_bytes),
        SqlResult::Decimal(digits) => digits.map(Cow::from),
        SqlResult::Real(number) => number.map(|it| it.to_string().into()),
        SqlResult::Int(number) => number.map(|it| it.to_string().into()),
        _ => None,
    }
}
