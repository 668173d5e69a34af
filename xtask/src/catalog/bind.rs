//! Pairs each field of a spec with the attribute that holds its value.

use anyhow::{Result, ensure};
use heck::ToSnakeCase;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{
    Attribute, Condition, Controller, Field, Omit, Reason, Shape, Transform,
};
use tf2kcc_catalog::template::variables;

use super::attributes::api_path;
use super::context::MappingContext;
use super::controller;
use super::position::{Inside, TreePosition, attribute_path};
use super::upstream::schema::{self, Schemas};
use super::upstream::{dcl, squash};
use super::{facts, identity, references};

pub fn spec<'a>(
    context: &MappingContext<'a>,
    spec: &mut Field,
    attributes: &'a [Attribute],
) -> Result<()> {
    let root = TreePosition {
        spec_path: String::new(),
        block: String::new(),
        flattened: String::new(),
        in_list: false,
        in_json: false,
        openapi: &context.crd.schema["properties"]["spec"],
        dcl: context.dcl,
        inside: Inside::root(context),
        attributes,
    };
    // Some types keep the whole resource in one JSON attribute.
    context.rules.apply(".", spec)?;
    children(
        context,
        spec,
        &TreePosition { in_json: spec.transform == Some(Transform::Json), ..root },
    )
}

fn children<'a>(
    context: &MappingContext<'a>,
    parent: &mut Field,
    place: &TreePosition<'a>,
) -> Result<()> {
    let object = place.openapi.get("items").unwrap_or(place.openapi);
    for child in &mut parent.fields {
        let inner = if child.name.is_empty() {
            TreePosition { openapi: &object["additionalProperties"], ..place.clone() }
        } else {
            TreePosition {
                spec_path: join(&place.spec_path, &child.name),
                openapi: &object["properties"][&child.name],
                dcl: dcl::property(place.dcl, &child.name),
                inside: place.inside.child(context, &child.name),
                ..place.clone()
            }
        };
        if child.name.is_empty() {
            children(context, child, &inner)?;
        } else {
            field(context, child, &inner)?;
        }
    }
    if context.controller == Controller::Dcl {
        controller::add_conflicts(&mut parent.fields, place.dcl);
    }
    if !parent.choice {
        pair_spellings(&mut parent.fields, &place.spec_path);
    }
    Ok(())
}

/// Some values have a plain field and a reference. One is written, and either is accepted.
fn pair_spellings(fields: &mut [Field], parent_path: &str) {
    let is_free = |field: &Field| {
        field.omit.is_none() && !field.required && !field.identity && field.shape != Shape::Object
    };
    for reference in 0..fields.len() {
        let twin = |plain: &Field| {
            plain.reference.is_none()
                && plain.from == fields[reference].from
                && !plain.from.is_empty()
                && is_free(plain)
        };
        let Some(plain) = fields
            .iter()
            .position(twin)
            .filter(|_| fields[reference].reference.is_some() && is_free(&fields[reference]))
        else {
            continue;
        };
        let names_a_kind = fields[reference]
            .reference
            .as_ref()
            .is_some_and(|target| !target.kind.is_empty() && !target.names_kind);
        let (written, other) = if names_a_kind { (reference, plain) } else { (plain, reference) };
        let is_stated = Condition {
            spec: Some(join(parent_path, &fields[other].name)),
            present: true,
            ..Condition::default()
        };
        fields[written].omit = Some(Omit { reason: Reason::Alias, when: vec![is_stated] });
        fields[other].omit = Some(Omit { reason: Reason::Alias, when: Vec::new() });
    }
}

fn field<'a>(
    context: &MappingContext<'a>,
    field: &mut Field,
    place: &TreePosition<'a>,
) -> Result<()> {
    if field.from.is_empty() {
        field.from = guess(context, field, place);
    }
    context.rules.apply(&place.spec_path, field)?;
    let attribute =
        field.from.iter().find(|from| !from.contains('{')).map(|from| match from.as_str() {
            "." => place.block.clone(),
            from => join(&place.block, from),
        });
    let schema = attribute
        .as_deref()
        .filter(|_| !place.in_json)
        .and_then(|path| schema::find(&context.resource_type.schemas, path));
    if let Some(schema) = schema {
        facts::shape_opaque_object(field, schema);
    }
    if field.transform.is_none() {
        field.transform = schema.and_then(|schema| facts::transform(field, schema));
    }
    facts::add(context, field, place, attribute.as_deref());
    references::add(context, field, place, attribute.as_deref());
    if !place.spec_path.contains('.') {
        identity::add(context, field);
    }
    controller::add(
        field,
        place,
        attribute.as_deref().and_then(|path| find(place.attributes, path)),
    );
    context.rules.apply(&place.spec_path, field)?;
    field.inert &= !field.identity;
    references::settle(context, field)?;
    if !place.in_json {
        check_sources(context, field, place)?;
    }
    if field.choice {
        return Ok(());
    }
    let is_virtual = field.from == ["."];
    let inner = TreePosition {
        block: attribute.unwrap_or_else(|| "?".to_owned()),
        flattened: if is_virtual { join(&place.flattened, &field.name) } else { String::new() },
        in_list: place.in_list || field.list,
        in_json: place.in_json
            || matches!(
                field.transform,
                Some(
                    Transform::Json
                        | Transform::NameValues
                        | Transform::KeyValues
                        | Transform::DurationParts
                )
            ),
        ..place.clone()
    };
    children(context, field, &inner)?;
    // A block that cannot be made valid is one that the kind cannot express.
    let has_no_source = |child: &Field| {
        child.required && child.from.is_empty() && child.implied.is_none() && !child.secret
    };
    if !field.required && field.fields.iter().any(has_no_source) {
        (field.from, field.keep_zero) = (Vec::new(), false);
    }
    Ok(())
}

