//! Puts the grants that one state has on one target into one policy, and verifies them there. The
//! rest of a migration knows only that several resources can share an object.
//!
//! A policy for each state lets the states go in different waves: the controller revokes only what
//! the same object has granted. Grants that are held back get policies of their own. But a policy
//! that has been in `manifests/` may have been synced, and would revoke a grant that it lost, so it
//! leaves that folder whole.

mod merging;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::Mapping;

use super::slots::Slot;
use crate::convert::references::Referents;
use crate::convert::{Converted, name_account};
use crate::engine::Job;
use crate::estate::{Estate, Member, Subject};
use crate::manifest::{Object, grouped};
use crate::model::finding::Severity;
use crate::model::ledger::{Hold, Ledger, Record};
use crate::model::name::Name;
use crate::model::report::ObjectSummary;
use crate::model::settings::Iam;
use crate::output::layout::Area;
pub use merging::Grouper;

/// Which grants go into policies.
pub struct Grouping<'a> {
    takes_all: bool,
    /// The files of the policies whose grants stay grouped, whatever the settings say.
    partly_selected: HashSet<&'a str>,
}

impl<'a> Grouping<'a> {
    pub fn new(estate: &Estate, job: Job<'a>) -> Self {
        Self {
            takes_all: job.settings.iam == Iam::Grouped,
            partly_selected: partly_selected(estate, job),
        }
    }

    pub fn mapping(&self) -> Option<&'static Mapping> {
        self.takes_all.then(|| &GROUPING.policy)
    }

    /// Until its verdict says which policy it goes to, a grant has one of its own.
    pub fn wrap(
        &self,
        grant: &mut Converted,
        (subject, slot): (&Subject, &Slot),
        targets: &Referents,
        may_name: &dyn Fn(usize) -> bool,
    ) -> Option<Value> {
        let must_stay = slot.record.is_some_and(|it| self.partly_selected.contains(&*it.file));
        ((self.takes_all || must_stay) && GROUPING.takes(subject.mapping)).then(|| {
            name_account(grant, (subject, &slot.name), targets, may_name);
            grouped::policy(&[&grant.object], &slot.name.name)
        })
    }
}

/// The reverse of [`Grouping::wrap`].
pub fn as_verified(object: Object) -> Object {
    grouped::grants(&object).pop().unwrap_or(object)
}

/// Whether its object is a policy that has been in `manifests/`.
pub fn has_left(slot: &Slot, object: &ObjectSummary) -> bool {
    grouped::is_policy(&object.kind) && slot.record.is_some_and(may_be_synced)
}

/// The file and the hold of each policy that a run writes.
pub struct Moves(HashMap<Name, (String, Option<Hold>)>);

impl Moves {
    pub fn of<'a>(written: impl Iterator<Item = &'a Record>) -> Self {
        let policies = written.filter(|record| record.is_shared());
        Self(policies.map(|it| (it.object_name(), (it.file.clone(), it.hold))).collect())
    }

    /// A policy takes along the grants that the run has not judged.
    pub fn take_along(self, ledger: &mut Ledger) {
        for record in ledger.resources.values_mut().filter(|record| record.is_shared()) {
            if let Some((file, hold)) = self.0.get(&record.object_name()) {
                (record.file, record.hold) = (file.clone(), *hold);
            }
        }
    }
}

fn may_be_synced(record: &Record) -> bool {
    let has_been_there = Area::of(&record.file) == Area::Manifests || record.hold.is_some();
    record.is_shared() && has_been_there
}

/// The files of the policies that may have been synced, and have a grant that the filters leave out.
fn partly_selected<'a>(estate: &Estate, job: Job<'a>) -> HashSet<&'a str> {
    let records =
        estate.left_out.iter().filter_map(|it| job.folder.ledger.resources.get(&it.identity));
    let files: HashSet<&str> = records.filter(|it| may_be_synced(it)).map(|it| &*it.file).collect();
    job.folder.files.iter().map(|file| &*file.path).filter(|path| files.contains(path)).collect()
}

/// Takes the grants out of `vanished` that their state still has, and whose policy keeps others.
/// Gives a warning for each such policy.
pub fn keep_whole(vanished: &mut Vec<&str>, estate: &Estate, job: Job) -> Vec<String> {
    let records = &job.folder.ledger.resources;
    if !vanished.iter().any(|identity| may_be_synced(&records[*identity])) {
        return Vec::new();
    }
    let leaving: HashSet<&str> = vanished.iter().copied().collect();
    let on_disk: HashSet<&str> = job.folder.files.iter().map(|file| &*file.path).collect();
    let staying = records
        .iter()
        .filter(|(identity, it)| may_be_synced(it) && !leaving.contains(&***identity));
    let staying: HashSet<&str> =
        staying.map(|it| &*it.1.file).filter(|it| on_disk.contains(it)).collect();
    let excluded: HashSet<&str> = estate.left_out.iter().map(|it| &*it.identity).collect();
    // Of a resource whose values cannot be read, no grant is known to be gone.
    let read: HashSet<usize> =
        estate.subjects.iter().chain(&estate.left_out).map(|it| it.owners[0]).collect();
    let is_unread = |(position, member): &(usize, &Member)| {
        !read.contains(position)
            && member.resource.findings.iter().any(|it| it.severity == Severity::Blocked)
    };
    let unread = estate.members.iter().enumerate().filter(is_unread);
    let unread: HashSet<_> =
        unread.map(|(_, it)| (&estate.sources[it.source].name, &it.resource.address)).collect();
    let mut kept = BTreeMap::new();
    vanished.retain(|identity| {
        let record = &records[*identity];
        let is_granted = excluded.contains(identity)
            || record.owners.iter().any(|it| unread.contains(&(&it.source, &it.address)));
        let stays = is_granted && staying.contains(&*record.file);
        kept.extend(record.owners.first().filter(|_| stays).map(|it| (&record.file, &it.address)));
        !stays
    });
    let warning = |(file, address)| {
        format!(
            "{address} stays in {file}, since a policy that has been synced revokes a grant that it loses. If no cluster has that policy, delete the file to have it written without the grant."
        )
    };
    kept.into_iter().map(warning).collect()
}
