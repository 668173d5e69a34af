//! What is known of one kind and one of its Terraform types.

use anyhow::{Context as _, Result};
use serde_json::Value;
use tf2kcc_catalog::crd::Crd;
use tf2kcc_catalog::model::Controller;

use super::Inputs;
use super::rules::Stack;
use super::upstream::kcc::ResourceConfig;
use super::upstream::provider::ResourceType;
use super::upstream::read;
use super::upstream::schema::{self, Schemas};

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
    pub fn new(inputs: &'a Inputs, kind: &str, terraform_type: &str) -> Result<Self> {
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
