//! Magic Modules: the REST read of each generated type, and how the provider takes its answer.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::provider::TypeOrigin;
use super::{read, read_yaml};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceDefinition {
    pub name: String,
    pub base_url: String,
    pub self_link: Option<String>,
    pub create_url: String,
    pub id_format: Option<String>,
    pub read_verb: Option<String>,
    pub read_query_params: String,
    pub nested_query: Option<NestedQuery>,
    pub identity: Vec<String>,
    pub iam_policy: Option<IamPolicy>,
    parameters: Option<Vec<Property>>,
    properties: Option<Vec<Property>>,
    /// The product's URL, such as `https://pubsub.googleapis.com/v1/`.
    #[serde(skip)]
    pub service_url: String,
    /// The provider's code for the type.
    #[serde(skip)]
    pub go: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NestedQuery {
    pub keys: Vec<String>,
    pub is_list_of_ids: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct IamPolicy {
    pub method_name_separator: Option<String>,
    pub fetch_iam_policy_verb: Option<String>,
    pub fetch_iam_policy_method: Option<String>,
    pub iam_conditions_request_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Property {
    pub name: String,
    api_name: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub output: bool,
    pub ignore_read: bool,
    pub is_missing_in_cai: bool,
    pub url_param_only: bool,
    pub client_side: bool,
    pub flatten_object: bool,
    pub allow_empty_object: bool,
    pub default_value: Option<Value>,
    custom_flatten: Option<String>,
    pub key_name: Option<String>,
    properties: Option<Vec<Property>>,
    item_type: Option<Box<Property>>,
    value_type: Option<Box<Property>>,
}

#[derive(Deserialize)]
struct Product {
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    name: String,
    base_url: String,
}

impl ResourceDefinition {
    /// None for a type that is written by hand, or that this checkout no longer has.
    pub fn read(checkout: &Path, origin: &TypeOrigin) -> Result<Option<Self>> {
        let path = checkout.join("mmv1").join(&origin.source_file);
        if !path.is_file() {
            return Ok(None);
        }
        let product: Product = read_yaml(&path.with_file_name("product.yaml"))?;
        // Config Connector embeds the beta provider, and beta answers hold all that the others do.
        let version = product.versions.iter().min_by_key(|version| version.name != "beta");
        Ok(Some(Self {
            service_url: version.context("a product has no version")?.base_url.clone(),
            go: read(&origin.go_file).unwrap_or_default(),
            ..read_yaml(&path)?
        }))
    }

    pub fn properties(&self) -> Vec<&Property> {
        self.properties.iter().chain(&self.parameters).flatten().collect()
    }

    /// Whether the flattener of a property, given as its names in title case, looks at the state.
    pub fn flattens_from_state(&self, titles: &str) -> bool {
        let declaration = format!("{}{titles}(v interface{{}}", self.name);
        let functions = self.go.split("\nfunc flatten").skip(1);
        let mut bodies = functions.filter_map(|it| it.split("\n}\n").next()?.split_once('\n'));
        bodies.any(|(head, body)| head.contains(&declaration) && body.contains("d.Get"))
    }
}

impl Property {
    pub fn api_name(&self) -> &str {
        self.api_name.as_deref().unwrap_or(&self.name)
    }

    pub fn children(&self) -> Vec<&Property> {
        let element = self.item_type.as_deref().or(self.value_type.as_deref()).unwrap_or(self);
        element.properties.iter().flatten().collect()
    }

    /// The name of its flattener's template, such as `name_from_self_link`.
    pub fn flattener(&self) -> Option<&str> {
        self.custom_flatten.as_deref()?.rsplit('/').next()?.split('.').next()
    }
}
