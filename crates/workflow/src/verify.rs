//! `verify`: a folder's manifests against their sources.

use anyhow::Result;
use tf2kcc_core::output::folder::Folder;

use crate::{Judged, Project, ReportNeeds};

pub struct Verification {
    pub judged: Judged,
    /// Whether `migrate` wrote the folder, so that `handover` can take it.
    pub has_ledger: bool,
}

pub fn verify(project: &Project, needs: &ReportNeeds) -> Result<Verification> {
    let mut criteria = project.criteria_with_warning()?;
    let folder = Folder::read_any(project.root()?)?;
    let ledger = &folder.ledger;
    let records = ledger
        .resources
        .values()
        .filter(|it| !project.config.names_a_source() && !it.is_released());
    let wanted = project.given_or_recorded(records.flat_map(|it| &it.owners), ledger)?;
    let mut sources = project.load(&wanted, &criteria.catalog)?;
    criteria.settings.departures =
        project.departures((&wanted, &sources), ledger, &criteria.catalog);
    let files = project.prepare_report(needs, &mut sources, &mut criteria.settings)?;
    let judged = project.judge_folder((sources, files), (&criteria, &folder), &[]);
    Ok(Verification { judged, has_ledger: !ledger.resources.is_empty() })
}
