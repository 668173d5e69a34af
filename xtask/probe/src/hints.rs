//! What no upstream source says of an API's answers. `docs/probes.md` describes the keys.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use regex::bytes::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tf2kcc_catalog::model::Mapping;
use wildmatch::WildMatch;

pub type ValuesByPath = BTreeMap<String, Value>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeHints {
    pub skip: Option<String>,
    pub name: Option<String>,
    pub schema: Option<String>,
    pub import: Option<String>,
    pub resource: Option<Value>,
    pub variables: BTreeMap<String, String>,
    pub always: Vec<String>,
    pub never: Vec<String>,
    pub owned: Vec<String>,
    pub apart: Vec<Vec<String>>,
    pub values: ValuesByPath,
    pub with: BTreeMap<String, ValuesByPath>,
    pub variants: BTreeMap<String, ValuesByPath>,
    pub answers: ValuesByPath,
    pub state: ValuesByPath,
}

/// A value for each field whose path and description match.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guess {
    #[serde(default, deserialize_with = "regex")]
    pub path: Option<Regex>,
    #[serde(default, deserialize_with = "regex")]
    pub description: Option<Regex>,
    pub value: Value,
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    let pattern = format!("(?i-u){}", String::deserialize(deserializer)?);
    Regex::new(&pattern).map(Some).map_err(serde::de::Error::custom)
}

#[derive(Default, Deserialize)]
pub struct Hints {
    #[serde(default)]
    pub guesses: Vec<Guess>,
    #[serde(flatten)]
    tables: BTreeMap<String, TypeHints>,
}

impl Hints {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut all = Self::default();
        for entry in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            let path = entry?.into_path();
            let file: Self = toml::from_str(&std::fs::read_to_string(&path)?)
                .with_context(|| format!("cannot read {}", path.display()))?;
            all.guesses.extend(file.guesses);
            for (names, table) in file.tables {
                all.tables.entry(names).or_default().add(table);
            }
        }
        Ok(all)
    }

    /// Those of each table that names its type or kind. A table with `*` gives way to one without.
    pub fn of(&self, mapping: &Mapping) -> TypeHints {
        let is_named = |names: &str| {
            let mut globs = names.split(' ').map(WildMatch::new);
            globs.any(|glob| glob.matches(&mapping.name) || glob.matches(&mapping.kind))
        };
        let mut tables: Vec<_> = self.tables.iter().filter(|(names, _)| is_named(names)).collect();
        tables
            .sort_by_key(|(names, _)| (*names != "*", !names.contains('*'), !names.contains(' ')));
        let mut hints = TypeHints::default();
        tables.into_iter().for_each(|(_, table)| hints.add(table.clone()));
        hints
    }
}

impl TypeHints {
    fn add(&mut self, more: Self) {
        self.skip = more.skip.or(self.skip.take());
        self.name = more.name.or(self.name.take());
        self.schema = more.schema.or(self.schema.take());
        self.import = more.import.or(self.import.take());
        self.resource = more.resource.or(self.resource.take());
        self.variables.extend(more.variables);
        self.always.extend(more.always);
        self.never.extend(more.never);
        self.owned.extend(more.owned);
        self.apart.extend(more.apart);
        self.values.extend(more.values);
        self.with.extend(more.with);
        self.variants.extend(more.variants);
        self.answers.extend(more.answers);
        self.state.extend(more.state);
    }

    pub fn value(&self, path: &str) -> Option<&Value> {
        let by_glob = || self.values.iter().rev().find(|(glob, _)| fits(glob, path)).map(|it| it.1);
        self.values.get(path).or_else(by_glob)
    }
}

/// `*.x` is any `x`, at the top too.
pub fn fits(glob: &str, path: &str) -> bool {
    match glob.split_once('*') {
        None => glob == path,
        Some(("", end)) if !end.contains('*') => {
            path.ends_with(end) || end.strip_prefix('.') == Some(path)
        }
        Some(_) => WildMatch::new(glob).matches(path),
    }
}

pub fn lists(globs: &[String], path: &str) -> bool {
    globs.iter().any(|glob| fits(glob, path))
}
