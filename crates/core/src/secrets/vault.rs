//! Seals a run's secrets and their copies, and hides them in what a report shows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use tf2kcc_catalog::Catalog;

use super::copies::{Copies, SHORTEST_TRACED};
use super::encodings::for_each_reading;
use super::keys::KeyClaim;
use super::looks::{is_generated, is_timestamp};
use super::walk::{Surroundings, TextWalk};
use super::{REDACTED, attributes_of, for_each_text, is_sealed, scan, seal};
use crate::model::settings::{SecretKeys, SecretMarks};
use crate::model::source::Resource;

const LONGEST_COMMON_WORD: usize = 10;

/// The secrets of a run.
#[derive(Default)]
pub struct Vault {
    by_token: HashMap<String, Arc<str>>,
    copies: Copies,
    /// What the settings call no secret, and reports may therefore show.
    cleared: HashSet<String>,
}

/// What one pass over one resource has found.
#[derive(Default)]
struct Haul {
    sealed: Vec<(String, Arc<str>)>,
    /// Those whose copies are secrets too.
    traced: Vec<Arc<str>>,
    /// What only looks generated. It is sealed as a copy, unless some place shows what it is.
    suspected: Vec<Arc<str>>,
    cleared: Vec<String>,
    /// Each text that is left, in each of its readings. Only a resource that has a secret in here
    /// is walked again.
    readings: String,
}

impl Haul {
    fn seal(&mut self, text: &mut String) -> Arc<str> {
        let token = seal(text);
        let secret = Arc::<str>::from(std::mem::replace(text, token.clone()));
        self.sealed.push((token, secret.clone()));
        secret
    }
}

impl Vault {
    /// Seals what the schema, the state, the settings or its look calls a secret, and every copy.
    pub fn seal_all(resources: &mut [Resource], catalog: &Catalog, marks: &SecretMarks) -> Self {
        let mut vault = Self::default();
        let mut own = crate::batches::map_by(
            resources.iter_mut(),
            |resource| &resource.terraform_type,
            |resource| seal_own(resource, catalog, marks),
        );
        let readings = Vec::from_iter(own.iter_mut().map(|it| std::mem::take(&mut it.readings)));
        let mut suspected = Copies::of(own.iter_mut().flat_map(|haul| haul.suspected.drain(..)));
        let mut traced = vault.keep(own);
        forget_explained(&mut suspected, resources, &readings, catalog);
        traced.extend(suspected.secrets().map(Arc::from));
        vault.copies = Copies::of(traced.into_iter().filter(|secret| !is_timestamp(secret)));
        vault.forget_names(resources, &readings);
        let holders = holders(&vault.copies, resources, &readings);
        let copies = holders.map(|it| vault.seal_copies(it, catalog, marks)).collect();
        vault.keep(copies);
        // What a reader found was made before anything was sealed.
        for finding in resources.iter_mut().flat_map(|resource| &mut resource.findings) {
            if let Some(Value::String(live)) = &mut finding.live_value
                && vault.by_token.contains_key(&seal(live))
            {
                *live = seal(live);
            }
            let field = finding.field.as_deref().unwrap_or_default();
            vault.redact_sides(field, [&mut finding.source_value, &mut finding.live_value]);
        }
        vault
    }

    fn keep(&mut self, hauls: Vec<Haul>) -> Vec<Arc<str>> {
        let keep = |haul: Haul| {
            self.by_token.extend(haul.sealed);
            self.cleared.extend(haul.cleared);
            haul.traced
        };
        hauls.into_iter().flat_map(keep).collect()
    }

    /// A "secret" that is part of some resource's ID is a name, such as a project's in a sensitive
    /// variable.
    fn forget_names(&mut self, resources: &mut [Resource], readings: &[String]) {
        let ids = holders(&self.copies, resources, readings).filter(|it| !it.skipped);
        let names =
            ids.map(|it| id_of(it)).flat_map_iter(|id| self.copies.find(id).map(|it| &id[it]));
        let names: Vec<String> = names.map(str::to_owned).collect();
        names.iter().for_each(|name| self.copies.forget(name));
    }

    fn seal_copies(&self, resource: &mut Resource, catalog: &Catalog, marks: &SecretMarks) -> Haul {
        let mut haul = Haul::default();
        walk(resource, catalog, marks, &mut |text, here| {
            if here.ruling.is_none() && self.holds_copy(text, here) {
                haul.seal(text);
            }
        });
        haul
    }

    /// A short plain word or number, such as `password`, is a copy only where it stands alone, and
    /// a label that is a word is none.
    fn holds_copy(&self, text: &str, here: Surroundings) -> bool {
        let is_common = |part: &str| {
            let is_plain = part.bytes().all(|byte| byte.is_ascii_digit())
                || part.bytes().all(|byte| byte.is_ascii_lowercase());
            is_plain && part.len() <= LONGEST_COMMON_WORD
        };
        let mut is_found = false;
        for_each_reading(text, &mut |reading| {
            is_found |= self.copies.find(reading).map(|place| &reading[place]).any(|copy| {
                (copy.len() == reading.len() || !is_common(copy))
                    && (!here.is_label || is_generated(copy))
            });
        });
        is_found
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.by_token.values().map(|secret| &**secret).chain(self.copies.secrets())
    }

    pub fn open(&self, token: &str) -> Option<&str> {
        self.by_token.get(token).map(|secret| &**secret)
    }

    /// Makes a value fit for a report. A manifest's values were never sealed, so it looks again.
    pub fn redact(&self, value: &mut Value) {
        self.redact_under("", None, false, value);
    }

