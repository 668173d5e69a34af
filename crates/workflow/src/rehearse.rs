//! `rehearse`: the user's own controller adopts the wave where it cannot write.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tf2kcc_cluster::selection;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_rehearsal::cast::Cast;
use tf2kcc_rehearsal::definitions;
use tf2kcc_rehearsal::redaction::Redactor;
use tf2kcc_rehearsal::results::RehearsalResults;
use tf2kcc_rehearsal::stage::{self, Stage};

use crate::project::runtime;
use crate::{ClusterChoice, Judged, Project, ReportNeeds};

pub struct RehearseRequest {
    pub controller: Option<PathBuf>,
    pub with_held_back: bool,
    pub reads_secrets: bool,
    pub patience: Duration,
    /// Whether the CRDs come from the cluster even if it is not named.
    pub takes_cluster_crds: bool,
    pub cluster: ClusterChoice,
    /// Whether to keep the outcomes out of the ledger.
    pub is_dry_run: bool,
}

pub struct Rehearsal {
    pub judged: Judged,
    /// Whether the controller would change or create something, or fail.
    pub has_fault: bool,
}

/// Gives none if all that is selected is adopted.
pub fn rehearse(
    project: &Project,
    request: &RehearseRequest,
    needs: &ReportNeeds,
) -> Result<Option<Rehearsal>> {
    let (root, audience) = (project.migrated_root()?, project.audience);
    let configured = || Some(project.config.path(project.config.controller.as_ref()?));
    let controller = request.controller.clone().or_else(configured).ok_or_else(|| {
        hinted(
            "a rehearsal needs Config Connector's `manager`",
            "name it with --controller, or `controller` in tf2kcc.toml; docs/rehearsal.md says where to get it",
        )
    })?;
    stage::confirm_programs(&controller)?;
    let mut criteria = project.criteria()?;
    let _lock = project.lock()?;
    let folder = Folder::read(root)?;
    let (mut ledger, catalog, settings) =
        (folder.ledger.clone(), &criteria.catalog, &mut criteria.settings);
    let cast = Cast::select(root, &folder, &settings.filter, request.with_held_back, catalog)?;
    if cast.wave().is_empty() {
        return selection::confirm_any_adopted(&ledger, &settings.filter).map(|()| None);
    }
    let mut sources =
        project.load(&project.given_or_recorded(cast.owners(&ledger), &ledger)?, catalog)?;
    let files = project.prepare_report(needs, &mut sources, settings)?;

    let (runtime, kinds) = (runtime()?, cast.kinds());
    let own = if project.options.crds.is_none()
        && (request.takes_cluster_crds || request.cluster.is_named())
    {
        let cluster = runtime.block_on(request.cluster.connect())?;
        Some(runtime.block_on(definitions::in_cluster(&cluster, &kinds))?)
    } else {
        project.crd_documents()?
    };
    if own.is_none() {
        audience.remark("The CRDs are made from the catalog. --crds or --context gives your own.");
    }
    let definitions = definitions::of_kinds(&kinds, own.as_deref(), catalog);
    let redactor = Arc::new(Redactor::new(&sources, catalog, &settings.secret_marks));
    let meter = audience.meter("Rehearsing");
    let stage = Stage {
        controller: &controller,
        client: project.options.sources.client()?,
        reads_secrets: request.reads_secrets,
        patience: request.patience,
        redactor: redactor.clone(),
        meter: &*meter,
    };
    let seen = runtime.block_on(stage.rehearse(&cast, &definitions))?;
    drop(meter);
    let results = RehearsalResults::of(&cast, seen, catalog, &redactor);
    if !request.is_dry_run {
        results.record(&mut ledger);
        ledger.save(root)?;
    }
    if let Some(release) = results.release.as_ref().filter(|it| **it != settings.kcc_version) {
        audience.warn(&format!(
            "the controller is release {release}, and the manifests are judged for {}. Give --kcc-version {release} here and to `migrate`.",
            settings.kcc_version
        ));
    }
    Ok(Some(Rehearsal {
        judged: project.judge_folder((sources, files), (&criteria, &folder), &results.objects),
        has_fault: results.objects.iter().any(|it| it.record.outcome.is_fault()),
    }))
}
