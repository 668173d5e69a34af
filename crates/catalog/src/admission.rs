//! Which edits the cluster refuses, for every kind that has a CRD and a controller.
//!
//! `cargo xtask catalog` writes `admission.json` from the CRDs and the webhook's source.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::Mapping;

static STORED: LazyLock<BTreeMap<&str, &RawValue>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../admission.json")).expect(STALE));

const STALE: &str = "admission.json is stale: run `cargo xtask catalog`";

/// A path starts below `spec`, and has no indexes. The empty one is the whole spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Admission {
    /// The webhook lets nobody add, remove or change these. Of a block, the fields may change.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub frozen: BTreeSet<String>,
    /// The CRD lets nothing in these change. They can still be added and removed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub fixed: BTreeSet<String>,
    /// Terraform's attributes that lie in a block of the kind, and have no field there.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unheld: BTreeSet<String>,
    /// For a kind without a Terraform type: what its CRD says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mapping: Option<Mapping>,
}

impl Admission {
    pub fn of(kind: &str) -> Self {
        STORED
            .get(kind)
            .map(|raw| serde_json::from_str(raw.get()).expect(STALE))
            .unwrap_or_default()
    }
}
