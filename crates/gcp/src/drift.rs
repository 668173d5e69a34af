//! Brings a state's attributes up to what GCP has, and says where a setting differed.

use std::collections::HashSet;

use serde_json::{Map, Value};
use tf2kcc_catalog::dotted::{is_within, join};
use tf2kcc_catalog::model::{Attribute, Field, Mapping, Reason, Returned, Role, Shape};
use tf2kcc_catalog::value::{elements, is_blank, is_zero, last_segment};
use tf2kcc_core::manifest::MANAGED_LABEL;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::{Attributes, Resource};
use tf2kcc_core::secrets::{REDACTED, for_each_text};

use super::flatten::is_hidden;
use super::leftovers::is_unset;
use super::select::text;
use super::spelling::{differ_in_project_number, is_same};

/// The attributes by which a changed element of a list is known again.
const KEYS: [&str; 5] = ["name", "priority", "device_name", "group", "id"];

/// What GCP does not return stays as the state has it, and so does the spelling of equal values.
pub fn refresh(resource: &mut Resource, mapping: &Mapping, mut live: Attributes) {
    for (name, path) in mapping.api.iter().flat_map(|api| &api.lifted) {
        let (map, key) = path.split_once('.').unwrap_or_default();
        if resource.attributes.get(name).is_some_and(|value| !is_zero(value)) {
            let lifted = live.get_mut(map).and_then(|map| map.as_object_mut()?.remove(key));
            live.insert(name.clone(), lifted.unwrap_or("".into()));
        }
    }
    let mut unsteady = HashSet::new();
    collect_unsteady(&mapping.spec, "", &mut unsteady);
    let mut merge = Merge { unsteady, marked: &resource.sensitive, ..Merge::default() };
    merge.block(&mapping.attributes, &mut resource.attributes, &live, "");
    resource.findings.extend(merge.findings);
    resource.marked_values.extend(merge.secrets);
}

pub fn finding(path: &str, state: Value, live: Value) -> Finding {
    let finding = Finding::new(live_codes::DRIFT, "GCP has another value than the state.").at(path);
    Finding { live_value: Some(live), ..finding.values(Some(state), None) }
}

/// The attributes whose fields are left out because GCP moves them by itself.
fn collect_unsteady(block: &Field, at: &str, paths: &mut HashSet<String>) {
    for field in block.fields.iter().chain(&block.lacking) {
        for from in &field.from {
            let path = match from.strip_prefix('/') {
                Some(path) => path.to_owned(),
                None if from == "." => at.to_owned(),
                None => join(at, from),
            };
            collect_unsteady(field, &path, paths);
            let omit = field.omit.as_ref().filter(|omit| omit.when.is_empty());
            paths.extend(omit.filter(|omit| omit.reason == Reason::Moves).map(|_| path));
        }
    }
}

#[derive(Default)]
struct Merge<'a> {
    unsteady: HashSet<String>,
    /// The paths that the state marks as sensitive.
    marked: &'a [String],
    findings: Vec<Finding>,
    /// Old and new values at sensitive paths.
    secrets: Vec<String>,
}

