//! Changes an output folder so that a run that is killed loses nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::folder::{File, Folder, PENDING, Pending};
use super::layout::{Area, REPORT, base_of};
use super::lock::FolderLock;
use crate::model::ledger::{self, Ledger, Owner};
use crate::model::report::Report;
use crate::{digest, files};

/// What a migration changes in its folder.
pub struct Changes {
    /// The files whose text is new, by path.
    pub write: BTreeMap<String, String>,
    pub remove: Vec<String>,
    pub ledger: Ledger,
    pub warnings: Vec<String>,
}

impl Changes {
    pub fn new(
        folder: &Folder,
        mut wanted: BTreeMap<String, String>,
        remove: Vec<String>,
        ledger: Ledger,
        warnings: Vec<String>,
    ) -> Self {
        let texts = folder.texts();
        wanted.retain(|path, text| {
            texts.get(path.as_str()).is_none_or(|old| !old.lines().eq(text.lines()))
        });
        Self { write: wanted, remove, ledger, warnings }
    }

    /// A unified diff of the manifests; empty if none changes.
    pub fn diff(&self, folder: &Folder) -> String {
        let texts = folder.texts();
        let changed = self
            .write
            .iter()
            .map(|(path, text)| (path, text.as_str()))
            .chain(self.remove.iter().map(|path| (path, "")));
        let diff = |(path, new): (&String, &str)| {
            let old = texts.get(path.as_str()).unwrap_or(&"").replace("\r\n", "\n");
            let label = |side: &str, text: &str| {
                if text.is_empty() { "/dev/null".to_owned() } else { format!("{side}/{path}") }
            };
            similar::TextDiff::from_lines(old.as_str(), new)
                .unified_diff()
                .header(&label("a", &old), &label("b", new))
                .to_string()
        };
        changed.map(diff).collect()
    }

