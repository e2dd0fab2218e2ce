//! The three ways into a real server, against the router on a file.

use std::io::Write;
use std::process::Stdio;

use mysql::prelude::{FromValue, Queryable};
use mysql::{Conn, Opts};
use serde_json::json;

use super::*;

/// Labels that SQL, a spreadsheet or a collation might take for something else.
const LABELS: [&str; 9] = ["a", "A", "ä", "'; --", "=1+1", "a\"b\\", "NULL", "total", "x,\ny"];
const NODES: usize = 24;

/// A database of one test's own, with the table `roads` and the same as `roads.csv`.
struct City {
    folder: Folder,
    name: &'static str,
    url: String,
    connection: Conn,
}

fn socket() -> String {
    std::env::var("FERROWARP_TEST_SOCKET").expect("run this under .ci/with-server")
}

fn label(node: usize) -> String {
    LABELS.get(node).map_or(node.to_string(), |it| it.to_string())
}

fn write_csv(folder: &Folder, name: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    let mut writer = csv::Writer::from_path(folder.path(name)).unwrap();
    let guarded = |cell: String| if cell.starts_with('\'') { format!("'{cell}") } else { cell };
    rows.into_iter().for_each(|row| writer.write_record(row.into_iter().map(guarded)).unwrap());
}

fn all_pairs() -> Vec<[String; 2]> {
    (0..NODES * NODES).map(|it| [it / NODES, it % NODES].map(label)).collect()
}

impl City {
    /// A ring with chords, one way. Nothing leads to node 0, and costs are not whole.
    fn new(name: &'static str) -> Self {
        let url = |database| format!("mysql://root@localhost/{database}?socket={}", socket());
        let connection = Conn::new(Opts::from_url(&url("mysql")).unwrap()).unwrap();
        let mut city = Self { folder: Folder::new(), name, url: url(name), connection };
        city.run(&format!(
            "DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name} COLLATE utf8mb4_unicode_ci; USE {name};
             CREATE TABLE roads (id INT AUTO_INCREMENT PRIMARY KEY, `from` VARCHAR(20), `to` VARCHAR(20),
               cost FLOAT, shape BLOB, KEY (`from`, `to`, cost));
             CREATE TABLE places (id VARCHAR(20) COLLATE utf8mb4_unicode_ci, x INT UNSIGNED, y INT UNSIGNED)"
        ));
        let mut rows = vec![["from", "to", "cost"].map(String::from).to_vec()];
        for (tail, step) in (0..NODES).rev().flat_map(|tail| [1, 5, 12].map(|step| (tail, step))) {
            let (head, cost) =
                (1 + (tail + step) % (NODES - 1), 3.0 + ((tail * 7 + step * 3) % 17) as f32 / 2.1);
            let insert = "INSERT INTO roads VALUES (NULL, ?, ?, ?, 0xFF)";
            city.connection.exec_drop(insert, (label(tail), label(head), cost)).unwrap();
            rows.push(vec![label(tail), label(head), f64::from(cost).to_string()]);
        }
        let places = (0..NODES).map(|node| (label(node), node % 5, node / 5));
        city.connection.exec_batch("INSERT INTO places VALUES (?, ?, ?)", places).unwrap();
        write_csv(&city.folder, "roads.csv", rows);
        let queries = [["from", "to"].map(String::from)].into_iter().chain(all_pairs());
        write_csv(&city.folder, "pairs.csv", queries.map(Vec::from));
        city
    }

    fn connect(&self) -> Conn {
        Conn::new(Opts::from_url(&self.url).unwrap()).unwrap()
    }

    #[track_caller]
    fn run(&mut self, statements: &str) {
        statements.split(';').for_each(|it| self.connection.query_drop(it).unwrap());
    }

    #[track_caller]
    fn value<T: FromValue>(&mut self, query: &str) -> T {
        self.connection.exec_first(query, ()).unwrap().unwrap()
    }

    fn error(&mut self, statement: &str) -> String {
        self.connection.query_drop(statement).unwrap_err().to_string()
    }

    /// Pipes `ferrowarp sql` into the server's own client.
    fn install(&self, flags: &[&str]) {
        let script = self.folder.command(BINARY, "sql").args(flags).output().unwrap().stdout;
        let arguments = format!("--no-defaults --user=root --socket={} {}", socket(), self.name);
        let mut client =
            self.folder.command("mysql", &arguments).stdin(Stdio::piped()).spawn().unwrap();
        client.stdin.take().unwrap().write_all(&script).unwrap();
        assert!(client.wait().unwrap().success());
    }

