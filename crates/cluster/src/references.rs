//! The objects that a manifest refers to by name.

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Field, Mapping, Reference, Shape};
use tf2kcc_catalog::value::elements;
use tf2kcc_core::estate::identity;
use tf2kcc_core::manifest::Object;

use super::object::{ObjectName, ObjectType, fields, text};

/// Of a kind's mappings, the one for this object. An IAM kind has one for each kind of target.
pub fn mapping_of<'c>(manifest: &Value, catalog: &'c Catalog) -> Option<&'c Mapping> {
    let object = Object::new(manifest.clone());
    let fits = |mapping: &&Mapping| {
        identity::of_object(mapping, &object, |_, _| Some(String::new())).is_some()
    };
    catalog.mappings_of_kind(object.kind()).find(fits)
}

/// The manifest must state its namespace.
pub fn of(manifest: &Value, mapping: &Mapping, catalog: &Catalog) -> Vec<(ObjectType, ObjectName)> {
    let mut names = Vec::new();
    collect(&mapping.spec, &manifest["spec"], text(&manifest["metadata"]["namespace"]), &mut names);
    names.sort();
    names.dedup();
    names
        .into_iter()
        .filter_map(|name| Some((ObjectType::of_kind(&name.kind, catalog)?, name)))
        .collect()
}

fn collect(field: &Field, value: &Value, namespace: &str, names: &mut Vec<ObjectName>) {
    for element in elements(value) {
        if let Some(reference) = &field.reference {
            names.extend(target(reference, element, namespace));
        }
        for (key, child) in fields(element) {
            let described =
                if field.shape == Shape::Map { field.fields.first() } else { field.field(key) };
            if let Some(described) = described {
                collect(described, child, namespace, names);
            }
        }
    }
}

/// None for an `external` reference.
pub fn target(reference: &Reference, value: &Value, own_namespace: &str) -> Option<ObjectName> {
    Some(ObjectName {
        kind: value["kind"].as_str().unwrap_or(&reference.kind).to_owned(),
        namespace: value["namespace"].as_str().unwrap_or(own_namespace).to_owned(),
        name: value["name"].as_str()?.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn targets(kind: &str, spec: Value) -> Vec<String> {
        let catalog = Catalog::load(None);
        let manifest =
            json!({"kind": kind, "metadata": {"namespace": "team", "name": "a"}, "spec": spec});
        let found = of(&manifest, mapping_of(&manifest, &catalog).unwrap(), &catalog);
        found.iter().map(|(_, name)| name.to_string()).collect()
    }

    #[test]
    fn references_are_found_in_lists_choices_and_iam_targets() {
        let checks = json!([{"healthCheckRef": {"name": "ping", "namespace": "net"}}, {"healthCheckRef": {"external": "x"}}]);
        let service = json!({"location": "global", "healthChecks": checks});
        assert_eq!(targets("ComputeBackendService", service), ["ComputeHealthCheck net/ping"]);
        let route = json!({"meshes": [{"name": "mesh"}], "rules": [{"matches": [{"headers": [{"key": "name"}]}]}]});
        assert_eq!(targets("NetworkServicesGRPCRoute", route), ["NetworkServicesMesh team/mesh"]);
        let grant = json!({"resourceRef": {"kind": "StorageBucket", "name": "logs"}});
        assert_eq!(targets("IAMPolicyMember", grant), ["StorageBucket team/logs"]);
    }
}
