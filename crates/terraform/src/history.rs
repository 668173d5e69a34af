//! `DIR/.tf2kcc/release/`: what each release did, and the writing of the user's files.
//!
//! All that a run will write is first stored as one pending change, so the next run can finish it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::settings::SecretMarks;

use super::blocks::RELEASED_FILE;
use super::config::COPIES;
use super::draft::{CodeDraft, FileChange};
use super::wave::ReleasedWave;

/// Version 1 lacks only members that have defaults.
const VERSION: u32 = 2;

// The files that belong to one state.
pub const STATE_RM: &str = "state-rm.sh";
pub const BACKUP: &str = "backup";
pub const PLAN: &str = "release.tfplan";

/// The releases from one state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Releases {
    pub settings: ReleaseSettings,
    pub lineage: Option<String>,
    /// Oldest first.
    pub waves: Vec<ReleasedWave>,
}

/// What a rollback needs to work as the release did.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReleaseSettings {
    pub directory: PathBuf,
    pub program: Option<PathBuf>,
    pub own_modules: Vec<PathBuf>,
    pub shared_code: bool,
    #[serde(default)]
    pub no_copy: bool,
    #[serde(default)]
    pub variable_files: Vec<PathBuf>,
    /// From the settings file, as it is now.
    #[serde(skip)]
    pub secret_marks: SecretMarks,
    /// Root modules that the user says one state alone runs.
    #[serde(skip)]
    pub own_roots: Vec<PathBuf>,
    /// Whether to draft as if the directory were this state's copy already. Never for a write.
    #[serde(skip)]
    pub assumes_root_copy: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    sources: BTreeMap<String, Releases>,
    /// Not yet known to be written.
    pending: CodeDraft,
}

#[derive(Clone)]
pub struct History {
    folder: PathBuf,
    /// By the source's name.
    pub sources: BTreeMap<String, Releases>,
    /// Starts with what a killed run has left unwritten.
    pub draft: CodeDraft,
    /// Scripts to write or, with no text, files of tf2kcc's own to delete.
    pub own_files: BTreeMap<PathBuf, Option<String>>,
}

impl History {
    pub fn load(output_folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(output_folder.join(".tf2kcc").join("release"))?;
        let path = folder.join("history.json");
        let stored: Stored = if path.exists() { read(&path)? } else { Stored::default() };
        let mut draft = CodeDraft::default();
        draft
            .copies
            .extend(stored.pending.copies.clone().into_iter().filter(|(to, _)| !to.exists()));
        draft.discarded.clone_from(&stored.pending.discarded);
        for (file, FileChange { before, after }) in stored.pending.changes() {
            let current = draft.read(file)?;
            if current != *before && current != *after {
                return Err(hinted(
                    format!(
                        "{} has changed since a run that was editing it was killed",
                        file.display()
                    ),
                    format!(
                        "set your changes aside and restore the file from {}, then run the command again",
                        folder.join("backups").display()
                    ),
                ));
            }
            draft.set(file, after.clone())?;
        }
        Ok(Self { folder, sources: stored.sources, draft, own_files: BTreeMap::new() })
    }

    /// A file that belongs to one state, such as its script or its plan.
    pub fn path(&self, source: &str, suffix: &str) -> PathBuf {
        self.folder.join(format!("{}-{suffix}", tf2kcc_core::digest::hex(source, 8)))
    }

