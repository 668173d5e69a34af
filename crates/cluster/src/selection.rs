//! Picks a wave from an output folder, and judges it by a report.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::{Controller, Mapping};
use tf2kcc_core::digest;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::{grouped, read};
use tf2kcc_core::model::filter::{Candidate, Filter};
use tf2kcc_core::model::finding::{Finding, Verdict};
use tf2kcc_core::model::ledger::{Ledger, ObjectRecords, Owner, Phase, Record};
use tf2kcc_core::model::name::Name;
use tf2kcc_core::model::report::{Entry, Report};
use tf2kcc_core::output::folder::{File, Folder};
use tf2kcc_core::output::layout::Area;
use tf2kcc_core::verify::codes::NOT_STATED;

use super::claims::Identifier;
use super::object::{ObjectName, ObjectType};
use super::problem::Problem;
use super::references;
use super::wave::{Wave, WaveMember};

const MIGRATE_AGAIN: &str = "run `tf2kcc migrate` again, which brings the folder up to date";

/// An object goes whole, so one of its owners selects it and one excludes it.
pub fn is_selected(object: &ObjectRecords, filter: &Filter) -> bool {
    let owners =
        object.iter().flat_map(|(_, record)| record.owners.iter().map(move |it| (record, it)));
    let candidates = owners.map(|(record, owner)| Candidate {
        source: &owner.source,
        address: &owner.address,
        terraform_type: &owner.terraform_type,
        kind: &record.kind,
    });
    // A selector for grants holds whichever kind holds them.
    let candidates = candidates.flat_map(|own| {
        let kind = if grouped::is_policy(own.kind) { &GROUPING.grant_kind } else { own.kind };
        [own, Candidate { kind, ..own }]
    });
    candidates.clone().any(|candidate| filter.selects(candidate))
        && !candidates.clone().any(|candidate| filter.excludes(candidate))
}

/// The objects in `manifests/`, by kind and name. Verification reports a file that cannot be read.
pub struct Manifests(HashMap<(String, Name), Value>);

impl Manifests {
    pub fn of(folder: &Folder) -> Self {
        Self::in_files(folder.files.iter().filter(|file| !file.is_held_back()))
    }

    /// With those in `review/` that wait only for a read of GCP.
    pub fn of_next_handover(folder: &Folder) -> Self {
        let waiting = folder.ledger.resources.values().filter(|record| record.needs_refresh);
        let waiting = BTreeSet::from_iter(waiting.map(|record| &record.file));
        let is_taken = |file: &&File| !file.is_held_back() || waiting.contains(&file.path);
        Self::in_files(folder.files.iter().filter(is_taken))
    }

    /// With those in `review/` and `blocked/`.
    pub fn of_all(folder: &Folder) -> Self {
        Self::in_files(folder.files.iter())
    }

    fn in_files<'a>(files: impl Iterator<Item = &'a File>) -> Self {
        let texts = files.flat_map(|file| &file.text);
        let objects = texts.flat_map(|text| read::resources(text).unwrap_or_default());
        Self(
            objects
                .map(|object| ((object.kind().to_owned(), object.name()), object.json))
                .collect(),
        )
    }

    /// Takes a record's object out, and puts it in this namespace.
    pub fn take(&mut self, record: &Record, namespace: &str) -> Option<Value> {
        let mut manifest = self.0.remove(&(record.kind.clone(), record.object_name()))?;
        manifest.get_mut("metadata")?.as_object_mut()?.insert("namespace".into(), namespace.into());
        Some(manifest)
    }
}

/// By file: the namespace that the kustomizations give to objects that state none.
fn built_namespaces(folder: &Folder) -> HashMap<&str, &str> {
    folder.files.iter().filter_map(|it| Some((&*it.path, it.namespace.as_deref()?))).collect()
}

/// The one that the kustomizations give to the first selected object that has no other yet.
pub fn built_namespace<'a>(folder: &'a Folder, filter: &Filter) -> Option<&'a str> {
    let namespaces = built_namespaces(folder);
    let is_open = |it: &ObjectRecords| it[0].1.placement.is_none() && is_selected(it, filter);
    let mut open = folder.ledger.by_object().into_iter().filter(is_open);
    open.find_map(|object| namespaces.get(&*object[0].1.file).copied())
}

pub struct WaveSelection {
    pub wave: Wave,
    /// The objects in `manifests/` that the ledger does not know, as `Kind/name`.
    pub unknown: Vec<String>,
}

