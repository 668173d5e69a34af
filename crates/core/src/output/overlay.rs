//! Builds an overlay as Kustomize would, so that every step sees the objects and not their patches.
//!
//! It knows `resources`, `namespace` and JSON `patches`, and refuses whatever else could change an
//! object.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::folder::{File, Folder, Patch};
use super::kustomization::pin;
use super::layout::{self, BASES};
use crate::manifest::{patch, read, write};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Kustomization {
    #[serde(rename = "apiVersion")]
    _api_version: String,
    #[serde(rename = "kind")]
    _kind: String,
    resources: Vec<String>,
    namespace: Option<String>,
    patches: Vec<PatchEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PatchEntry {
    path: Option<String>,
    patch: Option<String>,
    target: PatchTarget,
}

/// Each is a regular expression.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PatchTarget {
    kind: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
}

pub struct BuiltObject {
    pub json: Value,
    /// As its own file has it.
    original: Value,
    /// Its own file or, if it is from a base, that of its first patch.
    pub file: Option<String>,
    is_from_base: bool,
    is_deleted: bool,
}

/// Gives a file's text by its path in the output folder.
pub type TextByPath<'a> = &'a (dyn Fn(&str) -> Option<&'a str> + Sync);

/// How an overlay names its base.
pub fn base_entry(base: &str) -> String {
    format!("../../{BASES}/{base}")
}

/// The base that a kustomization's text names.
pub fn base_in(text: &str) -> Option<&str> {
    let mut lines = text.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let (_, rest) = lines.find_map(|line| line.split_once(&base_entry("")))?;
    rest.split(|it: char| !it.is_alphanumeric() && it != '-').next()
}

/// `folder` is that of a unit or a base.
pub fn build(folder: &str, text_of: TextByPath) -> Result<Vec<BuiltObject>, String> {
    let documents = |path: &str| {
        let text = text_of(path).ok_or_else(|| format!("{path} is missing"))?;
        read::objects(text).map_err(|error| format!("{path}: {error}"))
    };
    let path = format!("{folder}/kustomization.yaml");
    let json = documents(&path)?.pop().map(|object| object.json).unwrap_or_default();
    let own = Kustomization::deserialize(json).map_err(|error| format!("{path}: {error}"))?;
    let mut objects = Vec::new();
    for resource in &own.resources {
        let resource = resource.trim_start_matches("./").trim_end_matches('/');
        let (found, file): (Vec<Value>, _) = match resource.strip_prefix(&base_entry("")) {
            Some(base) if !folder.starts_with(BASES) => (
                build(&format!("{BASES}/{base}"), text_of)?.into_iter().map(|it| it.json).collect(),
                None,
            ),
            _ => {
                let file = format!("{folder}/{resource}");
                (documents(&file)?.into_iter().map(|it| it.json).collect(), Some(file))
            }
        };
        objects.extend(found.into_iter().filter(|json| json["metadata"].is_object()).map(|json| {
            BuiltObject {
                original: json.clone(),
                json,
                file: file.clone(),
                is_from_base: file.is_none(),
                is_deleted: false,
            }
        }));
    }
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, object) in objects.iter().enumerate() {
        by_name.entry(name(&object.json).to_owned()).or_default().push(position);
    }
    for entry in &own.patches {
        let file =
            entry.path.as_ref().map(|it| format!("{folder}/{}", it.trim_start_matches("./")));
        let place = file.as_ref().unwrap_or(&path);
        let mut parsed = match (&file, &entry.patch) {
            (Some(file), None) => documents(file)?,
            (None, Some(text)) => {
                read::objects(text).map_err(|error| format!("{path}: {error}"))?
            }
            _ => Vec::new(),
        };
        let content =
            parsed.pop().filter(|_| parsed.is_empty()).map(|it| it.json).unwrap_or_default();
        for position in
            entry.target.select(&objects, &by_name).map_err(|it| format!("{path}: {it}"))?
        {
            let object = &mut objects[position];
            match &content {
                Value::Array(operations) => patch::apply(&mut object.json, operations)
                    .map_err(|it| format!("{place}: {it}"))?,
                _ if content["$patch"] == "delete" => object.is_deleted = true,
                _ => return Err(format!("{place} has a patch that is no JSON patch")),
            }
            object.file = object.file.take().or_else(|| file.clone());
            by_name.entry(name(&object.json).to_owned()).or_default().push(position);
        }
    }
    objects.retain(|object| !object.is_deleted);
    for (object, namespace) in objects.iter_mut().zip(own.namespace.iter().cycle()) {
        let metadata = object.json.get_mut("metadata").and_then(Value::as_object_mut);
        metadata.map(|it| it.insert("namespace".into(), namespace.as_str().into()));
    }
    Ok(objects)
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

impl PatchTarget {
    /// Kustomize selects an object by what it is called now, and by what it was called at first.
    fn select(
        &self,
        objects: &[BuiltObject],
        by_name: &HashMap<String, Vec<usize>>,
    ) -> Result<Vec<usize>, regex::Error> {
        let is_plain =
            |text: &&String| text.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
        let mut found: Vec<usize> = match self.name.as_ref().filter(is_plain) {
            Some(name) => by_name.get(name).cloned().unwrap_or_default(),
            None => (0..objects.len()).collect(),
        };
        let tests = [
            (&self.kind, "/kind"),
            (&self.name, "/metadata/name"),
            (&self.namespace, "/metadata/namespace"),
        ];
        for (pattern, pointer) in
            tests.into_iter().filter_map(|(it, pointer)| Some((it.as_ref()?, pointer)))
        {
            let regex = (!is_plain(&pattern))
                .then(|| Regex::new(&format!("^(?:{pattern})$")))
                .transpose()?;
            let fits = |json: &Value| {
                let text = json.pointer(pointer).and_then(Value::as_str).unwrap_or("default");
                regex.as_ref().map_or(text == pattern, |regex| regex.is_match(text))
            };
            found.retain(|at| fits(&objects[*at].original) || fits(&objects[*at].json));
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}

/// Gives each file of an overlay the text of what it builds.
pub(super) fn resolve(folder: &mut Folder) {
    let overlay = |file: &File| {
        let base = base_in(file.text.as_deref().ok()?)?;
        Some((layout::unit_of(&file.path)?.to_owned(), base.to_owned()))
    };
    let bases: BTreeMap<String, String> = folder.scaffold.values().filter_map(overlay).collect();
    if bases.is_empty() {
        return;
    }
    let texts = folder.texts();
    let text_of = |path: &str| texts.get(path).copied();
    let build_unit = |unit: &String| build(&format!("manifests/{unit}"), &text_of);
    let built: Vec<_> = bases.par_iter().map(|(unit, _)| build_unit(unit)).collect();
    let edited = folder.scaffold.values().filter(|file| !file.is_replaceable);
    let edited: HashSet<String> =
        edited.filter_map(|it| Some(layout::base_of(&it.path)?.to_owned())).collect();
    let records = folder.ledger.resources.values();
    let pins: HashMap<&str, &str> = records.filter_map(|it| Some((&*it.file, pin(it)?))).collect();
    for ((unit, base), built) in bases.iter().zip(built) {
        let own_path = layout::kustomization_of(Some(unit));
        let Some(own) = folder.scaffold.get_mut(&own_path) else { continue };
        let mut by_file = built.map(|objects| by_file(objects, &own_path, &pins));
        let prefix = format!("manifests/{unit}/");
        let start = folder.files.partition_point(|file| file.path < prefix);
        let count = folder.files[start..].partition_point(|file| file.path.starts_with(&prefix));
        let files = &mut folder.files[start..start + count];
        // Written again, it would lose the user's part of the base, or patches that cannot be told.
        own.is_replaceable &=
            !edited.contains(base) && (by_file.is_ok() || files.iter().all(|it| it.is_replaceable));
        for file in files {
            let Ok(stored) = file.text.clone() else { continue };
            let (text, target) = match by_file.as_mut().map(|it| it.remove(&file.path)) {
                Err(cause) => (Err(unbuildable(cause)), None),
                Ok(Some(objects)) if objects.iter().any(|it| it.json != it.original) => {
                    let first = &objects[0].original;
                    let target =
                        first["kind"].as_str().map(|kind| (kind.into(), name(first).into()));
                    (Ok(documents_of(&objects)), target.filter(|_| objects[0].is_from_base))
                }
                Ok(_) => continue,
            };
            file.is_replaceable &= own.is_replaceable;
            (file.text, file.patch) = (text, Some(Patch { base: base.clone(), target, stored }));
        }
        if let Some(unpatched) = by_file.ok().and_then(|mut it| it.remove(&own_path)) {
            let stored = own.text.clone().unwrap_or_default();
            let patch = Some(Patch { base: base.clone(), target: None, stored });
            let file = File { patch, ..File::new(own_path, Ok(documents_of(&unpatched))) };
            folder.files.insert(folder.files.partition_point(|it| it.path < file.path), file);
        }
    }
}

/// Without the namespaces that only repeat the ledger's.
fn by_file(
    objects: Vec<BuiltObject>,
    own: &str,
    pins: &HashMap<&str, &str>,
) -> HashMap<String, Vec<BuiltObject>> {
    let mut files: HashMap<String, Vec<BuiltObject>> = HashMap::new();
    for mut object in objects {
        let file = object.file.clone().unwrap_or_else(|| own.to_owned());
        if pins.get(&*file).is_some_and(|it| object.json["metadata"]["namespace"] == *it) {
            object.json["metadata"].as_object_mut().map(|it| it.remove("namespace"));
        }
        files.entry(file).or_default().push(object);
    }
    files
}

fn documents_of(objects: &[BuiltObject]) -> String {
    Vec::from_iter(objects.iter().map(|it| write::document(&[], &it.json))).join("---\n")
}

fn unbuildable(cause: &str) -> String {
    format!(
        "tf2kcc cannot build its overlay, because of {cause}. Undo that, or verify what `kustomize build` prints"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_ends_at_any_line_break() {
        for end in ["\n", "\r\n", "\r"] {
            let lines = ["# ../../bases/old", "resources:", "  - ../../bases/app"];
            assert_eq!(base_in(&lines.join(end)), Some("app"), "{end:?}");
        }
    }
}
