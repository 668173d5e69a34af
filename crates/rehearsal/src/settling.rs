//! Applies objects, and watches them until the controller has had its say on each.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use backon::{ConstantBuilder, Retryable};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tf2kcc_catalog::value::text;
use tf2kcc_cluster::cluster::{Cluster, Served, reason_for_refusal};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use super::api_server::{ApiServer, Plurals, REQUESTS_AT_ONCE};
use super::recorder::STOPPED;
use tf2kcc_cluster::OWN_MANAGER;
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::readiness::Readiness;

/// What Google's Go clients say of the finished operation that stands for a write's result.
const EMPTY_OPERATION: &str = "unsupported result type <nil>";
/// How many objects the controller is given at a time. With hundreds, its connections time out.
const UNDER_WAY: usize = 24;
const LONGEST_TURN: Duration = Duration::from_secs(5);
const TIME_TO_REMIND: Duration = Duration::from_secs(4);
const RECONCILE_COOKIE: &str = "test.cnrm.cloud.google.com/reconcile-cookie";
const TICK: Duration = Duration::from_millis(250);

/// The last that was heard of an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectStanding {
    Ready,
    /// It wrote, and could not read the result, since a rehearsal has none to give.
    Written,
    /// Its write was refused so as to trace it, and it will try again.
    Stopped(String),
    Failed(String),
    /// By the API server or a webhook.
    Refused(String),
    Waiting(String),
}

impl ObjectStanding {
    pub(crate) fn of(object: &Value) -> Self {
        match Readiness::of(object) {
            Readiness::Ready => Self::Ready,
            Readiness::Failed(said) if said.contains(EMPTY_OPERATION) => Self::Written,
            Readiness::Failed(said) if said.contains(STOPPED) => Self::Stopped(said),
            Readiness::Failed(said) if is_late(&said) => Self::Waiting(said),
            Readiness::Failed(said) => Self::Failed(said),
            Readiness::Pending(said) => Self::Waiting(said),
        }
    }

    /// Before the controller has set a status.
    pub fn unheard() -> Self {
        Self::of(&Value::Null)
    }

    /// After a write the controller tries again, and may have more to write.
    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Waiting(_) | Self::Written | Self::Stopped(_))
    }

    /// A wait may be the machine's doing, unless the controller says what it is for.
    pub fn is_cut_short(&self) -> bool {
        matches!(self, Self::Waiting(said) if !said.starts_with("Dependency"))
    }

    pub fn said(&self) -> &str {
        match self {
            Self::Ready | Self::Written => "",
            Self::Stopped(said)
            | Self::Failed(said)
            | Self::Refused(said)
            | Self::Waiting(said) => said,
        }
    }

    /// A controller that panics, or fails before it sets a status, says so only in its log.
    pub fn explained(&self, kind: &str, log: &str, is_about_it: impl Fn(&str) -> bool) -> Self {
        if !self.is_cut_short() {
            return self.clone();
        }
        let unregistered = format!("no model registered for {kind}.");
        let lines = log.lines().rev().filter(|it| is_about_it(it) || it.contains(&unregistered));
        let mut entries = lines.filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let error = entries.find_map(|entry| entry["error"].as_str().map(str::to_owned));
        match error.filter(|error| !is_late(error) && !error.contains("has been modified")) {
            Some(error) if error.contains(STOPPED) => Self::Stopped(error),
            Some(error) => Self::Failed(error),
            None => self.clone(),
        }
    }
}

/// Whether an error says only that a busy machine made somebody miss a deadline.
fn is_late(error: &str) -> bool {
    let words = [
        "deadline exceeded",
        "timed out",
        "handshake timeout",
        "i/o timeout",
        "connection lost",
        "connection refused",
    ];
    words.iter().any(|words| error.contains(words))
}

