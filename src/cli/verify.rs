//! `tf2kcc verify`.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::engine::{self, Job};
use tf2kcc_core::output::folder::Folder;

use super::console::Console;
use super::judging::JudgingArgs;
use super::recorded_sources::or_recorded;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;
use super::{Status, absent_states};

/// Check existing manifests against their sources, whoever wrote them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tf2kcc verify kcc                  against the sources of tf2kcc.toml, or else of the ledger
  tf2kcc verify kcc --state terraform.tfstate
  terraform state pull | tf2kcc verify k8s/infra --state - --fail-on review")]
pub struct VerifyArgs {
    /// An output folder of `migrate`, or any folder or file with manifests
    dir: PathBuf,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(args: &VerifyArgs, console: Console) -> Result<Status> {
    let config = args.judging.config(Some(&args.dir))?;
    let (catalog, mut settings) = args.judging.resolve(&config)?;
    catalog.warning_for(&settings.kcc_version).inspect(|warning| console.warning(warning));
    let folder = Folder::read_any(&args.dir)?;
    let is_configured =
        [&config.states, &config.resources, &config.scopes].iter().any(|it| !it.is_empty())
            || !config.assets.is_empty();
    let owners = folder.ledger.resources.values().filter(|it| !is_configured && !it.is_released());
    let given =
        or_recorded(&args.sources, owners.flat_map(|it| &it.owners), &folder.ledger, &args.dir)?;
    let mut sources = given.load(&config, Some(&args.dir), &catalog, console)?;
    let run = absent_states::Run {
        args: &given,
        sources: &sources,
        config: &config,
        settings_path: args.judging.settings.as_deref(),
        root: &args.dir,
        ledger: &folder.ledger,
    };
    settings.departures = run.departures(&catalog, console);
    let mut reports = args.reports.prepare(&config, &mut sources, Some(&args.dir), console)?;
    settings.side_by_side = reports.show_fields();
    let mut report =
        engine::verify(sources, Job { catalog: &catalog, settings: &settings, folder: &folder });
    reports.locate(&mut report);
    reports.add_plan(&mut report, &catalog, || &folder);
    let next = super::migrate::handover_hint(&report, &args.dir)
        .filter(|_| !folder.ledger.resources.is_empty());
    reports.publish(&report, next.as_ref())
}
