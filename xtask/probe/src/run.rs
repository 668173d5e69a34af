//! The steps of a run, in order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Mapping;
use tf2kcc_rehearsal::outcome::AdoptionOutcome;
use tf2kcc_rehearsal::programs::Programs;
use tf2kcc_rehearsal::proxy::Proxy;
use tf2kcc_rehearsal::recorder::Recorder;

use crate::adoption::{Adopter, Conduct};
use crate::answers::{Made, Probe, ProbeMaker};
use crate::conversion::{self, Conversion, Conversions, Migrator};
use crate::hints::{self, Hints};
use crate::provider::{ImportResult, Importer};
use crate::sources::discovery::DiscoveryFolder;
use crate::sources::protos::ProtoFolders;
use crate::sources::provider::{ProviderSchemas, ProviderSource};
use crate::trial::{Attempt, Trial};
use crate::world::MadeUpWorld;
use crate::{ProbeArgs, edits, evidence, number, requests, stored, summary};

const PROVIDER_VERSION: &str = "7.33.0";

/// Whether no fault showed.
pub async fn probe(args: &ProbeArgs) -> Result<bool> {
    let began = Instant::now();
    let step = |what: &str| eprintln!("{:>4} s  {what}", began.elapsed().as_secs());
    let work = &std::path::absolute(args.checkout.join("target/probe"))?;
    if work.exists() {
        std::fs::remove_dir_all(work)?;
    }
    std::fs::create_dir_all(work)?;
    let cache = &args.cache.clone().unwrap_or_else(|| args.checkout.join("target/probe-cache"));
    let catalog = Catalog::load(None);
    let schemas = &ProviderSchemas::read(&args.schemas.join(format!("{PROVIDER_VERSION}.json")))?;

    let made = make(args, &catalog, schemas)?;
    let probes: Vec<Probe> =
        made.iter().flat_map(|(_, made)| made).flat_map(|made| made.probes.clone()).collect();
    let twin = |probe: &Probe| number::replaced(probe, &probe.number, &number::twin(&probe.number));
    let twins: Vec<Probe> = probes.par_iter().map(twin).collect();
    step(&format!("made {} probes", probes.len()));

    let server =
        Proxy::start(Recorder::new(MadeUpWorld::of(probes.iter().chain(&twins))), work).await?;
    let proxy = &server.gateway().environment;
    let program = &provider_in(&args.plugins)?;
    let states = Importer { program, schemas, proxy, cache }.import_all(&twins).await?;
    step("imported them");

    let binary = &std::env::current_exe()?.with_file_name("tf2kcc");
    let migrator = Migrator { binary, proxy, work };
    let imported = twins
        .iter()
        .zip(&states)
        .filter_map(|(twin, it)| Some((twin, it.as_ref()?.as_ref().ok()?)));
    let mut conversions = migrator.convert_answers(&probes)?;
    conversions.extend(migrator.convert_states(imported)?);
    step("converted them");

    let pairs = probes.iter().zip(&twins).zip(&states);
    let pairs: Vec<SourcePair> = pairs
        .map(|((probe, twin), state)| SourcePair::new(probe, twin, state.as_ref(), &conversions))
        .collect();
    let mut conducts = HashMap::new();
    let patience = Duration::from_secs(args.patience);
    let (manager, webhook) = Programs::given(&args.controller)?;
    ensure!(webhook.is_some() || !args.edits, "--edits needs the controller's `webhook`");
    let programs =
        Programs { manager, webhook, servers: PathBuf::new(), encloser: Some(binary.clone()) };
    let adopter = Adopter { programs, kcc: &args.kcc, cache, work, patience };
    if !args.no_adoption {
        let candidates: Vec<_> = pairs.iter().flat_map(SourcePair::candidates).collect();
        conducts = adopter.adopt_all(&candidates).await?;
        step("had them adopted");
    }
    let trials: Vec<Trial> = pairs.par_iter().map(|pair| pair.trial(&conducts)).collect();
    let observations = evidence::observations(&catalog, &made, &trials);
    let is_faultless = summary::write(&made, &trials, &observations, work)?;
    if !args.no_adoption && !args.no_evidence {
        evidence::record(
            &args.checkout.join("crates/catalog/evidence.json"),
            &catalog,
            observations,
        )?;
        let file = args.checkout.join("xtask/probe/requests.json");
        requests::record(&file, &catalog, &made, &trials)?;
        stored::record(&args.checkout.join("fixtures/probes.json"), &catalog, &trials)?;
    }
    if args.edits {
        let observed = edits::observe(&catalog, &trials, &adopter).await?;
        step("had them edited");
        if !args.no_evidence {
            evidence::record(&args.checkout.join("crates/catalog/edits.json"), &catalog, observed)?;
        }
    }
    Ok(is_faultless)
}

