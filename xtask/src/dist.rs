//! The archive of a release. Its folders are those of a prefix such as `~/.local`.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::licenses;

/// Each shell, and where under a prefix it looks for its script.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/ferrowarp"),
    ("fish", "share/fish/vendor_completions.d/ferrowarp.fish"),
    ("zsh", "share/zsh/site-functions/_ferrowarp"),
];
const DOCUMENTS: [&str; 7] = [
    "README.md",
    "CONTRIBUTING.md",
    "LICENSE-APACHE",
    "LICENSE-DEJAVU",
    "LICENSE-MIT",
    "data",
    "docs",
];

pub fn pack(root: &Path) -> Result<()> {
    output_of(cargo(root).args(["build", "--release", "--locked"]))?;
    let arguments = ["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"];
    let metadata: Value = serde_json::from_str(&output_of(cargo(root).args(arguments))?)?;
    let target = PathBuf::from(metadata["target_directory"].as_str().context("no target folder")?);
    let name = format!("ferrowarp-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (dist, program) = (target.join("dist"), format!("ferrowarp{EXE_SUFFIX}"));
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }

    let binary = folder.join("bin").join(&program);
    copy(&target.join("release").join(&program), &binary)?;
    for (shell, path) in COMPLETIONS {
        let script = output_of(Command::new(&binary).args(["completions", shell]))?;
        fs::write(with_parent(&folder.join(path))?, script)?;
    }
    output_of(Command::new(&binary).args(["man", "-o"]).arg(folder.join("share/man/man1")))?;
    let documents = folder.join("share/doc/ferrowarp");
    DOCUMENTS.iter().try_for_each(|it| copy(&root.join(it), &documents.join(it)))?;
    fs::write(documents.join("LICENSE-DEPENDENCIES"), licenses::of_dependencies(root, &metadata)?)?;

    let archive = format!("{name}.tar.gz");
    output_of(Command::new("tar").current_dir(&dist).args(["-czf", &archive, &name]))?;
    fs::remove_dir_all(folder)?;
    println!("{}", dist.join(archive).display());
    Ok(())
}

pub fn cargo(root: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root);
    command
}

pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

fn with_parent(path: &Path) -> Result<&Path> {
    fs::create_dir_all(path.parent().context("no parent folder")?)?;
    Ok(path)
}

/// A file, or a folder with all that is in it.
fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        fs::copy(from, with_parent(to)?)
            .with_context(|| format!("cannot copy {}", from.display()))?;
        return Ok(());
    }
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}
