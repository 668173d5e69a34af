//! `tf2kcc status`.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_report::estate;
use tf2kcc_workflow::sources::SourceOptions;
use tf2kcc_workflow::status::status;
use tf2kcc_workflow::{Project, ProjectOptions};

use super::Status;
use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;
use super::sources::GcpArgs;

const EXAMPLES: &str = "\
Examples:
  tf2kcc status
  tf2kcc status kcc --format json
  terraform state pull | tf2kcc status kcc --state -

It reads tf2kcc.lock, and the states from which something was handed over. It changes nothing.";

/// Show how far each state has come, what both tools own, and what to run next
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct StatusArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Read this state, instead of those that tf2kcc.lock records (repeatable)
    #[arg(long, value_name = "STATE")]
    state: Vec<String>,
    /// Read no state
    #[arg(long, conflicts_with = "state")]
    ledger_only: bool,
    /// The program that pulls a directory's state [default: the one that its files call for]
    #[arg(long, value_name = "PROGRAM", env = "TF2KCC_TOOL")]
    tool: Option<PathBuf>,
    #[command(flatten)]
    gcp: GcpArgs,
}

pub fn run(args: &StatusArgs, console: Console) -> Result<Status> {
    let (states, tool, gcp) = (args.state.clone(), args.tool.clone(), args.gcp.options());
    let sources = SourceOptions { states, tool, gcp, ..SourceOptions::default() };
    let project = Project::open(ProjectOptions { sources, ..args.folder.options() }, &console)?;
    let (standing, root) = (status(&project, !args.ledger_only)?, project.root()?);
    let by_state = standing.by_state();
    console
        .with(args.format)
        .json_or(&by_state, || estate::status(&by_state, root, console.verbose))?;
    Ok(Status::Fine)
}
