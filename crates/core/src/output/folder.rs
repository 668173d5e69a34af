//! What an output folder holds.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::kustomize::Unbuildable;
use super::layout::Area;
use crate::manifest::lines::Lines;
use crate::model::ledger::Ledger;

pub(super) const PENDING: &str = ".tf2kcc/pending.json";

#[derive(Clone, Default)]
pub struct Folder {
    pub ledger: Ledger,
    /// Every YAML and JSON file in the three areas, in order.
    pub files: Vec<File>,
    /// The kustomizations, and the bases of overlays, by path.
    pub scaffold: BTreeMap<String, File>,
    /// The texts of the files that `plan` writes, by path.
    pub setup: BTreeMap<String, String>,
    /// Why the kustomizations do not build. The files are then as they are stored.
    pub unbuildable: Option<Unbuildable>,
    /// What a killed run was writing.
    pub(super) unfinished: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct File {
    /// Relative to the folder, with forward slashes.
    pub path: String,
    /// Or why it cannot be read.
    pub text: Result<String, String>,
    /// Whether tf2kcc wrote it, nobody has edited it, and it has not been applied.
    pub is_replaceable: bool,
    pub lines: OnceLock<Lines>,
    /// Whether the kustomizations take it. Without any, a tool takes every file.
    pub is_built: bool,
    /// The one that the kustomizations give to its objects that state none.
    pub namespace: Option<String>,
    /// Where `text` is what Kustomize builds of the file, and that differs from what is stored.
    pub patch: Option<Patch>,
}

#[derive(Clone)]
pub struct Patch {
    /// In an overlay.
    pub base: Option<String>,
    /// The kind and the name of the base's object that the file is a patch for.
    pub target: Option<(String, String)>,
    /// What is on the disk.
    pub stored: String,
}

impl File {
    pub fn new(path: String, text: Result<String, String>) -> Self {
        Self {
            path,
            text,
            is_replaceable: false,
            lines: OnceLock::new(),
            is_built: true,
            namespace: None,
            patch: None,
        }
    }

    /// What is on the disk.
    pub fn stored(&self) -> Option<&str> {
        self.patch.as_ref().map(|patch| &*patch.stored).or(self.text.as_deref().ok())
    }

    pub fn is_held_back(&self) -> bool {
        Area::of(&self.path) != Area::Manifests
    }
}

/// The digests of the files that a run is about to write or remove. Until the ledger says the
/// same, this is what tells them from a user's.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pending {
    pub(super) version: u32,
    pub(super) files: Vec<(String, String)>,
}

impl Folder {
    /// As they are on the disk.
    pub fn texts(&self) -> HashMap<&str, &str> {
        self.files
            .iter()
            .chain(self.scaffold.values())
            .filter_map(|file| Some((file.path.as_str(), file.stored()?)))
            .collect()
    }
}

pub(super) fn has_prefix(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

pub fn is_manifest(path: &Path) -> bool {
    let is_data = path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    is_data && !has_prefix(path, ".")
}
