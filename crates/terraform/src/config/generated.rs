//! What Terragrunt writes, and would write again over any edit.

use std::path::{Path, PathBuf};

use hcl_edit::structure::{Block, Body};
use tf2kcc_core::files;

use super::neighbours::top_of;
use super::{native, unit};
use crate::directories::STACK_FOLDER;

const STACK_FILE: &str = "terragrunt.stack.hcl";
const STACK_MANIFEST: &str = ".terragrunt-stack-manifest";

/// Why all of a canonical directory counts as generated.
pub fn directory_objection(directory: &Path) -> Option<&'static str> {
    let is_below = |folder: &str| directory.iter().any(|part| part == folder);
    let is_stacked = |folder: &Path| {
        folder.join(STACK_MANIFEST).exists() || (folder != directory && places(folder, directory))
    };
    if is_below(STACK_FOLDER) || in_repository(directory).any(is_stacked) {
        Some("Terragrunt generates the Terragrunt unit from a stack")
    } else {
        is_below(".terragrunt-cache").then_some("it is Terragrunt's cache")
    }
}

/// Whether the folder's stack puts a unit at or above the directory. A computed path may be any.
fn places(folder: &Path, directory: &Path) -> bool {
    let is_there = |block: &Block| {
        let beside = block.body.get_attribute("no_dot_terragrunt_stack");
        beside.is_some_and(|it| it.value.as_bool() != Some(false))
            && path_of(block).is_none_or(|path| {
                folder.join(path).canonicalize().is_ok_and(|it| directory.starts_with(it))
            })
    };
    body_of(&folder.join(STACK_FILE)).blocks().any(is_there)
}

/// The files of a unit that `generate` blocks write. They need not carry a signature.
pub fn files_of(unit: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for body in settings_files(unit).iter().map(|file| body_of(file)) {
        paths.extend(body.get_blocks("generate").filter_map(path_of).map(|it| unit.join(it)));
    }
    let own = std::fs::read_dir(unit).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_code = |path: &PathBuf| crate::directories::is_code(&path.to_string_lossy());
    paths.extend(own.filter(|path| is_code(path) && unit::is_generated(path)));
    paths
}

/// The unit's own Terragrunt files, and those above it, which it may include.
pub fn settings_files(unit: &Path) -> Vec<PathBuf> {
    if !unit.join(unit::UNIT_FILE).is_file() {
        return Vec::new();
    }
    let entries = in_repository(unit).flat_map(std::fs::read_dir).flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "hcl")).collect()
}

/// Without Git nothing says where a project ends.
fn in_repository(directory: &Path) -> impl Iterator<Item = &Path> {
    let top = Some(top_of(directory)).filter(|top| top.join(".git").exists());
    directory.ancestors().take_while(move |it| top.is_none_or(|top| it.starts_with(top)))
}

fn path_of(block: &Block) -> Option<&str> {
    block.body.get_attribute("path")?.value.as_str()
}

fn body_of(file: &Path) -> Body {
    native::body(&files::read_text(file).unwrap_or_default()).unwrap_or_default()
}