/// The wave is what is in `manifests/`, is selected, and is not adopted yet.
pub fn select(
    folder: &Folder,
    filter: &Filter,
    namespace: &str,
    catalog: &Catalog,
    identifier: &Identifier,
) -> WaveSelection {
    let mut manifests = Manifests::of(folder);
    let built = built_namespaces(folder);
    let (mut members, mut problems) = (Vec::new(), Vec::new());
    for object in folder.ledger.by_object() {
        let (resource, record) = object[0];
        let is_adopted = object.iter().all(|(_, record)| record.phase >= Phase::Adopted);
        let name = ObjectName::of_record(record, namespace);
        let manifest = manifests.take(record, &name.namespace);
        let is_due = manifest.is_some() || Area::of(&record.file) == Area::Manifests;
        if !is_due || is_adopted || !is_selected(&object, filter) {
            continue;
        }
        let manifest = manifest.unwrap_or_default();
        let mapping = references::mapping_of(&manifest, catalog);
        let recorded = object.iter().map(|(identity, _)| Some((*identity).clone()));
        let cause = match BTreeSet::from_iter(identifier.identify_all(&manifest, |_| None)) {
            _ if manifest.is_null() => {
                Some(format!("{} is gone, cannot be read, or no longer holds it", record.file))
            }
            named if named == recorded.collect() => None,
            _ => Some(
                "its manifest no longer names the cloud resource that tf2kcc.lock has for it"
                    .into(),
            ),
        };
        problems.extend(cause.map(|cause| (members.len(), Problem::new(cause, MIGRATE_AGAIN))));
        let elsewhere = built
            .get(&*record.file)
            .filter(|it| record.namespace.is_none() && **it != name.namespace);
        problems.extend(elsewhere.map(|built| {
            let cause = format!("its kustomization puts it in the namespace {built}");
            (members.len(), Problem::new(cause, format!("hand it over with --namespace {built}")))
        }));
        let api_version = manifest["apiVersion"].as_str().unwrap_or(&record.api_version).to_owned();
        members.push(WaveMember {
            resource: resource.clone(),
            further: object[1..].iter().map(|(identity, _)| (*identity).clone()).collect(),
            object_type: ObjectType { api_version, kind: record.kind.clone() },
            name,
            references: mapping
                .map(|mapping| references::of(&manifest, mapping, catalog))
                .unwrap_or_default(),
            controller: mapping.map(controller).unwrap_or_default(),
            applied_before: object.iter().any(|(_, record)| record.phase > Phase::Generated),
            manifest,
        });
    }
    let mut wave = Wave::new(members);
    wave.hold_back(problems);
    let mut unknown: Vec<String> =
        manifests.0.keys().map(|(kind, name)| format!("{kind}/{}", name.name)).collect();
    unknown.sort();
    WaveSelection { wave, unknown }
}

/// An empty wave is fine only if it is empty because its work is done.
pub fn confirm_any_adopted(ledger: &Ledger, filter: &Filter) -> Result<()> {
    let is_done = |it: &ObjectRecords| it[0].1.phase >= Phase::Adopted && is_selected(it, filter);
    if ledger.by_object().iter().any(is_done) {
        return Ok(());
    }
    Err(hinted(
        "nothing in manifests/ is selected",
        "check --include and --exclude, and what `tf2kcc verify` holds back",
    ))
}

fn controller(mapping: &Mapping) -> String {
    match mapping.controller {
        Controller::Terraform => "tf".into(),
        Controller::Dcl => "dcl".into(),
        Controller::Direct => "direct".into(),
        Controller::Iam => mapping.kind.to_lowercase(),
    }
}

/// Of these members, those that the report does not show as ready under each of their owners.
pub fn unverified(
    members: &[(usize, &WaveMember)],
    folder: &Folder,
    report: &Report,
) -> Vec<(usize, Problem)> {
    let (ledger, texts) = (&folder.ledger, folder.texts());
    let entries: HashMap<(&str, &str), &Entry> = report
        .resources
        .iter()
        .map(|entry| ((entry.source.as_str(), entry.address.as_str()), entry))
        .collect();
    // One file may hold thousands of grants.
    let mut digests = HashMap::new();
    let mut problems = Vec::new();
    for (position, member) in members {
        let records = member.resources().map(|resource| &ledger.resources[resource]);
        let mut seen = BTreeSet::new();
        let owners = records.flat_map(|record| record.owners.iter().map(move |it| (record, it)));
        for (record, owner) in owners.filter(|(_, owner)| seen.insert(*owner)) {
            let entry = entries.get(&(owner.source.as_str(), owner.address.as_str()));
            let digest = digests
                .entry(&record.file)
                .or_insert_with(|| texts.get(record.file.as_str()).copied().map(digest::of_text));
            let is_unedited = digest.as_ref() == Some(&record.file_digest);
            problems.extend(
                objections(record, owner, entry.copied(), is_unedited)
                    .into_iter()
                    .map(|problem| (*position, problem)),
            );
        }
    }
    problems
}

fn objections(
    record: &Record,
    owner: &Owner,
    entry: Option<&Entry>,
    is_unedited: bool,
) -> Vec<Problem> {
    // GCP shows values that a state cannot. Adoption keeps those, and the manifest was right for its state.
    let is_harmless = |finding: &Finding| is_unedited && finding.code == NOT_STATED.id;
    let findings = entry.into_iter().flat_map(|entry| &entry.findings);
    let findings = findings.filter(|finding| finding.holds_back() && !is_harmless(finding));
    let mut problems: Vec<Problem> = findings
        .map(|finding| {
            let field =
                finding.field.as_ref().map(|field| format!(" at {field}")).unwrap_or_default();
            let cause = format!(
                "it no longer passes verification: {}{field}: {}",
                finding.code, finding.message
            );
            Problem::new(
                cause,
                format!("{} `tf2kcc verify --refresh` shows the values.", finding.fix),
            )
        })
        .collect();
    let has_object = |entry: &Entry| {
        let mut objects = entry.objects.iter();
        objects.any(|object| {
            (&object.kind, &object.namespace, &object.name)
                == (&record.kind, &record.namespace, &record.name)
        })
    };
    let is_converted = |entry: &Entry| matches!(entry.verdict, Verdict::Equal | Verdict::Review);
    if problems.is_empty() && !entry.is_some_and(|entry| is_converted(entry) && has_object(entry)) {
        let cause = format!(
            "{} is not among the sources, or no longer has it at {}",
            owner.source, owner.address
        );
        problems
            .push(Problem::new(cause, format!("give that state with --state, or {MIGRATE_AGAIN}")));
    }
    problems
}
