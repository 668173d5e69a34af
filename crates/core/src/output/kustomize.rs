//! Builds a kustomization as Kustomize would, and refuses what it cannot follow.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::layout::base_of;
use crate::manifest::{patch, read};

const FILE_NAMES: [&str; 2] = ["kustomization.yaml", "kustomization.yml"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Kustomization {
    resources: Vec<String>,
    bases: Vec<String>,
    patches_strategic_merge: Vec<String>,
    patches: Vec<PatchEntry>,
    namespace: Option<String>,
    labels: Vec<Labels>,
    common_labels: BTreeMap<String, String>,
    common_annotations: BTreeMap<String, String>,
    patches_json6902: Vec<PatchEntry>,
}

/// The keys that change no object of Config Connector.
const IDLE_KEYS: [&str; 7] = [
    "apiVersion",
    "kind",
    "metadata",
    "sortOptions",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Labels {
    pairs: BTreeMap<String, String>,
    #[serde(rename = "includeSelectors")]
    _selectors: IgnoredAny,
    #[serde(rename = "includeTemplates")]
    _templates: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchEntry {
    path: Option<String>,
    patch: Option<String>,
    target: Option<PatchTarget>,
}

/// Each is a regular expression.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PatchTarget {
    group: Option<String>,
    version: Option<String>,
    kind: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
}

pub struct BuiltObject {
    pub json: Value,
    /// As its own file has it.
    pub original: Value,
    /// Its own file or, if it is from a base, that of its first patch.
    pub file: Option<String>,
    pub is_from_base: bool,
    /// The kustomization that has brought it in from a base.
    pub user: Option<String>,
    is_deleted: bool,
}

/// Why a kustomization does not build.
#[derive(Clone, Debug)]
pub struct Unbuildable {
    pub file: String,
    pub cause: String,
}

impl std::fmt::Display for Unbuildable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.file, self.cause)
    }
}

