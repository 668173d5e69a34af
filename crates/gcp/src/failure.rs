//! Why a read gave no answer, in words that name what is missing.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;

/// The `reason`s with which older APIs answer 403 where newer ones answer 429.
const RATE_LIMITS: [&str; 3] =
    ["rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED"];
const DISABLED: [&str; 2] = ["SERVICE_DISABLED", "accessNotConfigured"];
/// Cloud Storage's reason and its message. A download gives only one of them.
const CUSTOMER_KEY: [&str; 2] =
    ["IsEncryptedWithCustomerEncryptionKey", "encrypted by a customer-supplied encryption key"];
const LONGEST_MESSAGE: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: FailureCause,
    pub message: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureCause {
    /// There are no credentials, or Google rejects them.
    Credentials,
    /// No connection could be made.
    Unreachable,
    Gone,
    /// A 404 that is not in the form of an API's errors, and may be a proxy's.
    NoSuchPage,
    Denied,
    /// With the wait that the server asked for.
    RateLimit(Option<Duration>),
    Transient(Option<Duration>),
    Broken,
}

impl Failure {
    pub fn new(cause: FailureCause, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause, message: message.into(), fix: fix.into() }
    }

    pub fn broken(message: impl Into<String>) -> Self {
        Self::new(
            FailureCause::Broken,
            message,
            "check the name, and any proxy or --endpoint on the way",
        )
    }

    /// Another try would take as long again, so there is none.
    pub fn past_a_limit(message: String, fix: &str) -> Self {
        Self::new(FailureCause::Broken, message, fix)
    }

    pub fn gone() -> Self {
        Self::new(FailureCause::Gone, "it does not exist", "check its name")
    }

    /// Reads an error in the form of <https://google.aip.dev/193>, or in the older one.
    pub fn of_answer(host: &str, status: StatusCode, wait: Option<Duration>, body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let error = &body["error"];
        let details = || ["details", "errors"].into_iter().filter_map(|key| error[key].as_array());
        let has_reason = |reasons: &[&str]| {
            details().flatten().any(|detail| reasons.iter().any(|it| detail["reason"] == *it))
        };
        let metadata = |key| details().flatten().find_map(|it| it["metadata"][key].as_str());
        // A download's errors are plain text.
        let plain = Some(text.trim()).filter(|it| it.starts_with(char::is_alphanumeric));
        let said = error["message"].as_str().or(plain).map(|text| format!(": {}", printable(text)));
        let message = format!("{host} answered {status}{}", said.unwrap_or_default());
        let slower = "try again with a lower --concurrency";
        match status.as_u16() {
            400 if CUSTOMER_KEY.iter().any(|sign| text.contains(sign)) => Self::new(
                FailureCause::Denied,
                "it is encrypted with a customer-supplied key, the backend's `encryption_key`",
                "let Terraform decrypt it: set GOOGLE_ENCRYPTION_KEY, and give --state the initialised directory",
            ),
            401 => Self::new(FailureCause::Credentials, message, ""),
            429 => Self::new(FailureCause::RateLimit(wait), message, slower),
            403 if has_reason(&RATE_LIMITS) => {
                Self::new(FailureCause::RateLimit(wait), message, slower)
            }
            403 if has_reason(&DISABLED) => {
                let service = printable(metadata("service").unwrap_or(host));
                let project = metadata("consumer").map(tf2kcc_catalog::value::last_segment);
                let flag = project.map(|id| format!(" --project {}", printable(id)));
                Self::new(
                    FailureCause::Denied,
                    format!("the API {service} is disabled ({message})"),
                    format!(
                        "run `gcloud services enable {service}{}`, or name a project that has it with --quota-project",
                        flag.unwrap_or_default()
                    ),
                )
            }
            403 => {
                let fix = match metadata("permission") {
                    Some(name) => format!("ask for the permission {}", printable(name)),
                    None => format!("ask for a role that may read it on {host}"),
                };
                Self::new(FailureCause::Denied, message, fix)
            }
            404 | 410 if error.is_object() => {
                Self::new(FailureCause::Gone, message, "check its name")
            }
            404 => Self { cause: FailureCause::NoSuchPage, ..Self::broken(message) },
            408 | 500..=599 => Self::new(FailureCause::Transient(wait), message, "try again later"),
            300..=399 => Self::broken(format!("{message}, and redirects are not followed")),
            _ => Self::broken(message),
        }
    }

    /// An error if every other read would fail alike.
    pub fn local(self) -> Result<Self, Self> {
        if matches!(self.cause, FailureCause::Credentials | FailureCause::Unreachable) {
            Err(self)
        } else {
            Ok(self)
        }
    }

    pub fn finding(&self) -> Finding {
        let message = self.message.trim_end_matches('.');
        if self.cause == FailureCause::Gone {
            return Finding::new(
                live_codes::GONE,
                format!("Adopting it would create it: {message}."),
            );
        }
        let (first, rest) = self.fix.split_at_checked(1).unwrap_or_default();
        Finding::new(live_codes::UNREAD, format!("It could not be read from GCP: {message}."))
            .fix(format!("{}{rest}.", first.to_uppercase()))
    }
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        hinted(failure.message, failure.fix)
    }
}

fn printable(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { ' ' } else { it }).take(LONGEST_MESSAGE).collect()
}
