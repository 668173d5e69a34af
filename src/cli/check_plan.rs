//! `tf2kcc check-plan`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_terraform::check::PlanCheck;
use tf2kcc_workflow::Project;
use tf2kcc_workflow::check_plan::check_plan;

use super::Status;
use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;

const EXAMPLES: &str = "\
Examples:
  terraform plan -out=release.tfplan
  terraform show -json release.tfplan | tf2kcc check-plan
  terraform apply release.tfplan";

/// Check that a Terraform plan forgets what was handed over, and changes nothing else
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckPlanArgs {
    /// The output of `terraform show -json` for a saved plan, or a run's JSON plan from HCP Terraform; `-` is standard input
    #[arg(default_value = "-")]
    plan: PathBuf,
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// The state's name in tf2kcc.lock, where the plan itself does not tell
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Before the handover: take manifests/ as adopted. Such a plan must not be applied yet
    #[arg(long)]
    preview: bool,
}

pub fn run(args: &CheckPlanArgs, console: Console) -> Result<Status> {
    let console = console.with(args.format);
    let project = Project::open_folder(args.folder.options(), &console)?;
    if args.plan == Path::new("-") && std::io::stdin().is_terminal() {
        return Err(hinted(
            "no plan is given",
            "name a file, or pipe `terraform show -json PLAN` into this",
        ));
    }
    let outcome = check_plan(&project, &args.plan, args.source.as_deref(), args.preview)?;
    console.versioned_json(&outcome)?;
    report(&outcome, console)
}

pub fn report(outcome: &PlanCheck, console: Console) -> Result<Status> {
    let PlanCheck { source, forgotten, forgotten_earlier, problems, .. } = outcome;
    for address in &outcome.still_shared {
        console.warning(format_args!(
            "{address} was refused, so both tools still manage it. Release it, or roll it back."
        ));
    }
    if !problems.is_empty() {
        let lines: String = problems.iter().map(|problem| format!("  {problem}\n")).collect();
        console.print(format_args!("Do not apply this plan to {source:?}:\n{lines}"))?;
        return Ok(Status::Failed);
    }
    if console.verbose {
        forgotten.iter().for_each(|address| console.message(format_args!("forgets {address}")));
    }
    let earlier = match forgotten_earlier {
        0 => String::new(),
        count => format!(" {count} had left the state before."),
    };
    console.message(format_args!(
        "The plan for {source:?} forgets {} instance(s) and changes nothing else.{earlier}",
        forgotten.len()
    ));
    Ok(Status::Fine)
}
