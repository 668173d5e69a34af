//! What upstream does not say of the APIs: `crates/catalog/rules/api/*.toml`, described in `docs/catalog.md`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Flatten, Ownership, Returned};

use super::upstream::{files, read};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ApiRules {
    /// Paths that are no settings in any answer.
    pub ignored: Vec<String>,
    /// What Magic Modules' shared flatteners do, by their names.
    pub flatteners: BTreeMap<String, Vec<Flatten>>,
    /// Starts of names that Cloud Asset Inventory spells otherwise than the URL does.
    pub spellings: BTreeMap<String, String>,
    pub owners: Vec<Ownership>,
    /// By a glob of types or IAM families.
    #[serde(flatten)]
    pub types: BTreeMap<String, TypeRule>,
}

/// The members that are not described here are those of `Api`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeRule {
    pub names: Vec<String>,
    pub url: Option<String>,
    pub within: Option<String>,
    pub also: BTreeMap<String, String>,
    pub when: Vec<String>,
    pub deleted: Vec<String>,
    pub set: BTreeMap<String, String>,
    pub lifted: BTreeMap<String, String>,
    pub ignored: Vec<String>,
    /// It has no REST read.
    pub unreadable: bool,
    /// Its names belong to another type, so it is read only for a state.
    pub secondary: bool,
    /// Of an IAM family: what follows its target's URL, after `POST ` if it is sent so.
    pub policy: Option<String>,
    /// By a glob of attribute paths.
    pub attributes: BTreeMap<String, AttributeRule>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum AttributeRule {
    Path(String),
    Members {
        api: Option<String>,
        returned: Option<Returned>,
        flatten: Option<Vec<Flatten>>,
        absent: Option<Value>,
        drops_empty: Option<bool>,
    },
}

impl ApiRules {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut all = Self::default();
        for path in files(folder, ".toml")? {
            let file: Self = toml::from_str(&read(&path)?)
                .with_context(|| format!("cannot parse {}", path.display()))?;
            all.ignored.extend(file.ignored);
            all.flatteners.extend(file.flatteners);
            all.spellings.extend(file.spellings);
            all.owners.extend(file.owners);
            for (subject, rule) in file.types {
                ensure!(!all.types.contains_key(&subject), "{subject} has API rules in two files");
                all.types.insert(subject, rule);
            }
        }
        Ok(all)
    }

    /// The rules of a type with their subjects, the one that names it exactly last.
    pub fn of(&self, name: &str) -> Vec<(&str, &TypeRule)> {
        let matching = self.types.iter().filter(|(subject, _)| matches(subject, name));
        let mut rules: Vec<_> = matching.map(|(subject, rule)| (subject.as_str(), rule)).collect();
        rules.sort_by_key(|(subject, _)| *subject == name);
        rules
    }
}

impl AttributeRule {
    pub fn apply(&self, attribute: &mut Attribute) {
        match self {
            Self::Path(path) => {
                attribute.api = Some(path.clone());
                attribute.returned = Returned::Always;
            }
            Self::Members { api, returned, flatten, absent, drops_empty } => {
                attribute.api = api.clone().or(attribute.api.take());
                attribute.returned = returned.unwrap_or_default();
                attribute.flatten = flatten.clone().unwrap_or(attribute.flatten.clone());
                attribute.absent = absent.clone().or(attribute.absent.take());
                attribute.drops_empty = drops_empty.unwrap_or(attribute.drops_empty);
            }
        }
    }
}

/// Globs are parted by white space.
pub fn matches(globs: &str, text: &str) -> bool {
    globs.split_whitespace().any(|glob| wildmatch::WildMatch::new(glob).matches(text))
}
