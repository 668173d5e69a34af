//! The CRDs that a user's cluster really has, which may be older than the catalog.

use std::collections::HashMap;

use serde_json::Value;

use super::crd::Crd;
use super::model::{Field, Mapping};

pub struct InstalledCrds {
    /// By kind: the API version to write, the others that are served, and the spec.
    kinds: HashMap<String, (String, Vec<String>, Field)>,
    /// The Config Connector release that the CRDs say they belong to.
    pub version: Option<semver::Version>,
}

impl InstalledCrds {
    /// Gives none if no document is a CRD of Config Connector.
    pub fn new(documents: &[Value]) -> Option<Self> {
        let crds = documents.iter().filter_map(Crd::parse);
        let kinds: HashMap<_, _> = crds
            .map(|crd| {
                (
                    crd.kind.to_owned(),
                    (crd.api_version.clone(), crd.also_served.clone(), crd.spec()),
                )
            })
            .collect();
        let stated = |document: &Value| {
            document["metadata"]["annotations"]["cnrm.cloud.google.com/version"]
                .as_str()?
                .parse()
                .ok()
        };
        // CRDs built from source say 0.0.0-dev.
        let version = documents
            .iter()
            .filter_map(stated)
            .filter(|version: &semver::Version| version.major > 0)
            .max();
        (!kinds.is_empty()).then_some(Self { kinds, version })
    }

    pub fn has(&self, kind: &str) -> bool {
        self.kinds.contains_key(kind)
    }

    pub fn restrict(&self, mapping: &mut Mapping) {
        if let Some((api_version, also_served, spec)) = self.kinds.get(&mapping.kind) {
            mapping.api_version.clone_from(api_version);
            mapping.also_served.clone_from(also_served);
            restrict(&mut mapping.spec, spec);
        }
    }
}

/// An attribute whose field goes here becomes one that the kind cannot express.
fn restrict(field: &mut Field, installed: &Field) {
    field.required = installed.required;
    field.allowed.clone_from(&installed.allowed);
    field.pattern.clone_from(&installed.pattern);
    field.one_of.clone_from(&installed.one_of);
    let is_alike = |ours: &Field, theirs: &Field| {
        (ours.shape, ours.list, ours.secret, ours.reference.is_some())
            == (theirs.shape, theirs.list, theirs.secret, theirs.reference.is_some())
    };
    let mut known = std::mem::take(&mut field.fields);
    for theirs in &installed.fields {
        let ours = known.iter().position(|ours| ours.name == theirs.name && is_alike(ours, theirs));
        field.fields.push(match ours {
            Some(position) => {
                let mut ours = known.swap_remove(position);
                restrict(&mut ours, theirs);
                ours
            }
            None => theirs.clone(),
        });
    }
    // Without one of these the object would name another resource, which must not pass unseen.
    field.fields.extend(
        known
            .into_iter()
            .filter(|ours| ours.identity)
            .map(|ours| Field { not_installed: true, ..ours }),
    );
}
