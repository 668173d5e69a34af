//! The files of one directory, as Terraform or OpenTofu puts them together.

use std::collections::HashMap;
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
    positions: HashMap<Kind, Vec<(usize, usize)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Repetition {
    Single,
    Count,
    ForEach,
}

impl Module {
    pub fn load(directory: &Path, flavor: Flavor, draft: &CodeDraft) -> Result<Self> {
        let names = draft.list(directory)?;
        let mut files = Vec::new();
        for name in names.iter().filter(|name| !name.starts_with('.')) {
            let (base, json) = name.strip_suffix(".json").map_or((&**name, ""), |it| (it, ".json"));
            let is_read = match (base.rsplit_once('.'), flavor) {
                (Some((_, "tf")), Flavor::Terraform) => true,
                (Some((stem, "tf")), _) => !names.contains(&format!("{stem}.tofu{json}")),
                (Some((_, "tofu")), _) => flavor != Flavor::Terraform,
                _ => false,
            };
            let path = directory.join(name);
            if is_read && let Some(text) = draft.read(&path)? {
                files.push(CodeFile::parse(path, text)?);
            }
        }
        files.sort_by_key(CodeFile::is_override);
        let mut positions: HashMap<_, Vec<_>> = HashMap::new();
        for (file_index, file) in files.iter().enumerate() {
            for (item_index, item) in file.items.iter().enumerate() {
                positions.entry(item.kind.clone()).or_default().push((file_index, item_index));
            }
        }
        Ok(Self { directory: directory.to_owned(), files, positions })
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
