//! From Rust to PTX, through rustc's own `nvptx64-nvidia-cuda` back end.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// PTX 7.8 reaches back to driver 520. Jump threading is off because it copies barriers and shuffles
/// into both arms of a branch.
const RUSTFLAGS: &str = "-Ctarget-feature=+ptx78 -Zunstable-options -Cpanic=immediate-abort \
    -Zmir-enable-passes=-JumpThreading";

/// What some kernels tell `ptxas`, for which Rust has no attributes. It takes all the registers that it
/// can use, and fewer let more threads share a multiprocessor. It also unrolls loops, which can make
/// code too long for the instruction cache.
const DIRECTIVES: &[(&str, &str)] = &[
    ("advance_leaps_f32", ".maxnreg 96"),
    ("advance_leaps_f64", ".maxnreg 96"),
    ("advance_pages_f32", ".maxnreg 96"),
    ("advance_pages_f64", ".maxnreg 128"),
    ("advance_sparse_f32", ".maxnreg 64"),
    ("advance_sparse_f64", ".maxnreg 72"),
    ("multiply_tiles_u32", ".maxnreg 128"),
    ("search_frontiers_u32", ".maxnreg 80"),
    ("search_sources_u32", ".maxnreg 80"),
    ("solve_convoys", ".maxnreg 128"),
    ("solve_long_convoys", ".maxnreg 128"),
    ("solve_members", ".maxnreg 64"),
    ("solve_sloping_tiles", KEEP_LOOPS),
    ("solve_tiles", ".maxnreg 168"),
    ("solve_tiles", KEEP_LOOPS),
];
const KEEP_LOOPS: &str = ".pragma \"nounroll\";";

/// The PTX of one module.
pub fn module(root: &Path, module: &str, architecture: &str) -> Result<String> {
    // A build that is up to date writes nothing, so the file has to stay with cargo's others.
    let target = root.join("target/ptx").join(architecture);
    let flags = format!("-Ctarget-cpu={architecture} {RUSTFLAGS}");
    let emitted = target.join(format!("{module}.s"));
    let status = Command::new(env!("CARGO"))
        .current_dir(root)
        // Allows `-Z` flags and the GPU target's features on the pinned stable compiler.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_TARGET_NVPTX64_NVIDIA_CUDA_RUSTFLAGS", flags)
        // Either of these would replace the flags above.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .args(["rustc", "--package", "ferrowarp-kernels", "--profile", "ptx", "-Zbuild-std=core"])
        .args(["--target", "nvptx64-nvidia-cuda", "--crate-type", "staticlib", "--target-dir"])
        .arg(&target)
        .args(["--", "-Dwarnings", "--cfg", &format!("ptx_module=\"{module}\"")])
        .arg(format!("--emit=asm={}", emitted.display()))
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "cannot compile `{module}`; is rust-src installed?");
    let ptx = fs::read_to_string(&emitted).with_context(|| emitted.display().to_string())?;
    Ok(DIRECTIVES.iter().fold(number_symbols(&ptx), add_directive))
}

fn add_directive(mut ptx: String, (kernel, directive): &(&str, &str)) -> String {
    let entry = ptx.find(&format!(".entry {kernel}("));
    if let Some(body) = entry.and_then(|start| Some(start + ptx[start..].find('{')?)) {
        ptx.insert_str(body, &format!("{directive}\n"));
    }
    ptx
}

/// Renames the compiler's symbols in order of appearance. Their hashes depend on where the
/// sources lie, and the same code has to give the same file on every machine.
fn number_symbols(ptx: &str) -> String {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    let mut numbers = HashMap::new();
    let mut result = String::new();
    for piece in ptx.split_inclusive(|c| !is_name(c)) {
        let (name, rest) = piece.split_at(piece.trim_end_matches(|c| !is_name(c)).len());
        if ["_ZN", "_R", "anon_", "alloc_"].iter().any(|prefix| name.starts_with(prefix)) {
            let next = numbers.len();
            result += &format!("symbol_{}{rest}", numbers.entry(name).or_insert(next));
        } else {
            result += piece;
        }
    }
    result
}

#[cfg(test)]
mod tests {
    #[test]
    fn hashes_go_and_entries_stay() {
        let ptx = ".entry idw(\ncall _ZN1a17h12E, (anon_$_9f_$_0);\ncall _ZN1a17h12E;";
        let want = ".entry idw(\ncall symbol_0, (symbol_1);\ncall symbol_0;";
        assert_eq!(super::number_symbols(ptx), want);
    }
}
