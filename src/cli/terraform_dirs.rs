//! `--terraform-dir`: which code belongs to which state. Addresses repeat across states, so a
//! state that cannot be paired gets no locations rather than another's.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::Location;
use tf2kcc_core::model::report::Report;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::address::Address;
use tf2kcc_report::text::visible;
use wildmatch::WildMatch;

use super::console::Console;
use crate::settings_file::SettingsFile;

#[derive(Clone)]
pub struct TerraformDir {
    /// A pattern for the names of the states that it is for.
    states: Option<String>,
    directory: PathBuf,
}

impl From<&str> for TerraformDir {
    fn from(text: &str) -> Self {
        match text.rsplit_once('=').filter(|_| !Path::new(text).is_dir()) {
            Some((states, directory)) => {
                Self { states: Some(states.to_owned()), directory: directory.into() }
            }
            None => Self { states: None, directory: text.into() },
        }
    }
}

#[derive(Default)]
pub struct Declarations {
    /// For each source in order, its directory.
    directories: Vec<Option<PathBuf>>,
    /// By directory, and then by address without keys.
    blocks: HashMap<PathBuf, BTreeMap<String, Location>>,
}

impl Declarations {
    /// Flags replace the directories of the settings file. Locations are relative to `folder`.
    pub fn read(
        flags: &[TerraformDir],
        config: &SettingsFile,
        sources: &[Source],
        folder: &Path,
        console: Console,
    ) -> Result<Self> {
        let given = if flags.is_empty() { configured(config) } else { flags.to_vec() };
        if let Some(missing) = given.iter().find(|given| !given.directory.is_dir()) {
            return Err(hinted(
                format!("{} is not a directory", missing.directory.display()),
                "give --terraform-dir the directory in which you run Terraform",
            ));
        }
        let is_state = |source: &&Source| !source.resources.iter().all(|resource| resource.live);
        let is_alone = sources.iter().filter(is_state).count() == 1;
        let mut declarations = Self::default();
        for source in sources {
            let is_wanted = is_state(&source) && !given.is_empty();
            let directory = is_wanted.then(|| pair(source, &given, is_alone, folder)).flatten();
            let count = directory.as_deref().map(|it| declarations.load(it)).transpose()?;
            if is_wanted && count.unwrap_or_default() == 0 {
                console.warning(format_args!(
                    "the .tf files of {} are not known; name them with --terraform-dir STATE=DIR",
                    visible(&source.name)
                ));
            }
            declarations.directories.push(directory);
        }
        Ok(declarations)
    }

    /// Reads a directory once, and tells how many resources it declares.
    fn load(&mut self, directory: &Path) -> Result<usize> {
        if !self.blocks.contains_key(directory) {
            let relative = Path::new(".").join(files::relative_to(directory, Path::new(".")));
            let blocks = tf2kcc_terraform::declarations(&relative)
                .with_context(|| format!("cannot use {}", directory.display()))?;
            self.blocks.insert(directory.to_owned(), blocks);
        }
        Ok(self.blocks.get(directory).map_or(0, BTreeMap::len))
    }

    pub fn locate(&self, report: &mut Report) {
        let paired = report.sources.iter().zip(&self.directories);
        let by_source: HashMap<_, _> = paired
            .filter_map(|(source, it)| Some((&source.name, self.blocks.get(it.as_ref()?)?)))
            .collect();
        for entry in &mut report.resources {
            entry.declared_at = by_source.get(&entry.source).and_then(|blocks| {
                let address: Address = entry.address.parse().ok()?;
                blocks.get(&address.without_keys().to_string()).cloned()
            });
        }
    }
}

fn configured(config: &SettingsFile) -> Vec<TerraformDir> {
    let named = config.terraform_dirs.iter().map(|(states, path)| (Some(states.clone()), path));
    let all = named.chain(config.terraform_dir.iter().map(|path| (None, path)));
    all.map(|(states, path)| TerraformDir { states, directory: config.path(path) }).collect()
}

fn pair(source: &Source, given: &[TerraformDir], is_alone: bool, folder: &Path) -> Option<PathBuf> {
    let names_it = |states: &String| WildMatch::new(states).matches(&source.name);
    let named = given.iter().find(|given| given.states.as_ref().is_some_and(names_it));
    let mut unnamed = given.iter().filter(|it| it.states.is_none()).map(|it| &it.directory);
    named
        .map(|named| named.directory.clone())
        .or_else(|| unnamed.clone().find_map(|tree| own_directory(source, tree, folder)))
        .or_else(|| unnamed.next().filter(|_| is_alone).cloned())
}

/// The directory in a tree that a state was pulled from, or in which Terraform keeps it.
fn own_directory(source: &Source, tree: &Path, folder: &Path) -> Option<PathBuf> {
    let location = Path::new(source.location.as_deref().filter(|it| !it.contains("://"))?);
    let below = location.strip_prefix(files::relative_to(tree, folder)).ok()?;
    if below.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let path = tree.join(below);
    if path.is_dir() {
        return Some(path);
    }
    let home = path.parent().filter(|_| path.ends_with("terraform.tfstate"))?;
    let workspaces = home.parent().filter(|parent| parent.ends_with("terraform.tfstate.d"));
    Some(workspaces.and_then(Path::parent).unwrap_or(home).to_owned())
}
