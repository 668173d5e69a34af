//! Reads an output folder, and changes it so that a run that is killed loses nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::layout::{Area, KUSTOMIZATION};
use crate::manifest::lines::Lines;
use crate::model::ledger::{self, Ledger, Phase};
use crate::output::lock::FolderLock;
use crate::{digest, files};

const PENDING: &str = ".tf2kcc/pending.json";

#[derive(Default)]
pub struct Folder {
    pub ledger: Ledger,
    /// Every YAML and JSON file in the three areas, in order.
    pub files: Vec<File>,
    pub kustomization: Option<File>,
    /// What a killed run was writing.
    unfinished: Vec<PathBuf>,
}

pub struct File {
    /// Relative to the folder, with forward slashes.
    pub path: String,
    /// Or why it cannot be read.
    pub text: Result<String, String>,
    /// Whether tf2kcc wrote it, nobody has edited it, and it has not been applied.
    pub is_replaceable: bool,
    pub lines: OnceLock<Lines>,
}

impl File {
    pub fn new(path: String, text: Result<String, String>) -> Self {
        Self { path, text, is_replaceable: false, lines: OnceLock::new() }
    }

    pub fn is_held_back(&self) -> bool {
        Area::of(&self.path) != Area::Manifests
    }
}

/// The digests of the files that a run is about to write or remove. Until the ledger says the
/// same, this is what tells them from a user's.
#[derive(Default, Serialize, Deserialize)]
struct Pending {
    version: u32,
    files: Vec<(String, String)>,
}

impl Folder {
    /// Reads `manifests/`, `review/` and `blocked/`. A folder that does not exist is empty.
    pub fn read(root: &Path) -> Result<Self> {
        Self::read_parts(
            root,
            Area::ALL
                .map(|area| root.join(area.name()))
                .into_iter()
                .filter(|area| area.is_dir())
                .collect(),
        )
    }

    /// Like [`Self::read`], but a folder without a ledger is read whole, and so is a single file.
    pub fn read_any(path: &Path) -> Result<Self> {
        std::fs::metadata(path).map_err(|error| {
            crate::hint::hinted(
                format!("cannot read {}: {error}", path.display()),
                "give the folder that holds the manifests",
            )
        })?;
        match path.parent() {
            _ if path.join(ledger::FILE_NAME).exists() => Self::read(path),
            Some(parent) if path.is_file() => Ok(Self {
                ledger: Ledger::default(),
                ..Self::read_parts(parent, vec![path.to_owned()])?
            }),
            _ => Self::read_parts(path, vec![path.to_owned()]),
        }
    }

    fn read_parts(root: &Path, parts: Vec<PathBuf>) -> Result<Self> {
        let ledger = Ledger::load(root)?;
        let (unfinished, paths): (Vec<_>, Vec<_>) =
            list(parts)?.into_iter().partition(|path| has_prefix(path, files::UNFINISHED_PREFIX));
        let pending: Pending = files::read_text(&root.join(PENDING))
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let recorded = ledger
            .resources
            .values()
            .map(|record| (record.file.as_str(), record.file_digest.as_str()));
        let written: HashSet<(&str, &str)> = recorded
            .chain([(KUSTOMIZATION, ledger.kustomization_digest.as_str())])
            .chain(pending.files.iter().map(|(path, digest)| (path.as_str(), digest.as_str())))
            .collect();
        let applied: HashSet<&str> = ledger
            .resources
            .values()
            .filter(|record| record.phase > Phase::Generated)
            .map(|record| record.file.as_str())
            .collect();
        let read = |path: &PathBuf| {
            let steps: Vec<_> = path
                .strip_prefix(root)
                .unwrap_or(path)
                .iter()
                .map(|step| step.to_string_lossy())
                .collect();
            let mut file = File::new(
                steps.join("/"),
                files::read_text(path).map_err(|error| error.root_cause().to_string()),
            );
            let is_as_written = |text: &String| {
                written.contains(&(file.path.as_str(), digest::of_text(text).as_str()))
            };
            file.is_replaceable = !applied.contains(file.path.as_str())
                && file.text.as_ref().is_ok_and(is_as_written);
            file
        };
        let mut files: Vec<File> = paths
            .par_iter()
            .filter(|path| is_manifest(path) && **path != root.join(super::layout::REPORT))
            .map(read)
            .collect();
        let kustomization = files
            .iter()
            .position(|file| file.path == KUSTOMIZATION)
            .map(|position| files.remove(position));
        Ok(Self { ledger, files, kustomization, unfinished })
    }

