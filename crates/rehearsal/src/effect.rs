//! What one write would do to the resource that it is aimed at.

use serde_json::{Map, Value};
use tf2kcc_gcp::call::ApiCall;
use tf2kcc_gcp::write::{self, Reach};

use super::comparison::{Comparison, Place};
pub use super::comparison::{FieldChange, ServerOwned};

/// Empty if the write holds nothing new but Config Connector's label.
pub fn changes(call: &ApiCall, live: &Value, is_owned: ServerOwned) -> Vec<FieldChange> {
    let (sent, shape) = write::sent(call, live);
    let (mut comparison, root) = (Comparison::new(is_owned), Place::root(shape));
    match write::reach(call, &sent) {
        Reach::Action(name) => {
            let (path, sent) = (format!("({name})"), call.body.clone());
            return vec![FieldChange { path, live: Value::Null, sent }];
        }
        Reach::Whole => comparison.walk(&root, live, &sent, true),
        Reach::Members => {
            for key in sent.as_object().into_iter().flat_map(Map::keys) {
                comparison.member(&root, key, live, &sent, true);
            }
        }
        Reach::Sent => comparison.walk(&root, live, &sent, false),
        Reach::Masked(paths) => {
            paths.iter().for_each(|path| comparison.masked(&root, path.trim(), live, &sent));
        }
    }
    comparison.changes
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_label_without_a_type_is_a_string() {
        let descriptor = |label: Value| json!({"metricDescriptor": {"labels": [label]}});
        for (value_type, count) in [("STRING", 0), ("BOOL", 1)] {
            let url = "https://logging.googleapis.com/v2/projects/p/metrics/m".into();
            let body = descriptor(json!({"key": "a", "valueType": value_type}));
            let write = ApiCall { method: "PUT".into(), url, body };
            let live = descriptor(json!({"key": "a"}));
            assert_eq!(changes(&write, &live, &|_, _| false).len(), count);
        }
    }

    #[test]
    fn a_node_pools_update_replaces_the_blocks_that_it_sends_and_no_others() {
        let url = "https://container.googleapis.com/v1beta1/projects/p/locations/l/clusters/c/nodePools/n";
        let body = json!({"upgradeSettings": {"strategy": "SURGE"}});
        let write = ApiCall { method: "PUT".into(), url: url.into(), body };
        let live =
            json!({"version": "1.33", "upgradeSettings": {"strategy": "SURGE", "maxSurge": 1}});
        let paths = changes(&write, &live, &|_, _| false).into_iter().map(|it| it.path);
        assert_eq!(Vec::from_iter(paths), ["upgradeSettings.maxSurge"]);
    }

    const BACKENDS: &str =
        "compute.googleapis.com/compute/beta/projects/p/global/backendServices/b";
    const SERVICE: &str = "run.googleapis.com/v2/projects/p/locations/l/services/s";
    const BUCKET: &str = "storage.googleapis.com/storage/v1/b/b";
    const SUBSCRIPTION: &str = "pubsub.googleapis.com/v1/projects/p/subscriptions/s";
    const UNKNOWN: &str = "unknown.googleapis.com/v1/things/t";

    /// Of a write that replaces the resource, with the catalog's rules for all kinds.
    fn changed(address: &str, live: Value, mut body: Value) -> Vec<String> {
        if address == SUBSCRIPTION {
            body = json!({"subscription": body, "updateMask": "*"});
        }
        let write = ApiCall { method: "PUT".into(), url: format!("https://{address}"), body };
        let fields = tf2kcc_gcp::ServerFields::of(&tf2kcc_catalog::Catalog::load(None), None);
        let found = changes(&write, &live, &|path, value| fields.hold(path, value));
        found.into_iter().map(|change| change.path).collect()
    }

    /// A value at a path, in which `[]` is a list of one element.
    fn nested(path: &str, value: Value) -> Value {
        path.rsplit('.').fold(value, |value, step| match step.strip_suffix("[]") {
            Some(key) => json!({key: [value]}),
            None if value.is_null() => json!({}),
            None => json!({step: value}),
        })
    }

    #[test]
    fn a_zero_is_absent_only_where_the_schema_says_so() {
        for (address, path, zero, differs) in [
            (BACKENDS, "backends[].capacityScaler", json!(0.0), true),
            (BACKENDS, "description", json!(""), false),
            (BUCKET, "lifecycle.rule[].condition.age", json!(0), true),
            (BUCKET, "lifecycle.rule[].condition.isLive", json!(false), true),
            (SERVICE, "template.scaling.minInstanceCount", json!(0), false),
            (SERVICE, "template.containers[].resources.cpuIdle", json!(false), false),
            (SUBSCRIPTION, "retainAckedMessages", json!(false), false),
            (SUBSCRIPTION, "expirationPolicy", json!({}), true),
            (SUBSCRIPTION, "pushConfig", json!({}), false),
            (SUBSCRIPTION, "pushConfig.noWrapper", json!({}), true),
            (SUBSCRIPTION, "retryPolicy.minimumBackoff", json!("0s"), true),
            (UNKNOWN, "count", json!(0), true),
        ] {
            let (with, without) = (nested(path, zero), nested(path, Value::Null));
            let expected = Vec::from_iter(differs.then(|| path.replace("[]", "")));
            assert_eq!(changed(address, with.clone(), without.clone()), expected, "{path}");
            assert_eq!(changed(address, without, with), expected, "{path}");
        }
    }

    #[test]
    fn only_a_set_may_come_in_another_order() {
        let policy = "pubsub.googleapis.com/v1/projects/p/topics/t:setIamPolicy";
        for (address, path, differs) in [
            (SERVICE, "template.containers[].args", true),
            (UNKNOWN, "items", true),
            (BACKENDS, "customRequestHeaders", false),
        ] {
            let [live, sent] = [["a", "b"], ["b", "a"]].map(|list| nested(path, json!(list)));
            assert_eq!(!changed(address, live, sent).is_empty(), differs, "{path}");
        }
        let bindings = |list| nested("bindings[].members", list);
        let sent = json!({"policy": bindings(json!(["b", "a"]))});
        assert_eq!(changed(policy, bindings(json!(["a", "b"])), sent), [""; 0]);
    }

    #[test]
    fn the_keys_of_a_map_are_data() {
        let maps = [(BUCKET, "labels"), (SERVICE, "template.annotations"), (UNKNOWN, "options")];
        for (address, map) in maps {
            for key in ["kind", "etag", "fingerprint", "cert_fingerprint", "createTime"] {
                let (live, sent) = (nested(map, json!({key: "a"})), nested(map, json!({})));
                assert_eq!(changed(address, live, sent), [format!("{map}.{key}")]);
            }
        }
        for (live, sent) in [
            (json!({"empty": ""}), json!({})),
            (json!({"count": "0"}), json!({"count": ""})),
            (json!({"cost_center": "a"}), json!({"costCenter": "a"})),
            (json!({"managed-by-cnrm": "true"}), json!({})),
        ] {
            assert!(!changed(BUCKET, nested("labels", live), nested("labels", sent)).is_empty());
        }
        let stamps = json!({"kind": "storage#bucket", "etag": "a"});
        assert_eq!(changed(BUCKET, stamps, json!({"etag": "b"})), [""; 0]);
    }

    #[test]
    fn an_enum_is_compared_by_name_or_number() {
        let live = json!({"ingress": "INGRESS_TRAFFIC_INTERNAL_ONLY"});
        assert_eq!(changed(SERVICE, live.clone(), json!({"ingress": 2})), [""; 0]);
        assert_eq!(changed(SERVICE, live, json!({"ingress": 1})), ["ingress"]);
    }

    #[test]
    fn a_write_changes_what_it_reaches_and_does_not_repeat() {
        let live = json!({
            "name": "projects/p/topics/t", "labels": {"team": "a"}, "sizeGb": "10", "state": "READY",
            "network": "https://www.googleapis.com/compute/v1/projects/p/global/networks/n",
            "rules": [{"port": 1, "state": "READY"}, {"port": 2, "note": "x"}],
        });
        let labels = json!({"team": "a", "managed-by-cnrm": "true"});
        let whole = json!({
            "labels": labels, "sizeGb": 10, "network": "projects/p/global/networks/n",
            "rules": [{"port": 1}, {"port": 2, "note": "x"}],
        });
        let cases: [(&str, &str, Value, &[&str]); 14] = [
            ("PUT", "", whole, &[]),
            ("PUT", "", json!({"labels": labels, "sizeGb": 10}), &["network", "rules"]),
            ("PATCH", "", json!({"labels": {"managed-by-cnrm": "true"}}), &[]),
            ("PATCH", "", json!({"sizeGb": null, "name": "other"}), &["name", "sizeGb"]),
            ("PATCH", "", json!({"rules": [{"port": 1}, {"port": 2}]}), &["rules.note"]),
            (
                "PATCH",
                "",
                json!({"rules": [{"port": 1}, {"port": 1}]}),
                &["rules.note", "rules.port"],
            ),
            ("PATCH", "?updateMask=labels", json!({"labels": labels, "sizeGb": 5}), &[]),
            ("PATCH", "?updateMask=labels%2Csize_gb", json!({"labels": labels}), &["size_gb"]),
            (
                "PATCH",
                "",
                json!({"topic": {"labels": {}}, "updateMask": "labels"}),
                &["labels.team"],
            ),
            ("POST", "/setLabels", json!({"labelFingerprint": "x"}), &["labels.team"]),
            ("POST", "/setSslPolicy", json!({}), &["(setSslPolicy)"]),
            ("POST", ":pause", json!({}), &["(pause)"]),
            ("PUT", "", json!({"update": {"desiredAutoscaling": {}}}), &["(update)"]),
            ("DELETE", "", Value::Null, &["(delete)"]),
        ];
        for (method, suffix, body, expected) in cases {
            let url = format!("https://pubsub.googleapis.com/v1/projects/p/topics/t{suffix}");
            let write = ApiCall { method: method.into(), url, body };
            let found = changes(&write, &live, &|path, _| path == "state" || path == "rules.state");
            let paths: Vec<&str> = found.iter().map(|change| change.path.as_str()).collect();
            assert_eq!(paths, expected, "{write:?}");
        }
    }
}
