//! Judges the objects of `manifests/` that no source of this run has: those that are released,
//! from another state, or written by hand.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Job;
use super::acceptance;
use super::assembly::stray;
use super::existing::{Existing, Placed};
use crate::digest;
use crate::estate::Estate;
use crate::estate::referents::{self, Referent};
use crate::estate::target::Exports;
use crate::model::filter::Candidate;
use crate::model::finding::{Finding, Verdict};
use crate::model::ledger::{Ledger, Phase, Record};
use crate::model::report::Entry;
use crate::output::layout::Area;
use crate::verify::directory::{Directory, Listing};
use crate::verify::{codes, identity, pairing, sourceless};

/// A policy's grants repeat one another's findings.
const MOST_OF_AN_OBJECT: usize = 20;

/// What the ledger knows of an object.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Recorded(&'a str, &'a Record),
    /// It is in the place of one that is to be adopted, and names no resource.
    Astray,
    New,
}

struct Tree<'a> {
    /// The namespaces of the objects that are synced, by kind and name.
    synced: HashMap<(&'a str, &'a str), Vec<Option<&'a str>>>,
    directory: Directory<'a>,
    /// The files of `manifests/` that this run has not parsed.
    unparsed: HashSet<&'a str>,
    job: Job<'a>,
}

/// `ledger` is as the run leaves it.
pub fn entries(
    estate: &Estate,
    existing: &Existing,
    vanished: &[&str],
    ledger: &Ledger,
    job: Job,
) -> Vec<Entry> {
    if existing.paired.is_empty() && existing.unpaired.is_empty() {
        return Vec::new();
    }
    let subjects = estate.subjects.iter().map(|subject| subject.identity.as_str());
    let objects = objects(existing, &subjects.chain(vanished.iter().copied()).collect(), ledger);
    if objects.is_empty() {
        return Vec::new();
    }
    let tree = Tree::new(existing, ledger, job);
    let twins = tree.twins(&objects);
    let entry = |(position, parts): (usize, &Vec<(&Placed, Origin)>)| {
        let (first, origin) = parts[0];
        let mut findings = Vec::from_iter(twins.get(&position).cloned());
        for finding in parts.iter().flat_map(|(placed, origin)| tree.check(placed, *origin)) {
            if findings.len() < MOST_OF_AN_OBJECT && !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        let is_new = parts.iter().all(|(_, origin)| matches!(origin, Origin::New));
        if is_new {
            findings.push(Finding::new(codes::NEW_OBJECT, "No source has its resource."));
        }
        let mut entry = stray(first, findings);
        accept(&mut entry, first, origin, job);
        let is_fine = entry.verdict == Verdict::Equal;
        if is_fine {
            entry.verdict = Verdict::Skipped;
        }
        (is_new || !is_fine).then_some(entry)
    };
    objects.par_iter().enumerate().filter_map(entry).collect()
}

/// Each object that is to be judged here: itself, or the grants of a policy.
fn objects<'a>(
    existing: &'a Existing,
    judged: &HashSet<&str>,
    ledger: &'a Ledger,
) -> Vec<Vec<(&'a Placed<'a>, Origin<'a>)>> {
    let mut objects: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut with_source = HashSet::default();
    for (identity, placed) in &existing.paired {
        match ledger.resources.get(identity) {
            _ if judged.contains(identity.as_str()) => drop(with_source.insert(placed.stored_at())),
            record => {
                let origin = record.map_or(Origin::New, |it| Origin::Recorded(identity, it));
                objects.entry(placed.stored_at()).or_default().push((placed, origin));
            }
        }
    }
    let lost = ledger.resources.iter().filter(|(identity, record)| {
        record.phase < Phase::Released && !existing.paired.contains_key(*identity)
    });
    let lost: HashSet<&str> = lost.map(|(_, record)| record.file.as_str()).collect();
    for placed in &existing.unpaired {
        let is_astray = ledger.resources.is_empty()
            || placed.file.is_held_back()
            || lost.contains(&*placed.file.path)
            || with_source.contains(&placed.stored_at());
        let origin = if is_astray { Origin::Astray } else { Origin::New };
        objects.entry(placed.stored_at()).or_default().push((placed, origin));
    }
    let is_due = |(placed, origin): &(&Placed, Origin)| {
        matches!(origin, Origin::Astray)
            || !placed.file.is_held_back()
            || !placed.findings.is_empty()
    };
    let mut objects = Vec::from_iter(objects.into_values().filter(|it| it.iter().any(is_due)));
    objects.iter_mut().for_each(|parts| parts.sort_by_key(|(placed, _)| placed.object.grant));
    objects
}

