//! Which code belongs to which state. Addresses repeat across states, so a
//! state that cannot be paired gets no locations rather than another's.

pub mod forecast;

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::Location;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::source::{Source, SourceCode};
use tf2kcc_terraform::IgnoredChanges;
use tf2kcc_terraform::directories::is_home;
use wildmatch::WildMatch;

use crate::Project;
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

impl From<&Path> for TerraformDir {
    fn from(directory: &Path) -> Self {
        Self { states: None, directory: directory.to_owned() }
    }
}

impl Project<'_> {
    /// Flags replace the directories of the settings file.
    fn terraform_dirs(&self) -> Result<Vec<TerraformDir>> {
        let flags = &self.options.terraform_dirs;
        let given = if flags.is_empty() { configured(&self.config) } else { flags.clone() };
        match given.iter().find(|given| !given.directory.is_dir()) {
            Some(missing) => Err(hinted(
                format!("{} is not a directory", missing.directory.display()),
                "give --terraform-dir the directory in which you run Terraform",
            )),
            None => Ok(given),
        }
    }

    /// The directory that a flag names without a state, if that is the only such flag.
    pub(crate) fn sole_terraform_dir(&self) -> Option<&Path> {
        let [first, others @ ..] = &self.options.terraform_dirs[..] else { return None };
        let is_plain = |it: &TerraformDir| it.states.is_none() && it.directory == first.directory;
        (is_plain(first) && others.iter().all(is_plain)).then_some(&first.directory)
    }

    /// Tells each state where its code is, and each resource what its block ignores. Code that
    /// nobody has named, and that cannot be read, counts as unknown: the forecast reports it.
    pub(crate) fn find_code(&self, sources: &mut [Source]) -> Result<()> {
        let (given, folder) =
            (self.terraform_dirs()?, self.out.as_deref().unwrap_or(Path::new(".")));
        let is_alone = sources.iter().filter(|source| is_state(source)).count() == 1;
        let (mut declared, mut ignored) = (HashMap::new(), HashMap::new());
        for source in sources.iter_mut().filter(|source| is_state(source)) {
            let named = pair(source, &given, is_alone, folder);
            // A root that only calls remote modules declares nothing, and is still the right one.
            if !given.is_empty() && !named.as_deref().is_some_and(is_home) {
                self.audience.warn(&format!(
                    "the .tf files of {} are not known; name them with --terraform-dir STATE=TFDIR",
                    source.name
                ));
            }
            if let Some(directory) = named.as_ref().filter(|it| !declared.contains_key(*it)) {
                declared.insert(directory.clone(), Arc::new(declarations(directory)?));
            }
            let declarations = named.as_ref().map(|directory| declared[directory].clone());
            let Some(directory) = named.or_else(|| around(source, folder)) else { continue };
            let read =
                ignored.entry(directory.clone()).or_insert_with_key(|it| IgnoredChanges::read(it));
            if let Ok(ignored) = read {
                ignored.mark(source);
            }
            let location = files::relative_to(&directory, folder);
            source.code = Some(SourceCode { directory, location, declarations });
        }
        Ok(())
    }

    /// Of a state in the ledger. Where flags and settings name none, the one that `migrate` has
    /// recorded counts, and must still exist.
    pub(crate) fn directory_of(
        &self,
        name: &str,
        ledger: &Ledger,
        is_alone: bool,
    ) -> Result<Option<PathBuf>> {
        let (root, record) = (self.root()?, ledger.sources.get(name));
        let location = record.and_then(|record| record.location.clone());
        let state = Source { name: name.to_owned(), location, ..Source::default() };
        if let Some(named) = pair(&state, &self.terraform_dirs()?, is_alone, root) {
            return Ok(Some(named));
        }
        match record.and_then(|it| it.release.as_ref()).map(|it| root.join(&it.directory)) {
            Some(recorded) if !recorded.is_dir() => Err(hinted(
                format!(
                    "the code of {name} is no longer in {}, so its release cannot be checked",
                    recorded.display()
                ),
                "name it with --terraform-dir; `handover` also takes --allow-unreleasable",
            )),
            Some(recorded) => Ok(Some(files::relative_to(&recorded, Path::new(".")).into())
                .map(|it: PathBuf| if it == Path::new("") { ".".into() } else { it })),
            None => Ok(around(&state, root)),
        }
    }
}

fn declarations(directory: &Path) -> Result<BTreeMap<String, Location>> {
    let relative = Path::new(".").join(files::relative_to(directory, Path::new(".")));
    tf2kcc_terraform::declarations(&relative)
        .with_context(|| format!("cannot use {}", directory.display()))
}

fn is_state(source: &Source) -> bool {
    !source.resources.iter().all(|resource| resource.live)
}

/// The directory with code that a state was pulled from, or in which Terraform keeps it.
fn around(source: &Source, folder: &Path) -> Option<PathBuf> {
    let location = source.location.as_deref().filter(|it| !it.contains("://"))?;
    let mut existing =
        folder.ancestors().map(|it| Path::new(".").join(it).canonicalize().map(|base| (base, it)));
    let (base, part) = existing.find_map(Result::ok)?;
    let path =
        tf2kcc_terraform::resolve(&base.join(folder.strip_prefix(part).ok()?), Path::new(location));
    home_of(&path).filter(|home| is_home(home) && !tf2kcc_terraform::declares_nothing(home))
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
