//! Keeps what a handover holds back out of `manifests/`, where a GitOps tool would find it.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use tf2kcc_core::engine::{self, Job};
use tf2kcc_core::model::ledger::{Hold, ObjectRecords, Phase};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::layout::Area;
use tf2kcc_core::verify::codes;

use super::{Handover, HandoverEvent, Operator};
use crate::preflight::Survey;
use crate::selection;
use crate::wave::Wave;

impl Handover<'_> {
    fn job<'a>(&'a self, folder: &'a Folder) -> Job<'a> {
        Job { catalog: self.catalog, settings: self.settings, folder }
    }

    /// The folder as it would be with what this run selects and may take from `review/`: what an
    /// earlier one has moved out, and what waits only for a read of GCP.
    pub(super) fn with_withheld(&self, stored: &Folder, reads_gcp: bool) -> Result<Option<Folder>> {
        let is_due = |object: &ObjectRecords| {
            let record = object[0].1;
            (record.hold.is_some_and(Hold::is_of_handover) || record.needs_refresh && reads_gcp)
                && Area::of(&record.file) == Area::Review
                && selection::is_selected(object, &self.settings.filter)
        };
        let due = stored.ledger.by_object().into_iter().filter(is_due).flatten();
        let holds = BTreeMap::from_iter(due.map(|(identity, _)| (identity.as_str(), None)));
        let changes = (!holds.is_empty()).then(|| engine::relocate(&holds, self.job(stored)));
        Ok(changes.transpose()?.map(|changes| changes.applied_to(stored)))
    }

    /// Fails for what would be synced with the wave. The wave's own faults hold their objects back.
    pub(super) fn confirm_safe(&self, folder: &Folder, wave: &Wave) -> Result<()> {
        let faults = engine::faults(self.job(folder));
        let records = wave.members.iter().map(|it| &folder.ledger.resources[&it.resource]);
        let own: HashSet<_> = records.clone().map(|it| (&it.file, &it.kind, &it.name)).collect();
        let files: HashSet<_> = records.map(|it| &it.file).collect();
        let others = engine::unsafe_to_sync(&faults).filter(|(entry, finding)| {
            match entry.objects.first() {
                Some(it) => !own.contains(&(&it.file, &it.kind, &it.name)),
                None if finding.code == codes::UNREADABLE_MANIFEST.id => {
                    !files.contains(&entry.source)
                }
                // This run writes the orderings itself.
                None => finding.code != codes::STALE_SETUP.id,
            }
        });
        match Vec::from_iter(others) {
            others if others.is_empty() => Ok(()),
            others => Err(engine::sync_error(others)),
        }
    }

    /// Moves the wave's files to where the checks put them, and gives the folder if any has moved.
    /// `unverified` has the positions of the members that verification has held back.
    pub(super) fn withhold(
        &self,
        stored: &Folder,
        (wave, unverified): (&Wave, &HashSet<usize>),
        survey: &Survey,
        operator: &mut dyn Operator,
    ) -> Result<Option<Folder>> {
        let (mut holds, mut leaving, mut staying) = (BTreeMap::new(), 0, 0);
        for (position, member) in wave.members.iter().enumerate() {
            let is_out =
                Area::of(&stored.ledger.resources[&member.resource].file) != Area::Manifests;
            let hold = match wave.is_going(position) {
                true if is_out => None,
                true => continue,
                false if self.applies() || is_out => continue,
                // A tool would prune it, and with a wrong annotation that deletes the resource.
                false if survey.holds(member) => {
                    staying += 1;
                    continue;
                }
                false if unverified.contains(&position) => Some(Hold::Verification),
                false => Some(Hold::Handover),
            };
            leaving += usize::from(hold.is_some());
            holds.extend(member.resources().map(|identity| (identity.as_str(), hold)));
        }
        if staying > 0 {
            let warning = format!(
                "{staying} object(s) that are held back are in the cluster already, so they stay in manifests/. `tf2kcc rollback` takes them out."
            );
            operator.hear(HandoverEvent::Warning(&warning), &stored.ledger)?;
        }
        let is_unselected = |it: &ObjectRecords| {
            let is_synced =
                it[0].1.phase == Phase::Generated && Area::of(&it[0].1.file) == Area::Manifests;
            is_synced && !selection::is_selected(it, &self.settings.filter)
        };
        let is_ordered = stored.setup.keys().any(|path| !path.ends_with("namespaces.yaml"));
        let unselected = stored.ledger.by_object().into_iter().filter(is_unselected).count();
        if unselected > 0 && !self.applies() && !is_ordered {
            let warning = format!(
                "manifests/ also has {unselected} object(s) of later waves, which your tool must not sync yet. `tf2kcc plan --write-ordering` keeps it from them."
            );
            operator.hear(HandoverEvent::Warning(&warning), &stored.ledger)?;
        }
        if holds.is_empty() {
            return Ok(None);
        }
        let changes = engine::relocate(&holds, self.job(stored))?;
        changes.apply_moves(self.root, stored)?;
        let remark = match leaving {
            0 => "Moved what is no longer held back to manifests/. Commit that with tf2kcc.lock."
                .to_owned(),
            _ => format!(
                "Moved {leaving} object(s) that are held back to review/. Commit that with tf2kcc.lock. A later handover brings back each that passes."
            ),
        };
        operator.hear(HandoverEvent::Remark(&remark), &changes.ledger)?;
        Folder::read(self.root).map(Some)
    }
}
