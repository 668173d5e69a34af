//! What one write would do to the resource that it is aimed at.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tf2kcc_core::manifest::MANAGED_LABEL;

use super::call::ApiCall;

const MASKS: [&str; 3] = ["updateMask", "update_mask", "fieldMask"];
/// They say which resource is meant, and a request may leave them out or spell them otherwise.
const ADDRESSES: [&str; 6] = ["name", "id", "selfLink", "project", "region", "zone"];
/// The methods that send settings. Any other acts, whatever it sends.
const SETTERS: [&str; 3] = ["set", "update", "patch"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    /// In the API's spelling, without indexes; or an action, such as `(delete)`.
    pub path: String,
    pub live: Value,
    pub sent: Value,
}

/// Whether the server sets the value at a path, and keeps it although a write leaves it out.
pub type ServerOwned<'a> = &'a dyn Fn(&str, &Value) -> bool;

/// Empty if the write holds nothing new but Config Connector's label.
pub fn changes(write: &ApiCall, live: &Value, is_owned: ServerOwned) -> Vec<FieldChange> {
    let action = |name: &str| {
        vec![FieldChange { path: format!("({name})"), live: Value::Null, sent: write.body.clone() }]
    };
    let verb = write.resource_and_verb().1;
    let sent = sent(write, live);
    match verb {
        _ if write.method == "DELETE" => return action("delete"),
        Some(verb) if !SETTERS.iter().any(|it| verb.starts_with(it)) => return action(verb),
        // GKE's `update` holds only what is to change.
        _ if write.body.get("update").is_some() => return action("update"),
        _ => {}
    }
    let mut comparison = WriteComparison { is_owned, changes: Vec::new() };
    match reach(write) {
        Reach::Whole => comparison.walk("", live, &sent, true),
        Reach::Sent if verb.is_some() && sent.as_object().is_none_or(Map::is_empty) => {
            return action(verb.unwrap_or_default());
        }
        // A method of its own replaces the part that it sends.
        Reach::Sent if verb.is_some_and(|verb| verb.starts_with("set")) => {
            for (key, value) in sent.as_object().into_iter().flatten() {
                comparison.member("", key, member(live, key), value, true);
            }
        }
        Reach::Sent => comparison.walk("", live, &sent, false),
        Reach::Masked(paths) => {
            for path in paths {
                let (parent, key) = path.rsplit_once('.').unwrap_or(("", &path));
                comparison.member(parent, key, at(live, &path), at(&sent, &path), true);
            }
        }
    }
    comparison.changes
}

/// The resource with what a write sends.
pub fn applied(write: &ApiCall, live: &Value) -> Value {
    fn merge(into: &mut Value, patch: Value) {
        match (into, patch) {
            (Value::Object(into), Value::Object(patch)) => {
                for (key, value) in patch.into_iter().filter(|(_, value)| !value.is_null()) {
                    merge(into.entry(key).or_insert(Value::Null), value);
                }
            }
            (into, patch) => *into = patch,
        }
    }
    let (mut after, mut sent) = (live.clone(), sent(write, live));
    if let Some(members) = sent.as_object_mut() {
        members.retain(|key, _| !ADDRESSES.contains(&key.as_str()));
    }
    merge(&mut after, sent);
    after
}

enum Reach {
    Whole,
    Sent,
    Masked(Vec<String>),
}

fn reach(write: &ApiCall) -> Reach {
    let in_body = |name: &str| write.body[name].as_str().map(str::to_owned);
    let mask = MASKS.iter().find_map(|name| write.parameter(name).or_else(|| in_body(name)));
    let paths = |mask: &str| Reach::Masked(mask.split(',').map(str::to_owned).collect());
    match (mask.as_deref().filter(|mask| !mask.is_empty()), write.resource_and_verb().1) {
        (Some("*"), _) | (_, Some("setOrgPolicy")) => Reach::Whole,
        (Some(mask), _) => paths(mask),
        (_, Some("setLabels")) => paths("labels"),
        (_, Some("setResourceLabels")) => paths("resourceLabels"),
        (_, Some("setIamPolicy")) => paths("bindings"),
        _ if write.method == "PUT" => Reach::Whole,
        _ => Reach::Sent,
    }
}

/// The resource in a request. Some APIs want it inside, beside its mask.
fn sent(write: &ApiCall, live: &Value) -> Value {
    let mut members = write.body.as_object().cloned().unwrap_or_default();
    members.retain(|key, _| !MASKS.contains(&key.as_str()));
    let address = write.address().to_lowercase();
    let is_wrapper = |key: &str| {
        let has_mask = MASKS.iter().any(|mask| write.body.get(mask).is_some());
        member(live, key).is_null()
            && (has_mask
                || key == "policy" && address.ends_with("policy")
                || address.contains(&format!("/{}s/", key.to_lowercase())))
    };
    match members.iter().next() {
        Some((key, inner @ Value::Object(_))) if members.len() == 1 && is_wrapper(key) => {
            inner.clone()
        }
        _ => members.into(),
    }
}

