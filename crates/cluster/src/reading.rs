//! What GCP said of a resource at one time, and what has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tf2kcc_catalog::shapes::{Fact, Shape, is_type_name};
use tf2kcc_catalog::value::{fields, items, text};
use tf2kcc_core::manifest::MANAGED_LABEL;
use wildmatch::WildMatch;

/// Where APIs keep the labels of the resource itself.
const LABEL_MAPS: [&str; 5] =
    ["labels", "userLabels", "resourceLabels", "settings.userLabels", "metadata.labels"];

/// What an API moves on any write, the write of a label included. Creation times and IDs are not
/// here: they show a resource that was made anew.
const BOOKKEEPING: [&str; 15] = [
    "etag",
    "fingerprint",
    "generation",
    "labelFingerprint",
    "lastModifiedTime",
    "lastModifier",
    "metadata.generation",
    "metadata.resourceVersion",
    "metageneration",
    "mutationRecord",
    "observedGeneration",
    "settings.etag",
    "settings.settingsVersion",
    "updateTime",
    "updated",
];

/// Measures of use and of time, which move with nobody writing.
static GAUGES: LazyLock<[WildMatch; 12]> = LazyLock::new(|| {
    [
        "*.lastTransitionTime",
        "currentDiskSize",
        "currentNodeCount",
        "earliestVersionTime",
        "lastAttemptTime",
        "nextRunTime",
        "num*Bytes",
        "numPartitions",
        "numRows",
        "scheduleTime",
        "sizeBytes",
        "streamingBuffer",
    ]
    .map(WildMatch::new)
});

/// Starts the digest of a value that says the same as none. A write may add or drop it.
const AS_ABSENT: char = '~';

/// A digest of each value of an API's answer, by its path. The values may be secrets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading(BTreeMap<String, String>);

impl Reading {
    /// `shape` is that of a write of the resource.
    pub fn of_resource(answer: &Value, shape: Shape) -> Self {
        let mut reading = Self::default();
        reading.add("", answer, shape);
        reading
    }

    /// A policy is a set of grants: the API regroups and reorders its bindings at will. Each of its
    /// grants has a reading, so this is kept to three digests.
    pub fn of_policy(policy: &Value, role: &str) -> Self {
        let mut sets: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for binding in items(&policy["bindings"]) {
            let whose = if binding["role"] == role { role } else { "other roles" };
            let grant = |member| json!([binding["role"], member, binding["condition"]]).to_string();
            sets.entry(format!("bindings[{whose}]"))
                .or_default()
                .extend(items(&binding["members"]).iter().map(grant));
        }
        for config in items(&policy["auditConfigs"]) {
            for log in items(&config["auditLogConfigs"]) {
                let exempted: BTreeSet<&str> =
                    items(&log["exemptedMembers"]).iter().map(text).collect();
                let setting = json!([config["service"], log["logType"], exempted]).to_string();
                sets.entry("auditConfigs".into()).or_default().insert(setting);
            }
        }
        Self(sets.into_iter().map(|(path, set)| (path, digest(&Value::from_iter(set)))).collect())
    }

    fn add(&mut self, path: &str, value: &Value, shape: Shape) {
        let is_label_map = LABEL_MAPS.contains(&path);
        match value {
            Value::Null => {}
            _ if BOOKKEEPING.contains(&path) => {}
            _ if GAUGES.iter().any(|gauge| gauge.matches(path)) => {}
            // An empty block can switch a feature on; an empty map of labels is as good as none.
            Value::Object(object) if !object.is_empty() || is_label_map || path.is_empty() => {
                let is_map = shape.has(Fact::Map) || shape.has(Fact::Data);
                let has_fields = !is_map && (path.is_empty() || shape.is_message());
                for (key, value) in fields(value) {
                    let path = tf2kcc_catalog::dotted::join(path, key);
                    let shape = if is_map { shape.element() } else { shape.field(key) };
                    let is_type = key == "kind" && is_type_name(text(value));
                    let is_plain = !value.is_array() && !value.is_null();
                    if has_fields && is_plain && (is_type || shape.is_as_absent(value)) {
                        self.0.insert(path, format!("{AS_ABSENT}{}", digest(value)));
                    } else if !(is_label_map && key == MANAGED_LABEL && value == "true") {
                        self.add(&path, value, shape);
                    }
                }
            }
            Value::Array(elements) => {
                let mut elements = Vec::from_iter(elements);
                if shape.has(Fact::Set) && elements.len() > 1 {
                    elements
                        .sort_by_cached_key(|it| Self::of_resource(it, shape.element()).values());
                }
                for (index, element) in elements.into_iter().enumerate() {
                    self.add(&format!("{path}[{index}]"), element, shape.element());
                }
            }
            leaf => drop(self.0.insert(path.to_owned(), digest(leaf))),
        }
    }

    fn values(self) -> Vec<(String, String)> {
        self.0.into_iter().filter(|(_, digest)| !digest.starts_with(AS_ABSENT)).collect()
    }

