//! The notices that the program's dependencies ask to have shipped with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::dist::{cargo, output_of};

/// How the name of such a file starts, in capitals.
const NOTICES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

/// A list of the crates, and then each of their texts once.
pub fn of_dependencies(root: &Path, metadata: &Value) -> Result<String> {
    let arguments = ["tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"];
    let tree = output_of(cargo(root).args(arguments))?;
    let linked = BTreeSet::from_iter(tree.lines().map(|it| it.trim_end_matches(" (*)")));

    let (mut list, mut users) = (String::new(), BTreeMap::<String, Vec<String>>::new());
    for package in metadata["packages"].as_array().context("no packages")? {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        // The tree adds a path to our own crates, so those are not found.
        if !linked.contains(&*name) {
            continue;
        }
        // Some crates ship no notice, and then this is their only credit.
        let authors = package["authors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let sources = Vec::from_iter(authors.chain([field("repository")])).join(", ");
        list += &format!("{name}: {}. {sources}\n", field("license"));
        let folder = Path::new(field("manifest_path")).parent().context("no folder")?;
        for text in notices_in(folder)? {
            users.entry(text).or_default().push(name.clone());
        }
    }
    let rule = "=".repeat(80);
    let texts = users
        .iter()
        .map(|(text, names)| format!("\n{rule}\n{}\n{rule}\n{text}\n", names.join(", ")));
    Ok(format!("ferrowarp contains these crates.\n\n{list}{}", String::from_iter(texts)))
}

fn notices_in(folder: &Path) -> Result<BTreeSet<String>> {
    let mut texts = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let (path, name) =
            entry.map(|it| (it.path(), it.file_name().to_string_lossy().to_uppercase()))?;
        if path.is_file() && NOTICES.iter().any(|it| name.starts_with(it)) {
            texts.insert(String::from_utf8_lossy(&fs::read(path)?).trim().to_owned());
        }
    }
    Ok(texts)
}
