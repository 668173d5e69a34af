//! Puts one mapping together.

use anyhow::{Result, ensure};
use heck::ToSnakeCase;
use tf2kcc_catalog::model::{Condition, Controller, Hazard, Mapping, Omitted, Severity};

use super::context::MappingContext;
use super::upstream::schema::{self};
use super::{Inputs, attributes, bind, identity, losses, stored};

pub fn build(inputs: &Inputs, kind: &str, terraform_type: &str) -> Result<Mapping> {
    let context = MappingContext::new(inputs, kind, terraform_type)?;
    let rules = &context.rules;
    let mut files = rules.layers.iter().flat_map(|rule| rule.files());
    let is_outdated = files.any(|file| inputs.changed_files.iter().any(|changed| changed == file));
    let mut mapping = Mapping {
        name: terraform_type.to_owned(),
        kind: kind.to_owned(),
        api_version: context.crd.api_version.clone(),
        also_served: context.crd.also_served.clone(),
        controller: context.controller,
        omitted: match context.controller {
            _ if is_outdated => None,
            Controller::Direct => rules.last(|rule| &rule.omitted),
            _ => Some(Omitted::Kept),
        },
        path: rules.last(|rule| &rule.path).unwrap_or_default(),
        server_generated_id: rules
            .last(|rule| &rule.server_generated_id)
            .unwrap_or_else(|| identity::is_server_generated(&context)),
        split: rules.last(|rule| &rule.split),
        hazards: rules.layers.iter().flat_map(|rule| rule.hazards.clone()).collect(),
        usually_ignored: rules.layers.iter().flat_map(|it| it.usually_ignored.clone()).collect(),
        spec: context.crd.spec(),
        attributes: attributes::AttributeBuilder {
            resource_type: context.resource_type,
            embedded: context.embedded.filter(|_| context.controller == Controller::Terraform),
            directives: context.config.map_or(&[], |config| &config.directives),
            rules,
        }
        .build()?,
        ..Mapping::default()
    };
    bind::spec(&context, &mut mapping.spec, &mapping.attributes)?;
    mapping.annotations = identity::annotations(&context, &mapping);
    mapping.object_name = identity::object_name(&context, &mapping);
    mapping.labels = rules.last(|rule| &rule.labels).unwrap_or_else(|| labels(&context));
    mapping.name_from =
        rules.last(|rule| &rule.name_from).unwrap_or_else(|| readable_names(&context, &mapping));
    mapping.hazards.extend(immutable_labels(&context));
    losses::add(&context, &mut mapping);
    super::order::add(&mut mapping);
    mapping.always_stored =
        stored::always_stored(&mapping, &context.resource_type.in_every_provider);
    for attribute in mapping.usually_ignored.iter().map(|it| &it.attribute) {
        ensure!(!mapping.holders_of(attribute).is_empty(), "no mutable field holds {attribute}");
    }
    Ok(mapping)
}

fn labels(context: &MappingContext) -> Vec<String> {
    let attribute = match context.controller {
        Controller::Terraform => {
            context.config.map(|config| config.metadata_mapping.labels.clone())
        }
        Controller::Dcl => context.dcl["x-dcl-labels"].as_str().map(ToSnakeCase::to_snake_case),
        _ => context.spec_schema("labels").is_null().then(|| "labels".to_owned()),
    };
    let Some(attribute) = attribute.filter(|attribute| context.has(attribute)) else {
        return Vec::new();
    };
    let has_effective = context.has("effective_labels")
        && ["labels", "resource_labels"].contains(&attribute.as_str());
    has_effective.then(|| "effective_labels".to_owned()).into_iter().chain([attribute]).collect()
}

/// An ID that the server chose says nothing to a reader.
fn readable_names(context: &MappingContext, mapping: &Mapping) -> Vec<String> {
    let known = ["short_name", "display_name", "title"]
        .into_iter()
        .filter(|attribute| context.has(attribute));
    known
        .filter(|_| mapping.server_generated_id)
        .map(|attribute| format!("{{{attribute}}}"))
        .collect()
}

/// Where labels cannot change, Config Connector's own label is a change that fails.
fn immutable_labels(context: &MappingContext) -> Option<Hazard> {
    let is_immutable = match context.controller {
        Controller::Terraform => {
            let attribute = &context.config?.metadata_mapping.labels;
            schema::find(&context.embedded?.schemas, attribute)?.force_new
        }
        Controller::Dcl => {
            let property = context.dcl["x-dcl-labels"].as_str()?;
            context.dcl["properties"][property]["x-kubernetes-immutable"] == true
        }
        _ => false,
    };
    let label =
        |key: &str, not| Condition { label: Some(key.to_owned()), not, ..Condition::default() };
    let is_labelled =
        context.rules.layers.iter().any(|rule| rule.adopts_unlabelled).then(|| label("*", false));
    is_immutable.then(|| Hazard {
        code: "immutable-labels".to_owned(),
        severity: Severity::Blocked,
        when: [label("managed-by-cnrm", true)].into_iter().chain(is_labelled).collect(),
        field: None,
        message: "Its labels cannot change, and Config Connector adds one, so every reconcile would fail.".to_owned(),
        fix: "Leave it with Terraform, and create its next version with Config Connector.".to_owned(),
        source: "pkg/label/label.go".to_owned(),
    })
}
