//! Starts the programs of a rehearsal, and gives the controller each object after those it needs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use semver::Version;
use serde_json::Value;
use tf2kcc_core::hint::{Hinted, hinted};
use tf2kcc_core::progress::Meter;
use tf2kcc_gcp::{Client, Failure};

use super::api_server::{ApiServer, Plurals};
use super::cast::Cast;
use super::controller::RunningController;
use super::definitions::Definitions;
use super::passage::Passage;
use super::proxy::Proxy;
use super::recorder::{Exchange, Recorder};
use super::redaction::Redactor;
use super::refusals::{BookedRefusal, RefusalBook};
use super::settling::{self, ObjectStanding};
use super::tether::Scratch;
use tf2kcc_cluster::object::{fields, text};

/// The controller's pauses before it tries again double from 2 seconds on.
const TIME_FOR_A_RETRY: Duration = Duration::from_secs(10);
const TIME_FOR_A_FIFTH_RETRY: Duration = Duration::from_secs(35);

pub struct Stage<'a> {
    pub controller: &'a Path,
    pub client: Client,
    pub reads_secrets: bool,
    /// For how long no object may move.
    pub patience: Duration,
    pub redactor: Arc<Redactor>,
    pub meter: &'a dyn Meter,
}

/// All that was seen of the controller.
pub struct Performance {
    /// For each member of the cast. None if it was not applied.
    pub standings: Vec<Option<ObjectStanding>>,
    pub refusals: Vec<BookedRefusal>,
    pub exchanges: Vec<Exchange>,
    pub release: Option<Version>,
}

/// Fails unless all three programs are there.
pub fn confirm_programs(controller: &Path) -> Result<()> {
    let where_from = "docs/rehearsal.md says where to get it";
    if which::which(controller).is_err() {
        return Err(hinted(
            format!("the controller {} is no program that you can run", controller.display()),
            format!("give Config Connector's `manager`, or a script that runs it; {where_from}"),
        ));
    }
    match ["etcd", "kube-apiserver"].into_iter().find(|name| which::which(name).is_err()) {
        Some(name) => Err(hinted(format!("a rehearsal needs {name} on the PATH"), where_from)),
        None => Ok(()),
    }
}

impl Stage<'_> {
    pub async fn rehearse(self, cast: &Cast<'_>, definitions: &Definitions) -> Result<Performance> {
        let redactor = self.redactor.clone();
        let values = cast.secrets.iter().flat_map(|secret| fields(&secret["stringData"]));
        values.for_each(|(_, value)| redactor.learn(text(value)));
        // An error can quote a program's log.
        self.perform(cast, definitions).await.map_err(|error| {
            let cause = redactor.text(&format!("{error:#}"));
            match error.downcast_ref() {
                Some(Hinted { hint, .. }) => hinted(cause, hint),
                None => anyhow!(cause),
            }
        })
    }

    async fn perform(self, cast: &Cast<'_>, definitions: &Definitions) -> Result<Performance> {
        let Self { controller, client, reads_secrets, patience, redactor, meter } = self;
        meter.expect(cast.members.len());
        let scratch = Scratch::new()?;
        let server = ApiServer::start(scratch.path(), "").await?;
        let plurals = server.install(definitions.values().map(Value::to_string).collect()).await?;
        let (refusals, breakdown) = (Arc::<RefusalBook>::default(), Arc::default());
        let passage = Passage {
            client,
            reads_secrets,
            redactor,
            refusals: refusals.clone(),
            breakdown: Arc::clone(&breakdown),
        };
        let proxy =
            Proxy::start(Recorder::tracing(passage, refusals.clone()), scratch.path()).await?;
        let environment = proxy.environment();
        let controller =
            RunningController::start(controller, None, &server, &environment, scratch.path())
                .await?;
        let mut run = StageRun {
            cast,
            server: &server,
            plurals: &plurals,
            controller,
            refusals: &refusals,
            breakdown: &breakdown,
            patience,
            meter,
            standings: vec![None; cast.members.len()],
        };
        run.prepare().await?;
        while let due @ [_, ..] = &run.due()[..] {
            run.settle(due).await?;
        }
        Ok(Performance {
            standings: run.standings,
            refusals: refusals.entries(),
            exchanges: proxy.take_exchanges(),
            release: proxy.client_release(),
        })
    }
}

struct StageRun<'a> {
    cast: &'a Cast<'a>,
    server: &'a ApiServer,
    plurals: &'a Plurals,
    controller: RunningController,
    refusals: &'a RefusalBook,
    breakdown: &'a OnceLock<Failure>,
    patience: Duration,
    meter: &'a dyn Meter,
    standings: Vec<Option<ObjectStanding>>,
}

