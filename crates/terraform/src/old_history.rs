//! `DIR/.tf2kcc/release/history.json`, in which earlier versions kept every release outside Git.
//!
//! A release of it counts only where the checked-out code shows it. It then moves to `releases/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;

use crate::draft::CodeDraft;
use crate::record_file::Versioned;
use crate::wave::Releases;

/// Version 1 lacks only members that have defaults.
const LAST_VERSION: u32 = 2;

#[derive(Clone, Default, Deserialize)]
pub struct OldHistory {
    pub sources: BTreeMap<String, Releases>,
    /// What a killed run has left unwritten.
    pub pending: CodeDraft,
    #[serde(skip)]
    pub path: PathBuf,
    /// Keeps what has not moved exactly as it was stored.
    #[serde(skip)]
    stored: Value,
}

impl OldHistory {
    pub fn load(scratch: &Path) -> Result<Self> {
        let path = scratch.join("history.json");
        if !path.exists() {
            return Ok(Self::default());
        }
        // The text of serde's error may quote a secret.
        let damaged = |_| {
            hinted(
                format!("{} is damaged", path.display()),
                "delete it; a rollback of its releases then needs the configuration restored from Git",
            )
        };
        let stored: Value = serde_json::from_str(&files::read_text(&path)?).map_err(damaged)?;
        match Versioned::deserialize(&stored).map_err(damaged)?.version {
            1..=LAST_VERSION => {
                let history = Self::deserialize(&stored).map_err(damaged)?;
                Ok(Self { path, stored, ..history })
            }
            version => Err(hinted(
                format!(
                    "{} has format version {version}, which tf2kcc does not know",
                    path.display()
                ),
                "upgrade tf2kcc",
            )),
        }
    }

    /// Keeps the releases of a state at these positions, and no others.
    pub fn keep_only(&mut self, source: &str, positions: &[usize]) {
        let waves =
            self.stored.get_mut("sources").and_then(|it| it.get_mut(source)?.get_mut("waves"));
        if let Some(Value::Array(waves)) = waves {
            *waves = positions.iter().filter_map(|at| waves.get(*at).cloned()).collect();
        }
    }

    /// Once its pending change is written. The file goes with the last of its releases.
    pub fn save(&self) -> Result<()> {
        let Some(sources) = self.stored["sources"].as_object() else { return Ok(()) };
        if sources.values().all(|it| it["waves"].as_array().is_none_or(Vec::is_empty)) {
            return if self.path.exists() { files::remove(&self.path) } else { Ok(()) };
        }
        let mut stored = self.stored.clone();
        stored["pending"] = serde_json::to_value(CodeDraft::default())?;
        files::write_private(&self.path, serde_json::to_vec(&stored)?)
    }
}
