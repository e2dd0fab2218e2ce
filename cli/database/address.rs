//! A server's URL, and its password.
//!
//! The password is taken out of the arguments before anything else sees them. So no message can show
//! it, even one about a URL that was given in the wrong place.

use std::ffi::OsString;
use std::time::Duration;

use ferrowarp::{Error, Result};
use mysql::{Opts, OptsBuilder};
use percent_encoding::percent_decode_str;

const PASSWORD_VARIABLE: &str = "MYSQL_PWD";
const CONNECT_TIME: Duration = Duration::from_secs(15);

/// The program's arguments, with no password in any URL.
pub fn arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().map(|argument| match split(&argument.to_string_lossy()) {
        (shown, Some(_)) => shown.into(),
        _ => argument,
    })
}

/// An argument without its password, and that password. People leave an `@`, a `/` or an `&` in it
/// unescaped, and a slash out of the URL.
fn split(argument: &str) -> (String, Option<String>) {
    let Some((scheme, rest)) = argument.split_once(":/") else { return (argument.into(), None) };
    let (rest, parameter) = take_parameter(rest);
    // An `@` in a socket's path starts no host.
    let socket = rest.rfind("?socket=").or(rest.rfind("&socket=")).unwrap_or(rest.len());
    let (head, tail) = rest.split_at(socket);
    let parts = head.rsplit_once('@').and_then(|(who, place)| Some((who.split_once(':')?, place)));
    match parts {
        Some(((user, password), place)) => {
            (format!("{scheme}:/{user}@{place}{tail}"), Some(password.into()))
        }
        None => (format!("{scheme}:/{rest}"), parameter),
    }
}

/// The same for a password that is given as a parameter. It ends at the next `&NAME=`.
fn take_parameter(url: &str) -> (String, Option<String>) {
    let is_password = |&(at, _): &(usize, &str)| {
        let name = url[at + 1..].split('=').next().unwrap_or_default();
        ["password", "passwd", "pass", "pwd"].iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let Some((start, _)) = url.match_indices(['?', '&']).find(is_password) else {
        return (url.into(), None);
    };
    let mut parts = url[start..].split_once('=').unwrap_or_default().1.split('&').peekable();
    let mut password = Vec::from_iter(parts.next());
    password.extend(std::iter::from_fn(|| parts.next_if(|it| !it.contains('='))));
    let shown = format!("{}{}", &url[..=start], Vec::from_iter(parts).join("&"));
    (shown.trim_end_matches(['?', '&']).into(), Some(password.join("&")))
}

/// `mysql://USER@HOST:PORT/DATABASE?socket=PATH`, from [`arguments`].
#[derive(Clone, PartialEq)]
pub struct Address {
    url: String,
    options: Opts,
}

impl Address {
    pub fn is_url(text: &str) -> bool {
        text.split_once("://")
            .is_some_and(|(scheme, _)| ["mysql", "mariadb"].contains(&&*scheme.to_lowercase()))
    }

    pub fn parse(url: &str) -> Result<Self> {
        // A URL that is malformed may still hold its password, so it is not shown.
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!(
                "cannot read a database's URL: {cause}; the form is mysql://USER@HOST:PORT/DATABASE?socket=PATH"
            ))
        };
        let (_, rest) = url
            .split_once("://")
            .filter(|_| Self::is_url(url))
            .ok_or_else(|| refuse(&"it is no MySQL URL"))?;
        let options = Opts::from_url(&format!("mysql://{rest}")).map_err(|cause| refuse(&cause))?;
        if options.get_db_name().is_none_or(str::is_empty) {
            return Err(refuse(&"it names no database"));
        }
        Ok(Self { url: url.into(), options })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn options(&self) -> Opts {
        let given = std::env::args_os().find_map(|argument| {
            let argument = argument.to_string_lossy();
            let (shown, password) = split(&argument);
            Some(
                percent_decode_str(&password.filter(|_| shown.ends_with(&self.url))?)
                    .decode_utf8_lossy()
                    .into_owned(),
            )
        });
        OptsBuilder::from_opts(self.options.clone())
            .pass(given.or_else(|| std::env::var(PASSWORD_VARIABLE).ok()))
            // At the end of a tunnel, the socket that the server names is that of another server.
            .prefer_socket(false)
            .tcp_connect_timeout(Some(CONNECT_TIME))
            .into()
    }
}

#[test]
fn a_password_leaves_a_url_wherever_it_stands() {
    for (argument, shown, password) in [
        ("mysql://ann:p@s:s/?#@db:3307/city", "mysql://ann@db:3307/city", Some("p@s:s/?#")),
        ("--database=msql://ann:pw@db/city", "--database=msql://ann@db/city", Some("pw")),
        ("mysql://db/city?user=ann&password=p&w", "mysql://db/city?user=ann", Some("p&w")),
        ("mysql://ann@db/city?password=pw&socket=/s", "mysql://ann@db/city?socket=/s", Some("pw")),
        (
            "mysql://db/city?PWD=pw&user=ann&socket=/s",
            "mysql://db/city?user=ann&socket=/s",
            Some("pw"),
        ),
        ("mysql:/ann:pw@db/city", "mysql:/ann@db/city", Some("pw")),
        ("mysql://ann@db:3307/city", "mysql://ann@db:3307/city", None),
        ("mysql://ann@db:1/city?socket=/a@b/s", "mysql://ann@db:1/city?socket=/a@b/s", None),
        ("mysql://ann:pw@db/city?socket=/a@b", "mysql://ann@db/city?socket=/a@b", Some("pw")),
        ("a:b@c.csv", "a:b@c.csv", None),
    ] {
        assert_eq!(split(argument), (shown.into(), password.map(String::from)));
    }
}