impl<'a> Tree<'a> {
    fn new(existing: &'a Existing, ledger: &'a Ledger, job: Job<'a>) -> Self {
        let (synced, unparsed) = Default::default();
        let mut tree = Self { synced, unparsed, directory: Directory::default(), job };
        let mut parsed = HashSet::default();
        for placed in existing.paired.values().chain(&existing.unpaired) {
            parsed.insert(placed.file.path.as_str());
            if !placed.file.is_held_back() && placed.object.grant.is_none() {
                let name = placed.object.json["metadata"]["name"].as_str().unwrap_or_default();
                tree.synced
                    .entry((placed.object.kind(), name))
                    .or_default()
                    .push(placed.namespace());
            }
        }
        for record in ledger.resources.values() {
            let listing = Listing { exports: Exports::Kept(&record.exports), held_back: false };
            tree.directory.insert(&record.kind, record.object_name(), listing);
            let is_generated = record.phase == Phase::Generated && !parsed.contains(&*record.file);
            if is_generated && Area::of(&record.file) == Area::Manifests {
                tree.synced
                    .entry((&record.kind, &record.name))
                    .or_default()
                    .push(record.namespace.as_deref());
            }
        }
        let files = job.folder.files.iter().filter(|it| it.is_replaceable && !it.is_held_back());
        tree.unparsed = files.map(|it| &*it.path).filter(|it| !parsed.contains(it)).collect();
        tree
    }

    fn check(&self, placed: &Placed, origin: Origin) -> Vec<Finding> {
        let (object, catalog) = (&placed.object, self.job.catalog);
        let mut findings = placed.findings.clone();
        if let Origin::Astray = origin {
            findings.extend(sourceless::authoritative(object.kind()));
            findings.push(identity::without_source(object, catalog));
            return findings;
        }
        // Once a policy has no source, a further grant is an edit like any other.
        findings.retain(|finding| finding.code != codes::EXTRA_GRANT.id);
        findings.extend(sourceless::check(object, matches!(origin, Origin::New), catalog));
        findings.extend(self.dangling(placed));
        if let Origin::Recorded(identity, record) = origin
            && object.grant.is_none()
        {
            findings.extend(self.against_record(placed, identity, record));
        }
        findings
    }

    fn dangling(&self, placed: &Placed) -> Option<Finding> {
        let object = &placed.object;
        let mapping = sourceless::mapping_of(object, self.job.catalog)?;
        let account = referents::account(object);
        let is_synced = |it: &Referent| {
            let wanted = it.namespace.or(placed.namespace());
            let mut namespaces = self.synced.get(&(it.kind, it.name)).into_iter().flatten();
            namespaces.any(|own| own.is_none() || wanted.is_none() || *own == wanted)
        };
        let mut referents = referents::objects(&object.json, mapping).into_iter().chain(account);
        let Referent { kind, name, .. } = referents.find(|it| !is_synced(it))?;
        let message = format!("It refers to {kind} {name}, which is not in manifests/.");
        let fix = "Add the target to `manifests/`, or use `external`.";
        Some(Finding::new(codes::UNRESOLVED_REFERENCE, message).fix(fix))
    }

    fn against_record(&self, placed: &Placed, identity: &str, record: &Record) -> Option<Finding> {
        if self.unparsed.contains(&*record.file) {
            let message = format!("An object in {} has the same name or resource.", record.file);
            return Some(Finding::new(codes::DUPLICATE_OBJECT, message).at("metadata.name"));
        }
        let text = placed.file.text.as_deref().ok();
        text.filter(|text| digest::of_text(text) != record.file_digest)?;
        let named = pairing::identity_of(&placed.object, self.job.catalog, &self.directory)?;
        let message = "The object names another resource than the one that it was written for.";
        let fix =
            "Restore its ID, parent and location. Give another resource an object of another name.";
        (named != identity).then(|| Finding::new(codes::WRONG_IDENTITY, message).fix(fix))
    }

    /// By position: the new objects that name the same cloud resource as an earlier one.
    fn twins(&self, objects: &[Vec<(&Placed, Origin)>]) -> HashMap<usize, Finding> {
        let (mut first_of, mut twins) = (HashMap::default(), HashMap::default());
        for (position, parts) in objects.iter().enumerate() {
            let [(placed, Origin::New)] = parts[..] else { continue };
            let (object, catalog) = (&placed.object, self.job.catalog);
            let is_unnamed =
                identity::without_source(object, catalog).code == codes::WOULD_CREATE.id;
            let named = pairing::identity_of(object, catalog, &self.directory);
            let Some(named) = named.filter(|it| !is_unnamed && it.contains(' ')) else { continue };
            // Without a project, the namespace decides which resource it is.
            let namespace = placed.namespace().filter(|_| !named.contains("project"));
            if let Some(first) = first_of.insert((named, namespace), placed) {
                let name = first.object.name().name;
                let message =
                    format!("{name} in {} names the same cloud resource.", first.file.path);
                twins.insert(position, Finding::new(codes::DUPLICATE_OBJECT, message));
            }
        }
        twins
    }
}

/// An acceptance may name the object, or the resource that it was written for.
fn accept(entry: &mut Entry, placed: &Placed, origin: Origin, job: Job) {
    let kind = placed.object.stored_kind();
    let own =
        Candidate { source: &entry.source, address: &entry.address, terraform_type: "", kind };
    let owners = match origin {
        Origin::Recorded(_, record) => &record.owners[..],
        _ => &[],
    };
    let owners = owners
        .iter()
        .map(|it| Candidate::new(&it.source, &it.address, &it.terraform_type, job.catalog));
    for candidate in owners.chain([own]) {
        let open = entry.findings.iter_mut().filter(|finding| finding.accepted.is_none());
        open.for_each(|finding| acceptance::accept(finding, candidate, job));
    }
}
