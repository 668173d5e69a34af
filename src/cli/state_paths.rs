//! What `--state` and `states` take besides single states: lists, folders and patterns.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_terraform::backend;
use tf2kcc_terraform::discovery::{self, Tree, spelt_from};

const FLAG: &str = "--state";

/// Puts the states that a folder or a pattern stands for in its place. Paths lead from `base`.
pub fn expand(base: &Path, given: &[String]) -> Result<Vec<String>> {
    let mut states = Vec::new();
    for name in given {
        let path = base.join(name);
        let found = if name == "-" || name.starts_with("gs://") {
            vec![name.clone()]
        } else if !path.exists() && discovery::is_pattern(name) {
            discovery::matching(base, name)?
        } else if path.is_dir() && !backend::is_pulled(&path)? {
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

/// The command line without `--state` and its values.
pub fn without_states(words: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut is_in_list = false;
    words.filter(move |word| {
        is_in_list = word == FLAG || (is_in_list && is_value(word));
        !is_in_list && !word.starts_with("--state=")
    })
}

/// In `verify --state A DIR`, the list of states takes in the folder. This ends it a word earlier.
pub fn with_folder_apart(mut words: Vec<OsString>) -> Option<Vec<OsString>> {
    let list_at = |start: usize| {
        let values = words[start + 1..].iter().take_while(|it| is_value(&it.to_string_lossy()));
        Some((start, values.count())).filter(|(_, count)| words[start] == FLAG && *count > 1)
    };
    let (start, count) = (0..words.len()).find_map(list_at)?;
    words.remove(start);
    for word in &mut words[start..start + count - 1] {
        *word = OsString::from_iter([OsString::from("--state="), word.clone()]);
    }
    Some(words)
}

fn is_value(word: &str) -> bool {
    word == "-" || !word.starts_with('-')
}
