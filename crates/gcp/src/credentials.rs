//! Who the requests are made as. Nothing is looked up before the first request.

use std::path::PathBuf;
use std::time::Duration;

use google_cloud_auth::credentials::{
    Builder, CacheableResource, Credentials, CredentialsProvider, EntityTag, impersonated,
};
use google_cloud_auth::errors::CredentialsError;
use http::header::AUTHORIZATION;
use http::{Extensions, HeaderMap, HeaderValue};
use tokio::sync::Mutex;

use super::failure::{Failure, FailureCause};

const TOKEN_VARIABLE: &str = "GOOGLE_OAUTH_ACCESS_TOKEN";
const LONGEST_SIGN_IN: Duration = Duration::from_secs(30);

pub struct SignIn {
    token: Option<String>,
    service_account: Option<String>,
    /// With how many came before them. The library renews their token before it expires.
    current: Mutex<(usize, Option<Credentials>)>,
}

impl SignIn {
    pub fn new(service_account: Option<String>) -> Self {
        let token = std::env::var(TOKEN_VARIABLE).ok().map(|token| token.trim().to_owned());
        Self {
            token: token.filter(|token| !token.is_empty()),
            service_account,
            current: Mutex::default(),
        }
    }

    /// Whether a token or a file of Application Default Credentials is at hand.
    pub fn is_at_hand(&self) -> bool {
        let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let settings = if cfg!(windows) {
            variable("APPDATA")
        } else {
            variable("HOME").map(|it| it.join(".config"))
        };
        let file = settings.map(|it| it.join("gcloud/application_default_credentials.json"));
        self.token.is_some()
            || variable("GOOGLE_APPLICATION_CREDENTIALS").or(file).is_some_and(|it| it.is_file())
    }

    /// The headers of a request, and the generation to give to [`Self::discard`] if they fail.
    pub async fn headers(&self) -> Result<(HeaderMap, usize), Failure> {
        let (credentials, generation) = {
            let (generation, slot) = &mut *self.current.lock().await;
            let credentials = slot.take().map_or_else(|| self.look_up(), Ok)?;
            (slot.insert(credentials).clone(), *generation)
        };
        match tokio::time::timeout(LONGEST_SIGN_IN, credentials.headers(Extensions::new())).await {
            Ok(Ok(CacheableResource::New { data, .. })) => Ok((data, generation)),
            Ok(Err(error)) => Err(self.failure(format!("cannot sign in to Google Cloud: {error}"))),
            _ => Err(self.failure("cannot sign in to Google Cloud: no token came in time")),
        }
    }

    /// Forgets a rejected token. Says whether there can be another.
    pub async fn discard(&self, rejected: usize) -> bool {
        let mut current = self.current.lock().await;
        if current.0 == rejected {
            *current = (rejected + 1, None);
        }
        self.token.is_none() || self.service_account.is_some()
    }

    pub fn failure(&self, message: impl Into<String>) -> Failure {
        let command = match self.token {
            Some(_) => format!("export {TOKEN_VARIABLE}=$(gcloud auth print-access-token)"),
            None => "gcloud auth application-default login".to_owned(),
        };
        let role = self.service_account.as_ref().map(|account| {
            format!(", as someone with roles/iam.serviceAccountTokenCreator on {account}")
        });
        let fix = format!("run `{command}`{}", role.unwrap_or_default());
        Failure::new(FailureCause::Credentials, message, fix)
    }

    /// Takes the token out of text that a server or a proxy wrote.
    pub fn scrub(text: &str, headers: &HeaderMap) -> String {
        let token = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.rsplit(' ').next());
        token.map_or_else(|| text.to_owned(), |it| text.replace(it, tf2kcc_core::secrets::REDACTED))
    }

    fn look_up(&self) -> Result<Credentials, Failure> {
        let own = match &self.token {
            Some(token) => FixedToken::new(token)
                .map(Credentials::from)
                .ok_or_else(|| self.failure(format!("{TOKEN_VARIABLE} holds no token")))?,
            // The text of a parser's error can quote the file.
            None => Builder::default().build().map_err(|error| {
                let fault = if error.is_loading() { "cannot be read" } else { "is not valid" };
                self.failure(format!("the file of Application Default Credentials {fault}"))
            })?,
        };
        let Some(account) = &self.service_account else { return Ok(own) };
        impersonated::Builder::from_source_credentials(own)
            .with_target_principal(account)
            .build()
            .map_err(|error| self.failure(format!("cannot impersonate {account}: {error}")))
    }
}

#[derive(Debug)]
struct FixedToken(HeaderValue);

impl FixedToken {
    fn new(token: &str) -> Option<Self> {
        let mut value = HeaderValue::from_str(&format!("Bearer {token}")).ok()?;
        value.set_sensitive(true);
        Some(Self(value))
    }
}

impl CredentialsProvider for FixedToken {
    async fn headers(
        &self,
        _: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        let data = HeaderMap::from_iter([(AUTHORIZATION, self.0.clone())]);
        Ok(CacheableResource::New { entity_tag: EntityTag::new(), data })
    }

    async fn universe_domain(&self) -> Option<String> {
        None
    }
}
