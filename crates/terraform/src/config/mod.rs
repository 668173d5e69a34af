//! A root module and the modules that it calls, read with the position of everything in them.

pub mod json;
mod module;
pub mod moves;
mod native;
pub mod references;
pub mod sharing;
pub mod syntax;

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::Value;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::Location;
use tf2kcc_core::state::address::{Address, BlockName, Segment};

pub use self::module::{Module, Repetition};
use self::syntax::{CodeFile, Kind};
use super::draft::CodeDraft;
use crate::tool::{Flavor, Tool};

const MAX_DEPTH: usize = 32;
const MAX_CALLS: usize = 100_000;

pub struct Config {
    pub root: Call,
    pub flavor: Flavor,
}

/// A module at one place in the tree of calls.
pub struct Call {
    /// Without keys.
    pub address: Address,
    /// A remote module that is not installed has no files.
    pub module: Rc<Module>,
    pub is_remote: bool,
    /// The caller's arguments, with their values where those are constant.
    pub inputs: HashMap<String, Option<Value>>,
    pub children: BTreeMap<BlockName, Call>,
}

impl Config {
    pub fn load(directory: &Path, flavor: Flavor, draft: &CodeDraft) -> Result<Self> {
        let installed = Tool::installed_modules(directory)?.into_iter().collect();
        let mut loader = Loader { flavor, draft, installed, modules: HashMap::new(), calls: 0 };
        let module = loader.module(directory)?;
        Ok(Self { root: loader.call(Address::default(), module, false)?, flavor })
    }

    /// The code that a Terragrunt unit runs, as far as it is on this machine.
    pub fn of_unit(unit: &Path) -> Result<Self> {
        let text = tf2kcc_core::files::read_text(&unit.join("terragrunt.hcl")).unwrap_or_default();
        let source = native::unit_source(&text).map(|source| unit.join(source));
        let directory = source.filter(|source| source.is_dir()).unwrap_or(unit.to_owned());
        Self::load(&directory, Flavor::Terragrunt, &CodeDraft::default())
    }

    pub fn directory(&self) -> &Path {
        &self.root.module.directory
    }

    /// The call whose module would declare the last part of the address.
    pub fn parent_of(&self, address: &Address) -> Option<&Call> {
        let (_, modules) = address.0.split_last()?;
        modules.iter().try_fold(&self.root, |call, segment| call.children.get(&segment.name))
    }

    /// Whether the block is declared, or lies in a remote module whose code is not at hand.
    pub fn may_declare(&self, block: &Address) -> bool {
        let mut call = &self.root;
        for Segment { name, .. } in &block.0 {
            if call.module.declaration(name).is_none() {
                return call.is_unread();
            }
            call = call.children.get(name).unwrap_or(call);
        }
        true
    }

    /// `file:line`, for messages.
    pub fn position(&self, file: &CodeFile, offset: usize) -> String {
        format!("{}:{}", relative(&file.path, self.directory()).display(), file.line(offset))
    }
}

impl Call {
    pub fn is_unread(&self) -> bool {
        self.is_remote && self.module.files.is_empty()
    }

    /// This call and all below it.
    pub fn tree(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.values().flat_map(Self::tree)).collect()
    }
}

/// Where each resource is declared, by its address without keys. It follows local modules. A
/// file's path is absolute if `directory` is, and else leads from the working directory.
pub fn declarations(directory: &Path) -> Result<BTreeMap<String, Location>> {
    let config = match Tool::new(directory, None)?.flavor {
        Flavor::Terragrunt => Config::of_unit(directory)?,
        flavor => Config::load(directory, flavor, &CodeDraft::default())?,
    };
    let base = if directory.is_relative() { Path::new(".").canonicalize().ok() } else { None };
    let mut locations = BTreeMap::new();
    for call in config.root.tree().into_iter().filter(|call| !call.is_remote) {
        for (file, item) in call.module.items() {
            let Kind::Named(name) = &item.kind else { continue };
            if !name.is_module() {
                let path =
                    base.as_ref().map_or(file.path.clone(), |base| relative(&file.path, base));
                let file_name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                let location = Location { file: file_name, line: file.line(item.span.start) };
                locations.entry(call.address.join(name, None).to_string()).or_insert(location);
            }
        }
    }
    Ok(locations)
}

