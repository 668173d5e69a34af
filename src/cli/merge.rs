//! `tf2kcc merge`.

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::merge::{Merged, Side};
use tf2kcc_report::terminal::plain;
use tf2kcc_report::text::counted;
use tf2kcc_workflow::Project;
use tf2kcc_workflow::merge::merge;

use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;
use super::{Status, choices};

const EXAMPLES: &str = "\
Examples:
  git merge other-wave || tf2kcc merge
  tf2kcc merge kcc --prefer theirs

It reads the folder and Git alone, and stages what it resolves. It also repairs a tf2kcc.lock that was
committed with conflict markers or repeated keys, and restores a deleted one.";

/// Resolve a Git conflict in tf2kcc.lock and the other files that tf2kcc writes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct MergeArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Say which files would be joined, and change none
    #[arg(long)]
    dry_run: bool,
    /// The side that counts where the two have gone different ways with one resource
    #[arg(long, value_parser = choices::side(), value_name = "SIDE", ignore_case = true)]
    prefer: Option<Side>,
}

pub fn run(args: &MergeArgs, console: Console) -> Result<Status> {
    let project = Project::open_folder(args.folder.options(), &console)?;
    let merged = merge(&project, args.prefer, args.dry_run)?;
    console.with(args.format).versioned_json(&merged)?;
    let Merged { changed, unresolved, namesakes } = merged;
    console.message(match changed.len() {
        0 => "There is nothing to join.".to_owned(),
        count if args.dry_run => format!("Would join {}:", counted(count, "file")),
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
    Ok(Status::of(unresolved.is_empty() && namesakes.is_empty()))
}
