//! How a release is to go.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tf2kcc_core::model::settings::SecretMarks;

/// What a rollback needs to work as the release did.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReleaseSettings {
    pub directory: PathBuf,
    pub program: Option<PathBuf>,
    pub own_modules: Vec<PathBuf>,
    pub shared_code: bool,
    #[serde(default)]
    pub no_copy: bool,
    #[serde(default)]
    pub variable_files: Vec<PathBuf>,
    /// From the settings file, as it is now.
    #[serde(skip)]
    pub secret_marks: SecretMarks,
    /// Root modules that the user says one state alone runs.
    #[serde(skip)]
    pub own_roots: Vec<PathBuf>,
    /// Whether to draft as if the directory were this state's copy already. Never for a write.
    #[serde(skip)]
    pub assumes_root_copy: bool,
}

impl ReleaseSettings {
    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let others = self.own_modules.iter_mut().chain(&mut self.variable_files);
        others.chain([&mut self.directory])
    }
}