fn find<'a>(attributes: &'a [Attribute], path: &str) -> Option<&'a Attribute> {
    match path.split_once('.') {
        Some((block, rest)) => {
            find(&tf2kcc_catalog::attribute(attributes, block)?.attributes, rest)
        }
        None => tf2kcc_catalog::attribute(attributes, path),
    }
}

fn check_sources(context: &MappingContext, field: &Field, place: &TreePosition) -> Result<()> {
    for from in &field.from {
        for variable in variables(from)
            .filter(|variable| !variable.starts_with(['@', '.']) && *variable != "id")
        {
            let path = attribute_path(&place.block, variable);
            let known = schema::find(&context.resource_type.schemas, &path).is_some();
            ensure!(
                known,
                "spec.{}: there is no attribute {variable:?} in {:?}",
                place.spec_path,
                place.block
            );
        }
    }
    Ok(())
}

fn guess(context: &MappingContext, field: &Field, place: &TreePosition) -> Vec<String> {
    if place.in_json {
        let plain = field.name.strip_suffix("Ref").filter(|_| field.reference.is_some());
        return vec![plain.unwrap_or(&field.name).to_owned()];
    }
    let Some(siblings) = context.block(&place.block) else { return Vec::new() };
    let name = by_service_mapping(context, field, place)
        .filter(|name| siblings.contains_key(name))
        .or_else(|| by_name(context, field, place, siblings));
    let Some(name) = name else {
        let prefix = squash(&join(&place.flattened, &field.name)) + ".";
        let flattens = |name: &String| {
            api_path(context.resource_type, &place.block, name)
                .is_some_and(|api| squash(&api).starts_with(&prefix))
        };
        let is_virtual = field.shape == Shape::Object
            && !field.list
            && context.controller != Controller::Terraform
            && siblings.keys().any(flattens);
        return if is_virtual { vec![".".to_owned()] } else { Vec::new() };
    };
    // From provider 5 on, the plain map holds only what the configuration sets.
    let effective = format!("effective_{name}");
    let has_effective =
        ["labels", "annotations"].contains(&name.as_str()) && siblings.contains_key(&effective);
    has_effective.then_some(effective).into_iter().chain([name]).collect()
}

fn by_service_mapping(
    context: &MappingContext,
    field: &Field,
    place: &TreePosition,
) -> Option<String> {
    let configs =
        context.config?.resource_references.iter().filter(|config| config.key == field.name);
    let mut located =
        configs.map(|config| config.tf_field.rsplit_once('.').unwrap_or(("", &config.tf_field)));
    located.find(|(block, _)| *block == place.block).map(|(_, name)| name.to_owned())
}

fn by_name(
    context: &MappingContext,
    field: &Field,
    place: &TreePosition,
    siblings: &Schemas,
) -> Option<String> {
    let named = |wanted: &str| siblings.keys().find(|name| squash(name) == wanted).cloned();
    if context.controller == Controller::Terraform {
        return named(&squash(&field.name));
    }
    let prefix =
        if place.flattened.is_empty() { String::new() } else { squash(&place.flattened) + "." };
    let in_api = |wanted: &str| {
        let is_it = |name: &&String| {
            api_path(context.resource_type, &place.block, name)
                .is_some_and(|api| squash(&api) == prefix.clone() + wanted)
        };
        // Two attributes can share an API field: `labels` and `effective_labels`.
        siblings.keys().filter(is_it).min_by_key(|name| name.len()).cloned()
    };
    spellings(field)
        .iter()
        .find_map(|wanted| in_api(wanted).or_else(|| named(wanted).filter(|_| prefix.is_empty())))
}

/// The names that a field can have in the API or the provider, the likeliest first.
fn spellings(field: &Field) -> Vec<String> {
    let words = field.name.to_snake_case();
    let stem = squash(words.strip_suffix("_refs").or(words.strip_suffix("_ref")).unwrap_or(&words));
    let mut spellings = vec![squash(&field.name), stem.clone()];
    if field.list {
        spellings.extend([format!("{stem}s"), stem.trim_end_matches('s').to_owned()]);
    }
    if field.reference.is_some() {
        let plural = if field.list { "s" } else { "" };
        let endings = ["name", "id", "email", "url", "uri", "link", "emailaddress", "resourcename"];
        spellings.extend(endings.map(|ending| format!("{stem}{ending}{plural}")));
    }
    spellings
}
