//! Changes to files that are decided but not yet written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tf2kcc_core::{digest, files};

use crate::paths::relative;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CodeDraft {
    files: BTreeMap<PathBuf, FileChange>,
    /// New files, each with the file whose bytes it starts from.
    #[serde(default)]
    pub copies: BTreeMap<PathBuf, PathBuf>,
    /// The files of a module's copy that is no longer needed. They need not be text.
    #[serde(default)]
    pub discarded: BTreeSet<PathBuf>,
}

/// Decoded texts; none where there is no file.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub before: Option<String>,
    pub after: Option<String>,
}

impl CodeDraft {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.copies.is_empty() && self.discarded.is_empty()
    }

    /// The file that has its bytes, edits aside.
    fn stored<'a>(&'a self, path: &'a Path) -> Option<&'a Path> {
        let stored = self.copies.get(path).map_or(path, PathBuf::as_path);
        (!self.discarded.contains(path) && stored.is_file()).then_some(stored)
    }

    /// The file as it will be.
    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        match self.files.get(path) {
            Some(change) => Ok(change.after.clone()),
            None => self.stored(path).map(files::read_text).transpose(),
        }
    }

    pub fn digest(&self, path: &Path) -> Option<String> {
        match self.read(path) {
            Ok(text) => text.map(|text| digest::of_text(&text)),
            Err(_) => Some(digest::hex(files::read_bytes(self.stored(path)?).ok()?, 16)),
        }
    }

    /// Paths are ordered step by step, so those in one directory follow each other.
    fn drafted_in<'a>(&'a self, directory: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from = (Bound::Included(directory), Bound::Unbounded);
        let is_inside = move |path: &&PathBuf| path.starts_with(directory);
        let files = self.files.range::<Path, _>(from).map(|it| it.0).take_while(is_inside);
        files.chain(self.copies.range::<Path, _>(from).map(|it| it.0).take_while(is_inside))
    }

    pub fn has_files_in(&self, directory: &Path) -> bool {
        self.drafted_in(directory).next().is_some()
    }

    /// The names that a directory has or will have.
    pub fn list(&self, directory: &Path) -> Result<BTreeSet<String>> {
        let entries = match std::fs::read_dir(directory) {
            Err(_) if self.has_files_in(directory) => None,
            other => Some(other.with_context(|| format!("cannot read {}", directory.display()))?),
        };
        let drafted =
            self.drafted_in(directory).filter(|path| path.parent() == Some(directory)).cloned();
        let paths =
            entries.into_iter().flatten().flatten().map(|entry| entry.path()).chain(drafted);
        let stays = |path: &PathBuf| match self.files.get(path) {
            Some(change) => change.after.is_some(),
            None => !self.discarded.contains(path),
        };
        Ok(paths
            .filter(stays)
            .filter_map(|path| Some(path.file_name()?.to_str()?.into()))
            .collect())
    }

    pub fn set(&mut self, path: &Path, after: Option<String>) -> Result<()> {
        let before = match self.files.remove(path) {
            Some(change) => change.before,
            None => self.read(path)?,
        };
        if before != after {
            self.files.insert(path.to_owned(), FileChange { before, after });
        }
        Ok(())
    }

    /// Copies a file as it is stored. Edits to it that are only drafted are not copied.
    pub fn copy(&mut self, from: &Path, to: &Path) {
        if let Some(stored) = self.stored(from).map(Path::to_owned) {
            self.copies.insert(to.to_owned(), stored);
        }
    }

    pub fn discard(&mut self, path: &Path) {
        self.files.remove(path);
        if self.copies.remove(path).is_none() {
            self.discarded.insert(path.to_owned());
        }
    }

    /// Adds `STEM_1.tf`, or the first such name that is free for Terraform and OpenTofu.
    pub fn add(&mut self, directory: &Path, stem: &str, text: String) -> Result<PathBuf> {
        let names = self.list(directory)?;
        let is_free = |name: &String| {
            !names.contains(&format!("{name}.tf")) && !names.contains(&format!("{name}.tofu"))
        };
        let name = (1..).map(|number| format!("{stem}_{number}")).find(is_free).unwrap_or_default();
        let path = directory.join(name + ".tf");
        self.set(&path, Some(text))?;
        Ok(path)
    }

    pub fn changes(&self) -> impl Iterator<Item = (&PathBuf, &FileChange)> {
        self.files.iter()
    }

    /// The same changes, to files that are elsewhere.
    pub fn with_paths(&self, moved: impl Fn(&Path) -> PathBuf) -> Self {
        Self {
            files: self.files.iter().map(|(path, change)| (moved(path), change.clone())).collect(),
            copies: self.copies.iter().map(|(to, from)| (moved(to), moved(from))).collect(),
            discarded: self.discarded.iter().map(|path| moved(path)).collect(),
        }
    }

    /// What takes it back, once it is written.
    pub fn reversed(&self) -> Self {
        let reverse = |(path, change): (&PathBuf, &FileChange)| {
            (
                path.clone(),
                FileChange { before: change.after.clone(), after: change.before.clone() },
            )
        };
        let own = self.files.iter().filter(|(path, _)| !self.copies.contains_key(*path));
        let discarded = self.copies.keys().cloned().collect();
        Self { files: own.map(reverse).collect(), copies: BTreeMap::new(), discarded }
    }

    /// The files that have been drafted again since an earlier copy.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut files = self.files.clone();
        files.retain(|path, change| {
            earlier.files.get(path).is_none_or(|it| it.after != change.after)
        });
        Self { files, ..self.clone() }
    }

    /// A unified diff, with paths from `base`. A copied file shows how it differs from its original.
    pub fn diff(&self, base: &Path) -> String {
        let file_diff = |(path, FileChange { before, after }): (&PathBuf, &FileChange)| {
            let name = |side: &str, path: &Path, text: &Option<String>| match text {
                Some(_) => format!("{side}/{}", relative(path, base).display()),
                None => "/dev/null".to_owned(),
            };
            let (old, new) = (before.as_deref().unwrap_or(""), after.as_deref().unwrap_or(""));
            let old_name = name("a", self.copies.get(path).unwrap_or(path), before);
            let diff = similar::TextDiff::from_lines(old, new);
            diff.unified_diff().header(&old_name, &name("b", path, after)).to_string()
        };
        self.files.iter().map(file_diff).collect()
    }
}
