//! Keeps secrets out of everything that is written.
//!
//! Before any other step sees a source, each secret in it is replaced by a sealed token, which
//! can be compared but not read. Only `--write-secrets` opens one again.

use std::collections::HashMap;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rayon::prelude::*;
use regex::Regex;
use serde_json::{Map, Value};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Attribute;

use crate::model::source::Resource;

const SEAL: &str = "\0sealed:";
pub const REDACTED: &str = "(sensitive)";
/// Copies of a shorter secret cannot be told from chance.
pub const SHORTEST_TRACED: usize = 8;
const LONGEST_COMMON_WORD: usize = 10;

/// The key of a map entry or an environment variable that says its value is a secret.
static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(^|[-_. ])(password|passwd|pass|pwd|passphrase|secret|token|authorization|(api|access|private|secret|service|encryption)[-_]?key)$").expect("a valid pattern")
});
/// Text that holds a credential wherever it stands.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
        r"://[^/:@ \n]+:[^/@ \n$<{][^/@ \n]*@",
        r"AIza[0-9A-Za-z_-]{35}",
        r"ya29\.[0-9A-Za-z_-]{20}",
        r#"(PASSWORD|PASSWD|SECRET|TOKEN|API_KEY)=["']?[A-Za-z0-9+][A-Za-z0-9+/=_!.-]{7}"#,
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});

pub fn is_sealed(text: &str) -> bool {
    // A template may have put it inside other text.
    text.as_bytes().contains(&0) && text.contains(SEAL)
}

pub fn seal(text: &str) -> String {
    format!("{SEAL}{}", crate::digest::hex(text, 64))
}

pub fn holds_sealed(value: &Value) -> bool {
    match value {
        Value::String(text) => is_sealed(text),
        Value::Array(items) => items.iter().any(holds_sealed),
        Value::Object(members) => members.values().any(holds_sealed),
        _ => false,
    }
}

/// Whether a state's attribute, given as a dotted path without indexes, is or may hold a secret.
pub fn is_secret(catalog: &Catalog, resource: &Resource, path: &str) -> bool {
    let overlaps = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let mut attributes = attributes_of(catalog, resource);
    let by_schema = path.split('.').any(|name| {
        let attribute = tf2kcc_catalog::attribute(attributes, name);
        attributes = attribute.map_or(&[], |attribute| &attribute.attributes);
        attribute.map_or_else(|| SECRET_KEY.is_match(name), |attribute| attribute.sensitive)
    });
    by_schema
        || resource.sensitive.iter().any(|marked| overlaps(marked, path) || overlaps(path, marked))
}

fn attributes_of<'c>(catalog: &'c Catalog, resource: &Resource) -> &'c [Attribute] {
    catalog.mapping_of_type(&resource.terraform_type).map_or(&[], |mapping| &mapping.attributes)
}

/// The secrets of a run.
#[derive(Default)]
pub struct Vault {
    by_token: HashMap<String, String>,
    /// Finds copies of them in other text.
    copies: Option<AhoCorasick>,
}

impl Vault {
    /// Seals what the schema, the state's marks or its look calls a secret, and every copy of one.
    pub fn seal_all(resources: &mut [Resource], catalog: &Catalog) -> Self {
        let seal_own = |resource: &mut Resource| {
            let mut sealer = Sealer {
                id: resource
                    .attributes
                    .get("id")
                    .and_then(Value::as_str)
                    .unwrap_or_default()
                    .to_owned(),
                marked: std::mem::take(&mut resource.marked_values),
                found: Vec::new(),
            };
            sealer.marked.sort_unstable();
            let attributes = attributes_of(catalog, resource);
            sealer.block(&mut resource.attributes, attributes, false);
            sealer.found.into_iter().chain(sealer.marked)
        };
        let by_token: HashMap<_, _> = resources
            .par_iter_mut()
            .flat_map_iter(seal_own)
            .map(|secret| (seal(&secret), secret))
            .collect();
        let mut vault = Self { copies: traced(by_token.values(), resources), by_token };
        if let Some(copies) = &vault.copies {
            let seal_copies = |resource: &mut Resource| {
                let mut found = Vec::new();
                for value in resource.attributes.values_mut() {
                    for_each_text(value, &mut |text| {
                        if !is_sealed(text) && holds_copy(copies, text) {
                            let token = seal(text);
                            found.push((token.clone(), std::mem::replace(text, token)));
                        }
                    });
                }
                found
            };
            let found: Vec<_> = resources.par_iter_mut().flat_map_iter(seal_copies).collect();
            vault.by_token.extend(found);
        }
        // What a reader found was made before anything was sealed.
        for finding in resources.iter_mut().flat_map(|resource| &mut resource.findings) {
            let values = [&mut finding.source_value, &mut finding.live_value];
            values.into_iter().flatten().for_each(|value| vault.redact(value));
        }
        vault
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.by_token.values().map(String::as_str)
    }

