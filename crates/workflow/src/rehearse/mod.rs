//! `rehearse`: the user's own controller adopts objects where it cannot write.

mod whole;

use std::sync::Arc;

use anyhow::Result;
use semver::Version;
use tf2kcc_core::model::ledger;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_rehearsal::cast::Cast;
use tf2kcc_rehearsal::redaction::Redactor;
use tf2kcc_rehearsal::results::RehearsalResults;

use crate::staging::{Staging, StagingRequest};
use crate::{Judged, Project, ReportNeeds};

pub struct RehearseRequest {
    pub staging: StagingRequest,
    pub with_held_back: bool,
    /// Whether to take every object, and not only the next handover's.
    pub takes_all: bool,
    /// Whether to keep the outcomes out of the ledger.
    pub is_dry_run: bool,
}

pub struct Rehearsal {
    pub judged: Judged,
    /// Whether the controller would change or create something, or fail.
    pub has_fault: bool,
}

/// Takes the next handover's objects or, where there are none, all.
pub fn rehearse(
    project: &Project,
    request: &RehearseRequest,
    needs: &ReportNeeds,
) -> Result<Rehearsal> {
    let (root, staging) = (project.root()?, Staging::new(project, &request.staging)?);
    let mut criteria = project.criteria()?;
    if request.takes_all || !root.join(ledger::FILE_NAME).exists() {
        return whole::rehearse(project, &staging, &criteria);
    }
    let _lock = project.lock()?;
    let folder = Folder::read(root)?;
    let (mut ledger, catalog, settings) =
        (folder.ledger.clone(), &criteria.catalog, &mut criteria.settings);
    let cast = Cast::select(root, &folder, &settings.filter, request.with_held_back, catalog)?;
    if cast.wave().is_empty() {
        return whole::rehearse(project, &staging, &criteria);
    }
    let mut sources =
        project.load(&project.given_or_recorded(cast.owners(&ledger), &ledger)?, catalog)?;
    let files = project.prepare_report(needs, &mut sources, settings)?;
    let redactor = Arc::new(Redactor::new(&sources, catalog, &settings.secret_marks));
    let results = RehearsalResults::of(
        &cast,
        staging.perform(&cast, &[], catalog, &redactor)?.acts,
        catalog,
        &redactor,
    );
    if !request.is_dry_run {
        results.record(&mut ledger);
        ledger.save(root)?;
    }
    warn_of_release(project, results.release.as_ref(), &settings.kcc_version);
    Ok(Rehearsal {
        judged: project.judge_folder((sources, files), (&criteria, &folder), &results.objects),
        has_fault: results.objects.iter().any(|it| it.record.outcome.is_fault()),
    })
}

fn warn_of_release(project: &Project, controller: Option<&Version>, judged_for: &Version) {
    if let Some(release) = controller.filter(|it| *it != judged_for) {
        project.audience.warn(&format!(
            "the controller is release {release}, and the manifests are judged for {judged_for}. Give --kcc-version {release} here and to `migrate`."
        ));
    }
}
