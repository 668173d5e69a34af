//! One state's release, from the edits to the checked plan.

use anyhow::Result;
use tf2kcc_terraform::backend::root_copy::RootCopy;
use tf2kcc_terraform::forget::{Release, ReleaseRequest};
use tf2kcc_terraform::{Method, check, script};

use super::{ReleaseEvent, ReleaseRun, ReleaseStage, StateRelease};

const NO_PLAN_FILE: &str = "Saving a generated plan is currently not supported";

impl ReleaseRun<'_> {
    /// A root module that other states may run is released through a copy of it.
    pub(super) fn forget(&mut self, mut request: ReleaseRequest) -> Result<Result<()>> {
        let release = match Release::prepare_if_due(self.root, &request)? {
            Ok(release) => release,
            Err(why) => return Ok(Err(why)),
        };
        if release.tool.directory != request.settings.directory {
            (self.tell)(ReleaseEvent::RunsInCopy(&release.tool.directory))?;
        }
        let copy = match &release.method {
            Method::SharedCode(why) if !release.leaving.is_empty() => {
                RootCopy::of(&request.settings, request.state_file)?.map(|copy| (copy, why))
            }
            _ => None,
        };
        let Some((copy, why)) = copy else { return self.carry_out(&release, &request).map(Ok) };
        (self.tell)(ReleaseEvent::NeedsCopy { copy: &copy, why })?;
        if self.lock.is_none() {
            request.settings.assumes_root_copy = true;
            return self.carry_out(&Release::prepare(self.root, &request)?, &request).map(Ok);
        }
        copy.write()?;
        request.settings.directory.clone_from(&copy.directory);
        let is_used = Release::prepare(self.root, &request)
            .and_then(|it| self.carry_out(&it, &request).map(|()| !it.leaving.is_empty()));
        match is_used {
            Ok(true) => (self.tell)(ReleaseEvent::CopyWritten(&copy))?,
            _ => copy.delete_if_unedited()?,
        }
        is_used.map(|_| Ok(()))
    }

    fn carry_out(&mut self, release: &Release, request: &ReleaseRequest) -> Result<()> {
        let mut outcome = StateRelease {
            source: release.source.clone(),
            directory: release.tool.directory.clone(),
            leaving: release.leaving.clone(),
            refusals: release.refusals.clone(),
            diff: release.diff.clone(),
            written: self.lock.is_some(),
            script: release.script.clone(),
            plan: None,
            apply: None,
            fine: release.refusals.is_empty(),
        };
        match (self.request.stage, self.lock) {
            (ReleaseStage::Write { plans }, Some(lock)) => {
                (self.tell)(ReleaseEvent::Drafted(release))?;
                let state_file = request.state_file;
                let is_validated = state_file.is_none() && !self.request.options.no_validate;
                release.write(self.root, lock, is_validated)?;
                // With a state file nothing runs in the directory, and code that is not validated may not even plan.
                let can_plan = plans.unwrap_or(is_validated)
                    && state_file.is_none()
                    && release.script.is_none();
                match can_plan {
                    _ if !outcome.fine && release.leaving.is_empty() => {}
                    // A plan takes long, and a tree has many units that were released earlier.
                    _ if self.has_several_states
                        && release.leaving.is_empty()
                        && release.diff.is_empty() => {}
                    true => self.check_plan(release, plans == Some(true), &mut outcome)?,
                    false => {
                        (self.tell)(ReleaseEvent::Unplanned { release, state_file, is_validated })?
                    }
                }
            }
            (ReleaseStage::Preview, _) => (self.tell)(ReleaseEvent::Previewed(release))?,
            _ => (self.tell)(ReleaseEvent::Shown(release))?,
        }
        self.outcome.states.push(outcome);
        Ok(())
    }

    fn check_plan(
        &self,
        release: &Release,
        is_demanded: bool,
        outcome: &mut StateRelease,
    ) -> Result<()> {
        (self.tell)(ReleaseEvent::Planning(&release.tool.directory))?;
        let plan = match release.tool.plan(&release.plan_file, &self.request.options.variable_files)
        {
            Err(error) if error.to_string().contains(NO_PLAN_FILE) => {
                outcome.fine &= !is_demanded;
                return (self.tell)(ReleaseEvent::PlansRemotely(release));
            }
            plan => plan?,
        };
        let checked =
            check::check("the plan", &plan, &self.project.ledger()?, Some(&release.source), false)?;
        (self.tell)(ReleaseEvent::PlanChecked(&checked))?;
        if checked.problems.is_empty() && !checked.forgotten.is_empty() {
            let arguments = ["apply".to_owned(), release.plan_file.display().to_string()];
            outcome.apply = Some(script::command(&release.tool, arguments));
        } else {
            std::fs::remove_file(&release.plan_file)?;
        }
        outcome.fine &= checked.problems.is_empty();
        outcome.plan = Some(checked);
        Ok(())
    }
}
