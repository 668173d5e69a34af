//! What a directory is, as far as its files show: a module, a Terragrunt unit, or neither.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;

/// Where Terragrunt generates the units of a stack.
pub(crate) const STACK_FOLDER: &str = ".terragrunt-stack";
pub(crate) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
pub const MARKER_FILE: &str = "tf2kcc_root.tf";

pub(crate) fn units(root: &Path) -> Result<Vec<PathBuf>> {
    // Caches hold copies of units, and a stack's own units are in a hidden folder.
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') || name == STACK_FOLDER
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(is_own) {
        let entry = entry.map_err(|error| unreadable(root, &error))?;
        if UNIT_FILES.iter().any(|file| entry.file_name() == *file) {
            files.push(entry.into_path());
        }
    }
    let mut directories: Vec<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    directories.sort();
    directories.dedup();
    // Above its units, a file without code is the settings that they include.
    let is_unit = |(position, directory): &(usize, &&Path)| {
        let has_units =
            directories.get(position + 1).is_some_and(|next| next.starts_with(directory));
        !has_units || has_code(directory) || names_a_source(directory)
    };
    Ok(directories.iter().enumerate().filter(is_unit).map(|(_, it)| it.to_path_buf()).collect())
}

pub(crate) fn unreadable(top: &Path, error: &walkdir::Error) -> anyhow::Error {
    let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
    hinted(
        format!("cannot read {}: {cause}", error.path().unwrap_or(top).display()),
        "make it readable, or give a folder that does not hold it",
    )
}

/// Whether it is a Terragrunt unit, or has one below it.
pub fn is_terragrunt(directory: &Path) -> Result<bool> {
    Ok(!units(directory)?.is_empty())
}

/// Whether its states are pulled from it. Otherwise they must be searched for.
pub fn is_pulled(directory: &Path) -> Result<bool> {
    Ok(has_code(directory) || directory.join(".terraform").is_dir() || is_terragrunt(directory)?)
}

/// Whether Terraform or Terragrunt can be run there.
pub fn is_home(directory: &Path) -> bool {
    has_code(directory) || UNIT_FILES.iter().any(|file| directory.join(file).is_file())
}

pub(crate) fn has_code(directory: &Path) -> bool {
    let mut entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    entries.any(|entry| is_code(&entry.file_name().to_string_lossy()))
}

pub(crate) fn is_code(file_name: &str) -> bool {
    [".tf", ".tofu", ".tf.json", ".tofu.json"].iter().any(|ending| file_name.ends_with(ending))
}

fn names_a_source(directory: &Path) -> bool {
    let text = tf2kcc_core::files::read_text(&directory.join(UNIT_FILES[0])).unwrap_or_default();
    let body = hcl_edit::parser::parse_body(&with_line_feeds(&text)).unwrap_or_default();
    body.get_blocks("terraform").any(|block| block.body.has_attribute("source"))
}

/// A carriage return by itself ends no line in HCL.
pub(crate) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
