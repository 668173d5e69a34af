//! What Google's APIs say of their own requests: which `POST` only reads, and how to tell whether
//! two values of a field are the same.
//!
//! `cargo xtask shapes` writes `shapes.json`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Paths are without the API's version. In them `*` is one segment, and `**` any number.
#[derive(Default, Serialize, Deserialize)]
pub struct ServiceShapes {
    /// The revision of each discovery document that was read, by the API's version.
    pub revisions: BTreeMap<String, String>,
    /// The paths to which a `POST` only reads.
    pub reads: Vec<String>,
    /// The paths to which a `POST` makes something only if it is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ensures: Vec<String>,
    /// The type of the body that changes a resource, by its path.
    pub writes: BTreeMap<String, String>,
    /// The fields of which something is known, each with words of [`Fact`], `=DEFAULT` and `#Type`.
    pub types: BTreeMap<String, BTreeMap<String, String>>,
    /// The names of each enum's values, in the order of their numbers. `-` is an unused number.
    pub enums: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// To send its zero is the same as to leave it out.
    Zero,
    /// It says something by being there, even if it is empty.
    Presence,
    /// A list whose order does not count.
    Set,
    /// Its keys are the user's.
    Map,
    /// Any JSON, all of it the user's.
    Data,
    /// The server sets it.
    Output,
}

impl Fact {
    pub fn word(self) -> &'static str {
        match self {
            Self::Zero => "zero",
            Self::Presence => "presence",
            Self::Set => "set",
            Self::Map => "map",
            Self::Data => "data",
            Self::Output => "output",
        }
    }
}

/// What is known of a value in a request. By default, nothing.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    service: Option<&'static ServiceShapes>,
    words: &'static str,
}

impl Shape {
    /// Of the body of a write to this URL.
    pub fn of_write(url: &str) -> Self {
        let found = locate(url).and_then(|(service, path)| {
            let fitting = service.writes.iter().filter(|(pattern, _)| fits(pattern, path));
            let (_, words) = fitting.min_by_key(|(pattern, _)| pattern.matches('*').count())?;
            Some(Self { service: Some(service), words })
        });
        found.unwrap_or_default()
    }

    pub fn has(self, fact: Fact) -> bool {
        self.words.split(' ').any(|word| word == fact.word())
    }

    /// Whether it is a message of the API, so that its keys are fields.
    pub fn is_message(self) -> bool {
        self.fields().is_some()
    }

    /// Masks name a field in snake case.
    pub fn field(self, name: &str) -> Self {
        let letters = |name: &'_ str| name.replace('_', "").to_ascii_lowercase();
        let words = self.fields().and_then(|fields| {
            let alike = || Some(fields.iter().find(|(it, _)| letters(it) == letters(name))?.1);
            fields.get(name).or_else(alike)
        });
        Self { words: words.map_or("", String::as_str), ..self }
    }

    /// Of an element of this list, or of a value of this map.
    pub fn element(self) -> Self {
        let start = self.words.find('#').unwrap_or(self.words.len());
        Self { words: &self.words[start..], ..self }
    }

    /// Whether a field with this value says the same as one that is left out.
    pub fn is_as_absent(self, value: &Value) -> bool {
        let is_unspecified = |name: &str| name.ends_with("_UNSPECIFIED");
        match value {
            Value::Null => true,
            Value::Array(items) => items.is_empty(),
            Value::String(text) if text.is_empty() || is_unspecified(text) => true,
            Value::String(text) if self.default_text() == Some(text) => true,
            _ if value == 0 && self.enum_name(0).is_some_and(is_unspecified) => true,
            _ if !self.has(Fact::Zero) => false,
            Value::String(text) => {
                ["0", "0s", "false"].contains(&&**text) || self.enum_name(0) == Some(text)
            }
            _ => *value == false || value.as_f64() == Some(0.0),
        }
    }

    pub fn enum_name(self, number: u64) -> Option<&'static str> {
        let names = self.service?.enums.get(self.type_name()?)?;
        names.split(' ').nth(number.try_into().ok()?).filter(|name| *name != "-")
    }

    fn default_text(self) -> Option<&'static str> {
        self.words.split(' ').find_map(|word| word.strip_prefix('='))
    }

    fn fields(self) -> Option<&'static BTreeMap<String, String>> {
        self.service?.types.get(self.type_name()?)
    }

    fn type_name(self) -> Option<&'static str> {
        Some(self.words.split_once('#')?.1)
    }
}

