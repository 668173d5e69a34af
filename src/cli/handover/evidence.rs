//! What a wave is verified against: its sources, and live GCP.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context as _, Result};
use semver::Version;
use tf2kcc_cluster::cloud::Cloud;
use tf2kcc_cluster::reading::Reading;
use tf2kcc_cluster::selection;
use tf2kcc_cluster::wave::{Wave, WaveMember};
use tf2kcc_core::engine::{self, Job};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::filter::Filter;
use tf2kcc_core::model::ledger::{Ledger, Owner};
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::folder::Folder;
use tokio::runtime::Runtime;

use super::HandoverContext;
use crate::cli::sources::{NAMED_RESOURCES, SourceArgs};

pub struct Evidence<'c> {
    sources: Vec<Source>,
    /// None if the user has waived GCP.
    pub cloud: Option<Cloud<'c>>,
    /// By the resource's identity.
    pub readings: HashMap<String, Reading>,
}

impl<'c> Evidence<'c> {
    pub fn of_sources_alone(sources: Vec<Source>) -> Self {
        Self { sources, cloud: None, readings: HashMap::new() }
    }

    /// Takes the readings, and only then refreshes the wave's resources in the sources: a change
    /// that the refresh is too early for shows in the comparison. Holds back what cannot be read.
    pub fn from_gcp(
        context: &HandoverContext<'c>,
        mut sources: Vec<Source>,
        wave: &mut Wave,
        ledger: &Ledger,
        runtime: &Runtime,
    ) -> Result<Self> {
        let cloud = Cloud::new(context.catalog, context.source_args.gcp.client()?, &sources);
        let readings = runtime.block_on(cloud.read_wave(wave)).context("cannot read GCP")?;
        let addresses: BTreeSet<&str> =
            owners(wave, ledger).map(|owner| owner.address.as_str()).collect();
        let take_wave = |source: &mut Source| {
            let resources = source
                .resources
                .extract_if(.., |resource| addresses.contains(resource.address.as_str()));
            Source { resources: resources.collect(), ..Source::default() }
        };
        let mut parts: Vec<Source> = sources.iter_mut().map(take_wave).collect();
        runtime.block_on(cloud.reader().refresh(&mut parts))?;
        for (source, part) in sources.iter_mut().zip(parts) {
            source.resources.extend(part.resources);
        }
        Ok(Self { sources, cloud: Some(cloud), readings })
    }

    /// Holds back what is not safe for the release of Config Connector in its namespace.
    pub fn verify(
        &self,
        context: &HandoverContext,
        wave: &mut Wave,
        folder: &Folder,
        versions: &HashMap<String, Version>,
    ) {
        let mut by_version: BTreeMap<&Version, Vec<(usize, &WaveMember)>> = BTreeMap::new();
        for (position, member) in wave.going() {
            by_version
                .entry(&versions[&member.name.namespace])
                .or_default()
                .push((position, member));
        }
        let mut problems = Vec::new();
        for (version, members) in by_version {
            // The filter has chosen the wave. An object is judged with all its owners.
            let settings = Settings {
                kcc_version: version.clone(),
                filter: Filter::default(),
                ..context.settings.clone()
            };
            let report = engine::verify(
                self.sources.clone(),
                Job { catalog: context.catalog, settings: &settings, folder },
            );
            problems.extend(selection::unverified(&members, &folder.ledger, &report));
        }
        wave.hold_back(problems);
    }
}

fn owners<'a>(wave: &'a Wave, ledger: &'a Ledger) -> impl Iterator<Item = &'a Owner> {
    wave.members.iter().flat_map(|member| &ledger.resources[&member.resource].owners)
}

/// Those that flags name or, without any, those that the ledger records for the wave.
pub fn load_sources(
    context: &HandoverContext,
    wave: &Wave,
    ledger: &Ledger,
) -> Result<Vec<Source>> {
    let mut args = context.source_args.clone();
    if !args.names_a_source() {
        let mut by_source: BTreeMap<&str, Vec<&Owner>> = BTreeMap::new();
        for owner in owners(wave, ledger) {
            by_source.entry(&owner.source).or_default().push(owner);
        }
        for (name, owners) in by_source {
            add_source(&mut args, name, &owners, ledger, context)?;
        }
    }
    args.load(context.config, Some(context.root), context.catalog, context.console)
}

fn add_source(
    args: &mut SourceArgs,
    name: &str,
    owners: &[&Owner],
    ledger: &Ledger,
    context: &HandoverContext,
) -> Result<()> {
    match ledger.sources.get(name).and_then(|source| source.location.as_deref()) {
        Some(url) if url.starts_with("gs://") => args.state.push(url.to_owned()),
        Some(path) => args.state.push(context.root.join(path).to_string_lossy().into_owned()),
        None if name == NAMED_RESOURCES => {
            args.resource.extend(owners.iter().map(|owner| owner.address.clone()))
        }
        None if tf2kcc_gcp::check_scope(name).is_ok() => args.scope.push(name.to_owned()),
        None => {
            return Err(hinted(
                format!("the ledger cannot tell where to read {name:?} again"),
                "name the wave's sources as you did for `migrate`, with --state or --assets",
            ));
        }
    }
    Ok(())
}
