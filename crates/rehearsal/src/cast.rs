//! The objects of a rehearsal: the wave, and what it refers to by name.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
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
        cast.find_secrets(secret_file::objects(root)?);
        Ok(cast)
    }

    fn follow_references(
        &mut self,
        mut others: HashMap<ObjectName, CastMember<'c>>,
        catalog: &'c Catalog,
    ) {
        let members = &mut self.members;
        let mut positions: HashMap<ObjectName, usize> =
            members.iter().enumerate().map(|(at, member)| (member.name.clone(), at)).collect();
        let mut next = 0;
        while let Some(member) = members.get_mut(next) {
            member.mapping = references::mapping_of(&member.manifest, catalog);
            let targets = member.mapping.map(|it| references::of(&member.manifest, it, catalog));
            for (_, name) in targets.unwrap_or_default() {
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

    fn find_secrets(&mut self, mut written: Vec<Value>) {
        for secret in written.iter_mut().filter(|it| it["metadata"]["namespace"].is_null()) {
            secret["metadata"]["namespace"] = NAMESPACE.into();
        }
        let mut needed = BTreeSet::new();
        for member in &mut self.members {
            for (name, key) in referents::secrets(&member.manifest) {
                let has_it = |secret: &Value| {
                    secret["metadata"]["name"] == name
                        && secret["metadata"]["namespace"] == member.name.namespace
                        && secret["stringData"][key].is_string()
                };
                match written.iter().position(has_it) {
                    Some(position) => drop(needed.insert(position)),
                    None => {
                        let why = format!(
                            "it needs the Secret {name}, which `migrate --write-secrets` would put in secrets/secrets.yaml"
                        );
                        member.obstacle = Some(why);
                    }
                }
            }
        }
        self.secrets = needed.into_iter().map(|position| written[position].take()).collect();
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
            mapping: None,
            needs: Vec::new(),
        }
    }
}
