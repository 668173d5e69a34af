//! What has changed between two readings of the mock. It shares no code with tf2kcc's comparers.

use json_patch::PatchOperation;
use serde_json::Value;

use crate::mock::Resources;

const LABEL: &str = "managed-by-cnrm";
/// What a server changes with each write.
const STAMPS: [&str; 12] = [
    "etag",
    "generation",
    "lastModifiedTime",
    "lastTransitionTime",
    "latestCreatedRevision",
    "latestReadyRevision",
    "metageneration",
    "observedGeneration",
    "revisionId",
    "settingsVersion",
    "updateTime",
    "updated",
];

/// Lists whose order says nothing.
const SETS: [&str; 4] = ["access", "bindings", "databaseFlags", "members"];

/// What holds while a field is unset, by the APIs' documents.
const DEFAULTS: [(&str, &str); 2] = [("edition", "ENTERPRISE"), ("maxTimeTravelHours", "168")];

/// The flags that are off while they are unset.
const OFF: [&str; 6] = [
    "binaryLogEnabled",
    "enableDataplexIntegration",
    "enableGoogleMlIntegration",
    "enablePrivatePathForGoogleCloudServices",
    "pointInTimeRecoveryEnabled",
    "replicationLogArchivingEnabled",
];

/// Each is a path with its old and its new value. Config Connector's label is none.
pub fn between(before: &Resources, after: &Resources) -> Vec<String> {
    let [before, after] =
        [before, after].map(|it| settings(&it.clone().into()).unwrap_or_default());
    let describe = |operation: &PatchOperation| {
        let path = operation.path().as_str();
        let [old, new] = [&before, &after].map(|it| it.pointer(path).unwrap_or(&Value::Null));
        format!("{}: {old} -> {new}", path.replace("~1", "/"))
    };
    json_patch::diff(&before, &after).iter().map(describe).collect()
}

/// None for an empty text, and for an object that holds nothing but such texts, defaults, the label and stamps.
fn settings(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) if text.is_empty() => None,
        Value::Array(items) => {
            Some(items.iter().map(|it| settings(it).unwrap_or_default()).collect())
        }
        Value::Object(members) if !members.is_empty() => {
            let own = members.iter().filter(|(key, it)| {
                let is_default = DEFAULTS.contains(&(key, it.as_str().unwrap_or_default()))
                    || (**it == false && OFF.contains(&key.as_str()))
                    || (*key == "kind" && it.is_string());
                *key != LABEL && !STAMPS.contains(&key.as_str()) && !is_default
            });
            let mut own = Resources::from_iter(
                own.filter_map(|(key, it)| Some((key.clone(), settings(it)?))),
            );
            let sets = own.iter_mut().filter(|(key, _)| SETS.contains(&key.as_str()));
            sets.filter_map(|it| it.1.as_array_mut())
                .for_each(|it| it.sort_by_key(Value::to_string));
            (!own.is_empty()).then(|| own.into())
        }
        _ => Some(value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_label_and_stamps_pass() {
        let resources = |bucket: Value| Resources::from_iter([("b/logs".to_owned(), bucket)]);
        let before = resources(json!({"etag": "a", "age": 0}));
        let labelled = resources(json!({"etag": "b", "age": 0, "labels": {LABEL: "true"}}));
        assert_eq!(between(&before, &labelled), [""; 0]);
        let changed = resources(json!({"etag": "b", "age": 1}));
        assert_eq!(between(&before, &changed), ["/b/logs/age: 0 -> 1"]);
        assert_eq!(between(&before, &Resources::new()).len(), 1);
    }
}
