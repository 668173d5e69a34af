//! Finds and mends `managedFields` that no longer own an object's spec.
//!
//! Config Connector's Terraform-based and DCL controllers take a spec field as wanted only if a
//! manager other than themselves owns it. Before 1.143 they could mark a user's entry with
//! `subresource: status`, and the API server then dropped spec fields from it.

use serde_json::{Value, json};
use tf2kcc_catalog::model::Parent;
use tf2kcc_catalog::value::{fields, items, text};

use crate::CONTROLLER_MANAGER;
use crate::object::unite_field_sets;

#[derive(Debug, PartialEq)]
pub struct Damage {
    /// The managers whose entry for the status holds spec fields.
    pub mislabelled: Vec<String>,
    /// Paths from `spec` that nobody owns.
    pub unowned: Vec<Vec<String>>,
}

/// `schema` is that of the object's spec, for the defaults that the API server fills in, or null.
pub fn diagnose(object: &Value, schema: &Value) -> Option<Damage> {
    let entries = items(&object["metadata"]["managedFields"]);
    // Without any entry, Config Connector takes the whole spec as wanted.
    if entries.is_empty() {
        return None;
    }
    let mislabelled: Vec<String> = entries
        .iter()
        .filter(|entry| is_mislabelled(entry))
        .map(|entry| text(&entry["manager"]).to_owned())
        .collect();
    let owners: Vec<&Value> = entries.iter().map(|entry| &entry["fieldsV1"]["f:spec"]).collect();
    let mut unowned = Vec::new();
    find_unowned(&object["spec"], schema, &owners, &[], &mut unowned);
    // Config Connector's webhook fills these in, and its controllers use them whoever owns them.
    let only_parent = unowned.iter().all(|path| Parent::of_field(&path.join(".")).is_some());
    (!mislabelled.is_empty() || !only_parent).then_some(Damage { mislabelled, unowned })
}

fn is_mislabelled(entry: &Value) -> bool {
    entry["subresource"] == "status" && !entry["fieldsV1"]["f:spec"].is_null()
}

fn find_unowned(
    value: &Value,
    schema: &Value,
    owners: &[&Value],
    path: &[String],
    unowned: &mut Vec<Vec<String>>,
) {
    for (key, child) in fields(value) {
        let path = [path, std::slice::from_ref(key)].concat();
        let schema = &schema["properties"][key];
        let owners: Vec<&Value> =
            owners.iter().filter_map(|owner| owner.get(format!("f:{key}"))).collect();
        if owners.is_empty() {
            if schema.get("default") != Some(child) {
                unowned.push(path);
            }
        } else if !owners.contains(&&json!({})) && key != "resourceRef" {
            // `{}` owns a value whole, and a webhook completes the `resourceRef` of IAM kinds.
            find_unowned(child, schema, &owners, &path, unowned);
        }
    }
}

/// The object's `managedFields` without the damage. Lost fields go back to the manager that lost
/// them, so that its next apply meets no conflict, or to `fallback` if there is no such manager.
pub fn mend(object: &Value, damage: &Damage, fallback: &str) -> Vec<Value> {
    let (mislabelled, mut entries): (Vec<Value>, Vec<Value>) =
        items(&object["metadata"]["managedFields"]).iter().cloned().partition(is_mislabelled);
    let is_users = |entry: &&Value| {
        entry["manager"] != CONTROLLER_MANAGER && !entry["fieldsV1"]["f:spec"].is_null()
    };
    let new_entry = json!({"manager": fallback, "operation": "Update", "apiVersion": object["apiVersion"], "fieldsType": "FieldsV1"});
    let heir = mislabelled.iter().chain(&entries).find(is_users).unwrap_or(&new_entry).clone();
    for entry in &mislabelled {
        give(&mut entries, entry, &entry["fieldsV1"]);
    }
    for path in &damage.unowned {
        let value = path.iter().fold(&object["spec"], |value, key| &value[key]);
        let set =
            path.iter().rev().fold(field_set(value), |set, key| json!({format!("f:{key}"): set}));
        give(&mut entries, &heir, &json!({"f:spec": set}));
    }
    entries
}

/// Adds fields to the entry that is `like` but not for a subresource, which is made if need be.
fn give(entries: &mut Vec<Value>, like: &Value, set: &Value) {
    let same = |entry: &&mut Value| {
        text(&entry["subresource"]).is_empty()
            && ["manager", "operation", "apiVersion"].iter().all(|key| entry[key] == like[key])
    };
    if let Some(entry) = entries.iter_mut().find(same) {
        unite_field_sets(&mut entry["fieldsV1"], set);
    } else {
        let kept = fields(like).filter(|(key, _)| *key != "subresource");
        let mut entry: Value = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        entry["fieldsV1"] = set.clone();
        entries.push(entry);
    }
}

