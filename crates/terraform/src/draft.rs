//! Changes to files that are decided but not yet written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::config::relative;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CodeDraft {
    files: BTreeMap<PathBuf, FileChange>,
}

/// Decoded texts; none where there is no file.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub before: Option<String>,
    pub after: Option<String>,
}

impl CodeDraft {
    /// The file as it will be.
    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        match self.files.get(path) {
            Some(change) => Ok(change.after.clone()),
            None if path.is_file() => tf2kcc_core::files::read_text(path).map(Some),
            None => Ok(None),
        }
    }

    /// The names that a directory has or will have.
    pub fn list(&self, directory: &Path) -> Result<BTreeSet<String>> {
        let entries = std::fs::read_dir(directory)
            .with_context(|| format!("cannot read {}", directory.display()))?;
        let drafted = self.files.keys().filter(|path| path.parent() == Some(directory)).cloned();
        let paths = entries.flatten().map(|entry| entry.path()).chain(drafted);
        let stays = |path: &PathBuf| self.files.get(path).is_none_or(|it| it.after.is_some());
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

    /// Adds `STEM_1.tf`, or the first such name that is free for Terraform and OpenTofu.
    pub fn add(&mut self, directory: &Path, stem: &str, text: String) -> Result<()> {
        let names = self.list(directory)?;
        let is_free = |name: &String| {
            !names.contains(&format!("{name}.tf")) && !names.contains(&format!("{name}.tofu"))
        };
        let name = (1..).map(|number| format!("{stem}_{number}")).find(is_free).unwrap_or_default();
        self.set(&directory.join(name + ".tf"), Some(text))
    }

    pub fn changes(&self) -> impl Iterator<Item = (&PathBuf, &FileChange)> {
        self.files.iter()
    }

    /// The files that have been drafted again since an earlier copy.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut files = self.files.clone();
        files.retain(|path, change| {
            earlier.files.get(path).is_none_or(|it| it.after != change.after)
        });
        Self { files }
    }

    /// A unified diff, with paths from `base`.
    pub fn diff(&self, base: &Path) -> String {
        let file_diff = |(path, FileChange { before, after }): (&PathBuf, &FileChange)| {
            let name = |side: &str, text: &Option<String>| match text {
                Some(_) => format!("{side}/{}", relative(path, base).display()),
                None => "/dev/null".to_owned(),
            };
            let (old, new) = (before.as_deref().unwrap_or(""), after.as_deref().unwrap_or(""));
            let diff = similar::TextDiff::from_lines(old, new);
            diff.unified_diff().header(&name("a", before), &name("b", after)).to_string()
        };
        self.files.iter().map(file_diff).collect()
    }
}