/// Gives a file's text by its path in the output folder.
pub type TextByPath<'a> = &'a (dyn Fn(&str) -> Option<&'a str> + Sync);

/// The files that a kustomization takes, itself or through others.
#[derive(Default)]
pub struct Inputs {
    pub kustomizations: BTreeSet<String>,
    pub resources: BTreeSet<String>,
    pub patches: BTreeSet<String>,
    /// Whether any of the kustomizations does more than list each thing once.
    pub transforms: bool,
}

/// One kustomization, in its place.
struct Layer<'a, 't> {
    folder: &'a str,
    path: String,
    own: Kustomization,
    /// The one that lists it.
    outer: Option<&'a Layer<'a, 't>>,
    text_of: TextByPath<'t>,
}

/// The kustomization of a folder, if it has one.
pub fn file_in(folder: &str, text_of: TextByPath) -> Option<String> {
    FILE_NAMES.iter().filter_map(|name| join(folder, name)).find(|path| text_of(path).is_some())
}

pub fn build(folder: &str, text_of: TextByPath) -> Result<Vec<BuiltObject>, Unbuildable> {
    Layer::read(folder, None, text_of)?.build()
}

/// It reads the kustomizations alone.
pub fn inputs(folder: &str, text_of: TextByPath) -> Result<Inputs, Unbuildable> {
    let mut inputs = Inputs::default();
    Layer::read(folder, None, text_of)?.collect(&mut inputs)?;
    Ok(inputs)
}

/// None if it leaves the folder that was read.
fn join(folder: &str, entry: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in folder.split('/').chain(entry.split('/')).filter(|it| !["", "."].contains(it)) {
        match step {
            ".." => drop(steps.pop()?),
            _ => steps.push(step),
        }
    }
    (!entry.starts_with('/')).then(|| steps.join("/"))
}

impl<'a, 't> Layer<'a, 't> {
    fn read(
        folder: &'a str,
        outer: Option<&'a Layer<'a, 't>>,
        text_of: TextByPath<'t>,
    ) -> Result<Self, Unbuildable> {
        let path = file_in(folder, text_of).unwrap_or(format!("{folder}/{}", FILE_NAMES[0]));
        let mut layer = Self { folder, path, own: Kustomization::default(), outer, text_of };
        if FILE_NAMES.iter().filter_map(|it| text_of(&join(folder, it)?)).count() > 1 {
            return Err(layer.refuse("its folder has a second kustomization"));
        }
        if std::iter::successors(outer, |it| it.outer).any(|it| it.folder == folder) {
            return Err(layer.refuse("it includes itself"));
        }
        let Ok([Value::Object(mut members)]) = <[_; 1]>::try_from(layer.documents(&layer.path)?)
        else {
            return Err(layer.refuse("it must hold one kustomization"));
        };
        if members.get("kind").is_some_and(|kind| kind != "Kustomization") {
            return Err(layer.refuse("its kind must be Kustomization"));
        }
        members.retain(|key, value| !value.is_null() && !IDLE_KEYS.contains(&key.as_str()));
        layer.own = serde_json::from_value(members.into()).map_err(|it| layer.refuse(it))?;
        Ok(layer)
    }

    fn refuse(&self, cause: impl ToString) -> Unbuildable {
        Unbuildable { file: self.path.clone(), cause: cause.to_string() }
    }

    fn documents(&self, path: &str) -> Result<Vec<Value>, Unbuildable> {
        let missing = || self.refuse(format!("{path} is missing, or cannot be read"));
        parse((self.text_of)(path).ok_or_else(missing)?, path)
    }

    /// The path of a file, or of a folder that has a kustomization.
    fn locate(&self, entry: &str) -> Result<String, Unbuildable> {
        let is_there = |path: &String| match (self.text_of)(path) {
            // Kustomize takes no file from above its folder.
            Some(_) => self.folder.is_empty() || path.starts_with(&format!("{}/", self.folder)),
            None => file_in(path, self.text_of).is_some(),
        };
        join(self.folder, entry).filter(is_there).ok_or_else(|| {
            self.refuse(format!("it lists {entry}, which is missing or outside the folder"))
        })
    }

    fn entries(&self) -> Result<Vec<String>, Unbuildable> {
        self.own.resources.iter().chain(&self.own.bases).map(|it| self.locate(it)).collect()
    }

    fn collect(&self, inputs: &mut Inputs) -> Result<(), Unbuildable> {
        if !inputs.kustomizations.insert(self.path.clone()) {
            inputs.transforms = true;
            return Ok(());
        }
        for path in self.entries()? {
            match (self.text_of)(&path) {
                Some(_) => inputs.transforms |= !inputs.resources.insert(path),
                None => Layer::read(&path, Some(self), self.text_of)?.collect(inputs)?,
            }
        }
        let own = &self.own;
        let maps = own.labels.len() + own.common_labels.len() + own.common_annotations.len();
        let patches =
            own.patches.len() + own.patches_json6902.len() + own.patches_strategic_merge.len();
        inputs.transforms |= own.namespace.is_some() || maps + patches > 0;
        let entries = self.own.patches.iter().chain(&self.own.patches_json6902);
        let merged = self.own.patches_strategic_merge.iter().filter(|it| !is_inline(it));
        for entry in entries.filter_map(|it| it.path.as_ref()).chain(merged) {
            inputs.patches.insert(self.locate(entry)?);
        }
        Ok(())
    }

    fn load(&self, path: &str) -> Result<Vec<BuiltObject>, Unbuildable> {
        if (self.text_of)(path).is_none() {
            let mut objects = Layer::read(path, Some(self), self.text_of)?.build()?;
            if base_of(&self.path).is_none() && base_of(&format!("{path}/")).is_some() {
                for object in &mut objects {
                    (object.original, object.file) = (object.json.clone(), None);
                    (object.is_from_base, object.user) = (true, Some(self.path.clone()));
                }
            }
            return Ok(objects);
        }
        let object = |json: Value| {
            if !json["kind"].is_string() || name(&json).is_empty() {
                let cause = "a document has no kind or no name".into();
                return Err(Unbuildable { file: path.into(), cause });
            }
            let (original, file) = (json.clone(), Some(path.to_owned()));
            Ok(BuiltObject {
                json,
                original,
                file,
                is_from_base: false,
                user: None,
                is_deleted: false,
            })
        };
        self.documents(path)?.into_iter().map(object).collect()
    }

    /// In the order of Kustomize's own transformers.
    fn build(&self) -> Result<Vec<BuiltObject>, Unbuildable> {
        let loaded: Vec<_> = self.entries()?.par_iter().map(|path| self.load(path)).collect();
        let loaded = loaded.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut objects = Vec::from_iter(loaded.into_iter().flatten());
        let merged = self.own.patches_strategic_merge.iter().map(|entry| PatchEntry {
            path: Some(entry.clone()).filter(|it| !is_inline(it)),
            patch: Some(entry.clone()).filter(|it| is_inline(it)),
            target: None,
        });
        self.patch(&mut objects, &Vec::from_iter(merged))?;
        self.patch(&mut objects, &self.own.patches)?;
        for object in &mut objects {
            let Some(metadata) = object.json.get_mut("metadata").filter(|it| it.is_object()) else {
                return Err(self.refuse("a patch removes an object's metadata"));
            };
            if let Some(namespace) = self.own.namespace.as_deref().filter(|it| !it.is_empty()) {
                metadata["namespace"] = namespace.into();
            }
            let labels = self.own.labels.iter().flat_map(|it| &it.pairs);
            let labels = labels.chain(&self.own.common_labels).map(|pair| ("labels", pair));
            let annotations = self.own.common_annotations.iter().map(|pair| ("annotations", pair));
            for (map, (key, value)) in labels.chain(annotations) {
                if metadata[map].is_object() || metadata[map].is_null() {
                    metadata[map][key] = value.as_str().into();
                }
            }
        }
        self.patch(&mut objects, &self.own.patches_json6902)?;
        Ok(objects)
    }

    fn patch(
        &self,
        objects: &mut Vec<BuiltObject>,
        entries: &[PatchEntry],
    ) -> Result<(), Unbuildable> {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, object) in objects.iter().enumerate().filter(|_| !entries.is_empty()) {
            for own in BTreeSet::from([name(&object.json), name(&object.original)]) {
                by_name.entry(own.to_owned()).or_default().push(position);
            }
        }
        for entry in entries {
            let file = entry.path.as_ref().map(|it| self.locate(it)).transpose()?;
            let contents = match (&file, &entry.patch) {
                (Some(file), None) => self.documents(file)?,
                (None, Some(text)) => parse(text, &self.path)?,
                _ => return Err(self.refuse("a patch must have either `path` or `patch`")),
            };
            let place = file.as_ref().unwrap_or(&self.path);
            let refuse = |cause: String| Unbuildable { file: place.clone(), cause };
            let text = entry.patch.as_deref().or_else(|| (self.text_of)(place)).unwrap_or_default();
            if text.starts_with('[') && serde_json::from_str::<IgnoredAny>(text).is_err() {
                return Err(refuse("a patch that starts with `[` must be JSON".into()));
            }
            for content in &contents {
                let named = PatchTarget::named_by(content);
                let target = entry.target.as_ref().unwrap_or(&named);
                let found = target.select(objects, &by_name).map_err(|it| self.refuse(it))?;
                if entry.target.is_none() && found.len() != 1 {
                    return Err(refuse("a patch without a target must name one object".into()));
                }
                for position in found {
                    let object = &mut objects[position];
                    match content {
                        Value::Array(operations) => patch::apply(&mut object.json, operations),
                        _ if content["$patch"] == "delete" => {
                            object.is_deleted = true;
                            Ok(())
                        }
                        _ => patch::merge(&mut object.json, content),
                    }
                    .map_err(refuse)?;
                    object.file = object.file.take().or_else(|| file.clone());
                    by_name.entry(name(&object.json).to_owned()).or_default().push(position);
                }
            }
        }
        objects.retain(|object| !object.is_deleted);
        Ok(())
    }
}

