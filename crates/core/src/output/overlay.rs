//! Builds the overlays on a base, so that every step sees the objects and not their patches.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::folder::{File, Folder, Patch};
use super::kustomize::{BuiltObject, Unbuildable, build, name};
use super::layout::{self, BASES};
use crate::manifest::write;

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
    let pins: HashMap<&str, &str> = records.filter_map(|it| Some((&*it.file, it.pin()?))).collect();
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
                Ok(Some(objects)) if objects.iter().any(|it| it.is_from_base) => {
                    let first = &objects[0].original;
                    let target =
                        first["kind"].as_str().map(|kind| (kind.into(), name(first).into()));
                    (Ok(documents_of(&objects)), target.filter(|_| objects[0].is_from_base))
                }
                Ok(_) => continue,
            };
            file.is_replaceable &= own.is_replaceable;
            (file.text, file.patch) =
                (text, Some(Patch { base: Some(base.clone()), target, stored }));
        }
        if let Some(unpatched) = by_file.ok().and_then(|mut it| it.remove(&own_path)) {
            let stored = own.text.clone().unwrap_or_default();
            let patch = Some(Patch { base: Some(base.clone()), target: None, stored });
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

fn unbuildable(cause: &Unbuildable) -> String {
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
