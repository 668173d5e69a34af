//! Which modules may be edited: those whose code no other state depends on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::{Call, Config, relative};

pub struct Sharing {
    root: PathBuf,
    /// Directories that the user has vouched for.
    own: Vec<PathBuf>,
    calls: HashMap<PathBuf, usize>,
    /// A file outside this configuration that calls the directory.
    other_callers: HashMap<PathBuf, PathBuf>,
}

impl Sharing {
    /// Looks for other callers in the Git work tree around the configuration.
    pub fn find(config: &Config, own: &[PathBuf]) -> Result<Self> {
        let canonical = |path: &PathBuf| {
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
        };
        let root = config.directory().to_owned();
        let mut calls = HashMap::new();
        for call in config.root.tree() {
            *calls.entry(call.module.directory.clone()).or_default() += 1;
        }
        let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root);
        let files = WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(may_hold_code);
        let mut other_callers = HashMap::new();
        for file in files.flatten().filter(is_code) {
            let Some(folder) = file.path().parent().filter(|it| !calls.contains_key(*it)) else {
                continue;
            };
            for callee in local_sources(file.path(), folder) {
                other_callers.entry(callee).or_insert(file.path().to_owned());
            }
        }
        Ok(Self {
            root,
            own: own.iter().map(canonical).collect::<Result<_>>()?,
            calls,
            other_callers,
        })
    }

    /// Why the module's files must stay as they are.
    pub fn objection(&self, call: &Call) -> Option<String> {
        let directory = &call.module.directory;
        let name =
            if call.address.0.is_empty() { "TFDIR".into() } else { call.address.to_string() };
        if call.is_remote {
            Some(format!("{name} comes from a remote source"))
        } else if self.calls.get(directory).is_some_and(|calls| *calls > 1) {
            Some(format!("this configuration calls the source of {name} more than once"))
        } else if self.own.iter().any(|own| directory.starts_with(own)) {
            None
        } else if let Some(caller) = self.other_callers.get(directory) {
            Some(format!("{} uses the code of {name} too", relative(caller, &self.root).display()))
        } else if !directory.starts_with(&self.root) {
            Some(format!(
                "{name} is outside TFDIR, so other configurations may call it (if none does, pass --own-module {})",
                directory.display()
            ))
        } else {
            None
        }
    }
}

fn may_hold_code(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
}

fn is_code(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    [".tf", ".tofu", ".hcl"].iter().any(|end| name.trim_end_matches(".json").ends_with(end))
}

/// A search of the text, since other people's files need not parse.
fn local_sources(file: &Path, folder: &Path) -> Vec<PathBuf> {
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^[^#/\n]*\bsource"?\s*[=:]\s*"(\.\.?(?:/[^"]*)?)""#)
            .expect("a valid pattern")
    });
    let text = tf2kcc_core::files::read_text(file).unwrap_or_default();
    let sources = SOURCE.captures_iter(&text);
    sources.filter_map(|source| folder.join(&source[1]).canonicalize().ok()).collect()
}
