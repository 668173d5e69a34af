//! What a run changes in the ledger.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Job;
use crate::estate::{Estate, Member, Standing, Subject};
use crate::model::ledger::{Forgetting, Ledger, Owner, Phase, Record, SourceRecord};
use crate::model::report::ObjectSummary;
use crate::model::source::{RemoteRead, Source};

/// The identities of what was generated and never applied, and is now gone from its source or excluded.
pub fn vanished<'a>(estate: &Estate, ledger: &'a Ledger) -> Vec<&'a str> {
    let is_excluded =
        |subject: &&Subject| estate.members[subject.owners[0]].standing == Standing::Excluded;
    let staying = estate
        .subjects
        .iter()
        .chain(estate.left_out.iter().filter(|subject| !is_excluded(subject)));
    let present: HashSet<&str> = staying.map(|subject| subject.identity.as_str()).collect();
    let complete: HashSet<&str> = estate
        .sources
        .iter()
        .filter(|source| source.exhaustive)
        .map(|source| source.name.as_str())
        .collect();
    let has_vanished = |(identity, record): &(&String, &Record)| {
        record.phase == Phase::Generated
            && !present.contains(identity.as_str())
            && record.owners.iter().all(|it| it.has_left || complete.contains(it.source.as_str()))
    };
    ledger.resources.iter().filter(has_vanished).map(|(identity, _)| identity.as_str()).collect()
}

/// The record of a cloud resource that `subjects` describe. The caller fills in the file's digest and the exports.
pub fn record(
    subjects: &[&Subject],
    object: &ObjectSummary,
    estate: &Estate,
    earlier: Option<&Record>,
) -> Record {
    let owner = |position: &usize| {
        let member = &estate.members[*position];
        let source = &estate.sources[member.source].name;
        let mut known = earlier.into_iter().flat_map(|record| &record.owners);
        let same = known.find(|it| it.source == *source && it.address == member.resource.address);
        Owner {
            forgetting: same.and_then(|owner| owner.forgetting),
            has_left: false,
            source: source.clone(),
            address: member.resource.address.clone(),
            terraform_type: member.resource.terraform_type.clone(),
            id: member.id.clone(),
        }
    };
    let is_in_a_state = subjects.iter().any(|subject| !subject.live);
    // A rollback gives the resource back to the states that have forgotten it.
    let stays = |owner: &&Owner| match owner.has_left {
        true => !is_in_a_state,
        false => {
            owner.forgetting == Some(Forgetting::Seen)
                || !estate.sources.iter().any(|source| source.name == owner.source)
        }
    };
    let others = earlier.into_iter().flat_map(|record| &record.owners).filter(stays).cloned();
    let mut owners: Vec<Owner> =
        subjects.iter().flat_map(|subject| &subject.owners).map(owner).chain(others).collect();
    owners.sort();
    owners.dedup();
    Record {
        owners,
        api_version: subjects[0].mapping.api_version.clone(),
        kind: object.kind.clone(),
        namespace: object.namespace.clone(),
        name: object.name.clone(),
        file: object.file.clone(),
        file_digest: String::new(),
        phase: earlier.map_or(Phase::Generated, |record| record.phase),
        hold: earlier.and_then(|record| record.hold),
        placement: earlier.and_then(|record| record.placement.clone()),
        rehearsal: earlier.and_then(|record| record.rehearsal.clone()),
        needs_refresh: false,
        refresh: estate.members[subjects[0].owners[0]].refresh.clone(),
        ignored: subjects[0].ignored.to_record(subjects[0].mapping),
        unheld: earlier.and_then(|record| record.unheld.clone()),
        exports: BTreeMap::new(),
    }
}

/// Records this run's sources, and forgets those that have nothing of Google's any more.
pub fn record_sources(ledger: &mut Ledger, estate: &Estate, job: Job) {
    for (source, staying) in estate.sources.iter().zip(staying(ledger, estate)) {
        // `show -json` has neither, and a later copy of the raw state is still held against them.
        let known = ledger.sources.get(&source.name).filter(|_| source.lineage.is_none());
        let record = SourceRecord {
            location: source.location.clone(),
            lineage: known.map_or(&source.lineage, |it| &it.lineage).clone(),
            serial: known.map_or(source.serial, |it| it.serial),
            terraform_version: source.terraform_version.clone(),
            reads: source.reads.iter().map(|read| name_of(read, source, &estate.sources)).collect(),
            release: source
                .release
                .clone()
                .or_else(|| ledger.sources.get(&source.name)?.release.clone()),
            staying,
        };
        ledger.sources.insert(source.name.clone(), record);
    }
    let owning: HashSet<&String> = ledger
        .resources
        .values()
        .flat_map(|record| &record.owners)
        .map(|owner| &owner.source)
        .collect();
    let departures = &job.settings.departures;
    let is_unsupported = |name: &str| job.catalog.entry(name).is_some_and(|it| it.kind.is_none());
    ledger.sources.retain(|name, source| {
        let mut types = source.staying.iter().flat_map(BTreeMap::keys);
        let is_gone = departures.dropped.contains(name) || departures.expected.contains_key(name);
        owning.contains(name) || (!is_gone && types.any(|it| is_unsupported(it)))
    });
}

/// For each source that is a state, by type: how many of its instances own no record.
fn staying(ledger: &Ledger, estate: &Estate) -> Vec<Option<BTreeMap<String, usize>>> {
    let owners = ledger.resources.values().flat_map(|record| &record.owners);
    let owners: HashSet<_> = owners.map(|it| (&it.source, &it.address)).collect();
    let mut all = vec![Some(BTreeMap::new()); estate.sources.len()];
    for Member { source, resource, .. } in &estate.members {
        let owns = owners.contains(&(&estate.sources[*source].name, &resource.address));
        match &mut all[*source] {
            counts if resource.live => *counts = None,
            Some(counts) if !owns => {
                *counts.entry(resource.terraform_type.clone()).or_default() += 1
            }
            _ => {}
        }
    }
    all
}

/// The source that is at that place, or else the only one with those outputs. Without either it is
/// the place, spelt as a location, since a later run may bring that state.
fn name_of(read: &RemoteRead, reader: &Source, sources: &[Source]) -> String {
    let place = match reader.location.as_deref().filter(|_| read.is_local) {
        Some(location) if !read.place.starts_with('/') => from_directory(location, &read.place),
        _ => read.place.clone(),
    };
    let in_place = sources.iter().find(|source| source.location.as_ref() == Some(&place));
    let mut alike = sources.iter().filter(|it| it.outputs.is_some() && it.outputs == read.outputs);
    let only_alike = alike.next().filter(|_| alike.next().is_none());
    in_place.or(only_alike).map_or(place, |source| source.name.clone())
}

/// Follows a path from the directory in which a state is, or from which it was pulled.
fn from_directory(location: &str, path: &str) -> String {
    let home = location.split("/terraform.tfstate.d/").next().unwrap_or(location);
    let mut steps: Vec<&str> = home.split('/').filter(|step| *step != ".").collect();
    steps.pop_if(|last| last.ends_with(".tfstate") || last.ends_with(".json"));
    for step in path.split(['/', '\\']).filter(|step| !["", "."].contains(step)) {
        if step != ".." || steps.pop_if(|last| *last != "..").is_none() {
            steps.push(step);
        }
    }
    steps.join("/")
}
