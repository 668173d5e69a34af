//! What `--state` and `states` take besides single states: lists, folders and patterns.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger;
use tf2kcc_core::output::folder::is_manifest;
use tf2kcc_terraform::directories;
use tf2kcc_terraform::discovery::{self, Tree, spelt_from};

/// Puts the states that a folder or a pattern stands for in its place. Paths lead from `base`.
pub fn expand(base: &Path, given: &[String]) -> Result<Vec<String>> {
    let mut states = Vec::new();
    for name in given {
        let path = base.join(name);
        let found = if name == "-" || name.starts_with("gs://") {
            vec![name.clone()]
        } else if !path.exists() && discovery::is_pattern(name) {
            discovery::matching(base, name)?
        } else if path.is_dir() && !directories::is_pulled(&path)? {
            let named =
                |state: &_| format!("{}/{}", name.trim_end_matches('/'), spelt_from(&path, state));
            Tree::search(&path)?.states().iter().map(|it| named(it.as_path())).collect()
        } else {
            vec![name.clone()]
        };
        if found.is_empty() {
            return Err(hinted(
                format!("{name} holds no state, no root module and no Terragrunt unit"),
                "give state files, a folder with *.tfstate files, or the directories in which you run Terraform",
            ));
        }
        states.extend(found);
    }
    Ok(states)
}

/// The folder that stands for exactly these states, if there is one.
pub fn common_folder(states: &[String]) -> Option<String> {
    let holds_all = |folder: &&Path| states.iter().all(|it| Path::new(it).starts_with(folder));
    let folder = Path::new(states.first()?).ancestors().skip(1).find(holds_all)?.to_str()?;
    let set = |states: &[String]| expand(Path::new(""), states).ok().map(BTreeSet::from_iter);
    (!folder.is_empty() && set(&[folder.to_owned()])? == set(states)?).then(|| folder.to_owned())
}

/// Whether a word after `--state` is a state, and not a folder or a file of manifests.
pub fn names_a_state(word: &str) -> bool {
    let path = Path::new(word);
    match path.is_file() {
        true => discovery::is_state_file(path) || !is_manifest(path),
        false if path.join(ledger::FILE_NAME).exists() => false,
        false if path.is_dir() => expand(Path::new(""), &[word.to_owned()]).is_ok(),
        false => word == "-" || word.starts_with("gs://") || discovery::is_pattern(word),
    }
}
