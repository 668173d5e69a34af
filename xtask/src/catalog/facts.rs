//! What the controller's own schema says of a field: its default, and what its zero means.

use std::sync::LazyLock;

use regex::Regex;
use tf2kcc_catalog::model::{Compare, Controller, Field, Omit, Reason, Shape, Transform};

use super::context::MappingContext;
use super::position::TreePosition;
use super::upstream::schema::{self, Schema};
use tf2kcc_catalog::value::is_zero;

static RETIRED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^((immutable|optional)\. )*\[?(?<why>deprecated|output only)")
        .expect("a valid pattern")
});

/// What stands against writing a field's zero.
#[derive(Default)]
struct Doubts {
    exclusive: bool,
    rejected: bool,
}

pub fn add(
    context: &MappingContext,
    field: &mut Field,
    place: &TreePosition,
    attribute: Option<&str>,
) {
    let mut doubts = Doubts::default();
    if let Some(path) = attribute.filter(|_| !place.in_json && field.from != ["."]) {
        if let Some(schema) = schema::find(&context.resource_type.schemas, path) {
            field.unordered |= schema.unordered && field.list;
            field.immutable |= schema.force_new && context.controller == Controller::Direct;
            doubts = Doubts {
                exclusive: schema.exclusive || schema.deprecated,
                rejected: schema.rejects_zero,
            };
        }
        if let Some((path, schema)) = place.inside.schema(context) {
            doubts = Doubts {
                exclusive: schema.exclusive || schema.deprecated,
                rejected: schema.rejects_zero,
            };
            from_embedded_provider(field, schema);
            let is_listed = |names: &[String]| names.iter().any(|name| name == path);
            field.unreadable =
                context.config.is_some_and(|it| is_listed(&it.mutable_but_unreadable_fields));
        }
    }
    field.unordered |= field.transform == Some(Transform::KeyValues);
    if context.controller == Controller::Dcl {
        from_dcl(field, place, &mut doubts);
    }
    match RETIRED.captures(place.openapi["description"].as_str().unwrap_or_default()) {
        Some(found) if found["why"].eq_ignore_ascii_case("deprecated") => doubts.exclusive = true,
        Some(_) if !field.required && !place.in_list => {
            field.omit = Some(Omit { reason: Reason::Output, when: Vec::new() })
        }
        _ => {}
    }
    field.keep_zero =
        !field.from.is_empty() && keeps_zero(context.controller, field, place, &doubts);
}

fn set_default(field: &mut Field, default: Option<&serde_json::Value>) {
    if !field.default_in_crd {
        field.default = default.filter(|default| !is_zero(default)).cloned();
    }
}

fn from_embedded_provider(field: &mut Field, schema: &Schema) {
    set_default(field, schema.default.as_ref());
    field.computed = schema.computed;
    field.immutable |= schema.force_new;
    field.unordered = schema.unordered && field.list;
    if schema.is_output() {
        field.omit = Some(Omit { reason: Reason::Output, when: Vec::new() });
    }
    let suppresses = |words: &[&str]| words.iter().any(|word| schema.suppress.contains(word));
    if suppresses(&["SelfLink", "ResourceNames"]) {
        field.compare = Some(Compare::Link);
    } else if suppresses(&["CaseInsensitive", "CaseDiff"]) {
        field.compare = Some(Compare::IgnoreCase);
    }
}

fn from_dcl(field: &mut Field, place: &TreePosition, doubts: &mut Doubts) {
    let dcl = place.dcl;
    set_default(field, dcl.get("default"));
    field.computed = dcl["x-dcl-server-default"] == true;
    field.unreadable = dcl["x-dcl-mutable-unreadable"] == true;
    field.immutable |= dcl["x-kubernetes-immutable"] == true;
    field.unordered = field.list && dcl["x-dcl-list-type"] == "set";
    doubts.exclusive |= dcl.get("x-dcl-conflicts").is_some();
    if dcl["readOnly"] == true {
        field.omit = Some(Omit { reason: Reason::Output, when: Vec::new() });
    }
}

fn keeps_zero(
    controller: Controller,
    field: &Field,
    place: &TreePosition,
    doubts: &Doubts,
) -> bool {
    if field.required || field.default.is_some() || place.in_json {
        return field.reference.is_none() || field.list;
    }
    if doubts.exclusive || doubts.rejected {
        return false;
    }
    // A list's element is replaced whole, so what it omits is zero already. A direct controller
    // can tell an explicit zero from none, where the state cannot.
    let states_ownership = controller != Controller::Direct && !place.in_list;
    match field.shape {
        _ if field.list => states_ownership && !field.computed,
        Shape::Boolean => true,
        Shape::Integer | Shape::Number => {
            states_ownership || (field.immutable && controller != Controller::Direct)
        }
        _ => false,
    }
}

/// Looks at an object whose fields the CRD does not list, where the provider has a block or a flag.
pub fn shape_opaque_object(field: &mut Field, attribute: &Schema) {
    let is_opaque = matches!(field.shape, Shape::Any | Shape::Object)
        && field.fields.is_empty()
        && field.reference.is_none()
        && field.transform.is_none();
    match attribute.shape {
        _ if !is_opaque => {}
        Shape::Boolean => (field.shape, field.transform) = (Shape::Object, Some(Transform::Block)),
        Shape::Object if attribute.children.is_empty() => field.shape = Shape::Object,
        // Its attributes would reach the API under Terraform's names.
        Shape::Object if field.shape == Shape::Any => field.from.clear(),
        _ => {}
    }
}

/// The transform that the two types call for, if they differ in a known way.
pub fn transform(field: &Field, attribute: &Schema) -> Option<Transform> {
    if field.from == ["."] || field.reference.is_some() {
        return None;
    }
    let has_only = |names: [&str; 2]| {
        field.fields.len() == 2 && names.iter().all(|name| field.field(name).is_some())
    };
    match (attribute.shape, field.shape) {
        (Shape::Map, Shape::Object) if field.list && has_only(["key", "value"]) => {
            Some(Transform::KeyValues)
        }
        (Shape::String, Shape::Object) if has_only(["nanos", "seconds"]) => {
            Some(Transform::DurationParts)
        }
        (Shape::String, Shape::Object | Shape::Map | Shape::Any)
            if !field
                .fields
                .iter()
                .any(|inner| inner.reference.is_some() && field.one_of.contains(&inner.name)) =>
        {
            Some(Transform::Json)
        }
        (Shape::Object, Shape::Boolean) if attribute.children.is_empty() => {
            Some(Transform::Presence)
        }
        (Shape::Object, Shape::Map) if attribute.list => {
            let values = field.fields.first()?;
            let in_values = |name: &String| {
                values.fields.iter().any(|inner| {
                    super::upstream::squash(&inner.name) == super::upstream::squash(name)
                })
            };
            let key = attribute.children.iter().find(|(name, schema)| {
                schema.required && schema.shape == Shape::String && !in_values(name)
            })?;
            Some(Transform::KeyedBy(key.0.clone()))
        }
        _ => None,
    }
}
