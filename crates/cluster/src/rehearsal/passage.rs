//! The one way from the proxy to GCP: the read-only client, with the user's token.

use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tf2kcc_gcp::request::Request;
use tf2kcc_gcp::{Client, Failure, FailureCause};

use super::call::{ApiCall, Reply};
use super::recorder::Reads;
use super::redaction::Redactor;
use super::refusals::RefusalBook;

/// The reads that give a secret's payload, an API key, and a parameter with its secrets.
const SECRET_READS: [&str; 4] = [":access", "/keystring", ":getkeystring", ":render"];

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
        let address = percent_decode_str(call.address()).decode_utf8_lossy().to_lowercase();
        let is_secret = SECRET_READS.iter().any(|read| address.contains(read));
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
            let texts =
                [&answer["payload"]["data"], &answer["keyString"], &answer["renderedPayload"]];
            for text in texts.into_iter().filter_map(Value::as_str) {
                let decoded = BASE64_STANDARD.decode(text).unwrap_or_default();
                self.redactor.learn(text);
                self.redactor.learn(&String::from_utf8_lossy(&decoded));
            }
        }
        Ok(answer)
    }
}
