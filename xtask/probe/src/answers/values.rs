//! A plausible value for each chosen part of an answer.

use std::sync::LazyLock;

use heck::ToKebabCase;
use regex::Regex;
use serde_json::{Map, Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Reference, Role};
use tf2kcc_catalog::value::last_segment;

use super::bindings::folded;
use super::cover::Choice;
use super::outline::{OutlinePart, Tier, default_of};
use super::place::ProbePlace;
use crate::hints::{Hints, TypeHints};

static NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let roots = "projects|organizations|folders|accessPolicies|billingAccounts|tagKeys|tagValues";
    Regex::new(&format!(r#"(?:{roots})/[^ `"',)]*"#)).expect("a valid pattern")
});

/// The states of a resource that is simply there, the likeliest first.
const AT_REST: [&str; 16] = [
    "ACTIVE",
    "READY",
    "RUNNING",
    "RUNNABLE",
    "ENABLED",
    "SUCCEEDED",
    "CREATED",
    "AVAILABLE",
    "STATE_RUNNING",
    "RESERVED",
    "ESTABLISHED",
    "DONE",
    "ACCEPTED",
    "HEALTHY",
    "OK",
    "COMPLETED",
];
const COMPUTE: &str = "https://www.googleapis.com/compute/v1/";

pub struct Filler<'a> {
    pub catalog: &'a Catalog,
    pub all_hints: &'a Hints,
    pub hints: &'a TypeHints,
    pub place: &'a ProbePlace,
    pub service: &'a str,
    pub has_full_names: bool,
    /// The tier whose settings differ from their defaults.
    pub varied: Option<Tier>,
}

