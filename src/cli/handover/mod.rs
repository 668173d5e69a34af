//! `tf2kcc handover`.

mod terminal;

use std::time::Duration;

use anyhow::Result;
use tf2kcc_cluster::adoption::AdoptionOptions;
use tf2kcc_cluster::handover::Ending;
use tf2kcc_cluster::preflight::Applier;
use tf2kcc_cluster::{CONTROLLER_MANAGER, OWN_MANAGER};
use tf2kcc_core::model::rehearsal::RehearsalOutcome;
use tf2kcc_terraform::script::quote_path;
use tf2kcc_workflow::footing::Footing;
use tf2kcc_workflow::handover::{HandoverOutcome, HandoverRequest, hand_over};
use tf2kcc_workflow::{Project, ProjectOptions, TerraformDir};
use wildmatch::WildMatch;

use super::cluster::{ClusterArgs, parse_duration, parse_namespace};
use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;
use super::judging::JudgingArgs;
use super::sources::SourceArgs;
use super::{Status, choices};
use terminal::TerminalListener;

const EXAMPLES: &str = "\
Examples:
  tf2kcc handover --context prod -n shop --dry-run     Check everything, and change nothing
  tf2kcc handover --include module:orders              Hand one wave over
  tf2kcc handover --no-apply --timeout 30m             Wait for what a GitOps tool applies

The sources are those that tf2kcc.lock records, unless flags name others.";

/// Have Config Connector adopt what is in manifests/, and confirm that nothing changed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct HandoverArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// For objects that state none [default: the context's]
    #[arg(short, long, value_parser = parse_namespace)]
    namespace: Option<String>,
    /// Stop after the checks and a strict server-side dry run
    #[arg(long)]
    dry_run: bool,
    /// Where the .tf files are, if not where `migrate` found them (repeatable)
    #[arg(long, value_name = "[STATE=]TFDIR")]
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
    #[arg(long, value_parser = choices::unclean_outcome(), value_name = "OUTCOME")]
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
    pub fn request(&self) -> HandoverRequest {
        HandoverRequest {
            adoption: AdoptionOptions {
                applier: if self.no_apply { Applier::GitOps } else { Applier::Tf2kcc },
                field_manager: self.field_manager.clone(),
                parallelism: self.parallelism.into(),
                timeout: self.timeout,
                keep_going: self.keep_going,
                ignored_changes: self.ignore_change.iter().map(|it| WildMatch::new(it)).collect(),
            },
            cluster: self.cluster.choice(),
            namespace: None,
            is_dry_run: false,
            is_confirmed: self.yes,
            reads_gcp: !self.without_gcp,
            allows_unreleasable: self.allow_unreleasable,
            accepted_rehearsals: self.accept_rehearsal.clone(),
            release: Default::default(),
        }
    }
}

/// Hands over, and says how it has ended.
pub fn narrate(
    project: &Project,
    footing: &mut Footing,
    request: HandoverRequest,
    console: Console,
) -> Result<(HandoverOutcome, Status)> {
    let waits = request.adoption.applier == Applier::GitOps;
    let mut listener = TerminalListener { console, waits, meter: None };
    let outcome = hand_over(project, footing, request, &mut listener)?;
    let (last_word, is_fine) = match outcome.ending {
        Ending::NothingToDo => {
            ("Nothing to hand over: all that is selected in manifests/ is adopted.", true)
        }
        Ending::Refused => (
            "Nothing has been changed. With --keep-going, the other objects would go ahead.",
            false,
        ),
        Ending::DryRun { is_whole } => {
            ("The API server accepts these. Nothing has been changed.", is_whole)
        }
        Ending::Declined => ("Nothing has been changed.", false),
        Ending::Ran { is_whole } => return Ok((outcome, Status::of(is_whole))),
    };
    console.message(last_word);
    Ok((outcome, Status::of(is_fine)))
}

pub fn run(args: &HandoverArgs, console: Console) -> Result<Status> {
    let console = console.with(args.format);
    let (sources, terraform_dirs) = (args.sources.options(), args.terraform_dir.clone());
    let options = ProjectOptions { sources, terraform_dirs, ..args.judging.options() };
    let project = Project::open(args.folder.with(options), &console)?;
    let (namespace, is_dry_run) = (args.namespace.clone(), args.dry_run);
    let request = HandoverRequest { namespace, is_dry_run, ..args.flags.request() };
    let (outcome, status) = narrate(&project, &mut Footing::of(&project)?, request, console)?;
    if outcome.awaits_release {
        console.message(format_args!(
            "Terraform must not apply until it has released what is adopted:\n  tf2kcc release {}",
            quote_path(project.root()?)
        ));
    }
    console.versioned_json(&outcome).map(|()| status)
}
