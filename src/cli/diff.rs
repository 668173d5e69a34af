//! `tf2kcc diff`.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::model::settings::Format;
use tf2kcc_report::diff::{html, junit, markdown, sarif, terminal};
use tf2kcc_workflow::diff::{DiffRequest, diff};
use tf2kcc_workflow::sources::SourceOptions;
use tf2kcc_workflow::{Project, ProjectOptions};

use super::Status;
use super::console::Console;
use super::judging::parse_version;
use super::reporting::TargetArgs;
use super::sources::GcpArgs;
use super::staging::StagingArgs;

/// Show what an edit of manifests will really do in Google Cloud
///
/// Without --rehearse it needs no state, no cluster and no credentials. The old side is taken for what GCP has.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tf2kcc diff                        the work tree against the merge base
  tf2kcc diff HEAD~1                 the work tree against a revision
  tf2kcc diff old.yaml new.yaml
  kustomize build prod | tf2kcc diff applied.yaml -
  tf2kcc diff --rehearse --context prod
  tf2kcc diff kcc --from-kcc-version 1.140.0 --kcc-version 1.155.1

Exit status: 0 each edit does what it says, 1 one does not or a resource is deleted, 2 could not run.")]
pub struct DiffArgs {
    /// A file, a folder, `-`, or a Git REVISION[:PATH] [default: the merge base]
    ///
    /// A file or folder that is given alone is the new side.
    old: Option<String>,
    /// The same [default: `out` of tf2kcc.toml, or else the working directory]
    new: Option<String>,
    /// The Config Connector release that gets the new side [default: the catalog's]
    #[arg(long, value_name = "X.Y.Z", value_parser = parse_version)]
    kcc_version: Option<semver::Version>,
    /// The release that runs the old side, to see what an upgrade does [default: --kcc-version]
    #[arg(long, value_name = "X.Y.Z", value_parser = parse_version)]
    from_kcc_version: Option<semver::Version>,
    /// The CRDs that your cluster has: a file or a folder
    #[arg(long, value_name = "PATH")]
    crds: Option<PathBuf>,
    /// The settings file [default: tf2kcc.toml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Also give the edits to your own controller, where it cannot write. It reads GCP
    #[arg(long)]
    rehearse: bool,
    #[command(flatten)]
    reports: TargetArgs,
    #[command(flatten)]
    staging: StagingArgs,
    #[command(flatten)]
    gcp: GcpArgs,
}

pub fn run(args: DiffArgs, console: Console) -> Result<Status> {
    let DiffArgs {
        old,
        new,
        kcc_version,
        from_kcc_version,
        crds,
        settings,
        rehearse,
        reports,
        staging,
        gcp,
    } = args;
    let sources = SourceOptions { gcp: gcp.options(), ..SourceOptions::default() };
    let options = ProjectOptions {
        settings_file: settings,
        kcc_version,
        crds,
        sources,
        ..ProjectOptions::default()
    };
    let project = Project::open(options, &console)?;
    // The reports of tf2kcc.toml are those of the migration.
    let reports = reports.prepare(&Default::default(), console)?;
    let diff = diff(
        &project,
        &DiffRequest { old, new, from_kcc_version, rehearsal: rehearse.then(|| staging.request()) },
    )?;
    reports.deliver(|format| {
        Ok(match format {
            Format::Terminal => terminal::render(&diff, console.verbose),
            Format::Json => serde_json::to_string_pretty(&diff)? + "\n",
            Format::Markdown => markdown::render(&diff),
            Format::Junit => junit::render(&diff)?,
            Format::Sarif => sarif::render(&diff),
            Format::Html => html::render(&diff),
        })
    })?;
    Ok(Status::of(diff.is_clean()))
}
