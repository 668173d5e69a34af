//! Google's discovery documents: the schema of what each read returns.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use tf2kcc_cluster::rehearsal::call::ApiCall;

use super::Memo;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiSchema {
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    #[serde(rename = "type")]
    pub json_type: String,
    pub format: String,
    pub description: String,
    #[serde(rename = "enum")]
    pub allowed: Vec<String>,
    pub enum_deprecated: Vec<bool>,
    pub read_only: bool,
    pub deprecated: bool,
    pub properties: BTreeMap<String, ApiSchema>,
    pub items: Option<Box<ApiSchema>>,
    pub additional_properties: Option<Box<ApiSchema>>,
}

impl ApiSchema {
    pub fn is_output(&self) -> bool {
        let start: String = self.description.chars().take(40).collect();
        let start = start.to_lowercase().replace('-', " ");
        self.read_only || start.contains("output only") || start.contains("read only")
    }

    pub fn is_input_only(&self) -> bool {
        let start: String = self.description.chars().take(40).collect();
        start.to_lowercase().contains("input only")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DiscoveryDocument {
    pub revision: String,
    service_path: String,
    pub schemas: BTreeMap<String, ApiSchema>,
    resources: BTreeMap<String, ApiResource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ApiResource {
    methods: BTreeMap<String, ApiMethod>,
    resources: BTreeMap<String, ApiResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ApiMethod {
    http_method: String,
    path: String,
    flat_path: Option<String>,
    response: ApiSchema,
}

pub struct DescribedRead {
    pub document: Arc<DiscoveryDocument>,
    pub response: ApiSchema,
    /// Whether its resources are named by their whole path, as in google.aip.dev/122.
    pub has_full_names: bool,
}

pub struct DiscoveryFolder {
    files: Vec<PathBuf>,
    documents: Memo<DiscoveryDocument>,
}

impl DiscoveryFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        let files = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()));
        let mut files = files?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
        files.sort();
        Ok(Self { files, documents: Memo::default() })
    }

    /// From the version that the call names or, failing that, from another.
    pub fn describe(&self, call: &ApiCall) -> Option<DescribedRead> {
        let key = call.key();
        let (service, path) = key.split_once('/')?;
        let mut versions: Vec<(&str, &PathBuf)> = (self.files.iter())
            .filter_map(|file| {
                Some((file.file_stem()?.to_str()?.strip_prefix(service)?.strip_prefix('.')?, file))
            })
            .collect();
        versions
            .sort_by_key(|(it, _)| (!call.url.contains(&format!("/{it}/")), it.contains("alpha")));
        versions.into_iter().find_map(|(_, file)| {
            let document = self.documents.get(&file.to_string_lossy(), || {
                let text = std::fs::read_to_string(file).unwrap_or_default();
                serde_json::from_str(&text).unwrap_or_default()
            });
            let method = document.find(&document.resources, &call.method, path)?;
            let (response, has_full_names) = (method.response.clone(), method.path.contains("{+"));
            Some(DescribedRead { document, response, has_full_names })
        })
    }
}

impl DiscoveryDocument {
    fn find<'a>(
        &self,
        resources: &'a BTreeMap<String, ApiResource>,
        http_method: &str,
        path: &str,
    ) -> Option<&'a ApiMethod> {
        let fits = |method: &&ApiMethod| {
            let flat = method.flat_path.as_ref().unwrap_or(&method.path);
            method.http_method == http_method
                && flat.matches('/').count() + self.service_path.len() >= path.matches('/').count()
                && fits(
                    &ApiCall::get(&format!("https://x/{}{flat}", self.service_path)).key(),
                    path,
                )
        };
        resources.values().find_map(|resource| {
            let own = resource.methods.values().find(fits);
            own.or_else(|| self.find(&resource.resources, http_method, path))
        })
    }

    /// The schema that one refers to, or else itself.
    pub fn resolve<'a>(&'a self, schema: &'a ApiSchema) -> &'a ApiSchema {
        schema.reference.as_ref().and_then(|name| self.schemas.get(name)).unwrap_or(schema)
    }
}

/// The pattern starts with a service, which does not count.
fn fits(pattern: &str, path: &str) -> bool {
    let wanted = pattern.split(['/', ':']).skip(1);
    wanted.clone().count() == path.split(['/', ':']).count()
        && pattern.contains(':') == path.contains(':')
        && wanted.zip(path.split(['/', ':'])).all(|(it, part)| it.starts_with('{') || it == part)
}