/// Gives the standing of each object, in order. Their namespaces must exist.
///
/// `hears` is told each status, with its object's position. Several times a second
/// `gives_up` is told the standings, and for how long none has moved.
pub async fn settle(
    server: &ApiServer,
    plurals: &Plurals,
    objects: &[Value],
    mut hears: impl FnMut(usize, &ObjectStanding),
    mut gives_up: impl FnMut(&[ObjectStanding], Duration) -> Result<bool>,
) -> Result<Vec<ObjectStanding>> {
    let positions: BTreeMap<ObjectName, usize> =
        objects.iter().enumerate().map(|(at, object)| (ObjectName::of(object), at)).collect();
    let untouched = ObjectStanding::unheard();
    let mut standings = vec![untouched.clone(); objects.len()];
    // For each object, the generation that was applied, and the last status that was seen.
    let (mut applied, mut latest) =
        (vec![None; objects.len()], vec![(0, untouched.clone()); objects.len()]);
    let (sender, mut events) = unbounded_channel();
    let kinds = objects.iter().map(|it| (text(&it["kind"]), served(plurals, it)));
    let mut watches = JoinSet::new();
    for kind in BTreeMap::from_iter(kinds).into_values() {
        let sender = sender.clone();
        let hears = move |object: &Value| {
            drop(sender.send((
                ObjectName::of(object),
                generation(object),
                ObjectStanding::of(object),
            )))
        };
        watches.spawn(watch(server.cluster.clone(), kind, hears));
    }
    let room = &Semaphore::new(UNDER_WAY);
    let applies = objects.iter().enumerate().map(|(position, object)| async move {
        room.acquire().await?.forget();
        Ok::<_, anyhow::Error>((position, send(server, plurals, object, false).await?))
    });
    let mut applies = futures::stream::iter(applies).buffer_unordered(REQUESTS_AT_ONCE).fuse();
    // Time counts by ticks, so that it stands still while the machine has none to spare.
    let (mut ticks, mut quiet) = (tokio::time::interval(TICK), Duration::ZERO);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let position = tokio::select! {
            Some(answer) = applies.next() => {
                let (position, answer) = answer?;
                quiet = Duration::ZERO;
                applied[position] = Some(answer.as_ref().map_or(0, generation));
                if let Err(refusal) = answer {
                    latest[position].1 = ObjectStanding::Refused(refusal);
                }
                position
            }
            Some((name, generation, standing)) = events.recv() => {
                let Some(&position) = positions.get(&name) else { continue };
                latest[position] = (generation, standing);
                position
            }
            _ = ticks.tick() => {
                quiet += TICK;
                // Some objects never get a status, and must not keep the others out.
                if quiet > LONGEST_TURN && room.available_permits() == 0 {
                    room.add_permits(REQUESTS_AT_ONCE);
                }
                if quiet.as_millis().is_multiple_of(TIME_TO_REMIND.as_millis()) {
                    let is_silent = |at: &usize| applied[*at].is_some() && standings[*at].is_cut_short();
                    for position in (0..objects.len()).filter(is_silent) {
                        remind(server, plurals, &objects[position]).await?;
                    }
                }
                let is_over = gives_up(&standings, quiet)? && applies.is_done();
                if is_over || standings.iter().all(ObjectStanding::is_final) {
                    return Ok(standings);
                }
                continue;
            }
        };
        let (seen, standing) = &latest[position];
        if applied[position].is_none_or(|generation| *seen < generation) {
            continue;
        }
        hears(position, standing);
        let held = &mut standings[position];
        // An object that is written again and again does not move.
        let is_retry = matches!(held, ObjectStanding::Written | ObjectStanding::Stopped(_))
            && matches!(standing, ObjectStanding::Waiting(_));
        if held != standing && !held.is_final() && !is_retry {
            room.add_permits(usize::from(*held == untouched));
            (*held, quiet) = (standing.clone(), Duration::ZERO);
            // By itself it would try again after a pause that doubles with each write.
            if matches!(held, ObjectStanding::Written | ObjectStanding::Stopped(_)) {
                remind(server, plurals, &objects[position]).await?;
            }
        }
    }
}

pub(crate) fn generation(object: &Value) -> i64 {
    object["metadata"]["generation"].as_i64().unwrap_or_default()
}

/// Makes the controller look at an object again, which it does when this annotation changes.
async fn remind(server: &ApiServer, plurals: &Plurals, object: &Value) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {RECONCILE_COOKIE: super::random_word()?}}});
    // The next reminder comes soon enough.
    let _ = server.cluster.merge(&served(plurals, object), &ObjectName::of(object), &patch).await;
    Ok(())
}

/// An edit of labels alone keeps the generation, so the earlier status would pass for its answer.
pub(crate) async fn forget_status(
    server: &ApiServer,
    plurals: &Plurals,
    object: &Value,
) -> Result<()> {
    let patch = json!({"status": {"conditions": null}});
    server.cluster.merge(&served(plurals, object), &ObjectName::of(object), &patch).await.map(drop)
}

pub fn served(plurals: &Plurals, object: &Value) -> Served {
    let kind = text(&object["kind"]);
    Served::new(text(&object["apiVersion"]), kind, plurals.get(kind).map_or("secrets", |it| it))
}

/// A strict server-side apply of an object of an installed kind, or of a Secret. Gives the reason
/// if it is refused.
pub async fn apply(
    server: &ApiServer,
    plurals: &Plurals,
    object: &Value,
) -> Result<Option<String>> {
    Ok(send(server, plurals, object, false).await?.err())
}

/// Gives the object as the cluster has it, or the reason why it is refused.
pub(crate) async fn send(
    server: &ApiServer,
    plurals: &Plurals,
    object: &Value,
    dry_run: bool,
) -> Result<Result<Value, String>> {
    let served = served(plurals, object);
    let attempt = || async {
        let applied = server.cluster.apply(&served, object, OWN_MANAGER, dry_run).await;
        applied.map(Ok).or_else(|error| {
            reason_for_refusal(&error).filter(|it| !is_late(it)).map(Err).ok_or(error)
        })
    };
    attempt.retry(ConstantBuilder::new().with_max_times(20)).await
}

/// A watch starts with the present state of each object, so one that ends is simply begun again.
pub(crate) async fn watch(cluster: Cluster, kind: Served, hears: impl Fn(&Value)) {
    loop {
        let _ = cluster.watch(&kind, |object: WatchedObject| hears(&json!(object))).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Without the spec and the managed fields, which are most of an object.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct WatchedObject {
    kind: String,
    metadata: WatchedMetadata,
    status: Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct WatchedMetadata {
    name: String,
    namespace: String,
    generation: i64,
}