/// Masks are in snake case, and bodies in either.
fn member<'a>(object: &'a Value, key: &str) -> &'a Value {
    let folded = |name: &str| name.replace('_', "").to_lowercase();
    let alike = || object.as_object()?.iter().find(|(name, _)| folded(name) == folded(key));
    object.get(key).or_else(|| Some(alike()?.1)).unwrap_or(&Value::Null)
}

fn at<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, member)
}

struct WriteComparison<'a> {
    is_owned: ServerOwned<'a>,
    changes: Vec<FieldChange>,
}

impl WriteComparison<'_> {
    /// If it `replaces`, what is not sent is lost.
    fn walk(&mut self, path: &str, live: &Value, sent: &Value, replaces: bool) {
        let keys = |value: &Value| -> Vec<String> {
            value.as_object().into_iter().flat_map(Map::keys).cloned().collect()
        };
        match (live, sent) {
            (Value::Object(_) | Value::Null, Value::Object(_))
            | (Value::Object(_), Value::Null) => {
                let replaces = replaces || sent.is_null();
                let held = if replaces { keys(live) } else { Vec::new() };
                for key in held.into_iter().chain(keys(sent)).collect::<BTreeSet<_>>() {
                    self.member(path, &key, member(live, &key), member(sent, &key), replaces);
                }
            }
            (Value::Array(live), Value::Array(sent)) if live.len() == sent.len() => {
                self.elements(path, live, sent);
            }
            _ if is_same_value(live, sent) => {}
            // The zero of `google.api.LabelDescriptor`'s enum, which answers leave out.
            (Value::Null, _) if sent == "STRING" && path.ends_with("labels.valueType") => {}
            _ => {
                let (path, live, sent) = (path.to_owned(), live.clone(), sent.clone());
                self.changes.push(FieldChange { path, live, sent });
            }
        }
    }

    fn member(&mut self, parent: &str, key: &str, live: &Value, sent: &Value, replaces: bool) {
        let path = if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") };
        let is_bookkeeping = ["etag", "kind", "settingsVersion", MANAGED_LABEL].contains(&key)
            || key.to_lowercase().ends_with("fingerprint");
        let last = |value: &Value| spelling(value).rsplit('/').next().map(str::to_owned);
        let is_address = ADDRESSES.contains(&path.as_str())
            && (sent.is_null() || live.is_null() || last(live) == last(sent));
        if !(is_bookkeeping || is_address || sent.is_null() && (self.is_owned)(&path, live)) {
            self.walk(&path, live, sent, replaces);
        }
    }

    /// A list is replaced whole. Its order does not count, since many are sets.
    fn elements(&mut self, path: &str, live: &[Value], sent: &[Value]) {
        let mut unmatched: Vec<&Value> = sent.iter().collect();
        let mut changed = Vec::new();
        for held in live {
            let is_same = |sent: &&Value| {
                let mut trial = WriteComparison { is_owned: self.is_owned, changes: Vec::new() };
                trial.walk(path, held, sent, true);
                trial.changes.is_empty()
            };
            match unmatched.iter().position(is_same) {
                Some(position) => drop(unmatched.remove(position)),
                None => changed.push(held),
            }
        }
        changed
            .into_iter()
            .zip(unmatched)
            .for_each(|(live, sent)| self.walk(path, live, sent, true));
    }
}

/// Equal but for spelling: zero and absent, number and text, long and short links, and an enum's
/// name and its number, which cannot be checked here.
fn is_same_value(live: &Value, sent: &Value) -> bool {
    let is_enum = |text: &str| {
        text.starts_with(char::is_uppercase) && !text.contains(char::is_lowercase) && text.len() > 1
    };
    spelling(live) == spelling(sent) || sent.is_u64() && live.as_str().is_some_and(is_enum)
}

fn spelling(value: &Value) -> String {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Null | Value::Bool(false) => String::new(),
        Value::Array(items) if items.is_empty() => String::new(),
        other => other.to_string().trim_end_matches(".0").to_owned(),
    };
    if matches!(&*text, "0" | "0s") || text.ends_with("_UNSPECIFIED") {
        return String::new();
    }
    let is_link = text.starts_with("https://") && text.contains(".googleapis.com/");
    text.find("projects/").filter(|_| is_link).map_or(text.clone(), |start| text[start..].into())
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
    fn a_write_changes_what_it_reaches_and_does_not_repeat() {
        let live = json!({
            "name": "projects/p/topics/t", "labels": {"team": "a"}, "sizeGb": "10", "state": "READY",
            "network": "https://www.googleapis.com/compute/v1/projects/p/global/networks/n",
            "rules": [{"port": 1, "state": "READY"}, {"port": 2, "note": "x"}],
        });
        let labels = json!({"team": "a", "managed-by-cnrm": "true"});
        let whole = json!({
            "labels": labels, "sizeGb": 10, "network": "projects/p/global/networks/n", "paused": false,
            "rules": [{"port": 2, "note": "x"}, {"port": 1}],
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
            let found = changes(&write, &live, &|path, _| path.ends_with("state"));
            let paths: Vec<&str> = found.iter().map(|change| change.path.as_str()).collect();
            assert_eq!(paths, expected, "{write:?}");
        }
    }
}
