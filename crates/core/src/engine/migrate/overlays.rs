//! Turns the objects of states that are copies of one another into a base and a patch for each.
//!
//! A base stays as it is while any patch on it is not this run's to write again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use crate::engine::Job;
use crate::manifest::names::{MAX_LABEL_LENGTH, slug};
use crate::manifest::{patch, read_back, write};
use crate::model::ledger::Ledger;
use crate::model::settings::matches;
use crate::output::layout::{self, BASES};
use crate::output::{kustomization, kustomize, overlay};

/// The kind and the name of an object in a base.
type BaseKey = (String, String);
type Base = BTreeMap<BaseKey, Value>;
/// Texts by path.
type Texts = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Overlay {
    base: String,
    /// By path.
    patches: BTreeMap<String, BaseKey>,
}

#[derive(Default)]
pub struct Overlays {
    /// By unit.
    units: BTreeMap<String, Overlay>,
    bases: BTreeMap<String, Base>,
    /// The bases whose files are left as they are.
    pub kept_bases: BTreeSet<String>,
    /// The files of the other bases.
    pub base_files: Texts,
    pub warnings: Vec<String>,
}

/// A verified object of one unit, and its file.
struct Counterpart {
    path: String,
    json: Value,
}

impl Overlays {
    /// Replaces objects in `wanted` by their patches. `listed` has all files of `manifests/`.
    pub fn factor(
        wanted: &mut Texts,
        listed: &BTreeSet<String>,
        ledger: &Ledger,
        job: Job,
    ) -> Self {
        let mut overlays = Self::staying(wanted, listed, job);
        let mut claimed = HashSet::new();
        for (base, patterns) in &job.settings.overlays {
            let states = ledger.sources.keys().filter(|name| matches(patterns, name));
            let mut units: BTreeSet<String> = states.map(|it| layout::source_folder(it)).collect();
            if units.len() < 2 {
                let warning = format!(
                    "The base {base} needs two states with manifests, and has {}.",
                    units.len()
                );
                overlays.warnings.push(warning);
            }
            units.retain(|unit| {
                let own = job.folder.scaffold.get(&layout::kustomization_of(Some(unit)));
                own.is_none_or(|file| file.is_replaceable)
                    && overlays.units.get(unit).is_none_or(|it| it.base == *base)
                    && claimed.insert(unit.clone())
            });
            overlays.add(base, &counterparts(&units, wanted, ledger), wanted, job);
        }
        overlays
    }

    /// The patches that this run does not write again, and the bases that must stay for them.
    fn staying(wanted: &Texts, listed: &BTreeSet<String>, job: Job) -> Self {
        let mut overlays = Self::default();
        let staying = job
            .folder
            .files
            .iter()
            .filter(|it| listed.contains(&it.path) && !wanted.contains_key(&it.path));
        for (file, patch) in staying.filter_map(|file| Some((file, file.patch.as_ref()?))) {
            let Some((unit, base)) = layout::unit_of(&file.path).zip(patch.base.as_ref()) else {
                continue;
            };
            let new = || Overlay { base: base.clone(), patches: BTreeMap::new() };
            let patches = &mut overlays.units.entry(unit.to_owned()).or_insert_with(new).patches;
            patches.extend(patch.target.clone().map(|target| (file.path.clone(), target)));
        }
        let users = job.folder.scaffold.values().filter(|file| !file.is_replaceable);
        let users =
            users.filter_map(|it| layout::base_of(&it.path).or(overlay::base_in(it.stored()?)));
        overlays.kept_bases =
            users.chain(overlays.units.values().map(|it| &*it.base)).map(Into::into).collect();
        let texts =
            if overlays.kept_bases.is_empty() { HashMap::new() } else { job.folder.texts() };
        for base in &overlays.kept_bases {
            let built =
                kustomize::build(&format!("{BASES}/{base}"), &|path| texts.get(path).copied());
            let objects =
                built.unwrap_or_default().into_iter().map(|it| (key_of(&it.json), it.json));
            overlays.bases.insert(base.clone(), objects.collect());
        }
        overlays
    }

