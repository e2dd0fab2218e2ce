//! MySQL and MariaDB. The tests in `server` need `.ci/with-server`.

mod server;

use super::*;

#[test]
fn no_message_shows_a_password() {
    let folder = Folder::new();
    let url = "mysql://ann:s3cr@t@localhost/city?socket=none";
    for (arguments, code, words) in [
        ("path URL --table roads --from a", 1, "table \"roads\" of mysql://ann@localhost/city"),
        ("path URL --from a", 2, "give --table"),
        ("path URL&colour=red --table roads --from a", 2, "colour"),
        ("path URL&Password=s3cr --from a", 2, "give --table"),
        ("path mysql://ann:s3cr/city --table roads --from a", 2, "the form is"),
        ("path mysql:/ann:s3cr@localhost/city --from a", 2, "mysql:/ann@"),
        ("path square.csv URL --from a", 2, "unexpected argument"),
        ("idw URL --size 2x2", 2, "mysql://ann@"),
        ("route square.csv --database=URL --queries square.csv", 2, "only for --queries-table"),
    ] {
        let output = folder.command(BINARY, &arguments.replace("URL", url)).output().unwrap();
        assert_failed(&output, code, words);
        assert!(!String::from_utf8(output.stderr).unwrap().contains("s3cr"), "{arguments}");
    }
}

#[test]
fn flags_that_do_not_fit_are_refused_with_no_server() {
    let folder = Folder::new();
    folder.refuses("path square.csv --table roads --from a", "only for a network that starts with");
    folder.refuses("path mysql://localhost --table roads --from a", "names no database");
    folder.refuses("route square.csv --queries-table trips", "give --database");
    folder.refuses(
        "route mysql://localhost/city --table roads --queries-table trips --output-table Roads",
        "also an input",
    );
    folder.refuses("sql --columns price=cost", "the roles are");
    folder.refuses("sql --table a\\b", "backslash");
}

#[test]
fn with_no_server_the_study_says_what_it_left_out() {
    let study = Folder::new().json("experiment route-database --quick");
    assert_eq!(
        [&study["rows"][0]["queries"], &study["rows"][1]["queries"]],
        [&100.0.into(), &Value::Null]
    );
    assert!(study["notes"][0].as_str().unwrap().contains("--database"));
}
