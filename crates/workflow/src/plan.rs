//! `plan`: the waves, what they need, and the files that set a cluster up.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::names;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::plan::{Needs, Plan};
use tf2kcc_core::model::report::Entry;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::plan::ordering::{self, GitOpsTool, Repository};
use tf2kcc_core::plan::setup_file::{self, SetupFile};
use tf2kcc_core::plan::{self, namespaces};
use tf2kcc_core::verify::codes;
use tf2kcc_core::{engine, files};

use crate::{Audience, Project};

pub struct PlanRequest {
    pub writes_namespaces: bool,
    /// Each an address, or `NAMESPACE=ADDRESS`.
    pub service_accounts: Vec<String>,
    pub namespace: Option<String>,
    /// The tool to write the ordering for, and the URL that it syncs from.
    pub ordering: Option<(GitOpsTool, String)>,
    pub branch: String,
    /// Of the output folder in the repository.
    pub path: Option<String>,
    pub is_dry_run: bool,
}

pub struct Planned {
    pub plan: Plan,
    /// Why the folder is not safe to sync.
    pub objection: Option<anyhow::Error>,
}

pub fn plan(project: &Project, request: &PlanRequest) -> Result<Planned> {
    let (root, criteria) = (project.migrated_root()?, project.criteria()?);
    let mut folder = Folder::read(root)?;
    let faults = engine::faults(criteria.job(&folder));
    engine::count_as_open(&faults, &mut folder.ledger);
    // The plan names a manifest that it cannot read, and this command writes `setup/` itself.
    let is_told =
        |it: &Finding| [codes::UNREADABLE_MANIFEST.id, codes::STALE_SETUP.id].contains(&&*it.code);
    let (told, unsafe_files): (Vec<_>, Vec<_>) =
        engine::unsafe_to_sync(&faults).partition(|it| is_told(it.1));
    if request.ordering.is_some() && !unsafe_files.is_empty() {
        return Err(engine::sync_error(unsafe_files));
    }
    let plan = plan::of(&folder, &criteria.catalog);
    let mut setup = Vec::new();
    if request.writes_namespaces {
        setup.push(namespaces::file(&request.accounts(&plan.needs)?));
    }
    if let Some((tool, url)) = &request.ordering {
        let path = request.path.clone().map_or_else(|| path_in_repository(root), Ok)?;
        let repository = Repository { url, branch: &request.branch, path: &path };
        setup.extend(ordering::files(*tool, &repository, &folder, &criteria.catalog)?);
    }
    write(root, &setup, request.is_dry_run, project.audience)?;
    let is_left = |entry: &Entry| !setup.iter().any(|file| file.path == entry.source);
    for (_, finding) in
        told.iter().filter(|(entry, it)| it.code == codes::STALE_SETUP.id && is_left(entry))
    {
        project.audience.warn(&format!("{} {}", finding.message, finding.fix));
    }
    Ok(Planned {
        plan,
        objection: (!unsafe_files.is_empty()).then(|| engine::sync_error(unsafe_files)),
    })
}

impl PlanRequest {
    /// By namespace.
    fn accounts<'a>(&'a self, needs: &'a Needs) -> Result<BTreeMap<&'a str, Option<&'a str>>> {
        if let Some(name) = self.namespace.as_ref().filter(|it| !names::is_namespace(it)) {
            return Err(hinted(
                format!("{name:?} is no valid namespace"),
                "use at most 63 lower-case letters, digits and dashes",
            ));
        }
        if needs.objects_without_namespace > 0 && self.namespace.is_none() {
            return Err(hinted(
                "some objects name no namespace",
                "give the one that `handover` will get with --namespace",
            ));
        }
        let general =
            self.service_accounts.iter().rfind(|it| !it.contains('=')).map(String::as_str);
        let all = needs.namespaces.iter().chain(&self.namespace);
        let mut accounts = BTreeMap::from_iter(all.map(|name| (name.as_str(), general)));
        for (name, email) in self.service_accounts.iter().filter_map(|it| it.split_once('=')) {
            let unknown = || {
                hinted(format!("no object is in {name:?}"), "`tf2kcc plan` lists the namespaces")
            };
            *accounts.get_mut(name).ok_or_else(unknown)? = Some(email);
        }
        match accounts.values().flatten().find(|it| !it.ends_with(".gserviceaccount.com")) {
            Some(email) => Err(hinted(
                format!("{email:?} is no service account"),
                "give its address, such as kcc@PROJECT.iam.gserviceaccount.com",
            )),
            None => Ok(accounts),
        }
    }
}

fn path_in_repository(folder: &Path) -> Result<String> {
    let folder = std::fs::canonicalize(folder)?;
    let root = folder.ancestors().find(|it| it.join(".git").exists()).ok_or_else(|| {
        hinted(
            format!("{} is in no Git repository", folder.display()),
            "say where it will be in the repository with --path",
        )
    })?;
    Ok(files::relative_to(&folder, root))
}

/// All or none.
fn write(
    folder: &Path,
    setup: &[SetupFile],
    is_dry_run: bool,
    audience: &dyn Audience,
) -> Result<()> {
    for path in setup.iter().map(|file| folder.join(&file.path)).filter(|path| path.exists()) {
        if !setup_file::is_unedited(&files::read_text(&path)?) {
            return Err(hinted(
                format!("{} was edited, so nothing is written", path.display()),
                "move it away to have it written again",
            ));
        }
    }
    for file in setup {
        let path = folder.join(&file.path);
        if !is_dry_run {
            files::write(&path, &file.text)?;
        }
        audience.remark(&format!(
            "{} {}.",
            if is_dry_run { "Would write" } else { "Wrote" },
            path.display()
        ));
    }
    Ok(())
}
