//! The objects in a cluster that a manifest refers to by name.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Mapping;
use tf2kcc_catalog::value::text;
use tf2kcc_core::estate::referents::{self, Referent};
use tf2kcc_core::manifest::Object;

use super::object::{ObjectName, ObjectType};

pub fn mapping_of<'c>(manifest: &Value, catalog: &'c Catalog) -> Option<&'c Mapping> {
    referents::mapping_of(&Object::new(manifest.clone()), catalog)
}

/// The manifest must state its namespace.
pub fn of(manifest: &Value, mapping: &Mapping, catalog: &Catalog) -> Vec<(ObjectType, ObjectName)> {
    let namespace = text(&manifest["metadata"]["namespace"]);
    let names = referents::objects(manifest, mapping).into_iter().map(|it| name_of(it, namespace));
    let typed = |name: ObjectName| Some((ObjectType::of_kind(&name.kind, catalog)?, name));
    BTreeSet::from_iter(names).into_iter().filter_map(typed).collect()
}

pub fn name_of(referent: Referent, own_namespace: &str) -> ObjectName {
    ObjectName {
        kind: referent.kind.to_owned(),
        namespace: referent.namespace.unwrap_or(own_namespace).to_owned(),
        name: referent.name.to_owned(),
    }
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