    fn add(
        &mut self,
        name: &str,
        units: &BTreeMap<&str, BTreeMap<BaseKey, Counterpart>>,
        wanted: &mut Texts,
        job: Job,
    ) {
        let mut own =
            job.folder.scaffold.values().filter(|it| layout::base_of(&it.path) == Some(name));
        if own.any(|file| !file.is_replaceable) {
            return;
        }
        let is_kept = self.kept_bases.contains(name);
        let base = if is_kept { self.bases[name].clone() } else { shared(units) };
        let files = if is_kept { Texts::new() } else { base_files(name, &base) };
        let on_disk = if is_kept { job.folder.texts() } else { HashMap::new() };
        self.bases.insert(name.to_owned(), base.clone());
        let mut is_used = false;
        for (unit, objects) in units {
            let earlier = self.units.get(*unit).cloned();
            let mut overlay =
                earlier.unwrap_or(Overlay { base: name.to_owned(), patches: BTreeMap::new() });
            let taken: BTreeSet<BaseKey> = overlay.patches.values().cloned().collect();
            let (mut patches, mut expected) = (Texts::new(), BTreeMap::new());
            for (key, object) in objects.iter().filter(|(key, _)| !taken.contains(*key)) {
                let Some(from) = base.get(key) else { continue };
                let comments =
                    wanted[&object.path].lines().map_while(|line| line.strip_prefix("# "));
                let comments = Vec::from_iter(comments.map(str::to_owned));
                patches.insert(
                    object.path.clone(),
                    write::document(&comments, &patch::between(from, &object.json)),
                );
                overlay.patches.insert(object.path.clone(), key.clone());
                expected.insert(object.path.clone(), &object.json);
            }
            if patches.is_empty() {
                continue;
            }
            // The proof starts from the texts, as Kustomize will.
            let own = kustomization::text(&self.kustomization(unit, &overlay, BTreeSet::new()));
            let own_path = layout::kustomization_of(Some(unit));
            let text_of = |path: &str| {
                let new =
                    patches.get(path).or(files.get(path)).or((path == own_path).then_some(&own));
                new.map(String::as_str).or(on_disk.get(path).copied())
            };
            let built =
                kustomize::build(&format!("manifests/{unit}"), &text_of).unwrap_or_default();
            let is_as_verified = |it: &&kustomize::BuiltObject| {
                it.file.as_ref().and_then(|file| expected.get(file)) == Some(&&it.json)
            };
            if built.len() != overlay.patches.len()
                || built.iter().filter(is_as_verified).count() != expected.len()
            {
                self.warnings.push(format!(
                    "An overlay on {name} would not build the verified objects of {unit}, so they stay whole."
                ));
                continue;
            }
            wanted.extend(patches);
            self.units.insert((*unit).to_owned(), overlay);
            is_used = true;
        }
        self.base_files.extend(files.into_iter().filter(|_| is_used));
    }

    pub fn patch_files(&self) -> BTreeSet<String> {
        self.units.values().flat_map(|overlay| overlay.patches.keys().cloned()).collect()
    }

    /// The kustomization at this path, which must account for these entries.
    pub fn listing(&self, path: &str, entries: BTreeSet<&str>) -> Value {
        match layout::unit_of(path).and_then(|unit| self.units.get_key_value(unit)) {
            Some((unit, overlay)) => self.kustomization(unit, overlay, entries),
            None => kustomization::listing(entries),
        }
    }

