//! Puts the report together.

use std::collections::{BTreeMap, HashMap};

use foldhash::HashSet;
use rayon::prelude::*;

use super::Job;
use super::existing::{Existing, Placed};
use super::judgement::Judgement;
use super::verified::Verified;
use crate::estate::{Estate, Standing};
use crate::model::finding::{Finding, Location, Verdict};
use crate::model::ledger::{Phase, Record};
use crate::model::plan::Plan;
use crate::model::rehearsal::{RehearsalSummary, Rehearsed};
use crate::model::report::{self, Entry, NeededSecret, ObjectSummary, Report, SourceSummary};
use crate::state::address::Address;

/// What a report has besides the verification of each resource.
pub struct Additions<'a> {
    /// The entries that belong to no resource.
    pub strays: Vec<Entry>,
    /// By the member's position: why Terraform could not forget it.
    pub refusals: HashMap<usize, Finding>,
    pub rehearsed: &'a [Rehearsed],
    pub plan: Option<Plan>,
}

/// `outcomes` has one for each subject.
pub fn report(
    estate: &Estate,
    mut outcomes: Vec<Verified>,
    judgement: Judgement,
    additions: Additions,
    job: Job,
) -> Report {
    let mut resources: Vec<Entry> = estate
        .members
        .par_iter()
        .zip(judgement.into_findings(estate, &mut outcomes, job))
        .map(|(member, findings)| entry(estate, member, findings, job))
        .collect();
    let mut secrets = Vec::new();
    for (subject, outcome) in estate.subjects.iter().zip(outcomes) {
        if job.settings.side_by_side && !crate::secrets::is_sealed(&subject.values.path) {
            let names = &mut resources[subject.owners[0]].cloud_names;
            names.push(subject.values.path.clone());
            names.dedup();
        }
        let Some(object) = outcome.object else { continue };
        let address = &estate.members[subject.owners[0]].resource.address;
        let needed = |[field, name, key]: [String; 3]| NeededSecret {
            namespace: object.namespace.clone(),
            name,
            key,
            address: address.clone(),
            field,
        };
        secrets.extend(outcome.secrets.into_iter().map(needed));
        let phase = job
            .folder
            .ledger
            .resources
            .get(&subject.identity)
            .map_or(Phase::Generated, |record| record.phase);
        for (object, &owner) in
            std::iter::repeat_n(object, subject.owners.len()).zip(&subject.owners)
        {
            let entry = &mut resources[owner];
            entry.phase = Some(entry.phase.map_or(phase, |other| other.min(phase)));
            subject.mapping.service().clone_into(&mut entry.service);
            let own = subject.mapping.evidence();
            let is_shared = object.kind != subject.mapping.kind;
            let of_object = is_shared.then(|| job.catalog.evidence_of_kind(&object.kind));
            entry.evidence = [entry.evidence, of_object, Some(own)].into_iter().flatten().min();
            // Most have one, and would get room for four.
            entry.objects.reserve_exact(usize::from(entry.objects.is_empty()));
            let is_it = |other: &&mut ObjectSummary| {
                (&other.file, &other.name) == (&object.file, &object.name)
            };
            match entry.objects.last_mut().filter(is_it).filter(|_| is_shared) {
                Some(shared) => shared.fields.extend(object.fields),
                None => entry.objects.push(object),
            }
        }
    }
    secrets.sort();
    secrets.dedup_by(|a, b| (&a.namespace, &a.name, &a.key) == (&b.namespace, &b.name, &b.key));
    resources.extend(additions.strays);
    let mut released = released(estate, job);
    let mut by_kind = BTreeMap::new();
    for entry in resources.iter_mut().chain(&mut released).filter(|it| it.evidence.is_none()) {
        let of_kind = |kind: &String| job.catalog.evidence_of_kind(kind);
        let kinds = entry.objects.iter().map(|object| object.kind.clone());
        entry.evidence = kinds.map(|kind| *by_kind.entry(kind).or_insert_with_key(of_kind)).min();
    }
    let acceptances = super::acceptance::uses(&resources, &released, job);
    add_rehearsal(&mut resources, additions.rehearsed, job);
    additions.refusals.into_iter().for_each(|(member, it)| resources[member].findings.push(it));
    add_declarations(&mut resources, estate);
    let summary = |source: &crate::model::source::Source| {
        let given = source.code.as_ref().filter(|code| code.declarations.is_some());
        let terraform_dir = given.map(|code| code.location.clone());
        SourceSummary {
            name: source.name.clone(),
            notes: source.notes.clone(),
            terraform_dir,
            release: source.release.clone(),
        }
    };
    Report {
        version: report::VERSION,
        kcc_version: job.settings.kcc_version.to_string(),
        sources: estate.sources.iter().map(summary).collect(),
        resources,
        secrets,
        released,
        acceptances,
        plan: additions.plan,
    }
}

fn add_declarations(entries: &mut [Entry], estate: &Estate) {
    let known = estate.sources.iter().filter_map(|source| {
        Some((
            &source.name,
            source.code.as_ref()?.declarations.as_ref().filter(|it| !it.is_empty())?,
        ))
    });
    let known: HashMap<_, _> = known.collect();
    for entry in entries {
        entry.declared_at = known.get(&entry.source).and_then(|blocks| {
            blocks.get(&entry.address.parse::<Address>().ok()?.without_keys().to_string()).cloned()
        });
    }
}