/// The `FieldsV1` set of a whole value. Config Connector's lists are atomic.
fn field_set(value: &Value) -> Value {
    fields(value).map(|(key, child)| (format!("f:{key}"), field_set(child))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, subresource: Option<&str>, set: Value) -> Value {
        let mut entry = json!({"manager": manager, "operation": "Update", "apiVersion": "g/v1", "fieldsV1": set});
        if let Some(subresource) = subresource {
            entry["subresource"] = subresource.into();
        }
        entry
    }

    fn object(spec: Value, entries: &[Value]) -> Value {
        json!({"apiVersion": "g/v1", "metadata": {"managedFields": entries}, "spec": spec})
    }

    fn mended(object: &Value) -> Vec<Value> {
        let entries = mend(object, &diagnose(object, &Value::Null).unwrap(), "tf2kcc");
        assert_eq!(diagnose(&self::object(object["spec"].clone(), &entries), &Value::Null), None);
        entries
    }

    #[test]
    fn what_servers_webhooks_and_the_controller_add_is_no_damage() {
        let spec = json!({
            "a": {"b": 1}, "whole": {"c": 1}, "location": "US", "resourceID": "x",
            "projectRef": {"external": "p"}, "resourceRef": {"kind": "K", "apiVersion": "v"},
        });
        let entries = [
            entry(
                "kubectl",
                None,
                json!({"f:spec": {"f:a": {"f:b": {}}, "f:whole": {}, "f:resourceRef": {"f:kind": {}}}}),
            ),
            entry(CONTROLLER_MANAGER, None, json!({"f:spec": {"f:resourceID": {}}})),
            entry(CONTROLLER_MANAGER, Some("status"), json!({"f:status": {}})),
        ];
        let schema = |default: &str| json!({"properties": {"location": {"default": default}}});
        assert_eq!(diagnose(&object(spec.clone(), &entries), &schema("US")), None);
        assert_eq!(
            diagnose(&object(spec.clone(), &entries), &schema("EU")).unwrap().unowned,
            [["location"], ["projectRef"]]
        );
        assert_eq!(diagnose(&object(spec, &[]), &Value::Null), None);
    }

    #[test]
    fn lost_fields_go_back_to_the_manager_that_lost_them() {
        let spec = json!({"location": "global", "rules": [1], "projectRef": {"external": "p"}});
        let status = entry(CONTROLLER_MANAGER, Some("status"), json!({"f:status": {}}));
        let broken = object(
            spec,
            &[
                entry("kubectl", Some("status"), json!({"f:spec": {"f:rules": {}}})),
                entry("kubectl", None, json!({"f:metadata": {}})),
                status.clone(),
            ],
        );
        let damage = diagnose(&broken, &Value::Null).unwrap();
        assert_eq!(damage.mislabelled, ["kubectl"]);
        assert_eq!(damage.unowned, [["location"], ["projectRef"]]);
        let spec = json!({"f:location": {}, "f:rules": {}, "f:projectRef": {"f:external": {}}});
        assert_eq!(
            mended(&broken),
            [entry("kubectl", None, json!({"f:metadata": {}, "f:spec": spec})), status]
        );
    }

    #[test]
    fn a_nested_loss_is_found_after_the_mark_is_gone() {
        let partial = entry("helm", None, json!({"f:spec": {"f:a": {"f:b": {}}}}));
        let broken = object(json!({"a": {"b": 1, "c": 2}}), &[partial]);
        assert_eq!(diagnose(&broken, &Value::Null).unwrap().unowned, [["a", "c"]]);
        assert_eq!(
            mended(&broken),
            [entry("helm", None, json!({"f:spec": {"f:a": {"f:b": {}, "f:c": {}}}}))]
        );
    }

    #[test]
    fn the_controller_never_inherits() {
        let controller =
            entry(CONTROLLER_MANAGER, Some("status"), json!({"f:spec": {"f:resourceID": {}}}));
        let entries =
            mended(&object(json!({"resourceID": "x", "location": "global"}), &[controller]));
        assert_eq!(entries[1]["manager"], "tf2kcc");
        assert_eq!(entries[1]["fieldsV1"], json!({"f:spec": {"f:location": {}}}));
    }
}
