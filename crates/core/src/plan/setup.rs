//! Keeps the files of `setup/` in step with the folder.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;

use super::ordering::{self, GitOpsTool, Repository};
use super::setup_file::{SetupFile, is_unedited};
use crate::files;
use crate::manifest::read;
use crate::output::folder::Folder;
use crate::output::layout::SETUP;

const NAMESPACES: &str = "setup/namespaces.yaml";

/// A file that `plan` wrote, and that no longer fits the folder.
pub struct Stale {
    pub path: String,
    pub cause: String,
    pub fix: String,
    /// What it should hold, unless it was edited.
    text: Option<String>,
}

pub fn stale(folder: &Folder, catalog: &Catalog) -> Vec<Stale> {
    let tools = [GitOpsTool::Argocd, GitOpsTool::Flux, GitOpsTool::ConfigSync];
    let orderings = tools.into_iter().filter_map(|tool| stale_ordering(tool, folder, catalog));
    orderings.chain(stale_namespaces(folder)).collect()
}

/// Writes the orderings again that nobody has edited. Gives what the user must know.
pub fn refresh(root: &Path, catalog: &Catalog) -> Result<Vec<String>> {
    if !root.join(SETUP).is_dir() {
        return Ok(Vec::new());
    }
    let refresh = |Stale { path, cause, fix, text }| match text {
        Some(text) => files::write(&root.join(&path), text).map(|()| {
            format!("Updated {path}. Commit it with tf2kcc.lock, and have your tool apply it.")
        }),
        None => Ok(format!("{cause} {fix}")),
    };
    stale(&Folder::read(root)?, catalog).into_iter().map(refresh).collect()
}

fn objects(text: &str) -> Result<Vec<Value>> {
    Ok(read::objects(text)?.into_iter().map(|object| object.json).collect())
}

fn stale_ordering(tool: GitOpsTool, folder: &Folder, catalog: &Catalog) -> Option<Stale> {
    let path = format!("{SETUP}/{}", tool.order_file());
    let text = folder.setup.get(&path)?;
    let is_own = is_unedited(text);
    let sync =
        folder.setup.get("setup/config-sync.yaml").filter(|_| tool == GitOpsTool::ConfigSync);
    let stated = objects(sync.unwrap_or(text)).unwrap_or_default();
    let repository = repository_in(&stated);
    let Repository { url, branch, path: place } = repository;
    let command = ["tf2kcc", "plan", "DIR", "--write-ordering", tool.name()].into_iter();
    let flags = [
        "--repository",
        url,
        "--branch",
        branch,
        "--path",
        if place.is_empty() { "." } else { place },
    ];
    let command = shlex::try_join(command.chain(flags)).unwrap_or_default();
    let fix = match is_own {
        true => format!("Run `{command}`."),
        false => format!("Move it away, run `{command}`, and make your edits again."),
    };
    let stale = |cause: String, text| {
        Some(Stale {
            path: path.clone(),
            cause: format!("{path} {cause}."),
            fix: fix.clone(),
            text,
        })
    };
    let SetupFile { text: wanted, .. } = match ordering::files(tool, &repository, folder, catalog) {
        Ok(files) => files.into_iter().next()?,
        Err(error) => return stale(format!("no longer fits: {error}"), None),
    };
    let order_in = |text: &str| objects(text).map(|all| order(&all));
    match order_in(text) {
        Err(error) => stale(format!("cannot be read: {error}"), None),
        Ok(own) if order_in(&wanted).is_ok_and(|wanted| wanted == own) => None,
        Ok(_) => stale(
            "no longer has the folders, the order or the handovers of manifests/".into(),
            Some(wanted).filter(|_| is_own && url != UNKNOWN),
        ),
    }
}

const UNKNOWN: &str = "URL";

/// As `plan` was told it.
fn repository_in(objects: &[Value]) -> Repository<'_> {
    let find = |pointers: [&str; 3]| {
        objects.iter().find_map(|it| pointers.iter().find_map(|own| it.pointer(own)?.as_str()))
    };
    let path = find(["/spec/path", "/spec/source/path", "/spec/git/dir"]).unwrap_or_default();
    let folder =
        path.strip_suffix("setup/config-sync").or(path.rsplit_once("manifests/").map(|it| it.0));
    Repository {
        url: find(["/spec/url", "/spec/source/repoURL", "/spec/git/repo"]).unwrap_or(UNKNOWN),
        branch: find(["/spec/ref/branch", "/spec/source/targetRevision", "/spec/git/branch"])
            .unwrap_or("main"),
        path: folder.unwrap_or_default().trim_start_matches("./").trim_end_matches('/'),
    }
}

/// What decides which objects are synced, and when. The rest is the user's to edit.
fn order(objects: &[Value]) -> BTreeSet<String> {
    let of_object = |object: &Value| {
        let (spec, source) = (&object["spec"], &object["spec"]["source"]);
        let what = [&spec["path"], &source["path"], &object["resources"]]
            .into_iter()
            .find(|it| !it.is_null())?;
        let patches = [&spec["patches"], &source["kustomize"]["patches"], &object["patches"]];
        let needed = spec["dependsOn"].as_array().into_iter().flatten();
        let needed =
            needed.filter_map(|it| it["name"].as_str()).filter(|it| it.starts_with("kcc-"));
        let wave = &object["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"];
        let runs = (spec["suspend"] != true, spec["syncPolicy"]["automated"].is_object());
        Some(json!([what, patches, Vec::from_iter(needed), wave, runs]).to_string())
    };
    objects.iter().filter_map(of_object).collect()
}

fn stale_namespaces(folder: &Folder) -> Option<Stale> {
    let stated = objects(folder.setup.get(NAMESPACES)?).unwrap_or_default();
    let stated = stated.iter().filter(|it| it["kind"] == "Namespace");
    let stated = BTreeSet::from_iter(stated.filter_map(|it| it["metadata"]["name"].as_str()));
    let mut needed = folder.ledger.resources.values().filter_map(super::objects::namespace_of);
    let lacking = needed.find(|namespace| !stated.contains(namespace))?;
    Some(Stale {
        path: NAMESPACES.into(),
        cause: format!("{NAMESPACES} lacks the namespace {lacking}."),
        fix: "Add it, or run `tf2kcc plan DIR --write-namespaces` again.".into(),
        text: None,
    })
}