/// Whether the API's discovery document has a reading method for a `POST` to this URL.
pub fn is_read_by_post(url: &str) -> bool {
    locate(url).is_some_and(|(service, path)| {
        // A server may take an escaped slash for a plain one, and so see another path.
        !path.to_ascii_lowercase().contains("%2f")
            && service.reads.iter().any(|pattern| fits(pattern, path))
    })
}

/// Whether a `POST` to this URL asks for something that Google gives again if it exists.
pub fn only_ensures(url: &str) -> bool {
    locate(url).is_some_and(|(service, path)| service.ensures.iter().any(|it| fits(it, path)))
}

/// Whether a `kind` is such as `sql#aclEntry`, which a write may add. Any other is a setting.
pub fn is_type_name(kind: &str) -> bool {
    kind.contains('#')
}

/// The API of a URL, and its path after the version.
pub fn service_and_path(url: &str) -> Option<(&str, &str)> {
    let address = url.strip_prefix("https://")?.split(['?', '#']).next()?;
    let (host, path) = address.split_once('/')?;
    let service = match Vec::from_iter(host.strip_suffix(".googleapis.com")?.split('.'))[..] {
        ["www"] => path.split('/').next()?,
        [label] => label.rsplit('-').next()?,
        [label, _, "rep"] => label,
        _ => return None,
    };
    let is_version = |segment: &str| {
        let number = segment.strip_prefix('v').unwrap_or_default();
        number.starts_with(|it: char| it.is_ascii_digit()) || matches!(segment, "alpha" | "beta")
    };
    let (first, rest) = path.split_once('/')?;
    let (version, rest) = if is_version(first) { (first, rest) } else { rest.split_once('/')? };
    is_version(version).then_some((service, rest))
}

#[derive(Deserialize)]
struct ShapesFile {
    #[serde(borrow)]
    services: BTreeMap<&'static str, &'static RawValue>,
}

type LazyShapes = (&'static RawValue, OnceLock<ServiceShapes>);

static SERVICES: LazyLock<BTreeMap<&str, LazyShapes>> = LazyLock::new(|| {
    let file: ShapesFile =
        serde_json::from_str(include_str!("../shapes.json")).expect("a test reads it");
    file.services.into_iter().map(|(name, raw)| (name, (raw, OnceLock::new()))).collect()
});

fn service(name: &str) -> Option<&'static ServiceShapes> {
    let (raw, parsed) = SERVICES.get(name)?;
    Some(parsed.get_or_init(|| serde_json::from_str(raw.get()).expect("a test reads it")))
}

fn locate(url: &str) -> Option<(&'static ServiceShapes, &str)> {
    let (name, path) = service_and_path(url)?;
    Some((service(name)?, path))
}

fn fits(pattern: &str, path: &str) -> bool {
    let (pattern, path) = match pattern.rsplit_once(':') {
        None => (pattern, Some(path)),
        Some((start, verb)) => (start, path.strip_suffix(verb).and_then(|it| it.strip_suffix(':'))),
    };
    let mut segments = path.into_iter().flat_map(|path| path.split('/'));
    for wanted in pattern.split('/') {
        match segments.next() {
            Some(_) if wanted == "**" => return true,
            Some(segment) if wanted == segment || wanted == "*" && !segment.is_empty() => {}
            _ => return false,
        }
    }
    segments.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    #[test]
    fn every_service_can_be_read() {
        assert!(SERVICES.len() > 100);
        assert!(SERVICES.keys().all(|name| !service(name).unwrap().revisions.is_empty()));
    }

    #[test]
    fn each_post_of_the_catalog_is_a_known_read() {
        let catalog = Catalog::load(None);
        let apis = catalog.all_mappings().filter_map(|mapping| mapping.api.as_ref());
        let mut unknown = Vec::new();
        for (api, url) in apis.filter_map(|api| Some((api, api.url.strip_prefix("POST ")?))) {
            let paths =
                api.names.iter().filter_map(|it| it.trim_start_matches('/').split_once('/'));
            let mut urls: Vec<String> = paths.map(|(_, path)| url.replace("{@}", path)).collect();
            urls.extend((!url.contains("{@}")).then(|| url.to_owned()));
            // Such a variable stands for several segments.
            urls.retain(|url| !url.contains("{+"));
            unknown.extend(urls.into_iter().filter(|url| !is_read_by_post(url)));
        }
        assert_eq!(unknown, [""; 0], "run `cargo xtask shapes`");
    }
}
