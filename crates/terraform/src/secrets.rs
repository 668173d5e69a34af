//! Keeps a state's secrets out of the literals and out of the diff.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_core::model::settings::{SecretKeys, SecretMarks};
use tf2kcc_core::model::source::Attributes;
use tf2kcc_core::secrets::{Copies, REDACTED, Vault, is_secret};

use super::instance::{Instance, WITHHELD};
use super::outline;

/// Free text that often holds a secret which nothing marks.
const RISKY_NAMES: &[&str] =
    &["env", "environment_variables", "metadata", "metadata_startup_script"];

pub struct Secrets {
    pub catalog: Catalog,
    vault: Arc<Vault>,
    all: HashSet<String>,
    long: Copies,
    marks: Vec<SecretKeys>,
}

impl Secrets {
    pub fn of<'a>(
        instances: impl IntoIterator<Item = &'a Instance>,
        marks: &SecretMarks,
    ) -> Result<Self> {
        let catalog = Catalog::load(None);
        let resource =
            |it: &Instance| it.to_resource(it.attributes.as_object().cloned().unwrap_or_default());
        let vault = Vault::seal_all(
            &mut instances.into_iter().map(resource).collect::<Vec<_>>(),
            &catalog,
            marks,
        );
        Ok(Self::of_vault(vault.into(), catalog, marks))
    }

    pub fn of_vault(vault: Arc<Vault>, catalog: Catalog, marks: &SecretMarks) -> Self {
        let all: HashSet<_> =
            vault.secrets().filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let long = Copies::of(vault.secrets().map(Into::into));
        Self { catalog, vault, all, long, marks: marks.secret.clone() }
    }

    /// Whether a plain value must stay out of the configuration. `path` has no list indexes.
    pub fn forbid(&self, instance: &Instance, path: &str, value: &Value) -> bool {
        // Cloud Run's `metadata` is a block with names and labels, not a free map.
        let is_risky = |name: &str| {
            RISKY_NAMES.contains(&name)
                && (name != "metadata" || instance.attributes[name].is_object())
        };
        !value.is_null()
            && value != ""
            && (is_secret(&self.catalog, &instance.to_resource(Attributes::new()), path)
                || path.split('.').any(is_risky)
                || self.is_marked(Some(instance), path)
                || value.as_str().is_some_and(|text| self.are_in(text)))
    }

    /// Whether the settings call a key on the path a secret. The vault holds only the texts of a
    /// state, so it knows nothing of a number, or of what a module's output takes from a variable.
    pub fn is_marked(&self, owner: Option<&Instance>, path: &str) -> bool {
        self.marks.iter().any(|entry| {
            // A map's key can hold dots itself.
            let dots = || path.match_indices('.').map(|(at, _)| at);
            let mut starts = std::iter::once(0).chain(dots().map(|at| at + 1));
            let names_key_at = |start: usize| {
                let mut ends = dots().chain([path.len()]).filter(|end| *end > start);
                ends.any(|end| entry.names(&path[start..end]))
            };
            starts.any(names_key_at)
                && entry.applies_to(&owner.map(|it| it.stored.to_string()).unwrap_or_default())
        })
    }

    /// A computed copy of a secret has no mark, so the text itself is searched.
    pub fn are_in(&self, text: &str) -> bool {
        let mut redacted = Value::from(text);
        self.vault.redact(&mut redacted);
        redacted != text || self.all.contains(text) || text.starts_with(WITHHELD)
    }

    /// Whether a line of code may spell out a secret. No state has a write-only argument's value.
    pub fn are_in_code(&self, line: &str) -> bool {
        let start = outline::start_of(line).unwrap_or_default();
        let name = start.trim_matches(|it: char| it.is_whitespace() || "\"=:".contains(it));
        let value = line[start.len()..].trim();
        let is_secret = |text: &str| {
            let mut argument = json!({name: text});
            self.vault.redact(&mut argument);
            let is_spelt_out = !text.is_empty() && !text.starts_with("${");
            is_spelt_out && (argument[name] != text || self.all.contains(text))
        };
        let is_named = !name.is_empty() && (name.ends_with("_wo") || self.is_marked_anywhere(name));
        (is_named && !value.is_empty() && !value.starts_with("var."))
            || self.mask(line) != line
            || self.all.contains(value)
            || value.split('"').skip(1).step_by(2).any(is_secret)
            || (!value.ends_with('{') && self.are_in(if start.is_empty() { line } else { value }))
    }

    fn is_marked_anywhere(&self, name: &str) -> bool {
        self.marks.iter().any(|entry| entry.names(name))
    }

    /// Hides the secrets that a configuration spells out.
    pub fn mask(&self, text: &str) -> String {
        let masked = self.long.replace(text, REDACTED);
        let hide_short = |line: &str| {
            let is_secret =
                |(position, part): (usize, &str)| position % 2 == 1 && self.all.contains(part);
            let parts = line.split('"').enumerate();
            let parts = parts.map(|part| if is_secret(part) { REDACTED } else { part.1 });
            parts.collect::<Vec<_>>().join("\"")
        };
        masked.split_inclusive('\n').map(hide_short).collect()
    }
}
