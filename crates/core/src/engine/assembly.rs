//! Puts the report together.

use std::collections::{BTreeMap, HashSet};

use tf2kcc_catalog::grouping::GROUPING;

use super::Job;
use super::existing::{Existing, Placed, locate};
use super::judgement::Judgement;
use crate::estate::{Estate, Standing, Subject};
use crate::manifest::grouped::is_policy;
use crate::model::finding::{Finding, Verdict};
use crate::model::ledger::{Phase, Record};
use crate::model::report::{self, Entry, NeededSecret, ObjectSummary, Report, SourceSummary};
use crate::verify::{Checked, Verifier, codes};

/// What verification made of one subject.
#[derive(Default)]
pub struct Verified {
    /// None if no object names it.
    pub object: Option<ObjectSummary>,
    pub findings: Vec<Finding>,
    /// As field, name and key.
    pub secrets: Vec<[String; 3]>,
}

impl Verified {
    pub fn without_object() -> Self {
        Self {
            findings: vec![Finding::new(
                codes::NO_MANIFEST,
                "No object in the folder names this resource.",
            )],
            ..Self::default()
        }
    }

    pub fn new(
        checked: Checked,
        object: &crate::manifest::Object,
        text: &str,
        lines: &std::sync::OnceLock<crate::manifest::lines::Lines>,
    ) -> Self {
        let Checked { mut findings, rows, secrets } = checked;
        let line = locate(&mut findings, object, lines, text);
        let name = object.name();
        let summary = ObjectSummary {
            kind: object.stored_kind().to_owned(),
            name: name.name,
            namespace: name.namespace,
            file: String::new(),
            line,
            fields: rows,
        };
        Self { object: Some(summary), findings, secrets }
    }

    /// Verifies an object that is in a file already.
    pub fn of_placed(subject: &Subject, placed: &Placed, verifier: &Verifier) -> Self {
        let mut checked = verifier.check(subject, &placed.object, !placed.file.is_held_back());
        checked.findings.extend(placed.findings.iter().cloned());
        let mut outcome = Self::new(
            checked,
            &placed.object,
            placed.file.text.as_deref().unwrap_or_default(),
            &placed.file.lines,
        );
        outcome.set_file(&placed.file.path);
        if placed.file.patch.is_some() {
            outcome.point_at_top();
        }
        outcome
    }

    /// For a patch, whose lines are not those of the object.
    pub fn point_at_top(&mut self) {
        let locations = self.findings.iter_mut().filter_map(|finding| finding.location.as_mut());
        let lines =
            locations.map(|it| &mut it.line).chain(self.object.as_mut().map(|it| &mut it.line));
        lines.for_each(|line| *line = 1);
    }

    pub fn set_file(&mut self, file: &str) {
        let locations = self.findings.iter_mut().filter_map(|finding| finding.location.as_mut());
        locations
            .map(|location| &mut location.file)
            .chain(self.object.as_mut().map(|object| &mut object.file))
            .for_each(|slot| file.clone_into(slot));
    }
}

/// `outcomes` has one for each subject. `strays` are the entries that belong to no resource.
pub fn report(
    estate: &Estate,
    outcomes: Vec<Verified>,
    judgement: Judgement,
    strays: Vec<Entry>,
    job: Job,
) -> Report {
    let mut resources: Vec<Entry> = estate
        .members
        .iter()
        .zip(judgement.into_findings(&outcomes))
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
            let of_policy = is_policy(&object.kind).then(|| GROUPING.policy.evidence());
            let all = [entry.evidence, of_policy, Some(subject.mapping.evidence())];
            entry.evidence = all.into_iter().flatten().min();
            let is_it = |other: &&mut ObjectSummary| {
                (&other.file, &other.name) == (&object.file, &object.name)
            };
            match entry.objects.last_mut().filter(is_it).filter(|_| of_policy.is_some()) {
                Some(policy) => policy.fields.extend(object.fields),
                None => entry.objects.push(object),
            }
        }
    }
    secrets.sort();
    secrets.dedup_by(|a, b| (&a.namespace, &a.name, &a.key) == (&b.namespace, &b.name, &b.key));
    resources.extend(strays);
    let mut released = released(estate, job);
    let mut by_kind = BTreeMap::new();
    for entry in resources.iter_mut().chain(&mut released).filter(|it| it.evidence.is_none()) {
        let of_kind = |kind: &String| job.catalog.evidence_of_kind(kind);
        let kinds = entry.objects.iter().map(|object| object.kind.clone());
        entry.evidence = kinds.map(|kind| *by_kind.entry(kind).or_insert_with_key(of_kind)).min();
    }
    Report {
        acceptances: super::acceptance::uses(&resources, &released, job),
        plan: None,
        version: report::VERSION,
        kcc_version: job.settings.kcc_version.to_string(),
        sources: estate
            .sources
            .iter()
            .map(|source| SourceSummary {
                terraform_dir: None,
                release: None,
                name: source.name.clone(),
                notes: source.notes.clone(),
            })
            .collect(),
        resources,
        secrets,
        released,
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
    let stray = |placed: &Placed| {
        let no_source = crate::verify::identity::without_source(&placed.object, catalog);
        let checked = Checked {
            findings: placed.findings.iter().cloned().chain([no_source]).collect(),
            ..Checked::default()
        };
        let mut outcome = Verified::new(
            checked,
            &placed.object,
            placed.file.text.as_deref().unwrap_or_default(),
            &placed.file.lines,
        );
        outcome.set_file(&placed.file.path);
        let address = format!("{}/{}", placed.object.stored_kind(), placed.object.name().name);
        Entry {
            objects: outcome.object.into_iter().collect(),
            ..bare_entry(&placed.file.path, &address, "", outcome.findings)
        }
    };
    let mut entries: Vec<Entry> = unreadable.chain(unmatched.map(stray)).collect();
    entries.sort_by(|a, b| (&a.source, &a.address).cmp(&(&b.source, &b.address)));
    entries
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