    fn kustomization(&self, unit: &str, overlay: &Overlay, mut entries: BTreeSet<&str>) -> Value {
        let mut patches = Vec::new();
        for (path, (kind, name)) in &overlay.patches {
            let path = path.trim_start_matches(&format!("manifests/{unit}/"));
            entries.remove(path);
            patches.push(json!({"path": path, "target": {"kind": kind, "name": name}}));
        }
        let patched: HashSet<&BaseKey> = overlay.patches.values().collect();
        let base = self.bases.get(&overlay.base).into_iter().flatten();
        for ((kind, name), object) in base.filter(|(key, _)| !patched.contains(key)) {
            let deletion = json!({"$patch": "delete", "apiVersion": object["apiVersion"], "kind": kind, "metadata": {"name": name}});
            patches.push(json!({"patch": write::document(&[], &deletion), "target": {"kind": kind, "name": name}}));
        }
        let resources = [overlay::base_entry(&overlay.base)]
            .into_iter()
            .chain(entries.into_iter().map(Into::into));
        let mut own = kustomization::listing(resources);
        own["patches"] = patches.into();
        own
    }
}

fn key_of(object: &Value) -> BaseKey {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    (text(&object["kind"]), text(&object["metadata"]["name"]))
}

/// For each unit, the objects that this run writes, by their name in a base. That comes from the
/// Terraform address, and has an underscore: no real object has one, and no cluster takes it.
fn counterparts<'a>(
    units: &'a BTreeSet<String>,
    wanted: &Texts,
    ledger: &Ledger,
) -> BTreeMap<&'a str, BTreeMap<BaseKey, Counterpart>> {
    let mut addresses: BTreeMap<&str, &str> = BTreeMap::new();
    for record in ledger.resources.values().filter(|record| wanted.contains_key(&record.file)) {
        for owner in &record.owners {
            let least = addresses.entry(&record.file).or_insert(&owner.address);
            *least = owner.address.as_str().min(*least);
        }
    }
    let mut found: BTreeMap<&str, BTreeMap<BaseKey, Counterpart>> = BTreeMap::new();
    let mut namesakes: HashMap<_, usize> = HashMap::new();
    for (path, address) in addresses {
        let Some(unit) = layout::unit_of(path).and_then(|unit| units.get(unit)) else { continue };
        let Some(object) = read_back::object(&wanted[path]) else { continue };
        let words = address.split('.').filter(|it| *it != "module" && !it.starts_with("google_"));
        let words = slug(&Vec::from_iter(words).join("-"), MAX_LABEL_LENGTH);
        let count = namesakes.entry((unit, object.kind().to_owned(), words.clone())).or_default();
        *count += 1;
        let name =
            if *count == 1 { format!("base_{words}") } else { format!("base_{words}_{count}") };
        let key = (object.kind().to_owned(), name);
        found
            .entry(unit)
            .or_default()
            .insert(key, Counterpart { path: path.to_owned(), json: object.json });
    }
    found
}

/// What two or more units have alike.
fn shared(units: &BTreeMap<&str, BTreeMap<BaseKey, Counterpart>>) -> Base {
    let mut copies: BTreeMap<&BaseKey, Vec<&Value>> = BTreeMap::new();
    for (key, object) in units.values().flatten() {
        copies.entry(key).or_default().push(&object.json);
    }
    let common = |(key, copies): (&BaseKey, Vec<&Value>)| {
        let mut object =
            patch::common(&copies).filter(|it| copies.len() > 1 && it["apiVersion"].is_string())?;
        object["metadata"]["name"] = key.1.as_str().into();
        Some((key.clone(), object))
    };
    copies.into_iter().filter_map(common).collect()
}

fn base_files(name: &str, base: &Base) -> Texts {
    let file = |(kind, name): &BaseKey| {
        format!("{}-{}.yaml", kind.to_lowercase(), name.trim_start_matches("base_"))
    };
    let comment = ["A part of an object. Each overlay's patch names and completes it.".to_owned()];
    let objects = base.iter().map(|(key, object)| (file(key), write::document(&comment, object)));
    let listing = kustomization::text(&kustomization::listing(base.keys().map(file)));
    let files = objects.chain([("kustomization.yaml".to_owned(), listing)]);
    files.map(|(file, text)| (format!("{BASES}/{name}/{file}"), text)).collect()
}
