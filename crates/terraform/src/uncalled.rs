//! Deletes the copies of modules whose last call a release takes out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::state::address::Address;
use walkdir::WalkDir;

use crate::config::sharing::Sharing;
use crate::config::{Call, Config, relative};
use crate::copy::ORIGIN_FILE;
use crate::draft::CodeDraft;
use crate::edit::{Edit, EditRole};
use crate::planner::and_callers;
use crate::undo::EditedFile;

/// Gives each file as an edit that takes out all of it, so that a rollback brings it back.
pub fn delete_copies(
    config: &Config,
    sharing: &Sharing,
    deleted_calls: &BTreeSet<Address>,
    draft: &mut CodeDraft,
) -> Result<Vec<EditedFile>> {
    let base = config.directory();
    let goes = |call: &Call| {
        and_callers(&call.address).any(|it| deleted_calls.contains(&it))
            && sharing.objection(call).is_none()
    };
    let (mut going, mut called) = (BTreeSet::new(), BTreeSet::new());
    for call in config.root.tree().into_iter().filter(|call| call.is_copy()) {
        let within = call.module.directory.ancestors().take_while(|it| it.starts_with(base));
        let copies = within.filter(|it| it.join(ORIGIN_FILE).is_file());
        if goes(call) { &mut going } else { &mut called }.extend(copies);
    }
    let mut deletions = Vec::new();
    for copy in going.difference(&called) {
        for (path, before) in texts_of(copy, draft).unwrap_or_default() {
            draft.set(&path, None)?;
            let edits = vec![Edit::delete(0..before.len(), EditRole::Reference)];
            let (path, recovered) = (relative(&path, base), Default::default());
            deletions.push(EditedFile { path, before, edits, recovered });
        }
    }
    Ok(deletions)
}

/// None if a release's record could not bring one of its files back as it is.
fn texts_of(copy: &Path, draft: &CodeDraft) -> Option<Vec<(PathBuf, String)>> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(copy).sort_by_file_name() {
        let entry = entry.ok()?;
        if entry.file_type().is_dir() {
            continue;
        }
        let is_plain = entry.file_type().is_file() && !is_executable(&entry.metadata().ok()?);
        let text = is_plain.then(|| draft.read(entry.path()))?.ok()?;
        texts.extend(text.map(|text| (entry.into_path(), text)));
    }
    Some(texts)
}

#[cfg(unix)]
fn is_executable(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &std::fs::Metadata) -> bool {
    false
}
