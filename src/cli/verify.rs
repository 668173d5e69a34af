//! `tf2kcc verify`.

use anyhow::Result;
use tf2kcc_workflow::verify::{Verification, verify};
use tf2kcc_workflow::{Project, ProjectOptions};

use super::Status;
use super::console::Console;
use super::folder::FolderArgs;
use super::judging::JudgingArgs;
use super::next_step::handover_hint;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;

/// Check existing manifests against their sources, whoever wrote them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tf2kcc verify                      against the sources of tf2kcc.toml, or else of tf2kcc.lock
  tf2kcc verify kcc --state terraform.tfstate
  terraform state pull | tf2kcc verify k8s/infra --state - --fail-on review

DIR can also be any folder or file with manifests.")]
pub struct VerifyArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(args: &VerifyArgs, console: Console) -> Result<Status> {
    let (sources, terraform_dirs) = (args.sources.options(), args.reports.terraform_dir.clone());
    let options = ProjectOptions { sources, terraform_dirs, ..args.judging.options() };
    let project = Project::open(args.folder.with(options), &console)?;
    let reports = args.reports.prepare(&project.config, console)?;
    let Verification { judged, has_ledger } = verify(&project, &reports.needs())?;
    let next = handover_hint(&judged.report, project.root()?).filter(|_| has_ledger);
    reports.publish(&judged, next.as_ref())
}
