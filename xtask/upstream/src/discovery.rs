//! Google's discovery documents: each API's methods, and the schemas of what they take and give.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DiscoveryDocument {
    pub version: String,
    pub revision: String,
    service_path: String,
    pub schemas: BTreeMap<String, ApiSchema>,
    resources: BTreeMap<String, DiscoveryDocument>,
    methods: BTreeMap<String, ApiMethod>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiMethod {
    /// Such as `pubsub.projects.topics.get`.
    pub id: String,
    pub http_method: String,
    pub path: String,
    flat_path: Option<String>,
    pub parameters: BTreeMap<String, ApiSchema>,
    pub request: ApiSchema,
    pub response: ApiSchema,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiSchema {
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    #[serde(rename = "type")]
    pub json_type: String,
    pub format: String,
    pub description: String,
    pub pattern: String,
    #[serde(rename = "enum")]
    pub allowed: Vec<String>,
    pub enum_deprecated: Vec<bool>,
    pub read_only: bool,
    pub deprecated: bool,
    pub properties: BTreeMap<String, ApiSchema>,
    pub items: Option<Box<ApiSchema>>,
    pub additional_properties: Option<Box<ApiSchema>>,
}

/// The files of a folder that are named SERVICE.VERSION.json, as (service, version, path).
pub fn files_in(folder: &Path) -> Result<Vec<(String, String, PathBuf)>> {
    let mut files = Vec::new();
    for file in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let path = file?.path();
        let named = path.file_stem().and_then(|stem| stem.to_str()?.split_once('.'));
        files
            .extend(named.map(|(service, version)| (service.into(), version.into(), path.clone())));
    }
    files.sort_by(|left: &(_, _, PathBuf), right| left.2.cmp(&right.2));
    Ok(files)
}

impl DiscoveryDocument {
    pub fn read(file: &Path) -> Result<Self> {
        let document = serde_json::from_slice(&std::fs::read(file)?);
        document.with_context(|| format!("cannot parse {}", file.display()))
    }

    /// Each collection's own come before those of the collections in it.
    pub fn methods(&self) -> Vec<&ApiMethod> {
        self.methods.values().chain(self.resources.values().flat_map(Self::methods)).collect()
    }

    /// From the host on, with a variable for each step that varies.
    pub fn path_of(&self, method: &ApiMethod) -> String {
        format!("{}{}", self.service_path, method.flat_path.as_ref().unwrap_or(&method.path))
    }

    /// The schema that one refers to, or else itself.
    pub fn resolve<'a>(&'a self, schema: &'a ApiSchema) -> &'a ApiSchema {
        schema.reference.as_ref().and_then(|name| self.schemas.get(name)).unwrap_or(schema)
    }
}

impl ApiMethod {
    pub fn name(&self) -> &str {
        self.id.rsplit('.').next().unwrap_or_default()
    }
}

impl ApiSchema {
    pub fn is_output(&self) -> bool {
        let start = self.start_of_description().replace('-', " ");
        self.read_only || start.contains("output only") || start.contains("read only")
    }

    pub fn is_input_only(&self) -> bool {
        self.start_of_description().contains("input only")
    }

    fn start_of_description(&self) -> String {
        String::from_iter(self.description.chars().take(40)).to_lowercase()
    }
}