    fn routes_from_the_file(&self) -> Value {
        self.folder.json("route roads.csv --queries pairs.csv --print-paths")
    }

    fn astar(&mut self, procedure: &str, [from, to]: &[String; 2]) -> [Value; 2] {
        self.connection
            .exec_drop(format!("CALL {procedure}(?, ?, @cost, @path)"), (from, to))
            .unwrap();
        [self.value::<Option<f64>>("SELECT @cost").into(), parsed(self.value("SELECT @path"))]
    }
}

fn parsed(json: Option<String>) -> Value {
    json.map_or(Value::Null, |it| serde_json::from_str(&it).unwrap())
}

fn untimed(mut json: Value) -> Value {
    json["seconds"].take();
    json
}

#[test]
#[ignore = "needs a server"]
fn the_client_reads_a_table_as_it_would_a_file() {
    let mut city = City::new("client");
    city.run("CREATE VIEW `it's``:a?` AS SELECT `from` AS `a``b`, `to` AS target, cost AS `?` FROM roads ORDER BY id LIMIT 999");
    for job in [
        "path NETWORK --from ä --to total",
        "route NETWORK --queries pairs.csv --print-paths",
        "matrix NETWORK --undirected",
    ] {
        let on = |network: &str| untimed(city.folder.json(&job.replace("NETWORK", network)));
        assert_eq!(on(&format!("{} --table roads", city.url)), on("roads.csv"));
        assert_eq!(
            on(&format!("{} --table it's`:a? --columns from=a`b,cost=?", city.url)),
            on("roads.csv")
        );
    }

    let path = |flags: &str| format!("path {} --from a {flags}", city.url);
    let (roads, missing, unnamed) =
        (path("--table roads"), path("--table roads`;--"), path("--table places"));
    city.folder.refuses(&missing, "doesn't exist");
    city.folder.refuses(&unnamed, "the columns are \"id\", \"x\", \"y\"");
    city.run("INSERT INTO roads VALUES (NULL, 'p', 'q', NULL, NULL)");
    city.folder.refuses(&roads, "in the row (\"p\", \"q\", \"\"), \"\" in column \"cost\"");
    city.run("UPDATE roads SET `from` = NULL, `to` = NULL WHERE cost IS NULL");
    city.folder.refuses(&roads, "names no node");
}

#[test]
#[ignore = "needs a server"]
fn the_password_comes_from_the_url_or_the_environment() {
    let mut city = City::new("login");
    city.run("DROP USER IF EXISTS ann@localhost; CREATE USER ann@localhost IDENTIFIED BY 's3cr@t/'; GRANT SELECT ON login.* TO ann@localhost");
    let as_user = |user: &str, password: &str, flags: &str| {
        let job = format!(
            "route {} --table roads --queries pairs.csv {flags}",
            city.url.replacen("root", user, 1)
        );
        city.folder.command(BINARY, &job).env("MYSQL_PWD", password).output().unwrap()
    };
    for (user, password) in [("ann", "s3cr@t/"), ("ann:s3cr@t/", "other"), ("ann:s3cr%40t%2F", "")]
    {
        assert!(as_user(user, password, "").status.success(), "{user}");
    }
    for refused in [
        as_user("ann:s3cr", "", ""),
        as_user("ann", "s3cr", ""),
        as_user("ann", "s3cr@t/", "--output-table t -o t.csv"),
    ] {
        assert_failed(&refused, 2, "denied");
        assert!(!String::from_utf8(refused.stderr).unwrap().contains("s3cr"));
    }
    assert!(!city.folder.path("t.csv").exists());
    city.connect().query_drop("GRANT CREATE, INSERT ON login.* TO ann@localhost").unwrap();
    assert!(as_user("ann", "s3cr@t/", "--output-table t").status.success());
}

