//! `tf2kcc rollback`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tf2kcc_core::model::filter::{Filter, Selector};
use tf2kcc_report::terminal::plain;
use tf2kcc_workflow::Project;
use tf2kcc_workflow::rollback::{RollbackEnding, RollbackEvent, RollbackRequest, roll_back};
use tf2kcc_workflow::sources::SourceOptions;

use super::Status;
use super::cluster::{ClusterArgs, describe, parse_duration, show_problem};
use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;
use super::release::{TerraformArgs, messages};
use super::sources::GcpArgs;

const EXAMPLES: &str = "\
Examples:
  tf2kcc rollback --dry-run                     Show what would be given back
  tf2kcc rollback --include module:orders       Give one module back to Terraform
  tf2kcc rollback --removed-from-git            Once a GitOps tool has let go";

/// Delete the objects, keep their cloud resources, and give those back to Terraform
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RollbackArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Only what matches: [source:|address:|module:|type:|kind:]PATTERN, with * and ? (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    include: Vec<Selector>,
    /// Leave out what matches, in the same form (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    exclude: Vec<Selector>,
    /// Stop after the checks
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before deleting the objects
    #[arg(short, long)]
    yes: bool,
    /// No GitOps tool will apply these objects again
    #[arg(long)]
    removed_from_git: bool,
    /// How long an object may take to go
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    timeout: Duration,
    /// Read this state instead of running `state pull` in TFDIR
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Import what the state lacks without asking GCP whether it still exists
    #[arg(long)]
    without_gcp: bool,
    #[command(flatten)]
    terraform: TerraformArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    gcp: GcpArgs,
}

pub fn run(args: &RollbackArgs, console: Console) -> Result<Status> {
    let console = console.with(args.format);
    let sources = SourceOptions { gcp: args.gcp.options(), ..SourceOptions::default() };
    let project = Project::open(args.folder.with(args.terraform.options(sources)), &console)?;
    let request = RollbackRequest {
        filter: Filter { include: args.include.clone(), exclude: args.exclude.clone() },
        is_dry_run: args.dry_run,
        is_confirmed: args.yes,
        is_removed_from_git: args.removed_from_git,
        timeout: args.timeout,
        state_file: args.state.clone(),
        reads_gcp: !args.without_gcp,
        cluster: args.cluster.choice(),
    };
    let outcome = roll_back(&project, &request, &|event| tell(event, console))?;
    match outcome.ending {
        RollbackEnding::NothingToDo => console.message("Nothing to roll back: nothing that is selected has been handed over."),
        RollbackEnding::Restored => console.warning(
            "tf2kcc.lock shows none of these as handed over, so no object has been deleted. If a cluster still has them, restore that file from after the handover, and run this again.",
        ),
        RollbackEnding::Ran => {
            let (given_back, failed, gone) = (outcome.given_back, outcome.failed.len(), outcome.gone);
            let rest = if gone > 0 { format!(", {gone} no longer in GCP") } else { String::new() };
            console.message(format_args!("{given_back} given back, {failed} failed{rest}."));
        }
        _ => console.message("Nothing has been changed."),
    }
    console.versioned_json(&outcome)?;
    let is_stopped = matches!(outcome.ending, RollbackEnding::Refused | RollbackEnding::Declined);
    Ok(Status::of(!is_stopped && outcome.failed.is_empty()))
}

fn tell(event: RollbackEvent, console: Console) -> Result<()> {
    match event {
        RollbackEvent::Problem(leaver, problem) => {
            show_problem(console, describe(&leaver.name, leaver.record), problem);
            Ok(())
        }
        RollbackEvent::InGit(leavers) => {
            let lines = String::from_iter(
                leavers.iter().map(|it| format!("  {}  ({})\n", plain(&it.record.file), it.name)),
            );
            console.print(format_args!(
                "A GitOps tool applies these objects, and would bring them back. Remove them from Git, and from\n\
                 any kustomization.yaml, let the tool sync, then run this again with --removed-from-git:\n{lines}"
            ))
        }
        RollbackEvent::Planned(leavers) => {
            let lines = String::from_iter(
                leavers.iter().map(|it| format!("  {}\n", describe(&it.name, it.record))),
            );
            console.print(format_args!(
                "Config Connector is to abandon {} resource(s):\n{lines}",
                leavers.len()
            ))
        }
        RollbackEvent::Drafted(restoration) => messages::restoration_edits(restoration, console),
        RollbackEvent::Restored(restoration) => messages::restoration_steps(restoration, console),
    }
}