impl Merge<'_> {
    fn block(
        &mut self,
        attributes: &[Attribute],
        state: &mut Attributes,
        live: &Attributes,
        at: &str,
    ) {
        for attribute in attributes.iter().filter(|it| !(at.is_empty() && it.name == "id")) {
            let Some(new) = live.get(&attribute.name).filter(|new| !new.is_null()) else {
                continue;
            };
            let path = join(at, &attribute.name);
            // `labels` holds only what was configured, and `effective_labels` all.
            let is_partial = attribute.shape == Shape::Map
                && ["labels", "annotations"].iter().any(|map| {
                    let whole = state.get(&format!("effective_{map}"));
                    [*map, &format!("resource_{map}")].contains(&&*attribute.name)
                        && whole.is_some_and(|whole| !whole.is_null())
                });
            // The provider does not read it, so a blank in the state says nothing.
            let was_unread = attribute.returned == Returned::Sometimes
                && state.get(&attribute.name).is_none_or(is_blank);
            let reported = self.findings.len();
            match state.get_mut(&attribute.name) {
                // The provider that wrote the state did not know it.
                None if is_zero(new) => {}
                None => drop(state.insert(attribute.name.clone(), new.clone())),
                Some(old) => self.attribute(attribute, old, new, &path),
            }
            let is_setting = matches!(attribute.role, Role::Configurable | Role::Name);
            if is_partial || was_unread || !is_setting || self.unsteady.contains(&path) {
                self.findings.truncate(reported);
            }
        }
    }

    fn attribute(&mut self, attribute: &Attribute, old: &mut Value, new: &Value, path: &str) {
        let is_unknown = match attribute.role {
            Role::Output => is_blank(new),
            Role::Name => is_blank(old) || is_blank(new),
            _ => attribute.returned == Returned::Sometimes && is_blank(new),
        };
        if is_unknown {
            return;
        }
        if let (Shape::Object, Value::Array(olds), Value::Array(news)) =
            (attribute.shape, &mut *old, new)
        {
            return self.blocks(attribute, olds, news, path);
        }
        match (attribute.shape, new) {
            (Shape::Map, Value::Object(members)) => self.map(attribute, old, members, path),
            _ if is_same(attribute, old, new) => {
                if attribute.order_counts {
                    old.clone_from(new)
                }
            }
            _ => {
                let was = std::mem::replace(old, new.clone());
                // The provider stores the default of some texts that GCP leaves out.
                let is_default = (was.is_null() && (is_blank(new) || attribute.idle.contains(new)))
                    || (*new == "" && attribute.idle.contains(&was));
                if !is_default && !differ_in_project_number(&was, new) {
                    self.report(attribute, was, new.clone(), path);
                }
            }
        }
    }

    fn map(
        &mut self,
        attribute: &Attribute,
        old: &mut Value,
        new: &Map<String, Value>,
        path: &str,
    ) {
        let was = old.as_object().cloned().unwrap_or_default();
        let hidden = |(key, value): &(&String, &Value)| is_hidden(attribute, key, value);
        let entries = was.iter().filter(hidden).chain(new.iter().filter(|it| !hidden(it)));
        let new: &Map<_, _> = &entries.map(|(key, value)| (key.clone(), value.clone())).collect();
        let only_in = |own: &Map<String, Value>, other: &Map<String, Value>| -> Value {
            let spelt = |value: &Value| text(value).unwrap_or_default();
            let differs = |(key, value): &(&String, &Value)| {
                *key != MANAGED_LABEL && other.get(*key).map(spelt) != Some(spelt(value))
            };
            own.iter().filter(differs).map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        let (removed, added) = (only_in(&was, new), only_in(new, &was));
        if !is_zero(&removed) || !is_zero(&added) {
            self.report(attribute, removed, added, path);
        }
        if was != *new {
            *old = new.clone().into();
        }
    }

    fn blocks(&mut self, attribute: &Attribute, olds: &mut Vec<Value>, news: &[Value], path: &str) {
        if let (false, [old], [new]) = (attribute.list, &mut olds[..], news) {
            return self.element(attribute, old, new, path);
        }
        let reported = self.findings.len();
        let mut unpaired: Vec<Option<Value>> = olds.iter().cloned().map(Some).collect();
        let mut merged: Vec<Option<Value>> = Vec::new();
        let mut has_moved = false;
        for (position, new) in news.iter().enumerate() {
            let same = self.find_same(attribute, &unpaired, (position, new), path);
            has_moved |= same.as_ref().is_some_and(|(found, _)| *found != position);
            merged.push(same.map(|(found, element)| {
                unpaired[found] = None;
                element
            }));
        }
        let removed: Vec<Value> = unpaired.iter().flatten().cloned().collect();
        let mut added = Vec::new();
        for (slot, new) in merged.iter_mut().zip(news).filter(|(slot, _)| slot.is_none()) {
            let mut element =
                take_predecessor(&mut unpaired, new, removed.len()).unwrap_or(new.clone());
            self.element(attribute, &mut element, new, path);
            added.push(element.clone());
            *slot = Some(element);
        }
        self.findings.truncate(reported);
        let has_settings =
            |block: &Value| attribute.attributes.is_empty() || is_set(attribute, block);
        let (lost, gained) = (removed.iter().any(has_settings), added.iter().any(has_settings));
        if news.is_empty() && !lost && !olds.iter().all(is_blank) {
            // All that it holds is what GCP does not return.
            return;
        }
        if olds.is_empty()
            && !gained
            && !attribute.attributes.is_empty()
            && news.iter().all(is_blank)
        {
            // An empty object that the provider read as no block.
            return;
        }
        let was = std::mem::replace(olds, merged.into_iter().flatten().collect());
        if lost || gained {
            self.report(attribute, removed.into(), added.into(), path);
        } else if has_moved && !attribute.unordered {
            self.report(attribute, was.into(), olds.clone().into(), path);
        }
    }

    /// The position of an element that has not changed, and what it is after the merge.
    fn find_same(
        &mut self,
        attribute: &Attribute,
        olds: &[Option<Value>],
        (position, new): (usize, &Value),
        path: &str,
    ) -> Option<(usize, Value)> {
        let (reported, secrets) = (self.findings.len(), self.secrets.len());
        (position..olds.len()).chain(0..position.min(olds.len())).find_map(|candidate| {
            let old = olds[candidate].as_ref().filter(|old| same_key(old, new) != Some(false))?;
            let mut element = old.clone();
            self.element(attribute, &mut element, new, path);
            if self.findings.len() == reported {
                return Some((candidate, element));
            }
            self.findings.truncate(reported);
            self.secrets.truncate(secrets);
            None
        })
    }

    fn element(&mut self, attribute: &Attribute, old: &mut Value, new: &Value, path: &str) {
        // An empty block is stored as null, so every attribute in it was unset.
        if old.is_null() {
            *old = attribute.attributes.iter().map(|it| (it.name.clone(), Value::Null)).collect();
        }
        if let (Value::Object(old), Value::Object(new)) = (old, new) {
            self.block(&attribute.attributes, old, new, path);
        }
    }

    fn report(&mut self, attribute: &Attribute, mut was: Value, mut now: Value, path: &str) {
        self.hide(Some(attribute), &mut was, path);
        self.hide(Some(attribute), &mut now, path);
        self.findings.push(finding(path, was, now));
    }

    /// The vault sees only the merged attributes, so it is told of secrets that have changed.
    fn hide(&mut self, attribute: Option<&Attribute>, value: &mut Value, path: &str) {
        let covers = |marked: &String| is_within(path, marked);
        if attribute.is_some_and(|it| it.sensitive) || self.marked.iter().any(covers) {
            return for_each_text(value, &mut |text| {
                if !text.is_empty() {
                    self.secrets.push(std::mem::replace(text, REDACTED.to_owned()));
                }
            });
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.hide(attribute, it, path)),
            Value::Object(members) => {
                for (name, member) in members {
                    let inner =
                        attribute.and_then(|it| tf2kcc_catalog::attribute(&it.attributes, name));
                    self.hide(inner, member, &join(path, name));
                }
            }
            _ => {}
        }
    }
}

