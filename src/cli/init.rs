//! `tf2kcc init`.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::files;
use tf2kcc_report::text::counted;
use tf2kcc_terraform::script::quote_path;
use tf2kcc_workflow::init::{Initialisation, init};

use super::Status;
use super::console::{Console, FormatArgs};

/// Find a repository's states, and write a tf2kcc.toml that pairs each with its code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tf2kcc init                    In the top folder of the repository
  tf2kcc init infra --dry-run    Print the file instead

It reads files only: it runs no Terraform, and needs no network.")]
pub struct InitArgs {
    /// The folder to search, and to write tf2kcc.toml in
    #[arg(value_name = "DIR", default_value = ".")]
    repository: PathBuf,
    /// The output folder to name in it
    #[arg(short, long, value_name = "DIR", default_value = "kcc")]
    out: String,
    /// Print the file, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: &InitArgs, console: Console) -> Result<Status> {
    let (top, console) = (&args.repository, console.with(args.format));
    let outcome = init(top, &args.out, args.dry_run, &console)?;
    console.versioned_json(&outcome)?;
    let Initialisation { path, text, states: found, written } = outcome;
    if !written {
        return console.print_raw(text).map(|()| Status::Fine);
    }
    let elsewhere = !files::relative_to(top, ".".as_ref()).is_empty();
    console.message(format_args!(
        "Wrote {} with {}, {} of them with their code. To convert them:\n  tf2kcc migrate{}",
        path.display(),
        counted(found.len(), "state"),
        found.iter().filter(|it| it.code.is_some()).count(),
        if elsewhere { format!(" --settings {}", quote_path(&path)) } else { String::new() }
    ));
    Ok(Status::Fine)
}
