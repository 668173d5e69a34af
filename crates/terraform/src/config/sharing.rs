//! Which code may be edited: that which no other state can be running.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::neighbours::{Neighbours, SourceTarget};
use super::{Call, Config, relative};
use crate::backend::has_code;

pub struct Sharing<'a> {
    base: &'a Path,
    neighbours: &'a Neighbours,
    /// Directories that the user has vouched for.
    own: Vec<PathBuf>,
    calls: HashMap<&'a Path, usize>,
}

impl<'a> Sharing<'a> {
    pub fn of(config: &'a Config, neighbours: &'a Neighbours, own: &[PathBuf]) -> Result<Self> {
        let canonical = |path: &PathBuf| {
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
        };
        let mut calls = HashMap::new();
        for call in config.root.tree() {
            *calls.entry(&*call.module.directory).or_default() += 1;
        }
        let own = own.iter().map(canonical).collect::<Result<_>>()?;
        Ok(Self { base: config.directory(), neighbours, own, calls })
    }

    /// Why the module's files must stay as they are.
    pub fn objection(&self, call: &Call) -> Option<String> {
        let directory = &call.module.directory;
        let name = match call.address.0.is_empty() {
            true if directory == self.base => "TFDIR".into(),
            true => "the unit's module".into(),
            false => call.address.to_string(),
        };
        // The directory itself cannot be copied, so there a link counts for its file alone.
        let mut files = call.module.files.iter().filter(|it| it.path.parent() != Some(self.base));
        if call.is_remote {
            Some(format!("{name} comes from a remote source"))
        } else if self.calls.get(&**directory).is_some_and(|calls| *calls > 1) {
            Some(format!("this configuration calls the source of {name} more than once"))
        } else if let Some(why) = files.find_map(|file| self.file_objection(&file.path)) {
            Some(why)
        } else if self.own.iter().any(|own| directory.starts_with(own)) {
            None
        } else if let Some(why) = self.other_user(call, &name) {
            Some(why)
        } else if let Some(why) = self.other_backend().filter(|_| directory == self.base) {
            Some(why)
        } else if !directory.starts_with(self.base) {
            Some(format!(
                "{name} is outside TFDIR, so other configurations may call it (if none does, pass --own-module {})",
                directory.display()
            ))
        } else {
            None
        }
    }

    pub fn file_objection(&self, file: &Path) -> Option<String> {
        if file.is_symlink() {
            let file = self.shown(file);
            return Some(format!("{file} is a link, which other configurations may share"));
        }
        let (link, _) = self.neighbours.links.iter().find(|(_, target)| target == file)?;
        Some(format!("{} is a link to {}", self.shown(link), self.shown(file)))
    }

    fn other_user(&self, call: &Call, name: &str) -> Option<String> {
        let directory = &call.module.directory;
        let is_ours = |file: &Path| {
            file.parent().is_some_and(|it| it == self.base || self.calls.contains_key(it))
        };
        let mut sources = self.neighbours.sources.iter();
        let caller = sources.find(|(file, target)| {
            // A computed source is older than a copy, and cannot mean it.
            let may_mean = matches!(target, SourceTarget::Directory(_)) || !call.is_copy();
            may_mean && target.matches(directory) && !is_ours(file)
        });
        match caller {
            Some((file, SourceTarget::Directory(_))) => {
                Some(format!("{} uses the code of {name} too", self.shown(file)))
            }
            Some((file, SourceTarget::Pattern(_))) => Some(format!(
                "a source in {} may be the code of {name} (if it is not, pass --own-module {})",
                self.shown(file),
                directory.display()
            )),
            None => {
                let (link, _) = self.neighbours.links.iter().find(|(link, target)| {
                    let leads_in = directory.starts_with(target) && target.starts_with(self.base);
                    leads_in && !link.starts_with(self.base) && !call.is_copy()
                })?;
                Some(format!("{} is a link that leads to {name}", self.shown(link)))
            }
        }
    }

    /// Settings for two backends, in TFDIR or in folders of it that have no code of their own.
    fn other_backend(&self) -> Option<String> {
        let is_ours = |file: &&PathBuf| {
            let mut folders = file.ancestors().skip(1).take_while(|it| *it != self.base);
            file.starts_with(self.base) && !folders.any(has_code)
        };
        let mut files = self.neighbours.backend_files.iter().filter(is_ours);
        let (first, second) = (self.shown(files.next()?), self.shown(files.next()?));
        Some(format!(
            "{first} and {second} suggest that several states run TFDIR (if only one does, pass --own-module {})",
            self.base.display()
        ))
    }

    fn shown(&self, path: &Path) -> String {
        relative(path, self.base).display().to_string()
    }
}
