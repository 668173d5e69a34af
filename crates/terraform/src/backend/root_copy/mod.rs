//! A root module that several states run is copied for the one that releases, and the copy is edited.
//!
//! No edit in place would do. `moved` and `removed` take no condition, and a `count` that switches
//! a single resource off for one state moves that resource in the plan of every other.

mod marker;
mod mirror;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf2kcc_core::files;
use tf2kcc_core::model::source::path_words;

pub(crate) use self::marker::Marker;
pub use self::marker::is_guard;
use self::mirror::Mirror;
use crate::config::backend::{self, Backend};
use crate::config::{Config, relative};
use crate::directories::MARKER_FILE;
use crate::draft::CodeDraft;
use crate::instance::Instance;
use crate::root::{Method, Root};
use crate::script;
use crate::settings::ReleaseSettings;

/// Starts the name of a copy that lies inside its original.
const INSIDE: &str = "tf2kcc_root-";

/// A copy that is worked out. Nothing has been written.
pub struct RootCopy {
    pub original: PathBuf,
    pub directory: PathBuf,
    /// Whether the original will refuse to plan this state once the release is applied.
    pub is_guarded: bool,
    /// Whether the user's word would be enough to edit the original instead.
    pub is_precaution: bool,
    marker: String,
    mirror: Mirror,
}

/// What has become of a state's copy after its releases were undone.
pub enum AfterUndo {
    Deleted(PathBuf),
    /// With the command that lets the original plan the state again.
    Kept {
        directory: PathBuf,
        unguard: Option<String>,
    },
}

impl RootCopy {
    /// Gives none for a directory that no copy can stand for.
    pub fn of(settings: &ReleaseSettings, state_file: Option<&Path>) -> Result<Option<Self>> {
        let mut root = Root::open(settings, state_file)?;
        if !root.can_be_copied(settings) {
            return Ok(None);
        }
        let config = root.load_config(&CodeDraft::default())?;
        let original = config.directory().to_owned();
        let marker = Marker::of(root.lineage.as_deref(), &root.instances, root.can_forget());
        let directory = free_directory(&original, &state_name(&config, state_file));
        // A remote run has its own name for the workspace.
        let is_remote = Backend::declared(&config.root.module)
            .is_some_and(|it| ["remote", "cloud"].contains(&&*it.kind));
        let workspace =
            (!is_remote && state_file.is_none()).then(|| backend::selected_workspace(&original));
        let vouched = ReleaseSettings { own_roots: vec![original.clone()], ..settings.clone() };
        Ok(Some(Self {
            is_precaution: !matches!(root.method(&config, &vouched)?, Method::SharedCode(_)),
            is_guarded: marker.is_guarded,
            marker: marker.text(&relative(&original, &directory), &directory, workspace.as_deref()),
            mirror: Mirror::of(&config),
            original,
            directory,
        }))
    }

    /// It is built aside and moved into place whole, initialised as the original is.
    pub fn write(&self) -> Result<()> {
        let name = self.directory.file_name().unwrap_or_default().display();
        let aside = self.directory.with_file_name(format!("{}{name}", files::UNFINISHED_PREFIX));
        let build = || -> Result<()> {
            if aside.exists() {
                std::fs::remove_dir_all(&aside)?;
            }
            self.mirror.write(&aside)?;
            files::write(&aside.join(MARKER_FILE), &self.marker)?;
            Ok(std::fs::rename(&aside, &self.directory)?)
        };
        build().inspect_err(|_| drop(std::fs::remove_dir_all(&aside))).with_context(|| {
            format!("cannot copy {} to {}", self.original.display(), self.directory.display())
        })
    }

    /// For a release that has come to nothing.
    pub fn delete_if_unedited(&self) -> Result<()> {
        delete_if_unedited(&self.directory, &self.original).map(drop)
    }
}

/// The copy goes if its state never came to need it. Gives nothing if there is no copy.
pub fn after_undo(
    settings: &ReleaseSettings,
    state_file: Option<&Path>,
) -> Result<Option<AfterUndo>> {
    let given = settings.directory.canonicalize()?;
    if Marker::read(&given).is_none() && copies_of(&given).next().is_none() {
        return Ok(None);
    }
    let (root, failure) = Root::open_anyhow(settings, state_file)?;
    let directory = root.home.directory.clone();
    let Some(marker) = Marker::read(&directory) else { return Ok(None) };
    let guard = root.instances.iter().find(|it| is_guard(&it.stored));
    let is_unused = marker.is_guarded && guard.is_none() && failure.is_none();
    if is_unused && given != directory && delete_if_unedited(&directory, &given)? {
        return Ok(Some(AfterUndo::Deleted(directory)));
    }
    let unguard = |guard: &Instance| {
        script::command(&root.tool, ["state".into(), "rm".into(), guard.stored.to_string()])
    };
    Ok(Some(AfterUndo::Kept { directory, unguard: guard.map(unguard) }))
}

fn delete_if_unedited(directory: &Path, original: &Path) -> Result<bool> {
    let is_unedited = mirror::has_nothing_of_its_own(directory, original);
    if is_unedited {
        std::fs::remove_dir_all(directory)
            .with_context(|| format!("cannot delete {}", directory.display()))?;
    }
    Ok(is_unedited)
}

/// The copy that an earlier release has made of the directory for this state.
pub(crate) fn find(original: &Path, lineage: Option<&str>, state: &[Instance]) -> Option<PathBuf> {
    let mut copies = copies_of(&original.canonicalize().ok()?);
    copies.find(|(_, marker)| marker.is_for(lineage, state)).map(|(directory, _)| directory)
}

fn copies_of(original: &Path) -> impl Iterator<Item = (PathBuf, Marker)> + use<> {
    let (folder, start) = place(original);
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(move |it| it.file_name().to_string_lossy().starts_with(&start));
    named.filter_map(|entry| Some((entry.path(), Marker::read(&entry.path())?)))
}

/// The folder for copies, and how their names start. Beside the original, a path that leads out of
/// it still arrives. The top of a work tree has nothing beside it.
fn place(original: &Path) -> (&Path, String) {
    match original.parent().zip(original.file_name()) {
        Some((parent, name)) if !original.join(".git").exists() => {
            (parent, format!("{}-", name.display()))
        }
        _ => (original, INSIDE.into()),
    }
}

fn free_directory(original: &Path, state_name: &str) -> PathBuf {
    let (folder, start) = place(original);
    let numbered = (2..).map(|number| format!("{state_name}-{number}"));
    let names = [state_name.to_owned()].into_iter().chain(numbered);
    let mut paths = names.map(|name| folder.join(format!("{start}{name}")));
    paths.find(|path| path.symlink_metadata().is_err()).unwrap_or_default()
}

/// A word for whatever picks this state.
fn state_name(config: &Config, state_file: Option<&Path>) -> String {
    let base = config.directory();
    let workspace = Some(backend::selected_workspace(base)).filter(|it| it != "default");
    let location = || {
        let mut initialised = Backend::initialised(&backend::data_directory(base))?.settings;
        let key = Backend::declared(&config.root.module)?.changed_by(&initialised);
        // A URL can hold a password.
        initialised.remove(key.filter(|key| !["address", "conn_str"].contains(key))?)
    };
    let path = || Some(state_file?.file_name()?.display().to_string());
    let own_name = base.file_name().unwrap_or_default().to_string_lossy();
    let word = |text: String| path_words(&text).into_iter().rfind(|it| *it != own_name);
    let name = workspace.or_else(|| location().or_else(path).and_then(word));
    marker::identifier(&name.unwrap_or("own".into()))
}
