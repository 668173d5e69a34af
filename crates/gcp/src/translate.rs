//! From an API's answer to the attributes that the provider's read would store.

use std::borrow::Cow;

use serde_json::Value;
use tf2kcc_catalog::dotted::below;
use tf2kcc_catalog::model::{Attribute, Flatten, Mapping, Returned, Role, Shape};
use tf2kcc_catalog::value::{elements, is_blank, is_zero, last_segment};
use tf2kcc_catalog::{Catalog, template};
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::Attributes;

use super::flatten::{plain, zero};
use super::is_number;
use super::leftovers::{self, Accounts};
use super::name::Located;
use super::select::{select, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AnswerOrigin {
    Api,
    /// Cloud Asset Inventory's copy, which lacks some fields.
    Inventory,
}

pub struct Translated {
    pub attributes: Attributes,
    pub findings: Vec<Finding>,
}

pub fn translate(
    catalog: &Catalog,
    located: &Located,
    answer: &Value,
    origin: AnswerOrigin,
) -> Translated {
    let mut walk = Translation {
        located,
        root: answer,
        origin,
        accounts: Accounts::default(),
        unseen: Vec::new(),
    };
    let mut attributes = walk.block(&located.mapping.attributes, answer);
    add_name(located, &mut attributes);
    let with_tests = located.api.ignored.iter().filter(|path| path.contains('['));
    with_tests.flat_map(|path| select(answer, path)).for_each(|value| walk.accounts.excuse(value));
    let ignored = [&catalog.index.api_ignored[..], &located.api.ignored];
    let mut findings = leftovers::findings(answer, &walk.accounts, ignored);
    for finding in findings.iter_mut().filter(|it| is_cleared(located.mapping, it)) {
        let message =
            "No field holds this value of the API, and adoption writes the resource without it.";
        let cleared = Finding::new(tf2kcc_core::verify::codes::CLEARS_SETTING, message);
        *finding = Finding {
            field: finding.field.take(),
            live_value: finding.live_value.take(),
            ..cleared
        };
    }
    if !walk.unseen.is_empty() {
        walk.unseen.sort_unstable();
        walk.unseen.dedup();
        let message = format!("An inventory does not hold: {}.", walk.unseen.join(", "));
        let fix = "Read it from its own API, with --scope or --resource.";
        findings.push(Finding::new(live_codes::PARTLY_READ, message).fix(fix));
    }
    Translated { attributes, findings }
}

/// Whether adoption drops a value of the API that no attribute holds.
fn is_cleared(mapping: &Mapping, unknown: &Finding) -> bool {
    let path = unknown.field.as_deref().unwrap_or_default();
    let overlaps = |field: &String| below(path, field).or(below(field, path)).is_some();
    mapping.clears_unknown
        || mapping.cleared_api_fields().is_none_or(|all| all.keys().any(overlaps))
}

/// Sets the attributes that come from the resource's name.
pub fn add_name(located: &Located, attributes: &mut Attributes) {
    let is_known =
        |name: &str| tf2kcc_catalog::attribute(&located.mapping.attributes, name).is_some();
    for (name, part) in located.variables.iter().filter(|(name, _)| is_known(name)) {
        // An inventory knows some resources by their number, and the answer has their name.
        let answered = attributes.get(name).and_then(text).filter(|it| !it.is_empty());
        let own = answered.filter(|_| is_number(part));
        attributes.insert(name.clone(), own.as_deref().map_or(part.as_str(), last_segment).into());
    }
    let ruled = located.api.set.iter().map(|(name, template)| (name.as_str(), template.as_str()));
    let (id, others): (Vec<_>, Vec<_>) = ruled.partition(|(name, _)| *name == "id");
    let places = template::PLACES.into_iter().filter(|(name, _)| is_known(name));
    for (name, template) in others.into_iter().chain(places).chain(id) {
        let is_ruled = located.api.set.get(name).is_some_and(|ruled| ruled == template);
        let variable = |name: &str| {
            let own = attributes.get(name).and_then(text).filter(|it| !it.is_empty());
            own.map(Cow::Owned).or(located.variable(name).map(Cow::Borrowed))
        };
        let is_wanted = is_ruled || attributes.get(name).is_none_or(is_zero);
        if let Some(value) = template::render(template, variable).filter(|_| is_wanted) {
            attributes.insert(name.to_owned(), value.into());
        }
    }
}

struct Translation<'a> {
    located: &'a Located<'a>,
    root: &'a Value,
    origin: AnswerOrigin,
    accounts: Accounts,
    /// Attributes that an inventory leaves out.
    unseen: Vec<&'a str>,
}

impl<'a> Translation<'a> {
    fn block(&mut self, attributes: &'a [Attribute], object: &'a Value) -> Attributes {
        self.accounts.enter(object);
        attributes.iter().map(|it| (it.name.clone(), self.attribute(it, object))).collect()
    }