    pub fn open(&self, token: &str) -> Option<&str> {
        self.by_token.get(token).map(String::as_str)
    }

    /// Makes a value fit for a report. A manifest's values were never sealed, so it looks again.
    pub fn redact(&self, value: &mut Value) {
        Sealer::default().value(value, None, false);
        for_each_text(value, &mut |text| {
            if is_sealed(text)
                || self.copies.as_ref().is_some_and(|copies| holds_copy(copies, text))
            {
                *text = REDACTED.to_owned();
            }
        });
    }
}

/// A "secret" that is part of some resource's ID is a name, such as a project's in a sensitive variable.
fn traced<'a>(
    secrets: impl Iterator<Item = &'a String>,
    resources: &[Resource],
) -> Option<AhoCorasick> {
    let secrets: Vec<&String> = secrets.filter(|secret| secret.len() >= SHORTEST_TRACED).collect();
    let finder = AhoCorasick::new(&secrets).ok().filter(|_| !secrets.is_empty())?;
    let mut is_name = vec![false; secrets.len()];
    let of_google = resources.iter().filter(|resource| !resource.skipped);
    for id in of_google.filter_map(|resource| resource.attributes.get("id")?.as_str()) {
        finder.find_overlapping_iter(id).for_each(|found| is_name[found.pattern()] = true);
    }
    AhoCorasick::new(
        secrets.iter().zip(is_name).filter(|(_, is_name)| !is_name).map(|(secret, _)| secret),
    )
    .ok()
}

/// A short plain word or number, such as `password`, is a copy only where it stands alone.
fn holds_copy(copies: &AhoCorasick, text: &str) -> bool {
    let is_common = |part: &str| {
        let is_plain = part.bytes().all(|byte| byte.is_ascii_digit())
            || part.bytes().all(|byte| byte.is_ascii_lowercase());
        is_plain && part.len() <= LONGEST_COMMON_WORD
    };
    text.len() >= SHORTEST_TRACED
        && copies
            .find_overlapping_iter(text)
            .any(|found| found.len() == text.len() || !is_common(&text[found.range()]))
}

pub fn for_each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, visit)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| for_each_text(member, visit))
        }
        _ => {}
    }
}

#[derive(Default)]
struct Sealer {
    id: String,
    /// Sorted.
    marked: Vec<String>,
    found: Vec<String>,
}

impl Sealer {
    fn block(
        &mut self,
        members: &mut Map<String, Value>,
        attributes: &[Attribute],
        sensitive: bool,
    ) {
        let key = ["name", "key"].iter().find_map(|key| members.get(*key)?.as_str());
        let is_secret_pair =
            members.contains_key("value") && key.is_some_and(|key| SECRET_KEY.is_match(key));
        let may_hold_text = |value: &Value| {
            !value.is_number() && !value.is_boolean() && !tf2kcc_catalog::value::is_zero(value)
        };
        for (name, value) in members.iter_mut().filter(|(_, value)| may_hold_text(value)) {
            let attribute = tf2kcc_catalog::attribute(attributes, name);
            let by_name = (is_secret_pair && name == "value")
                || (attribute.is_none() && SECRET_KEY.is_match(name));
            let by_name = by_name && value.as_str().is_some_and(could_be_secret);
            self.value(
                value,
                attribute,
                sensitive || by_name || attribute.is_some_and(|attribute| attribute.sensitive),
            );
        }
    }

    fn value(&mut self, value: &mut Value, attribute: Option<&Attribute>, sensitive: bool) {
        match value {
            Value::String(text) if !text.is_empty() && !is_sealed(text) => {
                let is_marked =
                    self.marked.binary_search(text).is_ok() && !self.id.contains(text.as_str());
                if sensitive || is_marked || CREDENTIAL.is_match(text) {
                    let token = seal(text);
                    self.found.push(std::mem::replace(text, token));
                }
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.value(item, attribute, sensitive))
            }
            Value::Object(members) => self.block(
                members,
                attribute.map_or(&[], |attribute| &attribute.attributes),
                sensitive,
            ),
            _ => {}
        }
    }
}

/// Under a key such as `token` there may also be a switch, or the name of a secret kept elsewhere.
fn could_be_secret(text: &str) -> bool {
    let is_switch = ["true", "false", "on", "off", "yes", "no", "none"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    !is_switch && !text.starts_with("projects/") && !text.starts_with('$')
}
