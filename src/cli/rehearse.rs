//! `tf2kcc rehearse`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tf2kcc_cluster::rehearsal::cast::Cast;
use tf2kcc_cluster::rehearsal::definitions;
use tf2kcc_cluster::rehearsal::redaction::Redactor;
use tf2kcc_cluster::rehearsal::results::RehearsalResults;
use tf2kcc_cluster::rehearsal::stage::{self, Stage};
use tf2kcc_cluster::selection;
use tf2kcc_core::engine::{self, Job};
use tf2kcc_core::model::rehearsal::RehearsalOutcome;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;

use super::cluster::{ClusterArgs, parse_duration, runtime};
use super::console::Console;
use super::judging::JudgingArgs;
use super::meter::TerminalMeter;
use super::recorded_sources::or_recorded;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;
use super::{Status, check_plan};

const EXAMPLES: &str = "\
Examples:
  tf2kcc rehearse kcc --controller ./manager --context prod     With that cluster's CRDs
  tf2kcc rehearse kcc --controller ./manager --crds crds.yaml --include module:orders

It needs etcd and kube-apiserver on the PATH. It only reads GCP, and reads a cluster only if a flag
names one. Exit status 1 means that the controller would change or create something, or fail.";

/// See what your own Config Connector would do to each resource, where it cannot write
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RehearseArgs {
    /// The output folder of `migrate`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Config Connector's `manager`, or a script that runs it
    #[arg(long, value_name = "PROGRAM")]
    controller: PathBuf,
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
    let root = &args.folder;
    check_plan::load_ledger(root)?;
    stage::confirm_programs(&args.controller)?;
    let config = args.judging.config(Some(root))?;
    let (catalog, mut settings) = args.judging.resolve(&config)?;
    let _lock = FolderLock::acquire(root)?;
    let folder = Folder::read(root)?;
    let mut ledger = folder.ledger.clone();
    let cast = Cast::select(root, &folder, &settings.filter, args.held_back, &catalog)?;
    if cast.wave().is_empty() {
        selection::confirm_any_adopted(&ledger, &settings.filter)?;
        console.message("Nothing to rehearse: all that is selected in manifests/ is adopted.");
        return Ok(Status::Fine);
    }
    let sources = or_recorded(&args.sources, cast.owners(&ledger), &ledger, root)?;
    let mut sources = sources.load(&config, Some(root), &catalog, console)?;
    let mut reports = args.reports.prepare(&config, &mut sources, Some(root), console)?;

    let (runtime, kinds) = (runtime()?, cast.kinds());
    let own = if args.judging.crds.is_none() && (args.cluster_crds || args.cluster.is_named()) {
        let cluster = runtime.block_on(args.cluster.connect())?;
        Some(runtime.block_on(definitions::in_cluster(&cluster, &kinds))?)
    } else {
        args.judging.crd_documents(&config)?
    };
    if own.is_none() {
        console.message("The CRDs are made from the catalog. --crds or --context gives your own.");
    }
    let definitions = definitions::of_kinds(&kinds, own.as_deref(), &catalog);
    let redactor = Arc::new(Redactor::new(&sources, &catalog, &settings.secret_marks));
    let meter = TerminalMeter::new("Rehearsing", console);
    let stage = Stage {
        controller: &args.controller,
        client: args.sources.gcp.client()?,
        reads_secrets: args.read_secrets,
        patience: args.timeout,
        redactor: redactor.clone(),
        meter: &meter,
    };
    let seen = runtime.block_on(stage.rehearse(&cast, &definitions))?;
    drop(meter);
    let results = RehearsalResults::of(&cast, seen, &catalog, &redactor);
    results.record(&mut ledger);
    ledger.save(root)?;

    if let Some(release) = results.release.as_ref().filter(|it| **it != settings.kcc_version) {
        console.warning(format_args!(
            "the controller is release {release}, and the manifests are judged for {}. Give --kcc-version {release} here and to `migrate`.",
            settings.kcc_version
        ));
    }
    settings.side_by_side = reports.show_fields();
    let mut report =
        engine::verify(sources, Job { catalog: &catalog, settings: &settings, folder: &folder });
    results.annotate(&mut report, &ledger);
    reports.locate(&mut report);
    let by_verdict =
        reports.publish(&report, super::migrate::handover_hint(&report, root).as_ref())?;
    Ok(match results.outcomes().any(RehearsalOutcome::is_fault) {
        true => Status::Failed,
        false if args.reports.has_fail_on() => by_verdict,
        false => Status::Fine,
    })
}
