//! The arguments by which each command after `migrate` finds the project.

use std::path::PathBuf;

use tf2kcc_workflow::ProjectOptions;
use tf2kcc_workflow::sources::paths::names_a_state;

#[derive(clap::Args)]
pub struct FolderArgs {
    /// The output folder of `migrate` [default: `out` in tf2kcc.toml]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The settings file [default: tf2kcc.toml, here or in DIR]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl FolderArgs {
    pub fn options(&self) -> ProjectOptions {
        self.with(ProjectOptions::default())
    }

    pub fn with(&self, mut options: ProjectOptions) -> ProjectOptions {
        // In `verify --state A DIR`, the list of states has taken in the folder.
        let states = &mut options.sources.states;
        let folder = self.folder.clone().or_else(|| {
            let position = (1..states.len()).rfind(|at| !names_a_state(&states[*at]))?;
            Some(states.remove(position).into())
        });
        ProjectOptions { folder, settings_file: self.settings.clone(), ..options }
    }
}
