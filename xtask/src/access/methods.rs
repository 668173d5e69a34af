//! From a request to its method in the discovery documents, and from that to its permissions.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use upstream::discovery::{self, DiscoveryDocument};

pub struct Method {
    /// Such as `pubsub.projects.topics.get`.
    pub id: String,
    pub starts_an_operation: bool,
    http_method: String,
    /// Without the API's version, as in the recorded requests.
    path: String,
}

/// By the API's name, those of its stable versions first.
pub struct Methods(HashMap<String, Vec<Method>>);

impl Methods {
    pub fn read(folder: &Path, apis: &BTreeSet<&str>) -> Result<Self> {
        let version = Regex::new("^(?:[a-z]+/)?(?:v[0-9][a-z0-9]*|beta|alpha)/")?;
        let mut files = discovery::files_in(folder)?;
        files.retain(|(api, ..)| apis.contains(api.as_str()));
        files.sort_by_key(|(_, version, _)| (version.contains("alpha"), version.contains("beta")));
        let mut all: HashMap<String, Vec<Method>> = HashMap::new();
        for (api, _, file) in files {
            let document = DiscoveryDocument::read(&file)?;
            all.entry(api).or_default().extend(document.methods().into_iter().map(|it| Method {
                id: it.id.clone(),
                starts_an_operation:
                    it.response.reference.iter().any(|it| it.ends_with("Operation")),
                http_method: it.http_method.clone(),
                path: version.replace(&document.path_of(it), "").into(),
            }));
        }
        Ok(Self(all))
    }

    /// Of those that fit, the first with the fewest variables.
    pub fn find(&self, http_method: &str, api: &str, path: &str) -> Option<&Method> {
        let own = self.0.get(api)?.iter().filter(|it| it.http_method == http_method);
        own.filter(|it| fits(&it.path, path)).min_by_key(|it| it.path.matches('{').count())
    }
}

fn fits(pattern: &str, path: &str) -> bool {
    let (pattern, verb) = pattern.rsplit_once(':').unwrap_or((pattern, ""));
    let (path, called) = path.rsplit_once(':').filter(|it| is_verb(it.1)).unwrap_or((path, ""));
    verb == called
        && pattern.split('/').count() == path.split('/').count()
        && pattern
            .split('/')
            .zip(path.split('/'))
            .all(|(it, step)| it.starts_with('{') || it == step)
}

fn is_verb(text: &str) -> bool {
    text.chars().all(char::is_alphabetic)
}

/// What `map.json` of iam-dataset has for each method.
#[derive(Deserialize)]
pub struct PermissionMap {
    api: HashMap<String, MappedApi>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MappedApi {
    methods: HashMap<String, MappedMethod>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MappedMethod {
    permissions: Vec<MappedPermission>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MappedPermission {
    name: String,
    low_confidence: bool,
    condition: Option<serde_json::Value>,
}

impl PermissionMap {
    /// Those that the method is known always to need.
    pub fn of(&self, method: &str) -> Vec<&str> {
        let api = method.split('.').next().and_then(|api| self.api.get(api));
        let all =
            api.and_then(|api| api.methods.get(method)).into_iter().flat_map(|it| &it.permissions);
        all.filter(|it| !it.low_confidence && it.condition.is_none()).map(|it| &*it.name).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_finds_its_most_exact_method() {
        let method = |id: &str, path: &str| Method {
            id: id.into(),
            starts_an_operation: false,
            http_method: "GET".into(),
            path: path.into(),
        };
        let own = vec![
            method("get", "projects/{p}/things/{t}"),
            method("policy", "projects/{p}/things/{t}:getIamPolicy"),
            method("default", "projects/{p}/things/default"),
        ];
        let methods = Methods(HashMap::from([("api".into(), own)]));
        for (path, id) in [
            ("projects/*/things/*", Some("get")),
            ("projects/*/things/*:getIamPolicy", Some("policy")),
            ("projects/*/things/default", Some("default")),
            ("projects/*/others/*", None),
        ] {
            assert_eq!(methods.find("GET", "api", path).map(|it| &*it.id), id, "{path}");
        }
    }
}
