//! The CRDs that a user's cluster really has, which may be older than the catalog.

use std::collections::HashMap;

use serde_json::Value;

use super::crd::Crd;
use super::model::{Field, Mapping};
use super::restrict::restrict;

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
