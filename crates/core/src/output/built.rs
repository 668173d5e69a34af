//! Gives each file of a folder what the kustomizations build of it, so that every step judges what
//! a GitOps tool would apply.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use serde_json::Value;

use super::folder::{File, Folder, Patch};
use super::kustomize::{self, BuiltObject, Inputs, Unbuildable};
use super::layout;
use super::overlay;
use crate::manifest::{names, read, write};

/// `top` is the folder that is synced.
pub(super) fn resolve(folder: &mut Folder, top: &str) {
    overlay::resolve(folder);
    let records = folder.ledger.resources.values();
    let pins: HashMap<&str, &str> = records.filter_map(|it| Some((&*it.file, it.pin()?))).collect();
    for file in &mut folder.files {
        file.namespace = pins.get(&*file.path).map(|it| (*it).to_owned());
    }
    match read_tree(folder, top) {
        Ok(None) => {}
        Ok(Some((inputs, None))) => folder.files.iter_mut().for_each(|it| mark(it, &inputs)),
        Ok(Some((inputs, Some(objects)))) => take(folder, &inputs, objects),
        Err(cause) => folder.unbuildable = Some(cause),
    }
}

type Tree = (Inputs, Option<Vec<BuiltObject>>);

/// What a mere list of the ledger's files builds is known without building it.
fn read_tree(folder: &Folder, top: &str) -> Result<Option<Tree>, Unbuildable> {
    let is_kustomization = |file: &&File| file.path.ends_with("kustomization.yaml");
    let all = folder.scaffold.values().chain(&folder.files).filter(|it| !it.is_held_back());
    let unread = |it: &File| Some((it.path.clone(), it.text.clone().err()?));
    if let Some((file, cause)) = all.filter(is_kustomization).find_map(unread) {
        return Err(Unbuildable { file, cause });
    }
    let texts = folder.texts();
    let text_of = |path: &str| texts.get(path).copied();
    if kustomize::file_in(top, &text_of).is_none() {
        return Ok(None);
    }
    let inputs = kustomize::inputs(top, &text_of)?;
    let recorded: BTreeSet<&str> = folder.ledger.resources.values().map(|it| &*it.file).collect();
    let is_recorded = |path: &String| recorded.contains(&**path) || layout::base_of(path).is_some();
    let is_known = !inputs.transforms && inputs.resources.iter().all(is_recorded);
    let objects = (!is_known).then(|| kustomize::build(top, &text_of)).transpose()?;
    Ok(Some((inputs, objects)))
}

fn mark(file: &mut File, inputs: &Inputs) {
    let sets = [&inputs.resources, &inputs.patches, &inputs.kustomizations];
    file.namespace = None;
    file.is_built = sets.iter().any(|it| it.contains(&file.path));
}

fn take(folder: &mut Folder, inputs: &Inputs, objects: Vec<BuiltObject>) {
    let mut by_file: HashMap<String, Vec<Value>> = HashMap::new();
    for object in objects.into_iter().filter(|it| read::is_resource(&it.json)) {
        by_file
            .entry(object.file.or(object.user).unwrap_or_default())
            .or_default()
            .push(object.json);
    }
    // Objects from `bases/` that no file of `manifests/` stands for count as their kustomization's.
    for (path, own) in folder.scaffold.iter().filter(|(path, _)| by_file.contains_key(*path)) {
        if let Err(at) = folder.files.binary_search_by(|file| file.path.cmp(path)) {
            let stored = own.text.clone().unwrap_or_default();
            let patch = Some(Patch { base: None, target: None, stored });
            folder.files.insert(at, File { patch, ..File::new(path.clone(), Ok(String::new())) });
        }
    }
    folder.files.par_iter_mut().for_each(|file| match by_file.get(&file.path) {
        Some(built) => restate(file, built),
        // A strategic merge patch looks like an object, and is none.
        None if inputs.patches.contains(&file.path) && file.patch.is_none() => {
            set_text(file, String::new());
        }
        None => file.is_built = false,
    });
}

fn restate(file: &mut File, built: &[Value]) {
    let stated = file.text.iter().flat_map(|text| read::resources(text).unwrap_or_default());
    let stated = Vec::from_iter(stated.map(|object| object.json));
    let namespace = |object: &Value| object["metadata"]["namespace"].as_str().map(str::to_owned);
    let mut built = built.to_vec();
    let is_open = |(own, _): &(&Value, &mut Value)| namespace(own).is_none();
    let mut open = Vec::from_iter(stated.iter().zip(&mut built).filter(is_open).map(|it| it.1));
    let given = BTreeSet::from_iter(open.iter().map(|object| namespace(object)));
    file.namespace = given.first().filter(|_| given.len() == 1).cloned().flatten();
    for object in open.iter_mut().filter(|_| file.namespace.is_some()) {
        object["metadata"].as_object_mut().map(|it| it.remove("namespace"));
    }
    if built == stated {
        return;
    }
    // What could reach GCP is judged as an edit is. The rest leaves the file tf2kcc's to write.
    file.is_replaceable &= built.iter().map(without_markers).eq(stated.iter().map(without_markers));
    let documents = Vec::from_iter(built.iter().map(|object| write::document(&[], object)));
    set_text(file, documents.join("---\n"));
}

fn set_text(file: &mut File, text: String) {
    let stored = std::mem::replace(&mut file.text, Ok(text)).unwrap_or_default();
    file.patch.get_or_insert(Patch { base: None, target: None, stored });
}

/// Without the labels and annotations that Config Connector and Kustomize pass over.
fn without_markers(object: &Value) -> Value {
    let is_marker = |map: &str, key: &str, value: &Value| {
        let is_read = key.contains("cnrm.cloud.google.com/") || key.ends_with("/local-config");
        let fits =
            |text| map == "annotations" || (key.contains('/') && names::is_label_value(text));
        !is_read && names::is_key(key) && value.as_str().is_some_and(fits)
    };
    let mut object = object.clone();
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        for map in ["labels", "annotations"] {
            if let Value::Object(members) = metadata.entry(map).or_insert(serde_json::json!({})) {
                members.retain(|key, value| !is_marker(map, key, value));
            }
        }
    }
    object
}
