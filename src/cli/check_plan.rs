//! `tf2kcc check-plan`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_terraform::check::{self, PlanCheck};

use super::Status;
use super::console::Console;

const EXAMPLES: &str = "\
Examples:
  terraform plan -out=release.tfplan
  terraform show -json release.tfplan | tf2kcc check-plan - kcc
  terraform apply release.tfplan";

/// Check that a Terraform plan forgets what was handed over, and changes nothing else
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckPlanArgs {
    /// The output of `terraform show -json` for a saved plan, or a run's JSON plan from HCP Terraform; `-` is standard input
    plan: PathBuf,
    /// The output folder, with the ledger
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The state's name in the ledger, where the plan itself does not tell
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Before the handover: take manifests/ as adopted. Such a plan must not be applied yet
    #[arg(long)]
    preview: bool,
}

pub fn run(args: &CheckPlanArgs, console: Console) -> Result<Status> {
    let ledger = load_ledger(&args.folder)?;
    let plan = tf2kcc_core::files::read_bytes(&args.plan)?;
    let name = args.plan.display().to_string();
    let outcome = check::check(&name, &plan, &ledger, args.source.as_deref(), args.preview)?;
    if args.preview {
        console.warning("the plan is compared with manifests/. Apply it only after the handover.");
    }
    report(&outcome, console)
}

pub fn load_ledger(folder: &Path) -> Result<Ledger> {
    super::status::require_ledger(folder)?;
    Ledger::load(folder)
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