/// The way from one canonical path to another.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    let mut ancestors = base.ancestors().enumerate();
    let common = ancestors.find_map(|(up, ancestor)| Some((up, path.strip_prefix(ancestor).ok()?)));
    common.map_or(path.to_owned(), |(up, rest)| {
        std::iter::repeat_n("..", up).collect::<PathBuf>().join(rest)
    })
}

/// The reverse of [`relative`].
pub fn resolve(base: &Path, path: &Path) -> PathBuf {
    let up = path.components().take_while(|part| *part == Component::ParentDir).count();
    base.ancestors().nth(up).unwrap_or(base).join(path.components().skip(up).collect::<PathBuf>())
}

struct Loader<'a> {
    flavor: Flavor,
    draft: &'a CodeDraft,
    installed: HashMap<String, PathBuf>,
    modules: HashMap<PathBuf, Rc<Module>>,
    calls: usize,
}

impl Loader<'_> {
    fn module(&mut self, directory: &Path) -> Result<Rc<Module>> {
        let directory = directory
            .canonicalize()
            .with_context(|| format!("cannot read the module {}", directory.display()))?;
        if let Some(known) = self.modules.get(&directory) {
            return Ok(known.clone());
        }
        let module = Rc::new(Module::load(&directory, self.flavor, self.draft)?);
        self.modules.insert(directory, module.clone());
        Ok(module)
    }

    fn call(&mut self, address: Address, module: Rc<Module>, is_remote: bool) -> Result<Call> {
        self.calls += 1;
        if address.0.len() > MAX_DEPTH || self.calls > MAX_CALLS {
            return Err(hinted(
                format!("modules nest deeper than {MAX_DEPTH}, or have over {MAX_CALLS} calls"),
                format!("look for a module that calls itself at {address}"),
            ));
        }
        let mut children = BTreeMap::new();
        for (_, item) in module.items() {
            if let Kind::Named(name) = &item.kind
                && name.is_module()
                && !children.contains_key(name)
            {
                let child = self.child(&module, &item.kind, address.join(name, None), is_remote)?;
                children.insert(name.clone(), child);
            }
        }
        Ok(Call { address, module, is_remote, inputs: HashMap::new(), children })
    }

    fn child(&mut self, caller: &Module, kind: &Kind, at: Address, remote: bool) -> Result<Call> {
        let source = caller.constant(kind, "source").and_then(Value::as_str).unwrap_or_default();
        let source = source.replace('\\', "/");
        let is_local = source.starts_with("./") || source.starts_with("../");
        let module = if is_local && !remote {
            self.module(&caller.directory.join(source))?
        } else {
            let key: Vec<_> = at.0.iter().map(|segment| segment.name.label.as_str()).collect();
            let directory = self.installed.get(&key.join(".")).cloned();
            directory.and_then(|directory| self.module(&directory).ok()).unwrap_or_default()
        };
        let arguments = caller.find(kind).into_iter().flat_map(|(_, item)| &item.arguments);
        let inputs = arguments.map(|input| (input.name.clone(), input.constant.clone())).collect();
        Ok(Call { inputs, ..self.call(at, module, remote || !is_local)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_follow_local_modules_and_pass_over_overrides() {
        let found = declarations(Path::new("../../fixtures/release/shapes")).unwrap();
        let place = |address: &str| format!("{}:{}", found[address].file, found[address].line);
        assert_eq!(place("terraform_data.single"), "../../fixtures/release/shapes/main.tf:8");
        assert_eq!(
            place("terraform_data.in_json"),
            "../../fixtures/release/shapes/generated.tf.json:4"
        );
        assert_eq!(
            place("module.second.terraform_data.always"),
            "../../fixtures/release/shapes/modules/shared/main.tf:9"
        );
        assert_eq!(found.len(), 17);
    }
}
