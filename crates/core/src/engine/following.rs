//! Brings the ledger's owners and phases up to what the states show.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use tf2kcc_catalog::Catalog;

use super::{Job, source_names};
use crate::estate::{Estate, Member};
use crate::model::departure::{Absence, Departures};
use crate::model::filter::Candidate;
use crate::model::forgetting::Mismatch;
use crate::model::ledger::{Forgetting, Ledger, Owner, Phase, Record};
use crate::model::settings::Settings;
use crate::model::source::Source;
use crate::output::folder::Folder;

/// The folder with the ledger that the run's sources give. Those must have their names in it.
pub fn folder<'a>(estate: &Estate, job: Job<'a>) -> Cow<'a, Folder> {
    let (ledger, departures) = (&job.folder.ledger, &job.settings.departures);
    let changed = changed_records(estate, ledger, departures, job.catalog);
    let mut folder = Cow::Borrowed(job.folder);
    if !changed.is_empty() {
        folder.to_mut().ledger.resources.extend(changed);
    }
    folder
}

/// What some states say of a ledger.
pub struct Observation {
    pub ledger: Ledger,
    /// The names of the ledger's sources that were among the states, each with why it was not believed.
    pub read: BTreeMap<String, Option<Mismatch>>,
}

/// Like a run's first step, without converting or verifying anything.
pub fn observe(
    sources: Vec<Source>,
    mut ledger: Ledger,
    catalog: &Catalog,
    settings: &Settings,
) -> Observation {
    let departures = Departures::default();
    let mut estate = Estate::new(sources, catalog, settings, &ledger);
    source_names::settle(&mut estate, &ledger, &departures);
    let changed = changed_records(&estate, &ledger, &departures, catalog);
    ledger.resources.extend(changed);
    let known = estate.sources.iter().filter(|source| source.exhaustive);
    let known = known.filter(|source| ledger.sources.contains_key(&source.name));
    let read = known.map(|source| (source.name.clone(), mismatch(source, &ledger))).collect();
    Observation { ledger, read }
}

pub fn mismatch(source: &Source, ledger: &Ledger) -> Option<Mismatch> {
    ledger.sources.get(&source.name)?.mismatch(source.lineage.as_deref(), source.serial)
}

fn changed_records(
    estate: &Estate,
    ledger: &Ledger,
    departures: &Departures,
    catalog: &Catalog,
) -> Vec<(String, Record)> {
    if ledger.resources.is_empty() {
        return Vec::new();
    }
    let states = States::new(estate, ledger, departures, catalog);
    let follow = |(identity, record): (&String, &Record)| {
        let followed = states.follow(identity, record)?;
        (followed != *record).then(|| (identity.clone(), followed))
    };
    ledger.resources.iter().filter_map(follow).collect()
}

/// What a run sees of one owner.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sighting {
    Unread,
    Present,
    Absent,
    /// Absent, and its instance is there with another resource or other grants. A release would
    /// have taken the instance too.
    Replaced,
    /// Absent, but its state is gone or was given up, and so cannot show a release.
    Orphaned,
}

struct States<'a> {
    in_run: HashSet<&'a str>,
    /// Those that list all they have, and are the recorded ones or later.
    believed: HashSet<&'a str>,
    /// By identity: the states that have it.
    holders: HashMap<&'a str, Vec<&'a str>>,
    /// By source and address. With each, whether an identity would show if it had the resource.
    instances: HashMap<(&'a str, &'a str), (&'a Member, bool)>,
    /// By source: the `id` of each owner in the ledger.
    known_ids: HashSet<(&'a str, &'a str)>,
    departures: &'a Departures,
    catalog: &'a Catalog,
}

impl<'a> States<'a> {
    fn new(
        estate: &'a Estate,
        ledger: &'a Ledger,
        departures: &'a Departures,
        catalog: &'a Catalog,
    ) -> Self {
        let is_believed = |source: &&Source| {
            source.exhaustive && (departures.trusts_states || mismatch(source, ledger).is_none())
        };
        let believed: HashSet<&str> =
            estate.sources.iter().filter(is_believed).map(|it| it.name.as_str()).collect();
        let source_of = |member: &Member| estate.sources[member.source].name.as_str();
        let mut holders: HashMap<&str, Vec<_>> = HashMap::new();
        let mut has_identity = vec![false; estate.members.len()];
        for subject in estate.subjects.iter().chain(&estate.left_out).filter(|it| !it.live) {
            has_identity[subject.owners[0]] = true;
            let member = &estate.members[subject.owners[0]];
            if believed.contains(source_of(member)) {
                holders.entry(&subject.identity).or_default().push(source_of(member));
            }
        }
        let instance = |(member, has_identity): (&'a Member, bool)| {
            let entry = catalog.entry(&member.resource.terraform_type);
            // A binding without members has no identity, and a part is in the object of another.
            let is_emptied = entry.is_some_and(|it| it.grants.is_some())
                && member.resource.findings.iter().all(|it| !it.holds_back() || is_of_grants(it));
            let is_part = entry.is_some_and(|it| it.fold.is_some());
            let key = (source_of(member), member.resource.address.as_str());
            (key, (member, (has_identity || is_emptied) && !is_part))
        };
        let owners = ledger.resources.values().flat_map(|record| &record.owners);
        Self {
            in_run: estate.sources.iter().map(|source| source.name.as_str()).collect(),
            instances: estate.members.iter().zip(has_identity).map(instance).collect(),
            known_ids: owners.filter_map(|it| Some((&*it.source, it.id.as_deref()?))).collect(),
            believed,
            holders,
            departures,
            catalog,
        }
    }