impl StageRun<'_> {
    async fn prepare(&mut self) -> Result<()> {
        let members = &self.cast.members;
        for namespace in BTreeSet::from_iter(members.iter().map(|it| &it.name.namespace)) {
            self.server.create_namespace(namespace).await?;
        }
        for secret in &self.cast.secrets {
            if let Some(refusal) = settling::apply(self.server, self.plurals, secret).await? {
                bail!("cannot apply the Secret {}: {refusal}", secret["metadata"]["name"]);
            }
        }
        for (member, standing) in members.iter().zip(&mut self.standings) {
            if !self.plurals.contains_key(&member.name.kind) {
                let why = format!("the CRDs have no kind {}", member.name.kind);
                *standing = Some(ObjectStanding::Refused(why));
            }
        }
        Ok(())
    }

    fn due(&self) -> Vec<usize> {
        let is_ready = |position: &usize| self.standings[*position] == Some(ObjectStanding::Ready);
        let is_due = |position: &usize| {
            let member = &self.cast.members[*position];
            self.standings[*position].is_none()
                && member.obstacle.is_none()
                && member.needs.iter().all(is_ready)
        };
        (0..self.standings.len()).filter(is_due).collect()
    }

    async fn settle(&mut self, due: &[usize]) -> Result<()> {
        let members = &self.cast.members;
        let objects: Vec<Value> = due.iter().map(|at| members[*at].manifest.clone()).collect();
        let (refusals, meter, mut counted) = (self.refusals, self.meter, BTreeSet::new());
        let hears = |at: usize, standing: &ObjectStanding| {
            refusals.trace(standing.said(), due[at]);
            if standing.is_final() && counted.insert(at) {
                meter.advance();
            }
        };
        let (server, plurals) = (self.server, self.plurals);
        let gives_up = |standings: &[ObjectStanding], quiet| self.gives_up(due, standings, quiet);
        let standings = settling::settle(server, plurals, &objects, hears, gives_up).await?;
        self.check()?;
        for (position, standing) in due.iter().zip(self.explained(due, &standings)) {
            self.standings[*position] = Some(standing);
        }
        let is_silent = |standing: &ObjectStanding| {
            *standing == ObjectStanding::unheard() || matches!(standing, ObjectStanding::Refused(_))
        };
        let mut heard = self.standings.iter().flatten();
        if heard.clone().all(is_silent) && heard.any(|it| *it == ObjectStanding::unheard()) {
            return Err(hinted(
                format!(
                    "the controller has set no object's status in {} s. Its log ends:\n{}",
                    self.patience.as_secs(),
                    self.controller.last_words()
                ),
                "a script must pass on its arguments and environment, and share this machine's loopback; on a slow machine, raise --timeout",
            ));
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        if let Some(failure) = self.breakdown.get() {
            return Err(failure.clone().into());
        }
        self.controller.check().map_err(|error| {
            hinted(
                format!("the controller {error:#}"),
                "see that it runs on this machine, and that nothing else has its port 23232, such as another rehearsal",
            )
        })
    }

    fn gives_up(
        &mut self,
        due: &[usize],
        standings: &[ObjectStanding],
        quiet: Duration,
    ) -> Result<bool> {
        self.check()?;
        // The log is read once a second at most.
        if quiet >= self.patience || quiet < TIME_FOR_A_RETRY || quiet.subsec_nanos() > 0 {
            return Ok(quiet >= self.patience);
        }
        let may_move = |standing: &ObjectStanding| match standing {
            ObjectStanding::Stopped(_) => quiet < TIME_FOR_A_FIFTH_RETRY,
            other => other.is_cut_short(),
        };
        Ok(!self.explained(due, standings).iter().any(may_move))
    }

    /// A controller that panics, or fails before it sets a status, says so only in its log.
    fn explained(&self, due: &[usize], standings: &[ObjectStanding]) -> Vec<ObjectStanding> {
        let is_wanted = standings.iter().any(ObjectStanding::is_cut_short);
        let log = if is_wanted { self.controller.read_log() } else { String::new() };
        let explain = |(position, standing): (&usize, &ObjectStanding)| {
            let name = &self.cast.members[*position].name;
            let quoted = format!("\"{}\"", name.name);
            let kind = format!("\"{}\"", name.kind);
            let is_about = |line: &str| line.contains(&quoted) && line.contains(&kind);
            let standing = standing.explained(&name.kind, &log, is_about);
            self.refusals.trace(standing.said(), *position);
            standing
        };
        due.iter().zip(standings).map(explain).collect()
    }
}