fn same_key(old: &Value, new: &Value) -> Option<bool> {
    let key = |it: &Value, name: &str| Some(last_segment(&text(&it[name])?).to_owned());
    let pair = |name: &&str| key(old, name).zip(key(new, name)).filter(|(old, _)| !old.is_empty());
    KEYS.iter().find_map(pair).map(|(old, new)| old == new)
}

/// What a changed element was before: the one with its key, or else the only one that is gone.
fn take_predecessor(olds: &mut [Option<Value>], new: &Value, gone: usize) -> Option<Value> {
    let fits = |old: &Value| same_key(old, new).unwrap_or(gone == 1);
    olds.iter_mut().find(|old| old.as_ref().is_some_and(fits))?.take()
}

/// Whether a value holds a setting that GCP always returns.
fn is_set(attribute: &Attribute, value: &Value) -> bool {
    let holds = |block: &Value, inner: &Attribute| {
        inner.role == Role::Configurable
            && !matches!(inner.returned, Returned::Never | Returned::Sometimes)
            && is_set(inner, &block[&inner.name])
    };
    match attribute.shape {
        Shape::Object if attribute.attributes.is_empty() => !is_zero(value),
        Shape::Object => elements(value)
            .iter()
            .any(|block| attribute.attributes.iter().any(|inner| holds(block, inner))),
        _ => !is_zero(value) && !value.as_str().is_some_and(is_unset),
    }
}
