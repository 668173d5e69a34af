//! Sends reads to Google's APIs: a bounded number at once, with time-outs, retries and paging.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use http::HeaderMap;
use reqwest::Url;
use serde_json::{Map, Value};
use tf2kcc_core::files::MAX_INPUT_BYTES;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::credentials::SignIn;
use super::failure::{Failure, FailureCause};
use super::limits::{LARGEST_ANSWER, PageCount, allowance};
use super::request::Request;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const RETRIES: usize = 3;
/// Quotas are per minute, and this many waits add up to more than one.
const RETRIES_AT_A_RATE_LIMIT: usize = 8;

#[derive(Clone, Debug)]
pub struct Options {
    pub endpoint: Option<Url>,
    pub concurrency: usize,
    pub timeout: Duration,
    pub service_account: Option<String>,
    pub quota_project: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        let (concurrency, timeout) = (32, Duration::from_secs(30));
        Self { endpoint: None, concurrency, timeout, service_account: None, quota_project: None }
    }
}

pub struct Client {
    http: reqwest::Client,
    options: Options,
    sign_in: SignIn,
    permits: Semaphore,
    has_connected: AtomicBool,
}

impl Client {
    pub fn new(options: Options) -> Result<Self> {
        let http = reqwest::Client::builder()
            .user_agent(concat!("tf2kcc/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(options.timeout)
            .read_timeout(options.timeout)
            .build()
            .context("cannot set up HTTPS")?;
        Ok(Self {
            http,
            sign_in: SignIn::new(options.service_account.clone()),
            permits: Semaphore::new(options.concurrency),
            has_connected: AtomicBool::new(false),
            options,
        })
    }

    /// Whether it can sign in without looking for a metadata server, which takes long where there
    /// is none.
    pub fn has_credentials(&self) -> bool {
        self.sign_in.is_at_hand()
    }

    pub fn concurrency(&self) -> usize {
        self.options.concurrency
    }

    /// A JSON object. The lists of further pages are added to those of the first.
    pub async fn json(&self, request: &Request) -> Result<Value, Failure> {
        let (start, mut count) = (Instant::now(), PageCount::default());
        let mut whole = self.page(request, &mut count).await?;
        let mut seen = HashSet::new();
        while let Some(Value::String(token)) = whole.remove("nextPageToken") {
            if token.is_empty() {
                break;
            }
            count.check(request.host(), start.elapsed(), self.options.timeout)?;
            let next = request.with("pageToken", &token);
            if !seen.insert(token) {
                return Err(Failure::broken(format!("{} repeats a page", request.host())));
            }
            for (key, value) in self.page(&next, &mut count).await? {
                match (whole.entry(key).or_insert(Value::Null), value) {
                    (Value::Array(earlier), Value::Array(more)) => earlier.extend(more),
                    (slot, value) => *slot = value,
                }
            }
        }
        Ok(whole.into())
    }

    /// A JSON object as it comes, for a caller that turns the pages itself.
    pub async fn one_page(&self, request: &Request) -> Result<Value, Failure> {
        self.page(request, &mut PageCount::default()).await.map(Value::from)
    }

    async fn page(
        &self,
        request: &Request,
        count: &mut PageCount,
    ) -> Result<Map<String, Value>, Failure> {
        let bytes = self.bytes(request, LARGEST_ANSWER).await?;
        let page: Map<String, Value> = serde_json::from_slice(&bytes).map_err(|_| {
            Failure::broken(format!("the answer of {} is not a JSON object", request.host()))
        })?;
        count.add(bytes.len(), page.values().filter_map(Value::as_array).all(Vec::is_empty));
        Ok(page)
    }

    /// The content of an object in Cloud Storage.
    pub async fn download(&self, request: &Request) -> Result<Vec<u8>, Failure> {
        self.bytes(request, MAX_INPUT_BYTES).await
    }

    async fn bytes(&self, request: &Request, largest: u64) -> Result<Vec<u8>, Failure> {
        // It is held while waiting too, so that a rate limit slows the whole run.
        let _permit = self.permits.acquire().await;
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_WAIT)
            .with_max_times(RETRIES_AT_A_RATE_LIMIT)
            .with_jitter();
        let mut failures = 0;
        let may_pass = |failure: &Failure| match failure.cause {
            FailureCause::RateLimit(_) => true,
            FailureCause::Transient(_) | FailureCause::Unreachable => {
                failures += 1;
                failures <= RETRIES
            }
            _ => false,
        };
        let wait = |failure: &Failure, planned: Option<Duration>| match failure.cause {
            FailureCause::RateLimit(Some(asked)) | FailureCause::Transient(Some(asked)) => {
                planned.filter(|_| asked <= LONGEST_WAIT).map(|planned| planned.max(asked))
            }
            _ => planned,
        };
        (|| self.signed(request, largest)).retry(backoff).when(may_pass).adjust(wait).await
    }

    /// A token can be revoked or expire early, so a rejected one is replaced once.
    async fn signed(&self, request: &Request, largest: u64) -> Result<Vec<u8>, Failure> {
        let mut may_renew = true;
        loop {
            let (headers, generation) = self.sign_in.headers().await?;
            let failure = match self.send(request, &headers, largest).await {
                Ok(body) => return Ok(body),
                Err(it) => Failure { message: SignIn::scrub(&it.message, &headers), ..it },
            };
            if failure.cause != FailureCause::Credentials {
                return Err(failure);
            }
            if !(std::mem::take(&mut may_renew) && self.sign_in.discard(generation).await) {
                let message = format!("the credentials are rejected: {}", failure.message);
                return Err(self.sign_in.failure(message));
            }
        }
    }

    async fn send(
        &self,
        request: &Request,
        headers: &HeaderMap,
        largest: u64,
    ) -> Result<Vec<u8>, Failure> {
        let address = request.address(self.options.endpoint.as_ref());
        let builder = match request.post_body() {
            Some(body) => self.http.post(address).json(&body),
            None => self.http.get(address),
        };
        let mut headers = headers.clone();
        if let Some(project) = self.options.quota_project.as_ref().and_then(|it| it.parse().ok()) {
            headers.insert("x-goog-user-project", project);
        }
        let lost = |error| self.lost(request, error);
        let (start, host) = (Instant::now(), request.host());
        let deadline = |received| start + allowance(self.options.timeout, received);
        let late = |_| {
            Failure::past_a_limit(
                format!("the answer of {host} has not ended after {} s", start.elapsed().as_secs()),
                "check any proxy or --endpoint on the way or, on a slow network, raise --gcp-timeout",
            )
        };
        let sent = timeout_at(deadline(0), builder.headers(headers).send());
        let mut response = sent.await.map_err(late)?.map_err(lost)?;
        self.has_connected.store(true, Ordering::Relaxed);
        let mut body = Vec::new();
        while let Some(chunk) =
            timeout_at(deadline(body.len()), response.chunk()).await.map_err(late)?.map_err(lost)?
        {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > largest {
                let limit = largest >> 20;
                return Err(Failure::broken(format!(
                    "the answer of {host} is larger than the limit of {limit} MiB"
                )));
            }
        }
        if response.status().is_success() {
            return Ok(body);
        }
        let asked = response.headers().get("retry-after");
        let wait = asked.and_then(|it| it.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        Err(Failure::of_answer(host, response.status(), wait, &body))
    }

    fn lost(&self, request: &Request, error: reqwest::Error) -> Failure {
        let is_offline = error.is_connect() && !self.has_connected.load(Ordering::Relaxed);
        let what = match error.is_timeout() {
            true => format!("nothing came for {} s", self.options.timeout.as_secs()),
            false => anyhow::Error::new(error.without_url()).root_cause().to_string(),
        };
        Failure::new(
            if is_offline { FailureCause::Unreachable } else { FailureCause::Transient(None) },
            format!("the connection to {} failed: {what}", request.host()),
            "check the network, HTTPS_PROXY and --endpoint, then try again",
        )
    }
}
