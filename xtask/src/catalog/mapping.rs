//! Puts one mapping together.

use anyhow::{Context as _, Result, ensure};
use heck::ToSnakeCase;
use serde_json::Value;
use tf2kcc_catalog::crd::Crd;
use tf2kcc_catalog::model::{Condition, Controller, Hazard, Mapping, Omitted, Severity};

use super::rules::Stack;
use super::upstream::kcc::ResourceConfig;
use super::upstream::provider::ResourceType;
use super::upstream::read;
use super::upstream::schema::{self, Schemas};
use super::{Inputs, attributes, bind, identity, losses, stored};

/// What is known of one kind and one of its Terraform types.
pub struct MappingContext<'a> {
    pub inputs: &'a Inputs,
    pub crd: Crd<'a>,
    pub controller: Controller,
    pub config: Option<&'a ResourceConfig>,
    pub dcl: &'a Value,
    pub resource_type: &'a ResourceType,
    pub embedded: Option<&'a ResourceType>,
    /// The text of a direct controller's adapter; empty if no rule names one.
    pub adapter: String,
    pub rules: Stack<'a>,
}

impl<'a> MappingContext<'a> {
    fn new(inputs: &'a Inputs, kind: &str, terraform_type: &str) -> Result<Self> {
        let rules = inputs.rules.stack(kind, terraform_type);
        let configs = inputs.kcc.resource_configs.get(kind).map_or(&[][..], Vec::as_slice);
        let like = rules.last(|rule| &rule.like).unwrap_or_else(|| terraform_type.to_owned());
        let config = configs.iter().find(|config| config.name == like).or(configs.first());
        Ok(Self {
            inputs,
            crd: inputs.kcc.crd(kind).context("there is no such CRD")?,
            controller: rules
                .last(|rule| &rule.controller)
                .or(inputs.kcc.controllers.get(kind).copied())
                .context("it has no controller")?,
            config,
            dcl: inputs.kcc.dcl.schema(kind).unwrap_or(&Value::Null),
            resource_type: inputs.types.get(terraform_type).context("there is no such type")?,
            embedded: inputs
                .kcc
                .embedded
                .get(terraform_type)
                .or_else(|| inputs.kcc.embedded.get(&config?.name)),
            adapter: adapter(inputs, &rules)?,
            rules,
        })
    }

    pub fn has(&self, attribute: &str) -> bool {
        schema::find(&self.resource_type.schemas, attribute).is_some()
    }

    /// The attributes of a block; `""` is the resource itself.
    pub fn block(&self, path: &str) -> Option<&'a Schemas> {
        let root = &self.resource_type.schemas;
        if path.is_empty() { Some(root) } else { Some(&schema::find(root, path)?.children) }
    }

    pub fn spec_schema(&self, field: &str) -> &'a Value {
        &self.crd.schema["properties"]["spec"]["properties"][field]
    }
}

pub fn adapter(inputs: &Inputs, rules: &Stack) -> Result<String> {
    let file = rules.last(|rule| &rule.adapter);
    file.map_or(Ok(String::new()), |file| read(&inputs.kcc.checkout.join(file)))
}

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
