//! Has the real controller adopt the probes' objects, all at once.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_cluster::object::text;
use tf2kcc_cluster::rehearsal::api_server::{ApiServer, definitions_in};
use tf2kcc_cluster::rehearsal::controller::{KINDS_ALWAYS_READ, RunningController};
use tf2kcc_cluster::rehearsal::proxy::Proxy;
use tf2kcc_cluster::rehearsal::recorder::Exchange;
use tf2kcc_cluster::rehearsal::settling::{self, Patience, Standing};
use tf2kcc_cluster::rehearsal::tether::Scratch;

use crate::answers::Probe;
use crate::cache::ResultCache;
use crate::conversion::Conversion;
use crate::world::{self, MadeUpWorld};

const CRD_FOLDERS: [&str; 2] = ["config/crds/resources", "operator/config/crd/bases"];
const BETWEEN_PROGRESS_LINES: Duration = Duration::from_secs(20);

/// What the controller did with one probe's objects.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Conduct {
    pub standings: Vec<Standing>,
    pub exchanges: Vec<Exchange>,
}

pub struct Adopter<'a> {
    pub programs: &'a Path,
    pub kcc: &'a Path,
    pub cache: &'a Path,
    pub work: &'a Path,
    pub patience: Duration,
}

type Candidate<'a> = (&'a Probe, &'a Conversion);

impl Adopter<'_> {
    /// By the probe's number.
    pub async fn adopt_all(&self, all: &[Candidate<'_>]) -> Result<HashMap<String, Conduct>> {
        let (manager, webhook) = (self.programs.join("manager"), self.programs.join("webhook"));
        let webhook = Some(webhook.as_path()).filter(|program| program.exists());
        let programs: Vec<&Path> = webhook.into_iter().chain([manager.as_path()]).collect();
        let cache = ResultCache::open(self.cache, &programs, "")
            .with_context(|| format!("cannot use {}", manager.display()))?;
        let input =
            |(probe, it): &Candidate| serde_json::json!([probe.answers, it.objects, it.secrets]);
        let known = all.iter().filter_map(|it| Some((it.0.number.clone(), cache.get(&input(it))?)));
        let mut conducts: HashMap<String, Conduct> = known.collect();
        let new: Vec<Candidate> = all
            .iter()
            .filter(|(probe, _)| !conducts.contains_key(&probe.number))
            .copied()
            .collect();
        eprintln!("{} to adopt, and {} as before", new.len(), conducts.len());
        if !new.is_empty() {
            conducts.extend(self.adopt(&new, &manager, webhook).await?);
        }
        for candidate in &new {
            let conduct = &conducts[&candidate.0.number];
            // A wait may be the machine's doing, unless the controller says what it is for.
            let is_cut_short = |standing: &Standing| matches!(standing, Standing::Waiting(said) if !said.starts_with("Dependency") && !said.starts_with("panic"));
            if !conduct.standings.iter().any(is_cut_short) {
                cache.put(&input(candidate), conduct)?;
            }
        }
        Ok(conducts)
    }

    async fn adopt(
        &self,
        candidates: &[Candidate<'_>],
        manager: &Path,
        webhook: Option<&Path>,
    ) -> Result<HashMap<String, Conduct>> {
        let objects: Vec<Value> =
            candidates.iter().flat_map(|(_, it)| it.objects.clone()).collect();
        let mut kinds: BTreeSet<&str> = objects.iter().map(|it| text(&it["kind"])).collect();
        kinds.extend(KINDS_ALWAYS_READ);
        let mut definitions = definitions_in(&CRD_FOLDERS.map(|folder| self.kcc.join(folder)))?;
        definitions.retain(|kind, _| kinds.contains(kind.as_str()));

        let scratch = Scratch::new()?;
        let folder = scratch.path();
        let server = ApiServer::start(folder, "").await?;
        let plurals = server.install(definitions.into_values().collect()).await?;
        let proxy = Proxy::start(MadeUpWorld::of(candidates.iter().map(|it| it.0)), folder).await?;
        let mut controller =
            RunningController::start(manager, webhook, &server, &proxy.environment(), folder)
                .await?;
        for secret in candidates.iter().flat_map(|(_, conversion)| &conversion.secrets) {
            settling::apply(&server, &plurals, secret).await?;
        }
        let (log, mut said) = (controller.log().to_owned(), Instant::now());
        let tick = |settled| {
            if said.elapsed() > BETWEEN_PROGRESS_LINES {
                eprintln!("{settled} of {} objects have settled", objects.len());
                said = Instant::now();
            }
            controller.check()
        };
        let patience = Patience { at_start: 4 * self.patience, later: self.patience };
        let standings = settling::settle(&server, &plurals, &objects, patience, tick).await;
        let log = std::fs::read_to_string(log)?;
        std::fs::write(self.work.join("manager.log"), &log)?;

        let mut standings = standings?.into_iter();
        let mut conducts = HashMap::new();
        for (probe, conversion) in candidates {
            let own = standings.by_ref().take(conversion.objects.len());
            let standings = own.map(|standing| explained(standing, &probe.number, &log)).collect();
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

/// A controller that panics, or fails before it sets a status, says so only in its log.
fn explained(standing: Standing, number: &str, log: &str) -> Standing {
    let Standing::Waiting(said) = &standing else { return standing };
    let errors = log.lines().rev().filter(|line| line.contains(number));
    let mut errors = errors.filter_map(|line| serde_json::from_str::<Value>(line).ok());
    match errors.find_map(|entry| entry["error"].as_str().map(str::to_owned)) {
        Some(error) if !said.starts_with("Dependency") => Standing::Failed(error),
        _ => standing,
    }
}
