//! `tf2kcc rehearse`.

use anyhow::Result;
use tf2kcc_workflow::rehearse::{Rehearsal, RehearseRequest, rehearse};
use tf2kcc_workflow::{Project, ProjectOptions};

use super::Status;
use super::console::Console;
use super::folder::FolderArgs;
use super::judging::JudgingArgs;
use super::next_step::handover_hint;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;
use super::staging::StagingArgs;

const FAIL_ON: &str = "Also exit with status 1 from this verdict on [default: only outcomes count]";
const EXAMPLES: &str = "\
Examples:
  tf2kcc rehearse --context prod                    With that cluster's release, CRDs and settings
  tf2kcc rehearse kcc --all --kcc-version 1.155.1   What an upgrade to that release would do
  tf2kcc rehearse kcc --controller ./manager --crds crds.yaml --include module:orders

It only reads GCP, and reads a cluster only if a flag names one. Exit status 1 means that the
controller would change or create something, or fail.";

/// See what your own Config Connector would do to each resource, where it cannot write
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("fail_on", |flag| flag.help(FAIL_ON)))]
pub struct RehearseArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Try every object, also those that are adopted or written by hand, and record nothing
    ///
    /// This is the default for a folder that `migrate` did not write, or that has nothing left to hand over.
    #[arg(long, conflicts_with = "held_back")]
    all: bool,
    /// Keep the outcomes out of tf2kcc.lock
    #[arg(long)]
    dry_run: bool,
    /// Also try what is in review/ and blocked/
    #[arg(long)]
    held_back: bool,
    #[command(flatten)]
    staging: StagingArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(args: &RehearseArgs, console: Console) -> Result<Status> {
    let (sources, terraform_dirs) = (args.sources.options(), args.reports.terraform_dir.clone());
    let options = ProjectOptions { sources, terraform_dirs, ..args.judging.options() };
    let project = Project::open(args.folder.with(options), &console)?;
    let reports = args.reports.prepare(&project.config, console)?;
    let request = RehearseRequest {
        staging: args.staging.request(),
        with_held_back: args.held_back,
        takes_all: args.all,
        is_dry_run: args.dry_run,
    };
    let Rehearsal { judged, has_fault } = rehearse(&project, &request, &reports.needs())?;
    let by_verdict =
        reports.publish(&judged, handover_hint(&judged.report, project.root()?).as_ref())?;
    Ok(args.reports.fail_on.map_or(Status::Fine, |_| by_verdict).max(Status::of(!has_fault)))
}
