//! `release`: each state forgets what is adopted, or takes that back.

mod events;
mod forgetting;
mod targets;
mod undoing;

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;
use tf2kcc_terraform::{ReleaseSettings, forget};

use crate::Project;
use crate::footing::Footing;
pub use events::{ReleaseEvent, ReleaseListener, ReleaseOutcome, Restored, StateRelease};
use targets::{Target, Targets};

#[derive(Clone, Default)]
pub struct ReleaseOptions {
    /// The state's name in the ledger.
    pub source: Option<String>,
    pub own_modules: Vec<PathBuf>,
    pub is_own_root: bool,
    pub is_shared_code: bool,
    pub no_copy: bool,
    /// What is to leave the state without a handover.
    pub forgotten: Vec<Address>,
    pub no_validate: bool,
    pub variable_files: Vec<PathBuf>,
}

/// How far a run goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReleaseStage {
    Preview,
    Show,
    /// With whether a plan is to be made; without the user's word, one is made where it can be.
    Write {
        plans: Option<bool>,
    },
    Undo {
        writes: bool,
    },
}

pub struct ReleaseRequest {
    pub options: ReleaseOptions,
    pub stage: ReleaseStage,
    pub state_file: Option<PathBuf>,
}

impl ReleaseOptions {
    pub(crate) fn settings(&self, project: &Project, directory: &Path) -> Result<ReleaseSettings> {
        let mut configured = project.config.release_settings();
        configured.own_roots.extend(self.is_own_root.then(|| directory.to_owned()));
        let absolute =
            |paths: &[PathBuf]| paths.iter().map(std::path::absolute).collect::<Result<_, _>>();
        Ok(ReleaseSettings {
            directory: std::path::absolute(directory)?,
            program: project.options.sources.tool.clone(),
            own_modules: absolute(&self.own_modules)?,
            shared_code: self.is_shared_code,
            no_copy: self.no_copy,
            variable_files: absolute(&self.variable_files)?,
            ..configured
        })
    }
}

struct ReleaseRun<'a> {
    project: &'a Project<'a>,
    root: &'a Path,
    request: &'a ReleaseRequest,
    /// None for a run that changes nothing.
    lock: Option<&'a FolderLock>,
    tell: ReleaseListener<'a>,
    outcome: ReleaseOutcome,
    has_several_states: bool,
}

/// `footing` is that of a handover in the same run, which holds the folder's lock.
pub fn release(
    project: &Project,
    request: &ReleaseRequest,
    footing: Option<&Footing>,
    tell: ReleaseListener,
) -> Result<ReleaseOutcome> {
    let root = project.migrated_root()?;
    let own = (footing.is_none() && request.stage != ReleaseStage::Preview)
        .then(|| project.lock())
        .transpose()?;
    let writes =
        matches!(request.stage, ReleaseStage::Write { .. } | ReleaseStage::Undo { writes: true });
    let lock = own.as_ref().or(footing.map(|it| &it.lock)).filter(|_| writes);
    let (targets, outcome) = (targets::find(project, request)?, ReleaseOutcome::default());
    let has_several_states = matches!(targets, Targets::Several(_));
    let mut run = ReleaseRun { project, root, request, lock, tell, outcome, has_several_states };
    match targets {
        Targets::One(target) => run.work_in(&target)??,
        Targets::Several(targets) => run.work_in_each(targets)?,
    }
    Ok(run.outcome)
}

impl ReleaseRun<'_> {
    /// The inner error says why there is nothing to do.
    fn work_in(&mut self, target: &Target) -> Result<Result<()>> {
        let options = &self.request.options;
        let request = forget::ReleaseRequest {
            settings: options.settings(self.project, &target.directory)?,
            state_file: target.state_file.as_deref(),
            source: target.source.as_deref(),
            named: &options.forgotten,
            is_preview: self.request.stage == ReleaseStage::Preview,
        };
        match self.request.stage {
            ReleaseStage::Undo { .. } => self.undo(&request, &target.directory),
            _ => self.forget(request),
        }
    }

    /// One that fails does not stop the others: no state's outputs change.
    fn work_in_each(
        &mut self,
        targets: Vec<Result<Target, (String, anyhow::Error)>>,
    ) -> Result<()> {
        for target in targets {
            let worked = target.and_then(|target| {
                let worked = (self.tell)(ReleaseEvent::Enters(&target.directory))
                    .and_then(|()| self.work_in(&target));
                match worked {
                    // The ledger has work for this state, so it must not be passed over.
                    Ok(Err(why)) if target.source.is_some() && self.lock.is_some() => Err(why),
                    other => other,
                }
                .map_err(|error| (target.directory.display().to_string(), error))
            });
            match worked {
                Ok(Ok(())) => {}
                Ok(Err(why)) => (self.tell)(ReleaseEvent::PassedOver(&why))?,
                Err((name, error)) => {
                    (self.tell)(ReleaseEvent::Failed(&error))?;
                    self.outcome.failed.push(name);
                }
            }
        }
        let is_undo = matches!(self.request.stage, ReleaseStage::Undo { .. });
        if self.outcome.states.is_empty() && self.outcome.failed.is_empty() && !is_undo {
            return Err(hinted(
                "no state has anything to release",
                "give the folder that `tf2kcc migrate` wrote for these states, and run `tf2kcc handover` first",
            ));
        }
        Ok(())
    }
}
