//! Starts the programs of a rehearsal, and gives the controller each object after those it needs.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use semver::Version;
use serde_json::Value;
use tf2kcc_catalog::value::{fields, text};
use tf2kcc_core::hint::{Hinted, hinted};
use tf2kcc_core::progress::Meter;
use tf2kcc_gcp::{Client, Failure};

use super::api_server::{ApiServer, Plurals};
use super::cast::Cast;
use super::controller::RunningController;
use super::definitions::Definitions;
use super::passage::Passage;
use super::programs::Programs;
use super::proxy::Proxy;
use super::recorder::{Exchange, Recorder};
use super::redaction::Redactor;
use super::refusals::{BookedRefusal, RefusalBook};
use super::settling::{self, ObjectStanding};
use super::surroundings::Surroundings;
use super::tether::Scratch;

/// The controller's pauses before it tries again double from 2 seconds on.
const TIME_FOR_A_RETRY: Duration = Duration::from_secs(10);
const TIME_FOR_A_FIFTH_RETRY: Duration = Duration::from_secs(35);

pub struct Stage<'a> {
    pub programs: &'a Programs,
    pub surroundings: &'a Surroundings,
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

/// The adoption, and then the edits.
pub type Acts = [Performance; 2];

impl Stage<'_> {
    pub async fn rehearse(self, cast: &Cast<'_>, definitions: &Definitions) -> Result<Acts> {
        let redactor = self.redactor.clone();
        let values = cast.secrets.iter().flat_map(|secret| fields(&secret["stringData"]));
        values.for_each(|(_, value)| redactor.learn(text(value)));
        let encoded = cast.secrets.iter().flat_map(|secret| fields(&secret["data"]));
        encoded.for_each(|(_, value)| redactor.learn_encoded(text(value)));
        // An error can quote a program's log.
        self.perform(cast, definitions).await.map_err(|error| {
            let cause = redactor.text(&format!("{error:#}"));
            match error.downcast_ref() {
                Some(Hinted { hint, .. }) => hinted(cause, hint),
                None => anyhow!(cause),
            }
        })
    }

    async fn perform(self, cast: &Cast<'_>, definitions: &Definitions) -> Result<Acts> {
        let Self { programs, surroundings, client, reads_secrets, patience, redactor, meter } =
            self;
        meter.expect(cast.members.len() + cast.members.iter().flat_map(|it| &it.edited).count());
        let scratch = Scratch::new()?;
        let server = ApiServer::start(&programs.servers, scratch.path(), "").await?;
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
        surroundings.create(&server, cast.namespaces()).await?;
        let controller =
            RunningController::start(programs, &server, &proxy.gateway(), scratch.path()).await?;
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
            is_editing: false,
        };
        run.prepare().await?;
        while let due @ [_, ..] = &run.due()[..] {
            run.settle(due).await?;
        }
        let seen = |standings| Performance {
            standings,
            refusals: refusals.close_page(),
            exchanges: proxy.take_exchanges(),
            release: proxy.client_release(),
        };
        let adoption = seen(std::mem::replace(&mut run.standings, vec![None; cast.members.len()]));
        run.edit(&adoption).await?;
        Ok([adoption, seen(run.standings)])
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
    is_editing: bool,
}

impl StageRun<'_> {
    async fn prepare(&mut self) -> Result<()> {
        let members = &self.cast.members;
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

    async fn edit(&mut self, adoption: &Performance) -> Result<()> {
        let mut due = Vec::new();
        for (position, member) in self.cast.members.iter().enumerate() {
            let is_there = adoption.standings[position]
                .as_ref()
                .is_some_and(|it| !matches!(it, ObjectStanding::Refused(_)));
            let Some(edited) = member.edited.as_ref().filter(|_| is_there) else { continue };
            if edited["spec"] == member.manifest["spec"] {
                settling::forget_status(self.server, self.plurals, edited).await?;
            }
            due.push(position);
        }
        self.is_editing = true;
        if due.is_empty() { Ok(()) } else { self.settle(&due).await }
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
        let version = |at: &usize| {
            members[*at]
                .edited
                .as_ref()
                .filter(|_| self.is_editing)
                .unwrap_or(&members[*at].manifest)
        };
        let objects: Vec<Value> = due.iter().map(version).cloned().collect();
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
        if !self.is_editing
            && heard.clone().all(is_silent)
            && heard.any(|it| *it == ObjectStanding::unheard())
        {
            return Err(hinted(
                format!(
                    "the controller has set no object's status in {} s. Its log ends:\n{}",
                    self.patience.as_secs(),
                    self.controller.last_words()
                ),
                "a script must pass on its arguments and environment; on a slow machine, raise --timeout",
            ));
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        if let Some(failure) = self.breakdown.get() {
            return Err(failure.clone().into());
        }
        self.controller.check().map_err(|error| {
            hinted(format!("the controller {error:#}"), "see that it runs on this machine")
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
