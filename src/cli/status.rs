//! `tf2kcc status`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{self, Ledger};
use tf2kcc_core::plan::status;
use tf2kcc_report::estate;

use super::Status;
use super::console::{Console, ListingFormat};

const EXAMPLES: &str = "\
Examples:
  tf2kcc status kcc
  tf2kcc status kcc --format json

It reads tf2kcc.lock alone: no state, no cluster and no cloud.";

/// Show how far each state has come, what both tools own, and what to run next
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct StatusArgs {
    /// An output folder of `migrate`
    dir: PathBuf,
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListingFormat,
}

pub fn run(args: &StatusArgs, console: Console) -> Result<Status> {
    require_ledger(&args.dir)?;
    let ledger = Ledger::load(&args.dir)?;
    let status = status::of(&ledger);
    match args.format {
        ListingFormat::Terminal => {
            console.print(estate::status(&status, &args.dir, console.verbose))?
        }
        ListingFormat::Json => console.print_raw(serde_json::to_string_pretty(&status)? + "\n")?,
    }
    Ok(Status::Fine)
}

pub fn require_ledger(folder: &Path) -> Result<()> {
    if folder.join(ledger::FILE_NAME).exists() {
        return Ok(());
    }
    Err(hinted(
        format!("{} has no {}", folder.display(), ledger::FILE_NAME),
        "give the folder that `tf2kcc migrate --out` wrote",
    ))
}
