//! `tf2kcc rollback`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::rollback::{self, Leaver, Withdrawal};
use tf2kcc_core::model::filter::{Filter, Selector};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_report::terminal::plain;

use super::cluster::{ClusterArgs, confirm, describe, parse_duration, runtime, show_problem};
use super::console::Console;
use super::release::{self, ConfigFlags};
use super::{Status, check_plan};

const EXAMPLES: &str = "\
Examples:
  tf2kcc rollback kcc --dry-run                     Show what would be given back
  tf2kcc rollback kcc --include module:orders       Give one module back to Terraform
  tf2kcc rollback kcc --removed-from-git            Once a GitOps tool has let go";

/// Delete the objects, keep their cloud resources, and give those back to Terraform
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RollbackArgs {
    /// The output folder, with the ledger
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only what matches: [source:|address:|module:|type:|kind:]PATTERN, with * and ? (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    include: Vec<Selector>,
    /// Leave out what matches, in the same form (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    exclude: Vec<Selector>,
    /// Stop after the checks
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before deleting the objects
    #[arg(short, long)]
    yes: bool,
    /// No GitOps tool will apply these objects again
    #[arg(long)]
    removed_from_git: bool,
    /// How long an object may take to go
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    timeout: Duration,
    /// The settings file, for what it calls a secret [default: tf2kcc.toml, here or in the output folder]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    terraform: ConfigFlags,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &RollbackArgs, console: Console) -> Result<Status> {
    check_plan::load_ledger(&args.folder)?;
    let lock = FolderLock::acquire(&args.folder)?;
    let folder = Folder::read(&args.folder)?;
    let filter = Filter { include: args.include.clone(), exclude: args.exclude.clone() };
    let resources = rollback::select(&folder.ledger, &filter)?;
    if resources.is_empty() {
        console.message("Nothing to roll back: nothing that is selected has been handed over.");
        return Ok(Status::Fine);
    }
    let runtime = runtime()?;
    let cluster = runtime.block_on(args.cluster.connect())?;
    let leavers =
        runtime.block_on(rollback::inspect(&cluster, &folder, &resources, &Catalog::load(None)))?;
    if !args.is_clear(&leavers, console)? {
        console.message("Nothing has been changed.");
        return Ok(Status::Failed);
    }
    let lines: String = leavers
        .iter()
        .map(|leaver| format!("  {}\n", describe(&leaver.name, leaver.record)))
        .collect();
    console.print(format_args!(
        "Config Connector is to abandon {} resource(s):\n{lines}",
        leavers.len()
    ))?;
    let settings = args.settings.as_deref();
    release::restore(&args.folder, &lock, &args.terraform, settings, &resources, false, console)?;
    let question = format!("Delete {} object(s) from {}?", leavers.len(), cluster.server);
    if args.dry_run || !(args.yes || confirm(&question)?) {
        console.message("Nothing has been changed.");
        return Ok(if args.dry_run { Status::Fine } else { Status::Failed });
    }

    let mut ledger = folder.ledger.clone();
    let withdrawal =
        Withdrawal { root: &args.folder, lock: &lock, cluster: &cluster, timeout: args.timeout };
    let gone = runtime.block_on(withdrawal.run(&leavers, &mut ledger, |leaver, problem| {
        show_problem(console, describe(&leaver.name, leaver.record), problem)
    }))?;
    release::restore(&args.folder, &lock, &args.terraform, settings, &gone, true, console)?;
    withdrawal.finish(&gone, &folder, ledger)?.iter().for_each(|it| console.message(plain(it)));
    console.message(format_args!(
        "{} given back, {} failed.",
        gone.len(),
        leavers.len() - gone.len()
    ));
    Ok(if gone.len() == leavers.len() { Status::Fine } else { Status::Failed })
}

impl RollbackArgs {
    /// Says what stands in the way. `abandon` comes before Git, since a GitOps tool deletes too.
    fn is_clear(&self, leavers: &[Leaver], console: Console) -> Result<bool> {
        for leaver in leavers {
            leaver.problems.iter().for_each(|problem| {
                show_problem(console, describe(&leaver.name, leaver.record), problem)
            });
        }
        if leavers.iter().any(|leaver| !leaver.problems.is_empty()) {
            return Ok(false);
        }
        let in_git = leavers.iter().filter(|leaver| leaver.is_in_git && !self.removed_from_git);
        let lines: String = in_git
            .map(|leaver| format!("  {}  ({})\n", plain(&leaver.record.file), leaver.name))
            .collect();
        if !lines.is_empty() {
            console.print(format_args!(
                "A GitOps tool applies these objects, and would bring them back. Remove them from Git, and from\n\
                 any kustomization.yaml, let the tool sync, then run this again with --removed-from-git:\n{lines}"
            ))?;
        }
        Ok(lines.is_empty())
    }
}
