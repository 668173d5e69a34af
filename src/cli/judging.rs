//! The flags that decide how resources are judged, shared by every command that verifies.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf2kcc_catalog::{Catalog, InstalledCrds};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::filter::{Filter, Selector};
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::{files, manifest};

use crate::settings_file::SettingsFile;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Selection and target")]
pub struct JudgingArgs {
    /// Only what matches: [source:|address:|module:|type:|kind:]PATTERN, with * and ? (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    pub include: Vec<Selector>,
    /// Leave out what matches, in the same form (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    pub exclude: Vec<Selector>,
    /// The Config Connector release to write and judge manifests for [default: the catalog's]
    #[arg(long, value_name = "X.Y.Z", value_parser = parse_version)]
    pub kcc_version: Option<semver::Version>,
    /// The CRDs that your cluster has: a file or a folder, such as from `kubectl get crds -o yaml`
    #[arg(long, value_name = "PATH")]
    pub crds: Option<PathBuf>,
    /// The settings file [default: tf2kcc.toml, here or in the output folder]
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
}

fn parse_version(text: &str) -> Result<semver::Version, String> {
    let text = text.trim_start_matches(['v', 'V']);
    text.parse()
        .or_else(|_| format!("{text}.0").parse())
        .map_err(|_| "it is no release number such as 1.155.1".to_owned())
}

impl JudgingArgs {
    pub fn config(&self, folder: Option<&Path>) -> Result<SettingsFile> {
        SettingsFile::find(self.settings.as_deref(), folder)
    }

    fn crds_path(&self, config: &SettingsFile) -> Option<PathBuf> {
        self.crds.clone().or_else(|| config.crds.as_ref().map(|path| config.path(path)))
    }

    /// All that is in the files with the user's CRDs, if they are given.
    pub fn crd_documents(&self, config: &SettingsFile) -> Result<Option<Vec<serde_json::Value>>> {
        self.crds_path(config).as_deref().map(read_documents).transpose()
    }

    /// Flags override the settings file.
    pub fn resolve(&self, config: &SettingsFile) -> Result<(Catalog, Settings)> {
        let installed = self.crds_path(config).as_deref().map(read_crds).transpose()?;
        let installed_version = installed.as_ref().and_then(|installed| installed.version.clone());
        let catalog = Catalog::load(installed);
        let stated_version =
            self.kcc_version.clone().or_else(|| config.kcc_version.clone()).or(installed_version);
        let pick = |flags: &Vec<Selector>, configured: &Vec<Selector>| {
            if flags.is_empty() { configured.clone() } else { flags.clone() }
        };
        let settings = Settings {
            filter: Filter {
                include: pick(&self.include, &config.include),
                exclude: pick(&self.exclude, &config.exclude),
            },
            namespaces: config.namespaces.clone(),
            references: config.references,
            iam: config.iam,
            naming: config.naming,
            name_prefix: config.name_prefix.clone(),
            layout: config.layout,
            units: config.units,
            overlays: config.overlays.clone(),
            annotations: config.annotations.clone(),
            acceptances: config.accept.clone(),
            require_observed: config.require_observed,
            secret_marks: config.secret_marks(),
            ..Settings::new(stated_version.unwrap_or_else(|| catalog.kcc_version()))
        };
        Ok((catalog.for_release(&settings.kcc_version), settings))
    }
}

fn read_documents(path: &Path) -> Result<Vec<serde_json::Value>> {
    use rayon::prelude::*;
    let entries = walkdir::WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    let is_input = |entry: &&walkdir::DirEntry| {
        entry.path().is_file()
            && (entry.depth() == 0 || tf2kcc_core::output::folder::is_manifest(entry.path()))
    };
    let read = |entry: &walkdir::DirEntry| {
        manifest::read::objects(&files::read_text(entry.path())?)
            .with_context(|| format!("cannot read {}", entry.path().display()))
    };
    let objects: Vec<_> = entries.par_iter().filter(is_input).map(read).collect::<Result<_>>()?;
    Ok(objects.into_iter().flatten().map(|object| object.json).collect())
}

fn read_crds(path: &Path) -> Result<InstalledCrds> {
    InstalledCrds::new(&read_documents(path)?).ok_or_else(|| {
        hinted(
            format!("{} holds no CRD of Config Connector", path.display()),
            "save them with `kubectl get crds -o yaml > crds.yaml`",
        )
    })
}
