//! `tf2kcc migrate`.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::model::filter::Selector;
use tf2kcc_core::model::settings::{Iam, Layout, Naming, References};
use tf2kcc_report::terminal::plain;
use tf2kcc_workflow::migrate::{MigrateRequest, Migrated, migrate};
use tf2kcc_workflow::{Project, ProjectOptions};

use super::console::Console;
use super::judging::JudgingArgs;
use super::next_step::{handover_hint, writing_hint};
use super::one_shot::OneShotArgs;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;
use super::{Status, choices};

/// What `-h` shows.
const EVERYDAY_FLAGS: [&str; 7] =
    ["out", "dry_run", "check", "namespace", "state", "refresh", "format"];

/// Leaves the rest to `--help`.
pub fn with_short_help(command: clap::Command) -> clap::Command {
    command.mut_args(|flag| match EVERYDAY_FLAGS.contains(&flag.get_id().as_str()) {
        true => flag.help_heading("Everyday"),
        false => flag.hide_short_help(true),
    })
}

/// Convert resources to Config Connector manifests, and prove that adoption changes nothing
#[derive(clap::Args)]
#[command(
    after_help = "`tf2kcc migrate --help` has all flags, and examples.",
    after_long_help = "\
Examples:
  tf2kcc migrate --state terraform.tfstate                 a dry run
  tf2kcc migrate --state terraform.tfstate --out kcc       write the manifests
  tf2kcc migrate --state net.tfstate --state app.tfstate --include kind:Storage* --out kcc
  tf2kcc migrate --state infra/terraform.tfstate --out kcc --handover --terraform-dir infra
  tf2kcc migrate --check                                   in CI, with a tf2kcc.toml"
)]
pub struct MigrateArgs {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    one_shot: OneShotArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputArgs {
    /// The output folder. Without one, only reports are written
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The settings file [default: tf2kcc.toml, here or in the output folder]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Leave the output folder as it is
    #[arg(long)]
    dry_run: bool,
    /// Only check that the folder is up to date and safe to sync
    #[arg(long)]
    check: bool,
    /// The namespace of every object
    #[arg(short, long)]
    namespace: Option<String>,
    /// How objects refer to each other [default: name]
    #[arg(long, value_parser = choices::references(), ignore_case = true)]
    references: Option<References>,
    /// How IAM grants are written [default: members]
    #[arg(long, value_parser = choices::iam(), ignore_case = true)]
    iam: Option<Iam>,
    /// What new objects are named after [default: resource]
    #[arg(long, value_parser = choices::naming(), ignore_case = true)]
    naming: Option<Naming>,
    /// How files are grouped [default: service]
    #[arg(long, value_parser = choices::layout(), ignore_case = true)]
    layout: Option<Layout>,
    /// Write the Secrets that the manifests need to DIR/secrets/, readable only by you
    #[arg(long, conflicts_with_all = ["dry_run", "check"])]
    write_secrets: bool,
    /// Go on although a state is older than the one that the folder was made from, empty, or another
    #[arg(long)]
    trust_state: bool,
    /// This state of tf2kcc.lock is gone for good: take it for an empty one (repeatable)
    #[arg(long, value_name = "NAME")]
    drop_state: Vec<String>,
    /// What matches has left its state on purpose, and stays with Config Connector (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    mark_released: Vec<Selector>,
}

pub fn run(args: &MigrateArgs, console: Console) -> Result<Status> {
    let output = &args.output;
    let options = ProjectOptions {
        settings_file: output.settings.clone(),
        folder: output.out.clone(),
        sources: args.sources.options(),
        terraform_dirs: args.reports.terraform_dir.clone(),
        ..args.judging.options()
    };
    let project = Project::open(options, &console)?;
    let reports = args.reports.prepare(&project.config, console)?;
    let request = MigrateRequest {
        is_dry_run: output.dry_run,
        is_check: output.check,
        namespace: output.namespace.clone(),
        references: output.references,
        iam: output.iam,
        naming: output.naming,
        layout: output.layout,
        writes_secrets: output.write_secrets,
        trust_state: output.trust_state,
        dropped_states: output.drop_state.clone(),
        released: output.mark_released.clone(),
        goes_on: args.one_shot.handover,
    };
    let Migrated { judged, is_written, removals, is_outdated, objections, footing } =
        migrate(&project, &request, &reports.needs())?;
    show_removals(&removals, is_written, console);
    let next = match project.out.as_deref().filter(|_| is_written) {
        Some(out) => handover_hint(&judged.report, out).filter(|_| footing.is_none()),
        None => (!output.check || is_outdated)
            .then(|| writing_hint(project.out.is_some(), &args.sources.state)),
    };
    let status = reports.publish(&judged, next.as_ref())?;
    objections.iter().for_each(|objection| console.error(objection));
    match footing {
        Some(footing) => Ok(status.max(args.one_shot.run(&project, footing, reports.beside())?)),
        None => Ok(status.max(Status::of(objections.is_empty()))),
    }
}

fn show_removals(removals: &[String], is_done: bool, console: Console) {
    const MOST_SHOWN: usize = 20;
    if removals.is_empty() {
        return;
    }
    let verb = if is_done { "Removed" } else { "Would remove" };
    console.message(format_args!("{verb} {} file(s):", removals.len()));
    let shown = if console.verbose { removals.len() } else { removals.len().min(MOST_SHOWN) };
    removals[..shown].iter().for_each(|line| console.message(format_args!("  {}", plain(line))));
    if shown < removals.len() {
        console.message(format_args!("  and {} more; --verbose lists all", removals.len() - shown));
    }
}
