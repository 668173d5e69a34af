//! Applies objects, and watches them until the controller has had its say on each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{ConstantBuilder, Retryable};
use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use super::api_server::{ApiServer, Plurals, REQUESTS_AT_ONCE, answer};
use crate::OWN_MANAGER;
use crate::object::{ObjectName, text};
use crate::readiness::Readiness;

/// What Google's Go clients say of the finished operation that stands for a write's result.
const EMPTY_OPERATION: &str = "unsupported result type <nil>";
const TICK: Duration = Duration::from_millis(250);

/// The last that was heard of an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Ready,
    /// It wrote, and could not read the result, since a rehearsal has none to give.
    Written,
    Failed(String),
    /// By the API server or a webhook.
    Refused(String),
    Waiting(String),
}

impl Standing {
    fn of(object: &Value) -> Self {
        match Readiness::of(object) {
            Readiness::Ready => Self::Ready,
            Readiness::Failed(said) if said.contains(EMPTY_OPERATION) => Self::Written,
            Readiness::Failed(said) => Self::Failed(said),
            Readiness::Pending(said) => Self::Waiting(said),
        }
    }

    /// After `Written` the controller tries again, and may have more to write.
    fn is_final(&self) -> bool {
        !matches!(self, Self::Waiting(_) | Self::Written)
    }
}

/// How long to wait while no object moves.
#[derive(Clone, Copy)]
pub struct Patience {
    /// While there is a kind of which the controller has touched no object.
    pub at_start: Duration,
    pub later: Duration,
}

/// Gives the standing of each object, in order. Their namespaces must exist. `tick` is told how
/// many have settled, several times a second, and ends the wait by failing.
pub async fn settle(
    server: &ApiServer,
    plurals: &Plurals,
    objects: &[Value],
    patience: Patience,
    mut tick: impl FnMut(usize) -> Result<()>,
) -> Result<Vec<Standing>> {
    let positions: BTreeMap<ObjectName, usize> =
        objects.iter().enumerate().map(|(at, object)| (ObjectName::of(object), at)).collect();
    let mut standings = vec![Standing::of(&Value::Null); objects.len()];
    let mut untouched: BTreeSet<&str> = objects.iter().map(|it| text(&it["kind"])).collect();
    let (sender, mut events) = unbounded_channel();
    let collections: BTreeSet<String> =
        objects.iter().map(|object| collection(plurals, object, "")).collect();
    let mut watches = JoinSet::new();
    for path in collections {
        let request = server.request(Method::GET, &format!("{path}?watch=true"));
        watches.spawn(watch(request, sender.clone()));
    }
    let applies = objects.iter().map(|object| async move {
        Ok::<_, anyhow::Error>((object, apply(server, plurals, object).await?))
    });
    let mut applies = futures::stream::iter(applies).buffer_unordered(REQUESTS_AT_ONCE).fuse();
    let (mut ticks, mut moved) = (tokio::time::interval(TICK), Instant::now());
    loop {
        let (name, standing) = tokio::select! {
            Some(applied) = applies.next() => {
                moved = Instant::now();
                let (object, Some(refusal)) = applied? else { continue };
                (ObjectName::of(object), Standing::Refused(refusal))
            }
            Some(event) = events.recv() => event,
            _ = ticks.tick() => {
                let settled = standings.iter().filter(|it| it.is_final()).count();
                tick(settled)?;
                let is_starting = !untouched.is_empty();
                let limit = if is_starting { patience.at_start } else { patience.later };
                if settled == objects.len() || applies.is_done() && moved.elapsed() > limit {
                    return Ok(standings);
                }
                continue;
            }
        };
        let Some(held) = positions.get(&name).map(|at| &mut standings[*at]) else { continue };
        // An object that is written again and again does not move.
        let is_retry = *held == Standing::Written && !standing.is_final();
        if *held != standing && !held.is_final() && !is_retry {
            untouched.remove(name.kind.as_str());
            (*held, moved) = (standing, Instant::now());
        }
    }
}

fn collection(plurals: &Plurals, object: &Value, namespace: &str) -> String {
    let scope = if namespace.is_empty() { "".into() } else { format!("namespaces/{namespace}/") };
    match plurals.get(text(&object["kind"])) {
        Some(plural) => format!("/apis/{}/{scope}{plural}", text(&object["apiVersion"])),
        None => format!("/api/v1/{scope}secrets"),
    }
}

/// A strict server-side apply of an object of an installed kind, or of a Secret. Gives the reason
/// if it is refused.
pub async fn apply(
    server: &ApiServer,
    plurals: &Plurals,
    object: &Value,
) -> Result<Option<String>> {
    let name = ObjectName::of(object);
    let collection = collection(plurals, object, &name.namespace);
    let path =
        format!("{collection}/{}?fieldManager={OWN_MANAGER}&fieldValidation=Strict", name.name);
    let attempt = || async {
        let request = server.request(Method::PATCH, &path).body(object.to_string());
        let request = request.header("content-type", "application/apply-patch+yaml");
        let Err(status) = answer(request).await? else { return Ok(None) };
        let message = text(&status["message"]);
        // A busy machine makes webhooks and etcd miss their deadlines.
        let is_late = ["deadline exceeded", "timed out", "imeout exceeded", "connection refused"];
        anyhow::ensure!(!is_late.iter().any(|words| message.contains(words)), "{message}");
        Ok(Some(message.to_owned()))
    };
    attempt.retry(ConstantBuilder::new().with_max_times(20)).await
}

/// A watch starts with the present state of each object, so one that ends is simply begun again.
async fn watch(request: RequestBuilder, sender: UnboundedSender<(ObjectName, Standing)>) {
    while let Some(request) = request.try_clone() {
        if let Ok(mut response) = request.send().await {
            let mut buffer = Vec::new();
            while let Ok(Some(chunk)) = response.chunk().await {
                buffer.extend_from_slice(&chunk);
                let mut events = serde_json::Deserializer::from_slice(&buffer).into_iter();
                while let Some(Ok(WatchEvent { object })) = events.next() {
                    let object = json!(object);
                    let _ = sender.send((ObjectName::of(&object), Standing::of(&object)));
                }
                let used = events.byte_offset();
                buffer.drain(..used);
            }
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

#[derive(Deserialize)]
struct WatchEvent {
    object: WatchedObject,
}

/// Without the spec and the managed fields, which are most of an object.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct WatchedObject {
    kind: String,
    metadata: WatchedMetadata,
    status: Value,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct WatchedMetadata {
    name: String,
    namespace: String,
    generation: i64,
}
