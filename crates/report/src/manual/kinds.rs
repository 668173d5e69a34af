//! The lists of what is supported, and of what is not.

use std::collections::BTreeMap;

use serde::Serialize;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::evidence::Evidence;
use tf2kcc_catalog::model::TypeEntry;

use super::wording;
use crate::text::counted;

/// One mapping: a kind, and the Terraform types that become it in the same way.
#[derive(Serialize)]
pub struct Supported<'a> {
    pub kind: &'a str,
    pub service: &'a str,
    pub api_version: &'a str,
    pub controller: &'static str,
    /// Whether the catalog knows what its first reconcile does. If not, it is never `equal`.
    pub checked: bool,
    pub evidence: Evidence,
    /// Why it is not `observed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unobserved: Option<String>,
    pub types: Vec<&'a str>,
}

#[derive(Serialize)]
pub struct Unsupported<'a> {
    #[serde(rename = "type")]
    pub terraform_type: &'a str,
    pub reason: String,
    pub alternative: Option<&'a str>,
}

/// The mapping that a type is converted by or, if it is only ever folded, that of its owner.
pub fn mapping_name<'a>(terraform_type: &'a str, entry: &'a TypeEntry) -> Option<&'a str> {
    let own = entry.kind.as_ref().map(|_| entry.mapping.as_deref().unwrap_or(terraform_type));
    own.or(entry.fold.as_ref().map(|fold| fold.into.as_str()))
}

pub fn supported(catalog: &Catalog) -> Vec<Supported<'_>> {
    let mut types: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (name, entry) in &catalog.index.types {
        if let Some(mapping) = mapping_name(name, entry) {
            types.entry(mapping).or_default().push(name);
        }
    }
    let rows = catalog.all_mappings().map(|mapping| Supported {
        kind: &mapping.kind,
        service: mapping.service(),
        api_version: &mapping.api_version,
        controller: wording::controller(mapping.controller),
        checked: mapping.omitted.is_some(),
        evidence: mapping.evidence(),
        unobserved: mapping.why_unobserved(),
        types: types.remove(mapping.name.as_str()).unwrap_or_default(),
    });
    rows.collect()
}

pub fn unsupported(catalog: &Catalog) -> Vec<Unsupported<'_>> {
    let types = catalog.index.types.iter();
    let unmapped = types.filter(|(name, entry)| mapping_name(name, entry).is_none());
    let rows = unmapped.map(|(name, entry)| Unsupported {
        terraform_type: name,
        reason: tf2kcc_core::estate::unsupported(name, catalog).message,
        alternative: entry.alternative.as_deref(),
    });
    rows.collect()
}

/// How many kinds and types there are, and for how many kinds a type is `observed`.
pub fn summary(rows: &[Supported]) -> String {
    let kinds = || rows.chunk_by(|a, b| a.kind == b.kind);
    format!(
        "{} for {}; the real controller has been observed on {}",
        counted(kinds().count(), "kind"),
        counted(rows.iter().map(|row| row.types.len()).sum(), "Terraform type"),
        counted(
            kinds().filter(|rows| rows.iter().any(|row| row.unobserved.is_none())).count(),
            "kind"
        ),
    )
}