    /// For a whole object that no source stands behind. Each marked key counts, whatever its resources.
    pub fn redact_manifest(object: &mut Value, marks: &SecretMarks) {
        let walk = TextWalk { secret: marks.secret.iter().collect(), ..TextWalk::default() };
        walk.value(object, &[], Surroundings::default(), &mut |text, here| {
            if here.ruling == Some(true) || !scan::secrets_in(text, here.claim()).is_empty() {
                *text = REDACTED.to_owned();
            }
        });
    }

    /// Makes the two sides of a field fit for a report. A text beside a secret is another version
    /// of it.
    pub fn redact_sides(&self, field: &str, sides: [&mut Option<Value>; 2]) {
        let key = field.rsplit('.').next().unwrap_or_default();
        // The name of a variable whose `value` differs is not at hand.
        let differ = sides[0] != sides[1];
        let is_nameless = key.to_ascii_lowercase().ends_with("value") && differ;
        let mut sides: Vec<&mut Value> = sides.into_iter().flatten().collect();
        for side in &mut sides {
            self.redact_under(key, is_nameless.then_some(KeyClaim::Vague), differ, side);
        }
        if sides.iter().any(|side| **side == REDACTED) {
            let texts =
                sides.into_iter().filter(|side| side.as_str().is_some_and(|it| !it.is_empty()));
            texts.for_each(|side| *side = REDACTED.into());
        }
    }

    /// What the sources have was judged in its place, so only a new value is judged by its look.
    fn redact_under(&self, key: &str, least: Option<KeyClaim>, is_new: bool, value: &mut Value) {
        TextWalk::default().value(value, &[], Surroundings::under(key), &mut |text, here| {
            let looks_secret = || {
                !scan::secrets_in(text, here.claim().max(least)).is_empty()
                    || (is_new && !here.unexplained(text).is_empty())
            };
            if !self.cleared.contains(text) && (looks_secret() || self.holds_copy(text, here)) {
                *text = REDACTED.to_owned();
            }
        });
        for_each_text(value, &mut |text| {
            if is_sealed(text) {
                *text = REDACTED.to_owned();
            }
        });
    }
}

/// The resources that may hold one of these copies.
fn holders<'r>(
    copies: &Copies,
    resources: &'r mut [Resource],
    readings: &[String],
) -> impl ParallelIterator<Item = &'r mut Resource> {
    let all = resources.par_iter_mut().zip(readings);
    all.filter(|(_, readings)| copies.find(readings).next().is_some()).map(|(resource, _)| resource)
}

/// A value that is `COMMIT_SHA` in one place is no secret as `DEPLOYED` in another.
fn forget_explained(
    suspected: &mut Copies,
    resources: &mut [Resource],
    readings: &[String],
    catalog: &Catalog,
) {
    let explained_in = |resource: &mut Resource| {
        let mut explained = Vec::new();
        walk(resource, catalog, &SecretMarks::default(), &mut |text, here| {
            let copies = suspected.find(text).filter(|_| here.explains(text));
            explained.extend(copies.map(|place| text[place].to_owned()));
        });
        explained
    };
    let explained: Vec<String> =
        holders(suspected, resources, readings).flat_map_iter(explained_in).collect();
    explained.iter().for_each(|it| suspected.forget(it));
}

fn id_of(resource: &Resource) -> &str {
    resource.attributes.get("id").and_then(Value::as_str).unwrap_or_default()
}

fn walk(
    resource: &mut Resource,
    catalog: &Catalog,
    marks: &SecretMarks,
    visit: &mut impl FnMut(&mut String, Surroundings),
) {
    let applies = |entry: &&SecretKeys| entry.applies_to(&resource.address);
    let walk = TextWalk {
        secret: marks.secret.iter().filter(applies).collect(),
        not_secret: marks.not_secret.iter().filter(applies).collect(),
    };
    let attributes = attributes_of(catalog, resource);
    let original = resource.original.as_mut().map(|it| &mut it.attributes);
    for block in [&mut resource.attributes].into_iter().chain(original) {
        walk.block(block, attributes, Surroundings::default(), visit);
    }
}

fn seal_own(resource: &mut Resource, catalog: &Catalog, marks: &SecretMarks) -> Haul {
    let mut marked = std::mem::take(&mut resource.marked_values);
    marked.sort_unstable();
    let id = if marked.is_empty() { String::new() } else { id_of(resource).to_owned() };
    let mut steps = resource.sensitive.iter().flat_map(|path| path.split('.'));
    let are_labels_marked = steps.any(|step| step.ends_with("labels"));
    let mut haul = Haul::default();
    walk(resource, catalog, marks, &mut |text, here| {
        let is_marked = || {
            marked.binary_search(text).is_ok()
                && !id.contains(text.as_str())
                && !is_timestamp(text)
                && (!here.is_label || are_labels_marked || is_generated(text))
        };
        if here.is_sensitive || here.ruling.unwrap_or_else(is_marked) {
            let secret = haul.seal(text);
            haul.traced.push(secret);
        } else if here.ruling == Some(false) {
            haul.cleared.push(text.clone());
        } else {
            let parts = scan::secrets_in(text, here.claim());
            haul.suspected.extend(here.unexplained(text).into_iter().map(Arc::from));
            if !parts.is_empty() {
                haul.seal(text);
            }
            // A password such as `postgres` is also many a user's name.
            haul.traced.extend(parts.into_iter().filter(|part| is_generated(part)).map(Arc::from));
        }
        if text.len() >= SHORTEST_TRACED {
            for_each_reading(text, &mut |reading| haul.readings.push_str(reading));
        }
    });
    // Other providers' resources have marks, but no attributes.
    marked.retain(|text| !haul.cleared.contains(text));
    for text in &mut marked {
        let secret = haul.seal(text);
        haul.traced.push(secret);
    }
    resource.marked_values = marked;
    // A copy has no spare room.
    haul.readings = haul.readings.as_str().to_owned();
    haul
}
