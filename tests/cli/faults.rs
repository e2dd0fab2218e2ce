//! A machine that fails, and a user who gives up.
#![cfg(unix)]

use std::process::Stdio;

use super::*;

#[test]
fn a_full_disk_leaves_the_old_file() {
    let folder = Folder::new();
    for name in ["map.tif", "map.asc", "map.png"] {
        folder.write(name, "old");
        let before = folder.names();
        let output = folder.run_after(
            "trap '' XFSZ; ulimit -f 16",
            &format!("idw square.csv --size 300x300 -o {name}"),
        );
        assert_failed(&output, 1, &format!("cannot write {name}"));
        assert_eq!((folder.read(name), folder.names()), ("old".into(), before));
    }
}

#[test]
fn ctrl_c_leaves_the_old_file() {
    // One job never ends its sums, and the other never ends its reading.
    for job in ["square.csv --size 300000x300000", "/dev/stdin --size 2x2"] {
        let folder = Folder::new();
        folder.write("map.png", "old");
        let before = folder.names();
        let mut endless = folder.command(BINARY, &format!("idw {job} --plot map.png"));
        endless.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = endless.spawn().unwrap();
        let _open_input = child.stdin.take();
        // The draft of the output appears after the handler is in place.
        while folder.names() == before {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        let interrupt = format!("kill -INT {}", child.id());
        assert!(folder.command("sh", "-c").arg(interrupt).status().unwrap().success());
        assert_failed(&child.wait_with_output().unwrap(), 1, "cancelled");
        assert_eq!((folder.read("map.png"), folder.names()), ("old".into(), before));
    }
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
