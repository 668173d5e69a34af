//! `rollback`: the objects go, and their cloud resources return to Terraform.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_cluster::rollback::{self, Leaver, Withdrawal};
use tf2kcc_core::model::filter::Filter;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::model::source::Resource;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::plan::setup;
use tf2kcc_terraform::backend;
use tf2kcc_terraform::restore::{GoneFinder, Overrides, Restoration, Scope};
use tokio::runtime::Runtime;

use crate::project::runtime;
use crate::release::Restored;
use crate::{ClusterChoice, Project};

pub struct RollbackRequest {
    pub filter: Filter,
    pub is_dry_run: bool,
    pub is_confirmed: bool,
    /// Whether no GitOps tool will apply the objects again.
    pub is_removed_from_git: bool,
    pub timeout: Duration,
    pub state_file: Option<PathBuf>,
    pub reads_gcp: bool,
    pub cluster: ClusterChoice,
}

pub enum RollbackEvent<'a> {
    Problem(&'a Leaver<'a>, &'a Problem),
    /// A GitOps tool would bring these back.
    InGit(&'a [&'a Leaver<'a>]),
    Planned(&'a [Leaver<'a>]),
    Drafted(&'a Restoration),
    Restored(&'a Restoration),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RollbackEnding {
    #[default]
    NothingToDo,
    Refused,
    DryRun,
    Declined,
    /// Only the code was changed: the ledger shows no object.
    Restored,
    Ran,
}

#[derive(Default, Serialize)]
pub struct RollbackOutcome {
    pub ending: RollbackEnding,
    pub objects: Vec<ObjectName>,
    pub failed: Vec<ObjectName>,
    pub given_back: usize,
    /// How many of the deleted objects' resources GCP no longer has.
    pub gone: usize,
    pub terraform: Restored,
}

struct Rollback<'a> {
    project: &'a Project<'a>,
    request: &'a RollbackRequest,
    tell: &'a dyn Fn(RollbackEvent) -> Result<()>,
    root: &'a Path,
    lock: FolderLock,
    folder: Folder,
    runtime: Runtime,
    catalog: Catalog,
}

pub fn roll_back(
    project: &Project,
    request: &RollbackRequest,
    tell: &dyn Fn(RollbackEvent) -> Result<()>,
) -> Result<RollbackOutcome> {
    let (lock, root) = (project.lock()?, project.root()?);
    let (folder, runtime, catalog) = (Folder::read(root)?, runtime()?, Catalog::load(None));
    let resources = rollback::select(&folder.ledger, &request.filter)?;
    let is_in_cluster =
        resources.iter().any(|it| folder.ledger.resources[it].phase > Phase::Generated);
    let run = Rollback { project, request, tell, root, lock, folder, runtime, catalog };
    if is_in_cluster { run.withdraw(resources) } else { run.restore_alone(&resources) }
}

impl Rollback<'_> {
    fn withdraw(&self, mut resources: BTreeSet<String>) -> Result<RollbackOutcome> {
        let Self { root, lock, folder, runtime, catalog, tell, .. } = self;
        let cluster = runtime.block_on(self.request.cluster.connect())?;
        let leavers = runtime.block_on(rollback::inspect(&cluster, folder, &resources, catalog))?;
        let objects = leavers.iter().map(|leaver| leaver.name.clone()).collect();
        let outcome =
            RollbackOutcome { objects, ending: RollbackEnding::Refused, ..Default::default() };
        if !self.is_clear(&leavers)? {
            return Ok(outcome);
        }
        tell(RollbackEvent::Planned(&leavers))?;
        let find_gone = self.gone_finder(&leavers);
        let drafted = self.restoration(&resources, &find_gone)?;
        let question = format!("Delete {} object(s) from {}?", leavers.len(), cluster.server);
        if let Some(ending) = self.stop_before(&drafted, &question)? {
            return Ok(RollbackOutcome {
                ending,
                terraform: Restored::of(&drafted, false),
                ..outcome
            });
        }

        let mut ledger = folder.ledger.clone();
        let withdrawal =
            Withdrawal { root, lock, cluster: &cluster, timeout: self.request.timeout };
        let hears = |leaver: &Leaver, problem: &Problem| {
            drop(tell(RollbackEvent::Problem(leaver, problem)))
        };
        let withdrawn = runtime.block_on(withdrawal.run(&leavers, &mut ledger, hears))?;
        let failed: Vec<_> = leavers.iter().filter(|it| !withdrawn.contains(it.resource)).collect();
        failed.iter().for_each(|leaver| _ = resources.remove(leaver.resource));
        // The deletions may have taken minutes, in which the code and the state can change.
        let restoration = self.restoration(&resources, &find_gone)?;
        self.carry_out(&restoration, &mut ledger)?;
        let mut remarks = withdrawal.finish(&withdrawn, folder, ledger)?;
        remarks.extend(setup::refresh(root, catalog)?);
        remarks.iter().for_each(|remark| self.project.audience.remark(remark));
        let gone = withdrawn.intersection(&restoration.gone).count();
        Ok(RollbackOutcome {
            ending: RollbackEnding::Ran,
            failed: failed.iter().map(|leaver| leaver.name.clone()).collect(),
            given_back: withdrawn.len() - gone,
            gone,
            terraform: Restored::of(&restoration, true),
            ..outcome
        })
    }

    /// The ledger shows nothing as handed over, which after a revert need not be true.
    fn restore_alone(&self, resources: &BTreeSet<String>) -> Result<RollbackOutcome> {
        let restoration = self.restoration(resources, &self.gone_finder(&[]))?;
        if restoration.instances == 0 {
            return Ok(RollbackOutcome::default());
        }
        let stop = self.stop_before(&restoration, "Make these edits?")?;
        if stop.is_none() {
            let mut ledger = self.folder.ledger.clone();
            self.carry_out(&restoration, &mut ledger)?;
            ledger.save(self.root)?;
        }
        let (ending, terraform) =
            (stop.unwrap_or(RollbackEnding::Restored), Restored::of(&restoration, stop.is_none()));
        Ok(RollbackOutcome { ending, terraform, ..Default::default() })
    }

    fn stop_before(&self, drafted: &Restoration, question: &str) -> Result<Option<RollbackEnding>> {
        (self.tell)(RollbackEvent::Drafted(drafted))?;
        if self.request.is_dry_run {
            return Ok(Some(RollbackEnding::DryRun));
        }
        let goes_on = self.request.is_confirmed || self.project.audience.consents(question)?;
        Ok((!goes_on).then_some(RollbackEnding::Declined))
    }

    /// Works out how Terraform gets these resources back, and fails if it would not manage one of them.
    fn restoration(
        &self,
        resources: &BTreeSet<String>,
        find_gone: &GoneFinder,
    ) -> Result<Restoration> {
        let program = self.project.options.sources.tool.as_deref();
        // A tree is no unit: each of those is where the folder has recorded.
        let is_tree = |it: &&Path| backend::tree(it, program).is_ok_and(|units| !units.is_empty());
        let overrides = Overrides {
            directory: self.project.sole_terraform_dir().filter(|it| !is_tree(it)),
            program,
            state_file: self.request.state_file.as_deref(),
            secret_marks: &self.project.config.secret_marks(),
        };
        Restoration::prepare(
            self.root,
            &self.folder.ledger,
            Scope::Rollback(resources, find_gone),
            overrides,
        )
    }

    /// The caller saves the ledger.
    fn carry_out(&self, restoration: &Restoration, ledger: &mut Ledger) -> Result<()> {
        if restoration.instances == 0 {
            return Ok(());
        }
        restoration.write(&self.lock)?;
        restoration.update(ledger);
        (self.tell)(RollbackEvent::Restored(restoration))
    }

    /// Asks GCP once for each resource whose object does not show that it exists. One of which GCP
    /// says nothing is imported: if it is gone, the plan fails and nothing is lost.
    fn gone_finder<'a>(&'a self, leavers: &[Leaver]) -> Box<GoneFinder<'a>> {
        let ready = leavers.iter().filter(|it| it.is_ready).map(|it| it.resource.to_owned());
        let known = RefCell::new((ready.collect::<BTreeSet<_>>(), BTreeSet::new()));
        Box::new(move |mut resources: BTreeMap<String, Resource>| {
            let (asked, gone) = &mut *known.borrow_mut();
            let identities: BTreeSet<_> = resources.keys().cloned().collect();
            resources.retain(|identity, _| asked.insert(identity.clone()));
            if !resources.is_empty() && self.request.reads_gcp {
                let client = self.project.options.sources.client()?;
                let answer = match client.has_credentials() {
                    true => self.runtime.block_on(rollback::find_gone(
                        resources,
                        &self.catalog,
                        &client,
                    )),
                    false => Err(anyhow::anyhow!("there are no credentials")),
                };
                match answer {
                    Ok(found) => gone.extend(found),
                    Err(error) => self.project.audience.warn(&format!(
                        "GCP has not been asked what still exists, so all that the state lacks is imported: {error}"
                    )),
                }
            }
            Ok(&identities & gone)
        })
    }

    /// Says what stands in the way. `abandon` comes before Git, since a GitOps tool deletes too.
    fn is_clear(&self, leavers: &[Leaver]) -> Result<bool> {
        for leaver in leavers {
            leaver
                .problems
                .iter()
                .try_for_each(|it| (self.tell)(RollbackEvent::Problem(leaver, it)))?;
        }
        if leavers.iter().any(|leaver| !leaver.problems.is_empty()) {
            return Ok(false);
        }
        let in_git = Vec::from_iter(
            leavers.iter().filter(|it| it.is_in_git && !self.request.is_removed_from_git),
        );
        if !in_git.is_empty() {
            (self.tell)(RollbackEvent::InGit(&in_git))?;
        }
        Ok(in_git.is_empty())
    }
}
