//! The namespaces that the kustomizations state for objects whose files state none.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::value::items;

use super::changes::Changes;
use super::folder::{File, Folder};
use super::kustomization::text;
use super::layout::{self, Area};
use crate::manifest::read;
use crate::model::ledger::{Ledger, Record};
use crate::model::name::Name;

const NAMESPACE: &str = "/metadata/namespace";

/// The namespaces that objects belong in, and that their files do not state.
pub struct NamespacePins(BTreeMap<String, Vec<Place>>);

/// An object, and where it belongs.
struct Place {
    file: String,
    kind: String,
    name: String,
    namespace: Option<String>,
    /// Whether only a kustomization can say so.
    is_pin: bool,
}

impl NamespacePins {
    /// `files` has at least those that people have written or edited.
    pub fn of(ledger: &Ledger, files: &[File]) -> Self {
        if !ledger.scaffolding.namespaces {
            return Self(BTreeMap::new());
        }
        let synced = ledger.resources.values().filter(|it| Area::of(&it.file) == Area::Manifests);
        let place = |record: &Record| {
            let pin = record.pin();
            let (file, kind, name) =
                (record.file.clone(), record.kind.clone(), record.name.clone());
            let namespace = pin.or(record.namespace.as_deref()).map(str::to_owned);
            Place { file, kind, name, namespace, is_pin: pin.is_some() }
        };
        let mut places = Vec::from_iter(synced.map(place));
        places.extend(added(&places, ledger, files));
        let mut by_path: BTreeMap<String, Vec<Place>> = BTreeMap::new();
        for place in places {
            let unit = layout::unit_of(&place.file).filter(|_| ledger.scaffolding.units);
            by_path.entry(layout::kustomization_of(unit)).or_default().push(place);
        }
        by_path.retain(|_, places| places.iter().any(|place| place.is_pin));
        Self(by_path)
    }

    /// Replaces those that the kustomization at this path states. Its `namespace` would move every
    /// object, so that serves only while all are in one.
    pub fn state(&self, path: &str, kustomization: &mut Value) {
        let Some(members) = kustomization.as_object_mut() else { return };
        members.remove("namespace");
        let earlier = members.remove("patches").unwrap_or_default();
        let is_pin =
            |patch: &&Value| patch["patch"].as_str().is_some_and(|it| it.contains(NAMESPACE));
        let mut patches = Vec::from_iter(items(&earlier).iter().filter(|it| !is_pin(it)).cloned());
        let places = self.0.get(path).map_or(&[][..], Vec::as_slice);
        let namespaces: BTreeSet<_> = places.iter().map(|it| it.namespace.as_deref()).collect();
        let folder = path.trim_end_matches("kustomization.yaml");
        let files: HashSet<_> =
            places.iter().filter_map(|it| it.file.strip_prefix(folder)).collect();
        let is_known = |entry: &str| files.contains(entry) || entry.starts_with("../");
        let knows_all =
            items(&kustomization["resources"]).iter().filter_map(Value::as_str).all(is_known);
        match namespaces.first() {
            Some(Some(only)) if namespaces.len() == 1 && knows_all => {
                kustomization["namespace"] = (*only).into()
            }
            _ => patches.extend(namespace_patches(places)),
        }
        if !patches.is_empty() {
            kustomization["patches"] = patches.into();
        }
    }

    /// A warning if a kustomization that the user has taken over does not name them.
    pub fn unstated(&self, kustomization: &File) -> Option<String> {
        let text = kustomization.text.as_deref().unwrap_or_default();
        let words: HashSet<&str> =
            text.split(|it: char| !it.is_alphanumeric() && it != '-').collect();
        let mut pins = self
            .0
            .get(&kustomization.path)?
            .iter()
            .filter(|it| it.is_pin)
            .filter_map(|it| it.namespace.as_deref());
        let lacking = pins.find(|namespace| !words.contains(namespace))?;
        Some(format!(
            "{} was edited and is kept, but does not put objects in {lacking}, where they were handed over. Add that namespace, or a GitOps tool will apply them elsewhere.",
            kustomization.path
        ))
    }
}

