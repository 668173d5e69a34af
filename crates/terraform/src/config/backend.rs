//! Where a root module's code, and its data directory, say that the state is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl_edit::structure::{Body, Structure};
use serde_json::Value;
use tf2kcc_core::files;

use super::Module;
use super::syntax::{CodeFile, Kind};

/// By name, with that of a block around it: `workspaces.name`. Only plain text is kept.
pub type BackendSettings = BTreeMap<String, String>;

pub struct Backend {
    /// The label of the `backend` block, or `cloud`.
    pub kind: String,
    pub settings: BackendSettings,
}

impl Backend {
    /// An override file replaces the whole block.
    pub fn declared(module: &Module) -> Option<Self> {
        module.find(&Kind::Terraform).into_iter().rev().find_map(|(file, item)| {
            if file.is_json { Self::in_json(file) } else { Self::in_code(file.slice(&item.span)) }
        })
    }

    fn in_code(terraform_block: &str) -> Option<Self> {
        let body = hcl_edit::parser::parse_body(terraform_block).ok()?;
        let mut blocks = body.blocks().flat_map(|block| block.body.blocks());
        let block = blocks.find(|it| it.has_ident("backend") || it.has_ident("cloud"))?;
        let kind = block.labels.first().map_or("cloud", |label| label.as_str());
        Some(Self { kind: kind.to_owned(), settings: settings_in(&block.body) })
    }

    fn in_json(file: &CodeFile) -> Option<Self> {
        let json: Value = serde_json::from_str(&file.text).ok()?;
        let (kind, block) = members(&json["terraform"]).into_iter().find_map(|it| match it {
            ("cloud", _) => Some(it),
            ("backend", labelled) => members(labelled).pop(),
            _ => None,
        })?;
        let mut settings = json_settings(block);
        settings.retain(|_, text| !text.contains("${"));
        Some(Self { kind: kind.to_owned(), settings })
    }

    /// What `init` has recorded. It can hold credentials.
    pub fn initialised(data_directory: &Path) -> Option<Self> {
        let text = files::read_text(&data_directory.join("terraform.tfstate")).ok()?;
        let backend = serde_json::from_str::<Value>(&text).ok()?.get("backend")?.clone();
        let kind = backend["type"].as_str()?.to_owned();
        Some(Self { kind, settings: json_settings(&backend["config"]) })
    }

    /// The settings that together pick one state, if this kind of backend is known.
    pub fn location_keys(&self) -> Option<&'static [&'static str]> {
        Some(match &*self.kind {
            "local" | "consul" => &["path"],
            "gcs" => &["bucket", "prefix"],
            "s3" | "oss" | "cos" | "oci" => &["bucket", "key"],
            "azurerm" => &["storage_account_name", "container_name", "key"],
            "http" => &["address"],
            "pg" => &["conn_str"],
            "kubernetes" => &["secret_suffix"],
            "remote" | "cloud" => &["organization", "workspaces.name"],
            _ => return None,
        })
    }

    /// The last of the location's settings to which these give another value than the code does.
    pub fn changed_by(&self, others: &BackendSettings) -> Option<&'static str> {
        let differs =
            |key: &&str| others.get(*key).is_some_and(|it| self.settings.get(*key) != Some(it));
        self.location_keys()?.iter().copied().rfind(differs)
    }
}

/// Those of a file for `init -backend-config`.
pub fn settings_in_file(path: &Path) -> BackendSettings {
    let text = files::read_text(path).unwrap_or_default();
    match serde_json::from_str(&text) {
        Ok(json) => json_settings(&json),
        Err(_) => settings_in(&hcl_edit::parser::parse_body(&text).unwrap_or_default()),
    }
}

fn settings_in(body: &Body) -> BackendSettings {
    let mut settings = BackendSettings::new();
    for structure in body {
        match structure {
            Structure::Attribute(it) => {
                settings
                    .extend(it.value.as_str().map(|text| (it.key.as_str().into(), text.into())));
            }
            Structure::Block(block) => {
                let inner = settings_in(&block.body).into_iter();
                let name = block.ident.as_str();
                settings.extend(inner.map(|(key, text)| (format!("{name}.{key}"), text)));
            }
        }
    }
    settings
}

fn json_settings(block: &Value) -> BackendSettings {
    let mut settings = BackendSettings::new();
    for (name, value) in members(block) {
        settings.extend(value.as_str().map(|text| (name.to_owned(), text.to_owned())));
        let inner = json_settings(value).into_iter();
        settings.extend(inner.map(|(key, text)| (format!("{name}.{key}"), text)));
    }
    settings
}

/// In JSON a block is an object, or a list of them.
fn members(block: &Value) -> Vec<(&str, &Value)> {
    match block {
        Value::Object(members) => members.iter().map(|(name, it)| (&**name, it)).collect(),
        Value::Array(blocks) => blocks.iter().flat_map(members).collect(),
        _ => Vec::new(),
    }
}

/// `TF_DATA_DIR`, unless it names the usual one.
pub fn chosen_data_directory() -> Option<PathBuf> {
    let chosen = PathBuf::from(std::env::var_os("TF_DATA_DIR").filter(|it| !it.is_empty())?);
    Some(chosen).filter(|it| it.strip_prefix(".").unwrap_or(it) != Path::new(".terraform"))
}

pub fn data_directory(root: &Path) -> PathBuf {
    root.join(chosen_data_directory().unwrap_or(".terraform".into()))
}

pub fn selected_workspace(root: &Path) -> String {
    let chosen = std::env::var("TF_WORKSPACE").ok().filter(|it| !it.is_empty());
    let name = chosen.or_else(|| files::read_text(&data_directory(root).join("environment")).ok());
    name.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).unwrap_or("default".into())
}
