//! `tf2kcc rehearse`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tf2kcc_core::model::report::{self, Report};
use tf2kcc_workflow::rehearse::{Rehearsal, RehearseRequest, rehearse};
use tf2kcc_workflow::{Judged, Project, ProjectOptions};

use super::Status;
use super::cluster::{ClusterArgs, parse_duration};
use super::console::Console;
use super::folder::FolderArgs;
use super::judging::JudgingArgs;
use super::next_step::handover_hint;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;

const FAIL_ON: &str = "Also exit with status 1 from this verdict on [default: only outcomes count]";
const EXAMPLES: &str = "\
Examples:
  tf2kcc rehearse --controller ./manager --context prod     With that cluster's CRDs
  tf2kcc rehearse kcc --controller ./manager --crds crds.yaml --include module:orders

It needs etcd and kube-apiserver on the PATH. It only reads GCP, and reads a cluster only if a flag
names one. Exit status 1 means that the controller would change or create something, or fail.";

/// See what your own Config Connector would do to each resource, where it cannot write
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("fail_on", |flag| flag.help(FAIL_ON)))]
pub struct RehearseArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Config Connector's `manager`, or a script that runs it [default: `controller` in tf2kcc.toml]
    #[arg(long, value_name = "PROGRAM")]
    controller: Option<PathBuf>,
    /// Keep the outcomes out of the ledger
    #[arg(long)]
    dry_run: bool,
    /// Also try what is in review/ and blocked/
    #[arg(long)]
    held_back: bool,
    /// Let the controller read the payloads of secrets, such as Secret Manager's
    #[arg(long)]
    read_secrets: bool,
    /// How long the controller may take without any object moving on
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = parse_duration)]
    timeout: Duration,
    /// Read the CRDs from the current context's cluster; --kubeconfig and --context imply it
    #[arg(long, conflicts_with = "crds")]
    cluster_crds: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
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
        controller: args.controller.clone(),
        with_held_back: args.held_back,
        reads_secrets: args.read_secrets,
        patience: args.timeout,
        takes_cluster_crds: args.cluster_crds,
        cluster: args.cluster.choice(),
        is_dry_run: args.dry_run,
    };
    let Some(Rehearsal { judged, has_fault }) = rehearse(&project, &request, &reports.needs())?
    else {
        console.message("Nothing to rehearse: all that is selected in manifests/ is adopted.");
        let empty = Report { version: report::VERSION, ..Report::default() };
        return reports.publish_if_data(Judged { report: empty, places: Default::default() });
    };
    let by_verdict =
        reports.publish(&judged, handover_hint(&judged.report, project.root()?).as_ref())?;
    Ok(args.reports.fail_on.map_or(Status::Fine, |_| by_verdict).max(Status::of(!has_fault)))
}
