//! `tf2kcc rollback`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::rollback::{self, Leaver, Withdrawal};
use tf2kcc_core::model::filter::{Filter, Selector};
use tf2kcc_core::model::ledger::Phase;
use tf2kcc_core::model::source::Resource;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::plan::setup;
use tf2kcc_report::terminal::plain;
use tf2kcc_terraform::restore::{GoneFinder, Restoration, Scope};

use super::cluster::{ClusterArgs, confirm, describe, parse_duration, runtime, show_problem};
use super::console::Console;
use super::release::{ConfigFlags, undo};
use super::sources::GcpArgs;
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
    /// Read this state instead of running `state pull` in TFDIR
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Import what the state lacks without asking GCP whether it still exists
    #[arg(long)]
    without_gcp: bool,
    #[command(flatten)]
    terraform: ConfigFlags,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    gcp: GcpArgs,
}

pub fn run(args: &RollbackArgs, console: Console) -> Result<Status> {
    check_plan::load_ledger(&args.folder)?;
    let lock = FolderLock::acquire(&args.folder)?;
    let folder = Folder::read(&args.folder)?;
    let filter = Filter { include: args.include.clone(), exclude: args.exclude.clone() };
    let mut resources = rollback::select(&folder.ledger, &filter)?;
    let (runtime, catalog) = (runtime()?, Catalog::load(None));
    let is_handed_over = |it: &String| folder.ledger.resources[it].phase > Phase::Generated;
    if !resources.iter().any(is_handed_over) {
        let find_gone = args.gone_finder(&[], &runtime, &catalog, console);
        let restoration = args.restoration(&folder, &resources, &find_gone)?;
        return args.restore_alone(&restoration, &folder, &lock, console);
    }
    let cluster = runtime.block_on(args.cluster.connect())?;
    let leavers = runtime.block_on(rollback::inspect(&cluster, &folder, &resources, &catalog))?;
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
    let find_gone = args.gone_finder(&leavers, &runtime, &catalog, console);
    undo::show(&args.restoration(&folder, &resources, &find_gone)?, console)?;
    let question = format!("Delete {} object(s) from {}?", leavers.len(), cluster.server);
    if args.dry_run || !(args.yes || confirm(&question)?) {
        console.message("Nothing has been changed.");
        return Ok(if args.dry_run { Status::Fine } else { Status::Failed });
    }

    let mut ledger = folder.ledger.clone();
    let withdrawal =
        Withdrawal { root: &args.folder, lock: &lock, cluster: &cluster, timeout: args.timeout };
    let withdrawn =
        runtime.block_on(withdrawal.run(&leavers, &mut ledger, |leaver, problem| {
            show_problem(console, describe(&leaver.name, leaver.record), problem)
        }))?;
    let failed: Vec<_> = leavers.iter().filter(|it| !withdrawn.contains(it.resource)).collect();
    failed.iter().for_each(|leaver| _ = resources.remove(leaver.resource));
    // The deletions may have taken minutes, in which the code and the state can change.
    let restoration = args.restoration(&folder, &resources, &find_gone)?;
    undo::carry_out(&restoration, &mut ledger, &lock, console)?;
    let mut remarks = withdrawal.finish(&withdrawn, &folder, ledger)?;
    remarks.extend(setup::refresh(&args.folder, &catalog)?);
    remarks.iter().for_each(|it| console.message(plain(it)));
    let gone = withdrawn.intersection(&restoration.gone).count();
    let rest = if gone > 0 { format!(", {gone} no longer in GCP") } else { String::new() };
    console.message(format_args!(
        "{} given back, {} failed{rest}.",
        withdrawn.len() - gone,
        failed.len()
    ));
    Ok(if failed.is_empty() { Status::Fine } else { Status::Failed })
}

impl RollbackArgs {
    fn restoration(
        &self,
        folder: &Folder,
        resources: &BTreeSet<String>,
        find_gone: &GoneFinder,
    ) -> Result<Restoration> {
        let (state, settings) = (self.state.as_deref(), self.settings.as_deref());
        let scope = Scope::Rollback(resources, find_gone);
        undo::restoration(&self.folder, &folder.ledger, scope, &self.terraform, state, settings)
    }

    /// Asks GCP once for each resource whose object does not show that it exists. One of which GCP
    /// says nothing is imported: if it is gone, the plan fails and nothing is lost.
    fn gone_finder<'a>(
        &'a self,
        leavers: &[Leaver],
        runtime: &'a tokio::runtime::Runtime,
        catalog: &'a Catalog,
        console: Console,
    ) -> Box<GoneFinder<'a>> {
        let ready = leavers.iter().filter(|it| it.is_ready).map(|it| it.resource.to_owned());
        let known = RefCell::new((ready.collect::<BTreeSet<_>>(), BTreeSet::new()));
        Box::new(move |mut resources: BTreeMap<String, Resource>| {
            let (asked, gone) = &mut *known.borrow_mut();
            let identities: BTreeSet<_> = resources.keys().cloned().collect();
            resources.retain(|identity, _| asked.insert(identity.clone()));
            if !resources.is_empty() && !self.without_gcp {
                let client = self.gcp.client()?;
                let answer = match client.has_credentials() {
                    true => runtime.block_on(rollback::find_gone(resources, catalog, &client)),
                    false => Err(anyhow::anyhow!("there are no credentials")),
                };
                match answer {
                    Ok(found) => gone.extend(found),
                    Err(error) => console.warning(format_args!(
                        "GCP has not been asked what still exists, so all that the state lacks is imported: {error}"
                    )),
                }
            }
            Ok(&identities & gone)
        })
    }

    /// The ledger shows nothing as handed over, which after a revert need not be true.
    fn restore_alone(
        &self,
        restoration: &Restoration,
        folder: &Folder,
        lock: &FolderLock,
        console: Console,
    ) -> Result<Status> {
        if restoration.instances == 0 {
            console.message("Nothing to roll back: nothing that is selected has been handed over.");
            return Ok(Status::Fine);
        }
        undo::show(restoration, console)?;
        if self.dry_run || !(self.yes || confirm("Make these edits?")?) {
            console.message("Nothing has been changed.");
            return Ok(if self.dry_run { Status::Fine } else { Status::Failed });
        }
        let mut ledger = folder.ledger.clone();
        undo::carry_out(restoration, &mut ledger, lock, console)?;
        ledger.save(&self.folder)?;
        console.warning(
            "the ledger shows none of these as handed over, so no object has been deleted. If a cluster still has them, restore tf2kcc.lock from after the handover, and run this again.",
        );
        Ok(Status::Fine)
    }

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
