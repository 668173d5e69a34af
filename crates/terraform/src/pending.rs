//! `DIR/.tf2kcc/release/`: the writing of the user's files, and what a killed run needs.
//!
//! All that a run will write is first stored as one pending change, so the next run can finish it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::{digest, files};

use crate::blocks::RELEASED_FILE;
use crate::config::{COPIES, relative, resolve};
use crate::draft::{CodeDraft, FileChange};
use crate::record_file::RECORDS;
use crate::undo::EditedFile;

const PENDING: &str = "pending.json";

#[derive(Serialize, Deserialize)]
struct Pending {
    /// Where the scratch folder was. A checkout may have been moved or copied since.
    folder: PathBuf,
    change: CodeDraft,
}

/// The folder that Git ignores.
#[derive(Clone)]
pub struct Scratch(pub PathBuf);

impl Scratch {
    /// What a killed run has left unwritten.
    pub fn unfinished(&self) -> Result<CodeDraft> {
        let path = self.0.join(PENDING);
        if !path.exists() {
            return Ok(CodeDraft::default());
        }
        // The text of serde's error may quote a secret.
        let pending: Pending = serde_json::from_str(&files::read_text(&path)?).map_err(|_| {
            hinted(
                format!("{} is damaged", path.display()),
                "restore the code from Git, and delete it",
            )
        })?;
        let moved = |path: &Path| resolve(&self.0, &relative(path, &pending.folder));
        self.rest_of(&pending.change.with_paths(moved), &path)
    }

    /// A change of which no file shows anything never began, or Git has put the files back.
    pub fn rest_of(&self, change: &CodeDraft, stored_in: &Path) -> Result<CodeDraft> {
        let mut draft = CodeDraft::default();
        let is_written = |(file, it): (&PathBuf, &FileChange)| {
            draft.read(file).is_ok_and(|current| current == it.after)
        };
        if !change.changes().any(is_written) {
            return Ok(draft);
        }
        draft.copies.extend(change.copies.clone().into_iter().filter(|(to, _)| !to.exists()));
        draft.discarded.clone_from(&change.discarded);
        for (file, FileChange { before, after }) in change.changes() {
            let current = draft.read(file)?;
            if current != *before && current != *after {
                return Err(hinted(
                    format!(
                        "{} has changed since a run that was editing it was killed",
                        file.display()
                    ),
                    format!(
                        "set your changes aside and restore the file from {}, or restore all files from Git and delete {}. Then run the command again",
                        self.0.join("backups").display(),
                        stored_in.display()
                    ),
                ));
            }
            draft.set(file, after.clone())?;
        }
        Ok(draft)
    }

    /// `own_files` are scripts to write or, with no text, files of tf2kcc's own to delete.
    pub fn carry_out(
        &self,
        change: &CodeDraft,
        own_files: &BTreeMap<PathBuf, Option<String>>,
    ) -> Result<()> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.0);
        created.with_context(|| format!("cannot create {}", self.0.display()))?;
        self.back_up(change)?;
        let (path, pending) =
            (self.0.join(PENDING), Pending { folder: self.0.clone(), change: change.clone() });
        files::write_private(&path, serde_json::to_vec(&pending)?)?;
        for (file, text) in own_files {
            write(file, text.as_deref())?;
        }
        change.copies.iter().try_for_each(|(to, from)| copy(from, to))?;
        // At no moment may a block be gone without `removed` and its record, or be back without
        // `import`.
        let mut changes: Vec<_> = change.changes().collect();
        changes.sort_by_key(|(file, change)| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            (change.before.is_some(), is_record(file), name.starts_with(RELEASED_FILE))
        });
        for (file, change) in changes {
            write(file, change.after.as_deref())?;
        }
        change.discarded.iter().try_for_each(|file| write(file, None))?;
        let folders = change.changes().filter_map(|(file, _)| file.parent());
        folders.collect::<BTreeSet<_>>().into_iter().try_for_each(remove_unfinished)?;
        let deleted = change.changes().filter(|(_, it)| it.after.is_none()).map(|(file, _)| file);
        change.discarded.iter().chain(deleted).for_each(|file| remove_empty_folders(file));
        files::remove(&path)
    }

    /// Copies each file that is about to change to `backups/N/`, under its whole path.
    fn back_up(&self, change: &CodeDraft) -> Result<()> {
        let mut folders = (1..).map(|number| self.0.join(format!("backups/{number}")));
        let folder = folders.find(|folder| !folder.exists()).unwrap_or_default();
        for (file, _) in change.changes().filter(|(file, _)| file.is_file()) {
            let names = file.components().filter(|part| matches!(part, Component::Normal(_)));
            let backup = folder.join(names.collect::<PathBuf>());
            files::write_private(&backup, files::read_bytes(file)?)?;
        }
        Ok(())
    }

    /// Where the whole text is kept of a file whose outline withholds a line.
    pub fn backup_of(&self, file: &EditedFile) -> PathBuf {
        let name = digest::hex(format!("{}\n{}", file.path.display(), file.before), 16);
        self.0.join("backups").join("withheld").join(name)
    }
}

fn is_record(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with(RECORDS))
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
