//! Readers of the sources that the catalog is made from.

pub mod adapters;
pub mod dcl;
mod go;
pub mod kcc;
pub mod magic_modules;
pub mod provider;
pub mod schema;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

pub fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_yaml(&read(path)?).with_context(|| format!("cannot parse {}", path.display()))
}

pub fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let options = serde_saphyr::options! {
        budget: None,
        strict_booleans: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    Ok(serde_saphyr::from_str_with_options(text, options)?)
}

/// The files below a folder whose names end so, in a fixed order. There must be some.
pub fn files(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.to_string_lossy().ends_with(ending) {
            paths.push(path);
        }
    }
    ensure!(!paths.is_empty(), "{} holds no *{ending}", folder.display());
    Ok(paths)
}

/// A name without its case and underscores, so that its three spellings compare equal.
pub fn squash(name: &str) -> String {
    name.chars()
        .filter(|character| *character != '_')
        .map(|character| character.to_ascii_lowercase())
        .collect()
}
