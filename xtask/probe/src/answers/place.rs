//! Where a made-up resource is: its name, and the parts of that.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::Value;
use tf2kcc_catalog::model::{Api, Mapping};
use tf2kcc_catalog::template;
use tf2kcc_catalog::value::last_segment;
use tf2kcc_gcp::call::ApiCall;

use crate::hints::TypeHints;

pub struct ProbePlace {
    /// `//HOST/PATH`.
    pub full_name: String,
    /// The variables of its pattern, which are named like attributes.
    pub parts: BTreeMap<String, String>,
    /// Those, the hints' variables, and `@`, `id` and `number`.
    variables: BTreeMap<String, String>,
}

impl ProbePlace {
    /// `word` starts each ID that no hint gives.
    pub fn new(mapping: &Mapping, api: &Api, hints: &TypeHints, number: &str, word: &str) -> Self {
        let (host, pattern) = api.names[0].split_once('/').unwrap_or_default();
        let mut place = Self {
            full_name: String::new(),
            parts: BTreeMap::new(),
            variables: hints.variables.clone(),
        };
        place.variables.insert("number".into(), number.into());
        place.variables.insert("word".into(), word.into());
        // A hint may rest on another.
        for name in hints.variables.keys().cycle().take(2 * hints.variables.len()) {
            place.variables.insert(name.clone(), place.fill(&place.variables[name]));
        }
        let segments: Vec<&str> = hints.name.as_deref().unwrap_or(pattern).split('/').collect();
        let mut path = Vec::new();
        for (position, segment) in segments.iter().enumerate() {
            let variable = segment.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let is_last = position + 1 == segments.len();
            let made_up = match is_last {
                true if mapping.server_generated_id => number.to_owned(),
                true => format!("{word}{number}"),
                false => format!("up{position}x{number}"),
            };
            let hinted = |name: &str| place.variables.get(name).cloned();
            let own = hinted("id").filter(|_| is_last);
            path.push(match variable {
                Some(name) => {
                    let value = own.or_else(|| hinted(name)).unwrap_or(made_up);
                    place.parts.insert(name.replace('+', ""), value.clone());
                    value
                }
                None if *segment == "*" => own.unwrap_or(made_up),
                None => place.fill(segment),
            });
        }
        let path = path.join("/");
        place.variables.extend(place.parts.clone());
        place.variables.insert("id".into(), last_segment(&path).into());
        place.full_name = format!("//{host}/{path}");
        place.variables.insert("@".into(), path);
        place
    }

    pub fn path(&self) -> &str {
        self.variable("@")
    }

    pub fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn render(&self, text: &str) -> Option<String> {
        template::render(text, |name| {
            let value = self.variables.get(name.trim_start_matches('%'))?;
            Some(Cow::Borrowed(value.as_str()))
        })
    }

    /// A text that is no template stays as it is.
    pub fn fill(&self, text: &str) -> String {
        self.render(text).unwrap_or_else(|| text.to_owned())
    }

    pub fn fill_all(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.fill(text).into(),
            Value::Array(items) => items.iter().map(|item| self.fill_all(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, it)| (self.fill(key), self.fill_all(it))).collect()
            }
            other => other.clone(),
        }
    }

    /// The read that one of the catalog's URL templates stands for.
    pub fn read(&self, url: &str) -> Result<ApiCall> {
        let (method, url) = url.split_once(' ').unwrap_or(("GET", url));
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let address =
            self.render(address).with_context(|| format!("its name does not fill {url}"))?;
        let query: Vec<String> = query.split('&').filter_map(|pair| self.render(pair)).collect();
        Ok(ApiCall {
            method: method.into(),
            ..ApiCall::get(&format!("{address}?{}", query.join("&")))
        })
    }
}
