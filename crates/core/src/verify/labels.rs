//! Part of check 5: the object's labels replace the resource's.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tf2kcc_catalog::model::Controller;

use super::codes;
use super::unseen::Unseen;
use crate::estate::Subject;
use crate::manifest::{MANAGED_LABEL, Object, names};
use crate::model::finding::Finding;
use crate::secrets::is_sealed;

pub fn check(subject: &Subject, object: &Object, unseen: &mut Unseen) -> Vec<Finding> {
    let stated = object.json["metadata"]["labels"].as_object().into_iter().flatten();
    let desired: BTreeMap<&str, &str> = stated
        .filter(|(key, _)| !key.contains('/'))
        .map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
        .collect();
    if subject.mapping.labels.is_empty() {
        // Some direct controllers add `metadata.labels` to the labels in the spec.
        let may_reach_gcp = subject.mapping.controller == Controller::Direct
            && subject.mapping.spec.field("labels").is_some()
            && !desired.is_empty();
        let finding = Finding::new(
            codes::UNCHECKABLE,
            "The kind keeps its labels in the spec, and these may reach GCP as well.",
        );
        return may_reach_gcp.then(|| finding.at("metadata.labels")).into_iter().collect();
    }
    if subject.mapping.labels.iter().all(|path| subject.values.scope().get(path).is_none()) {
        unseen.add("labels");
    }
    let live: BTreeMap<&str, &str> = subject.mapping.live_labels(&subject.values).collect();
    let keys: BTreeSet<&str> =
        live.keys().chain(desired.keys()).copied().filter(|key| *key != MANAGED_LABEL).collect();
    keys.into_iter()
        .filter_map(|key| judge(key, live.get(key).copied(), desired.get(key).copied()))
        .collect()
}

fn judge(key: &str, live: Option<&str>, desired: Option<&str>) -> Option<Finding> {
    let finding = |message: &str| Finding::new(codes::LABEL_CHANGES, message);
    let finding = match (live, desired) {
        _ if live == desired => return None,
        (Some(value), _) if is_sealed(value) => {
            finding("It holds a secret, which no manifest may, so Config Connector would delete it.")
                .fix("Remove the label in GCP or, if it is no secret, list its key under `[[not_secret]]` in tf2kcc.toml.")
        }
        (Some(value), None) if key.contains('/') || !names::is_key(key) || !names::is_label_value(value) => {
            finding("Kubernetes cannot hold this label, so Config Connector would delete it.")
                .fix("Change it in GCP so that its key and value are ASCII, and start and end with a letter or digit.")
        }
        (Some(_), None) => finding("Config Connector would delete this label."),
        (None, _) => finding("Config Connector would add this label."),
        _ => finding("Config Connector would change this label."),
    };
    Some(
        finding
            .at(format!("metadata.labels.{key}"))
            .values(live.map(Value::from), desired.map(Value::from)),
    )
}
