//! What resources are judged by: the catalog for the target release, and the settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tf2kcc_catalog::{Catalog, InstalledCrds};
use tf2kcc_core::engine::Job;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::filter::{Filter, Selector};
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::{files, manifest};

use crate::Project;

pub struct Criteria {
    pub catalog: Catalog,
    pub settings: Settings,
}

impl Criteria {
    pub fn job<'a>(&'a self, folder: &'a Folder) -> Job<'a> {
        Job { catalog: &self.catalog, settings: &self.settings, folder }
    }
}

impl Project<'_> {
    fn crds_path(&self) -> Option<PathBuf> {
        self.options.crds.clone().or_else(|| Some(self.config.path(self.config.crds.as_ref()?)))
    }

    /// All that is in the files with the user's CRDs, if they are given.
    pub(crate) fn crd_documents(&self) -> Result<Option<Vec<serde_json::Value>>> {
        self.crds_path().as_deref().map(read_documents).transpose()
    }

    pub(crate) fn stated_version(&self) -> Option<&semver::Version> {
        self.options.kcc_version.as_ref().or(self.config.kcc_version.as_ref())
    }

    pub(crate) fn criteria(&self) -> Result<Criteria> {
        let config = &self.config;
        let installed = self.crds_path().as_deref().map(read_crds).transpose()?;
        let installed_version = installed.as_ref().and_then(|installed| installed.version.clone());
        let catalog = Catalog::load(installed);
        let stated_version = self.stated_version().cloned().or(installed_version);
        let pick = |flags: &Vec<Selector>, configured: &Vec<Selector>| {
            if flags.is_empty() { configured.clone() } else { flags.clone() }
        };
        let settings = Settings {
            filter: Filter {
                include: pick(&self.options.filter.include, &config.include),
                exclude: pick(&self.options.filter.exclude, &config.exclude),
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
        Ok(Criteria { catalog: catalog.for_release(&settings.kcc_version), settings })
    }

    /// Warns of a release whose differences the catalog does not know.
    pub(crate) fn criteria_with_warning(&self) -> Result<Criteria> {
        let criteria = self.criteria()?;
        let warning = criteria.catalog.warning_for(&criteria.settings.kcc_version);
        warning.inspect(|warning| self.audience.warn(warning));
        Ok(criteria)
    }
}

fn read_documents(path: &Path) -> Result<Vec<serde_json::Value>> {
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
