//! A machine that fails, and a user who gives up.
#![cfg(unix)]

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::*;

#[test]
fn a_full_disk_leaves_the_old_file() {
    let folder = Folder::new();
    for name in ["map.tif", "map.asc", "map.png"] {
        folder.write(name, "old");
        let before = folder.names();
        let output =
            folder.run_after("ulimit -f 16", &format!("idw square.csv --size 300x300 -o {name}"));
        assert_failed(&output, 1, &format!("cannot write {name}"));
        assert_eq!((folder.read(name), folder.names()), ("old".into(), before));
    }
}

#[test]
fn a_full_disk_leaves_the_old_file_of_every_writer() {
    let folder =
        Folder::new().with_data(&["valley.m", "canals.csv", "bricks.csv", "town.graphml.gz"]);
    for (job, name) in [
        ("generate --nodes 9 -o", "a.gr"),
        ("generate --nodes 9 -o", "a.csv.gz"),
        ("path town.graphml.gz --from 247 -o", "a.geojson"),
        ("matrix canals.csv -o", "a.npy"),
        ("flow canals.csv --from Reservoir --to Orchard -o", "a.csv"),
        ("powerflow valley.m -o", "a.m"),
        ("contingency valley.m --voltages", "a.csv"),
        ("ybus valley.m -o", "a.mtx"),
        ("gmdh bricks.csv --target strength_mpa -o", "a.json"),
        ("variogram square.csv --cutoff 20 --plot", "a.png"),
    ] {
        folder.write(name, "old");
        let before = folder.names();
        let output = folder.run_after("ulimit -f 0", &format!("{job} {name}"));
        assert_failed(&output, 1, &format!("cannot write {name}"));
        assert_eq!((folder.read(name), folder.names()), ("old".into(), before));
    }
}

#[test]
fn a_read_only_folder_is_found_before_the_work() {
    const NOBODY: u32 = 65_534;
    let folder = Folder::new();
    folder.write("map.asc", "old");
    let allow =
        |name, mode| fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    // The folder does not stop root. Another user may not reach the build, so it gets a copy.
    let is_root = folder.path("map.asc").metadata().unwrap().uid() == 0;
    let job = "idw square.csv --size 300000x300000 -o map.asc";
    let mut command = folder.command(BINARY, job);
    if is_root {
        folder.stdout_of("cp", &format!("{BINARY} copy"));
        command = folder.command("./copy", job);
        command.uid(NOBODY);
    }
    allow("", 0o555);
    let output = command.output().unwrap();
    allow("", 0o700);
    assert_failed(&output, 2, "cannot write map.asc: permission denied");
    assert_eq!(folder.read("map.asc"), "old");
}

/// Sends a signal to a job once its draft has so many bytes, and checks that the old file stays.
fn interrupt(job: &str, bytes: u64, signal: &str) -> (Output, Vec<String>) {
    let folder = Folder::new();
    folder.write("map.asc", "old");
    let mut endless = folder.command(BINARY, &format!("idw {job} -o map.asc"));
    endless.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = endless.spawn().unwrap();
    let _open_input = child.stdin.take();
    let drafts = || Vec::from_iter(folder.names().into_iter().filter(|it| it.ends_with(".part")));
    // A draft appears after the handlers are in place.
    while !drafts().iter().any(|it| folder.path(it).metadata().unwrap().len() >= bytes) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    let kill = format!("kill -{signal} {}", child.id());
    assert!(folder.command("sh", "-c").arg(kill).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(folder.read("map.asc"), "old");
    (output, drafts())
}

const LONG_WRITE: &str = "square.csv --size 3000x3000";

#[test]
fn ctrl_c_or_a_kill_leaves_the_old_file_and_no_draft() {
    for (job, bytes, signal) in
        [(LONG_WRITE, 1, "INT"), (LONG_WRITE, 1, "TERM"), ("- --size 2x2", 0, "INT")]
    {
        let (output, drafts) = interrupt(job, bytes, signal);
        assert_failed(&output, 1, "cancelled");
        assert_eq!(drafts.len(), 0);
    }
}

#[test]
fn a_kill_that_cannot_be_caught_leaves_the_old_file() {
    let (output, drafts) = interrupt(LONG_WRITE, 1, "KILL");
    assert_eq!((output.status.code(), drafts.len()), (None, 1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error() {
    let output = Folder::new().run_after("true", "idw square.csv --size 2x2 >/dev/full");
    assert_failed(&output, 1, "cannot write to standard output");
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = Folder::new();
    for form in ["", "--json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command =
            folder.command(BINARY, &format!("idw square.csv --size 99x99 --print-grid {form}"));
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}
