//! Development tasks, run as `cargo xtask`.

mod assemble;
mod compile;
mod dist;
mod licenses;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage:
  cargo xtask ptx          compile the kernels into gpu-kernels/ptx/ (needs rust-src)
  cargo xtask ptx --check  fail if that PTX is stale, or assembles badly (needs ptxas too)
  cargo xtask dist         pack the program, its manuals and its licences into target/dist/";

/// The modules that kernels may declare, each with the oldest cards that it runs on.
/// `ferrowarp_kernels::MODULES` embeds the same list.
const MODULES: [(&str, &str); 17] = [
    ("common", "sm_75"),
    ("convoys", "sm_75"),
    ("flow", "sm_75"),
    ("generate", "sm_75"),
    ("gmdh", "sm_75"),
    ("idw", "sm_75"),
    ("kriging", "sm_75"),
    ("kriging_sm90", "sm_90"),
    ("lava", "sm_75"),
    ("lava_fv2", "sm_75"),
    ("lava_plain", "sm_75"),
    ("min_plus", "sm_75"),
    ("paths", "sm_75"),
    ("power", "sm_75"),
    ("routes", "sm_75"),
    ("variogram", "sm_75"),
    ("ybus", "sm_75"),
];

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no workspace root")?;
    match args.join(" ").as_str() {
        "ptx" => ptx(root, false),
        "ptx --check" => ptx(root, true),
        "dist" => dist::pack(root),
        _ => bail!(USAGE),
    }
}

fn ptx(root: &Path, check: bool) -> Result<()> {
    for (module, architecture) in MODULES {
        let path = root.join(format!("gpu-kernels/ptx/{module}.ptx"));
        let fresh = compile::module(root, module, architecture)?;
        let is_current = fs::read_to_string(&path).is_ok_and(|committed| committed == fresh);
        if check {
            ensure!(is_current, "{} is stale: run `cargo xtask ptx`", path.display());
            assemble::check(&path, &fresh, architecture, &root.join("target/ptx.cubin"))?;
        } else if !is_current {
            fs::write(&path, fresh)?;
            println!("wrote {}", path.display());
        }
    }
    Ok(())
}
