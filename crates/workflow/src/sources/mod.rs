//! Finds a run's sources, and reads them.

mod absent;
pub mod paths;
mod recorded;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::{files, state};
use tf2kcc_gcp::inventory;
use tf2kcc_terraform::backend;

use crate::settings_file::SettingsFile;
use crate::{Audience, Project};

/// The name of the source that `--resource` makes.
const NAMED_RESOURCES: &str = "live";

#[derive(Clone, Default)]
pub struct SourceOptions {
    pub states: Vec<String>,
    pub resources: Vec<String>,
    pub scopes: Vec<String>,
    pub assets: Vec<PathBuf>,
    pub refresh: bool,
    /// Terraform, OpenTofu or Terragrunt.
    pub tool: Option<PathBuf>,
    pub gcp: tf2kcc_gcp::Options,
}

impl Project<'_> {
    pub(crate) fn load(&self, wanted: &SourceOptions, catalog: &Catalog) -> Result<Vec<Source>> {
        wanted.load(&self.config, self.out.as_deref(), catalog, self.audience)
    }
}

/// The sources of a run. A file has the name that it was given by, and its path.
struct Wanted<'a> {
    states: Vec<(String, PathBuf)>,
    assets: Vec<(String, PathBuf)>,
    resources: BTreeSet<&'a String>,
    scopes: BTreeSet<&'a String>,
    refresh: bool,
}

impl SourceOptions {
    pub fn names_a_source(&self) -> bool {
        [&self.states, &self.resources, &self.scopes].iter().any(|given| !given.is_empty())
            || !self.assets.is_empty()
    }

    /// It looks up no credentials before its first request.
    pub(crate) fn client(&self) -> Result<tf2kcc_gcp::Client> {
        tf2kcc_gcp::Client::new(self.gcp.clone())
    }

    /// Flags replace the sources of the settings file. Each `location` is relative to `folder`.
    pub(crate) fn load(
        &self,
        config: &SettingsFile,
        folder: Option<&Path>,
        catalog: &Catalog,
        audience: &dyn Audience,
    ) -> Result<Vec<Source>> {
        let wanted = self.wanted(config)?;
        wanted.check()?;
        let read = |(name, path): &(String, PathBuf)| {
            Ok((name.clone(), inventory::parse(name, &files::read_bytes(path)?)?))
        };
        let exports = wanted.assets.iter().map(read).collect::<Result<Vec<_>>>()?;
        let client = wanted.is_online().then(|| self.client()).transpose()?;
        let reads = async {
            let mut sources = self.states(&wanted, folder, client.as_ref()).await?;
            if let Some(client) = &client {
                let meter = audience.meter("Reading GCP");
                let reader = tf2kcc_gcp::Reader::new(catalog, client, &*meter);
                wanted.read_live(&reader, &mut sources).await?;
            }
            anyhow::Ok(sources)
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut sources = runtime.block_on(reads)?;
        for mut source in inventory::sources(catalog, &exports) {
            tf2kcc_gcp::skip_repeated(catalog, &sources, &mut source);
            sources.push(source);
        }
        Ok(sources)
    }

    fn wanted<'a>(&'a self, config: &'a SettingsFile) -> Result<Wanted<'a>> {
        let (base, states, assets, resources, scopes) = match self.names_a_source() {
            true => (Path::new(""), &self.states, &self.assets, &self.resources, &self.scopes),
            false => {
                (&*config.base, &config.states, &config.assets, &config.resources, &config.scopes)
            }
        };
        let states = paths::expand(base, states)?;
        Ok(Wanted {
            states: states.into_iter().map(|state| (state.clone(), base.join(state))).collect(),
            assets: assets.iter().map(|it| (it.display().to_string(), base.join(it))).collect(),
            resources: resources.iter().collect(),
            scopes: scopes.iter().collect(),
            refresh: self.refresh || config.refresh,
        })
    }

    async fn states(
        &self,
        wanted: &Wanted<'_>,
        folder: Option<&Path>,
        client: Option<&tf2kcc_gcp::Client>,
    ) -> Result<Vec<Source>> {
        let located = |(path, source): (PathBuf, Source)| {
            let location = files::relative_to(&path, folder.unwrap_or(Path::new(".")));
            Source {
                location: Some(if location.is_empty() { ".".into() } else { location }),
                ..source
            }
        };
        let mut sources = Vec::new();
        for (name, path) in &wanted.states {
            if let Some(client) = client.filter(|_| name.starts_with("gs://")) {
                sources.extend(tf2kcc_gcp::storage::read_states(client, name).await?);
            } else if name == "-" {
                sources.push(state::parse("standard input", &files::read_bytes(name.as_ref())?)?);
            } else if path.is_dir() {
                let name = name.strip_suffix('/').unwrap_or(name);
                let units = backend::from_directory(name, path, self.tool.as_deref())?;
                sources.extend(units.into_iter().map(located));
            } else {
                let source = state::parse(name, &files::read_bytes(path)?)?;
                sources.push(located((path.clone(), source)));
            }
        }
        let mut seen = BTreeSet::new();
        sources.retain(|source| source.location.clone().is_none_or(|it| seen.insert(it)));
        Ok(sources)
    }
}

impl Wanted<'_> {
    fn check(&self) -> Result<()> {
        if self.states.is_empty()
            && self.assets.is_empty()
            && self.resources.is_empty()
            && self.scopes.is_empty()
        {
            return Err(hinted(
                "no source is given",
                "name one with --state, --resource, --scope or --assets, or list `states` in tf2kcc.toml",
            ));
        }
        self.resources.iter().try_for_each(|name| tf2kcc_gcp::check_name(name))?;
        self.scopes.iter().try_for_each(|scope| tf2kcc_gcp::check_scope(scope))
    }

    fn is_online(&self) -> bool {
        let is_fetched = |(name, _): &(String, _)| self.refresh || name.starts_with("gs://");
        self.states.iter().any(is_fetched) || !self.resources.is_empty() || !self.scopes.is_empty()
    }

    async fn read_live(
        &self,
        reader: &tf2kcc_gcp::Reader<'_>,
        sources: &mut Vec<Source>,
    ) -> Result<()> {
        if self.refresh {
            reader.refresh(sources).await?;
        }
        if !self.resources.is_empty() {
            let reads = self.resources.iter().map(async |name| Ok(reader.named(name).await?.0));
            let resources = reader.all(reads).await?;
            sources.push(Source { name: NAMED_RESOURCES.into(), resources, ..Source::default() });
        }
        for scope in &self.scopes {
            let mut source = reader.scope(scope).await?;
            tf2kcc_gcp::skip_repeated(reader.catalog, sources, &mut source);
            sources.push(source);
        }
        Ok(())
    }
}
