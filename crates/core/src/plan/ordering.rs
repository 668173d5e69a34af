//! The order of `manifests/`, as each GitOps tool takes it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;

use super::objects::{self, FolderObject};
use super::setup_file::SetupFile;
use crate::hint::hinted;
use crate::manifest::names;
use crate::output::folder::Folder;
use crate::output::{kustomization, layout};
use crate::{digest, graph};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum GitOpsTool {
    Argocd,
    Flux,
    ConfigSync,
}

pub struct Repository<'a> {
    pub url: &'a str,
    pub branch: &'a str,
    /// Of the output folder, with forward slashes.
    pub path: &'a str,
}

impl Repository<'_> {
    fn path_of(&self, below: &str) -> String {
        let steps = self.path.split('/').filter(|step| !["", "."].contains(step));
        Vec::from_iter(steps.chain([below])).join("/")
    }
}

/// A folder of `manifests/` that builds alone.
struct Unit<'a> {
    folder: &'a str,
    /// Of the tool's object for it.
    name: String,
    depth: usize,
    after: Vec<String>,
}

pub fn files(
    tool: GitOpsTool,
    repository: &Repository,
    folder: &Folder,
    catalog: &Catalog,
) -> Result<Vec<SetupFile>> {
    let objects = objects::of(folder, catalog);
    if tool == GitOpsTool::ConfigSync {
        return Ok(config_sync(&objects, repository));
    }
    if !folder.ledger.scaffolding.units {
        return Err(hinted(
            "the folders of manifests/ do not build alone, so there is nothing to put in order",
            "set `layout` to \"source\", \"project\" or \"module\" and `units = true` in tf2kcc.toml, and run `tf2kcc migrate`",
        ));
    }
    let units = units(&objects);
    Ok(vec![match tool {
        GitOpsTool::Flux => SetupFile::new("flux.yaml", &flux(&units, repository)),
        _ => SetupFile::new("argocd.yaml", &argocd(&units, repository)),
    }])
}

/// For each node, its depth and its dependencies outside its own cycle. A tool would wait for
/// those inside for ever, while Config Connector retries until each reference is there.
fn without_cycles(dependencies: &[Vec<usize>]) -> Vec<(usize, Vec<usize>)> {
    let mut depths = vec![0; dependencies.len()];
    for group in graph::groups(dependencies) {
        group.members.iter().for_each(|&member| depths[member] = group.depth);
    }
    let earlier = |(needed, &depth): (&Vec<usize>, &usize)| {
        (depth, needed.iter().copied().filter(|&other| depths[other] < depth).collect())
    };
    dependencies.iter().zip(&depths).map(earlier).collect()
}

fn units<'a>(objects: &[FolderObject<'a>]) -> Vec<Unit<'a>> {
    let unit_of = |object: &FolderObject<'a>| layout::unit_of(&object.record().file);
    let mut needs: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (object, unit) in objects.iter().filter_map(|it| Some((it, unit_of(it)?))) {
        let targets = object.refers_to.iter().filter_map(|&target| unit_of(&objects[target]));
        needs.entry(unit).or_default().extend(targets);
    }
    let folders = Vec::from_iter(needs.keys().copied());
    let position = |folder: &&str| folders.binary_search(folder).ok();
    let dependencies = needs.values().map(|it| it.iter().filter_map(position).collect());
    let unit = |(folder, (depth, after)): (&&'a str, (usize, Vec<usize>))| Unit {
        folder,
        name: name_of(folder),
        depth,
        after: after.iter().map(|&other| name_of(folders[other])).collect(),
    };
    folders.iter().zip(without_cycles(&Vec::from_iter(dependencies))).map(unit).collect()
}

/// Both tools put it in a label's value.
fn name_of(folder: &str) -> String {
    let name = format!("kcc-{folder}");
    if names::is_namespace(&name) {
        return name;
    }
    format!("{}-{}", names::slug(&name, 54), digest::hex(folder, 8))
}

