//! The steps of a handover in their order, up to the first that changes anything.

mod adopt;
mod grounds;
mod operator;
mod rehearsed;
mod withholding;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;

use crate::adoption::{self, AdoptionOptions};
use crate::claims::Identifier;
use crate::cluster::Cluster;
use crate::installation::Installation;
use crate::phases;
use crate::preflight::{self, Applier, Survey};
use crate::selection::{self, WaveSelection};
use crate::wave::Wave;
use grounds::Grounds;
pub use operator::{Ending, HandoverEvent, Operator};
pub use rehearsed::RehearsalPolicy;

pub struct Handover<'a> {
    pub root: &'a Path,
    pub lock: &'a FolderLock,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub options: AdoptionOptions,
    pub rehearsals: RehearsalPolicy,
    /// For objects that state none.
    pub namespace: Option<&'a str>,
    /// For a cluster that does not tell its release of Config Connector.
    pub stated_version: Option<&'a Version>,
    pub dry_run: bool,
}

/// The cluster, and what was found in it.
struct Destination<'a> {
    cluster: &'a Cluster,
    installation: Installation,
    survey: Survey,
}

impl Handover<'_> {
    /// It is not `async` itself, since reading the sources takes a runtime of its own.
    pub fn run(
        &self,
        runtime: &tokio::runtime::Runtime,
        cluster: &Cluster,
        operator: &mut dyn Operator,
    ) -> Result<Ending> {
        let stored = Folder::read(self.root)?;
        let gcp = operator.gcp()?;
        let with_withheld = self.with_withheld(&stored, gcp.is_some())?;
        let folder = with_withheld.as_ref().unwrap_or(&stored);
        let ledger = &folder.ledger;
        let namespace =
            self.namespace.or(selection::built_namespace(folder, &self.settings.filter));
        let namespace = namespace.unwrap_or(cluster.default_namespace());
        let identifier = Identifier::new(self.catalog, ledger, namespace);
        let WaveSelection { mut wave, unknown } =
            selection::select(folder, &self.settings.filter, namespace, self.catalog, &identifier);
        self.confirm_safe(folder, &wave)?;
        operator.hear(HandoverEvent::UnknownObjects(&unknown), ledger)?;
        if wave.members.is_empty() {
            selection::confirm_any_adopted(ledger, &self.settings.filter)?;
            return Ok(Ending::NothingToDo);
        }
        let records = wave.members.iter().map(|member| &ledger.resources[&member.resource]);
        phases::confirm_cluster(records, &cluster.server)?;
        let installation = runtime.block_on(Installation::read(cluster, &wave))?;
        let versions = self.versions(&installation, &cluster.server, ledger, operator)?;
        wave.hold_back(self.rehearsals.problems(&wave, ledger, &versions));

        // GCP is read first, so that an object which the survey misses came after the reading.
        let sources = operator.sources(&wave, ledger)?;
        let grounds = match gcp {
            None => Grounds::of_sources_alone(sources),
            Some(client) => runtime.block_on(Grounds::from_gcp(
                self.catalog,
                client,
                sources,
                &mut wave,
                ledger,
            ))?,
        };
        let survey = Survey::take(cluster, &installation, &wave, &identifier, self.verbs());
        let survey = runtime.block_on(survey)?;
        let candidates = Vec::from_iter(wave.going().into_iter().map(|(position, _)| position));
        grounds.verify(self.catalog, self.settings, &mut wave, folder, &versions);
        let unverified = candidates.into_iter().filter(|it| !wave.is_going(*it)).collect();
        let destination = Destination { cluster, installation, survey };
        let passed = runtime.block_on(self.preflight(&mut wave, &destination, ledger, operator))?;
        // What is held back stays in the code, where it can be in the way of another's release.
        while let problems @ [_, ..] = &operator.unreleasable(&wave, ledger)[..] {
            wave.hold_back(problems.to_vec());
        }
        operator.hear(HandoverEvent::Checked(&wave), ledger)?;
        if !passed && !self.options.keep_going {
            return Ok(Ending::Refused);
        }
        operator.hear(HandoverEvent::Planned(&wave), ledger)?;
        if self.dry_run {
            return Ok(Ending::DryRun { is_whole: wave.held_back().next().is_none() });
        }
        let count = wave.going().len();
        if self.applies() && count > 0 && !operator.consents(count, &cluster.server)? {
            return Ok(Ending::Declined);
        }
        let moved = self.withhold(&stored, (&wave, &unverified), &destination.survey, operator)?;
        let folder = moved.as_ref().unwrap_or(&stored);
        runtime.block_on(self.adopt(&wave, &destination, &grounds, folder, operator))
    }

    fn applies(&self) -> bool {
        self.options.applier == Applier::Tf2kcc
    }

    fn sends_manifests(&self) -> bool {
        self.dry_run || self.applies()
    }

    fn verbs(&self) -> &'static [&'static str] {
        if self.sends_manifests() { &["get", "list", "create", "patch"] } else { &["get", "list"] }
    }

    /// The release of Config Connector in each namespace.
    fn versions(
        &self,
        installation: &Installation,
        server: &str,
        ledger: &Ledger,
        operator: &mut dyn Operator,
    ) -> Result<HashMap<String, Version>> {
        let mut versions = HashMap::new();
        for namespace in installation.namespaces.keys() {
            let version = installation.version_in(namespace).or(self.stated_version.cloned());
            let version = version.ok_or_else(|| {
                hinted(
                    format!("cannot tell which release of Config Connector runs in {server}"),
                    "check that it is installed there, then give its release with --kcc-version",
                )
            })?;
            operator
                .hear(HandoverEvent::Serves { version: &version, namespace, server }, ledger)?;
            versions.insert(namespace.clone(), version);
        }
        let releases = BTreeSet::from_iter(versions.values());
        for warning in releases.into_iter().filter_map(|it| self.catalog.warning_for(it)) {
            operator.hear(HandoverEvent::Warning(&warning), ledger)?;
        }
        Ok(versions)
    }

    /// Holds back what the cluster cannot take, and says whether it can take all.
    async fn preflight(
        &self,
        wave: &mut Wave,
        destination: &Destination<'_>,
        ledger: &Ledger,
        operator: &mut dyn Operator,
    ) -> Result<bool> {
        let Destination { cluster, installation, survey } = destination;
        let verified = wave.going().len();
        let clearance = preflight::judge(wave, installation, survey, self.options.applier);
        for warning in &clearance.warnings {
            operator.hear(HandoverEvent::Warning(warning), ledger)?;
        }
        wave.hold_back(clearance.problems);
        if self.sends_manifests() {
            let manager = &self.options.field_manager;
            let refusals = adoption::dry_run(cluster, installation, wave, manager).await;
            wave.hold_back(refusals);
        }
        Ok(wave.going().len() == verified)
    }
}
