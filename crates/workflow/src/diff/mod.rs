//! `diff`: two trees of manifests, from files, folders, standard input or Git.

mod rehearsal;
mod revisions;

use std::path::{Path, PathBuf};

use anyhow::Result;
use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::diff::{self, Side, Tree};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::diff::Diff;
use tf2kcc_core::output::secret_file;

use crate::staging::{Staging, StagingRequest};
use crate::{Project, trees};

pub struct DiffRequest {
    pub old: Option<String>,
    pub new: Option<String>,
    pub from_kcc_version: Option<Version>,
    pub rehearsal: Option<StagingRequest>,
}

enum Origin {
    Disk(PathBuf),
    /// A revision, and the path in it if one was given.
    Git(String, Option<PathBuf>),
}

impl Origin {
    fn named(word: &str) -> Result<Self> {
        if word == "-" || Path::new(word).exists() {
            return Ok(Self::Disk(word.into()));
        }
        let (revision, path) =
            word.split_once(':').map_or((word, None), |(it, path)| (it, Some(path.into())));
        match revisions::is_known(revision) {
            true => Ok(Self::Git(revision.into(), path)),
            false => Err(hinted(
                format!("{word} is no file, no folder and no Git revision"),
                "check the spelling. In CI, fetch the base branch too",
            )),
        }
    }

    fn path(&self) -> Option<&Path> {
        match self {
            Self::Disk(path) => Some(path.as_path()).filter(|it| *it != "-"),
            Self::Git(_, path) => path.as_deref(),
        }
    }

    fn read(&self, usual_path: &Path, is_beside_git: bool) -> Result<Tree> {
        match self {
            Self::Disk(path) => trees::from_disk(path, is_beside_git),
            Self::Git(revision, path) => {
                revisions::tree(revision, path.as_deref().unwrap_or(usual_path))
            }
        }
    }
}

pub fn diff(project: &Project, request: &DiffRequest) -> Result<Diff> {
    let criteria = project.criteria_with_warning()?;
    let version = &criteria.settings.kcc_version;
    let old_version = request.from_kcc_version.as_ref().unwrap_or(version);
    let older = (old_version != version).then(|| Catalog::load(None).for_release(old_version));
    older
        .iter()
        .filter_map(|it| it.warning_for(old_version))
        .for_each(|it| project.audience.warn(&it));

    let folder = project.out.clone().unwrap_or(".".into());
    let [old, new] =
        [&request.old, &request.new].map(|word| word.as_deref().map(Origin::named).transpose());
    let (old, new) = match (old?, new?) {
        (Some(Origin::Disk(old)), Some(Origin::Disk(new))) if old == *"-" && new == *"-" => {
            return Err(hinted("standard input can be only one side", "give the other as a file"));
        }
        (Some(old), Some(new)) => (Some(old), new),
        (Some(Origin::Git(revision, path)), None) => (
            Some(Origin::Git(revision, path.clone())),
            Origin::Disk(path.unwrap_or(folder.clone())),
        ),
        (only, _) => {
            let base =
                request.from_kcc_version.is_none().then(revisions::merge_base).transpose()?;
            (base.map(|it| Origin::Git(it, None)), only.unwrap_or(Origin::Disk(folder.clone())))
        }
    };
    let path = new.path().or(old.as_ref().and_then(Origin::path)).unwrap_or(&folder);
    let has_git = old.iter().chain([&new]).any(|it| matches!(it, Origin::Git(..)));
    let (old, new) = rayon::join(
        || old.as_ref().map(|it| it.read(path, has_git)).transpose(),
        || new.read(path, has_git),
    );
    let (old, new) = (old?, new?);
    let new = Side { tree: &new, version, catalog: &criteria.catalog };
    let old = Side {
        tree: old.as_ref().unwrap_or(new.tree),
        version: old_version,
        catalog: older.as_ref().unwrap_or(new.catalog),
    };
    let mut diff = diff::compare(old, new, &criteria.settings.secret_marks)?;
    if let Some(request) = request.rehearsal.as_ref().filter(|_| !diff.objects.is_empty()) {
        let secrets = [secret_file::objects(&folder)?, secret_file::objects(path)?].concat();
        rehearsal::add(
            &mut diff,
            &Staging::new(project, request)?,
            ([old.tree, new.tree], secrets),
            &criteria,
        )?;
    }
    Ok(diff)
}
