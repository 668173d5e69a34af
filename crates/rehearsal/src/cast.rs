//! The objects of a rehearsal: the wave, and what it refers to by name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Mapping;
use tf2kcc_core::estate::referents;
use tf2kcc_core::model::filter::Filter;
use tf2kcc_core::model::ledger::{Ledger, ObjectRecords, Owner, Phase};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::layout::Area;
use tf2kcc_core::output::secret_file;

use super::controller::KINDS_ALWAYS_READ;
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::references;
use tf2kcc_cluster::selection::{Manifests, is_selected};

/// For the objects that state none, wherever a handover has put them.
const NAMESPACE: &str = "default";

pub struct CastMember<'c> {
    /// Its keys in the ledger: one, or a policy's grants.
    pub resources: Vec<String>,
    pub name: ObjectName,
    pub manifest: Value,
    /// What it becomes once it is adopted, in the rehearsal of an edit.
    pub edited: Option<Value>,
    pub mapping: Option<&'c Mapping>,
    /// The positions of the members that must be Ready first.
    pub needs: Vec<usize>,
    /// Why it cannot be tried.
    pub obstacle: Option<String>,
}

pub struct Cast<'c> {
    /// The wave comes first. The rest is only there to be referred to.
    pub members: Vec<CastMember<'c>>,
    pub wave_size: usize,
    /// The Kubernetes Secrets that the members read.
    pub secrets: Vec<Value>,
}

impl<'c> Cast<'c> {
    /// The wave is the one that `handover` would take and, `with_held_back`, that of `review/` and
    /// `blocked/` too.
    pub fn select(
        root: &Path,
        folder: &Folder,
        filter: &Filter,
        with_held_back: bool,
        catalog: &'c Catalog,
    ) -> Result<Self> {
        let mut manifests = if with_held_back {
            Manifests::of_all(folder)
        } else {
            Manifests::of_next_handover(folder)
        };
        let (mut members, mut others) = (Vec::new(), HashMap::new());
        for object in folder.ledger.by_object() {
            let record = object[0].1;
            let manifest = manifests.take(record, record.namespace.as_deref().unwrap_or(NAMESPACE));
            let is_due = manifest.is_some() || Area::of(&record.file) == Area::Manifests;
            let member = CastMember::new(&object, manifest);
            if is_due && record.phase < Phase::Adopted && is_selected(&object, filter) {
                members.push(member);
            } else if member.obstacle.is_none() {
                others.insert(member.name.clone(), member);
            }
        }
        let mut cast = Self { wave_size: members.len(), members, secrets: Vec::new() };
        cast.follow_references(others, catalog);
        cast.find_secrets(&secret_file::objects(root)?);
        Ok(cast)
    }

    /// Of two `others` with one name, the later counts. `secrets` may have objects of any kind.
    pub fn of_objects(
        wave: Vec<CastMember<'c>>,
        others: impl Iterator<Item = Value>,
        secrets: &[Value],
        catalog: &'c Catalog,
    ) -> Self {
        let mut cast = Self { wave_size: wave.len(), members: wave, secrets: Vec::new() };
        let mut others = HashMap::from_iter(
            others.map(|it| CastMember::of(it, None)).map(|it| (it.name.clone(), it)),
        );
        let mut names = BTreeSet::new();
        for member in &mut cast.members {
            others.remove(&member.name);
            if !names.insert(member.name.clone()) {
                member.obstacle = Some(
                    "another object has its name and namespace; rehearse one environment at a time"
                        .into(),
                );
            }
        }
        cast.follow_references(others, catalog);
        cast.find_secrets(secrets);
        cast
    }

    fn follow_references(
        &mut self,
        mut others: HashMap<ObjectName, CastMember<'c>>,
        catalog: &'c Catalog,
    ) {
        let members = &mut self.members;
        let mut positions: HashMap<ObjectName, usize> = members
            .iter()
            .enumerate()
            .rev()
            .map(|(at, member)| (member.name.clone(), at))
            .collect();
        let mut next = 0;
        while let Some(member) = members.get_mut(next) {
            member.mapping = references::mapping_of(&member.manifest, catalog);
            let of_version = |manifest| Some(references::of(manifest, member.mapping?, catalog));
            for (_, name) in BTreeSet::from_iter(member.versions().filter_map(of_version).flatten())
            {
                if let Some(other) = others.remove(&name) {
                    positions.insert(name.clone(), members.len());
                    members.push(other);
                }
                match positions.get(&name) {
                    Some(position) => members[next].needs.push(*position),
                    None => {
                        let why = format!("it refers to {name}, which is not among the manifests");
                        members[next].obstacle = Some(why);
                    }
                }
            }
            next += 1;
        }
    }

