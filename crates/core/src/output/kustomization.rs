//! The kustomizations of `manifests/`: what each lists, and the namespaces that it states.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::changes::Changes;
use super::folder::{File, Folder};
use super::layout::{self, Area, KUSTOMIZATION};
use crate::manifest::{read, write};
use crate::model::ledger::{Ledger, Record};

const NAMESPACE: &str = "/metadata/namespace";

/// It adds no labels, since Config Connector would send them to GCP.
pub fn text(kustomization: &Value) -> String {
    let comment = "Written by tf2kcc. Add no labels here: those without a prefix would reach GCP.";
    write::document(&[comment.to_owned()], kustomization)
}

pub fn listing(resources: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let resources = Value::from_iter(resources);
    json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources})
}

/// By each kustomization's path: the files and folders that it must name, as it spells them.
pub fn contents<'a>(
    files: &BTreeSet<&'a str>,
    has_units: bool,
) -> BTreeMap<String, BTreeSet<&'a str>> {
    let mut contents = BTreeMap::from([(KUSTOMIZATION.to_owned(), BTreeSet::new())]);
    let mut list =
        |unit, entry| contents.entry(layout::kustomization_of(unit)).or_default().insert(entry);
    for path in files.iter().filter_map(|path| path.strip_prefix("manifests/")) {
        match path.split_once('/').filter(|_| has_units) {
            Some((unit, below)) => list(None, unit) | list(Some(unit), below),
            None => list(None, path),
        };
    }
    contents
}

/// A warning if a kustomization that the user has taken over leaves files out.
pub fn unlisted(kustomization: &File, entries: &BTreeSet<&str>) -> Option<String> {
    let text = kustomization.text.as_deref().unwrap_or_default();
    let words = text.split([' ', '\n', '\r', '"', '\'', '[', ']', ',']);
    let listed: HashSet<&str> =
        words.map(|word| word.trim_start_matches("./").trim_end_matches('/')).collect();
    let mut unlisted = entries.iter().filter(|entry| !listed.contains(**entry));
    let first = unlisted.next()?;
    Some(format!(
        "{} was edited and is kept, but lacks {first} and {} more. Add them, or delete it to have it written again.",
        kustomization.path,
        unlisted.count()
    ))
}

/// The namespaces that objects were handed over to, and that their files do not state.
pub struct NamespacePins<'a>(BTreeMap<String, Vec<&'a Record>>);

impl<'a> NamespacePins<'a> {
    pub fn of(ledger: &'a Ledger) -> Self {
        let mut records: BTreeMap<String, Vec<&Record>> = BTreeMap::new();
        let all = ledger.resources.values().filter(|_| ledger.scaffolding.namespaces);
        for record in all.filter(|record| Area::of(&record.file) == Area::Manifests) {
            let unit = layout::unit_of(&record.file).filter(|_| ledger.scaffolding.units);
            records.entry(layout::kustomization_of(unit)).or_default().push(record);
        }
        records.retain(|_, records| records.iter().any(|record| pin(record).is_some()));
        Self(records)
    }

    /// Replaces those that the kustomization at this path states. Its `namespace` would move every
    /// object, so that serves only while all are in one.
    pub fn state(&self, path: &str, kustomization: &mut Value) {
        let Some(members) = kustomization.as_object_mut() else { return };
        members.remove("namespace");
        let earlier = members.remove("patches").unwrap_or_default();
        let is_pin =
            |patch: &&Value| patch["patch"].as_str().is_some_and(|it| it.contains(NAMESPACE));
        let mut patches = Vec::from_iter(list(&earlier).filter(|it| !is_pin(it)).cloned());
        let records = self.0.get(path).map_or(&[][..], Vec::as_slice);
        let places: BTreeSet<_> =
            records.iter().map(|it| pin(it).or(it.namespace.as_deref())).collect();
        let folder = path.trim_end_matches("kustomization.yaml");
        let files: HashSet<_> =
            records.iter().filter_map(|it| it.file.strip_prefix(folder)).collect();
        let is_known = |entry: &str| files.contains(entry) || entry.starts_with("../");
        let knows_all = list(&kustomization["resources"]).filter_map(Value::as_str).all(is_known);
        match places.first() {
            Some(Some(only)) if places.len() == 1 && knows_all => {
                kustomization["namespace"] = (*only).into()
            }
            _ => patches.extend(namespace_patches(records)),
        }
        if !patches.is_empty() {
            kustomization["patches"] = patches.into();
        }
    }

    /// A warning if a kustomization that the user has taken over does not name them.
    pub fn unstated(&self, kustomization: &File) -> Option<String> {
        let text = kustomization.text.as_deref().unwrap_or_default();
        let words: HashSet<&str> =
            text.split(|it: char| !it.is_alphanumeric() && it != '-').collect();
        let mut pins = self.0.get(&kustomization.path)?.iter().filter_map(|record| pin(record));
        let lacking = pins.find(|namespace| !words.contains(namespace))?;
        Some(format!(
            "{} was edited and is kept, but does not put objects in {lacking}, where they were handed over. Add that namespace, or a GitOps tool will apply them elsewhere.",
            kustomization.path
        ))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The namespace that an object is in although its file states none.
pub fn pin(record: &Record) -> Option<&str> {
    Some(&record.placement.as_ref().filter(|_| record.namespace.is_none())?.namespace)
}

fn namespace_patches(records: &[&Record]) -> impl Iterator<Item = Value> {
    let mut names: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for (record, namespace) in records.iter().filter_map(|it| Some((it, pin(it)?))) {
        names.entry((namespace, &record.kind)).or_default().insert(record.name.replace('.', r"\."));
    }
    // To Kustomize an object without a namespace is in `default`, which spares its namesakes.
    names.into_iter().map(|((namespace, kind), names)| {
        let operation = json!([{"op": "add", "path": NAMESPACE, "value": namespace}]);
        let name = Vec::from_iter(names).join("|");
        json!({"target": {"kind": kind, "name": name, "namespace": "default"}, "patch": operation.to_string()})
    })
}

/// Makes the kustomizations state where the ledger has its objects now, and saves the ledger.
/// `folder` is as it was read before. Gives what the user must know.
pub fn restate_namespaces(
    root: &Path,
    folder: &Folder,
    ledger: &mut Ledger,
) -> Result<Vec<String>> {
    ledger.scaffolding.namespaces |= ledger.resources.values().any(|record| pin(record).is_some());
    let pins = NamespacePins::of(ledger);
    let (mut writes, mut remarks) = (BTreeMap::new(), Vec::new());
    for file in folder.scaffold.values().filter(|file| layout::is_kustomization(&file.path)) {
        let parsed = file.text.as_deref().ok().and_then(|text| read::objects(text).ok()?.pop());
        let Some(mut parsed) = parsed.filter(|_| file.is_replaceable) else {
            remarks.extend(pins.unstated(file));
            continue;
        };
        pins.state(&file.path, &mut parsed.json);
        let new = text(&parsed.json);
        if !crate::files::read_text(&root.join(&file.path))
            .is_ok_and(|old| old.lines().eq(new.lines()))
        {
            writes.insert(file.path.clone(), new);
        }
    }
    if let Some(first) = writes.keys().next() {
        let more = if writes.len() > 1 {
            format!(" and {} more", writes.len() - 1)
        } else {
            String::new()
        };
        remarks
            .push(format!("Updated the namespaces in {first}{more}. Commit that with the ledger."));
    }
    super::authorship::record(ledger, &writes);
    Changes::rewrite(root, folder, &writes, ledger)?;
    Ok(remarks)
}
