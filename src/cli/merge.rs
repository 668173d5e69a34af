//! `tf2kcc merge`.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::merge::{self, Merged, Side};
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_report::terminal::plain;
use tf2kcc_report::text::counted;

use super::Status;
use super::console::Console;

const EXAMPLES: &str = "\
Examples:
  git merge other-wave || tf2kcc merge kcc
  tf2kcc merge kcc --prefer theirs

It reads the folder and Git alone, and stages what it resolves. It also mends a ledger that was
committed with conflict markers or repeated keys, and restores a deleted one.";

/// Resolve a Git conflict in the ledger and the other files that tf2kcc writes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct MergeArgs {
    /// An output folder of `migrate`
    dir: PathBuf,
    /// The side that counts where the two have gone different ways with one resource
    #[arg(long, value_enum, value_name = "SIDE", ignore_case = true)]
    prefer: Option<Side>,
}

pub fn run(args: &MergeArgs, console: Console) -> Result<Status> {
    if !args.dir.is_dir() {
        return Err(hinted(
            format!("{} is no folder", args.dir.display()),
            "give the folder that `tf2kcc migrate --out` wrote",
        ));
    }
    let lock = FolderLock::acquire(&args.dir)?;
    let Merged { changed, unresolved, namesakes } = merge::folder(&args.dir, args.prefer, &lock)?;
    console.message(match changed.len() {
        0 => "There is nothing to join.".to_owned(),
        count => format!("Joined {}:", counted(count, "file")),
    });
    changed.iter().for_each(|path| console.message(format_args!("  {}", plain(path))));
    if !unresolved.is_empty() {
        console.error(&hinted(
            format!("conflicts are left in {}", plain(&unresolved.join(", "))),
            "resolve them by hand, and then run `tf2kcc migrate`",
        ));
    }
    for (name, states) in &namesakes {
        let states = Vec::from_iter(states.iter().map(String::as_str)).join(" and ");
        console.error(&hinted(
            plain(&format!("the branches have given two objects one name: {name}")),
            plain(&format!(
                "before you commit, run `tf2kcc migrate` on {states}, which renames the one that is not handed over"
            )),
        ));
    }
    Ok(if unresolved.is_empty() && namesakes.is_empty() { Status::Fine } else { Status::Failed })
}
