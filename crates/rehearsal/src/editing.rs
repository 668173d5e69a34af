//! Applies one version of an object after another, and waits for the controller's word on each.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tf2kcc_catalog::value::text;
use tf2kcc_cluster::object::ObjectName;
use tokio::sync::watch::Sender;
use tokio::task::JoinSet;

use super::api_server::{ApiServer, Plurals};
use super::settling::{self, ObjectStanding, generation};

/// An object's generation, and its standing then.
type Heard = Sender<(i64, ObjectStanding)>;

pub struct Editor<'a> {
    server: &'a ApiServer,
    plurals: &'a Plurals,
    heard: BTreeMap<ObjectName, Heard>,
    _watches: JoinSet<()>,
}

impl<'a> Editor<'a> {
    /// For these objects, which need not exist yet.
    pub fn new(server: &'a ApiServer, plurals: &'a Plurals, objects: &[&Value]) -> Self {
        let unheard =
            |it: &&Value| (ObjectName::of(it), Heard::new((0, ObjectStanding::unheard())));
        let heard = BTreeMap::from_iter(objects.iter().map(unheard));
        let kinds = objects.iter().map(|it| (text(&it["kind"]), settling::served(plurals, it)));
        let mut watches = JoinSet::new();
        for kind in BTreeMap::from_iter(kinds).into_values() {
            let heard = heard.clone();
            watches.spawn(settling::watch(server.cluster.clone(), kind, move |object| {
                if let Some(own) = heard.get(&ObjectName::of(object)) {
                    own.send_replace((generation(object), ObjectStanding::of(object)));
                }
            }));
        }
        Self { server, plurals, heard, _watches: watches }
    }

    /// Why the API server or a webhook would not take it.
    pub async fn refusal(&self, object: &Value) -> Result<Option<String>> {
        Ok(settling::send(self.server, self.plurals, object, true).await?.err())
    }

    /// Gives its first standing that is no wait, or the last one when `patience` has run out.
    pub async fn apply(&self, object: &Value, patience: Duration) -> Result<ObjectStanding> {
        let applied = match settling::send(self.server, self.plurals, object, false).await? {
            Ok(applied) => generation(&applied),
            Err(refusal) => return Ok(ObjectStanding::Refused(refusal)),
        };
        let mut heard = self.heard[&ObjectName::of(object)].subscribe();
        let is_answer = |(generation, standing): &(i64, ObjectStanding)| {
            *generation >= applied && !standing.is_cut_short()
        };
        let answer = tokio::time::timeout(patience, heard.wait_for(is_answer)).await;
        Ok(answer.ok().and_then(Result::ok).map_or_else(ObjectStanding::unheard, |it| it.1.clone()))
    }
}