#[test]
#[ignore = "needs a server"]
fn answers_replace_a_tables_rows_whole_or_not_at_all() {
    let mut city = City::new("answers");
    let want = city.routes_from_the_file();
    city.run("CREATE TABLE trips (id INT PRIMARY KEY, `from` TEXT, `to` TEXT, cost DATE, `:key?` BINARY(2))");
    let trips = (0..).zip(all_pairs()).map(|(id, [from, to])| (id, from, to));
    city.connection.exec_batch("INSERT INTO trips VALUES (?, ?, ?, NULL, 0xFF00)", trips).unwrap();
    let route = format!(
        "route {} --table roads --queries-table trips --print-paths --output-table",
        city.url
    );
    for _ in 0..2 {
        assert_eq!(city.folder.json(&format!("{route} found"))["costs"], want["costs"]);
        let query = "SELECT cost_2, path FROM found WHERE id = query - 1 AND cost IS NULL AND `:key?` = 0xFF00 ORDER BY id";
        let rows: Vec<(Option<f64>, Option<String>)> = city.connection.exec(query, ()).unwrap();
        let (costs, paths): (Vec<_>, Vec<_>) =
            rows.into_iter().map(|(cost, path)| (cost, parsed(path))).unzip();
        assert_eq!([json!(costs), json!(paths)], [want["costs"].clone(), want["paths"].clone()]);
    }

    // The last row fails, long after the first have gone in.
    city.run(&format!(
        "DELETE FROM found WHERE query > 5; ALTER TABLE found ADD CHECK (query < {})",
        NODES * NODES
    ));
    let output = city.folder.command(BINARY, &format!("{route} found")).output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    assert_eq!(city.value::<u32>("SELECT COUNT(*) FROM found"), 5);

    city.run("CREATE TABLE loose LIKE found; ALTER TABLE loose ENGINE = MyISAM");
    city.folder.refuses(&format!("{route} loose"), "no transactions");
    city.folder.refuses(&format!("{route} places"), "no column \"query\"");
    city.run("CREATE TABLE wide LIKE found; ALTER TABLE wide ADD note TEXT");
    city.folder.refuses(&format!("{route} wide"), "\"note\" would be lost");
    city.run("CREATE TABLE coarse LIKE found; ALTER TABLE coarse MODIFY cost_2 INT");
    city.folder.refuses(&format!("{route} coarse"), "\"cost_2\" is no DOUBLE");

    city.folder
        .write("odd.csv", format!("from,to,,Note,note\nä,=1+1,1,'=2,{}\n", "x".repeat(70_000)));
    let from_files =
        format!("route roads.csv --queries odd.csv --database {} --output-table odd", city.url);
    city.folder.refuses(&from_files, "too long");
    assert!(city.error("SELECT * FROM odd").contains("doesn't exist"));
    city.folder.write("odd.csv", "from,to,,Note,note\nä,=1+1,1,'=2,😀\n");
    city.folder.json(&from_files);
    assert_eq!(
        city.value::<String>("SELECT CONCAT(`from`, `to`, _3, Note, note_5) FROM odd"),
        "ä=1+11=2😀"
    );
}

#[test]
#[ignore = "needs a server"]
fn the_functions_give_the_routers_answers_until_a_reload_or_a_drop() {
    let mut city = City::new("functions");
    let (want, load) = (
        city.routes_from_the_file(),
        "SELECT ferrowarp_load('city', `from`, `to`, cost) FROM roads",
    );
    assert_eq!(city.value::<usize>(&format!("{load} FORCE INDEX (PRIMARY)")), 3 * NODES);
    for (index, [from, to]) in all_pairs().iter().enumerate() {
        let query = "SELECT ferrowarp_cost('city', ?, ?), ferrowarp_path('city', ?, ?)";
        let (cost, path): (Option<f64>, _) =
            city.connection.exec_first(query, (from, to, from, to)).unwrap().unwrap();
        assert_eq!([&cost.into(), &parsed(path)], [&want["costs"][index], &want["paths"][index]]);
    }

    let cost = "SELECT ferrowarp_cost('city', 20, 21)";
    let before: f64 = city.value(cost);
    city.run("INSERT INTO roads VALUES (NULL, 20, 21, -0.25, NULL), (NULL, 'p', 'q', NULL, NULL)");
    assert_eq!(city.value::<Option<usize>>(load), None);
    assert_eq!(city.value::<f64>(cost), before);
    let status = parsed(city.value("SELECT ferrowarp_status()"));
    assert!(
        status["city"]["arcs"] == 3 * NODES
            && status["city"]["error"].as_str().unwrap().contains("(\"p\", \"q\", \"\")")
    );
    city.run(&format!("{load} WHERE cost IS NOT NULL"));
    assert_eq!(city.value::<f64>(cost), -0.25);
    assert_eq!(city.value::<usize>(&format!("{load} WHERE id < 0")), 0);
    assert_eq!(city.value::<Option<f64>>(cost), None);

    assert_eq!([0; 2].map(|_| city.value::<u8>("SELECT ferrowarp_drop('city')")), [1, 0]);
    assert!(city.error(cost).contains("no router is called"));
}

