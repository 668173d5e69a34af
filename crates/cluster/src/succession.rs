//! Leaves the fields that tf2kcc has applied to whichever tool applies the object next.
//!
//! The API server removes a field only when its last owner stops applying it, and Config Connector
//! ignores a field without an owner. So tf2kcc keeps the fields, in the one form of entry that each
//! tool takes over, that of a client-side `kubectl apply`:
//!
//! - `kubectl apply --server-side` takes over each `Update` entry that owns the annotation
//!   `last-applied-configuration`, and then applies again. Argo CD and Config Sync run that code.
//! - Flux takes over each entry whose manager's name starts with `kubectl`.
//! - A client-side apply, which is Argo CD's default, removes what only that annotation has.

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use tf2kcc_catalog::last_applied;
use tf2kcc_catalog::value::{fields, items, text};

use crate::cluster::{Cluster, Served, again_on_conflict};
use crate::object::{ObjectName, annotation, unite_field_sets};
use crate::{INTERIM_MANAGER, OWN_MANAGER};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Half of what all of an object's annotations may take.
const LARGEST_ANNOTATION: usize = 128 * 1024;

/// Whether tf2kcc owns fields in a way that no other tool takes over.
pub fn is_kept(live: &Value) -> bool {
    entries(live).iter().any(|entry| entry["manager"] == OWN_MANAGER)
}

/// Whether the owner of a spec field is somebody else than tf2kcc and the controller.
pub fn has_successor(live: &Value) -> bool {
    entries(live).iter().any(|entry| {
        !is_own(entry)
            && entry["manager"] != crate::CONTROLLER_MANAGER
            && !entry["fieldsV1"]["f:spec"].is_null()
    })
}

/// The spec stays as it is, and each of its fields has an owner throughout.
pub async fn pass_on(cluster: &Cluster, served: &Served, name: &ObjectName) -> Result<()> {
    let attempt = async || {
        let Some(mut live) = cluster.get_object(served, name).await?.filter(is_kept) else {
            return Ok(());
        };
        // In a request of its own, since the API server would give it to the manager that sent it.
        if let Some(applied) = missing_annotation(&live) {
            live = cluster.annotate(served, &live, LAST_APPLIED, &applied, INTERIM_MANAGER).await?;
        }
        let mut set = own_fields(&live);
        // The tools look at the entry alone, so this holds where the annotation is left out.
        let marker = json!({"f:metadata": {"f:annotations": {format!("f:{LAST_APPLIED}"): {}}}});
        unite_field_sets(&mut set, &marker);
        let entries = with_own_entry(&live, INTERIM_MANAGER, "Update", set);
        let after = cluster.set_managed_fields(served, &live, &entries).await?;
        ensure!(!is_kept(&after), "the API server did not keep the new managedFields");
        Ok(())
    };
    again_on_conflict(attempt).await
}

/// Undoes [`pass_on`] unless a tool has taken the fields, so that `manager` can apply another manifest.
pub async fn take_back(
    cluster: &Cluster,
    served: &Served,
    name: &ObjectName,
    manager: &str,
) -> Result<()> {
    let attempt = async || {
        let live = cluster.get_object(served, name).await?.unwrap_or_default();
        let has = |wanted: &str| entries(&live).iter().any(|entry| entry["manager"] == wanted);
        if has(INTERIM_MANAGER) {
            let heir = if has(manager) { OWN_MANAGER } else { manager };
            let entries = with_own_entry(&live, heir, "Apply", own_fields(&live));
            cluster.set_managed_fields(served, &live, &entries).await?;
        }
        Ok(())
    };
    again_on_conflict(attempt).await
}

fn entries(live: &Value) -> &[Value] {
    items(&live["metadata"]["managedFields"])
}

fn is_own(entry: &Value) -> bool {
    [OWN_MANAGER, INTERIM_MANAGER].contains(&text(&entry["manager"]))
}

fn own_fields(live: &Value) -> Value {
    let mut set = json!({});
    let own = entries(live).iter().filter(|entry| is_own(entry));
    own.for_each(|entry| unite_field_sets(&mut set, &entry["fieldsV1"]));
    set
}

/// The entry has no time, so it sorts before the controller's and keeps its position. Before 1.143,
/// Config Connector damaged an entry that moved to where the one for the status had been.
fn with_own_entry(live: &Value, manager: &str, operation: &str, set: Value) -> Vec<Value> {
    let (own, others): (Vec<&Value>, Vec<&Value>) = entries(live).iter().partition(|it| is_own(it));
    let entry = json!({
        "manager": manager,
        "operation": operation,
        "apiVersion": own.first().unwrap_or(&live)["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": set,
    });
    std::iter::once(entry).chain(others.into_iter().cloned()).collect()
}

/// What tf2kcc applied. There is none where it would change what the controller enforces.
fn missing_annotation(live: &Value) -> Option<String> {
    let name = ObjectName::of(live);
    if annotation(live, LAST_APPLIED).is_some() || last_applied::is_read_for(&name.kind) {
        return None;
    }
    let mut applied = owned_part(live, &own_fields(live));
    applied["apiVersion"] = live["apiVersion"].clone();
    applied["kind"] = name.kind.into();
    applied["metadata"]["name"] = name.name.into();
    applied["metadata"]["namespace"] = name.namespace.into();
    Some(applied.to_string()).filter(|text| text.len() <= LARGEST_ANNOTATION)
}

/// A list is taken whole.
fn owned_part(value: &Value, set: &Value) -> Value {
    if !value.is_object() || fields(set).next().is_none() {
        return value.clone();
    }
    let part = |(key, child): (&String, &Value)| {
        Some((key.clone(), owned_part(child, set.get(format!("f:{key}"))?)))
    };
    Map::from_iter(fields(value).filter_map(part)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(kind: &str, description: &str) -> Value {
        let own = json!({"f:spec": {"f:description": {}, "f:rules": {}, "f:nested": {"f:a": {}}}});
        json!({
            "apiVersion": "g/v1", "kind": kind,
            "metadata": {"name": "n", "namespace": "team", "uid": "1", "managedFields": [
                {"manager": "tf2kcc", "operation": "Apply", "fieldsV1": own},
            ]},
            "spec": {"description": description, "rules": [{"a": 1}], "nested": {"a": 1, "b": 2}, "id": "x"},
        })
    }

    #[test]
    fn the_annotation_has_only_what_was_applied() {
        let applied = missing_annotation(&live("PubSubTopic", "d")).unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&applied).unwrap(),
            json!({
                "apiVersion": "g/v1", "kind": "PubSubTopic", "metadata": {"name": "n", "namespace": "team"},
                "spec": {"description": "d", "rules": [{"a": 1}], "nested": {"a": 1}},
            })
        );
    }

    #[test]
    fn there_is_no_annotation_that_the_controller_reads_or_that_does_not_fit() {
        assert_eq!(missing_annotation(&live("ContainerNodePool", "d")), None);
        assert_eq!(missing_annotation(&live("BigQueryTable", &"d".repeat(200_000))), None);
    }
}