fn make<'a>(
    args: &ProbeArgs,
    catalog: &'a Catalog,
    schemas: &ProviderSchemas,
) -> Result<Vec<Made<'a>>> {
    let maker = ProbeMaker {
        catalog,
        hints: Hints::read(&args.checkout.join("xtask/probe/hints"))?,
        discovery: DiscoveryFolder::open(&args.discovery)?,
        protos: ProtoFolders::open(&args.googleapis)?,
        schemas,
        source: ProviderSource::open(&args.provider)?,
    };
    let kinds = catalog.index.kinds.keys().filter(|kind| args.kinds.is_match(kind));
    let mappings: Vec<&Mapping> = kinds.flat_map(|kind| catalog.mappings_of_kind(kind)).collect();
    ensure!(!mappings.is_empty(), "no kind matches {}", args.kinds);
    Ok(mappings.into_par_iter().map(|mapping| (mapping, maker.make(mapping))).collect())
}

fn provider_in(folder: &Path) -> Result<PathBuf> {
    let name = format!("terraform-provider-google_v{PROVIDER_VERSION}");
    let mut files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let found = files.find(|it| it.file_name().to_string_lossy().starts_with(&name));
    Ok(found.with_context(|| format!("{} has no {name}", folder.display()))?.into_path())
}

/// What the two sources of one probe gave.
struct SourcePair<'a> {
    probe: &'a Probe,
    twin: &'a Probe,
    state: Option<&'a ImportResult>,
    from_api: Option<&'a Conversion>,
    from_state: Option<&'a Conversion>,
    /// None unless both gave objects.
    differences: Option<Vec<(String, serde_json::Value, serde_json::Value)>>,
}

impl<'a> SourcePair<'a> {
    fn new(
        probe: &'a Probe,
        twin: &'a Probe,
        state: Option<&'a ImportResult>,
        all: &'a Conversions,
    ) -> Self {
        // Where two types share a name, a read by that name gives only one of them.
        let is_own = |it: &&Conversion| it.terraform_type == probe.mapping;
        let (from_api, from_state) = (all.get(&probe.number).filter(is_own), all.get(&twin.number));
        let both = from_api
            .zip(from_state)
            .filter(|(api, state)| !api.objects.is_empty() && !state.objects.is_empty());
        let differences = both.map(|(api, state)| {
            conversion::differences(
                api,
                &number::replaced(&state.objects, &twin.number, &probe.number),
            )
        });
        Self { probe, twin, state, from_api, from_state, differences }
    }

    /// Equal manifests are applied once: the state's, since only it has the secrets.
    fn is_alike(&self) -> bool {
        self.differences.as_ref().is_some_and(Vec::is_empty)
    }

    fn candidates(&self) -> impl Iterator<Item = (&'a Probe, &'a Conversion)> {
        let from_api = self.from_api.filter(|_| !self.is_alike()).map(|it| (self.probe, it));
        let all = from_api.into_iter().chain(self.from_state.map(|it| (self.twin, it)));
        all.filter(|(_, conversion)| !conversion.objects.is_empty())
    }

    fn trial(&self, conducts: &'a HashMap<String, Conduct>) -> Trial<'a> {
        let is_owned = |path: &str, _: &serde_json::Value| hints::lists(&self.probe.owned, path);
        let attempt = |source, conversion: Option<&'a Conversion>, adopted: &Probe| {
            let conduct = conducts.get(&adopted.number);
            let outcome =
                conduct.map(|it| AdoptionOutcome::of(&it.standings, &it.exchanges, &is_owned));
            Some(Attempt { source, conversion: conversion?, outcome, conduct })
        };
        let from_api =
            attempt("api", self.from_api, if self.is_alike() { self.twin } else { self.probe });
        let attempts =
            from_api.into_iter().chain(attempt("state", self.from_state, self.twin)).collect();
        let mut differences = self.differences.clone().unwrap_or_default();
        // What only a configuration has cannot come from the API.
        differences.retain(|(_, api, _)| !api.is_null() || self.probe.import.configured.is_empty());
        Trial { probe: self.probe, state: self.state, attempts, differences }
    }
}