/// The objects that people have added. One that states no namespace gets that of the nearest
/// folder around it whose objects all have the same.
fn added(recorded: &[Place], ledger: &Ledger, files: &[File]) -> Vec<Place> {
    let digests: HashMap<&str, &str> =
        ledger.resources.values().map(|it| (&*it.file, &*it.file_digest)).collect();
    let is_edited = |file: &&File| {
        let digest = file.stored().map(crate::digest::of_text);
        digests.get(&*file.path).copied() != digest.as_deref()
    };
    let users = files.iter().filter(|it| !it.is_replaceable && !it.is_held_back());
    let edited = Vec::from_iter(users.filter(is_edited));
    if edited.is_empty() {
        return Vec::new();
    }
    let around = |file: &'_ str| {
        Vec::from_iter(file.rmatch_indices('/').map(|(end, _)| file[..end].to_owned()))
    };
    let mut namespaces: HashMap<String, BTreeSet<&String>> = HashMap::new();
    for place in recorded {
        around(&place.file)
            .into_iter()
            .for_each(|it| namespaces.entry(it).or_default().extend(&place.namespace));
    }
    let known: HashSet<_> =
        recorded.iter().map(|it| (&*it.file, &*it.kind, it.name.clone())).collect();
    let mut places = Vec::new();
    for file in edited {
        let mut nearest = around(&file.path).into_iter().filter_map(|it| namespaces.get(&it));
        let only =
            nearest.find(|it| !it.is_empty()).filter(|it| it.len() == 1).and_then(|it| it.first());
        let text = if file.patch.iter().any(|it| it.base.is_some()) {
            file.text.as_deref().ok()
        } else {
            file.stored()
        };
        let objects = read::objects(text.unwrap_or_default()).unwrap_or_default();
        for object in
            objects.iter().filter(|_| objects.iter().any(|it| read::is_resource(&it.json)))
        {
            let Name { namespace, name } = object.name();
            if name.is_empty() || known.contains(&(&*file.path, object.kind(), name.clone())) {
                continue;
            }
            let is_pin = namespace.is_none() && only.is_some() && read::is_resource(&object.json);
            let namespace = namespace.or(only.map(|it| (*it).clone()));
            places.push(Place {
                file: file.path.clone(),
                kind: object.kind().into(),
                name,
                namespace,
                is_pin,
            });
        }
    }
    places
}

fn namespace_patches(places: &[Place]) -> impl Iterator<Item = Value> {
    let mut names: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for Place { namespace, kind, name, .. } in places.iter().filter(|place| place.is_pin) {
        names.entry((namespace, kind)).or_default().insert(name.replace('.', r"\."));
    }
    // To Kustomize an object without a namespace is in `default`, which spares its namesakes.
    names.into_iter().map(|((namespace, kind), names)| {
        let operation = json!([{"op": "add", "path": NAMESPACE, "value": namespace}]);
        let name = Vec::from_iter(names).join("|");
        json!({"target": {"kind": kind, "name": name, "namespace": "default"}, "patch": operation.to_string()})
    })
}

/// Makes the kustomizations state where the ledger has its objects now, and saves the ledger.
/// `folder` is as it was read before. Gives what the user must know.
pub fn restate_namespaces(
    root: &Path,
    folder: &Folder,
    ledger: &mut Ledger,
) -> Result<Vec<String>> {
    ledger.scaffolding.namespaces |= ledger.resources.values().any(|record| record.pin().is_some());
    let pins = NamespacePins::of(ledger, &folder.files);
    let (mut writes, mut remarks) = (BTreeMap::new(), Vec::new());
    for file in folder.scaffold.values().filter(|file| layout::is_kustomization(&file.path)) {
        let parsed = file.text.as_deref().ok().and_then(|text| read::objects(text).ok()?.pop());
        let Some(mut parsed) = parsed.filter(|_| file.is_replaceable) else {
            remarks.extend(pins.unstated(file));
            continue;
        };
        pins.state(&file.path, &mut parsed.json);
        let new = text(&parsed.json);
        if !crate::files::read_text(&root.join(&file.path))
            .is_ok_and(|old| old.lines().eq(new.lines()))
        {
            writes.insert(file.path.clone(), new);
        }
    }
    if let Some(first) = writes.keys().next() {
        let more = if writes.len() > 1 {
            format!(" and {} more", writes.len() - 1)
        } else {
            String::new()
        };
        remarks.push(format!(
            "Updated the namespaces in {first}{more}. Commit that with tf2kcc.lock."
        ));
    }
    super::authorship::record(ledger, &writes);
    Changes::rewrite(root, folder, &writes, ledger)?;
    Ok(remarks)
}
