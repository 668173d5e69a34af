//! Kubernetes objects as JSON, and their names.

use std::fmt;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::difference::{self, Difference};
use tf2kcc_catalog::value::{equivalent, is_zero};
use tf2kcc_catalog::value::{fields, text};
use tf2kcc_core::manifest::DELETION_POLICY;
use tf2kcc_core::model::ledger::Record;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectType {
    pub api_version: String,
    pub kind: String,
}

impl ObjectType {
    pub fn of_kind(kind: &str, catalog: &Catalog) -> Option<Self> {
        let mapping = catalog.mappings_of_kind(kind).next()?;
        Some(Self { api_version: mapping.api_version.clone(), kind: kind.to_owned() })
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

/// Config Connector's kinds are unique across its groups, so this names one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct ObjectName {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn of(object: &Value) -> Self {
        Self {
            kind: text(&object["kind"]).to_owned(),
            namespace: text(&object["metadata"]["namespace"]).to_owned(),
            name: text(&object["metadata"]["name"]).to_owned(),
        }
    }

    /// An object stays in the namespace that it was handed over to.
    pub fn of_record(record: &Record, default_namespace: &str) -> Self {
        let placed = record.placement.as_ref().map(|placement| &placement.namespace);
        let namespace =
            placed.or(record.namespace.as_ref()).map_or(default_namespace, String::as_str);
        Self {
            kind: record.kind.clone(),
            namespace: namespace.to_owned(),
            name: record.name.clone(),
        }
    }

    /// The arguments that name it to `kubectl`, quoted for the shell.
    pub fn kubectl_arguments(&self) -> String {
        let kind = self.kind.to_lowercase();
        shlex::try_join(["-n", &self.namespace, &kind, &self.name]).unwrap_or_default()
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

/// Adds one `FieldsV1` set of `managedFields` to another.
pub fn unite_field_sets(set: &mut Value, other: &Value) {
    if let Value::Object(set) = set {
        for (key, child) in fields(other) {
            unite_field_sets(set.entry(key).or_insert_with(|| serde_json::json!({})), child);
        }
    }
}

/// Whether deleting the object leaves the cloud resource in place.
pub fn is_abandoned_on_deletion(object: &Value) -> bool {
    annotation(object, DELETION_POLICY) == Some("abandon")
}

pub fn is_being_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// The first field of `manifest` that `live` lacks or has another value for.
/// What only `live` has is no difference: webhooks and GitOps tools add to an object.
pub fn first_difference(manifest: &Value, live: &Value) -> Option<String> {
    let none = Value::Object(Default::default());
    ["/metadata/annotations", "/metadata/labels", "/spec"].into_iter().find_map(|pointer| {
        let is_lacking = |Difference { old, new, .. }: &Difference| match (old, new) {
            (_, None | Some(Value::Null)) => false,
            (None, Some(wanted)) => !is_zero(wanted) || !(wanted.is_array() || wanted.is_object()),
            (Some(held), Some(wanted)) => !equivalent(held, wanted, None),
        };
        let found =
            difference::between(live.pointer(pointer).unwrap_or(&none), manifest.pointer(pointer)?);
        let path = difference::spelt(&found.into_iter().find(is_lacking)?.path);
        Some(format!("{}.{path}", pointer[1..].replace('/', ".")))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_live_object_may_add_to_its_manifest_but_not_differ() {
        let manifest = json!({
            "metadata": {"annotations": {DELETION_POLICY: "abandon"}},
            "spec": {"scaler": 1.0, "rules": [{"age": 0}], "cors": []},
        });
        let with = |spec: Value| {
            let annotations = json!({DELETION_POLICY: "abandon", "added": "yes"});
            first_difference(
                &manifest,
                &json!({"metadata": {"annotations": annotations}, "spec": spec}),
            )
        };
        assert_eq!(with(json!({"scaler": 1, "rules": [{"age": 0, "new": 1}], "more": 2})), None);
        assert_eq!(with(json!({"scaler": 1, "rules": [{}]})).unwrap(), "spec.rules[0].age");
        assert_eq!(with(json!({"scaler": 1, "rules": [{"age": 0}, {}]})).unwrap(), "spec.rules");
        assert_eq!(with(json!({"scaler": 0.5, "rules": [{"age": 0}]})).unwrap(), "spec.scaler");
        assert_eq!(
            first_difference(&manifest, &json!({"spec": manifest["spec"]})).unwrap(),
            format!("metadata.annotations.{DELETION_POLICY}")
        );
    }
}
