//! The parts of a discovery document that describe requests.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Document {
    pub version: String,
    pub revision: String,
    service_path: String,
    pub schemas: BTreeMap<String, Schema>,
    resources: BTreeMap<String, Collection>,
    methods: BTreeMap<String, Method>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Collection {
    methods: BTreeMap<String, Method>,
    resources: BTreeMap<String, Collection>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Method {
    id: String,
    pub http_method: String,
    path: String,
    flat_path: Option<String>,
    parameters: BTreeMap<String, Schema>,
    pub request: Schema,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    #[serde(rename = "type")]
    pub json_type: String,
    pub format: String,
    pub description: String,
    pattern: String,
    pub read_only: bool,
    pub properties: BTreeMap<String, Schema>,
    pub items: Option<Box<Schema>>,
    pub additional_properties: Option<Box<Schema>>,
}

impl Method {
    pub fn name(&self) -> &str {
        self.id.rsplit('.').next().unwrap_or_default()
    }
}

impl Document {
    pub fn methods(&self) -> Vec<&Method> {
        let mut methods = Vec::from_iter(self.methods.values());
        let mut due = Vec::from_iter(self.resources.values());
        while let Some(collection) = due.pop() {
            methods.extend(collection.methods.values());
            due.extend(collection.resources.values());
        }
        methods
    }

    /// In the form that the catalog matches.
    pub fn pattern(&self, method: &Method) -> Option<String> {
        let path = method.flat_path.as_ref().unwrap_or(&method.path);
        let url = format!("https://api.googleapis.com/{}{path}", self.service_path);
        let (_, path) = tf2kcc_catalog::shapes::service_and_path(&url)?;
        let (path, verb) = path.split_at(path.rfind(':').unwrap_or(path.len()));
        let segments = path.split('/').map(|it| if it.starts_with('{') { "*" } else { it });
        let path = Vec::from_iter(segments).join("/");
        let takes_any_path = method.parameters.values().any(|it| it.pattern.ends_with(".*$"));
        let more = if takes_any_path && path.ends_with('*') { "*" } else { "" };
        Some(format!("{path}{more}{verb}"))
    }
}
