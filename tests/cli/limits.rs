//! Inputs that ask for more than there is, under a cap on memory.
#![cfg(target_os = "linux")]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

/// Each thread reserves address space, so their number is fixed too.
fn run_capped(folder: &Folder, job: &str) -> Output {
    folder.run_after("ulimit -v 2000000", &format!("{job} --threads 2"))
}

#[test]
fn what_cannot_fit_is_refused_before_memory_is_taken() {
    let folder = Folder::new().with_data(&["valley.m"]);
    let nested = |open: &str, close: &str| open.repeat(100_000) + &close.repeat(100_000);
    let plane = |side| format!("[plane]\nrows = {side}\ncols = {side}\ncell = 1\nslope = 0\n");
    folder.write("huge.gr", "p sp 4000000000 1\na 1 2 3\n");
    folder.write("large.gr", "p sp 100000000 1\na 1 2 3\n");
    folder.write(
        "huge.mtx",
        "%%MatrixMarket matrix coordinate real general\n4000000000 4000000000 0\n",
    );
    folder.write("huge.toml", plane(1_000_000));
    folder.write("large.toml", plane(20_000));
    folder.write("deep.m", format!("mpc.baseMVA = {};", nested("(", ")")));
    folder.write("deep.toml", format!("a = {}", nested("[", "]")));
    folder.write("deep.json", nested("[", "]"));
    for (job, words) in [
        ("path huge.gr --from 1", "line 1: 4000000000 nodes are over the limit"),
        ("path huge.mtx --from 1", "line 2: 4000000000 nodes are over the limit"),
        ("path large.gr --from 1", "GiB are free"),
        ("generate --nodes 1000000000", "GiB are free"),
        ("idw square.csv --size 1000000x1000000", "is too large"),
        ("lava huge.toml", "is too large"),
        ("lava large.toml", "GiB are free"),
        ("powerflow valley.m --monte-carlo 10000000000", "over the limit"),
        ("powerflow valley.m --monte-carlo 100000000", "GiB are free"),
        ("powerflow deep.m", "nested over the limit"),
        ("lava deep.toml", "recursion"),
        ("idw square.csv --size 2x2 --mask deep.json", "recursion"),
        ("idw /dev/zero --size 2x2", "GiB are free"),
    ] {
        assert_failed(&run_capped(&folder, job), 2, words);
    }
}

#[test]
fn a_gzip_that_unpacks_without_end_is_refused() {
    let (folder, mut packer) = (Folder::new(), GzEncoder::new(Vec::new(), Compression::best()));
    packer.write_all(&vec![b'0'; 1 << 20]).unwrap();
    folder.write("bomb.csv.gz", packer.finish().unwrap().repeat(20_000));
    let output = run_capped(&folder, "idw bomb.csv.gz --size 2x2");
    assert_failed(
        &output,
        2,
        "bomb.csv.gz: cannot unpack it: it is longer than the limit of 512 MiB",
    );
}

#[test]
fn memory_that_runs_out_unforeseen_is_an_error_that_leaves_no_draft() {
    let folder = Folder::new();
    // Each of these short rows takes far more memory than text.
    folder.write("many.csv", format!("load_scale\n{}", "1\n".repeat(3_000_000)));
    let folder = folder.with_data(&["valley.m"]);
    let before = folder.names();
    let job = "powerflow valley.m --scenarios many.csv --threads 1 -o out.csv";
    assert_failed(&folder.run_after("ulimit -d 100000", job), 1, "out of memory");
    assert_eq!(folder.names(), before);
}
