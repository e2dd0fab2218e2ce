//! Checks on a module that need no GPU.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

/// The cards that the kernels are tuned on.
const TUNED_ON: &str = "sm_90";

/// Functions that may use local memory, each with its reason.
const MAY_USE_STACK: &[(&str, &str)] = &[
    ("solve_members", MORE_BLOCKS),
    ("solve_convoys", MORE_BLOCKS),
    ("solve_long_convoys", MORE_BLOCKS),
    ("solve_tiles", MORE_BLOCKS),
    ("search_sources_u32", MORE_BLOCKS),
    ("advance_sparse_f32", MORE_BLOCKS),
    ("advance_sparse_f64", MORE_BLOCKS),
    ("advance_leaps_f64", "its block of 576 threads has only 96 registers for each"),
    (
        "solve_sloping_tiles",
        "a cell's system with a trend needs a few more registers than there are",
    ),
    (
        "screen_few_bias",
        "a prefix of three needs a few more registers than there are, and a shorter one would make tasks far smaller",
    ),
];
const MORE_BLOCKS: &str = "it waits on memory, so more blocks gain more than a few spills cost";

/// Assembles a module into `cubin`, prints what each kernel uses, and fails on a missing function or
/// on local memory.
pub fn check(path: &Path, ptx: &str, oldest: &str, cubin: &Path) -> Result<()> {
    if let Some(line) = ptx.lines().find(|line| line.contains(".extern .func")) {
        bail!("{} calls a function that no driver has: {line}", path.display());
    }
    for architecture in BTreeSet::from([oldest, TUNED_ON]) {
        let output = Command::new("ptxas")
            .args(["--verbose", "--gpu-name", architecture, "--output-file"])
            .args([cubin, path])
            .output()
            .context("cannot run ptxas, which is in conda-forge's cuda-nvcc-tools")?;
        let report = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "ptxas refuses {}:\n{report}", path.display());
        for line in check_report(&report)? {
            println!("{architecture} {line}");
        }
    }
    Ok(())
}

/// A line on each kernel's registers, or an error for the first function that uses local memory.
fn check_report(report: &str) -> Result<Vec<String>> {
    const CLEAN: &str = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
    let mut usage = Vec::new();
    for section in report.split("Function properties for ").skip(1) {
        let mut lines = section.lines().map(str::trim);
        let (name, frame) =
            lines.next().zip(lines.next()).context("ptxas's report is cut short")?;
        let is_listed = MAY_USE_STACK.iter().any(|(listed, _)| *listed == name);
        ensure!(frame == CLEAN || is_listed, "{name} uses local memory: {frame}");
        if let Some((_, used)) = lines.find_map(|line| line.split_once(": Used ")) {
            usage.push(format!("{name}: {used}"));
        }
    }
    ensure!(!usage.is_empty(), "ptxas reports no kernel:\n{report}");
    Ok(usage)
}

#[cfg(test)]
mod tests {
    use super::check_report;

    fn report(stack: u32, spill: u32) -> String {
        format!(
            "ptxas info    : Function properties for sum\n    {stack} bytes stack frame, \
             {spill} bytes spill stores, 0 bytes spill loads\nptxas info    : Used 40 registers\n"
        )
    }

    #[test]
    fn local_memory_and_unknown_reports_fail() {
        assert_eq!(check_report(&report(0, 0)).unwrap(), ["sum: 40 registers"]);
        for bad in [report(80, 0), report(0, 8), "nothing".into()] {
            assert!(check_report(&bad).is_err(), "{bad}");
        }
    }
}
