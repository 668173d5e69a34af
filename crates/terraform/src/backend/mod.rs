//! States behind a directory's backend, in a Terragrunt tree, and in a root module that they share.

pub mod root_copy;

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::parse;

use super::discovery::with_line_feeds;
use super::tool::{Flavor, Tool};

/// Where Terragrunt generates the units of a stack.
pub(crate) const STACK_FOLDER: &str = ".terragrunt-stack";
pub(crate) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];

/// The state of an initialised directory, or that of each Terragrunt unit in it, with its directory.
pub fn from_directory(
    name: &str,
    root: &Path,
    program: Option<&Path>,
) -> Result<Vec<(PathBuf, Source)>> {
    let mut directories = units(root)?;
    if directories.is_empty() {
        if !has_code(root) && !root.join(".terraform").is_dir() {
            return Err(hinted(
                format!("{name} holds no Terraform configuration and no Terragrunt unit"),
                "give a state file, or the directory in which you run Terraform",
            ));
        }
        directories.push(root.to_owned());
    }
    let mut sources = Vec::new();
    for directory in directories {
        let below = tf2kcc_core::files::relative_to(&directory, root);
        let name = if below.is_empty() { name.to_owned() } else { format!("{name}/{below}") };
        sources.push((directory.clone(), pull(name, &Tool::new(&directory, program)?)?));
    }
    if sources.iter().all(|(_, source)| !source.exhaustive) {
        return Err(hinted(
            format!("{name} has no state"),
            "run `terraform init` there, and select the workspace that has been applied",
        ));
    }
    Ok(sources)
}

fn pull(name: String, tool: &Tool) -> Result<Source> {
    let bytes = tool.pull_state()?;
    // Each workspace has a state of its own, which the ledger must not take for another's.
    let workspace = match tool.flavor {
        Flavor::Terragrunt => std::env::var("TF_WORKSPACE").ok(),
        _ => Some(tool.workspaces()?.selected),
    };
    let name = match workspace.filter(|it| it != "default" && !it.is_empty()) {
        Some(workspace) => format!("{name} (workspace {workspace})"),
        None => name,
    };
    if bytes.trim_ascii().is_empty() {
        return Ok(Source {
            name,
            notes: vec!["It has no state yet.".into()],
            ..Source::default()
        });
    }
    parse(&name, &bytes)
}

/// The units below a directory that is no unit or root module itself, each after those that it
/// depends on. Their outputs keep their values, so any other order is safe too.
pub fn tree(root: &Path, program: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut found = if has_code(root) || !root.is_dir() { Vec::new() } else { units(root)? };
    let Some(first) = found.first().filter(|first| *first != root) else { return Ok(Vec::new()) };
    let tool = Tool { directory: root.to_owned(), ..Tool::new(first, program)? };
    let order = tool.units_in_order().unwrap_or_default();
    found.sort_by_key(|unit| order.iter().position(|it| it == unit).unwrap_or(usize::MAX));
    Ok(found)
}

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

/// Whether [`from_directory`] is the way to its states. Otherwise they must be searched for.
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