fn is_inline(entry: &str) -> bool {
    entry.contains(['\n', '{'])
}

fn parse(text: &str, file: &str) -> Result<Vec<Value>, Unbuildable> {
    let refuse = |error: anyhow::Error| Unbuildable { file: file.into(), cause: error.to_string() };
    let documents = read::objects(text).map_err(refuse)?.into_iter().map(|it| it.json);
    Ok(documents.filter(|json| !json.is_null()).collect())
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// In the order of [`PatchTarget::patterns`].
fn coordinates(object: &Value) -> [&str; 5] {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
    [group, version, object["kind"].as_str().unwrap_or_default(), name(object), namespace]
}

impl PatchTarget {
    fn named_by(patch: &Value) -> Self {
        let is_plain = |it: char| it.is_alphanumeric() || "-_".contains(it);
        let exactly =
            |it: &str| Some(if it.chars().all(is_plain) { it.into() } else { regex::escape(it) });
        let [group, version, kind, name, namespace] = coordinates(patch).map(exactly);
        Self { group, version, kind, name, namespace }
    }

    fn patterns(&self) -> [Option<&str>; 5] {
        [&self.group, &self.version, &self.kind, &self.name, &self.namespace]
            .map(|it| it.as_deref().filter(|it| !it.is_empty()))
    }

    /// Kustomize selects an object by what it is called now, and by what it was called at first.
    fn select(
        &self,
        objects: &[BuiltObject],
        by_name: &HashMap<String, Vec<usize>>,
    ) -> Result<Vec<usize>, regex::Error> {
        let mut found: Vec<usize> = match self.patterns()[3].and_then(alternatives) {
            Some(names) => names.iter().flat_map(|it| by_name.get(it)).flatten().copied().collect(),
            None => (0..objects.len()).collect(),
        };
        for (index, pattern) in self.patterns().into_iter().enumerate() {
            let Some(pattern) = pattern else { continue };
            let texts = alternatives(pattern);
            let regex =
                texts.is_none().then(|| Regex::new(&format!("^(?:{pattern})$"))).transpose()?;
            let fits = |json: &Value| {
                let text = coordinates(json)[index];
                texts.iter().any(|it| it.contains(text)) || regex.iter().any(|it| it.is_match(text))
            };
            found.retain(|at| fits(&objects[*at].original) || fits(&objects[*at].json));
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}

/// The texts that a pattern such as `a|b\.c` matches, if it only lists them.
fn alternatives(pattern: &str) -> Option<BTreeSet<String>> {
    let is_plain = |it: char| it.is_alphanumeric() || "-_|".contains(it);
    let is_list = pattern.replace(r"\.", "").chars().all(is_plain);
    is_list.then(|| pattern.split('|').map(|it| it.replace(r"\.", ".")).collect())
}
