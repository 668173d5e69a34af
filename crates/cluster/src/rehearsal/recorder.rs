//! What stands behind the proxy. It has reads answered, and records writes and acts as if they
//! had been made, so that the controller goes on to its next one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{ApiCall, Reply};
use super::effect;
use super::refusals::{RefusalBook, RefusedRequest};

const OPERATION: &str = "operation-rehearsed";
const CREATES_NOTHING: &str = "a rehearsal creates nothing";
/// The controller repeats it in the object's status, and then tries again.
pub(super) const STOPPED: &str = "a rehearsal stops each write until it knows whose it is";

/// Where reads go. No write is ever given to it.
pub trait Reads: Send + Sync + 'static {
    fn read(&self, call: &ApiCall) -> impl Future<Output = Reply> + Send;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exchange {
    Read {
        call: ApiCall,
        status: u16,
    },
    /// With the resource as it was before, if it exists.
    Write {
        call: ApiCall,
        live: Option<Value>,
    },
}

impl Exchange {
    pub fn call(&self) -> &ApiCall {
        let (Self::Read { call, .. } | Self::Write { call, .. }) = self;
        call
    }
}

pub struct Recorder<R> {
    reads: R,
    refusals: Option<Arc<RefusalBook>>,
    memory: Mutex<RecorderMemory>,
}

#[derive(Default)]
struct RecorderMemory {
    exchanges: Vec<Exchange>,
    /// By subject: the last answer, and what writes have made of it.
    read: HashMap<String, Value>,
    written: HashMap<String, Value>,
}

impl<R: Reads> Recorder<R> {
    pub fn new(reads: R) -> Self {
        Self { reads, refusals: None, memory: Mutex::default() }
    }

    /// It refuses each write until the book has traced it to an object.
    pub fn tracing(reads: R, refusals: Arc<RefusalBook>) -> Self {
        Self { refusals: Some(refusals), ..Self::new(reads) }
    }

    /// Gives the message to answer with.
    pub(super) fn refuse(&self, call: ApiCall, why: &str) -> String {
        self.refusals.as_ref().map_or_else(|| why.to_owned(), |book| book.unanswered(call, why))
    }

    /// All since the last time, in order.
    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.memory().exchanges)
    }

    fn memory(&self) -> MutexGuard<'_, RecorderMemory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn answer(&self, call: ApiCall) -> Reply {
        let key = call.key();
        match key.split('/').next() {
            Some("oauth2") => Reply::ok(
                json!({"access_token": "rehearsal", "token_type": "Bearer", "expires_in": 86400}),
            ),
            Some("openidconnect") => Reply::ok(json!({"email": "rehearsal@example.com"})),
            _ if key.contains(OPERATION) => Reply::ok(finished_operation()),
            _ if call.is_read() => self.read(call).await,
            _ => self.write(call).await,
        }
    }

    async fn read(&self, call: ApiCall) -> Reply {
        let subject = subject(&call);
        let written = self.memory().written.get(&subject).cloned();
        let reply = match written {
            Some(resource) => Reply::ok(also_an_operation(resource)),
            None => self.reads.read(&call).await,
        };
        let mut memory = self.memory();
        if reply.status == 200 {
            memory.read.insert(subject, reply.body.clone());
        }
        memory.exchanges.push(Exchange::Read { call, status: reply.status });
        reply
    }

    async fn write(&self, call: ApiCall) -> Reply {
        let (subject, key) = (subject(&call), call.key());
        let live = self.live(&call, &subject).await;
        if let Some(book) = &self.refusals {
            let ticket =
                book.enter(RefusedRequest::Write { call: call.clone(), live: live.clone() });
            if live.is_none() || !ticket.is_traced {
                let why = if live.is_none() { CREATES_NOTHING } else { STOPPED };
                return Reply::refusal(&format!("{} {why}", ticket.mark));
            }
        }
        let after = live.as_ref().map(|live| effect::applied(&call, live));
        let mut memory = self.memory();
        memory.written.extend(after.clone().map(|after| (subject, after)));
        memory.exchanges.push(Exchange::Write { call, live });
        let Some(after) = after else {
            return Reply::error(400, "FAILED_PRECONDITION", CREATES_NOTHING);
        };
        let has_own_operations =
            ["compute/", "container/", "sqladmin/"].iter().any(|it| key.starts_with(it));
        if has_own_operations && !key.ends_with("IamPolicy") {
            return Reply::ok(finished_operation());
        }
        Reply::ok(also_an_operation(after))
    }

    async fn live(&self, write: &ApiCall, subject: &str) -> Option<Value> {
        let (resource, verb) = write.resource_and_verb();
        if write.method == "POST" && verb.is_none() {
            return None;
        }
        let known = {
            let memory = self.memory();
            memory.written.get(subject).or(memory.read.get(subject)).cloned()
        };
        if known.is_some() {
            return known;
        }
        let reply = self.reads.read(&ApiCall::get(resource)).await;
        (reply.status == 200).then_some(reply.body)
    }
}

/// Some methods give the resource, and some an operation that is then read by its name. This
/// passes for both.
fn also_an_operation(mut resource: Value) -> Value {
    if let Some(members) = resource.as_object_mut() {
        members.insert("done".into(), true.into());
    }
    resource
}

fn finished_operation() -> Value {
    json!({"name": OPERATION, "status": "DONE", "done": true})
}

/// What a call is about: the same for a write and for the read that shows its result.
fn subject(call: &ApiCall) -> String {
    let (resource, verb) = call.resource_and_verb();
    let resource = ApiCall::get(resource).key();
    let verb = verb.unwrap_or_default();
    let noun = verb.trim_start_matches(char::is_lowercase);
    let constraint =
        call.body["constraint"].as_str().or(call.body["policy"]["constraint"].as_str());
    match (noun, call.parameter("priority"), constraint) {
        ("Rule", Some(priority), _) => format!("{resource} rule {priority}"),
        ("OrgPolicy", _, Some(constraint)) => format!("{resource} {constraint}"),
        ("IamPolicy" | "SyncAuthorization", ..) => format!("{resource} {noun}"),
        _ if call.is_read() && !verb.is_empty() => format!("{resource} {}", call.url),
        // The pages of a list, and lists by a filter, are not each other's answers.
        _ => ["pageToken", "filter", "name", "type"]
            .iter()
            .filter_map(|name| call.parameter(name))
            .fold(resource, |subject, value| format!("{subject} {value}")),
    }
}
