//! A request to one of Google's REST APIs, and what it is about.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| pattern("^(?:[a-z]+/)?(?:v[0-9][a-z0-9]*|beta|alpha)/"));
/// Compute and Cloud SQL put a method after a slash, where others have a colon.
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?::([a-z][A-Za-z]*)|/((?:get|list|set|update|patch|resize|add|remove|delete|create|apply\
         |start|stop|suspend|resume|restart|attach|detach|expand|switch|enable|disable|move)\
         (?:[A-Z][A-Za-z0-9]*)?))$",
    )
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiCall {
    pub method: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl ApiCall {
    pub fn get(url: &str) -> Self {
        Self { method: "GET".into(), url: url.into(), body: Value::Null }
    }

    /// The URL without its query.
    pub fn address(&self) -> &str {
        self.url.split('?').next().unwrap_or_default().trim_end_matches('/')
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let pairs = self.url.split_once('?')?.1.split('&').filter_map(|it| it.split_once('='));
        let values: Vec<_> = (pairs.filter(|(key, _)| *key == name))
            .map(|(_, value)| percent_decode_str(value).decode_utf8_lossy())
            .collect();
        (!values.is_empty()).then(|| values.join(","))
    }

    /// The service and the path, the same for each version and regional host of an API:
    /// `pubsub/projects/acme/topics/orders`.
    pub fn key(&self) -> String {
        let address = self.address().trim_start_matches("https://");
        let (host, path) = address.split_once('/').unwrap_or((address, ""));
        let path = percent_decode_str(path).decode_utf8_lossy();
        let service = match host.split('.').next().unwrap_or_default() {
            "www" => path.split('/').next(),
            label => label.rsplit('-').next(),
        };
        format!("{}/{}", service.unwrap_or_default(), VERSION.replace(&path, ""))
    }

    /// The API, such as `pubsub`.
    pub fn service(&self) -> String {
        self.key().split('/').next().unwrap_or_default().to_owned()
    }

    /// Whether its query can make it something else than it seems: Google's APIs take a method and
    /// headers from there, and can answer with a file's content.
    pub fn has_overrides(&self) -> bool {
        let query = self.url.split_once('?').unwrap_or_default().1;
        let query = percent_decode_str(query).decode_utf8_lossy().to_lowercase();
        query.split(['&', ';']).any(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            match name.trim_start_matches('$') {
                "alt" => value != "json",
                "fields" | "prettyprint" | ".xgafv" => false,
                _ => name.starts_with('$') || name.contains("method") || name.contains("header"),
            }
        })
    }

    /// The address of the resource, and the custom method that is called on it.
    pub fn resource_and_verb(&self) -> (&str, Option<&str>) {
        let address = self.address();
        // A resource may be named like a method, so the request must be of a sort that calls one.
        let is_method = |verb: &str| {
            let reads = verb.starts_with("get") || verb.starts_with("list");
            let patches = self.method == "PATCH"
                && address.ends_with(&format!(":{verb}"))
                && verb.starts_with("update");
            self.method == "POST" || patches || reads && verb.contains(char::is_uppercase)
        };
        let found = VERB.captures(address).and_then(|found| found.get(1).or(found.get(2)));
        match found.filter(|verb| is_method(verb.as_str())) {
            Some(verb) => (&address[..verb.start() - 1], Some(verb.as_str())),
            None => (address, None),
        }
    }

    /// Whether it gives a secret's payload, an API key, or a parameter with its secrets.
    pub fn reads_a_secret(&self) -> bool {
        let address = percent_decode_str(self.address()).decode_utf8_lossy().to_lowercase();
        [":access", "/keystring", ":getkeystring", ":render"].iter().any(|it| address.contains(it))
    }

    /// Whether its name says that it only reads. That is no leave to pass it on.
    pub fn is_read(&self) -> bool {
        let reads = |verb: &str| {
            ["get", "list", "search", "testIam"].iter().any(|start| verb.starts_with(start))
        };
        self.method == "GET"
            || self.method == "POST" && self.resource_and_verb().1.is_some_and(reads)
    }
}

/// What the answer to [`ApiCall::reads_a_secret`] holds.
pub fn payloads(answer: &Value) -> impl Iterator<Item = &str> {
    let texts = [&answer["payload"]["data"], &answer["keyString"], &answer["renderedPayload"]];
    texts.into_iter().filter_map(Value::as_str)
}

impl Reply {
    pub fn ok(body: Value) -> Self {
        Self { status: 200, body }
    }

    pub fn not_found() -> Self {
        Self::error(404, "NOT_FOUND", "not found")
    }

    /// With a status that no client tries again by itself.
    pub fn refusal(message: &str) -> Self {
        Self::error(400, "INVALID_ARGUMENT", message)
    }

    pub fn error(status: u16, name: &str, message: &str) -> Self {
        Self {
            status,
            body: json!({"error": {"code": status, "status": name, "message": message}}),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_regional_hosts_share_a_key() {
        for (url, key) in [
            ("www.googleapis.com/compute/v1/projects/p?alt=json", "compute/projects/p"),
            ("compute.googleapis.com/compute/beta/projects/p/", "compute/projects/p"),
            ("us-east1-aiplatform.googleapis.com/v1beta1/a%2Fb", "aiplatform/a/b"),
            ("sqladmin.googleapis.com/sql/v1beta4/projects/p", "sqladmin/projects/p"),
        ] {
            assert_eq!(ApiCall::get(&format!("https://{url}")).key(), key);
        }
    }

    #[test]
    fn a_query_may_only_shape_the_answer() {
        for (query, overrides) in [
            ("", false),
            ("?%24alt=json%3Benum-encoding%3Dint&prettyPrint=false", false),
            ("?updateMask=httpTarget.httpMethod", false),
            ("?%24%68ttpMethod=DELETE", true),
            ("?a=b;_method=PUT", true),
            ("?$httpHeaders=X-HTTP-Method-Override:DELETE", true),
            ("?alt=media", true),
        ] {
            let call = ApiCall::get(&format!("https://h/v1/a{query}"));
            assert_eq!(call.has_overrides(), overrides, "{query}");
        }
    }

    #[test]
    fn a_post_reads_only_by_a_reading_verb() {
        for (path, verb, is_read) in [
            ("topics/t:getIamPolicy", Some("getIamPolicy"), true),
            ("groups/g/listInstances", Some("listInstances"), true),
            ("disks/d/setLabels", Some("setLabels"), false),
            ("instances/i/stop", Some("stop"), false),
            ("global/addresses", None, false),
            ("projects/p/settings", None, false),
        ] {
            let call =
                ApiCall { method: "POST".into(), ..ApiCall::get(&format!("https://h/v1/{path}")) };
            assert_eq!((call.resource_and_verb().1, call.is_read()), (verb, is_read), "{path}");
        }
    }
}
