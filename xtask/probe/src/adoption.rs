//! Has the real controller adopt the probes' objects, many at once.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_catalog::value::text;
use tf2kcc_rehearsal::api_server::{ApiServer, Plurals, definitions_in};
use tf2kcc_rehearsal::controller::{CRD_FOLDERS, KINDS_ALWAYS_READ, RunningController};
use tf2kcc_rehearsal::programs::Programs;
use tf2kcc_rehearsal::proxy::Proxy;
use tf2kcc_rehearsal::recorder::{Exchange, Recorder};
use tf2kcc_rehearsal::settling::{self, ObjectStanding};
use tf2kcc_rehearsal::tether::Scratch;

use crate::answers::Probe;
use crate::cache::ResultCache;
use crate::conversion::Conversion;
use crate::world::{self, MadeUpWorld};

/// With the CRDs of all kinds at once, two cores are too few for the programs to meet their deadlines.
const BATCH: usize = 250;
const TIME_FOR_A_RETRY: Duration = Duration::from_secs(8);

/// What the controller did with one probe's objects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Conduct {
    pub standings: Vec<ObjectStanding>,
    pub exchanges: Vec<Exchange>,
}

pub struct Adopter<'a> {
    pub programs: Programs,
    pub kcc: &'a Path,
    pub cache: &'a Path,
    pub work: &'a Path,
    pub patience: Duration,
}

pub struct ProbeStage {
    controller: RunningController,
    pub proxy: Proxy<MadeUpWorld>,
    pub server: ApiServer,
    pub plurals: Plurals,
    _scratch: Scratch,
}

type Adoptee<'a> = (&'a Probe, &'a Conversion);

impl Adopter<'_> {
    /// By the probe's number.
    pub async fn adopt_all(&self, all: &[Adoptee<'_>]) -> Result<HashMap<String, Conduct>> {
        let cache = self.cache()?;
        let input =
            |(probe, it): &Adoptee| serde_json::json!([probe.answers, it.objects, it.secrets]);
        let known = all.iter().filter_map(|it| Some((it.0.number.clone(), cache.get(&input(it))?)));
        let mut conducts: HashMap<String, Conduct> = known.collect();
        let new: Vec<Adoptee> = all
            .iter()
            .filter(|(probe, _)| !conducts.contains_key(&probe.number))
            .copied()
            .collect();
        eprintln!("{} to adopt, and {} as before", new.len(), conducts.len());
        let size = new.len().div_ceil(new.len().div_ceil(BATCH).max(1)).max(1);
        for batch in new.chunks(size) {
            conducts.extend(self.adopt(batch).await?);
            for candidate in batch {
                let conduct = &conducts[&candidate.0.number];
                if !conduct.standings.iter().any(ObjectStanding::is_cut_short) {
                    cache.put(&input(candidate), conduct)?;
                }
            }
            eprintln!("{} of {} are adopted", conducts.len(), all.len());
        }
        Ok(conducts)
    }

    pub fn cache(&self) -> Result<ResultCache> {
        let Programs { manager, webhook, .. } = &self.programs;
        let programs = Vec::from_iter(webhook.as_deref().into_iter().chain([manager.as_path()]));
        ResultCache::open(self.cache, &programs, "")
            .with_context(|| format!("cannot use {}", manager.display()))
    }

    /// A new cluster that can take these objects, with the controller running.
    pub async fn stage<'p>(
        &self,
        objects: &[&Value],
        secrets: impl Iterator<Item = &'p Value>,
        probes: impl Iterator<Item = &'p Probe>,
    ) -> Result<ProbeStage> {
        let mut kinds: BTreeSet<&str> = objects.iter().map(|it| text(&it["kind"])).collect();
        kinds.extend(objects.iter().filter_map(|it| it["spec"]["resourceRef"]["kind"].as_str()));
        kinds.extend(KINDS_ALWAYS_READ);
        let definitions = definitions_in(&CRD_FOLDERS.map(|folder| self.kcc.join(folder)))?;
        let definitions = kinds.into_iter().filter_map(|kind| definitions.get(kind).cloned());

        let scratch = Scratch::new()?;
        let folder = scratch.path();
        let server = ApiServer::start(&self.programs.servers, folder, "").await?;
        let plurals = server.install(definitions.collect()).await?;
        let proxy = Proxy::start(Recorder::new(MadeUpWorld::of(probes)), folder).await?;
        let controller =
            RunningController::start(&self.programs, &server, &proxy.gateway(), folder).await?;
        for secret in secrets {
            settling::apply(&server, &plurals, secret).await?;
        }
        Ok(ProbeStage { controller, proxy, server, plurals, _scratch: scratch })
    }

    async fn adopt(&self, candidates: &[Adoptee<'_>]) -> Result<HashMap<String, Conduct>> {
        let objects: Vec<Value> =
            candidates.iter().flat_map(|(_, it)| it.objects.clone()).collect();
        let secrets = candidates.iter().flat_map(|(_, conversion)| &conversion.secrets);
        let probes = candidates.iter().map(|it| it.0);
        let ProbeStage { controller, proxy, server, plurals, .. } =
            &mut self.stage(&Vec::from_iter(&objects), secrets, probes).await?;
        let explain = |standings: &[ObjectStanding], log: &str| -> Vec<ObjectStanding> {
            let owners =
                candidates.iter().flat_map(|(probe, it)| it.objects.iter().map(move |_| probe));
            let explain = |(standing, probe): (&ObjectStanding, &&Probe)| {
                standing.explained(&probe.kind, log, |line| line.contains(&probe.number))
            };
            standings.iter().zip(owners).map(explain).collect()
        };
        let gives_up = |standings: &[ObjectStanding], quiet: Duration| {
            controller.check()?;
            if quiet < TIME_FOR_A_RETRY || quiet.subsec_nanos() > 0 {
                return Ok(false);
            }
            let standings = explain(standings, &controller.read_log());
            Ok(quiet > self.patience || !standings.iter().any(ObjectStanding::is_cut_short))
        };
        let standings = settling::settle(server, plurals, &objects, |_, _| {}, gives_up).await;
        let log = controller.read_log();
        std::fs::write(self.work.join(format!("manager.{}.log", candidates[0].0.number)), &log)?;

        let mut standings = explain(&standings?, &log).into_iter();
        let mut conducts = HashMap::new();
        for (probe, conversion) in candidates {
            let standings = standings.by_ref().take(conversion.objects.len()).collect();
            conducts.insert(probe.number.clone(), Conduct { standings, exchanges: Vec::new() });
        }
        for exchange in proxy.take_exchanges() {
            match world::number_in(exchange.call()).and_then(|number| conducts.get_mut(&number)) {
                Some(conduct) if conduct.exchanges.contains(&exchange) => {}
                Some(conduct) => conduct.exchanges.push(exchange),
                None if exchange.call().is_read() => {}
                None => eprintln!("a write for no probe: {:?}", exchange.call()),
            }
        }
        Ok(conducts)
    }
}
