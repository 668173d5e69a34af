//! The CRDs of a rehearsal: the user's own, or else made from the catalog.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::admission::Admission;
use tf2kcc_catalog::crd::GROUP_SUFFIX;
use tf2kcc_catalog::model::{Controller, Field, Shape};
use tf2kcc_catalog::value::text;
use tf2kcc_core::hint::hinted;

use super::controller::KINDS_ALWAYS_READ;
use tf2kcc_cluster::READS_AT_ONCE;
use tf2kcc_cluster::cluster::{Cluster, Served};
use tf2kcc_cluster::installation;

/// By kind.
pub type Definitions = BTreeMap<String, Value>;

/// A kind that `own` lacks is left out, unless the controller cannot run without it.
pub fn of_kinds(kinds: &BTreeSet<&str>, own: Option<&[Value]>, catalog: &Catalog) -> Definitions {
    let definition = |kind: &str| {
        let is_it = |document: &&Value| {
            let spec = &document["spec"];
            spec["names"]["kind"] == kind && text(&spec["group"]).ends_with(GROUP_SUFFIX)
        };
        let may_be_made = own.is_none() || KINDS_ALWAYS_READ.contains(&kind);
        let found = own.unwrap_or_default().iter().find(is_it).map(portable);
        found.or_else(|| may_be_made.then(|| made(kind, catalog))?)
    };
    kinds.iter().filter_map(|kind| Some(((*kind).to_owned(), definition(kind)?))).collect()
}

/// Of these kinds, those that the cluster has.
pub async fn in_cluster(cluster: &Cluster, kinds: &BTreeSet<&str>) -> Result<Vec<Value>> {
    let mut served = installation::resource_kinds(cluster).await?;
    if served.is_empty() {
        return Err(hinted(
            format!("{} has no CRD of Config Connector", cluster.server),
            "choose another cluster with --context, or give --crds",
        ));
    }
    served.retain(|kind| kinds.contains(kind.object_type.kind.as_str()));
    let read = async |kind: &Served| {
        installation::definition(cluster, kind).await?.ok_or_else(|| {
            hinted(
                format!("you may not read the CRD of {}", kind.object_type.kind),
                "ask for `get` on customresourcedefinitions, or give --crds",
            )
        })
    };
    stream::iter(&served).map(read).buffered(READS_AT_ONCE).try_collect().await
}

/// Without what ties it to the cluster that it came from.
fn portable(document: &Value) -> Value {
    let (metadata, mut spec) = (&document["metadata"], document["spec"].clone());
    spec.as_object_mut().map(|spec| spec.remove("conversion"));
    wrapped(json!({"name": metadata["name"], "labels": metadata["labels"]}), spec)
}

fn wrapped(metadata: Value, spec: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": metadata, "spec": spec,
    })
}

/// The controller needs each field's type and default. It is `verify` that checks the rest.
fn made(kind: &str, catalog: &Catalog) -> Option<Value> {
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let mut labels = Map::new();
    let without_type = Admission::of(kind).mapping;
    let mappings = || catalog.mappings_of_kind(kind).chain(&without_type);
    let (api_versions, spec) = match mappings().next() {
        Some(mapping) => {
            let origin = match mapping.controller {
                Controller::Terraform => Some("tf2crd"),
                Controller::Dcl => Some("dcl2crd"),
                Controller::Direct | Controller::Iam => None,
            };
            let names = ["managed-by-kcc", "system"].into_iter().chain(origin);
            labels
                .extend(names.map(|name| (format!("cnrm.cloud.google.com/{name}"), "true".into())));
            let fields = mappings().flat_map(|mapping| &mapping.spec.fields);
            let all = [&mapping.api_version].into_iter().chain(&mapping.also_served);
            // All but the direct controllers panic on a schema without a type.
            let free_form = match mapping.controller {
                Controller::Direct => json!({"x-kubernetes-preserve-unknown-fields": true}),
                _ => anything.clone(),
            };
            (all.map(String::as_str).collect(), object(fields, &free_form))
        }
        None if kind.starts_with("ConfigConnector") => {
            (vec![installation::OPERATOR_API], anything.clone())
        }
        None => return None,
    };
    // The webhook refuses each key that the schema does not name.
    let mut schema = texts(["apiVersion", "kind"]);
    for (name, part) in
        [("metadata", json!({"type": "object"})), ("spec", spec), ("status", anything)]
    {
        schema["properties"][name] = part;
    }
    let version = |(position, api_version): (usize, &&str)| {
        json!({
            "name": api_version.rsplit('/').next(), "served": true, "storage": position == 0,
            "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
        })
    };
    let (group, plural) = (api_versions[0].split('/').next()?, plural(kind));
    let spec = json!({
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "scope": if kind == "ConfigConnector" { "Cluster" } else { "Namespaced" },
        "versions": Value::from_iter(api_versions.iter().enumerate().map(version)),
    });
    Some(wrapped(json!({"name": format!("{plural}.{group}"), "labels": labels}), spec))
}

fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with(['s', 'x']) || kind.ends_with("sh") => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}

fn object<'a>(fields: impl IntoIterator<Item = &'a Field>, free_form: &Value) -> Value {
    let properties = fields.into_iter().map(|field| (field.name.clone(), schema(field, free_form)));
    json!({"type": "object", "properties": Map::from_iter(properties)})
}

fn texts<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    let properties = names.into_iter().map(|name| (name.to_owned(), json!({"type": "string"})));
    json!({"type": "object", "properties": Map::from_iter(properties)})
}

fn schema(field: &Field, free_form: &Value) -> Value {
    let element = match (&field.reference, field.shape) {
        (Some(reference), _) => {
            let usual = ["external", "name", "namespace"].into_iter();
            texts(usual.chain(reference.extra_keys.iter().map(String::as_str)))
        }
        _ if field.secret => {
            let mut secret = texts(["value"]);
            secret["properties"]["valueFrom"] =
                json!({"type": "object", "properties": {"secretKeyRef": texts(["key", "name"])}});
            secret
        }
        (_, Shape::Object) => object(&field.fields, free_form),
        (_, Shape::Map) if let Some(values) = field.fields.first() => {
            json!({"type": "object", "additionalProperties": schema(values, free_form)})
        }
        (_, Shape::Map | Shape::Any) => free_form.clone(),
        (_, scalar) => json!({"type": scalar}),
    };
    let mut whole = if field.list { json!({"type": "array", "items": element}) } else { element };
    if let Some(default) = field.default.as_ref().filter(|_| field.default_in_crd) {
        whole["default"] = default.clone();
    }
    whole
}

#[cfg(test)]
mod tests {
    use tf2kcc_catalog::crd::Crd;

    use super::*;

    #[test]
    fn a_made_definition_has_the_catalogs_fields() {
        let catalog = Catalog::load(None);
        let definitions = of_kinds(&["SQLUser", "Unknown"].into(), None, &catalog);
        assert_eq!(Vec::from_iter(definitions.keys()), ["SQLUser"]);
        let definition = Crd::parse(&definitions["SQLUser"]).unwrap();
        let keys = definition.schema["properties"].as_object().unwrap().keys();
        assert_eq!(Vec::from_iter(keys), ["apiVersion", "kind", "metadata", "spec", "status"]);
        let spec = definition.spec();
        assert!(spec.field("password").unwrap().secret);
        assert!(spec.field("instanceRef").unwrap().reference.is_some());
        let policy = spec.field("passwordPolicy").unwrap();
        assert_eq!(policy.field("allowedFailedAttempts").unwrap().shape, Shape::Integer);
    }

    #[test]
    fn a_free_form_field_has_a_type_where_the_controller_needs_one() {
        let kinds = ["ComputeInstance", "MonitoringServiceLevelObjective"];
        for definition in of_kinds(&kinds.into(), None, &Catalog::load(None)).values() {
            let spec = Crd::parse(definition).unwrap().schema["properties"]["spec"].to_string();
            let free = r#""x-kubernetes-preserve-unknown-fields":true"#;
            assert!(spec.contains(free) && !spec.contains(&format!("{{{free}}}")), "{spec}");
        }
    }

    #[test]
    fn the_users_own_are_not_filled_up_with_made_ones() {
        let catalog = Catalog::load(None);
        let mut own = made("PubSubTopic", &catalog).unwrap();
        own["metadata"]["resourceVersion"] = "7".into();
        let kinds = ["ConfigConnector", "PubSubTopic", "SQLUser"].into();
        let definitions = of_kinds(&kinds, Some(&[own]), &catalog);
        assert_eq!(Vec::from_iter(definitions.keys()), ["ConfigConnector", "PubSubTopic"]);
        assert!(definitions["PubSubTopic"]["metadata"]["resourceVersion"].is_null());
    }
}
