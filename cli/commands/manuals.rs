//! `ferrowarp completions` and `ferrowarp man`, both from the source of `--help`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::outputs::{self, Files};
use crate::report::{Report, count};

#[derive(Args)]
pub struct CompletionsFlags {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(Args)]
pub struct ManFlags {
    /// The folder for ferrowarp.1, and for a page of each command
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn completions(flags: &CompletionsFlags) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut Cli::command(), "ferrowarp", &mut script);
    let (mut report, script) = (Report::new(), String::from_utf8(script)?);
    report.set("script", &*script);
    report.say(script);
    Ok(report)
}

pub fn man(ManFlags { output: folder }: &ManFlags) -> Result<Report> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    outputs::make_folder(folder)?;
    let commands = [&program].into_iter().chain(program.get_subcommands());
    let pages: Vec<String> = commands.map(|it| write_page(it, folder)).collect::<Result<_>>()?;
    let mut report = Report::new();
    report.say(format!("Wrote {} in {}", count(pages.len(), "page"), folder.display()));
    report.set("files", pages);
    Ok(report)
}

fn write_page(command: &clap::Command, folder: &Path) -> Result<String> {
    let source = concat!("ferrowarp ", env!("CARGO_PKG_VERSION"));
    let (page, mut text) = (clap_mangen::Man::new(command.clone()).source(source), Vec::new());
    page.render(&mut text)?;
    let text = String::from_utf8(text)?.replace(".SH EXTRA", ".SH EXAMPLES");
    let name = page.get_filename();
    Files::reading([])?.output_of_any_name(&folder.join(&name))?.commit_bytes(text.as_bytes())?;
    Ok(name)
}
