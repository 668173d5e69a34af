//! The files that a report may point at. A dry run's manifests are not among them.

use std::collections::{BTreeSet, HashMap};

use crate::model::finding::{Finding, Location};
use crate::model::report::Entry;

/// Paths lead from the working directory, with forward slashes, unless they say otherwise.
#[derive(Default)]
pub struct Places {
    /// The folder with the manifests; empty if that is the working directory.
    pub folder: Option<String>,
    /// Files, relative to the folder, that this run would have written or removed, and did not.
    pub unwritten: BTreeSet<String>,
    /// Whether `--check` asked for there to be none.
    pub is_checked: bool,
    /// By a source's name: the file that it was read from, or else the one that names it.
    pub sources: HashMap<String, String>,
}

impl Places {
    /// A file of the folder, if it is on disk as it was verified.
    pub fn file(&self, file: &str, line: usize) -> Option<Location> {
        let folder = self.folder.as_deref().filter(|_| !self.unwritten.contains(file))?;
        let file = if folder.is_empty() { file.to_owned() } else { format!("{folder}/{file}") };
        Some(Location { file, line })
    }

    /// The line of a finding's field, or else of its object.
    pub fn manifest(&self, entry: &Entry, finding: &Finding) -> Option<Location> {
        match &finding.location {
            Some(location) => self.file(&location.file, location.line),
            None => entry.objects.first().and_then(|object| self.file(&object.file, object.line)),
        }
    }

    /// The manifest and the `resource` block, as far as they are known.
    pub fn of(&self, entry: &Entry, finding: &Finding) -> Vec<Location> {
        self.manifest(entry, finding).into_iter().chain(entry.declared_at.clone()).collect()
    }

    /// The files that fail `--check`.
    pub fn outdated(&self) -> Vec<&str> {
        self.unwritten.iter().filter(|_| self.is_checked).map(String::as_str).collect()
    }
}
