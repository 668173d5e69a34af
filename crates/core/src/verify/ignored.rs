//! Part of check 6: the manifest holds no value that another system changes.

use serde_json::Value;
use tf2kcc_catalog::dotted::below;
use tf2kcc_catalog::ignored::{ALL, Holder};
use tf2kcc_catalog::value::elements;

use super::codes;
use crate::estate::Subject;
use crate::manifest::Object;
use crate::model::finding::Finding;

const GUESSED_FIX: &str = "If nothing else changes it, give --terraform-dir, which shows that, or accept this. Otherwise have that system edit the manifest from now on, or leave the resource with Terraform.";

pub fn check(subject: &Subject, object: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    for attribute in &subject.ignored.attributes {
        let holders = subject.mapping.holders_of(attribute);
        let enforced = holders.iter().filter(|holder| is_enforced(holder, subject, object));
        let fields = enforced.map(|holder| field_path("spec", &holder.path, holder.key));
        let whole = (attribute == ALL).then(|| "spec".to_owned());
        let fields = fields.chain(whole).chain(enforced_label(attribute, subject, object));
        findings.extend(fields.map(|field| finding(attribute, subject).at(field)));
    }
    findings
}

fn finding(attribute: &str, subject: &Subject) -> Finding {
    let attribute = if attribute == ALL { "any attribute" } else { attribute };
    let effect = "The manifest cannot leave it to another system, so Config Connector would undo each change.";
    match subject.ignored.is_from_code {
        true => Finding::new(
            codes::CHANGED_ELSEWHERE,
            format!("Terraform ignores changes to {attribute}. {effect}"),
        ),
        false => Finding::new(
            codes::CHANGED_ELSEWHERE,
            format!("Terraform's code is not known, and modules often ignore changes to {attribute}. {effect}"),
        )
        .fix(GUESSED_FIX),
    }
}

fn field_path(top: &str, path: &str, key: Option<&str>) -> String {
    let steps = [top, path].into_iter().chain(key).filter(|step| !step.is_empty());
    Vec::from_iter(steps).join(".")
}

/// A field that can be left out is not meant: stating that one is `should-omit`.
fn is_enforced(holder: &Holder, subject: &Subject, object: &Object) -> bool {
    if subject.values.free.contains(&holder.field.id()) {
        return false;
    } else if holder.path.is_empty() {
        return true;
    }
    let mut blocks = vec![object.spec()];
    for step in holder.path.rsplit_once('.').into_iter().flat_map(|(outer, _)| outer.split('.')) {
        blocks = blocks.into_iter().filter_map(|it| it.get(step)).flat_map(elements).collect();
    }
    let is_cleared = holder.field.omit.is_none()
        && !subject.mapping.survives_omission(holder.field, holder.in_list);
    let enforces = |block: &Value| match (block.get(&holder.field.name), holder.key) {
        // While the entry is not there, no system has shown that it sets it.
        (stated, Some(key)) => stated.is_some_and(|map| map.get(key).is_some()),
        (stated, None) => stated.is_some() || is_cleared,
    };
    blocks.into_iter().any(enforces)
}

/// The object's labels replace all of the resource's.
fn enforced_label(attribute: &str, subject: &Subject, object: &Object) -> Option<String> {
    let key = subject.mapping.labels.iter().find_map(|labels| below(attribute, labels))?;
    let is_there = key.is_empty() || object.json["metadata"]["labels"].get(key).is_some();
    is_there.then(|| field_path("metadata.labels", key, None))
}