impl Filler<'_> {
    pub fn object(&self, parts: &[OutlinePart], chosen: &Choice) -> Value {
        let present: Vec<&OutlinePart> =
            parts.iter().filter(|it| chosen.contains(&*it.folded)).collect();
        let member =
            |part: &&OutlinePart| (part.name.to_owned(), self.member(part, &present, chosen));
        present.iter().map(member).collect::<Map<_, _>>().into()
    }

    fn keeps_default(&self, part: &OutlinePart) -> bool {
        self.varied != Some(part.tier)
    }

    fn member(&self, part: &OutlinePart, siblings: &[&OutlinePart], chosen: &Choice) -> Value {
        if let Some(hinted) = self.hints.value(&part.path) {
            return self.place.fill_all(hinted);
        }
        let element = match &*part.element.json_type {
            "object" => self.object(&part.parts, chosen),
            "array" => json!([]),
            _ => self.scalar(part, siblings),
        };
        match element {
            _ if part.is_list => json!([element]),
            _ if part.is_map => json!({"first": element}),
            _ => element,
        }
    }

    fn scalar(&self, part: &OutlinePart, siblings: &[&OutlinePart]) -> Value {
        let default =
            part.binding.and_then(default_of).filter(|it| !it.is_array() && !it.is_object());
        let is_text = part.element.json_type == "string";
        match (&*part.element.json_type, &*part.element.format) {
            ("boolean", _) if part.is_output => false.into(),
            ("boolean", _) => (self.keeps_default(part) || default.is_none()).into(),
            ("integer" | "number", _) | (_, "int64" | "uint64") => {
                let number = self.number(part, default);
                if is_text { number.to_string().into() } else { number }
            }
            _ => self.text(part, siblings, default.and_then(Value::as_str)).into(),
        }
    }

    fn number(&self, part: &OutlinePart, default: Option<&Value>) -> Value {
        let parsed = |text: &str| serde_json::from_str(text).ok().filter(Value::is_number);
        let default = default.and_then(|it| it.as_str().map_or(Some(it.clone()), parsed));
        let own = self.part_of_name(part).or_else(|| self.guess(part, false));
        if let Some(own) = own.as_deref().and_then(parsed) {
            return default.filter(|_| self.keeps_default(part)).unwrap_or(own);
        }
        // Siblings differ, so that a value in the wrong field shows.
        let varied = 3 + part.name.bytes().map(i64::from).sum::<i64>() % 17;
        let field = part.binding.and_then(|binding| binding.field);
        let least = field.and_then(|it| it.minimum).map_or(i64::MIN, |it| it as i64);
        let most = field.and_then(|it| it.maximum).map_or(i64::MAX, |it| it as i64);
        match default.filter(Value::is_number) {
            Some(default) if self.keeps_default(part) => default,
            _ if part.element.json_type == "number" => 0.25.into(),
            Some(default) => (default.as_i64().unwrap_or(varied) + 1).min(most).into(),
            None => varied.max(least).min(most).into(),
        }
    }

    fn text(&self, part: &OutlinePart, siblings: &[&OutlinePart], default: Option<&str>) -> String {
        let reference = part.binding.and_then(|binding| binding.field?.reference.as_ref());
        let by_format = || match &*part.element.format {
            "google-datetime" | "date-time" => Some(self.time(part)),
            "google-duration" => Some(default.unwrap_or("3600s").to_owned()),
            "byte" => Some("cHJvYmU=".to_owned()),
            _ => None,
        };
        let is_secret = part.binding.is_some_and(|binding| binding.attribute.sensitive);
        let secret = || format!("{}x{}x", self.place.variable("number"), part.name.to_lowercase());
        (self.own_name(part))
            .or_else(|| self.enum_value(part, siblings, default))
            .or_else(by_format)
            .or_else(|| reference.and_then(|reference| self.referent(part, reference)))
            .or_else(|| is_secret.then(secret))
            .or_else(|| default.map(str::to_owned))
            .or_else(|| self.described_name(part))
            .or_else(|| self.guess(part, true))
            .unwrap_or_else(|| {
                format!("{}-{}", part.name.to_kebab_case(), self.place.variable("number"))
            })
    }

    /// Probes share no value, since tf2kcc hides a secret's text wherever else it finds it.
    fn time(&self, part: &OutlinePart) -> String {
        let number: u64 = self.place.variable("number").parse().unwrap_or_default();
        let (month, day, hour) = (1 + number / 10 % 12, 1 + number / 120 % 28, number / 3360 % 24);
        let year = if part.name.starts_with("end") { 2032 } else { 2031 };
        format!("{year}-{month:02}-{day:02}T{hour:02}:00:00Z")
    }

    /// What the resource's own name decides.
    fn own_name(&self, part: &OutlinePart) -> Option<String> {
        let place = self.place;
        let is_compute = self.service == "compute";
        match &*part.path {
            "name" if self.has_full_names => Some(place.path().into()),
            "name" => Some(place.parts.get("name").map_or(place.variable("id"), |it| it).into()),
            "selfLink" => Some(place.variable("link").into()),
            "region" | "zone" if is_compute => Some(format!(
                "{COMPUTE}{}",
                place.render(&format!("{{@|through:{}s}}", part.path))?
            )),
            _ => self.part_of_name(part),
        }
    }

    fn part_of_name(&self, part: &OutlinePart) -> Option<String> {
        let attribute = part.binding?.attribute;
        let is_own = !part.path.contains('.') || attribute.role == Role::Name;
        self.place.parts.get(&attribute.name).filter(|_| is_own).cloned()
    }

    fn enum_value(
        &self,
        part: &OutlinePart,
        siblings: &[&OutlinePart],
        default: Option<&str>,
    ) -> Option<String> {
        let allowed = self.allowed(part);
        let is_state = part.is_output || part.is_state();
        let at_rest = AT_REST.into_iter().find(|state| is_state && allowed.contains(state));
        // A `type` names the block beside it that is in use.
        let names_block = |value: &&str| {
            let mut blocks = siblings.iter().filter(|it| it.element.json_type == "object");
            blocks.any(|block| folded(block.name).starts_with(&folded(value)))
        };
        let by_block = allowed.iter().copied().filter(names_block).max_by_key(|value| value.len());
        let kept = default.filter(|it| self.keeps_default(part) && allowed.contains(it));
        let idle = part.binding.iter().flat_map(|binding| &binding.attribute.idle);
        let is_other = |value: &&str| Some(*value) != default && idle.clone().all(|it| it != value);
        let other = allowed.iter().copied().find(is_other);
        at_rest.or(by_block).or(kept).or(other).or(allowed.first().copied()).map(str::to_owned)
    }

    /// The API's values that the provider takes too.
    fn allowed<'p>(&self, part: &'p OutlinePart) -> Vec<&'p str> {
        let declaration = part.binding.and_then(|binding| binding.declaration);
        let description = declaration.and_then(|it| it["description"].as_str()).unwrap_or_default();
        let listed = description.split_once("Possible values: [").map_or("", |(_, list)| list);
        let of_provider: Vec<&str> = listed.split('"').skip(1).step_by(2).collect();
        let element = part.element;
        let current = element.allowed.iter().enumerate().filter(|(at, _)| {
            // The first value of a protocol buffer's enum is its zero, which answers leave out.
            element.enum_deprecated.get(*at) != Some(&true) && (*at > 0 || !self.has_full_names)
        });
        let mut values: Vec<&str> = current.map(|(_, value)| value.as_str()).collect();
        if element.allowed.is_empty() {
            values = of_provider;
        } else if values.iter().any(|value| of_provider.contains(value)) {
            values.retain(|value| of_provider.contains(value));
        }
        let is_void =
            |it: &str| ["UNSPECIFIED", "UNKNOWN", "INVALID"].iter().any(|word| it.contains(word));
        values.retain(|value| !value.is_empty() && !is_void(&value.to_uppercase()));
        values
    }

    fn referent(&self, part: &OutlinePart, reference: &Reference) -> Option<String> {
        let is_regional = |path: &str| path.contains("/regions/");
        let mut targets: Vec<_> = (self.catalog.mappings_of_kind(&reference.kind))
            .filter_map(|mapping| Some((mapping, mapping.api.as_ref()?)))
            .collect();
        targets.sort_by_key(|(mapping, api)| {
            (is_regional(&api.names[0]) != is_regional(self.place.path()), mapping.name.len())
        });
        let (mapping, api) = targets.first()?;
        let (hints, number) = (self.all_hints.of(mapping), self.place.variable("number"));
        let target = ProbePlace::new(mapping, api, &hints, number, "other");
        let resolves = reference.resolves.as_deref().unwrap_or_default();
        let described = self.described_name(part);
        Some(match &*reference.kind {
            "IAMServiceAccount" if described.is_none() => last_segment(target.path()).into(),
            "ComputeAddress" if !resolves.contains("self_link") => return None,
            kind if self.service == "compute" && kind.starts_with("Compute") => {
                format!("{COMPUTE}{}", target.path())
            }
            "KMSCryptoKey" => target.path().into(),
            _ if described.is_some() => described?,
            "Project" | "StorageBucket" => {
                self.guess(part, true).unwrap_or_else(|| last_segment(target.path()).into())
            }
            _ if resolves == "{@id}" => last_segment(target.path()).into(),
            _ => target.path().into(),
        })
    }

    /// A name of the form that the description gives.
    fn described_name(&self, part: &OutlinePart) -> Option<String> {
        let found = NAME_PATTERN.find(&part.declared.description)?;
        let mut segments = found.as_str().trim_end_matches('.').split('/');
        let mut name = Vec::new();
        while let Some(collection) = segments.next().filter(|it| !it.is_empty()) {
            if !collection.chars().all(|letter| letter.is_ascii_alphanumeric()) {
                break;
            }
            name.push(collection);
            if collection != "global" {
                name.push(match (collection, segments.next()) {
                    ("locations", Some("global")) => "global",
                    ("projects", _) => self.place.variable("project"),
                    ("locations" | "regions", _) => self.place.variable("region"),
                    ("serviceAccounts", _) => self.place.variable("account"),
                    ("zones", _) => self.place.variable("zone"),
                    ("versions" | "cryptoKeyVersions", _) => "1",
                    _ if name.len() == 1 => self.place.variable("number"),
                    _ => "other",
                });
            }
        }
        let is_link = self.service == "compute" && !name.contains(&"locations");
        Some(format!("{}{}", if is_link { COMPUTE } else { "" }, name.join("/")))
    }

    fn guess(&self, part: &OutlinePart, wants_text: bool) -> Option<String> {
        let guess = self.all_hints.guesses.iter().find(|guess| {
            guess.value.is_string() == wants_text
                && guess.path.as_ref().is_none_or(|it| it.is_match(part.path.as_bytes()))
                && guess
                    .description
                    .as_ref()
                    .is_none_or(|it| it.is_match(part.declared.description.as_bytes()))
        })?;
        Some(guess.value.as_str().map_or_else(|| guess.value.to_string(), |it| self.place.fill(it)))
    }
}

/// Sets the value at a path, in each element of a list on the way.
pub fn put(into: &mut Value, path: &str, value: &Value) {
    match (into, path.split_once('.')) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| put(item, path, value)),
        (into @ (Value::Object(_) | Value::Null), Some((name, rest))) => {
            put(&mut into[name], rest, value)
        }
        (into @ (Value::Object(_) | Value::Null), None) => into[path] = value.clone(),
        _ => {}
    }
}

/// Whether there is a value at `path`, or that value at `path=VALUE`.
pub fn has(answer: &Value, test: &str) -> bool {
    let step = test.find(['.', '=']).unwrap_or(test.len());
    match (answer, test.split_at(step)) {
        (Value::Array(items), _) => items.iter().any(|item| has(item, test)),
        (_, ("", "")) => !answer.is_null(),
        (_, ("", value)) => answer.as_str().map_or(answer.to_string(), Into::into) == value[1..],
        (_, (name, rest)) => has(&answer[name], rest.trim_start_matches('.')),
    }
}