    /// The folder as it is after these changes.
    pub fn applied_to(&self, folder: &Folder) -> Folder {
        let mut texts: BTreeMap<&str, &str> = folder.texts().into_iter().collect();
        self.remove.iter().for_each(|path| _ = texts.remove(path.as_str()));
        texts.extend(self.write.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        let earlier = folder.files.iter().chain(folder.scaffold.values());
        let (readable, unreadable): (Vec<_>, Vec<_>) =
            earlier.partition(|it| it.stored().is_some());
        let users = readable.iter().filter(|file| !file.is_replaceable);
        let users: HashSet<&str> = users.map(|file| file.path.as_str()).collect();
        let file = |(path, text): (&str, &str)| File {
            is_replaceable: !users.contains(path),
            ..File::new(path.to_owned(), Ok(text.to_owned()))
        };
        let unreadable = unreadable.iter().map(|it| File::new(it.path.clone(), it.text.clone()));
        let mut files = Vec::from_iter(texts.into_iter().map(file).chain(unreadable));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Folder { setup: folder.setup.clone(), ..Folder::of_files(self.ledger.clone(), files, true) }
    }

    /// A sentence for each file that goes.
    pub fn removals(&self, folder: &Folder) -> Vec<String> {
        if self.remove.is_empty() {
            return Vec::new();
        }
        let earlier = folder.ledger.resources.iter();
        let by_file: HashMap<&String, _> = earlier.map(|entry| (&entry.1.file, entry)).collect();
        let sentence = |path: &String| {
            let Some((identity, record)) = by_file.get(path) else {
                return match folder.scaffold.contains_key(path) {
                    true => format!("{path}, which nothing needs any more"),
                    false => format!("{path}, which an unfinished run left"),
                };
            };
            match (self.ledger.resources.get(*identity), record.owners.first()) {
                (Some(now), _) => format!("{path}, which moves to {}", now.file),
                (None, Some(Owner { address, source, .. })) => {
                    format!("{path}: {address} is gone from {source}, or is excluded")
                }
                (None, None) => path.clone(),
            }
        };
        self.remove.iter().map(sentence).collect()
    }

    /// The lock is the proof that no other run is at work.
    pub fn apply(
        &self,
        root: &Path,
        folder: &Folder,
        lock: &FolderLock,
        report: &Report,
    ) -> Result<()> {
        let is_new = |area: &Area| root.join(area.name()).symlink_metadata().is_err();
        let new_areas: Vec<Area> = Area::ALL.into_iter().filter(is_new).collect();
        let is_in_new_area =
            |(path, _): &FileText| base_of(path).is_none() && new_areas.contains(&Area::of(path));
        let (in_new_areas, in_place): (Vec<_>, Vec<_>) =
            self.write.iter().partition(is_in_new_area);
        if !in_place.is_empty() || !self.remove.is_empty() {
            announce(root, folder, &in_place)?;
        }
        let replace = |(path, text): &FileText| files::write_unsynced(&root.join(path), text);
        in_place.par_iter().try_for_each(replace)?;

        // A new area is built aside, and moved into place once the ledger knows its files.
        let aside = lock.path().join("new");
        let (recorded, built) =
            rayon::join(|| self.record(root, folder, report), || build(&aside, &in_new_areas));
        recorded.and(built)?;
        for area in new_areas.iter().map(|area| area.name()).filter(|it| aside.join(it).exists()) {
            let path = root.join(area);
            std::fs::rename(aside.join(area), &path)
                .map_err(|it| files::cannot_write(&path, &it))?;
        }
        let _ = std::fs::remove_dir(&aside);

        let outdated = self.remove.iter().map(|path| root.join(path));
        let mut leftovers = outdated.chain(folder.unfinished.clone()).chain([root.join(PENDING)]);
        leftovers.try_for_each(|path| remove(&path, root))
    }

    /// For changes that only move files, and come with no report.
    pub fn apply_moves(&self, root: &Path, folder: &Folder) -> Result<()> {
        announce(root, folder, &Vec::from_iter(&self.write))?;
        self.write.iter().try_for_each(|(path, text)| files::write(&root.join(path), text))?;
        self.ledger.save(root)?;
        let mut leftovers = self.remove.iter().map(String::as_str).chain([PENDING]);
        leftovers.try_for_each(|path| remove(&root.join(path), root))
    }

    /// Replaces some of the scaffold's files, and saves a ledger that has their digests.
    pub(super) fn rewrite(
        root: &Path,
        folder: &Folder,
        writes: &BTreeMap<String, String>,
        ledger: &Ledger,
    ) -> Result<()> {
        if writes.is_empty() {
            return ledger.save(root);
        }
        announce(root, folder, &Vec::from_iter(writes))?;
        ledger.save(root)?;
        writes.iter().try_for_each(|(path, text)| files::write(&root.join(path), text))?;
        remove(&root.join(PENDING), root)
    }

    fn record(&self, root: &Path, folder: &Folder, report: &Report) -> Result<()> {
        if self.ledger != folder.ledger || !root.join(ledger::FILE_NAME).exists() {
            self.ledger.save(root)?;
        }
        super::report_file::keep_out_of_git(root)?;
        files::write_json_unsynced(&root.join(REPORT), report)
    }
}

/// A file's path in the folder, and its text.
type FileText<'a> = (&'a String, &'a String);

/// Notes the old and the new digests, so that the next run knows either for tf2kcc's own.
fn announce(root: &Path, folder: &Folder, writes: &[FileText]) -> Result<()> {
    let own =
        folder.files.iter().chain(folder.scaffold.values()).filter(|file| file.is_replaceable);
    let old = own.filter_map(|file| Some((&file.path, file.stored()?)));
    let texts: Vec<_> =
        old.chain(writes.iter().map(|(path, text)| (*path, text.as_str()))).collect();
    let digests = texts.into_par_iter().map(|(path, text)| (path.clone(), digest::of_text(text)));
    let pending = Pending { version: 1, files: digests.collect() };
    files::write(&root.join(PENDING), serde_json::to_vec(&pending)?)
}

/// Writes files into a folder that nobody else sees, so each needs no temporary one.
fn build(aside: &Path, writes: &[FileText]) -> Result<()> {
    if aside.exists() {
        std::fs::remove_dir_all(aside).map_err(|error| files::cannot_write(aside, &error))?;
    }
    let folder_of = |(path, _): &FileText| path.rfind('/').unwrap_or_default();
    let is_sibling = |a: &FileText, b: &FileText| a.0[..folder_of(a)] == b.0[..folder_of(b)];
    // The system creates one file at a time in a folder, so each thread takes whole folders.
    writes.par_chunk_by(is_sibling).try_for_each(|siblings| {
        let folder = aside.join(&siblings[0].0[..folder_of(&siblings[0])]);
        let mut texts = siblings.iter();
        std::fs::create_dir_all(&folder)
            .and_then(|()| {
                texts.try_for_each(|(path, text)| std::fs::write(aside.join(path), text))
            })
            .map_err(|error| files::cannot_write(&folder, &error))
    })
}

/// Removes a file, and the folders that this leaves empty.
fn remove(path: &Path, root: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            return Err(error).with_context(|| format!("cannot remove {}", path.display()));
        }
        _ => {}
    }
    let _ = path
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root)
        .try_for_each(std::fs::remove_dir);
    Ok(())
}
