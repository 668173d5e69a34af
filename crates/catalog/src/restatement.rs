//! Restates a type's attributes as those of another, where two versions of an API share their
//! resources and Config Connector knows only one of them.
//!
//! `restatements.json` is written by hand, from both versions' reference documents.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::dotted::{below, join, resolve};
use super::ignored::ALL;
use super::template;
use super::value::{address, elements, is_blank};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restatement {
    /// The type that it becomes.
    pub into: String,
    /// By a map's name: a fuller one beside it, which stands in for it where the state has that.
    fuller: BTreeMap<String, String>,
    attributes: Block,
    /// The attributes that hold no setting.
    unused: Vec<String>,
}

/// By the new attribute's name.
type Block = BTreeMap<String, Reading>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Reading {
    /// A dotted path, which may end in a map's key. It starts at the enclosing block, or with `/`
    /// at the resource. `.` is the enclosing block itself.
    Copy(String),
    /// The elements of all, as one list.
    Joined(Vec<Reading>),
    Changed(Change),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    from: String,
    #[serde(default)]
    steps: Vec<Step>,
    /// The value when the state has none.
    implied: Option<Value>,
    /// Makes a block of each element.
    attributes: Option<Block>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    /// JSON in a text, such as a number or a list.
    Json,
    /// A text with commas, to a list.
    Split,
    /// By the value as text. A value that is not listed cannot be restated.
    Table(Map<String, Value>),
    /// The first that has a value.
    Template(Vec<String>),
    /// Of a map, the entries whose keys start with none of these.
    Without(Vec<String>),
    /// This value, whatever was read.
    Then(Value),
}

pub struct Restated {
    pub attributes: Map<String, Value>,
    /// The paths of the settings that nothing has taken.
    pub left_over: Vec<String>,
}

static ALL_TYPES: LazyLock<BTreeMap<String, Restatement>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../restatements.json")).expect("a test reads it")
});

impl Restatement {
    pub fn of(terraform_type: &str) -> Option<&'static Self> {
        ALL_TYPES.get(terraform_type)
    }

    pub fn apply(&self, attributes: &Map<String, Value>) -> Restated {
        let mut root = Value::Object(attributes.clone());
        self.take_fuller(&mut root);
        let mut reader = Reader { root: &root, taken: HashSet::new() };
        let attributes = reader.block(&self.attributes, &root);
        let mut left_over = Vec::new();
        self.find_left_over(&root, "", &reader.taken, &mut left_over);
        left_over.sort();
        left_over.dedup();
        Restated { attributes, left_over }
    }

    /// Where an attribute, or a part of it, goes. Paths are dotted, and have no indexes.
    pub fn places_of(&self, attribute: &str) -> Vec<String> {
        if attribute == ALL {
            return vec![ALL.to_owned()];
        }
        let mut places = Vec::new();
        for (name, reading) in &self.attributes {
            reading.find_places(attribute, "", name, &mut places);
        }
        places.dedup();
        places
    }

    fn take_fuller(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.take_fuller(it)),
            Value::Object(members) => {
                for (name, fuller) in &self.fuller {
                    let fuller = members.remove(fuller).filter(|it| !is_blank(it));
                    members.extend(fuller.map(|it| (name.clone(), it)));
                }
                members.values_mut().filter(|it| it.is_array()).for_each(|it| self.take_fuller(it));
            }
            _ => {}
        }
    }

    fn find_left_over(&self, value: &Value, path: &str, taken: &Taken, found: &mut Vec<String>) {
        if taken.contains(&address(value)) || self.unused.iter().any(|it| it == path) {
            return;
        }
        match value {
            Value::Array(items) => {
                items.iter().for_each(|item| self.find_left_over(item, path, taken, found));
            }
            Value::Object(members) => members.iter().for_each(|(name, member)| {
                self.find_left_over(member, &join(path, name), taken, found);
            }),
            _ => found.extend((!is_blank(value)).then(|| path.to_owned())),
        }
    }
}

impl Reading {
    fn find_places(&self, wanted: &str, block: &str, to: &str, places: &mut Vec<String>) {
        let (from, steps, attributes) = match self {
            Self::Copy(from) => (from, &[][..], None),
            Self::Changed(it) => (&it.from, &it.steps[..], it.attributes.as_ref()),
            Self::Joined(all) => {
                return all.iter().for_each(|it| it.find_places(wanted, block, to, places));
            }
        };
        let own = resolve(block, from);
        let is_kept = |key: &&str| {
            steps.iter().all(|it| matches!(it, Step::Without(starts) if !has_start(key, starts)))
        };
        match attributes {
            _ if from != "." && below(&own, wanted).is_some() => places.push(to.to_owned()),
            Some(attributes) => attributes.iter().for_each(|(name, reading)| {
                reading.find_places(wanted, &own, &join(to, name), places);
            }),
            None => places.extend(below(wanted, &own).filter(is_kept).map(|it| join(to, it))),
        }
    }
}

