//! The order of `manifests/`, as each GitOps tool takes it. No tool gets an object that has not
//! been handed over.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;

use super::objects::{self, FolderObject};
use super::setup_file::SetupFile;
use crate::hint::hinted;
use crate::manifest::{names, read, write};
use crate::model::ledger::Phase;
use crate::output::folder::{File, Folder};
use crate::output::layout::Area;
use crate::output::{kustomization, layout};
use crate::{digest, graph};

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GitOpsTool {
    Argocd,
    Flux,
    ConfigSync,
}

impl GitOpsTool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Argocd => "argocd",
            Self::Flux => "flux",
            Self::ConfigSync => "config-sync",
        }
    }

    /// The file of `setup/` that says what is synced.
    pub fn order_file(self) -> &'static str {
        match self {
            Self::Argocd => "argocd.yaml",
            Self::Flux => "flux.yaml",
            Self::ConfigSync => "config-sync/kustomization.yaml",
        }
    }
}

#[derive(Clone, Copy)]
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
    /// Whether all its objects wait for their handover.
    is_waiting: bool,
    /// Otherwise: those that take the waiting ones out.
    patches: Vec<Value>,
}

pub fn files(
    tool: GitOpsTool,
    repository: &Repository,
    folder: &Folder,
    catalog: &Catalog,
) -> Result<Vec<SetupFile>> {
    let objects = objects::of(folder, &[], catalog);
    if tool == GitOpsTool::ConfigSync {
        return Ok(config_sync(&objects, repository));
    }
    if !folder.ledger.scaffolding.units {
        return Err(hinted(
            "the folders of manifests/ do not build alone, so there is nothing to put in order",
            "set `layout` to \"source\", \"project\" or \"module\" and `units = true` in tf2kcc.toml, and run `tf2kcc migrate`",
        ));
    }
    let root = folder.scaffold.get(layout::KUSTOMIZATION).and_then(|it| it.stored());
    let root = read::objects(root.unwrap_or_default()).unwrap_or_default().pop();
    let does_more = |key: &String| !["apiVersion", "kind", "resources"].contains(&key.as_str());
    let is_loose = |file: &&File| {
        let objects = || read::resources(file.text.as_deref().unwrap_or_default());
        !file.is_held_back()
            && layout::unit_of(&file.path).is_none()
            && objects().is_ok_and(|it| !it.is_empty())
    };
    let loose = folder.files.iter().find(is_loose).map(|file| file.path.as_str());
    let is_edited =
        root.is_some_and(|it| it.json.as_object().is_some_and(|it| it.keys().any(does_more)));
    if let Some(path) = loose.or(is_edited.then_some(layout::KUSTOMIZATION)) {
        return Err(hinted(
            format!(
                "{} syncs each folder of manifests/ alone, and would miss what is in {path}",
                tool.name()
            ),
            "move that into one of those folders",
        ));
    }
    let units = units(&objects, folder);
    let objects = match tool {
        GitOpsTool::Flux => flux(&units, repository),
        _ => argocd(&units, repository),
    };
    Ok(vec![SetupFile::new(tool.order_file(), &objects)])
}

fn is_waiting(object: &FolderObject) -> bool {
    object.record().phase == Phase::Generated
}

