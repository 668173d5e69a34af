//! The settings, the output folder and the sources, found in one way for every command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf2kcc_cluster::cluster::Cluster;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::filter::Filter;
use tf2kcc_core::model::ledger::{self, Ledger};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tokio::runtime::Runtime;

use crate::settings_file::SettingsFile;
use crate::sources::SourceOptions;
use crate::{Audience, TerraformDir};

/// What flags say. Each overrides the settings file.
#[derive(Clone, Default)]
pub struct ProjectOptions {
    pub settings_file: Option<PathBuf>,
    pub folder: Option<PathBuf>,
    pub sources: SourceOptions,
    pub terraform_dirs: Vec<TerraformDir>,
    pub filter: Filter,
    pub kcc_version: Option<semver::Version>,
    pub crds: Option<PathBuf>,
}

pub struct Project<'a> {
    pub config: SettingsFile,
    /// None for a dry run of `migrate`.
    pub out: Option<PathBuf>,
    pub(crate) options: ProjectOptions,
    pub(crate) audience: &'a dyn Audience,
}

impl<'a> Project<'a> {
    pub fn open(options: ProjectOptions, audience: &'a dyn Audience) -> Result<Self> {
        let config =
            SettingsFile::find(options.settings_file.as_deref(), options.folder.as_deref())?;
        let out = options.folder.clone().or_else(|| Some(config.path(config.out.as_ref()?)));
        Ok(Self { config, out, options, audience })
    }

    /// For a command that needs no setting but the folder, and must work while the file has a conflict.
    pub fn open_folder(options: ProjectOptions, audience: &'a dyn Audience) -> Result<Self> {
        match options.folder.clone() {
            None => Self::open(options, audience),
            out => Ok(Self { config: SettingsFile::default(), out, options, audience }),
        }
    }

    /// The output folder.
    pub fn root(&self) -> Result<&Path> {
        self.out.as_deref().ok_or_else(|| {
            hinted(
                "no output folder is named",
                "give it as DIR, or run this where a tf2kcc.toml has `out`; `tf2kcc init` writes one",
            )
        })
    }

    /// The output folder, which `migrate` must have written.
    pub(crate) fn migrated_root(&self) -> Result<&Path> {
        let root = self.root()?;
        if root.join(ledger::FILE_NAME).exists() {
            return Ok(root);
        }
        Folder::read(root)?;
        Err(hinted(
            format!("{} has no {}", root.display(), ledger::FILE_NAME),
            "run `tf2kcc migrate` first, or give the folder that its --out wrote",
        ))
    }

    /// As it is on the disk now.
    pub(crate) fn ledger(&self) -> Result<Ledger> {
        Ledger::load(self.migrated_root()?)
    }

    pub(crate) fn lock(&self) -> Result<FolderLock> {
        self.ledger()?;
        FolderLock::acquire(self.root()?)
    }
}

#[derive(Clone, Default)]
pub struct ClusterChoice {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl ClusterChoice {
    pub(crate) fn is_named(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub(crate) async fn connect(&self) -> Result<Cluster> {
        Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }
}

pub fn runtime() -> Result<Runtime> {
    Runtime::new().context("cannot start the threads for network requests")
}
