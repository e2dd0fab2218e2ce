//! The docs' own commands, and their links.

use std::path::Path;

use super::*;

/// The commands of each `sh` block, without their comments.
pub fn shell_blocks(page: &str) -> Vec<Vec<String>> {
    let commands = |block: &str| {
        let lines = block.split_once("```").unwrap().0.replace("\\\n", " ");
        let lines = lines.lines().map(|it| it.split(" #").next().unwrap().trim());
        lines.filter(|it| !it.is_empty() && !it.starts_with('#')).map(String::from).collect()
    };
    page.split("```sh\n").skip(1).map(commands).collect()
}

/// The lines of each `text` block that comes straight after another block.
fn shown_output(page: &str) -> impl Iterator<Item = &str> {
    let blocks = page.split("```\n\n```text\n").skip(1);
    blocks.flat_map(|it| it.split_once("```").unwrap().0.lines()).filter(|it| *it != "...")
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(in_repository("docs")).unwrap().map(|it| it.unwrap().path());
    let others = ["README.md", "CONTRIBUTING.md", "data/README.md", "tests/stored/README.md"];
    let is_page = |it: &PathBuf| it.extension().is_some_and(|it| it == "md");
    docs.filter(is_page).chain(others.map(in_repository)).collect()
}

/// A command with one of these needs a server, a GPU, outside data or minutes. It is only parsed.
const NOT_HERE: [&str; 4] = ["mysql://", "--device gpu", "DATA", "experiment all"];

#[test]
#[cfg(unix)]
fn every_command_runs_and_prints_what_is_shown() {
    let mut run = 0;
    for page in pages() {
        let (folder, text) =
            (Folder::new().with_copy("data", "data"), fs::read_to_string(&page).unwrap());
        // jobs.rs runs that section, and checks its answers too.
        let sections = text.split("\n## ").filter(|it| !it.starts_with("A whole job"));
        let mut printed = String::new();
        for command in sections.flat_map(shell_blocks).flatten() {
            let Some(arguments) = command.strip_prefix("ferrowarp ") else { continue };
            let arguments = arguments.split(" | ").next().unwrap();
            let is_here = !NOT_HERE.iter().any(|it| arguments.contains(it));
            let output = folder
                .run_after("true", &format!("{arguments} {}", if is_here { "" } else { "--help" }));
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{}: {command}: {message}", page.display());
            run += usize::from(is_here);
            printed += &String::from_utf8_lossy(&output.stdout);
        }
        for line in shown_output(&text) {
            assert!(printed.lines().any(|it| it == line), "{}: {line}", page.display());
        }
    }
    assert!(run > 30, "{run}");
}

/// What GitHub makes of a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    words.chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

#[test]
fn every_link_leads_somewhere() {
    let mut links = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).map(|it| it.split(')').next().unwrap());
        for target in targets.filter(|it| !it.contains("://")) {
            let (file, section) = target.split_once('#').unwrap_or((target, ""));
            let file =
                if file.is_empty() { page.clone() } else { page.with_file_name(Path::new(file)) };
            let has_section = || {
                let text = fs::read_to_string(&file).unwrap();
                text.lines().any(|it| it.starts_with('#') && anchor(it) == section)
            };
            assert!(
                file.exists() && (section.is_empty() || has_section()),
                "{}: {target}",
                page.display()
            );
            links += 1;
        }
    }
    assert!(links > 100, "{links}");
}
