//! The flags that name sources, and their loading.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::{files, state};
use tf2kcc_gcp::inventory;
use tf2kcc_terraform::backend;

use super::console::Console;
use super::meter::TerminalMeter;
use super::state_paths;
use crate::settings_file::SettingsFile;

/// The name of the source that `--resource` makes.
pub const NAMED_RESOURCES: &str = "live";

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Sources")]
pub struct SourceArgs {
    /// A state or its `show -json`, `-`, gs://BUCKET/OBJECT or PREFIX, a Terraform directory, a
    /// folder of states or roots, or a pattern with * and ** (repeatable)
    #[arg(long, value_name = "STATE", num_args = 1..)]
    pub state: Vec<String>,
    /// A resource in GCP, by its full name, such as //storage.googleapis.com/logs (repeatable)
    #[arg(long, value_name = "//HOST/PATH")]
    pub resource: Vec<String>,
    /// All that is in projects/ID, folders/NUMBER or organizations/NUMBER (repeatable)
    #[arg(long)]
    pub scope: Vec<String>,
    /// An export of Cloud Asset Inventory, read without a network (repeatable)
    #[arg(long, value_name = "FILE")]
    pub assets: Vec<PathBuf>,
    /// Read each resource of the states from GCP, take its values from there, and report drift
    #[arg(long)]
    pub refresh: bool,
    /// The program that pulls a directory's state [default: the one that its files call for]
    #[arg(id = "state_tool", long = "tool", value_name = "PROGRAM", env = "TF2KCC_TOOL")]
    pub tool: Option<PathBuf>,
    #[command(flatten)]
    pub gcp: GcpArgs,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reading GCP")]
pub struct GcpArgs {
    /// Send what would go to https://HOST/PATH to URL/HOST/PATH
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    pub endpoint: Option<reqwest::Url>,
    /// How many requests run at once [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub concurrency: Option<u16>,
    /// How long a silent connection is waited for [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..))]
    pub gcp_timeout: Option<u16>,
    /// Read as this service account
    #[arg(long, value_name = "EMAIL", env = "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")]
    pub impersonate_service_account: Option<String>,
    /// The project whose quota and enabled APIs the reads use
    #[arg(long, value_name = "ID", env = "GOOGLE_CLOUD_QUOTA_PROJECT")]
    pub quota_project: Option<String>,
}

impl GcpArgs {
    /// It looks up no credentials before its first request.
    pub fn client(&self) -> Result<tf2kcc_gcp::Client> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        tf2kcc_gcp::Client::new(tf2kcc_gcp::Options {
            endpoint: self.endpoint.clone(),
            concurrency: self.concurrency.unwrap_or(32).into(),
            timeout: std::time::Duration::from_secs(self.gcp_timeout.unwrap_or(30).into()),
            service_account: given(&self.impersonate_service_account),
            quota_project: given(&self.quota_project),
        })
    }
}

fn endpoint(text: &str) -> Result<reqwest::Url, &'static str> {
    let url = reqwest::Url::parse(text).ok();
    url.filter(|url| ["http", "https"].contains(&url.scheme()) && url.query().is_none())
        .ok_or("give a URL such as http://127.0.0.1:8080")
}

/// The sources of a run. A file has the name that it was given by, and its path.
struct Wanted<'a> {
    states: Vec<(String, PathBuf)>,
    assets: Vec<(String, PathBuf)>,
    resources: BTreeSet<&'a String>,
    scopes: BTreeSet<&'a String>,
    refresh: bool,
}

impl SourceArgs {
    pub fn names_a_source(&self) -> bool {
        [&self.state, &self.resource, &self.scope].iter().any(|given| !given.is_empty())
            || !self.assets.is_empty()
    }

    /// Flags replace the sources of the settings file. Each `location` is relative to `folder`.
    pub fn load(
        &self,
        config: &SettingsFile,
        folder: Option<&Path>,
        catalog: &Catalog,
        console: Console,
    ) -> Result<Vec<Source>> {
        let wanted = self.wanted(config)?;
        wanted.check()?;
        let read = |(name, path): &(String, PathBuf)| {
            Ok((name.clone(), inventory::parse(name, &files::read_bytes(path)?)?))
        };
        let exports = wanted.assets.iter().map(read).collect::<Result<Vec<_>>>()?;
        let client = wanted.is_online().then(|| self.gcp.client()).transpose()?;
        let reads = async {
            let mut sources = self.states(&wanted, folder, client.as_ref()).await?;
            if let Some(client) = &client {
                let meter = TerminalMeter::new("Reading GCP", console);
                let reader = tf2kcc_gcp::Reader::new(catalog, client, &meter);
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
            true => (Path::new(""), &self.state, &self.assets, &self.resource, &self.scope),
            false => {
                (&*config.base, &config.states, &config.assets, &config.resources, &config.scopes)
            }
        };
        let states = state_paths::expand(base, states)?;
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
