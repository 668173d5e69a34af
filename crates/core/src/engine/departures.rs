//! Reports what has left its state, and the states that have left the run, where no source shows
//! where they went.

use std::collections::{BTreeMap, HashSet};

use super::assembly::{bare_entry, summary};
use super::existing::Existing;
use super::{Job, following};
use crate::estate::Estate;
use crate::model::departure::{Absence, LEFT_STATE, STATE_GONE, WRONG_STATE};
use crate::model::filter::Candidate;
use crate::model::finding::{Finding, Location};
use crate::model::ledger::{Owner, Phase, Record};
use crate::model::report::Entry;

/// What was handed over, has left its state, and is in none of the run's sources.
fn lost<'a>(estate: &Estate, job: Job<'a>) -> Vec<(&'a String, &'a Record, &'a Owner)> {
    let records = job.folder.ledger.resources.iter().filter(|(_, it)| it.phase > Phase::Generated);
    let mut lost: Vec<_> = records
        .filter_map(|(identity, record)| Some((identity, record, record.lost_owner()?)))
        .collect();
    if !lost.is_empty() {
        let subjects = estate.subjects.iter().chain(&estate.left_out);
        let present: HashSet<&String> = subjects.map(|subject| &subject.identity).collect();
        lost.retain(|(identity, ..)| !present.contains(identity));
    }
    lost
}

/// Of the lost resources, those whose objects the user has deleted. The ledger lets go of them.
pub fn given_up<'a>(
    estate: &Estate,
    existing: &Existing,
    job: Job<'a>,
) -> Vec<(&'a String, &'a Record)> {
    let unreadable: HashSet<&String> = existing.unreadable.iter().map(|it| &it.0.path).collect();
    let lost = lost(estate, job).into_iter().map(|(identity, record, _)| (identity, record));
    lost.filter(|(identity, record)| {
        !existing.paired.contains_key(*identity) && !unreadable.contains(&record.file)
    })
    .collect()
}

pub fn entries(estate: &Estate, existing: &Existing, job: Job) -> Vec<Entry> {
    let left = |(identity, record, owner): (&String, &Record, &Owner)| {
        let file = &existing.paired.get(identity)?.file.path;
        let Owner { address, source, .. } = owner;
        let what = match record.is_shared() {
            true => format!("The grant {identity}, of {address},"),
            false => address.clone(),
        };
        let message = format!(
            "{what} has left {source} without a release. If it was destroyed or revoked, {file} brings it back."
        );
        let location = Some(Location { file: file.clone(), line: 1 });
        let finding = Finding { location, ..Finding::new(LEFT_STATE, message) };
        let name = format!("{}/{}", record.kind, record.name);
        let mut object = summary(record);
        object.file.clone_from(file);
        Some(Entry { objects: vec![object], ..bare_entry(file, &name, "", vec![finding]) })
    };
    let mut entries: Vec<Entry> = lost(estate, job).into_iter().filter_map(left).collect();
    // The grants of a policy share its entry.
    entries.sort_by(|a, b| (&a.source, &a.address).cmp(&(&b.source, &b.address)));
    entries.dedup_by(|later, first| {
        let is_same = (&later.source, &later.address) == (&first.source, &first.address);
        first.findings.extend(later.findings.iter().filter(|_| is_same).cloned());
        is_same
    });
    entries.extend(gone_states(estate, job));
    entries.extend(wrong_states(estate, job));
    entries
}

/// Each owner that Terraform is not known to have lost or forgotten, with its record.
fn standing_owners<'a>(job: Job<'a>) -> impl Iterator<Item = (&'a Record, &'a Owner)> {
    let records = job.folder.ledger.resources.values();
    records.flat_map(|record| record.standing_owners().map(move |owner| (record, owner)))
}

fn gone_states(estate: &Estate, job: Job) -> Vec<Entry> {
    let mut absent = job.settings.departures.expected.clone();
    estate.sources.iter().for_each(|source| _ = absent.remove(&source.name));
    let mut files: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
    for (record, owner) in standing_owners(job).filter(|it| absent.contains_key(&it.1.source)) {
        let candidate =
            Candidate::new(&owner.source, &owner.address, &owner.terraform_type, job.catalog);
        let include = &job.settings.filter.include;
        if include.is_empty() || include.iter().any(|selector| selector.matches(candidate)) {
            files.entry(&owner.source).or_default().push(&record.file);
        }
    }
    let entry = |(name, files): (&String, Vec<&String>)| {
        let why = match absent[name] {
            Absence::Deleted => "no longer exists",
            Absence::Unlisted => "is not among the states of the settings",
        };
        let message = format!(
            "{name} {why}, and the folder has {} resource(s) from it, such as in {}.",
            files.len(),
            files[0]
        );
        let location = Some(Location { file: files[0].clone(), line: 1 });
        bare_entry(name, name, "", vec![Finding { location, ..Finding::new(STATE_GONE, message) }])
    };
    files.into_iter().map(entry).collect()
}

fn wrong_states(estate: &Estate, job: Job) -> Vec<Entry> {
    let handed_over = standing_owners(job).filter(|(record, _)| record.phase > Phase::Generated);
    let under_way: HashSet<&String> = handed_over.map(|(_, owner)| &owner.source).collect();
    let doubted = estate.sources.iter().filter(|source| {
        under_way.contains(&source.name) && !job.settings.departures.trusts_states
    });
    doubted
        .filter_map(|source| {
            let (name, mismatch) = (&source.name, following::mismatch(source, &job.folder.ledger)?);
            let finding = Finding::new(WRONG_STATE, format!("{name} {mismatch}."));
            Some(bare_entry(name, name, "", vec![finding]))
        })
        .collect()
}
