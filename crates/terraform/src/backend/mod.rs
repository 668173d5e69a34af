//! States behind a directory's backend, in a Terragrunt tree, and in a root module that they share.

pub mod root_copy;

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::parse;

use super::directories::{has_code, units};
use super::tool::{Flavor, Tool};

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