    fn attribute(&mut self, attribute: &'a Attribute, object: &'a Value) -> Value {
        let paths = attribute.api.as_deref().unwrap_or(&attribute.name);
        let is_of_terraform =
            attribute.role == Role::Client && attribute.returned == Returned::Never;
        if is_of_terraform || self.is_in_failed_read(paths) {
            return Value::Null;
        }
        let all = self.find(paths, object);
        let inner = || all.iter().flatten().filter(|it| !std::ptr::eq(**it, object));
        if attribute.returned == Returned::Never || attribute.role == Role::Output {
            inner().for_each(|value| self.accounts.excuse(value));
        }
        if attribute.returned == Returned::Never {
            return Value::Null;
        }
        let read = all.iter().find_map(|found| match attribute.shape {
            Shape::Object => self.blocks(attribute, found, object),
            _ => self.plain(attribute, found),
        });
        let is_setting = attribute.role == Role::Configurable;
        if read.is_none() && is_setting && attribute.returned != Returned::Sometimes {
            inner().for_each(|value| self.accounts.refuse(value));
        }
        read.unwrap_or_else(|| match attribute.returned {
            Returned::Sometimes => Value::Null,
            Returned::NotInInventory if self.origin == AnswerOrigin::Inventory => {
                self.unseen.extend((attribute.role != Role::Output).then_some(&*attribute.name));
                Value::Null
            }
            _ if attribute.absent == Some(serde_json::json!([{}])) => {
                vec![self.block(&attribute.attributes, &Value::Null)].into()
            }
            _ => attribute.absent.clone().unwrap_or_else(|| zero(attribute)),
        })
    }

    /// What each of an attribute's paths leads to, if anything.
    fn find(&self, paths: &str, object: &'a Value) -> Vec<Vec<&'a Value>> {
        let filled = template::is_template(paths).then(|| self.located.render(paths)).flatten();
        let find = |path: &str| match path.strip_prefix('/') {
            Some(path) => select(self.root, path),
            None => select(object, path),
        };
        filled
            .as_deref()
            .unwrap_or(paths)
            .split('|')
            .map(find)
            .filter(|it| !it.is_empty())
            .collect()
    }

    fn is_in_failed_read(&self, path: &str) -> bool {
        let key = path.strip_prefix('/').and_then(|path| path.split(['.', '[']).next());
        key.is_some_and(|key| {
            self.located.api.also.contains_key(key) && self.root.get(key).is_none()
        })
    }

    fn plain(&mut self, attribute: &Attribute, found: &[&Value]) -> Option<Value> {
        let value = plain(attribute, found)?;
        for found in found {
            // What is in an object has not been read by seeing that it is there.
            match attribute.flatten.first() {
                Some(Flatten::Presence) if found.is_object() => self.accounts.enter(found),
                _ if attribute.role == Role::Output => {}
                _ => self.accounts.take(found),
            }
        }
        let default = attribute.absent.as_ref().filter(|_| value == "");
        Some(default.cloned().unwrap_or(value))
    }

    fn blocks(
        &mut self,
        attribute: &'a Attribute,
        found: &[&'a Value],
        around: &Value,
    ) -> Option<Value> {
        let items: Vec<&Value> = found.iter().copied().flat_map(elements).collect();
        if let [Flatten::KeyedBy(key)] = &attribute.flatten[..] {
            let map = items.first()?.as_object()?;
            return Some(map.iter().map(|entry| self.entry(attribute, key, entry)).collect());
        }
        // A block whose attributes read `.` can stand for a scalar.
        let wraps = attribute.attributes.iter().any(|it| it.api.as_deref() == Some("."));
        if !wraps && !items.iter().all(|item| item.is_object()) {
            return None;
        }
        let mut blocks = Vec::new();
        for item in items {
            let block = Value::from(self.block(&attribute.attributes, item));
            let is_virtual = std::ptr::eq(item, around);
            if is_virtual && is_blank(&block) && attribute.absent.is_some() {
                return None;
            }
            if !(is_virtual && is_blank(&block) || attribute.drops_empty && is_zero(item)) {
                blocks.push(block);
            }
        }
        Some(blocks.into())
    }

    fn entry(
        &mut self,
        of: &'a Attribute,
        key: &str,
        (name, value): (&String, &'a Value),
    ) -> Value {
        let mut block = self.block(&of.attributes, value);
        block.insert(key.to_owned(), name.as_str().into());
        if !value.is_object() {
            let only = of.attributes.iter().find(|attribute| attribute.name != key);
            block.extend(only.and_then(|it| Some((it.name.clone(), self.plain(it, &[value])?))));
        }
        block.into()
    }
}
