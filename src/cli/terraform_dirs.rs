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
use tf2kcc_terraform::IgnoredChanges;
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

pub struct TerraformDirs(Vec<TerraformDir>);

impl TerraformDirs {
    /// Flags replace the directories of the settings file.
    pub fn new(flags: &[TerraformDir], config: &SettingsFile) -> Result<Self> {
        let given = if flags.is_empty() { configured(config) } else { flags.to_vec() };
        match given.iter().find(|given| !given.directory.is_dir()) {
            Some(missing) => Err(hinted(
                format!("{} is not a directory", missing.directory.display()),
                "give --terraform-dir the directory in which you run Terraform",
            )),
            None => Ok(Self(given)),
        }
    }

    /// For each source in order, its directory.
    pub fn pair(&self, sources: &[Source], folder: &Path) -> Vec<Option<PathBuf>> {
        let is_alone = sources.iter().filter(|source| is_state(source)).count() == 1;
        let directory =
            |source| pair(source, &self.0, is_alone, folder).filter(|_| is_state(source));
        sources.iter().map(directory).collect()
    }
}

impl From<&Path> for TerraformDir {
    fn from(directory: &Path) -> Self {
        Self { states: None, directory: directory.to_owned() }
    }
}

fn is_state(source: &Source) -> bool {
    !source.resources.iter().all(|resource| resource.live)
}

/// The directory with code that a state was pulled from, or in which Terraform keeps it.
pub fn around(source: &Source, folder: &Path) -> Option<PathBuf> {
    let location = source.location.as_deref().filter(|it| !it.contains("://"))?;
    let mut existing =
        folder.ancestors().map(|it| Path::new(".").join(it).canonicalize().map(|base| (base, it)));
    let (base, part) = existing.find_map(Result::ok)?;
    let path =
        tf2kcc_terraform::resolve(&base.join(folder.strip_prefix(part).ok()?), Path::new(location));
    home_of(&path).filter(|home| {
        tf2kcc_terraform::backend::is_home(home) && !tf2kcc_terraform::declares_nothing(home)
    })
}

/// Gives each resource whose code is known its block's `ignore_changes`. Code that cannot be read
/// counts as unknown, which the forecast of the release reports.
pub fn mark_ignored(sources: &mut [Source], given: &[Option<PathBuf>], folder: &Path) {
    let mut by_directory = HashMap::new();
    for (source, given) in sources.iter_mut().zip(given) {
        let Some(directory) = given.clone().or_else(|| around(source, folder)) else { continue };
        let read = by_directory.entry(directory).or_insert_with_key(|it| IgnoredChanges::read(it));
        if let Ok(ignored) = read {
            ignored.mark(source);
        }
    }
}

#[derive(Default)]
pub struct Declarations {
    /// For each source in order, its directory.
    pub directories: Vec<Option<PathBuf>>,
    /// By directory, and then by address without keys.
    blocks: HashMap<PathBuf, BTreeMap<String, Location>>,
}

impl Declarations {
    /// Locations are relative to `folder`.
    pub fn read(
        flags: &[TerraformDir],
        config: &SettingsFile,
        sources: &[Source],
        folder: &Path,
        console: Console,
    ) -> Result<Self> {
        let mut declarations = Self::default();
        let given = TerraformDirs::new(flags, config)?;
        for (source, directory) in sources.iter().zip(given.pair(sources, folder)) {
            directory.as_deref().map(|it| declarations.load(it)).transpose()?;
            // A root that only calls remote modules declares nothing, and is still the right one.
            let has_code = directory.as_deref().is_some_and(tf2kcc_terraform::backend::is_home);
            if is_state(source) && !given.0.is_empty() && !has_code {
                console.warning(format_args!(
                    "the .tf files of {} are not known; name them with --terraform-dir STATE=DIR",
                    visible(&source.name)
                ));
            }
            declarations.directories.push(directory);
        }
        Ok(declarations)
    }

    /// Reads a directory once.
    fn load(&mut self, directory: &Path) -> Result<()> {
        if !self.blocks.contains_key(directory) {
            let relative = Path::new(".").join(files::relative_to(directory, Path::new(".")));
            let blocks = tf2kcc_terraform::declarations(&relative)
                .with_context(|| format!("cannot use {}", directory.display()))?;
            self.blocks.insert(directory.to_owned(), blocks);
        }
        Ok(())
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
    home_of(&tree.join(below))
}

fn home_of(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        return Some(path.to_owned());
    }
    tf2kcc_terraform::discovery::home_of(path).map(Path::to_owned)
}
