//! `DIR/.tf2kcc/`: the journal, state backups and the lock. It ignores itself in Git.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::hint::hinted;

/// The right to change an output folder. The system frees it when the process ends, however it ends.
pub struct FolderLock {
    path: PathBuf,
    _lock: File,
}

impl FolderLock {
    pub fn acquire(folder: &Path) -> Result<Self> {
        let path = folder.join(".tf2kcc");
        let ignore = path.join(".gitignore");
        if !ignore.exists() {
            crate::files::write(&ignore, "*\n")?;
        }
        let lock_path = path.join("run.lock");
        let cannot_lock = || format!("cannot lock {}", lock_path.display());
        let lock = File::create(&lock_path).with_context(cannot_lock)?;
        match lock.try_lock() {
            Ok(()) => {
                // The folders of manifests are cleaned by the run that reads them.
                let parts = [path.clone(), folder.join("setup"), folder.join("secrets")];
                let below = parts.into_iter().flat_map(|it| walkdir::WalkDir::new(it).max_depth(2));
                let below = below.flatten().filter(|entry| entry.file_type().is_dir());
                below.for_each(|entry| crate::files::remove_unfinished(entry.path()));
                crate::files::remove_unfinished(folder);
                Ok(Self { path, _lock: lock })
            }
            Err(TryLockError::WouldBlock) => Err(hinted(
                format!("another tf2kcc is working in {}", folder.display()),
                "wait for it to end, then run the command again",
            )),
            Err(TryLockError::Error(error)) => Err(error).with_context(cannot_lock),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
