//! `tf2kcc handover`.

mod sources;
mod terminal;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::adoption::AdoptionOptions;
use tf2kcc_cluster::handover::{Ending, Handover, RehearsalPolicy};
use tf2kcc_cluster::preflight::Applier;
use tf2kcc_cluster::{CONTROLLER_MANAGER, OWN_MANAGER};
use tf2kcc_core::model::rehearsal::RehearsalOutcome;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_terraform::ReleaseSettings;
use wildmatch::WildMatch;

use super::cluster::{ClusterArgs, parse_duration, parse_namespace, runtime};
use super::console::Console;
use super::judging::JudgingArgs;
use super::sources::SourceArgs;
use super::terraform_dirs::TerraformDir;
use super::{Status, check_plan};
use crate::settings_file::SettingsFile;
use terminal::TerminalOperator;

const EXAMPLES: &str = "\
Examples:
  tf2kcc handover kcc --context prod -n shop --dry-run     Check everything, and change nothing
  tf2kcc handover kcc --include module:orders              Hand one wave over
  tf2kcc handover kcc --no-apply --timeout 30m             Wait for what a GitOps tool applies

The sources are those that the ledger records, unless flags name others.";

/// Have Config Connector adopt what is in manifests/, and confirm that nothing changed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct HandoverArgs {
    /// The output folder of `migrate`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// For objects that state none [default: the context's]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<String>,
    /// Stop after the checks and a strict server-side dry run
    #[arg(long)]
    dry_run: bool,
    /// Where the .tf files are, if not where `migrate` found them (repeatable)
    #[arg(long, value_name = "[STATE=]DIR")]
    terraform_dir: Vec<TerraformDir>,
    #[command(flatten)]
    flags: HandoverFlags,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

/// `handover` and `migrate --handover` flatten these.
#[derive(clap::Args)]
#[command(next_help_heading = "Handover")]
pub struct HandoverFlags {
    /// Do not ask before applying
    #[arg(short, long)]
    yes: bool,
    /// Apply nothing: wait for the objects that a GitOps tool applies, and check them
    #[arg(long)]
    no_apply: bool,
    /// After a problem with one object, go on with the others
    #[arg(long)]
    keep_going: bool,
    /// The tool that will own the objects' fields afterwards
    #[arg(long, value_name = "NAME", default_value = OWN_MANAGER, value_parser = parse_manager)]
    field_manager: String,
    /// How many objects are on their way at once
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    parallelism: u16,
    /// How long an object may take to turn Ready; with --no-apply, the whole wave
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    /// A path in the API's answer that may change, with * and ? (repeatable)
    #[arg(long, value_name = "PATTERN")]
    ignore_change: Vec<String>,
    /// Do not read GCP: verify against the state alone, and take Ready as adopted
    #[arg(long)]
    without_gcp: bool,
    /// Also hand over what `release` would refuse
    #[arg(long)]
    allow_unreleasable: bool,
    /// Also hand over what a rehearsal has ended with this outcome (repeatable)
    #[arg(long, value_enum, value_name = "OUTCOME")]
    accept_rehearsal: Vec<RehearsalOutcome>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn parse_manager(name: &str) -> Result<String, String> {
    if name == CONTROLLER_MANAGER {
        Err("Config Connector ignores the fields that its own manager owns".into())
    } else if name.is_empty() || name.len() > 128 || name.contains(char::is_control) {
        Err("it must be 1 to 128 printable characters".into())
    } else {
        Ok(name.to_owned())
    }
}

impl HandoverFlags {
    fn options(&self) -> AdoptionOptions {
        AdoptionOptions {
            applier: if self.no_apply { Applier::GitOps } else { Applier::Tf2kcc },
            field_manager: self.field_manager.clone(),
            parallelism: self.parallelism.into(),
            timeout: self.timeout,
            keep_going: self.keep_going,
            ignored_changes: self
                .ignore_change
                .iter()
                .map(|pattern| WildMatch::new(pattern))
                .collect(),
        }
    }
}

/// What a command has at hand when a handover starts.
pub struct HandoverContext<'a> {
    pub root: &'a Path,
    pub lock: &'a FolderLock,
    pub source_args: &'a SourceArgs,
    pub judging: &'a JudgingArgs,
    pub config: &'a SettingsFile,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub terraform_dirs: Vec<TerraformDir>,
    /// As far as those of the release that will follow are known.
    pub release: ReleaseSettings,
    pub console: Console,
}

impl HandoverContext<'_> {
    /// Without `sources`, it loads them. Gives none if it stopped before the first object.
    pub fn hand_over(
        &self,
        flags: &HandoverFlags,
        namespace: Option<&str>,
        dry_run: bool,
        sources: Option<Vec<Source>>,
    ) -> Result<Option<Status>> {
        let Self { root, lock, catalog, settings, console, .. } = *self;
        let stated_version = self.judging.kcc_version.as_ref().or(self.config.kcc_version.as_ref());
        let options = flags.options();
        let rehearsals = RehearsalPolicy {
            is_required: self.config.require_rehearsal,
            accepted: flags.accept_rehearsal.clone(),
        };
        let handover = Handover {
            root,
            lock,
            catalog,
            settings,
            options,
            rehearsals,
            namespace,
            stated_version,
            dry_run,
        };
        let runtime = runtime()?;
        let cluster = runtime.block_on(flags.cluster.connect())?;
        let mut operator =
            TerminalOperator { context: self, flags, sources, code: None, meter: None };
        let (last_word, status) = match handover.run(&runtime, &cluster, &mut operator)? {
            Ending::NothingToDo => (
                "Nothing to hand over: all that is selected in manifests/ is adopted.",
                Some(Status::Fine),
            ),
            Ending::Refused => (
                "Nothing has been changed. With --keep-going, the other objects would go ahead.",
                None,
            ),
            Ending::DryRun { is_whole } => (
                "The API server accepts these. Nothing has been changed.",
                is_whole.then_some(Status::Fine),
            ),
            Ending::Declined => ("Nothing has been changed.", None),
            Ending::Ran { is_whole: true } => return Ok(Some(Status::Fine)),
            Ending::Ran { is_whole: false } => return Ok(Some(Status::Failed)),
        };
        console.message(last_word);
        Ok(status)
    }
}

pub fn run(args: &HandoverArgs, console: Console) -> Result<Status> {
    check_plan::load_ledger(&args.folder)?;
    let config = args.judging.config(Some(&args.folder))?;
    let (catalog, settings) = args.judging.resolve(&config)?;
    let lock = FolderLock::acquire(&args.folder)?;
    let context = HandoverContext {
        root: &args.folder,
        lock: &lock,
        source_args: &args.sources,
        judging: &args.judging,
        config: &config,
        catalog: &catalog,
        settings: &settings,
        terraform_dirs: args.terraform_dir.clone(),
        release: ReleaseSettings {
            program: args.sources.tool.clone(),
            ..config.release_settings()
        },
        console,
    };
    let status = context.hand_over(&args.flags, args.namespace.as_deref(), args.dry_run, None)?;
    terminal::next_step(&args.folder, console)?;
    Ok(status.unwrap_or(Status::Failed))
}