#[test]
#[ignore = "needs a server"]
fn bad_arguments_are_an_error_or_null_and_spoil_no_other_row() {
    let mut city = City::new("arguments");
    city.run("SELECT ferrowarp_load(CONCAT('part', id % 2), id, id + 2, 1.5) FROM roads GROUP BY CONCAT('part', id % 2)");
    assert_eq!(city.value::<f64>("SELECT ferrowarp_cost('part1', 1, 71)"), 52.5);
    for call in ["cost('part1', 1)", "path()", "load('a', 1, 2)", "drop()", "status(1)"] {
        assert!(
            city.error(&format!("SELECT ferrowarp_{call}")).contains("its arguments are"),
            "{call}"
        );
    }
    for call in [
        "cost(NULL, 1, 3)",
        "cost('part1', 1, NULL)",
        "path('part1', 1, 2)",
        "path('part1', 0xFF, '')",
        "drop(NULL)",
        "load(NULL, 1, 2, 3)",
        "load('bad', 1, 2, 'abc')",
        "load('bad', 1, 2, 1e308)",
        "load(id, 1, 2, 3) FROM roads",
    ] {
        assert_eq!(
            city.value::<Option<String>>(&format!("SELECT ferrowarp_{call}")),
            None,
            "{call}"
        );
    }
    assert_eq!(
        city.value::<u8>(
            "SELECT COUNT(ferrowarp_cost(IF(id = 1, 'none', 'part1'), 1, id)) FROM roads"
        ),
        35
    );

    // A path longer than the server's own buffer, a label over 2⁶³, and a negative cycle.
    city.run("SELECT ferrowarp_load('long', REPEAT('x', 99 * id), REPEAT('x', 99 * id + 99), 1) FROM roads");
    let path =
        parsed(city.value("SELECT ferrowarp_path('long', REPEAT('x', 99), REPEAT('x', 990))"));
    assert_eq!(path, json!(Vec::from_iter((1..=10).map(|it| "x".repeat(99 * it)))));
    city.run("SELECT ferrowarp_load('loop', ~0, id, 1) FROM roads");
    assert_eq!(city.value::<f64>("SELECT ferrowarp_cost('loop', '18446744073709551615', 2)"), 1.0);
    city.run("SELECT ferrowarp_load('loop', 1, id, -1) FROM roads");
    assert_eq!(city.value::<Option<f64>>("SELECT ferrowarp_cost('loop', 1, 2)"), None);
}

#[test]
#[ignore = "needs a server"]
fn each_statement_sees_one_copy_while_other_connections_reload() {
    let city = City::new("crowd");
    let load = |connection: &mut Conn, cost: u32| {
        connection
            .exec_drop("SELECT ferrowarp_load('crowd', id, id + 1, ?) FROM roads", (cost,))
            .unwrap();
    };
    load(&mut city.connect(), 1);
    std::thread::scope(|scope| {
        for (number, mut connection) in (1..=16).map(|number| (number, city.connect())) {
            scope.spawn(move || {
                for _ in 0..40 {
                    load(&mut connection, number);
                    let each: Vec<f64> = connection
                        .exec("SELECT ferrowarp_cost('crowd', 1, id + 1) / id FROM roads", ())
                        .unwrap();
                    assert!((1.0..=16.0).contains(&each[0]) && each == [each[0]; 3 * NODES]);
                }
            });
        }
    });
}

