//! A folder's objects, with what their manifests refer to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use serde_json::json;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::access::{self, Access, Need};

use super::ties::Ties;
use crate::estate::referents::{self, Referent};
use crate::manifest::{Object, read};
use crate::model::ledger::{ObjectRecords, Phase, Record};
use crate::output::folder::{File, Folder};

pub struct FolderObject<'a> {
    records: ObjectRecords<'a>,
    /// Whether a file holds it.
    pub is_read: bool,
    /// Positions among the folder's objects.
    pub refers_to: Vec<usize>,
    pub secrets: BTreeSet<String>,
    pub access: Option<&'static Access>,
    /// The project, folder, organization or billing account that it is in, or is.
    pub place: Option<String>,
    pub ties: Ties,
    /// Empty until `bindings::assign`.
    pub bindings: Vec<Binding>,
}

pub struct Binding {
    pub place: String,
    pub need: &'static Need,
    /// Those of its roles that the place accepts.
    pub roles: Vec<&'static str>,
}

type Key<'a> = (&'a str, Option<&'a str>, &'a str);

impl<'a> FolderObject<'a> {
    pub fn record(&self) -> &'a Record {
        self.records[0].1
    }

    pub fn sources(&self) -> BTreeSet<&'a str> {
        self.records.iter().flat_map(|(_, record)| super::sources_of(record)).collect()
    }

    /// None until a handover has chosen one.
    pub fn namespace(&self) -> Option<&'a str> {
        namespace_of(self.record())
    }
}

pub fn namespace_of(record: &Record) -> Option<&str> {
    record.placement.as_ref().map(|it| it.namespace.as_str()).or(record.namespace.as_deref())
}

/// A record without owners for each object that people have added to `manifests/`.
pub fn added(folder: &Folder) -> Vec<(String, Record)> {
    let records = folder.ledger.resources.values();
    let known: HashSet<_> = records.map(|it| (it.kind.as_str(), it.object_name())).collect();
    let of_file = |file: &File| {
        let objects = read::resources(file.text.as_deref().unwrap_or_default()).unwrap_or_default();
        let new = objects.iter().filter(|it| !known.contains(&(it.kind(), it.name())));
        let record = |object: &Object| {
            let placement = file.namespace.as_ref().filter(|_| object.name().namespace.is_none());
            let record = serde_json::from_value(json!({
                "phase": Phase::Released, "owners": [], "file": file.path, "file_digest": "",
                "kind": object.kind(), "name": object.name().name, "namespace": object.name().namespace,
                "placement": placement.map(|it| json!({"cluster": "", "namespace": it, "gitops": true})),
            }));
            Some((object.kind().to_owned(), record.ok()?))
        };
        Vec::from_iter(new.filter_map(record))
    };
    let users = folder.files.par_iter().filter(|it| !it.is_replaceable && !it.is_held_back());
    users.flat_map_iter(of_file).collect()
}

/// The ledger's, and then the added ones.
pub fn of<'a>(
    folder: &'a Folder,
    added: &'a [(String, Record)],
    catalog: &Catalog,
) -> Vec<FolderObject<'a>> {
    let mut all = folder.ledger.by_object();
    all.extend(added.iter().map(|(identity, record)| vec![(identity, record)]));
    let mut positions: HashMap<Key, usize> = HashMap::new();
    for (position, record) in all.iter().map(|records| records[0].1).enumerate() {
        for namespace in [record.namespace.as_deref(), namespace_of(record)] {
            positions.insert((&record.kind, namespace, &record.name), position);
        }
    }
    let bare = |records: &ObjectRecords<'a>| {
        let owners = records[0].1.owners.iter();
        let mut mappings = owners.filter_map(|it| catalog.mapping_of_type(&it.terraform_type));
        FolderObject {
            is_read: false,
            refers_to: Vec::new(),
            secrets: BTreeSet::new(),
            access: mappings.find_map(|mapping| access::of(&mapping.name)),
            place: place_in_ledger(records),
            ties: Ties::default(),
            bindings: Vec::new(),
            records: records.clone(),
        }
    };
    let with_manifest = |manifest: Object| {
        let name = manifest.name();
        let position =
            *positions.get(&(manifest.kind(), name.namespace.as_deref(), &*name.name))?;
        let mut object = bare(&all[position]);
        let find = |it: Referent| {
            let namespaces = [object.record().namespace.as_deref(), object.namespace()];
            let keys = namespaces.map(|own| (it.kind, it.namespace.or(own), it.name));
            keys.iter().find_map(|key| positions.get(key)).copied()
        };
        let mapping = referents::mapping_of(&manifest, catalog);
        let referents = mapping.into_iter().flat_map(|it| referents::objects(&manifest.json, it));
        let found = Vec::from_iter(referents.filter_map(|it| Some((it, find(it)?))));
        object.refers_to = found.iter().map(|it| it.1).collect();
        object.secrets = referents::secrets(&manifest.json).iter().map(|it| it.0.into()).collect();
        object.access = object.access.or_else(|| access::of(&mapping?.name));
        object.ties = Ties::of(manifest.spec(), mapping, object.access, &found);
        object.place = object.place.or_else(|| project_in(&manifest));
        Some((position, FolderObject { is_read: true, ..object }))
    };
    let parse = |file: &File| read::resources(file.text.as_deref().unwrap_or_default());
    let manifests = folder.files.par_iter().flat_map_iter(|it| parse(it).unwrap_or_default());
    let mut found: HashMap<usize, FolderObject> = manifests.filter_map(with_manifest).collect();
    let each = |(position, records)| found.remove(&position).unwrap_or_else(|| bare(records));
    let mut objects = Vec::from_iter(all.iter().enumerate().map(each));
    // A grant on a bucket, say, is where its bucket is.
    for position in crate::graph::sorted(&Vec::from_iter(objects.iter().map(unplaced_targets))) {
        let mut targets = unplaced_targets(&objects[position]).into_iter();
        if let Some(place) = targets.find_map(|target| objects[target].place.clone()) {
            objects[position].place = Some(place);
        }
    }
    objects
}

fn unplaced_targets(object: &FolderObject) -> Vec<usize> {
    if object.place.is_some() { Vec::new() } else { object.refers_to.clone() }
}

fn project_in(manifest: &Object) -> Option<String> {
    let annotated = manifest.annotation("cnrm.cloud.google.com/project-id").as_str();
    let project = annotated.or(manifest.spec()["projectRef"]["external"].as_str())?;
    Some(format!("projects/{}", project.trim_start_matches("projects/")))
}

/// From the ID, or else from the identity, where a grant's target is `Kind:id`.
fn place_in_ledger(records: &ObjectRecords) -> Option<String> {
    static IN_NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?://[^/]+/)?((?:projects|folders|organizations|billingAccounts)/\w\w[^/ ]*)")
            .expect("it is valid")
    });
    static IN_IDENTITY: LazyLock<Regex> = LazyLock::new(|| {
        let place = "(?i:(project|folder|organization|billingAccount))";
        Regex::new(&format!(r"(?: {place}(?:-id|Ref)=|={place}:)(?:\w+/)?([^/ ]+)"))
            .expect("it is valid")
    });
    let (identity, record) = records[0];
    let mut names = record.owners.iter().map(|it| it.id.as_ref().unwrap_or(&it.address));
    names.find_map(|name| Some(IN_NAME.captures(name)?[1].to_owned())).or_else(|| {
        let (_, [place, id]) = IN_IDENTITY.captures(identity)?.extract();
        Some(format!("{}s/{id}", heck::AsLowerCamelCase(place)))
    })
}
