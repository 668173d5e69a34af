//! The checks that need no source, for an object that Terraform has forgotten or never had.

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::{Field, Mapping, Reason, Shape};
use tf2kcc_catalog::value::elements;

use super::{annotations, codes, release, schema};
use crate::estate::referents;
use crate::manifest::{CONFLICT_POLICY, Object, STATE_INTO_SPEC};
use crate::model::finding::Finding;

/// `is_new` says that Config Connector creates the resource, and does not adopt it.
pub fn check(object: &Object, is_new: bool, catalog: &Catalog) -> Vec<Finding> {
    let mut findings = match mapping_of(object, catalog) {
        Some(mapping) => of_known_kind(object, mapping, catalog),
        None => Vec::from_iter(of_unknown_kind(object.kind(), catalog)),
    };
    let guards_adoption = |finding: &Finding| {
        let field = finding.field.as_deref().unwrap_or_default();
        [STATE_INTO_SPEC, CONFLICT_POLICY].iter().any(|key| field.ends_with(key))
    };
    findings.extend(annotations::check(object).filter(|it| !(is_new && guards_adoption(it))));
    findings
}

pub fn mapping_of<'c>(object: &Object, catalog: &'c Catalog) -> Option<&'c Mapping> {
    referents::mapping_of(object, catalog)
        .or_else(|| catalog.mappings_of_kind(object.kind()).next())
}

/// The finding for a kind that sets the whole IAM policy of its target.
pub fn authoritative(kind: &str) -> Option<Finding> {
    let message = format!("An {kind} revokes every grant on its target that it does not list.");
    (kind == GROUPING.authoritative_kind)
        .then(|| Finding::new(codes::AUTHORITATIVE_POLICY, message))
}

pub fn of_unknown_kind(kind: &str, catalog: &Catalog) -> Option<Finding> {
    authoritative(kind).or_else(|| match catalog.is_installed(kind) {
        Some(false) => Some(Finding::new(
            codes::KIND_NOT_INSTALLED,
            format!("The cluster has no CRD for {kind}."),
        )),
        _ => Some(Finding::new(codes::UNKNOWN_KIND, format!("The catalog has no kind {kind}."))),
    })
}

pub fn of_known_kind(object: &Object, mapping: &Mapping, catalog: &Catalog) -> Vec<Finding> {
    let mut findings = Vec::from_iter(release::check_kind(mapping, catalog));
    let refusals = schema::check(mapping, object);
    findings.extend(release::date_refusals(refusals, object, mapping, catalog));
    check_fields(&mapping.spec, object.spec(), "spec", &mut findings);
    findings
}

fn check_fields(field: &Field, value: &Value, path: &str, findings: &mut Vec<Finding>) {
    if field.omit.as_ref().is_some_and(|it| it.reason == Reason::Fails && it.when.is_empty()) {
        findings.push(Finding::new(codes::MUST_OMIT, "The controller fails on it.").at(path));
    }
    if field.secret && value["value"].is_string() {
        let message = "It is a secret, and stands in the manifest.";
        findings.push(Finding::new(codes::SECRET_IN_MANIFEST, message).at(path));
    }
    for (index, element) in elements(value).iter().enumerate() {
        let index = if value.is_array() { format!("[{index}]") } else { String::new() };
        for (key, inner) in element.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
            let child =
                if field.shape == Shape::Map { field.fields.first() } else { field.field(key) };
            if let Some(child) = child {
                check_fields(child, inner, &format!("{path}{index}.{key}"), findings);
            }
        }
    }
}
