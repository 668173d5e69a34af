//! Which files of a folder count, and reading them from the disk.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use tf2kcc_core::diff::Tree;
use tf2kcc_core::model::ledger::{self, Ledger};
use tf2kcc_core::output::folder::is_manifest;
use tf2kcc_core::output::layout::{Area, BASES};
use tf2kcc_core::{files, git};

fn folder_of_ledger(file: &str) -> Option<&str> {
    file.strip_suffix(ledger::FILE_NAME).filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// Of an output folder, only what is synced counts, and its ledger. Hidden folders never do.
pub fn counted<T>(mut files: Vec<(String, T)>) -> Vec<(String, T)> {
    let outputs =
        Vec::from_iter(files.iter().filter_map(|it| folder_of_ledger(&it.0).map(str::to_owned)));
    let is_synced = |inner: &str| {
        inner.split_once('/').is_some_and(|(top, _)| [Area::Manifests.name(), BASES].contains(&top))
    };
    files.retain(|(file, _)| {
        let is_manifest = is_manifest(Path::new(file))
            && outputs.iter().filter_map(|it| file.strip_prefix(it)).all(is_synced);
        (is_manifest || folder_of_ledger(file).is_some())
            && !file.split('/').any(|step| step.starts_with('.'))
    });
    files
}

/// `contents` has the bytes of each file, by its path from `root`.
pub fn assemble(
    name: String,
    root: &Path,
    contents: Vec<(String, Vec<u8>)>,
    is_one_file: bool,
) -> Result<Tree> {
    let prefix = files::relative_to(root, Path::new("."));
    let prefix = if ["", "."].contains(&&*prefix) { String::new() } else { prefix + "/" };
    let (mut texts, mut ledgers) = (BTreeMap::new(), Vec::new());
    for (file, bytes) in contents {
        let unreadable = || format!("cannot read {prefix}{file} in {name}");
        let text = files::decode(&bytes).with_context(unreadable)?.into_owned();
        match folder_of_ledger(&file) {
            Some(_) => ledgers.push(Ledger::parse(&text).with_context(unreadable)?),
            None => drop(texts.insert(file, text)),
        }
    }
    Ok(Tree { name, prefix, files: texts, is_one_file, ledgers })
}

/// Beside a Git revision, what Git ignores does not count.
pub fn from_disk(path: &Path, is_beside_git: bool) -> Result<Tree> {
    let is_one_file = !path.is_dir() && (path == "-" || path.exists());
    let root = if is_one_file { path.parent().unwrap_or(path) } else { path };
    let contents = match is_one_file {
        true => vec![(
            path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            files::read_bytes(path)?.to_vec(),
        )],
        false => {
            let read = |(file, ()): (String, ())| {
                Ok((file.clone(), files::read_bytes(&path.join(file))?.to_vec()))
            };
            let names =
                counted(list(path, is_beside_git)?.into_iter().map(|it| (it, ())).collect());
            names
                .into_par_iter()
                .filter(|it| path.join(&it.0).is_file())
                .map(read)
                .collect::<Result<_>>()?
        }
    };
    let name = if path == "-" { "standard input" } else { "the work tree" };
    let mut tree = assemble(name.into(), root, contents, is_one_file)?;
    // A part of an output folder still has that folder's ledger.
    if tree.ledgers.is_empty() && path != "-" {
        let whole = std::path::absolute(path)?;
        let folder = whole.ancestors().find(|it| it.join(ledger::FILE_NAME).is_file());
        tree.ledgers.extend(folder.map(Ledger::load).transpose()?);
    }
    Ok(tree)
}

fn list(folder: &Path, is_beside_git: bool) -> Result<Vec<String>> {
    let arguments =
        ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"];
    if let Some(listed) = is_beside_git.then(|| git::text(folder, &arguments)).flatten() {
        return Ok(listed.split_terminator('\0').map(str::to_owned).collect());
    }
    let is_visible = |it: &walkdir::DirEntry| !it.file_name().as_encoded_bytes().starts_with(b".");
    let walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_visible);
    let name = |entry: walkdir::Result<walkdir::DirEntry>| {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        Ok(Vec::from_iter(entry.path().strip_prefix(folder)?.iter().map(|it| it.to_string_lossy()))
            .join("/"))
    };
    walk.map(name).collect()
}
