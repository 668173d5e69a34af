//! `merge`: joins what two branches have made of the output folder.

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::merge::{self, Merged, Side};
use tf2kcc_core::output::lock::FolderLock;

use crate::Project;

pub fn merge(project: &Project, prefer: Option<Side>, is_dry_run: bool) -> Result<Merged> {
    let root = project.root()?;
    if !root.is_dir() {
        return Err(hinted(
            format!("{} is no folder", root.display()),
            "give the folder that `tf2kcc migrate --out` wrote",
        ));
    }
    let lock = (!is_dry_run).then(|| FolderLock::acquire(root)).transpose()?;
    merge::folder(root, prefer, lock.as_ref())
}
