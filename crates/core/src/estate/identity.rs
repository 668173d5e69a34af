//! One text for one cloud resource, whether a source or a manifest names it. It keys the ledger.
//!
//! It looks like `PubSubTopic project-id=acme resourceID=orders`.

use std::fmt::Write;

use serde_json::Value;
use tf2kcc_catalog::model::{Compare, Field, Mapping};
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::value::{canonical, elements, is_zero};

use crate::manifest::Object;

pub fn fields(mapping: &Mapping) -> impl Iterator<Item = &Field> {
    mapping
        .annotations
        .iter()
        .chain(&mapping.spec.fields)
        .chain(&mapping.object_name)
        .filter(|field| field.identity)
}

pub fn of_source(mapping: &Mapping, values: &Values) -> String {
    let parts = fields(mapping)
        .map(|field| (field, field.read(values.scope()).map(|value| part(field, &value))));
    join(mapping, parts)
}

/// `resolve` gives the text that a reference by name stands for. Without it there is no identity,
/// and neither if the object's references are to other kinds than the mapping's.
pub fn of_object(
    mapping: &Mapping,
    object: &Object,
    resolve: impl Fn(&Field, &Value) -> Option<String>,
) -> Option<String> {
    let mut parts = Vec::new();
    for field in fields(mapping) {
        let stated = object.identity_value(mapping, field);
        let alternatives = field.fields.iter().filter(|_| field.choice);
        let chosen =
            alternatives.filter_map(|it| Some((it, stated.as_deref()?.get(&it.name)?))).next();
        let (holder, value) =
            chosen.map_or((field, stated.as_deref()), |(it, value)| (it, Some(value)));
        let text = match (value, &holder.reference) {
            (Some(value), Some(reference)) => {
                if reference.api_version.is_some() && value["kind"] != reference.kind.as_str() {
                    return None;
                }
                let text = value["external"]
                    .as_str()
                    .map(str::to_owned)
                    .or_else(|| resolve(holder, value))?;
                Some(part(field, &text.into()))
            }
            (value, _) => value.or(field.default.as_ref()).map(|value| part(field, value)),
        };
        parts.push((field, text));
    }
    Some(join(mapping, parts.into_iter()))
}

fn part(field: &Field, value: &Value) -> String {
    let text = match elements(value) {
        [Value::String(text)] if field.compare == Some(Compare::IgnoreCase) => text.to_lowercase(),
        [Value::String(text)] => canonical(text, field.compare.or(Some(Compare::Link))).to_owned(),
        blocks @ [Value::Object(_), ..] => {
            crate::digest::hex(blocks.iter().map(settings).collect::<String>(), 12)
        }
        _ if is_zero(value) => String::new(),
        _ => value.to_string(),
    };
    match &field.reference {
        Some(reference) if reference.api_version.is_some() => format!("{}:{text}", reference.kind),
        _ => text,
    }
}

/// What a block sets, in words that its attributes and its fields share.
fn settings(block: &Value) -> String {
    let set = block.as_object().into_iter().flatten().filter(|(_, value)| !is_zero(value));
    let plain = set.map(|(name, value)| (name.replace('_', "").to_lowercase(), value.clone()));
    plain.collect::<Value>().to_string()
}

fn join<'a>(mapping: &Mapping, parts: impl Iterator<Item = (&'a Field, Option<String>)>) -> String {
    let mut identity = mapping.kind.clone();
    for (field, text) in parts {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            let name = field.name.rsplit('/').next().unwrap_or_default();
            let _ = write!(identity, " {name}={}", text.replace('%', "%25").replace(' ', "%20"));
        }
    }
    identity
}

/// The values in an identity, in order.
pub fn parts(identity: &str) -> impl Iterator<Item = &str> {
    identity.split(' ').skip(1).filter_map(|part| Some(part.split_once('=')?.1))
}
