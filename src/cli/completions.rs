//! `tf2kcc completions` and `tf2kcc man`, both made from the commands' own definitions.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Command, CommandFactory};
use tf2kcc_core::files;

use super::console::Console;
use super::{Cli, Status};

const EXAMPLES: &str = "\
Examples:
  source <(tf2kcc completions bash)
  tf2kcc completions zsh > ~/.zfunc/_tf2kcc
  tf2kcc completions fish > ~/.config/fish/completions/tf2kcc.fish";

const MAN_EXAMPLES: &str = "\
Examples:
  tf2kcc man | man -l -
  tf2kcc man --out ~/.local/share/man/man1";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct ManArgs {
    /// Write it to this folder instead, with a page for each command
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &CompletionsArgs, console: Console) -> Result<Status> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "tf2kcc", &mut script);
    console.print_raw(script)?;
    Ok(Status::Fine)
}

pub fn man(args: &ManArgs, console: Console) -> Result<Status> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let Some(folder) = &args.out else {
        console.print_raw(page(&top)?.1)?;
        return Ok(Status::Fine);
    };
    for command in [&top].into_iter().chain(top.get_subcommands()) {
        let (name, text) = page(command)?;
        files::write(&folder.join(name), text)?;
    }
    console.message(format_args!("Wrote the man pages to {}.", folder.display()));
    Ok(Status::Fine)
}

/// Its file's name, and its text.
fn page(command: &Command) -> Result<(String, String)> {
    let man = clap_mangen::Man::new(command.clone());
    let mut text = Vec::new();
    man.render(&mut text)?;
    // The library would run the examples together as one paragraph.
    let text = String::from_utf8(text)?.replace(".SH EXTRA\nExamples:\n", ".SH EXAMPLES\n.nf\n");
    Ok((man.get_filename(), text))
}
