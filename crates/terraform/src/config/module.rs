//! The files of one directory, as Terraform or OpenTofu puts them together.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use tf2kcc_core::state::address::BlockName;

use super::syntax::{Argument, CodeFile, Item, Kind};
use crate::draft::CodeDraft;
use crate::tool::Flavor;

#[derive(Default)]
pub struct Module {
    pub directory: PathBuf,
    /// Override files come last.
    pub files: Vec<CodeFile>,
    /// Whether a file has been passed over.
    pub is_damaged: bool,
    positions: HashMap<Kind, Vec<(usize, usize)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Repetition {
    Single,
    Count,
    ForEach,
}

/// How the files of a directory are read.
#[derive(Clone, Copy)]
pub struct FileReader<'a> {
    pub flavor: Flavor,
    pub draft: &'a CodeDraft,
    /// Whether to pass over a file that cannot be read.
    pub forgives: bool,
}

impl FileReader<'_> {
    fn paths(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        let names = self.draft.list(directory)?;
        let is_read = |name: &&String| {
            let (base, json) =
                name.strip_suffix(".json").map_or((&***name, ""), |it| (it, ".json"));
            match (base.rsplit_once('.'), self.flavor) {
                _ if name.starts_with('.') => false,
                (Some((_, "tf")), Flavor::Terraform) => true,
                (Some((stem, "tf")), _) => !names.contains(&format!("{stem}.tofu{json}")),
                (Some((_, "tofu")), flavor) => flavor != Flavor::Terraform,
                _ => false,
            }
        };
        Ok(names.iter().filter(is_read).map(|name| directory.join(name)).collect())
    }
}

impl Module {
    pub fn load(directory: &Path, reader: FileReader) -> Result<Self> {
        Self::of(directory, reader.paths(directory)?, reader)
    }

    pub fn load_forgivingly(directory: &Path, flavor: Flavor, draft: &CodeDraft) -> Result<Self> {
        Self::load(directory, FileReader { flavor, draft, forgives: true })
    }

    /// Terragrunt lays a unit's own files over those of its source.
    pub fn load_for_unit(directory: &Path, unit: &Path, reader: FileReader) -> Result<Self> {
        let mut paths = reader.paths(directory)?;
        if directory != unit {
            let is_hidden = |path: &Path| unit.join(path.file_name().unwrap_or_default()).exists();
            paths.retain(|path| !is_hidden(path) && !super::unit::is_generated(path));
            paths.extend(reader.paths(unit)?);
        }
        Self::of(directory, paths, reader)
    }

    fn of(directory: &Path, paths: Vec<PathBuf>, reader: FileReader) -> Result<Self> {
        let (mut files, mut is_damaged) = (Vec::new(), false);
        for path in paths {
            let text = reader.draft.read(&path);
            match text.and_then(|text| text.map(|text| CodeFile::parse(path, text)).transpose()) {
                Err(_) if reader.forgives => is_damaged = true,
                file => files.extend(file?),
            }
        }
        files.sort_by_key(CodeFile::is_override);
        let mut positions: HashMap<_, Vec<_>> = HashMap::new();
        for (file_index, file) in files.iter().enumerate() {
            for (item_index, item) in file.items.iter().enumerate() {
                positions.entry(item.kind.clone()).or_default().push((file_index, item_index));
            }
        }
        Ok(Self { directory: directory.to_owned(), files, is_damaged, positions })
    }

    pub fn items(&self) -> impl Iterator<Item = (&CodeFile, &Item)> {
        self.files.iter().flat_map(|file| file.items.iter().map(move |item| (file, item)))
    }

    /// A block and then its overrides, or all blocks of a kind that has no name.
    pub fn find(&self, kind: &Kind) -> Vec<(&CodeFile, &Item)> {
        let positions = self.positions.get(kind).into_iter().flatten();
        positions.map(|&(file, item)| (&self.files[file], &self.files[file].items[item])).collect()
    }

    pub fn declaration(&self, name: &BlockName) -> Option<(&CodeFile, &Item)> {
        self.find(&Kind::Named(name.clone())).first().copied()
    }

    /// The argument that is in force after overrides.
    pub fn argument(&self, kind: &Kind, name: &str) -> Option<(&CodeFile, &Argument)> {
        self.find(kind).iter().rev().find_map(|(file, item)| Some((*file, item.argument(name)?)))
    }

    pub fn constant(&self, kind: &Kind, name: &str) -> Option<&Value> {
        self.argument(kind, name)?.1.constant.as_ref()
    }

    pub fn is_sensitive(&self, kind: &Kind) -> bool {
        let is_on = |name| {
            self.argument(kind, name).is_some_and(|(_, it)| it.constant != Some(false.into()))
        };
        is_on("sensitive") || is_on("ephemeral")
    }

    pub fn outputs(&self) -> BTreeSet<&str> {
        let names = self.positions.keys().filter_map(|kind| match kind {
            Kind::Output(name) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// Otherwise, from Terraform 1.15 on, its instances make a map or a list instead of an object
    /// or a tuple.
    pub fn has_untyped_output(&self) -> bool {
        let is_untyped = |name: &str| self.argument(&Kind::Output(name.into()), "type").is_none();
        self.outputs().into_iter().any(is_untyped)
    }

    /// The `for_each` or `count` of a resource or a module call.
    pub fn repeater(&self, name: &BlockName) -> Option<(&CodeFile, &Argument)> {
        let kind = Kind::Named(name.clone());
        self.argument(&kind, "for_each").or_else(|| self.argument(&kind, "count"))
    }

    pub fn repetition(&self, name: &BlockName) -> Repetition {
        match self.repeater(name) {
            Some((_, argument)) if argument.name == "count" => Repetition::Count,
            Some(_) => Repetition::ForEach,
            None => Repetition::Single,
        }
    }
}
