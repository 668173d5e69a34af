//! Full resource names, the types that they belong to, and the requests that read them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;
use tf2kcc_catalog::model::{Api, Mapping};
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::value::{last_segment, relative};
use tf2kcc_catalog::{Catalog, template};

use super::failure::Failure;
use super::request::{Request, escape};
use super::select::text;

type Variables = BTreeMap<String, String>;

/// A cloud resource of a known type. For a grant, it is the resource that holds the policy.
#[derive(Clone)]
pub struct Located<'c> {
    pub mapping: &'c Mapping,
    pub api: &'c Api,
    /// The relative name.
    pub path: String,
    /// The parts of the name, by the attribute that holds each.
    pub variables: Variables,
}

/// The host and the path of `//HOST/PATH`, if the host is Google's.
fn split(name: &str) -> Option<(&str, &str)> {
    let (host, path) = name.strip_prefix("//")?.split_once('/')?;
    (host.ends_with(".googleapis.com") && !path.is_empty()).then_some((host, path))
}

pub fn check_name(name: &str) -> anyhow::Result<()> {
    split(name).map(drop).ok_or_else(|| {
        tf2kcc_core::hint::hinted(
            format!("{name:?} is not the full name of a Google Cloud resource"),
            "spell it as Cloud Asset Inventory does: //pubsub.googleapis.com/projects/acme/topics/orders",
        )
    })
}

impl<'c> Located<'c> {
    /// The types that a full name can be of, the likeliest first.
    pub fn resources(catalog: &'c Catalog, name: &str) -> Vec<Self> {
        Self::by_name(catalog, name, false)
    }

    /// The policy of the resource with a full name, if Config Connector can grant on it.
    pub fn policy(catalog: &'c Catalog, name: &str) -> Option<Self> {
        Self::by_name(catalog, name, true).into_iter().next()
    }

    fn by_name(catalog: &'c Catalog, name: &str, is_policy: bool) -> Vec<Self> {
        let Some((host, path)) = split(name) else { return Vec::new() };
        let prefix = format!("{host}/");
        let patterns = catalog.index.names.range(prefix.clone()..);
        let mut found = Vec::new();
        for (pattern, mappings) in patterns.take_while(|(it, _)| it.starts_with(&prefix)) {
            let Some(variables) = capture(pattern, path) else { continue };
            let literals = pattern.split('/').filter(|it| !it.starts_with(['{', '*'])).count();
            for mapping in mappings.iter().filter_map(|name| catalog.mapping(name)) {
                let Some(api) = mapping.api.as_ref().filter(|api| api.is_policy == is_policy)
                else {
                    continue;
                };
                let located =
                    Self { mapping, api, path: path.into(), variables: variables.clone() };
                found.push((literals, located));
            }
        }
        found.sort_by_key(|(literals, it)| (std::cmp::Reverse(*literals), it.api.when.is_empty()));
        // A looser fit is of another collection, whose parent has the same start.
        let closest = found.first().map(|(literals, _)| *literals);
        found
            .into_iter()
            .filter(|(literals, _)| Some(*literals) == closest)
            .map(|(_, it)| it)
            .collect()
    }

    /// Where the resource with these values is. None if its type has no read, or they do not say.
    pub fn by_values(mapping: &'c Mapping, values: &Values) -> Option<Self> {
        let api = mapping.api.as_ref()?;
        let attribute = |name: &str| text(&values.attributes[name]).filter(|it| !it.is_empty());
        let stated = ["id", "self_link", "name"].into_iter().filter(|_| !api.is_policy);
        let mut paths: Vec<String> = stated.filter_map(attribute).collect();
        paths.push(values.path.clone());
        paths.retain(|path| path.contains('/'));
        let fits = |path: &str| {
            let variables = api.names.iter().find_map(|pattern| capture(pattern, path))?;
            Some((path.to_owned(), variables))
        };
        let filled = |pattern: &String| {
            // All that a grant says of its target is in its path.
            let is_alone = api.is_policy && pattern.matches('{').count() == 1;
            fits(&fill(
                pattern,
                |it| if is_alone { Some(values.path.clone()) } else { attribute(it) },
            )?)
        };
        let (path, mut variables) = (paths.iter().find_map(|path| fits(relative(path))))
            .or_else(|| api.names.iter().find_map(filled))?;
        for name in template::variables(&api.url) {
            if let (None, Some(value)) = (variables.get(name), attribute(name)) {
                variables.insert(name.to_owned(), last_segment(&value).to_owned());
            }
        }
        Some(Self { mapping, api, path, variables })
    }

    /// An inventory names some resources by number, and a grant has to name them as their `id` does.
    pub fn rename(&mut self, id: &str) {
        let captured = self.api.names.iter().find_map(|pattern| capture(pattern, id));
        if let Some(variables) = captured.filter(|_| super::is_number(last_segment(&self.path))) {
            (self.path, self.variables) = (id.to_owned(), variables);
        }
    }

    pub fn set_project(&mut self, number: &str, id: &str) {
        let by_number = format!("projects/{number}");
        for (name, value) in self.variables.iter_mut().chain([(&String::new(), &mut self.path)]) {
            let rest =
                value.strip_prefix(&by_number).filter(|it| it.is_empty() || it.starts_with('/'));
            if let Some(rest) = rest {
                *value = format!("projects/{id}{rest}");
            } else if name.starts_with("project") && value == number {
                id.clone_into(value);
            }
        }
        self.variables.entry("project".to_owned()).or_insert_with(|| id.to_owned());
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        if name == "@" { Some(&self.path) } else { self.variables.get(name).map(String::as_str) }
    }