fn argocd(units: &[Unit], repository: &Repository) -> Vec<Value> {
    let application = |unit: &Unit| {
        let path = repository.path_of(&format!("manifests/{}", unit.folder));
        let annotations = json!({"argocd.argoproj.io/sync-wave": unit.depth.to_string()});
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": unit.name, "namespace": "argocd", "annotations": annotations},
            "spec": {
                "project": "default",
                "source": {"repoURL": repository.url, "targetRevision": repository.branch, "path": path},
                "destination": {"server": "https://kubernetes.default.svc"},
                "syncPolicy": {
                    "automated": {"prune": true},
                    "syncOptions": ["ServerSideApply=true", "FailOnSharedResource=true"],
                },
            },
        })
    };
    units.iter().map(application).collect()
}

fn flux(units: &[Unit], repository: &Repository) -> Vec<Value> {
    let source = json!({
        "apiVersion": "source.toolkit.fluxcd.io/v1",
        "kind": "GitRepository",
        "metadata": {"name": "kcc", "namespace": "flux-system"},
        "spec": {"interval": "1m", "url": repository.url, "ref": {"branch": repository.branch}},
    });
    let kustomization = |unit: &Unit| {
        json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": unit.name, "namespace": "flux-system"},
            "spec": {
                "interval": "10m",
                "sourceRef": {"kind": "GitRepository", "name": "kcc"},
                "path": format!("./{}", repository.path_of(&format!("manifests/{}", unit.folder))),
                "dependsOn": Value::from_iter(unit.after.iter().map(|name| json!({"name": name}))),
                "wait": true,
                "prune": true,
                "deletionPolicy": "Orphan",
            },
        })
    };
    [source].into_iter().chain(units.iter().map(kustomization)).collect()
}

/// It orders only the objects of one sync, so this is an overlay of all that annotates them.
fn config_sync(objects: &[FolderObject], repository: &Repository) -> Vec<SetupFile> {
    let is_synced = |object: &FolderObject| !super::is_held_back(object.record());
    let reference = |object: &FolderObject| {
        let (record, namespace) = (object.record(), object.namespace().unwrap_or("default"));
        let group = record.api_version.split('/').next().unwrap_or_default();
        format!("{group}/namespaces/{namespace}/{}/{}", record.kind, record.name)
    };
    let dependencies = Vec::from_iter(objects.iter().map(|object| object.refers_to.clone()));
    let mut patches = Vec::new();
    for (object, (_, after)) in objects.iter().zip(without_cycles(&dependencies)) {
        let targets = after.iter().map(|&other| &objects[other]).filter(|it| is_synced(it));
        let targets = Vec::from_iter(targets.map(reference)).join(",");
        if is_synced(object) && !targets.is_empty() {
            let record = object.record();
            let metadata = json!({
                "name": record.name,
                "namespace": object.namespace().unwrap_or("default"),
                "annotations": {"config.kubernetes.io/depends-on": targets},
            });
            let patch = json!({"apiVersion": record.api_version, "kind": record.kind, "metadata": metadata});
            patches.push(json!({"patch": patch.to_string()}));
        }
    }
    let mut overlay = kustomization::listing(["../../manifests"]);
    overlay["patches"] = patches.into();
    let annotations = json!({"configsync.gke.io/deletion-propagation-policy": "Orphan"});
    let dir = repository.path_of("setup/config-sync");
    let sync = json!({
        "apiVersion": "configsync.gke.io/v1beta1",
        "kind": "RootSync",
        "metadata": {"name": "kcc", "namespace": "config-management-system", "annotations": annotations},
        "spec": {
            "sourceType": "git",
            "sourceFormat": "unstructured",
            "git": {"repo": repository.url, "branch": repository.branch, "dir": dir, "auth": "none"},
        },
    });
    vec![
        SetupFile::new("config-sync/kustomization.yaml", &[overlay]),
        SetupFile::new("config-sync.yaml", &[sync]),
    ]
}
