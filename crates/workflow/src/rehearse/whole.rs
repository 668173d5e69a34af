//! The rehearsal of any folder of manifests. It needs no state and no ledger, and records nothing.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use tf2kcc_cluster::selection::is_selected;
use tf2kcc_core::diff::inventory::Inventory;
use tf2kcc_core::engine::bare_entry;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::Object;
use tf2kcc_core::model::filter::Candidate;
use tf2kcc_core::model::finding::Location;
use tf2kcc_core::model::places::Places;
use tf2kcc_core::model::rehearsal::{RehearsalSummary, Rehearsed};
use tf2kcc_core::model::report::{self, Entry, ObjectSummary, Report};
use tf2kcc_core::output::secret_file;
use tf2kcc_rehearsal::cast::{Cast, CastMember};
use tf2kcc_rehearsal::redaction::Redactor;
use tf2kcc_rehearsal::results::RehearsalResults;

use super::Rehearsal;
use crate::criteria::Criteria;
use crate::staging::Staging;
use crate::{Judged, Project, trees};

pub fn rehearse(
    project: &Project,
    staging: &Staging,
    Criteria { catalog, settings }: &Criteria,
) -> Result<Rehearsal> {
    let root = project.root()?;
    let tree = trees::from_disk(root, false)?;
    let Inventory { resources, mut others } = Inventory::of(&tree)?;
    others.extend(secret_file::objects(root)?);
    let records = tree.ledgers.iter().flat_map(|ledger| ledger.by_object());
    let records = HashMap::<_, _>::from_iter(
        records.map(|it| ((it[0].1.kind.as_str(), it[0].1.name.clone()), it)),
    );
    let is_wanted = |(object, location): &&(Object, Location)| match records
        .get(&(object.kind(), object.name().name))
    {
        Some(records) => is_selected(records, &settings.filter),
        None => settings.filter.selects(Candidate {
            source: &location.file,
            address: &address(object),
            terraform_type: "",
            kind: object.kind(),
        }),
    };
    let wanted = Vec::from_iter(resources.iter().filter(is_wanted));
    if wanted.is_empty() {
        return Err(hinted(
            format!("no object of Config Connector is selected in {}", root.display()),
            "check the folder, --include and --exclude, and what `tf2kcc verify` holds back",
        ));
    }
    let wave = wanted.iter().map(|it| CastMember::of(it.0.json.clone(), None)).collect();
    let cast =
        Cast::of_objects(wave, resources.iter().map(|it| it.0.json.clone()), &others, catalog);
    let redactor = Arc::new(Redactor::of_cast(&cast, catalog, &settings.secret_marks));
    let results = RehearsalResults::of(
        &cast,
        staging.perform(&cast, &others, catalog, &redactor)?.acts,
        catalog,
        &redactor,
    );
    let has_fault = results.objects.iter().any(|it| it.record.outcome.is_fault());
    let entries = wanted.into_iter().zip(results.objects).map(|((object, location), seen)| {
        let file = location.file.strip_prefix(&tree.prefix).unwrap_or(&location.file).to_owned();
        Entry {
            evidence: Some(catalog.evidence_of_kind(object.kind())),
            ..entry(object, Location { file, ..*location }, seen)
        }
    });
    let kcc_version = results.release.unwrap_or(settings.kcc_version.clone()).to_string();
    let report = Report {
        version: report::VERSION,
        kcc_version,
        resources: entries.collect(),
        ..Report::default()
    };
    let places =
        Places { folder: Some(tree.prefix.trim_end_matches('/').into()), ..Places::default() };
    Ok(Rehearsal { judged: Judged { report, places }, has_fault })
}

fn address(object: &Object) -> String {
    format!("{}/{}", object.kind(), object.name().name)
}

fn entry(
    object: &Object,
    location: Location,
    Rehearsed { record, mut findings, .. }: Rehearsed,
) -> Entry {
    findings.iter_mut().for_each(|finding| finding.location = Some(location.clone()));
    let mut changes = Vec::from_iter(findings.iter().filter_map(|finding| finding.field.clone()));
    changes.sort();
    changes.dedup();
    let (name, Location { file, line }) = (object.name(), location);
    Entry {
        rehearsal: Some(RehearsalSummary {
            outcome: record.outcome,
            changes,
            controller: record.controller,
        }),
        objects: vec![ObjectSummary {
            kind: object.kind().into(),
            name: name.name,
            namespace: name.namespace,
            file: file.clone(),
            line,
            fields: Vec::new(),
        }],
        ..bare_entry(&file, &address(object), "", findings)
    }
}
