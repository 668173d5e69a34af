//! The attribute tree of a Terraform type: what each value of a state is.

use anyhow::{Result, ensure};
use heck::ToLowerCamelCase;
use serde_json::Value;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Attribute, Role, Shape};
use tf2kcc_catalog::value::is_zero;

use super::rules::Stack;
use super::upstream::provider::ResourceType;
use super::upstream::schema::{self, Schema, Schemas};

const PARTS_OF_A_NAME: [&str; 6] = ["project", "parent", "location", "region", "zone", "name"];

pub struct AttributeBuilder<'a> {
    pub resource_type: &'a ResourceType,
    /// The same type in the provider that Config Connector embeds, whose defaults can differ.
    pub embedded: Option<&'a ResourceType>,
    /// What the service mapping takes from annotations, since GCP does not store it.
    pub directives: &'a [String],
    pub rules: &'a Stack<'a>,
}

impl AttributeBuilder<'_> {
    pub fn build(&self) -> Result<Vec<Attribute>> {
        let mut schemas = self.resource_type.schemas.clone();
        for implicit in ["id", "timeouts"] {
            schemas.insert(implicit.to_owned(), Schema { optional: true, ..Schema::default() });
        }
        self.block(&schemas, "")
    }

    fn block(&self, schemas: &Schemas, parent: &str) -> Result<Vec<Attribute>> {
        schemas.iter().map(|(name, schema)| self.attribute(name, schema, parent)).collect()
    }

    fn attribute(&self, name: &str, schema: &Schema, parent: &str) -> Result<Attribute> {
        let path = join(parent, name);
        let older = self.embedded.and_then(|embedded| schema::find(&embedded.schemas, &path));
        let defaults =
            [Some(schema), older].into_iter().flatten().filter_map(|schema| schema.default.clone());
        let ruled = Vec::from_iter(
            self.rules.entries(&path, |rule| &rule.idle).into_iter().flatten().cloned(),
        );
        let is_on_by_default = ruled.contains(&Value::Bool(true))
            && !self.rules.lists(&path, |rule| &rule.off_is_unset);
        ensure!(
            !holds_every_value(&ruled, schema),
            "`idle` for {path} holds every value, so nothing could be reported"
        );
        let mut idle: Vec<Value> =
            defaults.filter(|default| !is_zero(default)).chain(ruled).collect();
        idle.dedup();
        let api = api_path(self.resource_type, parent, name);
        Ok(Attribute {
            name: name.to_owned(),
            shape: schema.shape,
            list: schema.list,
            unordered: schema.unordered && schema.list,
            role: self.role(&path, schema),
            sensitive: self.rules.lists(&path, |rule| &rule.sensitive) | schema.sensitive,
            idle,
            output_when: self
                .rules
                .entries(&path, |rule| &rule.output_when)
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            zero_is_chosen: is_on_by_default
                || schema
                    .default
                    .as_ref()
                    .is_some_and(|default| !default.is_string() && !is_zero(default)),
            api: api.filter(|api| *api != name.to_lower_camel_case()),
            attributes: self.block(&schema.children, &path)?,
            ..Attribute::default()
        })
    }

    fn role(&self, path: &str, schema: &Schema) -> Role {
        let [client, output, alias] = [
            self.rules.lists(path, |rule| &rule.client)
                || self.directives.iter().any(|it| it == path),
            self.rules.lists(path, |rule| &rule.output),
            self.rules.lists(path, |rule| &rule.alias),
        ];
        // The provider computes `effective_labels`, but from what people configured.
        let is_effective_map = path == "effective_labels" || path == "effective_annotations";
        // Some types have an API field with a name that elsewhere only steers Terraform.
        if client && !self.resource_type.api_fields.contains_key(path) {
            Role::Client
        } else if alias
            || self.rules.layers.iter().any(|rule| rule.retired.iter().any(|it| it == path))
        {
            Role::Alias
        } else if output || (schema.is_output() && !is_effective_map) {
            Role::Output
        } else if self.rules.lists(path, |rule| &rule.in_name)
            || PARTS_OF_A_NAME.contains(&path)
            || self.resource_type.names(path)
            || (path.ends_with("_id") && !path.contains('.') && schema.force_new)
        {
            Role::Name
        } else {
            Role::Configurable
        }
    }
}

fn holds_every_value(idle: &[Value], schema: &Schema) -> bool {
    let is_idle = |value: &String| {
        value.is_empty() || value.ends_with("UNSPECIFIED") || idle.iter().any(|idle| idle == value)
    };
    // Where the provider lists no values, a second default cannot be told from a last value.
    match schema.values.as_slice() {
        [] => idle.len() > 1 && !matches!(schema.shape, Shape::Integer | Shape::Number),
        values => idle.len() > 1 && values.iter().all(is_idle),
    }
}

impl ResourceType {
    /// Whether an attribute is a part of the type's ID.
    pub fn names(&self, attribute: &str) -> bool {
        let variable = format!("{{{{{attribute}}}}}");
        [&self.id_format, &self.import_format]
            .iter()
            .any(|format| format.replace("{{%", "{{").contains(&variable))
    }
}

/// An attribute's path in the API's answer, below the path of its block.
pub fn api_path(resource_type: &ResourceType, parent: &str, name: &str) -> Option<String> {
    let own = full_api_path(resource_type, &join(parent, name))?;
    let above = if parent.is_empty() { Vec::new() } else { full_api_path(resource_type, parent)? };
    let below = own.strip_prefix(above.as_slice())?;
    Some(if below.is_empty() { ".".to_owned() } else { below.join(".") })
}

/// The metadata pairs only leaves, so a block's path is what the paths of its leaves share.
fn full_api_path<'a>(resource_type: &'a ResourceType, path: &str) -> Option<Vec<&'a str>> {
    if let Some(leaf) = resource_type.api_fields.get(path) {
        return Some(leaf.split('.').collect());
    }
    let prefix = format!("{path}.");
    let leaves = resource_type
        .api_fields
        .range(prefix.clone()..)
        .take_while(|(leaf, _)| leaf.starts_with(&prefix));
    let block_of = |(leaf, api): (&String, &'a String)| {
        let mut steps: Vec<&str> = api.split('.').collect();
        steps.truncate(steps.len().saturating_sub(leaf[prefix.len()..].split('.').count()));
        steps
    };
    leaves.map(block_of).reduce(|shared, next| {
        shared.iter().zip(next).take_while(|(a, b)| **a == *b).map(|(_, step)| step).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_list_must_leave_a_value_to_report() {
        let values = ["", "MODE_UNSPECIFIED", "ON", "OFF"].map(str::to_owned).into();
        let schema = Schema { values, ..Schema::default() };
        assert!(holds_every_value(&["OFF".into(), "ON".into()], &schema));
        assert!(!holds_every_value(&["OFF".into()], &schema));
    }
}
