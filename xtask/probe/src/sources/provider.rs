//! What the provider asks of a type's attributes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

static CONSTRAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(ExactlyOneOf|AtLeastOneOf|ConflictsWith): +\[\]string\{(.*)\}").expect("valid")
});

#[derive(Deserialize)]
struct SchemaFile {
    provider_schemas: BTreeMap<String, ProviderSchemas>,
}

/// The output of `terraform providers schema -json`.
#[derive(Deserialize)]
pub struct ProviderSchemas {
    pub provider: Value,
    resource_schemas: HashMap<String, Box<RawValue>>,
}

impl ProviderSchemas {
    pub fn read(file: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(file);
        let text = text.with_context(|| format!("cannot read {}", file.display()))?;
        let all: SchemaFile = serde_json::from_str(&text)?;
        all.provider_schemas.into_values().next().context("the file has no provider's schema")
    }

    pub fn of_type(&self, terraform_type: &str) -> Option<Value> {
        serde_json::from_str(self.resource_schemas.get(terraform_type)?.get()).ok()
    }
}

/// The declaration of the attribute or block at a path. Inside an attribute it is that attribute's.
pub fn declaration<'a>(schema: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(schema, |around, name| match around.get("block") {
        Some(block) => block["attributes"].get(name).or(block["block_types"].get(name)),
        None => around["type"].to_string().contains(&format!("\"{name}\"")).then_some(&Value::Null),
    })
}

pub fn is_required(declaration: &Value) -> bool {
    declaration["required"] == true || declaration["min_items"].as_u64() > Some(0)
}

/// Groups of attribute paths, which only the provider's source has.
#[derive(Default)]
pub struct Constraints {
    pub at_most_one: BTreeSet<Vec<String>>,
    pub at_least_one: BTreeSet<Vec<String>>,
}

pub struct ProviderSource {
    files: HashMap<String, PathBuf>,
}

impl ProviderSource {
    pub fn open(checkout: &Path) -> Result<Self> {
        let mut files = HashMap::new();
        for entry in walkdir::WalkDir::new(checkout.join("google-beta/services")) {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy();
            if let Some(name) = name.strip_prefix("resource_").and_then(|it| it.strip_suffix(".go"))
            {
                let name = name.trim_start_matches("google_");
                files.insert(format!("google_{name}"), entry.path().to_owned());
            }
        }
        Ok(Self { files })
    }

    pub fn constraints(&self, terraform_type: &str) -> Constraints {
        let source = self.files.get(terraform_type).and_then(|it| std::fs::read_to_string(it).ok());
        constraints_in(&source.unwrap_or_default())
    }
}

fn constraints_in(source: &str) -> Constraints {
    let (mut found, mut names) = (Constraints::default(), Vec::<(usize, &str)>::new());
    for line in source.lines() {
        let code = line.trim_ascii_start();
        let indent = line.len() - code.len();
        if let Some(name) = code.strip_prefix('"').and_then(|it| it.strip_suffix("\": {")) {
            names.retain(|(outer, _)| *outer < indent);
            names.push((indent, name));
        } else if code.starts_with(['E', 'A', 'C'])
            && let Some(parts) = CONSTRAINT.captures(code)
        {
            let paths = parts[2].split('"').skip(1).step_by(2).map(|it| it.replace(".0.", "."));
            let paths: Vec<String> = paths.collect();
            names.retain(|(outer, _)| *outer < indent);
            let own = names.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(".");
            match &parts[1] {
                "ConflictsWith" => {
                    found.at_most_one.extend(paths.into_iter().map(|it| vec![own.clone(), it]));
                }
                "AtLeastOneOf" => drop(found.at_least_one.insert(paths)),
                _ => {
                    found.at_most_one.insert(paths.clone());
                    found.at_least_one.insert(paths);
                }
            }
        }
    }
    found
}
