//! What a wave is verified against: its sources, and live GCP.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context as _, Result};
use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::engine::{self, Job};
use tf2kcc_core::model::filter::Filter;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_gcp::Client;

use crate::cloud::Cloud;
use crate::reading::Reading;
use crate::selection;
use crate::wave::{Wave, WaveMember};

pub struct Grounds<'c> {
    sources: Vec<Source>,
    /// None if the user has waived GCP.
    pub cloud: Option<Cloud<'c>>,
    /// By the resource's identity.
    pub readings: HashMap<String, Reading>,
}

impl<'c> Grounds<'c> {
    pub fn of_sources_alone(sources: Vec<Source>) -> Self {
        Self { sources, cloud: None, readings: HashMap::new() }
    }

    /// Takes the readings, and only then refreshes the wave's resources in the sources: a change
    /// that the refresh is too early for shows in the comparison. Holds back what cannot be read.
    pub async fn from_gcp(
        catalog: &'c Catalog,
        client: Client,
        mut sources: Vec<Source>,
        wave: &mut Wave,
        ledger: &Ledger,
    ) -> Result<Self> {
        let cloud = Cloud::new(catalog, client, &sources);
        let readings = cloud.read_wave(wave).await.context("cannot read GCP")?;
        let addresses: BTreeSet<&str> =
            wave.owners(ledger).map(|owner| owner.address.as_str()).collect();
        let take_wave = |source: &mut Source| {
            let resources = source
                .resources
                .extract_if(.., |resource| addresses.contains(resource.address.as_str()));
            Source { resources: resources.collect(), ..Source::default() }
        };
        let mut parts: Vec<Source> = sources.iter_mut().map(take_wave).collect();
        cloud.reader().refresh(&mut parts).await?;
        for (source, part) in sources.iter_mut().zip(parts) {
            source.resources.extend(part.resources);
        }
        Ok(Self { sources, cloud: Some(cloud), readings })
    }

    /// Holds back what is not safe for the release of Config Connector in its namespace.
    pub fn verify(
        &self,
        catalog: &Catalog,
        settings: &Settings,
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
                ..settings.clone()
            };
            let catalog = &catalog.for_release(version);
            let report = engine::verify(
                self.sources.clone(),
                Job { catalog, settings: &settings, folder },
                Default::default(),
            );
            problems.extend(selection::unverified(&members, folder, &report));
        }
        wave.hold_back(problems);
    }
}