    fn texts(&self) -> HashMap<&str, &str> {
        self.files
            .iter()
            .chain(&self.kustomization)
            .filter_map(|file| Some((file.path.as_str(), file.text.as_deref().ok()?)))
            .collect()
    }
}

/// The files below the parts, without those in hidden folders.
fn list(parts: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for part in parts {
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_type().is_dir() || !has_prefix(entry.path(), ".")
        };
        for entry in walkdir::WalkDir::new(&part).into_iter().filter_entry(is_visible) {
            let entry = entry.with_context(|| format!("cannot read {}", part.display()))?;
            if entry.file_type().is_file() || entry.path().is_file() {
                paths.push(entry.into_path());
            }
        }
    }
    paths.par_sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

fn has_prefix(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

pub fn is_manifest(path: &Path) -> bool {
    let is_data = path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    is_data && !has_prefix(path, ".")
}

/// What a migration changes in its folder.
pub struct Changes {
    /// The files whose text is new, by path.
    pub write: BTreeMap<String, String>,
    pub remove: Vec<String>,
    pub ledger: Ledger,
    pub warnings: Vec<String>,
}

impl Changes {
    pub fn new(
        folder: &Folder,
        mut wanted: BTreeMap<String, String>,
        remove: Vec<String>,
        ledger: Ledger,
        warnings: Vec<String>,
    ) -> Self {
        let texts = folder.texts();
        wanted.retain(|path, text| {
            texts.get(path.as_str()).is_none_or(|old| !old.lines().eq(text.lines()))
        });
        Self { write: wanted, remove, ledger, warnings }
    }

    /// A unified diff of the manifests; empty if none changes.
    pub fn diff(&self, folder: &Folder) -> String {
        let texts = folder.texts();
        let changed = self
            .write
            .iter()
            .map(|(path, text)| (path, text.as_str()))
            .chain(self.remove.iter().map(|path| (path, "")));
        let diff = |(path, new): (&String, &str)| {
            let old = texts.get(path.as_str()).unwrap_or(&"").replace("\r\n", "\n");
            let label = |side: &str, text: &str| {
                if text.is_empty() { "/dev/null".to_owned() } else { format!("{side}/{path}") }
            };
            similar::TextDiff::from_lines(old.as_str(), new)
                .unified_diff()
                .header(&label("a", &old), &label("b", new))
                .to_string()
        };
        changed.map(diff).collect()
    }

    /// The lock is the proof that no other run is at work.
    pub fn apply(&self, root: &Path, folder: &Folder, _lock: &FolderLock) -> Result<()> {
        let is_touched = |file: &&File| self.write.contains_key(&file.path) || file.is_replaceable;
        let old = folder
            .files
            .iter()
            .chain(&folder.kustomization)
            .filter(is_touched)
            .filter_map(|file| Some((&file.path, file.text.as_ref().ok()?)));
        let pending = root.join(PENDING);
        if !self.write.is_empty() || !self.remove.is_empty() {
            let touched: Vec<_> = old.chain(&self.write).collect();
            let digests = touched
                .into_par_iter()
                .map(|(path, text)| (path.clone(), digest::of_text(text)))
                .collect();
            files::write(&pending, serde_json::to_vec(&Pending { version: 1, files: digests })?)?;
        }
        let writes: Vec<_> = self.write.iter().collect();
        writes.par_iter().try_for_each(|(path, text)| files::write(&root.join(path), text))?;
        if self.ledger != folder.ledger || !root.join(ledger::FILE_NAME).exists() {
            self.ledger.save(root)?;
        }
        for path in self
            .remove
            .iter()
            .map(|path| root.join(path))
            .chain(folder.unfinished.iter().cloned())
            .chain([pending])
        {
            remove(&path, root)?;
        }
        Ok(())
    }
}

/// Removes a file, and the folders that this leaves empty.
fn remove(path: &Path, root: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            return Err(error).with_context(|| format!("cannot remove {}", path.display()));
        }
        _ => {}
    }
    let _ = path
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root)
        .try_for_each(std::fs::remove_dir);
    Ok(())
}
