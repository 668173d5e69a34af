//! The kustomizations of `manifests/`, and what each lists.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::layout::{self, KUSTOMIZATION};
use crate::manifest::write;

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
