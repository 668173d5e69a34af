//! Which edits the CRDs and the webhook refuse.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value;
use tf2kcc_catalog::admission::Admission;
use tf2kcc_catalog::crd::Crd;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::{Controller, Field, Mapping, Parent, Shape};

use super::gaps::Gaps;
use super::upstream::kcc::Kcc;
use super::upstream::read;

const WEBHOOK: &str = "pkg/webhook/immutable_fields_validator.go";
/// The webhook compares the kinds whose CRD was made from one of these libraries with its schema.
const LIBRARY_LABELS: [&str; 2] = ["cnrm.cloud.google.com/tf2crd", "cnrm.cloud.google.com/dcl2crd"];

pub fn write(file: &Path, kcc: &Kcc, mappings: &[Mapping]) -> Result<()> {
    let listed = listed_in_webhook(&read(&kcc.checkout.join(WEBHOOK))?)?;
    let mut lines = Vec::new();
    for (kind, controller) in &kcc.controllers {
        let Some(crd) = kcc.crd(kind) else { continue };
        let own = Vec::from_iter(mappings.iter().filter(|mapping| mapping.kind == *kind));
        let mut admission = Admission::default();
        add_fixed(&crd.schema["properties"]["spec"], "", &mut admission.fixed)?;
        let labels = &kcc.crds[kind]["metadata"]["labels"];
        if let Some(paths) = listed.get(kind) {
            admission.frozen.clone_from(paths);
        } else if LIBRARY_LABELS.iter().any(|label| labels[label] == "true") {
            for spec in own.iter().map(|it| &it.spec).chain([&crd.spec()]) {
                add_frozen(spec, "", &mut admission.frozen);
            }
            let mut configs = kcc.resource_configs.get(kind).into_iter().flatten();
            admission
                .frozen
                .extend(configs.any(|it| !it.locationality.is_empty()).then(|| "location".into()));
        }
        admission.unheld.extend(own.iter().flat_map(|mapping| Gaps::nested_attributes(mapping)));
        if own.is_empty() && *kind != GROUPING.policy.kind {
            admission.mapping = Some(from_crd(&crd, *controller));
        }
        lines.push(format!(" {kind:?}: {}", serde_json::to_string(&admission)?));
    }
    Ok(std::fs::write(file, format!("{{\n{}\n}}\n", lines.join(",\n")))?)
}

fn from_crd(crd: &Crd, controller: Controller) -> Mapping {
    let mut spec = crd.spec();
    for field in &mut spec.fields {
        let names = ["resourceID", "resourceRef", "location", "region", "zone"];
        let is_parent = field.reference.is_some() && field.required && field.immutable;
        field.identity =
            is_parent || names.contains(&&*field.name) || Parent::of_field(&field.name).is_some();
    }
    Mapping {
        kind: crd.kind.into(),
        api_version: crd.api_version.clone(),
        also_served: crd.also_served.clone(),
        controller,
        spec,
        ..Mapping::default()
    }
}

fn add_fixed(schema: &Value, path: &str, fixed: &mut BTreeSet<String>) -> Result<()> {
    let rules = schema["x-kubernetes-validations"].as_array().into_iter().flatten();
    for rule in rules.filter_map(|it| it["rule"].as_str()).filter(|it| it.contains("oldSelf")) {
        ensure!(rule == "self == oldSelf", "the generator cannot read the rule `{rule}` of {path}");
        fixed.insert(path.into());
    }
    let element = schema.get("items").unwrap_or(schema);
    let mut members = element["properties"].as_object().into_iter().flatten();
    members.try_for_each(|(name, inner)| add_fixed(inner, &join(path, name), fixed))
}

/// The webhook does not look into a list of objects.
fn add_frozen(parent: &Field, above: &str, frozen: &mut BTreeSet<String>) {
    for field in &parent.fields {
        let path = join(above, &field.name);
        if field.shape == Shape::Object && !field.list {
            add_frozen(field, &path, frozen);
        }
        frozen.extend((field.immutable || path == "resourceID").then_some(path));
    }
}

/// By kind: the paths of those that the webhook has a function for.
fn listed_in_webhook(source: &str) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let list = Regex::new(
        r"(?s)func validateImmutableFieldsFor(\w+)Resource\(oldSpec[^\n]*\n(.*?)ImmutableFields := \[\]string\{(.*?)\}",
    )?;
    let message = Regex::new(r"the (IAM\w+)'s spec\.?(\w*) is immutable")?;
    let mut listed = BTreeMap::<String, BTreeSet<String>>::new();
    for (_, [kind, before, paths]) in list.captures_iter(source).map(|it| it.extract()) {
        let own = listed.entry(kind.into()).or_default();
        own.extend(paths.split(',').map(|path| path.trim().trim_matches('"').to_owned()));
        own.extend(before.contains("isResourceIDModified").then(|| "resourceID".into()));
    }
    for (_, [kind, path]) in message.captures_iter(source).map(|it| it.extract()) {
        listed.entry(kind.into()).or_default().insert(path.into());
    }
    ensure!(listed.contains_key(&GROUPING.grant_kind), "{WEBHOOK} has changed its form");
    Ok(listed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_webhooks_own_lists_are_read() {
        let source = r#"func validateImmutableFieldsForJobResource(oldSpec, spec Map) Response {
            if isResourceIDModified(oldSpec, spec) { return no }
            ImmutableFields := []string{"a.b", "c"}
        }
        say("the IAMPolicyMember's spec is immutable"); say("the IAMPolicy's spec.target is immutable")"#;
        let expected = json!({"Job": ["a.b", "c", "resourceID"], "IAMPolicy": ["target"], "IAMPolicyMember": [""]});
        assert_eq!(json!(listed_in_webhook(source).unwrap()), expected);
    }
}