/// The patches that take the objects which wait for their handover out of a build.
fn without_waiting(objects: &[&FolderObject]) -> Vec<Value> {
    let (waiting, others): (Vec<&FolderObject>, Vec<_>) =
        objects.iter().partition(|it| is_waiting(it));
    let others: BTreeSet<_> =
        others.iter().map(|it| (&it.record().kind, &it.record().name)).collect();
    let mut names: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for record in waiting.iter().map(|object| object.record()) {
        // A kustomization may give it a namespace, so only a namesake makes the target state one.
        let has_namesake = others.contains(&(&record.kind, &record.name));
        let namespace = has_namesake.then(|| record.namespace.as_deref().unwrap_or("default"));
        let own = names.entry((&record.kind, &record.api_version, namespace)).or_default();
        own.insert(record.name.replace('.', r"\."));
    }
    let patch = |((kind, api_version, namespace), names): (
        (_, _, Option<&str>),
        BTreeSet<String>,
    )| {
        let deletion = json!({"$patch": "delete", "apiVersion": api_version, "kind": kind, "metadata": {"name": "waiting"}});
        let mut target = json!({"kind": kind, "name": Vec::from_iter(names).join("|")});
        namespace.inspect(|it| target["namespace"] = (*it).into());
        json!({"patch": write::document(&[], &deletion), "target": target})
    };
    names.into_iter().map(patch).collect()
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

fn units<'a>(objects: &[FolderObject<'a>], folder: &'a Folder) -> Vec<Unit<'a>> {
    let unit_of = |object: &FolderObject<'a>| layout::unit_of(&object.record().file);
    let of_kustomizations = folder.scaffold.keys().filter_map(|path| layout::unit_of(path));
    let mut members = BTreeMap::from_iter(of_kustomizations.map(|unit| (unit, Vec::new())));
    for (object, unit) in objects.iter().filter_map(|it| Some((it, unit_of(it)?))) {
        members.entry(unit).or_default().push(object);
    }
    let folders = Vec::from_iter(members.keys().copied());
    let needed = |own: &Vec<&FolderObject>| {
        let targets =
            own.iter().flat_map(|it| &it.refers_to).filter_map(|&it| unit_of(&objects[it]));
        Vec::from_iter(BTreeSet::from_iter(
            targets.filter_map(|it| folders.binary_search(&it).ok()),
        ))
    };
    let order = without_cycles(&Vec::from_iter(members.values().map(needed)));
    let all_wait =
        |unit: &str| !members[unit].is_empty() && members[unit].iter().all(|it| is_waiting(it));
    let waiting = Vec::from_iter(folders.iter().map(|unit| all_wait(unit)));
    let unit =
        |((folder, &is_waiting), (depth, after)): ((&&'a str, &bool), (usize, Vec<usize>))| {
            // What has been handed over needs nothing that has not.
            let after = after.into_iter().filter(|&other| is_waiting || !waiting[other]);
            Unit {
                folder,
                name: name_of(folder),
                depth,
                after: after.map(|other| name_of(folders[other])).collect(),
                is_waiting,
                patches: if is_waiting { Vec::new() } else { without_waiting(&members[folder]) },
            }
        };
    folders.iter().zip(&waiting).zip(order).map(unit).collect()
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
        let mut application = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": unit.name, "namespace": "argocd", "annotations": annotations},
            "spec": {
                "project": "default",
                "source": {"repoURL": repository.url, "targetRevision": repository.branch, "path": path},
                "destination": {"server": "https://kubernetes.default.svc"},
                "syncPolicy": {
                    "syncOptions": ["ServerSideApply=true", "FailOnSharedResource=true"],
                },
            },
        });
        if !unit.is_waiting {
            application["spec"]["syncPolicy"]["automated"] = json!({"prune": true});
        }
        if !unit.patches.is_empty() {
            application["spec"]["source"]["kustomize"] = json!({"patches": unit.patches});
        }
        application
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
        let mut kustomization = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": unit.name, "namespace": "flux-system"},
            "spec": {
                "interval": "10m",
                "sourceRef": {"kind": "GitRepository", "name": "kcc"},
                "path": format!("./{}", repository.path_of(&format!("manifests/{}", unit.folder))),
                "dependsOn": Value::from_iter(unit.after.iter().map(|name| json!({"name": name}))),
                "suspend": unit.is_waiting,
                "wait": true,
                "prune": true,
                "deletionPolicy": "Orphan",
            },
        });
        if !unit.patches.is_empty() {
            kustomization["spec"]["patches"] = unit.patches.clone().into();
        }
        kustomization
    };
    [source].into_iter().chain(units.iter().map(kustomization)).collect()
}

/// It orders only the objects of one sync, so this is an overlay of all that annotates them.
fn config_sync(objects: &[FolderObject], repository: &Repository) -> Vec<SetupFile> {
    let is_listed = |object: &&FolderObject| Area::of(&object.record().file) == Area::Manifests;
    let is_synced = |object: &&FolderObject| is_listed(object) && !is_waiting(object);
    // Whatever has been handed over has a namespace.
    let reference = |object: &FolderObject| {
        let (record, namespace) = (object.record(), object.namespace()?);
        let group = record.api_version.split('/').next().unwrap_or_default();
        Some(format!("{group}/namespaces/{namespace}/{}/{}", record.kind, record.name))
    };
    let dependencies = Vec::from_iter(objects.iter().map(|object| object.refers_to.clone()));
    let mut patches = without_waiting(&Vec::from_iter(objects.iter().filter(is_listed)));
    for (object, (_, after)) in objects.iter().zip(without_cycles(&dependencies)) {
        let targets = after.iter().map(|&other| &objects[other]).filter(is_synced);
        let targets = Vec::from_iter(targets.filter_map(reference)).join(",");
        if is_synced(&object) && !targets.is_empty() {
            let record = object.record();
            let metadata = json!({"name": record.name, "annotations": {"config.kubernetes.io/depends-on": targets}});
            let patch = json!({"apiVersion": record.api_version, "kind": record.kind, "metadata": metadata});
            let mut target = json!({"kind": record.kind, "name": record.name.replace('.', r"\.")});
            object.namespace().inspect(|it| target["namespace"] = (*it).into());
            patches.push(json!({"patch": patch.to_string(), "target": target}));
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
        SetupFile::new(GitOpsTool::ConfigSync.order_file(), &[overlay]),
        SetupFile::new("config-sync.yaml", &[sync]),
    ]
}