/// What the controller did outweighs what verification expected of it.
fn add_rehearsal(entries: &mut [Entry], rehearsed: &[Rehearsed], job: Job) {
    let mut by_owner: HashMap<_, Vec<_>> = HashMap::default();
    for result in rehearsed {
        let Some(record) = job.folder.ledger.resources.get(&result.resource) else { continue };
        for owner in &record.owners {
            let key = (owner.source.clone(), owner.address.clone());
            by_owner.entry(key).or_default().push((result, &record.file));
        }
    }
    for entry in entries.iter_mut().filter(|_| !rehearsed.is_empty()) {
        let own = by_owner.get(&(entry.source.clone(), entry.address.clone()));
        for (Rehearsed { record, findings, .. }, file) in own.into_iter().flatten() {
            let summary = entry.rehearsal.get_or_insert_with(|| RehearsalSummary {
                outcome: record.outcome,
                changes: Vec::new(),
                controller: record.controller.clone(),
            });
            summary.outcome = summary.outcome.max(record.outcome);
            summary.changes.extend(findings.iter().filter_map(|it| it.field.clone()));
            summary.changes.sort();
            summary.changes.dedup();
            let line = entry.objects.iter().find(|it| it.file == **file).map_or(1, |it| it.line);
            let location = Some(Location { file: (*file).clone(), line });
            let located = |it: &Finding| Finding { location: location.clone(), ..it.clone() };
            entry.findings.extend(findings.iter().map(located));
            entry.verdict = entry.verdict.max(Verdict::of(findings));
        }
    }
}

fn entry(
    estate: &Estate,
    member: &crate::estate::Member,
    findings: Vec<Finding>,
    job: Job,
) -> Entry {
    // The ID of another provider's resource, such as a `random_string`, can be a secret.
    let id = member.id.as_ref().filter(|_| job.settings.side_by_side && !member.resource.skipped);
    Entry {
        module: member.resource.module.clone(),
        cloud_names: Vec::from_iter(id.cloned()),
        verdict: match member.standing {
            Standing::Converted => Verdict::of(&findings),
            Standing::Unsupported => Verdict::Unsupported,
            Standing::Skipped | Standing::Excluded => Verdict::Skipped,
        },
        ..bare_entry(
            &estate.sources[member.source].name,
            &member.resource.address,
            &member.resource.terraform_type,
            findings,
        )
    }
}

pub fn bare_entry(
    source: &str,
    address: &str,
    terraform_type: &str,
    findings: Vec<Finding>,
) -> Entry {
    Entry {
        source: source.to_owned(),
        address: address.to_owned(),
        terraform_type: terraform_type.to_owned(),
        module: String::new(),
        service: String::new(),
        verdict: Verdict::of(&findings),
        phase: None,
        evidence: None,
        rehearsal: None,
        objects: Vec::new(),
        findings,
        declared_at: None,
        cloud_names: Vec::new(),
    }
}

/// Entries for files that cannot be read, and for the objects given, which name no resource.
pub fn strays<'a>(
    existing: &Existing,
    unmatched: impl Iterator<Item = &'a Placed<'a>>,
    catalog: &tf2kcc_catalog::Catalog,
) -> Vec<Entry> {
    let unreadable = existing
        .unreadable
        .iter()
        .map(|(file, finding)| bare_entry(&file.path, &file.path, "", vec![finding.clone()]));
    let sourceless = |placed: &Placed| {
        let no_source = crate::verify::identity::without_source(&placed.object, catalog);
        stray(placed, placed.findings.iter().cloned().chain([no_source]).collect())
    };
    let mut entries: Vec<Entry> = unreadable.chain(unmatched.map(sourceless)).collect();
    entries.sort_by(|a, b| (&a.source, &a.address).cmp(&(&b.source, &b.address)));
    entries
}

pub fn stray(placed: &Placed, findings: Vec<Finding>) -> Entry {
    let Verified { object, findings, .. } = Verified::of_stray(placed, findings);
    let address = format!("{}/{}", placed.object.stored_kind(), placed.object.name().name);
    Entry {
        objects: Vec::from_iter(object),
        ..bare_entry(&placed.file.path, &address, "", findings)
    }
}

/// What has been handed over, and is in none of this run's sources any more.
fn released(estate: &Estate, job: Job) -> Vec<Entry> {
    let present: HashSet<&str> = estate
        .subjects
        .iter()
        .chain(&estate.left_out)
        .map(|subject| subject.identity.as_str())
        .collect();
    let gone =
        job.folder.ledger.resources.iter().filter(|(identity, record)| {
            record.is_released() && !present.contains(identity.as_str())
        });
    let mut entries: BTreeMap<_, Entry> = BTreeMap::new();
    for (record, owner) in
        gone.flat_map(|(_, record)| record.owners.iter().map(move |owner| (record, owner)))
    {
        let new = || Entry {
            phase: Some(Phase::Released),
            service: record.api_version.split('.').next().unwrap_or_default().to_owned(),
            ..bare_entry(&owner.source, &owner.address, &owner.terraform_type, Vec::new())
        };
        let objects =
            &mut entries.entry((&owner.source, &owner.address)).or_insert_with(new).objects;
        // The grants of a policy share it.
        if objects
            .last()
            .is_none_or(|last| (&last.file, &last.name) != (&record.file, &record.name))
        {
            objects.push(summary(record));
        }
    }
    entries.into_values().collect()
}

pub fn summary(record: &Record) -> ObjectSummary {
    ObjectSummary {
        kind: record.kind.clone(),
        name: record.name.clone(),
        namespace: record.namespace.clone(),
        file: record.file.clone(),
        line: 1,
        fields: Vec::new(),
    }
}
