//! What a reference points at, and the text that `name` resolves to.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use tf2kcc_catalog::model::{Compare, Controller, Field, Parent, Reference};
use tf2kcc_catalog::template::variables;

use super::context::{self, MappingContext};
use super::position::TreePosition;
use super::upstream::kcc::ReferenceConfig;
use super::upstream::squash;

static TARGET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"externally[- ]managed (?<a>[A-Z]\w+) resource|(?:`(?<field>\w+)` field|name) of an? `(?<b>[A-Z]\w+)` resource").expect("a valid pattern")
});
static FORMAT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"format:? ["`]([^"`]+/[^"`]+)["`]"#).expect("a valid pattern"));

/// What a service mapping's templates take from the target's identity.
const PLACES: [&str; 6] = ["project", "location", "region", "zone", "folder", "org_id"];

pub fn add(
    context: &MappingContext,
    field: &mut Field,
    place: &TreePosition,
    attribute: Option<&str>,
) {
    if context.controller != Controller::Terraform {
        return from_description(context, field, place);
    }
    let mut configs = context.config.into_iter().flat_map(|config| &config.resource_references);
    let Some(config) = configs.find(|config| Some(config.tf_field.as_str()) == attribute) else {
        return;
    };
    if config.types.is_empty() {
        return from_service_mapping(context, field, config);
    }
    if field.reference.is_some() {
        // The CRD takes several kinds under one key; the value is passed on whichever it is.
        return;
    }
    (field.choice, field.transform) = (true, None);
    for alternative in &mut field.fields {
        let Some(config) = config.types.iter().find(|config| config.key == alternative.name) else {
            continue;
        };
        let prefix = config.value_template.split("{{").next().unwrap_or_default();
        alternative.compare = field.compare;
        alternative.from = vec![".".to_owned()];
        if config.json_schema_type.is_empty() {
            from_service_mapping(context, alternative, config);
            alternative.accepts = accepts(context, config, prefix);
        } else if !prefix.is_empty() {
            alternative.from = vec![format!("{{.|strip:{prefix}}}")];
        }
    }
}

/// Decides, once the rules have had their say, what is taken as equal and whether a name will do.
pub fn settle(context: &MappingContext, field: &mut Field) -> Result<()> {
    for alternative in field.fields.iter_mut().filter(|_| field.choice) {
        settle(context, alternative)?;
    }
    let Some(reference) = &mut field.reference else { return Ok(()) };
    if field.compare == Some(Compare::LastSegment) {
        field.compare = Parent::of_field(&field.name).map(Compare::Parent).or(field.compare);
    }
    let (inputs, kind) = (context.inputs, reference.kind.as_str());
    let (Some(resolves), Some(target)) = (&reference.resolves, inputs.kcc.crd(kind)) else {
        return Ok(());
    };
    let is_direct = inputs.kcc.controllers.get(kind) == Some(&Controller::Direct);
    let is_in_crd = |attribute: &str| {
        let status = &target.schema["properties"]["status"];
        let parts =
            [&target.schema["properties"]["spec"], status, &status["properties"]["observedState"]];
        let mut keys = parts.into_iter().filter_map(|it| it["properties"].as_object()).flatten();
        keys.any(|(key, _)| squash(key) == squash(attribute.split('.').next().unwrap_or_default()))
    };
    let published =
        || variables(resolves).filter(|it| !it.starts_with('@') && !PLACES.contains(it));
    reference.unpublished |= match context.controller {
        Controller::Direct if is_direct => {
            !publishes_on_update(&context::adapter(inputs, &inputs.rules.stack(kind, ""))?)
        }
        Controller::Direct => false,
        _ => !published().all(is_in_crd),
    };
    // Each direct controller resolves names, and fills its status, in a way of its own.
    reference.prefers_external |= reference.unpublished
        || match context.controller {
            Controller::Direct => true,
            Controller::Terraform if inputs.kcc.resource_configs.contains_key(kind) => {
                is_direct && published().next().is_some()
            }
            _ => is_direct,
        };
    Ok(())
}

/// Names of direct kinds resolve from `status.externalRef`, which some adapters set only in `Create`.
fn publishes_on_update(adapter: &str) -> bool {
    let is_create =
        |function: &str| function.lines().next().is_some_and(|it| it.contains(") Create("));
    adapter.is_empty()
        || adapter.split("\nfunc ").any(|it| it.contains(".ExternalRef = ") && !is_create(it))
}

/// Text that every value of this alternative holds.
fn accepts(context: &MappingContext, config: &ReferenceConfig, prefix: &str) -> Option<String> {
    if !prefix.is_empty() {
        return Some(prefix.to_owned());
    }
    if config.target_field == "email" {
        return Some(".gserviceaccount.com".to_owned());
    }
    let target = context.inputs.kcc.resource_configs.get(&config.gvk.kind)?.first()?;
    let collection = target.id_template.rsplit('/').nth(1)?;
    Some(format!("/{collection}/"))
}

fn from_service_mapping(context: &MappingContext, field: &mut Field, config: &ReferenceConfig) {
    let Some(reference) = &mut field.reference else { return };
    let value = match config.target_field.as_str() {
        "name" if has_own_name(context, &config.gvk.kind) => "{name}".to_owned(),
        "" | "name" => "{@id}".to_owned(),
        attribute => format!("{{{attribute}}}"),
    };
    let template =
        if config.value_template.is_empty() { "{{value}}" } else { &config.value_template };
    let resolves = template.replace("{{value}}", &value).replace("{{", "{").replace("}}", "}");
    reference.kind = config.gvk.kind.clone();
    // A short name goes into the import ID, where the state may have a whole path.
    let in_id = format!("/{{{{{}}}}}", config.tf_field);
    if resolves == "{@id}" && context.config.is_some_and(|own| own.id_template.contains(&in_id)) {
        field.each = Some("{.|last}".to_owned());
    }
    reference.resolves = Some(resolves);
}

/// Config Connector looks for `name` in the target's spec and status before it takes the ID.
fn has_own_name(context: &MappingContext, kind: &str) -> bool {
    let has_name = |crd: tf2kcc_catalog::crd::Crd| {
        ["spec", "status"]
            .iter()
            .any(|part| crd.schema["properties"][part]["properties"].get("name").is_some())
    };
    context.inputs.kcc.crd(kind).is_some_and(has_name)
}

/// DCL and direct kinds say what they take in the description of `external`.
fn from_description(context: &MappingContext, field: &mut Field, place: &TreePosition) {
    let description = description(place);
    let Some(reference) = &mut field.reference else { return };
    let found = TARGET.captures(description);
    let named = found
        .as_ref()
        .and_then(|found| found.name("a").or(found.name("b")))
        .map(|kind| kind.as_str());
    let kind = named.filter(|kind| context.inputs.kcc.crds.contains_key(*kind)).unwrap_or_default();
    let target_field =
        found.as_ref().and_then(|found| found.name("field")).map(|name| name.as_str());
    let takes_path = format(place).is_some() || target_field == Some("selfLink");
    let resolves = match target_field {
        Some("email") => Some("{email}"),
        // It is taken from the target's status, which has it only if the API gives one.
        Some("selfLink") if context.controller == Controller::Dcl => Some("{self_link|relative}"),
        _ if takes_path => Some("{@}"),
        _ => None,
    };
    // With several possible kinds, the description's first is only an example.
    let resolves = resolves.filter(|_| !kind.is_empty() && !reference.names_kind);
    *reference = Reference {
        kind: kind.to_owned(),
        resolves: resolves.map(str::to_owned),
        ..reference.clone()
    };
    if takes_path {
        field.compare = Some(Compare::Link);
    }
    if context.controller == Controller::Direct
        && format(place).is_some_and(|format| format.starts_with("projects/"))
    {
        field.each = Some("{.|relative}".to_owned());
    }
}

fn description<'a>(place: &TreePosition<'a>) -> &'a str {
    let object = place.openapi.get("items").unwrap_or(place.openapi);
    object["properties"]["external"]["description"].as_str().unwrap_or_default()
}

fn format<'a>(place: &TreePosition<'a>) -> Option<&'a str> {
    format_in(description(place))
}

/// Such as `projects/{{projectID}}/topics/{{topicID}}`.
pub fn format_in(description: &str) -> Option<&str> {
    Some(FORMAT.captures(description)?.get(1)?.as_str())
}
