//! The one way from the proxy to GCP: the read-only client, with the user's token.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tf2kcc_gcp::request::Request;
use tf2kcc_gcp::{Client, Failure, FailureCause};

use super::recorder::Reads;
use super::redaction::Redactor;
use super::refusals::RefusalBook;
use tf2kcc_gcp::call::{ApiCall, Reply};

pub struct Passage {
    pub client: Client,
    pub reads_secrets: bool,
    pub refusals: Arc<RefusalBook>,
    pub redactor: Arc<Redactor>,
    /// The first failure after which every read would fail.
    pub breakdown: Arc<OnceLock<Failure>>,
}

impl Reads for Passage {
    async fn read(&self, call: &ApiCall) -> Reply {
        let why = match self.pass_on(call).await {
            Ok(answer) => return Reply::ok(answer),
            Err(Failure { cause: FailureCause::Gone | FailureCause::NoSuchPage, .. }) => {
                return Reply::not_found();
            }
            Err(failure) => {
                let why = format!("{}; {}", failure.message, failure.fix);
                if let Err(general) = failure.local() {
                    self.breakdown.get_or_init(|| general);
                }
                why
            }
        };
        // Not GCP's own status: some controllers take a 403 to mean that nothing is there.
        Reply::refusal(&self.refusals.unanswered(call.clone(), &why))
    }
}

impl Passage {
    async fn pass_on(&self, call: &ApiCall) -> Result<Value, Failure> {
        let is_secret = call.reads_a_secret();
        if is_secret && !self.reads_secrets {
            let message = "it reads a secret's payload";
            return Err(Failure::new(
                FailureCause::Denied,
                message,
                "allow that with --read-secrets",
            ));
        }
        let request = match call.method.as_str() {
            "GET" => Request::new(&call.url)?,
            _ => Request::new(&format!("POST {}", call.url))?.with_body(&call.body),
        };
        let answer = self.client.one_page(&request).await?;
        if is_secret {
            tf2kcc_gcp::call::payloads(&answer).for_each(|text| self.redactor.learn_encoded(text));
        }
        Ok(answer)
    }
}