    pub fn commit(&self) -> Result<()> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.folder);
        created.with_context(|| format!("cannot create {}", self.folder.display()))?;
        self.back_up()?;
        let mut stored =
            Stored { version: VERSION, sources: self.sources.clone(), pending: self.draft.clone() };
        let path = self.folder.join("history.json");
        files::write_private(&path, serde_json::to_vec(&stored)?)?;
        for (file, text) in &self.own_files {
            write(file, text.as_deref())?;
        }
        stored.pending.copies.iter().try_for_each(|(to, from)| copy(from, to))?;
        // At no moment may a block be gone without `removed`, or be back without `import`.
        let mut changes: Vec<_> = stored.pending.changes().collect();
        changes.sort_by_key(|(file, change)| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            (change.before.is_some(), name.starts_with(RELEASED_FILE))
        });
        for (file, change) in changes {
            write(file, change.after.as_deref())?;
        }
        stored.pending.discarded.iter().try_for_each(|file| write(file, None))?;
        let folders = stored.pending.changes().filter_map(|(file, _)| file.parent());
        folders.collect::<BTreeSet<_>>().into_iter().try_for_each(remove_unfinished)?;
        stored.pending.discarded.iter().for_each(|file| remove_empty_folders(file));
        stored.pending = CodeDraft::default();
        files::write_private(&path, serde_json::to_vec(&stored)?)
    }

    /// Copies each file that is about to change to `backups/N/`, under its whole path.
    fn back_up(&self) -> Result<()> {
        let mut folders = (1..).map(|number| self.folder.join(format!("backups/{number}")));
        let folder = folders.find(|folder| !folder.exists()).unwrap_or_default();
        for (file, _) in self.draft.changes().filter(|(file, _)| file.is_file()) {
            let names = file.components().filter(|part| matches!(part, Component::Normal(_)));
            files::write_private(
                &folder.join(names.collect::<PathBuf>()),
                files::read_bytes(file)?,
            )?;
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Stored> {
    #[derive(Deserialize)]
    struct HistoryVersion {
        version: u32,
    }
    // The text of serde's error may quote a secret.
    let damaged = |_| {
        hinted(
            format!("{} is damaged", path.display()),
            "delete it; a rollback then needs the configuration restored from Git",
        )
    };
    let text = files::read_text(path)?;
    match serde_json::from_str(&text).map_err(damaged)? {
        HistoryVersion { version: 1..=VERSION } => serde_json::from_str(&text).map_err(damaged),
        HistoryVersion { version } => Err(hinted(
            format!(
                "{} has format version {version}, and this tf2kcc reads version {VERSION}",
                path.display()
            ),
            "upgrade tf2kcc",
        )),
    }
}

/// Writes or deletes a file. One that exists keeps its encoding and its permissions.
fn write(path: &Path, text: Option<&str>) -> Result<()> {
    let cannot = || format!("cannot change {}", path.display());
    match (text, std::fs::metadata(path)) {
        (None, Err(_)) => Ok(()),
        (None, Ok(_)) => std::fs::remove_file(path).with_context(cannot),
        (Some(text), Err(_)) => files::write(path, text),
        (Some(text), Ok(metadata)) => {
            files::write_private(path, encode_like(&files::read_bytes(path)?, text))?;
            std::fs::set_permissions(path, metadata.permissions()).with_context(cannot)
        }
    }
}

/// A module's scripts must stay executable, and files from a read-only cache must not stay so.
fn copy(from: &Path, to: &Path) -> Result<()> {
    files::write(to, files::read_bytes(from)?)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode =
            to.metadata()?.permissions().mode() | (from.metadata()?.permissions().mode() & 0o111);
        std::fs::set_permissions(to, std::fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// Those of a module's copy that held this file. One that is not empty stays.
fn remove_empty_folders(file: &Path) {
    let in_copy = file.ancestors().skip(1).take_while(|it| it.to_string_lossy().contains(COPIES));
    for folder in in_copy {
        if std::fs::remove_dir(folder).is_err() {
            return;
        }
    }
}

/// Clears away the temporary file of a run that was killed while it wrote.
fn remove_unfinished(folder: &Path) -> Result<()> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(files::UNFINISHED_PREFIX))
        .try_for_each(|entry| write(&entry.path(), None))
}

fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let Some((encoding, _)) = encoding_rs::Encoding::for_bom(old) else { return text.into() };
    let text = format!("\u{feff}{text}");
    match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}
