//! The only requests that can be sent: reads, to a host in `googleapis.com`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::{Value, json};
use tf2kcc_catalog::shapes::is_read_by_post;

use super::failure::Failure;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Request {
    url: Url,
    is_post: bool,
    /// As JSON, in the place of the usual one.
    body: Option<String>,
}

impl Request {
    /// Takes a URL, after `POST ` if it is to be sent so.
    pub fn new(text: &str) -> Result<Self, Failure> {
        let (address, is_post) = text.strip_prefix("POST ").map_or((text, false), |it| (it, true));
        let is_google = |url: &Url| {
            url.scheme() == "https"
                && url.domain().is_some_and(|host| host.ends_with(".googleapis.com"))
                && url.port().is_none()
                && url.username().is_empty()
                && url.password().is_none()
        };
        let url = Url::parse(address).ok().filter(is_google);
        let url = url.ok_or_else(|| Failure::broken("its name leads outside googleapis.com"))?;
        if is_post && !is_read_by_post(url.as_str()) {
            return Err(Failure::broken(format!("POST {} is not known to be a read", url.path())));
        }
        Ok(Self { url, is_post, body: None })
    }

    pub fn host(&self) -> &str {
        self.url.domain().unwrap_or_default()
    }

    pub fn with(&self, parameter: &str, value: &str) -> Self {
        let mut request = self.clone();
        request.url.query_pairs_mut().append_pair(parameter, value);
        request
    }

    /// It is sent only with a read by POST.
    pub fn with_body(self, body: &Value) -> Self {
        Self { body: Some(if body.is_null() { "{}".into() } else { body.to_string() }), ..self }
    }

    /// Version 3 is the only one in which a policy shows its conditions.
    pub(super) fn post_body(&self) -> Option<Value> {
        let is_policy = self.url.path().ends_with("getIamPolicy") && self.url.query().is_none();
        let policy = json!({"options": {"requestedPolicyVersion": 3}});
        let own = self.body.as_deref().and_then(|body| serde_json::from_str(body).ok());
        self.is_post.then(|| own.unwrap_or(if is_policy { policy } else { json!({}) }))
    }

    pub(super) fn address(&self, endpoint: Option<&Url>) -> String {
        let Some(endpoint) = endpoint else { return self.url.to_string() };
        let rest = self.url.as_str().trim_start_matches("https://");
        format!("{}/{rest}", endpoint.as_str().trim_end_matches('/'))
    }
}

/// Makes text one segment of a URL's path, or one value of its query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reads_to_google_can_be_made() {
        for allowed in [
            "https://pubsub.googleapis.com/v1/projects/p/topics/t",
            "POST https://cloudresourcemanager.googleapis.com/v1/projects/p:getIamPolicy",
            "POST https://cloudresourcemanager.googleapis.com/v1/projects/acme.com:p:getIamPolicy",
            "POST https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/g/listInstances",
        ] {
            assert!(Request::new(allowed).is_ok(), "{allowed}");
        }
        for refused in [
            "http://pubsub.googleapis.com/v1/x",
            "https://pubsub.googleapis.com.example.com/v1/x",
            "https://example.com/-aiplatform.googleapis.com/v1/x",
            "https://example.com#.googleapis.com/v1/x",
            "https://pubsub.googleapis.com@example.com/v1/x",
            "https://notgoogleapis.com/v1/x",
            "POST https://cloudresourcemanager.googleapis.com/v1/projects/p:setIamPolicy",
            "POST https://compute.googleapis.com/compute/v1/x/stop?/getIamPolicy",
            "POST https://firestore.googleapis.com/v1/projects/p/databases/d/documents/getIamPolicy",
            "POST https://firestore.googleapis.com/v1/projects/p/databases/d/documents/a:getIamPolicy",
            "POST https://firestore.googleapis.com/v1/projects/p/databases/d/documents/a/b/listInstances",
            "POST https://compute.googleapis.com/compute/v1/projects/p/global/listInstances",
            "POST https://iam.storage.googleapis.com/v1/projects/p/serviceAccounts/a:getIamPolicy",
            "POST https://iam.googleapis.com/v1/projects/p/serviceAccounts/a%2Fkeys%2Fk:getIamPolicy",
        ] {
            assert!(Request::new(refused).is_err(), "{refused}");
        }
    }
}
