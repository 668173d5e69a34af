//! Part of check 5: what the controller would clear, and the state's provider does not know.

use std::collections::BTreeSet;

use super::codes;
use crate::model::finding::{Finding, Severity};

#[derive(Default)]
pub struct Unseen {
    /// Fields of the manifest, or attributes that have none.
    names: BTreeSet<String>,
    is_likely: bool,
    has_unknown: bool,
}

impl Unseen {
    pub fn add(&mut self, path: &str, is_likely: bool) {
        let without_indexes = path.split('[').map(|part| part.rsplit(']').next().unwrap_or(part));
        self.names.insert(without_indexes.collect());
        self.is_likely |= is_likely;
    }

    /// For a kind that is written whole: the API may have settings that no provider knows yet.
    pub fn add_unknown(&mut self) {
        self.has_unknown = true;
    }

    /// One finding names them all.
    pub fn finding(self) -> Option<Finding> {
        if self.names.is_empty() && !self.has_unknown {
            return None;
        }
        let (severity, effect) = if self.is_likely {
            (Severity::Review, "GCP most likely has a value there, and adoption would clear it")
        } else {
            (Severity::Note, "Adoption would clear a value that was set there outside Terraform")
        };
        let unknown = self.has_unknown.then(|| "settings that are newer than its provider".into());
        let names = Vec::from_iter(self.names.into_iter().chain(unknown)).join(", ");
        let message = format!("The state cannot show {names}. {effect}.");
        Some(Finding { severity, ..Finding::new(codes::NEEDS_REFRESH, message) })
    }
}
