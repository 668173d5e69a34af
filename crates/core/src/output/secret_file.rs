//! `--write-secrets`: the Kubernetes Secrets that the manifests need, kept apart from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::hint::hinted;
use crate::model::report::SecretValue;
use crate::{digest, files, manifest};

const FILE_NAME: &str = "secrets.yaml";
/// The digest of the rest of the file follows it.
const FIRST_LINE: &str = "# Written by tf2kcc, which changes it only while it has this digest: ";

/// By namespace and name.
type SecretData = BTreeMap<(Option<String>, String), Map<String, Value>>;

/// `DIR/secrets/secrets.yaml`, which only its owner can read and Git ignores.
pub struct SecretFile {
    pub path: PathBuf,
    /// None if the file has every value already.
    text: Option<String>,
}

impl SecretFile {
    /// Adds the values to those of earlier runs, whose states may no longer have them.
    /// Fails if that would replace what tf2kcc has not written.
    pub fn prepare(root: &Path, values: &[SecretValue]) -> Result<Self> {
        let path = root.join("secrets").join(FILE_NAME);
        let old = if path.exists() { files::read_text(&path)? } else { String::new() };
        let marked = old.strip_prefix(FIRST_LINE).and_then(|rest| rest.split_once('\n'));
        let earlier = parse(&old);
        let (mut secrets, mut overwrites) = (earlier.clone(), false);
        for SecretValue { namespace, name, key, value } in values {
            let data = secrets.entry((namespace.clone(), name.clone())).or_default();
            overwrites |=
                data.insert(key.clone(), value.as_str().into()).is_some_and(|it| it != *value);
        }
        if secrets == earlier && path.exists() {
            return Ok(Self { path, text: None });
        }
        let loses_nothing = match marked {
            Some((digest, rest)) => digest.trim() == digest::of_text(rest),
            // Earlier releases wrote no digest.
            None => !overwrites && render(&earlier).lines().eq(old.lines()),
        };
        if !loses_nothing {
            return Err(hinted(
                format!(
                    "{} is not as tf2kcc wrote it, and this run would change it",
                    path.display()
                ),
                "move it away, or leave out --write-secrets",
            ));
        }
        confirm_ignored(&path.with_file_name(".gitignore"))?;
        let rest = render(&secrets);
        Ok(Self { path, text: Some(format!("{FIRST_LINE}{}\n{rest}", digest::of_text(&rest))) })
    }

    /// Says whether there was anything to write.
    pub fn write(&self) -> Result<bool> {
        let Some(text) = &self.text else { return Ok(false) };
        let ignore = self.path.with_file_name(".gitignore");
        if !ignore.exists() {
            files::write(&ignore, "*\n")?;
        }
        files::write_private(&self.path, text).map(|()| true)
    }
}

/// The Secrets that the file holds, if it exists.
pub fn objects(root: &Path) -> Result<Vec<Value>> {
    let path = root.join("secrets").join(FILE_NAME);
    let text = if path.exists() { files::read_text(&path)? } else { String::new() };
    Ok(parse(&text).iter().map(object).collect())
}

fn confirm_ignored(ignore: &Path) -> Result<()> {
    let covers =
        |line: &str| ["*", "*.yaml", FILE_NAME].contains(&line.trim().trim_start_matches('/'));
    if !ignore.exists() || files::read_text(ignore)?.lines().any(covers) {
        return Ok(());
    }
    Err(hinted(
        format!("{} does not keep {FILE_NAME} out of Git", ignore.display()),
        format!("add the line `{FILE_NAME}` to it"),
    ))
}

/// What it cannot read counts as absent, and then makes the file differ from its rendering.
fn parse(text: &str) -> SecretData {
    let objects = manifest::read::objects(text).unwrap_or_default();
    let secret = |object: &manifest::Object| {
        let name = object.name();
        Some(((name.namespace, name.name), object.json["stringData"].as_object()?.clone()))
    };
    objects.iter().filter_map(secret).collect()
}

fn object(((namespace, name), data): (&(Option<String>, String), &Map<String, Value>)) -> Value {
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
    if let Some(namespace) = namespace {
        secret["metadata"]["namespace"] = namespace.as_str().into();
    }
    secret
}

fn render(secrets: &SecretData) -> String {
    let document = |secret| manifest::write::document(&[], &object(secret));
    secrets.iter().map(document).collect::<Vec<_>>().join("---\n")
}
