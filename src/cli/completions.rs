//! `tf2kcc completions` and `tf2kcc man`, both made from the commands' own definitions.

use std::path::PathBuf;

use anyhow::Result;
use clap::Command;
use serde_json::json;
use tf2kcc_core::files;

use super::console::{Console, FormatArgs};
use super::{Status, definition};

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
    #[command(flatten)]
    format: FormatArgs,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = MAN_EXAMPLES)]
pub struct ManArgs {
    /// Write it to this folder instead, with a page for each command
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Say what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: &CompletionsArgs, console: Console) -> Result<Status> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition(), "tf2kcc", &mut script);
    let script = String::from_utf8(script)?;
    console.with(args.format).json_or(&json!({"version": 1, "script": script}), || script)?;
    Ok(Status::Fine)
}

pub fn man(args: &ManArgs, console: Console) -> Result<Status> {
    let mut top = definition().disable_help_subcommand(true);
    top.build();
    let commands = [&top].into_iter().chain(top.get_subcommands().filter(|_| args.out.is_some()));
    let pages = commands.map(page).collect::<Result<std::collections::BTreeMap<_, _>>>()?;
    let printed = || pages.values().filter(|_| args.out.is_none()).cloned().collect();
    console.with(args.format).json_or(&json!({"version": 1, "pages": pages}), printed)?;
    if let Some(folder) = &args.out {
        let mut written = pages.iter().filter(|_| !args.dry_run);
        written.try_for_each(|(name, text)| files::write(&folder.join(name), text))?;
        let verb = if args.dry_run { "Would write" } else { "Wrote" };
        console.message(format_args!("{verb} the man pages to {}.", folder.display()));
    }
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
