//! A GPU that fails, played by the library in `mock.rs`.
#![cfg(target_os = "linux")]

use std::fs::File;

use super::*;

#[test]
fn each_fault_is_a_clear_error_or_under_auto_a_cpu_run_that_says_so() {
    let folder = Folder::new();
    folder.write("mock.rs", include_str!("mock.rs"));
    let rustc = PathBuf::from(env!("CARGO")).with_file_name("rustc");
    folder.stdout_of(
        rustc.to_str().unwrap(),
        "--edition 2024 --crate-type cdylib -o libcuda.so.1 mock.rs",
    );
    let rows = (0..20).map(|it| format!("{},{},{it}\n", it % 5, it / 5));
    folder.write("few.csv", format!("x,y,v\n{}", String::from_iter(rows)));

    // `auto` expects this to take one thread for longer than a GPU takes to start.
    let job = "--neighbors 8 --size 900x900 --threads 1 --json";
    let run = |fault: &str, input: &str| {
        let mut command = folder.command(BINARY, &format!("idw {input} {job}"));
        command.env("LD_LIBRARY_PATH", folder.path("")).env("MOCK_FAULT", fault);
        command.stdin(File::open(folder.path("few.csv")).unwrap()).output().unwrap()
    };
    let on_cpu: Value = serde_json::from_slice(&run("", "few.csv --device cpu").stdout).unwrap();
    for (fault, words) in [
        ("no card", "(CUDA error 100)"),
        ("old driver", "the NVIDIA driver is too old"),
        ("old card", "older than compute capability 7.5"),
        ("new ptx", "failed to load our kernels: the mock failed (CUDA error 222)"),
        ("full", "too little memory"),
        ("brimful", "too little memory: 0 MiB are free, and the GPU failed to make a stream"),
        ("launch", "failed to launch a kernel"),
        ("kernel", "failed to finish its work: the mock failed (CUDA error 719)"),
    ] {
        assert_failed(&run(fault, "few.csv --device gpu -o map.png"), 1, words);
        assert_eq!(folder.names(), ["few.csv", "libcuda.so.1", "mock.rs", "square.csv"]);
        let auto: Value = serde_json::from_slice(&run(fault, "few.csv").stdout).unwrap();
        assert_eq!((&auto["device"], &auto["mean"]), (&on_cpu["device"], &on_cpu["mean"]));
        assert!(auto["device_note"].as_str().unwrap().contains(words), "{fault}: {auto}");
    }
    assert_failed(&run("kernel", "-"), 1, "run it again with --device cpu");
}
