//! The steps of a handover in their order, up to the first that changes anything.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::claims::Identifier;
use tf2kcc_cluster::cluster::Cluster;
use tf2kcc_cluster::installation::Installation;
use tf2kcc_cluster::preflight::{self, Survey};
use tf2kcc_cluster::selection::{self, WaveSelection};
use tf2kcc_cluster::wave::Wave;
use tf2kcc_cluster::{adoption, phases};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tokio::runtime::Runtime;

use super::evidence::{self, Evidence};
use super::{HandoverFlags, summary};
use crate::cli::Status;
use crate::cli::cluster::{confirm, runtime};
use crate::cli::console::Console;
use crate::cli::judging::JudgingArgs;
use crate::cli::sources::SourceArgs;
use crate::settings_file::SettingsFile;

/// What a command has at hand when a handover starts.
pub struct HandoverContext<'a> {
    pub root: &'a Path,
    pub lock: &'a FolderLock,
    pub source_args: &'a SourceArgs,
    pub judging: &'a JudgingArgs,
    pub config: &'a SettingsFile,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub console: Console,
}

pub struct Handover<'a> {
    pub context: &'a HandoverContext<'a>,
    pub flags: &'a HandoverFlags,
    /// For objects that state none.
    pub namespace: Option<&'a str>,
    pub dry_run: bool,
}

/// The cluster, and what was found in it.
pub struct Destination {
    pub runtime: Runtime,
    pub cluster: Cluster,
    pub installation: Installation,
    pub survey: Survey,
}

impl Handover<'_> {
    /// Without `sources`, it loads them. Gives none if it stopped before the first object.
    pub fn run(&self, sources: Option<Vec<Source>>) -> Result<Option<Status>> {
        let folder = Folder::read(self.context.root)?;
        let runtime = runtime()?;
        let cluster = runtime.block_on(self.flags.cluster.connect())?;
        let namespace = self.namespace.unwrap_or(cluster.default_namespace());
        let identifier = Identifier::new(self.context.catalog, &folder.ledger, namespace);
        let WaveSelection { mut wave, unknown } = selection::select(
            &folder,
            &self.context.settings.filter,
            namespace,
            self.context.catalog,
            &identifier,
        );
        summary::unknown_objects(&unknown, self.context.console);
        if wave.members.is_empty() {
            selection::confirm_any_adopted(&folder.ledger, &self.context.settings.filter)?;
            self.context
                .console
                .message("Nothing to hand over: all that is selected in manifests/ is adopted.");
            return Ok(Some(Status::Fine));
        }
        let records = wave.members.iter().map(|member| &folder.ledger.resources[&member.resource]);
        phases::confirm_cluster(records, &cluster.server)?;
        let installation = runtime.block_on(Installation::read(&cluster, &wave))?;
        let versions = self.versions(&installation, &cluster.server)?;

        let sources = match sources {
            Some(sources) => sources,
            None => evidence::load_sources(self.context, &wave, &folder.ledger)?,
        };
        // GCP is read first, so that an object which the survey misses came after the reading.
        let evidence = if self.flags.without_gcp {
            Evidence::of_sources_alone(sources)
        } else {
            Evidence::from_gcp(self.context, sources, &mut wave, &folder.ledger, &runtime)?
        };
        let survey = runtime.block_on(Survey::take(
            &cluster,
            &installation,
            &wave,
            &identifier,
            self.verbs(),
        ))?;
        evidence.verify(self.context, &mut wave, &folder, &versions);
        let target = Destination { runtime, cluster, installation, survey };
        let passed = self.preflight(&mut wave, &target);
        summary::held_back(&wave, &folder.ledger, self.context.console);
        if !passed && !self.flags.keep_going {
            self.context.console.message(
                "Nothing has been changed. With --keep-going, the other objects would go ahead.",
            );
            return Ok(None);
        }
        summary::plan(&wave, &folder.ledger, self.context.console)?;
        if self.dry_run {
            self.context.console.message("The API server accepts these. Nothing has been changed.");
            return Ok(wave.held_back().next().is_none().then_some(Status::Fine));
        }
        if !self.has_consent(&wave, &target.cluster)? {
            self.context.console.message("Nothing has been changed.");
            return Ok(None);
        }
        self.adopt(&wave, &target, &evidence, folder.ledger).map(Some)
    }

    fn verbs(&self) -> &'static [&'static str] {
        if self.sends_manifests() { &["get", "list", "create", "patch"] } else { &["get", "list"] }
    }

    fn sends_manifests(&self) -> bool {
        self.dry_run || !self.flags.no_apply
    }

    /// The release of Config Connector in each namespace.
    fn versions(
        &self,
        installation: &Installation,
        server: &str,
    ) -> Result<HashMap<String, Version>> {
        let HandoverContext { judging, config, .. } = self.context;
        let stated = judging.kcc_version.as_ref().or(config.kcc_version.as_ref());
        let mut versions = HashMap::new();
        for namespace in installation.namespaces.keys() {
            let version = installation.version_in(namespace).or(stated.cloned()).ok_or_else(|| {
                hinted(
                    format!("cannot tell which release of Config Connector runs in {server}"),
                    "check that it is installed there, then give its release with --kcc-version",
                )
            })?;
            self.context.console.message(format_args!(
                "Config Connector {version} serves {namespace} in {server}."
            ));
            versions.insert(namespace.clone(), version);
        }
        let known = self.context.catalog.kcc_version();
        if versions
            .values()
            .any(|version| (version.major, version.minor) > (known.major, known.minor))
        {
            self.context.console.warning(format_args!("tf2kcc knows Config Connector up to {known}. A later release may treat a kind differently."));
        }
        Ok(versions)
    }

    /// Holds back what the cluster cannot take, and says whether it can take all.
    fn preflight(&self, wave: &mut Wave, target: &Destination) -> bool {
        let Destination { runtime, cluster, installation, survey } = target;
        let verified = wave.going().len();
        let judgement = preflight::judge(wave, installation, survey, self.flags.settings().applier);
        summary::warnings(&judgement.warnings, self.context.console);
        wave.hold_back(judgement.problems);
        if self.sends_manifests() {
            let refusals =
                adoption::dry_run(cluster, installation, wave, &self.flags.field_manager);
            wave.hold_back(runtime.block_on(refusals));
        }
        wave.going().len() == verified
    }

    fn has_consent(&self, wave: &Wave, cluster: &Cluster) -> Result<bool> {
        let count = wave.going().len();
        Ok(self.flags.yes
            || self.flags.no_apply
            || count == 0
            || confirm(&format!("Apply {count} object(s) to {}?", cluster.server))?)
    }
}
