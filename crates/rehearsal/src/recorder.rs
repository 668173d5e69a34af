//! What stands behind the proxy. It has reads answered, and records writes and acts as if they
//! had been made, so that the controller goes on to its next one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::refusals::{RefusalBook, RefusedRequest};
use tf2kcc_gcp::call::{ApiCall, Reply};
use tf2kcc_gcp::write::{self, also_an_operation, subject};

/// The controller repeats it in an object's status.
pub const UNINTERPRETED: &str = "a rehearsal does not interpret this request";
pub(crate) const LARGEST_BODY: usize = 32 << 20;

pub const CREATES_NOTHING: &str = "a rehearsal creates nothing";
/// The controller repeats it in the object's status, and then tries again.
pub(crate) const STOPPED: &str = "a rehearsal stops each write until it knows whose it is";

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

pub struct WrittenResources(String, HashMap<String, Value>);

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
    pub(crate) fn refuse(&self, call: ApiCall, why: &str) -> String {
        self.refusals.as_ref().map_or_else(|| why.to_owned(), |book| book.unanswered(call, why))
    }

    /// All since the last time, in order.
    pub fn take_exchanges(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.memory().exchanges)
    }

    /// What writes have made of the resources whose name has this text.
    pub fn written(&self, text: &str) -> WrittenResources {
        let memory = self.memory();
        let own = memory.written.iter().filter(|(subject, _)| subject.contains(text));
        WrittenResources(text.into(), own.map(|(key, it)| (key.clone(), it.clone())).collect())
    }

    /// Undoes the later writes to those resources, and takes the requests about them.
    pub fn rewind(&self, WrittenResources(text, earlier): &WrittenResources) -> Vec<Exchange> {
        let mut memory = self.memory();
        memory.read.retain(|subject, _| !subject.contains(text));
        memory.written.retain(|subject, _| !subject.contains(text));
        memory.written.extend(earlier.clone());
        let is_own =
            |call: &ApiCall| call.url.contains(text) || call.body.to_string().contains(text);
        memory.exchanges.extract_if(.., |exchange| is_own(exchange.call())).collect()
    }

    fn memory(&self) -> MutexGuard<'_, RecorderMemory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn answer(&self, call: ApiCall) -> Reply {
        match write::routine_answer(&call) {
            Some(answer) => Reply::ok(answer),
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
        let subject = subject(&call);
        let live = self.live(&call, &subject).await;
        if let Some(book) = &self.refusals {
            let ticket =
                book.enter(RefusedRequest::Write { call: call.clone(), live: live.clone() });
            if live.is_none() || !ticket.is_traced {
                let why = if live.is_none() { CREATES_NOTHING } else { STOPPED };
                return Reply::refusal(&format!("{} {why}", ticket.mark));
            }
        }
        let after = live.as_ref().map(|live| write::applied(&call, live));
        let mut memory = self.memory();
        memory.written.extend(after.clone().map(|after| (subject, after)));
        let answer = after.map(|after| write::answer(&call, after));
        memory.exchanges.push(Exchange::Write { call, live });
        answer.map_or_else(|| Reply::error(400, "FAILED_PRECONDITION", CREATES_NOTHING), Reply::ok)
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
        (reply.status == 200).then(|| write::aim(write, reply.body))
    }
}
