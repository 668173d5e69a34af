//! Reads an output folder, and tells the files that tf2kcc may replace from those of the user.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::authorship::{self, Authorship};
use super::folder::{File, Folder, PENDING, Pending, has_prefix, is_manifest};
use super::layout::{self, Area, KUSTOMIZATION, REPORT};
use crate::model::ledger::{self, Ledger, Phase};
use crate::{digest, files};

impl Folder {
    /// Reads `manifests/`, `review/` and `blocked/`. A folder that does not exist is empty.
    pub fn read(root: &Path) -> Result<Self> {
        let folder = Self::read_parts(
            root,
            Area::ALL
                .map(Area::name)
                .into_iter()
                .chain([layout::BASES])
                .map(|part| root.join(part))
                .filter(|area| area.is_dir())
                .collect(),
        )?;
        // Without its ledger, what was handed over would pass for new.
        let is_generated = |file: &File| {
            let text = file.stored().unwrap_or_default();
            text.starts_with("# Terraform: ")
                || (file.path == KUSTOMIZATION && authorship::parse_own(text).is_some())
        };
        let has_record = [ledger::FILE_NAME, PENDING].iter().any(|it| root.join(it).exists());
        if !has_record && folder.files.iter().chain(folder.scaffold.values()).any(is_generated) {
            return Err(crate::hint::hinted(
                format!(
                    "{} has no {}, but files that tf2kcc wrote",
                    root.display(),
                    ledger::FILE_NAME
                ),
                format!(
                    "`{}` restores it from Git; if nothing was handed over, you can also remove the folder",
                    super::ledger_file::merge_command(root)
                ),
            ));
        }
        Ok(folder)
    }

    /// Like [`Self::read`], but a folder without a ledger is read whole, and so is a single file.
    pub fn read_any(path: &Path) -> Result<Self> {
        std::fs::metadata(path).map_err(|error| {
            crate::hint::hinted(
                format!("cannot read {}: {error}", path.display()),
                "give the folder that holds the manifests",
            )
        })?;
        match path.parent() {
            _ if path.join(ledger::FILE_NAME).exists() => Self::read(path),
            Some(parent) if path.is_file() => Ok(Self {
                ledger: Ledger::default(),
                ..Self::read_parts(parent, vec![path.to_owned()])?
            }),
            _ => Self::read_parts(path, vec![path.to_owned()]),
        }
    }

    fn read_parts(root: &Path, parts: Vec<PathBuf>) -> Result<Self> {
        let ledger = Ledger::load(root)?;
        let has_areas = parts.iter().all(|part| part != root);
        let (unfinished, paths): (Vec<_>, Vec<_>) =
            list(parts)?.into_iter().partition(|path| has_prefix(path, files::UNFINISHED_PREFIX));
        let pending: Pending = files::read_text(&root.join(PENDING))
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let recorded = ledger
            .resources
            .values()
            .map(|record| (record.file.as_str(), record.file_digest.as_str()));
        let written: HashSet<(&str, &str)> = recorded
            .chain([(KUSTOMIZATION, ledger.kustomization_digest.as_str())])
            .chain(ledger.scaffolding.digests.iter().map(|(path, it)| (path.as_str(), it.as_str())))
            .chain(pending.files.iter().map(|(path, digest)| (path.as_str(), digest.as_str())))
            .collect();
        let own: HashSet<&str> = written
            .iter()
            .filter(|(_, digest)| !digest.is_empty())
            .map(|(path, _)| *path)
            .collect();
        let applied: HashSet<&str> = ledger
            .resources
            .values()
            .filter(|record| record.phase > Phase::Generated)
            .map(|record| record.file.as_str())
            .collect();
        let authorship = Authorship::of(&ledger);
        let is_own_listing = |path: &str, text: &str| {
            layout::is_kustomization(path)
                && (text.is_empty()
                    || authorship.is_as_written(path, text, |it| root.join(it).exists()))
        };
        let read = |path: &PathBuf| {
            let steps: Vec<_> = path
                .strip_prefix(root)
                .unwrap_or(path)
                .iter()
                .map(|step| step.to_string_lossy())
                .collect();
            let mut file = File::new(
                steps.join("/"),
                files::read_text(path).map_err(|error| error.root_cause().to_string()),
            );
            let is_as_written = |text: &String| {
                // A power cut can leave a file that was just written empty.
                (text.is_empty() && own.contains(file.path.as_str()))
                    || written.contains(&(file.path.as_str(), digest::of_text(text).as_str()))
                    || is_own_listing(&file.path, text)
            };
            file.is_replaceable = !applied.contains(file.path.as_str())
                && file.text.as_ref().is_ok_and(is_as_written);
            file
        };
        let is_read = |path: &&PathBuf| is_manifest(path) && **path != root.join(REPORT);
        let files = paths.par_iter().filter(is_read).map(read).collect();
        let setup = if has_areas { read_setup(root)? } else { BTreeMap::new() };
        Ok(Self { unfinished, setup, ..Self::of_files(ledger, files, has_areas) })
    }

    /// The files are in order.
    pub(super) fn of_files(ledger: Ledger, files: Vec<File>, has_areas: bool) -> Self {
        // In a folder that is not tf2kcc's own, `bases` may hold anything.
        let is_scaffold = |file: &File| {
            layout::is_kustomization(&file.path) || (has_areas && file.path.starts_with("bases/"))
        };
        let (scaffold, files): (Vec<File>, Vec<File>) = files.into_iter().partition(is_scaffold);
        let scaffold = scaffold.into_iter().map(|file| (file.path.clone(), file)).collect();
        let mut folder = Self { ledger, files, scaffold, ..Self::default() };
        let is_plain = !has_areas && !folder.scaffold.contains_key(KUSTOMIZATION);
        super::built::resolve(&mut folder, if is_plain { "" } else { Area::Manifests.name() });
        folder
    }
}

fn read_setup(root: &Path) -> Result<BTreeMap<String, String>> {
    let paths = list(Vec::from_iter(Some(root.join(layout::SETUP)).filter(|it| it.is_dir())))?;
    let read = |path: PathBuf| Ok((files::relative_to(&path, root), files::read_text(&path)?));
    paths.into_iter().filter(|path| is_manifest(path)).map(read).collect()
}

/// The files below the parts, without those in hidden folders.
fn list(parts: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for part in parts {
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_type().is_dir() || !has_prefix(entry.path(), ".")
        };
        for entry in walkdir::WalkDir::new(&part).into_iter().filter_entry(is_visible) {
            let entry = entry.with_context(|| format!("cannot read {}", part.display()))?;
            if entry.file_type().is_file() || entry.path().is_file() {
                paths.push(entry.into_path());
            }
        }
    }
    paths.par_sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}