    fn sighting(&self, holders: &[&str], owner: &Owner) -> Sighting {
        let source = owner.source.as_str();
        if !owner.is_terraform() {
            return Sighting::Unread;
        }
        if !self.in_run.contains(source) {
            let is_deleted = self.departures.expected.get(source) == Some(&Absence::Deleted);
            let has_moved = is_deleted || self.departures.has_moved_out(owner);
            let is_orphaned =
                self.departures.dropped.contains(source) || (has_moved && !holders.is_empty());
            return if is_orphaned { Sighting::Orphaned } else { Sighting::Unread };
        }
        if !self.believed.contains(source) {
            return Sighting::Unread;
        }
        if holders.contains(&source) {
            return Sighting::Present;
        }
        match self.instances.get(&(source, owner.address.as_str())) {
            None => Sighting::Absent,
            Some((member, false)) if member.id.is_none() || member.id == owner.id => {
                Sighting::Present
            }
            Some((member, _)) if member.id == owner.id && owner.id.is_some() => Sighting::Replaced,
            // A release gives the instances that stay other keys.
            Some((member, _)) => match member.id.as_deref() {
                Some(id) if !self.known_ids.contains(&(source, id)) => Sighting::Replaced,
                _ => Sighting::Absent,
            },
        }
    }

    /// None if the run has nothing to say of it.
    fn follow(&self, identity: &str, earlier: &Record) -> Option<Record> {
        let holders = self.holders.get(identity).map_or(&[][..], Vec::as_slice);
        let sightings = Vec::from_iter(earlier.owners.iter().map(|it| self.sighting(holders, it)));
        let is_plain = |(owner, sighting): (&Owner, &Sighting)| {
            matches!(sighting, Sighting::Unread | Sighting::Present) && !owner.has_left
        };
        if earlier.phase < Phase::Adopted && earlier.owners.iter().zip(&sightings).all(is_plain) {
            return None;
        }
        let (mut record, was_released) = (earlier.clone(), earlier.is_released());
        for (owner, sighting) in record.owners.iter_mut().zip(sightings) {
            let is_forgotten = earlier.is_forgotten_by(owner);
            let is_asked = owner.forgetting.is_some() && !owner.has_left;
            match sighting {
                Sighting::Unread => {}
                Sighting::Present => {
                    owner.has_left = false;
                    if is_forgotten {
                        owner.ask_to_forget();
                        record.phase = Phase::Adopted;
                    }
                }
                _ if is_forgotten => owner.forgetting = Some(Forgetting::Seen),
                Sighting::Absent if is_asked => owner.forgetting = Some(Forgetting::Seen),
                _ => (owner.forgetting, owner.has_left) = (None, true),
            }
            if earlier.phase >= Phase::Adopted && self.is_marked_released(owner) {
                (owner.forgetting, owner.has_left) = (Some(Forgetting::Seen), false);
            }
        }
        if was_released && !record.is_released() {
            let unmarked = record.owners.iter_mut().filter(|it| it.forgetting.is_none());
            unmarked
                .filter(|owner| owner.is_terraform())
                .for_each(|owner| owner.forgetting = Some(Forgetting::Seen));
        }
        // What has left one state, and is known to be in another, has moved.
        if record.standing_owners().next().is_some() {
            record.owners.retain(|owner| !owner.has_left);
        }
        if !record.is_released() {
            record.settle_phase();
        }
        // A state that is no owner yet has it, so Terraform has not let go of it.
        if record.is_released() && !holders.is_empty() {
            record.phase = Phase::Adopted;
            let owners = record.owners.iter_mut().filter(|owner| owner.is_terraform());
            owners.for_each(|owner| owner.forgetting = Some(Forgetting::Seen));
        }
        Some(record)
    }

    fn is_marked_released(&self, owner: &Owner) -> bool {
        let source = owner.source.as_str();
        let is_gone =
            self.departures.expected.contains_key(source) && !self.in_run.contains(source);
        let candidate = Candidate::new(source, &owner.address, &owner.terraform_type, self.catalog);
        (owner.has_left || is_gone)
            && self.departures.released.iter().any(|selector| selector.matches(candidate))
    }
}

fn is_of_grants(finding: &crate::model::finding::Finding) -> bool {
    finding.code == crate::estate::codes::IAM_AUTHORITATIVE.id
}