    fn find_secrets(&mut self, known: &[Value]) {
        let mut needed = BTreeMap::new();
        for member in &mut self.members {
            let namespace = &member.name.namespace;
            let mut lacking = None;
            for (name, key) in member.versions().flat_map(referents::secrets) {
                let has_it = |secret: &&Value| {
                    let metadata = &secret["metadata"];
                    secret["kind"] == "Secret"
                        && metadata["name"] == name
                        && metadata["namespace"].as_str().is_none_or(|it| it == namespace)
                        && ["stringData", "data"].iter().any(|it| secret[it][key].is_string())
                };
                match known.iter().rfind(has_it) {
                    Some(secret) => {
                        let mut secret = secret.clone();
                        secret["metadata"] = json!({"name": name, "namespace": namespace});
                        needed.insert(ObjectName::of(&secret), secret);
                    }
                    None => {
                        lacking = Some(format!(
                            "it needs the Secret {name}, which `migrate --write-secrets` would put in secrets/secrets.yaml"
                        ))
                    }
                }
            }
            member.obstacle = lacking.or(member.obstacle.take());
        }
        self.secrets = needed.into_values().collect();
    }

    pub fn namespaces(&self) -> BTreeSet<&str> {
        self.members.iter().map(|member| member.name.namespace.as_str()).collect()
    }

    pub fn wave(&self) -> &[CastMember<'c>] {
        &self.members[..self.wave_size]
    }

    /// Who manages the members today.
    pub fn owners<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = &'a Owner> {
        self.wave().iter().flat_map(|it| &it.resources).flat_map(|it| &ledger.resources[it].owners)
    }

    /// Those that need a CRD, a grant's target included.
    pub fn kinds(&self) -> BTreeSet<&str> {
        let own = self.members.iter().map(|member| member.name.kind.as_str());
        let targets = (self.members.iter())
            .filter_map(|member| member.manifest["spec"]["resourceRef"]["kind"].as_str());
        own.chain(targets).chain(KINDS_ALWAYS_READ).collect()
    }
}

impl CastMember<'_> {
    /// For an object that no ledger need know.
    pub fn of(manifest: Value, edited: Option<Value>) -> Self {
        let placed = |mut object: Value| {
            let metadata = &object["metadata"];
            let namespace = metadata["namespace"].as_str().unwrap_or(NAMESPACE);
            // What a cluster has added to a saved object would be refused.
            let kept = ["name", "labels", "annotations"]
                .into_iter()
                .filter_map(|key| Some((key, metadata.get(key)?.clone())));
            object["metadata"] = Value::from_iter(kept.chain([("namespace", namespace.into())]));
            object.as_object_mut().map(|it| it.remove("status"));
            object
        };
        let (manifest, edited) = (placed(manifest), edited.map(placed));
        Self {
            resources: Vec::new(),
            name: ObjectName::of(&manifest),
            manifest,
            edited,
            mapping: None,
            needs: Vec::new(),
            obstacle: None,
        }
    }

    fn versions(&self) -> impl Iterator<Item = &Value> {
        [&self.manifest].into_iter().chain(&self.edited)
    }

    fn new(object: &ObjectRecords, manifest: Option<Value>) -> Self {
        let record = object[0].1;
        let gone = || format!("{} is gone, cannot be read, or no longer holds it", record.file);
        Self {
            resources: object.iter().map(|(identity, _)| (*identity).clone()).collect(),
            name: ObjectName {
                kind: record.kind.clone(),
                namespace: record.namespace.as_deref().unwrap_or(NAMESPACE).to_owned(),
                name: record.name.clone(),
            },
            obstacle: manifest.is_none().then(gone),
            manifest: manifest.unwrap_or_default(),
            edited: None,
            mapping: None,
            needs: Vec::new(),
        }
    }
}
