//! Tells which object a request was made for.
//!
//! Nothing in a request says so. But the controller repeats an error in the status of the object
//! that it was working on, so each refusal carries a number.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::effect;
use tf2kcc_gcp::call::ApiCall;
use tf2kcc_gcp::write;

const MARK: &str = "tf2kcc-refusal-";

#[derive(Clone, Debug)]
pub enum RefusedRequest {
    /// With the resource as it was before, if it exists.
    Write { call: ApiCall, live: Option<Value> },
    /// It was not understood, was not allowed, or got no answer from GCP.
    Unanswered { call: ApiCall, why: String },
}

#[derive(Clone, Debug)]
pub struct BookedRefusal {
    pub request: RefusedRequest,
    /// The positions of the objects whose status has named it.
    pub makers: BTreeSet<usize>,
}

pub struct Ticket {
    /// For the error's message.
    pub mark: String,
    pub is_traced: bool,
}

#[derive(Default)]
pub struct RefusalBook(Mutex<RefusalPages>);

#[derive(Default)]
struct RefusalPages {
    entries: Vec<BookedRefusal>,
    numbers: HashMap<String, usize>,
    /// The entries that were traced on an earlier page.
    closed: BTreeSet<usize>,
    first_of_page: usize,
}

impl RefusedRequest {
    pub fn call(&self) -> &ApiCall {
        let (Self::Write { call, .. } | Self::Unanswered { call, .. }) = self;
        call
    }

    /// The same for each try, although request IDs and the order of lists vary.
    fn gist(&self) -> String {
        let detail = match self {
            Self::Write { call, .. } if write::as_replacement(call).is_some() => call.body.clone(),
            Self::Write { call, live } => {
                json!(live.as_ref().map(|live| effect::changes(call, live, &|_, _| false)))
            }
            Self::Unanswered { why, .. } => json!(why),
        };
        format!("{} {} {detail}", self.call().method, self.call().key())
    }
}

impl RefusalBook {
    fn pages(&self) -> MutexGuard<'_, RefusalPages> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A request that is tried again keeps its number.
    pub fn enter(&self, request: RefusedRequest) -> Ticket {
        let gist = request.gist();
        let RefusalPages { entries, numbers, closed, .. } = &mut *self.pages();
        let number = *numbers.entry(gist).or_insert_with(|| {
            entries.push(BookedRefusal { request, makers: BTreeSet::new() });
            entries.len() - 1
        });
        Ticket {
            mark: format!("({MARK}{number})"),
            is_traced: !entries[number].makers.is_empty() || closed.contains(&number),
        }
    }

    /// Gives the message to answer with.
    pub fn unanswered(&self, call: ApiCall, why: &str) -> String {
        let ticket = self.enter(RefusedRequest::Unanswered { call, why: why.to_owned() });
        format!("{} {why}", ticket.mark)
    }

    /// Puts down to an object the refusals that the controller has named in what it `said` of it.
    pub fn trace(&self, said: &str, object: usize) {
        let numbers = said.split(MARK).skip(1).filter_map(|rest| rest.split(')').next());
        for number in numbers.filter_map(|number| number.parse::<usize>().ok()) {
            if let Some(entry) = self.pages().entries.get_mut(number) {
                entry.makers.insert(object);
            }
        }
    }

    /// What was first refused since the last time, or was named again.
    pub fn close_page(&self) -> Vec<BookedRefusal> {
        let RefusalPages { entries, closed, first_of_page, .. } = &mut *self.pages();
        let mut page = Vec::new();
        for (number, entry) in entries.iter_mut().enumerate() {
            let makers = std::mem::take(&mut entry.makers);
            closed.extend((!makers.is_empty()).then_some(number));
            if number >= *first_of_page || !makers.is_empty() {
                page.push(BookedRefusal { request: entry.request.clone(), makers });
            }
        }
        *first_of_page = entries.len();
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_traced_once_a_status_names_it() {
        let write = |query: &str, size: u8| RefusedRequest::Write {
            call: ApiCall {
                method: "PATCH".into(),
                url: format!("https://compute.googleapis.com/compute/v1/disks/d?{query}"),
                body: json!({"size": size}),
            },
            live: Some(json!({"size": 1})),
        };
        let book = RefusalBook::default();
        let first = book.enter(write("requestId=a", 2));
        assert!(!first.is_traced);
        book.trace(&format!("UpdateFailed: {} no, nor {MARK}99)", first.mark), 7);
        assert!(book.enter(write("requestId=b", 2)).is_traced);
        assert!(!book.enter(write("requestId=c", 3)).is_traced);
        let makers: Vec<_> = book.close_page().into_iter().map(|entry| entry.makers).collect();
        assert_eq!(makers, [BTreeSet::from([7]), BTreeSet::new()]);
        assert!(book.enter(write("requestId=d", 2)).is_traced && book.close_page().is_empty());
    }
}
