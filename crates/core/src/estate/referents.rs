//! What a manifest refers to by name: other objects, and Secrets.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::{Field, Mapping, Reference, Shape};
use tf2kcc_catalog::value::elements;

use crate::estate::identity;
use crate::manifest::{Object, grouped};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Referent<'a> {
    pub kind: &'a str,
    /// None for the namespace of the object that refers to it.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Referent<'a> {
    /// None for an `external` reference.
    pub fn of(reference: &'a Reference, value: &'a Value) -> Option<Self> {
        Some(Self {
            kind: value["kind"].as_str().unwrap_or(&reference.kind),
            namespace: value["namespace"].as_str(),
            name: value["name"].as_str()?,
        })
    }
}

/// Of a kind's mappings, the one for this object. An IAM kind has one for each kind of target.
pub fn mapping_of<'c>(object: &Object, catalog: &'c Catalog) -> Option<&'c Mapping> {
    let fits = |mapping: &&Mapping| {
        identity::of_object(mapping, object, |_, _| Some(String::new())).is_some()
    };
    catalog.mappings_of_kind(object.kind()).find(fits)
}

pub fn objects<'a>(manifest: &'a Value, mapping: &'a Mapping) -> BTreeSet<Referent<'a>> {
    let mut found = BTreeSet::new();
    collect(&mapping.spec, &manifest["spec"], &mut found);
    found
}

fn collect<'a>(field: &'a Field, value: &'a Value, found: &mut BTreeSet<Referent<'a>>) {
    for element in elements(value) {
        found.extend(field.reference.as_ref().and_then(|it| Referent::of(it, element)));
        for (key, child) in element.as_object().into_iter().flatten() {
            let described =
                if field.shape == Shape::Map { field.fields.first() } else { field.field(key) };
            if let Some(described) = described {
                collect(described, child, found);
            }
        }
    }
}

/// The service account that a grant of a policy names.
pub fn account(grant: &Object) -> Option<Referent<'_>> {
    Referent::of(GROUPING.account_field().reference.as_ref()?, grouped::account(grant)?)
}

/// Each one's name and key. They are in the object's own namespace.
pub fn secrets(manifest: &Value) -> BTreeSet<(&str, &str)> {
    let (mut found, mut unseen) = (BTreeSet::new(), vec![&manifest["spec"]]);
    while let Some(value) = unseen.pop() {
        let reference = &value["valueFrom"]["secretKeyRef"];
        let key = reference["key"].as_str().unwrap_or_default();
        found.extend(reference["name"].as_str().map(|name| (name, key)));
        unseen.extend(value.as_object().into_iter().flat_map(|it| it.values()));
        unseen.extend(value.as_array().into_iter().flatten());
    }
    found
}