    /// The paths whose value is new, gone or different, but for those that a pattern matches.
    pub fn changes_since(&self, before: &Self, ignored: &[WildMatch]) -> Vec<String> {
        let paths: BTreeSet<&String> = self.0.keys().chain(before.0.keys()).collect();
        paths
            .into_iter()
            .filter(|path| differ([self, before].map(|it| it.0.get(*path).map(String::as_str))))
            .filter(|path| !ignored.iter().any(|pattern| pattern.matches(path)))
            .cloned()
            .collect()
    }
}

fn differ(digests: [Option<&str>; 2]) -> bool {
    let [now, before] = digests.map(|it| it.map(|it| it.trim_start_matches(AS_ABSENT)));
    now != before && !digests.into_iter().flatten().all(|it| it.starts_with(AS_ABSENT))
}

fn digest(value: &Value) -> String {
    tf2kcc_core::digest::hex(value.to_string(), 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(before: Value, after: Value) -> Vec<String> {
        let dataset =
            Shape::of_write("https://bigquery.googleapis.com/bigquery/v2/projects/p/datasets/d");
        Reading::of_resource(&after, dataset)
            .changes_since(&Reading::of_resource(&before, dataset), &[])
    }

    #[test]
    fn a_whole_write_may_reorder_a_set_and_spell_out_what_is_unset() {
        let (owner, reader) = (json!({"role": "OWNER"}), json!({"role": "READER"}));
        let before = json!({"access": [reader, owner], "labels": {"team": ""}});
        let owner = json!({"role": "OWNER", "kind": "bigquery#entry"});
        let after = json!({"access": [owner, reader], "labels": {"team": ""}, "friendlyName": "", "isCaseInsensitive": false, "maxTimeTravelHours": "168"});
        assert_eq!(changes(before.clone(), after), [""; 0]);
        let lost = json!({"access": [reader, owner], "maxTimeTravelHours": "0"});
        assert_eq!(changes(before, lost), ["labels.team", "maxTimeTravelHours"]);
        assert_eq!(
            changes(json!({"description": "logs"}), json!({"description": ""})),
            ["description"]
        );
    }

    #[test]
    fn the_label_write_is_no_change() {
        let after =
            json!({"name": "a", "etag": "2", "updated": "now", "labels": {MANAGED_LABEL: "true"}});
        assert_eq!(changes(json!({"name": "a", "etag": "1"}), after), [""; 0]);
        let settings = |labels: Value, version: &str| json!({"settings": {"userLabels": labels, "settingsVersion": version}});
        assert_eq!(
            changes(settings(json!({}), "1"), settings(json!({MANAGED_LABEL: "true"}), "2")),
            [""; 0]
        );
    }

    #[test]
    fn everything_else_is() {
        for (before, after, path) in [
            (json!({"timeout": 0}), json!({"timeout": 300}), "timeout"),
            (
                json!({"labels": {"team": "a"}}),
                json!({"labels": {MANAGED_LABEL: "true"}}),
                "labels.team",
            ),
            (json!({"labels": {"etag": "a"}}), json!({"labels": {"etag": "b"}}), "labels.etag"),
            (
                json!({}),
                json!({"template": {"labels": {MANAGED_LABEL: "true"}}}),
                "template.labels.managed-by-cnrm",
            ),
            (json!({"rules": [{"a": 1}, {"b": 1}]}), json!({"rules": [{"a": 1}]}), "rules[1].b"),
            (json!({"expirationPolicy": {}}), json!({}), "expirationPolicy"),
            (json!({"timeCreated": "then"}), json!({"timeCreated": "now"}), "timeCreated"),
        ] {
            assert_eq!(changes(before, after), [path]);
        }
    }

    #[test]
    fn gauges_and_what_a_pattern_matches_are_passed_over() {
        let reading = |value: &str| {
            Reading::of_resource(
                &json!({"numRows": value, "numTotalLogicalBytes": value, "state": value, "name": value}),
                Shape::default(),
            )
        };
        assert_eq!(reading("2").changes_since(&reading("1"), &[WildMatch::new("st*")]), ["name"]);
    }

    #[test]
    fn a_policy_changes_only_with_its_grants() {
        let policy = |bindings: Value| {
            Reading::of_policy(&json!({"etag": bindings.to_string(), "bindings": bindings}), "r")
        };
        let before = policy(json!([{"role": "r", "members": ["a", "b"]}]));
        let changes = |bindings: Value| policy(bindings).changes_since(&before, &[]);
        assert_eq!(
            changes(json!([{"role": "r", "members": ["b"]}, {"role": "r", "members": ["a"]}])),
            [""; 0]
        );
        assert_eq!(changes(json!([{"role": "r", "members": ["a"]}])), ["bindings[r]"]);
        assert_eq!(
            changes(json!([{"role": "r", "members": ["a", "b"], "condition": {"title": "t"}}])),
            ["bindings[r]"]
        );
        assert_eq!(
            changes(json!([{"role": "r", "members": ["a", "b"]}, {"role": "s", "members": ["a"]}])),
            ["bindings[other roles]"]
        );
    }

    #[test]
    fn a_reading_holds_no_value() {
        let reading =
            Reading::of_resource(&json!({"env": [{"value": "hunter2"}]}), Shape::default());
        assert!(!serde_json::to_string(&reading).unwrap().contains("hunter2"));
    }
}
