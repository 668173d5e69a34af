//! `--write-secrets`: the Kubernetes Secrets that the manifests need, kept apart from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::files;
use crate::model::report::SecretValue;

/// Writes `DIR/secrets/secrets.yaml`, which only its owner can read and Git ignores.
pub fn write(root: &Path, values: &[SecretValue]) -> Result<PathBuf> {
    let mut secrets: BTreeMap<_, Map<String, Value>> = BTreeMap::new();
    for secret in values {
        secrets
            .entry((&secret.namespace, &secret.name))
            .or_default()
            .insert(secret.key.clone(), secret.value.as_str().into());
    }
    let document = |((namespace, name), data): ((&Option<String>, &String), Map<String, Value>)| {
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
        if let Some(namespace) = namespace {
            secret["metadata"]["namespace"] = namespace.as_str().into();
        }
        crate::manifest::write::document(&[], &secret)
    };
    let folder = root.join("secrets");
    if !folder.join(".gitignore").exists() {
        files::write(&folder.join(".gitignore"), "*\n")?;
    }
    let path = folder.join("secrets.yaml");
    files::write_private(
        &path,
        secrets.into_iter().map(document).collect::<Vec<_>>().join("---\n"),
    )?;
    Ok(path)
}