#[test]
#[ignore = "needs a server"]
fn the_procedure_gives_the_routers_costs_from_the_live_table() {
    let mut city = City::new("procedures");
    let want = city.routes_from_the_file();
    city.run("CREATE VIEW `{x}$$'``` AS SELECT `from` AS this_node, `to`, cost FROM roads");
    city.install(&["--table", "roads"]);
    city.install(&[
        "--table",
        "{x}$$'`",
        "--nodes-table",
        "places",
        "--columns",
        "from=this_node",
        "--procedure",
        "aimed",
    ]);
    for (index, query) in all_pairs().iter().enumerate().step_by(5) {
        for procedure in ["ferrowarp_astar", "aimed"] {
            let [cost, path] = city.astar(procedure, query);
            assert_eq!(cost, want["costs"][index], "{query:?}");
            let step =
                "SELECT MIN(cost) + 0e0 FROM roads WHERE BINARY `from` = ? AND BINARY `to` = ?";
            let nodes: Vec<String> = serde_json::from_value(path).unwrap_or_default();
            let arcs = nodes.windows(2).map(|it| {
                city.connection.exec_first::<f64, _, _>(step, (&it[0], &it[1])).unwrap().unwrap()
            });
            assert_eq!(
                json!((!nodes.is_empty()).then(|| arcs.fold(0.0, |sum, it| sum + it))),
                cost
            );
            assert!(nodes.is_empty() || [&nodes[0], &nodes[nodes.len() - 1]] == query.each_ref());
        }
    }

    // A short cut through a node with no place, and a writer that holds the rows.
    city.run("INSERT INTO roads VALUES (NULL, 10, 'new', 0, NULL), (NULL, 'new', 23, 0.5, NULL)");
    let mut writer = city.connect();
    ["BEGIN", "UPDATE roads SET cost = 99"].iter().for_each(|it| writer.query_drop(it).unwrap());
    assert_eq!(city.astar("aimed", &[10, 23].map(label)), [json!(0.5), json!(["10", "new", "23"])]);
    writer.query_drop("ROLLBACK").unwrap();

    for arguments in ["10, 'nowhere'", "NULL, 10"] {
        assert!(city.error(&format!("CALL aimed({arguments}, @cost, @path)")).contains("no node"));
    }
    city.run("UPDATE roads SET cost = -1 WHERE id = 1");
    assert!(city.error("CALL aimed(10, 23, @cost, @path)").contains("negative cost"));
}

#[test]
#[ignore = "needs a server"]
fn no_way_merges_labels_that_are_nearly_the_same() {
    let mut city = City::new("twins");
    for (kind, [first, second]) in [
        ("BIGINT", ["9007199254740993", "9007199254740992"]),
        ("BIGINT UNSIGNED", ["18446744073709551615", "18446744073709551614"]),
        ("VARCHAR(9)", ["' a'", "'a'"]),
        ("VARCHAR(9)", ["'a\\t'", "'a'"]),
        ("VARBINARY(4)", ["0x0A414109", "0x0A41410A"]),
    ] {
        city.run(&format!(
            "DROP TABLE IF EXISTS arcs; CREATE TABLE arcs (`from` {kind}, `to` {kind}, cost INT, KEY (`from`));
             INSERT INTO arcs VALUES (1, {first}, 1), ({first}, 2, 4), ({second}, 2, 1), (1, 2, 9);
             SELECT ferrowarp_load('twins', `from`, `to`, cost) FROM arcs"
        ));
        city.install(&[]);
        assert_eq!(city.astar("ferrowarp_astar", &["1".into(), "2".into()])[0], 5.0, "{first}");
        assert_eq!(city.value::<f64>("SELECT ferrowarp_cost('twins', 1, 2)"), 5.0, "{first}");
        city.run("CREATE OR REPLACE VIEW trips AS SELECT `from`, `to` FROM arcs WHERE cost = 9");
        let route = format!("route {} --table arcs --queries-table trips", city.url);
        assert_eq!(city.folder.json(&route)["costs"][0], 5.0, "{first}");
    }
}

#[test]
#[ignore = "needs a server"]
fn the_study_times_all_three_and_leaves_nothing_behind() {
    let mut city = City::new("study");
    let study = city
        .folder
        .json(&format!("experiment route-database --quick --database {} -o out", city.url));
    assert!((0..4).all(|row| study["rows"][row]["query_seconds"].as_f64().unwrap() > 0.0));
    city.folder.assert_drawn_in_color("out/route-database.png");
    assert_eq!(city.connection.query::<String, _>("SHOW TABLES").unwrap(), ["places", "roads"]);
    assert!(!city.value::<String>("SELECT ferrowarp_status()").contains("study"));
}

#[test]
#[cfg(feature = "mpi")]
#[ignore = "needs a server and mpirun"]
fn several_ranks_share_one_reading_of_the_tables() {
    let mut city = City::new("ranks");
    city.run("CREATE VIEW trips AS SELECT `to` AS `from`, `from` AS `to` FROM roads ORDER BY RAND() LIMIT 50");
    let job =
        format!("route '{}' --table roads --queries-table trips --output-table found", city.url);
    assert!(
        crate::cluster::mpirun::launch(&city.folder, 3, ":", &job)
            .output()
            .unwrap()
            .status
            .success()
    );
    city.run("SELECT ferrowarp_load('ranks', `from`, `to`, cost) FROM roads");
    assert_eq!(
        city.value::<u32>(
            "SELECT COUNT(*) FROM found WHERE cost <=> ferrowarp_cost('ranks', `from`, `to`)"
        ),
        50
    );
}
