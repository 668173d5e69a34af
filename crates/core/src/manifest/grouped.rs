//! A policy that holds several grants, and the single grants that it stands for.
//!
//! Every step judges grants one by one, so that both forms are verified alike.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::Field;
use tf2kcc_catalog::value::items;

use super::Object;

pub fn is_policy(kind: &str) -> bool {
    kind == GROUPING.policy.kind
}

fn picked<'a>(from: &'a Value, keys: &'a [&str]) -> impl Iterator<Item = (String, Value)> + 'a {
    let stated = keys.iter().filter(|key| !from[**key].is_null());
    stated.map(|key| ((*key).to_owned(), from[*key].clone()))
}

/// Each as an object of its own, with the policy's name. Any other object has none.
pub fn grants(object: &Object) -> Vec<Object> {
    let bindings = items(&object.spec()["bindings"]).iter().filter(|_| is_policy(object.kind()));
    let mut grants = Vec::new();
    for (outer, binding) in bindings.enumerate() {
        for (inner, member) in items(&binding["members"]).iter().enumerate() {
            let spec = picked(object.spec(), &["resourceRef"])
                .chain(picked(binding, &["role", "condition"]))
                .chain(picked(member, &["member", "memberFrom"]));
            let mut json = Value::from_iter(picked(&object.json, &["apiVersion", "metadata"]));
            (json["kind"], json["spec"]) = (GROUPING.grant_kind.as_str().into(), spec.collect());
            grants.push(Object { json, grant: Some([outer, inner]), ..*object });
        }
    }
    grants
}

/// Of grants on one target, in an order that does not depend on theirs. It has the first's metadata.
pub fn policy(grants: &[&Value], name: &str) -> Value {
    let mut bindings: BTreeMap<String, (Map<String, Value>, Vec<Value>)> = BTreeMap::new();
    for spec in grants.iter().map(|grant| &grant["spec"]) {
        let key = format!(
            "{} {}",
            spec["role"],
            spec.get("condition").map(Value::to_string).unwrap_or_default()
        );
        let new = || (picked(spec, &["role", "condition"]).collect(), Vec::new());
        bindings
            .entry(key)
            .or_insert_with(new)
            .1
            .push(picked(spec, &["member", "memberFrom"]).collect());
    }
    let binding = |(mut binding, mut members): (Map<String, Value>, Vec<Value>)| {
        members.sort_by_cached_key(Value::to_string);
        binding.insert("members".into(), members.into());
        binding
    };
    let first = grants.first().copied().unwrap_or(&Value::Null);
    let mut policy = json!({
        "apiVersion": GROUPING.policy.api_version, "kind": GROUPING.policy.kind, "metadata": first["metadata"],
        "spec": {"resourceRef": first["spec"]["resourceRef"], "bindings": Value::from_iter(bindings.into_values().map(binding))},
    });
    policy["metadata"]["name"] = name.into();
    policy
}

/// The reference by which a policy's grant names a service account.
pub fn account(grant: &Object) -> Option<&Value> {
    grant.grant.and(grant.spec()["memberFrom"].get(&GROUPING.account_field().name))
}

/// With the member that Config Connector would put in place of `memberFrom`, if `resolve` knows it.
pub fn with_member<'a>(
    grant: &'a Object,
    resolve: impl FnOnce(&Field, &Value) -> Option<String>,
) -> Cow<'a, Object> {
    let reference = account(grant).filter(|_| grant.spec()["member"].is_null());
    let Some(member) = reference.and_then(|it| resolve(GROUPING.account_field(), it)) else {
        return Cow::Borrowed(grant);
    };
    let mut resolved = grant.clone();
    resolved.json["spec"].as_object_mut().map(|spec| spec.remove("memberFrom"));
    resolved.json["spec"]["member"] = member.into();
    Cow::Owned(resolved)
}

/// Where a field of a single grant is in its policy.
pub fn stored_path<'a>(object: &Object, path: &'a str) -> Cow<'a, str> {
    match object.grant.zip(path.strip_prefix("spec.")) {
        Some(([outer, inner], field)) if field.starts_with("member") => {
            format!("spec.bindings[{outer}].members[{inner}].{field}").into()
        }
        Some(([outer, _], field))
            if field.starts_with("role") || field.starts_with("condition") =>
        {
            format!("spec.bindings[{outer}].{field}").into()
        }
        _ => path.into(),
    }
}
