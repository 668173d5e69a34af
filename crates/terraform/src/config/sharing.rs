//! Which code may be edited: that which no other state can be running.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::neighbours::Neighbours;
use super::{Call, Config, Copying, generated, relative};

pub struct Sharing<'a> {
    base: &'a Path,
    neighbours: &'a Neighbours,
    /// Directories that the user has vouched for.
    own: Vec<PathBuf>,
    calls: HashMap<&'a Path, usize>,
    copying: Copying,
    /// The files of TFDIR that Terragrunt writes.
    generated: Vec<PathBuf>,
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
        let base = config.directory();
        let generated = generated::files_of(base);
        Ok(Self { base, neighbours, own, calls, copying: config.copying, generated })
    }

    /// Why the module's files must stay as they are.
    pub fn objection(&self, call: &Call) -> Option<String> {
        let directory = &call.module.directory;
        let name = match call.address.0.is_empty() {
            true if directory == self.base => "TFDIR".into(),
            true => "the Terragrunt unit's module".into(),
            false => call.address.to_string(),
        };
        // The directory itself cannot be copied, so there a link counts for its file alone.
        let mut files = call.module.files.iter().filter(|it| it.path.parent() != Some(self.base));
        if call.is_remote {
            Some(format!("{name} comes from a remote source"))
        } else if self.calls.get(&**directory).is_some_and(|calls| *calls > 1) {
            Some(format!("this configuration calls the source of {name} more than once"))
        } else if self.is_in_root_copy(directory) {
            None
        } else if let Some(why) = files.find_map(|file| self.file_objection(&file.path)) {
            Some(why)
        } else if self.own.iter().any(|own| directory.starts_with(own)) {
            None
        } else if let Some(why) = self.other_user(call, &name) {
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

    /// A new copy has no links to code, and nothing else calls into it.
    fn is_in_root_copy(&self, path: &Path) -> bool {
        match self.copying {
            Copying::No => false,
            Copying::Assumed => path.starts_with(self.base),
            Copying::Done => path == self.base,
        }
    }

    /// Names the file, if Terragrunt would write it again.
    pub fn generated_file(&self, file: &Path) -> Option<String> {
        self.generated.iter().any(|it| it == file).then(|| self.shown(file))
    }

    pub fn file_objection(&self, file: &Path) -> Option<String> {
        if self.is_in_root_copy(file) {
            return None;
        } else if file.is_symlink() {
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
        if let Some(file) = self.neighbours.callers(directory).find(|file| !is_ours(file)) {
            return Some(format!("{} uses the code of {name} too", self.shown(file)));
        } else if call.is_copy() {
            // A computed source or a link is older than a copy, and cannot mean it.
            return None;
        }
        if let Some(file) = self.neighbours.possible_callers(directory).find(|it| !is_ours(it)) {
            return Some(format!(
                "a source in {} may be the code of {name} (if it is not, pass --own-module {})",
                self.shown(file),
                directory.display()
            ));
        }
        let (link, _) = self.neighbours.links.iter().find(|(link, target)| {
            let leads_in = directory.starts_with(target) && target.starts_with(self.base);
            leads_in && !link.starts_with(self.base)
        })?;
        Some(format!("{} is a link that leads to {name}", self.shown(link)))
    }

    fn shown(&self, path: &Path) -> String {
        relative(path, self.base).display().to_string()
    }
}