    pub fn render(&self, template: &str) -> Option<String> {
        template::render(template, |name| self.variable(name).map(Cow::Borrowed))
    }

    /// Fills in a URL. A parameter of the query that has no value is left out.
    pub fn request(&self, url: &str, answer: &Value) -> Result<Request, Failure> {
        // Some names hold another name, escaped.
        let escape_once = |segment: &str| escape(segment).replace("%252F", "%2F");
        let escaped = |name: &str| {
            let own = self.variable(name.trim_start_matches('%')).map(str::to_owned);
            let value = own.or_else(|| text(super::select::select(answer, name).first()?))?;
            let segments = relative(&value).split('/');
            if segments.clone().any(|segment| segment == "." || segment == "..") {
                return None;
            }
            let slash = if name.starts_with('%') { "%2F" } else { "/" };
            Some(Cow::Owned(segments.map(escape_once).collect::<Vec<_>>().join(slash)))
        };
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let address = template::render(address, escaped)
            .ok_or_else(|| Failure::broken("its name does not say where it is"))?;
        let pairs = query.split('&').filter_map(|pair| template::render(pair, escaped));
        match pairs.collect::<Vec<_>>().join("&") {
            query if query.is_empty() => Request::new(&address),
            query => Request::new(&format!("{address}?{query}")),
        }
    }
}

/// Matches a path against a pattern that starts with a host.
fn capture(pattern: &str, path: &str) -> Option<Variables> {
    let pattern: Vec<&str> = pattern.split('/').skip(1).collect();
    let segments: Vec<&str> = path.split('/').collect();
    // A pattern has at most one variable of several segments, which takes those that are over.
    let mut spare = segments.len().checked_sub(pattern.len())?;
    let (mut rest, mut variables) = (segments.as_slice(), Variables::new());
    for part in pattern {
        let variable = part.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        let extra = if part.starts_with("{+") { std::mem::take(&mut spare) } else { 0 };
        let (taken, after) = rest.split_at_checked(1 + extra)?;
        match variable {
            _ if taken == [""] => return None,
            Some(name) => drop(variables.insert(name.replace('+', ""), taken.join("/"))),
            None if part == "*" || taken == [part] => {}
            None => return None,
        }
        rest = after;
    }
    rest.is_empty().then_some(variables)
}

fn fill(pattern: &str, value: impl Fn(&str) -> Option<String>) -> Option<String> {
    let part = |part: &str| match part.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
        Some(name) => match name.strip_prefix('+') {
            Some(name) => Some(relative(&value(name)?).to_owned()),
            None => Some(last_segment(&value(name)?).to_owned()),
        },
        None => (part != "*").then(|| part.to_owned()),
    };
    Some(pattern.split('/').skip(1).map(part).collect::<Option<Vec<_>>>()?.join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn address(located: &Located) -> Result<String, Failure> {
        Ok(located.request(&located.api.url, &Value::Null)?.address(None))
    }

    fn of_state(terraform_type: &str, attributes: Value) -> Result<String, Failure> {
        let catalog = Catalog::load(None);
        let mapping = catalog.mapping_of_type(terraform_type).unwrap();
        address(&Located::by_values(mapping, &Values::new(mapping, attributes)).unwrap())
    }

    #[test]
    fn names_lead_to_their_type_and_url() {
        let catalog = Catalog::load(None);
        for (name, terraform_type, url) in [
            (
                "//storage.googleapis.com/logs",
                "google_storage_bucket",
                "storage.googleapis.com/storage/v1/b/logs",
            ),
            (
                "//container.googleapis.com/projects/p/zones/z/clusters/c",
                "google_container_cluster",
                "container.googleapis.com/v1beta1/projects/p/locations/z/clusters/c",
            ),
            (
                "//aiplatform.googleapis.com/projects/p/locations/eu/datasets/1",
                "google_vertex_ai_dataset",
                "eu-aiplatform.googleapis.com/v1beta1/projects/p/locations/eu/datasets/1",
            ),
            (
                "//pubsub.googleapis.com/projects/p/topics/a?b:publish",
                "google_pubsub_topic",
                "pubsub.googleapis.com/v1/projects/p/topics/a%3Fb%3Apublish",
            ),
        ] {
            let located = &Located::resources(&catalog, name)[0];
            assert_eq!(located.mapping.name, terraform_type);
            assert_eq!(address(located).unwrap(), format!("https://{url}"));
        }
    }

    #[test]
    fn a_state_cannot_lead_elsewhere() {
        let on = |region: &str| {
            let id = format!("projects/p/locations/{region}/datasets/1");
            of_state("google_vertex_ai_dataset", json!({"id": id}))
        };
        assert!(on("eu").is_ok());
        for region in ["example.com#", "example.com?", "example.com\\", "x@example.com:1#", ".."] {
            assert!(on(region).is_err(), "{region}");
        }
    }

    #[test]
    fn a_grant_is_read_from_the_policy_of_its_target() {
        assert_eq!(
            of_state("google_pubsub_topic_iam_member", json!({"topic": "projects/p/topics/t"}))
                .unwrap(),
            "https://pubsub.googleapis.com/v1/projects/p/topics/t:getIamPolicy?options.requestedPolicyVersion=3"
        );
    }
}