/// The addresses of the values that have been restated.
type Taken = HashSet<usize>;

struct Reader<'a> {
    root: &'a Value,
    taken: Taken,
}

impl Reader<'_> {
    /// What the state does not have is left out, since its provider may not know it.
    fn block(&mut self, attributes: &Block, block: &Value) -> Map<String, Value> {
        let read = |(name, reading): (&String, _)| Some((name.clone(), self.read(reading, block)?));
        attributes.iter().filter_map(read).collect()
    }

    fn read(&mut self, reading: &Reading, block: &Value) -> Option<Value> {
        match reading {
            Reading::Copy(from) => {
                let value = find(self.root, block, from)?;
                self.taken.insert(address(value));
                Some(value.clone())
            }
            Reading::Joined(all) => {
                let lists = Vec::from_iter(all.iter().filter_map(|it| self.read(it, block)));
                (!lists.is_empty()).then(|| lists.iter().flat_map(elements).cloned().collect())
            }
            Reading::Changed(change) => self.changed(change, block),
        }
    }

    fn changed(&mut self, change: &Change, block: &Value) -> Option<Value> {
        let found = find(self.root, block, &change.from).filter(|it| !it.is_null() && *it != "");
        let Some(found) = found else { return change.implied.clone() };
        let mut value = Cow::Borrowed(found);
        for step in &change.steps {
            value = Cow::Owned(self.step(step, &value)?);
        }
        let takes_entries = matches!(change.steps.first(), Some(Step::Without(_)));
        if !takes_entries && (change.attributes.is_none() || !change.steps.is_empty()) {
            self.taken.insert(address(found));
        }
        let Some(attributes) = &change.attributes else { return Some(value.into_owned()) };
        let blocks = elements(&value).iter().map(|it| self.block(attributes, it));
        let blocks: Value = blocks.collect();
        (change.from != "." || !is_blank(&blocks)).then_some(blocks)
    }

    fn step(&mut self, step: &Step, value: &Value) -> Option<Value> {
        let root = self.root;
        Some(match step {
            Step::Json => serde_json::from_str(value.as_str()?).ok()?,
            Step::Split => value.as_str()?.split(',').map(str::trim).collect(),
            Step::Table(table) => table.get(&*text(value))?.clone(),
            Step::Template(templates) => {
                let variable = |name: &str| Some(text(find(root, value, name)?));
                templates.iter().find_map(|it| template::render(it, variable))?.into()
            }
            Step::Without(starts) => {
                let kept = value.as_object()?.iter().filter(|(key, _)| !has_start(key, starts));
                self.taken.extend(kept.clone().map(|(_, entry)| address(entry)));
                kept.map(|(key, entry)| (key.clone(), entry.clone())).collect()
            }
            Step::Then(value) => value.clone(),
        })
    }
}

fn find<'a>(root: &'a Value, block: &'a Value, path: &str) -> Option<&'a Value> {
    match path.strip_prefix('/') {
        Some(path) => find(root, root, path),
        None if path == "." => Some(block),
        None => {
            let block = elements(block).first()?;
            let (name, rest) = path.split_once('.').unwrap_or((path, "."));
            block.get(path).or_else(|| find(root, block.get(name)?, rest))
        }
    }
}

fn text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

fn has_start(key: &str, starts: &[String]) -> bool {
    starts.iter().any(|start| key.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Attribute;
    use crate::{Catalog, attribute};

    fn assert_known(reading: &Reading, known: &Attribute) {
        match reading {
            Reading::Joined(all) => all.iter().for_each(|it| assert_known(it, known)),
            Reading::Changed(Change { attributes: Some(block), .. }) => {
                assert_all_known(block, &known.attributes);
            }
            _ => {}
        }
    }

    fn assert_all_known(block: &Block, known: &[Attribute]) {
        for (name, reading) in block {
            assert_known(reading, attribute(known, name).unwrap_or_else(|| panic!("{name}")));
        }
    }

    #[test]
    fn every_new_attribute_exists() {
        let catalog = Catalog::load(None);
        for (terraform_type, restatement) in ALL_TYPES.iter() {
            let mapping = catalog.mapping_of_type(terraform_type).unwrap();
            assert_eq!(mapping.name, restatement.into);
            assert_all_known(&restatement.attributes, &mapping.attributes);
        }
    }

    #[test]
    fn a_path_follows_its_values() {
        let places = |path| Restatement::of("google_cloud_run_service").unwrap().places_of(path);
        assert_eq!(places("template.spec.containers.image"), ["template.containers.image"]);
        assert_eq!(places("metadata.annotations.run.googleapis.com/client-name"), ["client"]);
        assert_eq!(
            places("metadata.annotations.example.com/team"),
            ["annotations.example.com/team"]
        );
        assert!(places("metadata.annotations.run.googleapis.com/operation-id").is_empty());
        assert_eq!(places("template"), ["template"]);
    }
}
