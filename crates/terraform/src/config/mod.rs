//! A root module and the modules that it calls, read with the position of everything in them.

pub mod backend;
pub mod generated;
pub mod ignored;
pub mod json;
mod module;
pub mod moves;
pub mod native;
pub mod neighbours;
pub mod other_states;
mod parsing;
pub mod references;
pub mod sharing;
pub mod syntax;
pub mod unit;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::Value;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::Location;
use tf2kcc_core::state::address::{Address, BlockName, Segment};

use self::module::FileReader;
pub use self::module::{Module, Repetition};
use self::syntax::{CodeFile, Kind};
use self::unit::UnitCode;
use super::draft::CodeDraft;
pub use crate::paths::{relative, resolve};
use crate::tool::{Flavor, InstalledModule, Tool};

pub const MAX_DEPTH: usize = 32;
const MAX_CALLS: usize = 100_000;

/// Starts the name of each directory that holds copies of modules.
pub const COPIES: &str = "tf2kcc_modules";

/// TFDIR: a root module, or a Terragrunt unit.
#[derive(Clone)]
pub struct CodeHome {
    /// Canonical.
    pub directory: PathBuf,
    pub flavor: Flavor,
    /// Where Terragrunt runs Terraform for it.
    pub cache: Option<PathBuf>,
    pub copying: Copying,
}

/// Whether TFDIR is one state's copy of a shared root module.
#[derive(Clone, Copy, PartialEq)]
pub enum Copying {
    No,
    /// It is the original, and stands in for a copy that is yet to be made.
    Assumed,
    Done,
}

pub struct Config {
    pub root: Call,
    pub flavor: Flavor,
    pub copying: Copying,
    home: PathBuf,
}

/// A module at one place in the tree of calls.
#[derive(Default)]
pub struct Call {
    /// Without keys.
    pub address: Address,
    /// A remote module that is not installed has no files.
    pub module: Rc<Module>,
    pub source: String,
    /// Of a module from a registry.
    pub version: Option<String>,
    pub is_remote: bool,
    /// Whether it, or a call above it, has a `count` or a `for_each`.
    pub is_repeated: bool,
    /// The caller's arguments, with their values where those are constant.
    pub inputs: HashMap<String, Option<Value>>,
    pub children: BTreeMap<BlockName, Call>,
}

impl CodeHome {
    pub fn new(directory: &Path, flavor: Flavor) -> Result<Self> {
        let directory = directory_at(directory, &CodeDraft::default())?;
        Ok(Self { directory, flavor, cache: None, copying: Copying::No })
    }
}

impl Config {
    pub fn load(home: &CodeHome, draft: &CodeDraft) -> Result<Self> {
        Self::read(home, FileReader { flavor: home.flavor, draft, forgives: false })
    }

    /// Passes over the files and modules that cannot be read.
    pub fn load_forgivingly(home: &CodeHome, draft: &CodeDraft) -> Result<Self> {
        Self::read(home, FileReader { flavor: home.flavor, draft, forgives: true })
    }

    fn read(home: &CodeHome, reader: FileReader) -> Result<Self> {
        let installed = Tool::installed_modules(home.cache.as_ref().unwrap_or(&home.directory))?;
        let mut loader = Loader { reader, installed, modules: HashMap::new(), calls: 0 };
        let mut root = Call::default();
        if home.flavor == Flavor::Terragrunt {
            let code = UnitCode::locate(&home.directory, home.cache.as_deref(), reader.draft);
            let module =
                code.directory.map(|it| Module::load_for_unit(&it, &home.directory, reader));
            root.module = module.transpose()?.unwrap_or_default().into();
            (root.source, root.is_remote) = (code.source, code.is_cached);
        } else {
            root.module = loader.module(&home.directory)?;
        }
        Ok(Self {
            root: loader.with_children(root)?,
            flavor: home.flavor,
            copying: home.copying,
            home: home.directory.clone(),
        })
    }

    /// TFDIR. The code of a Terragrunt unit can be elsewhere.
    pub fn directory(&self) -> &Path {
        &self.home
    }

    pub fn call(&self, module: &Address) -> Option<&Call> {
        module.0.iter().try_fold(&self.root, |call, segment| call.children.get(&segment.name))
    }

    /// The call whose module would declare the last part of the address.
    pub fn parent_of(&self, address: &Address) -> Option<&Call> {
        self.call(&address.parent()?)
    }

    /// Whether the block is declared, or lies in a module whose code is not at hand.
    pub fn may_declare(&self, block: &Address) -> bool {
        let mut call = &self.root;
        for Segment { name, .. } in &block.0 {
            if call.module.declaration(name).is_none() {
                return call.is_unread() || call.module.is_damaged;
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

    pub fn is_copy(&self) -> bool {
        let mut parts = self.module.directory.components();
        parts.any(|part| part.as_os_str().to_string_lossy().starts_with(COPIES))
    }

    /// Whether each of its instances shows in a state.
    pub fn always_has_a_resource(&self) -> bool {
        self.module.items().any(|(_, item)| match &item.kind {
            Kind::Named(name) if self.module.repetition(name) == Repetition::Single => {
                self.children.get(name).is_none_or(Self::always_has_a_resource)
            }
            _ => false,
        })
    }

    /// This call, and those below it that come with it in one package.
    pub fn with_path_callees(&self) -> Vec<&Self> {
        let callees = self.children.values().filter(|it| is_path(&it.source) && !it.is_unread());
        [self].into_iter().chain(callees.flat_map(Self::with_path_callees)).collect()
    }

    /// This call and all below it.
    pub fn tree(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.values().flat_map(Self::tree)).collect()
    }
}

fn load_as_saved(directory: &Path) -> Result<Config> {
    let home = CodeHome::new(directory, Tool::new(directory, None)?.flavor)?;
    Config::load(&home, &CodeDraft::default())
}

/// Where each resource is declared, by its address without keys. It follows local modules. A
/// file's path is absolute if `directory` is, and else leads from the working directory.
pub fn declarations(directory: &Path) -> Result<BTreeMap<String, Location>> {
    let config = load_as_saved(directory)?;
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

/// Whether a directory's code is readable, and has neither a resource nor a module call.
pub fn declares_nothing(directory: &Path) -> bool {
    load_as_saved(directory).is_ok_and(|config| {
        let mut items = config.root.module.items();
        !config.root.is_unread() && !items.any(|(_, item)| matches!(item.kind, Kind::Named(_)))
    })
}

/// The canonical path of a directory that exists, or that a draft will make.
fn directory_at(path: &Path, draft: &CodeDraft) -> Result<PathBuf> {
    let plain = path_clean::clean(path);
    let found = path.canonicalize().or_else(|error| match draft.has_files_in(&plain) {
        true => Ok(plain),
        false if draft.is_empty() => Err(error),
        false => plain.canonicalize(),
    });
    found.with_context(|| format!("cannot read the module {}", path.display()))
}

fn is_path(source: &str) -> bool {
    source.starts_with("./") || source.starts_with("../")
}

struct Loader<'a> {
    reader: FileReader<'a>,
    installed: HashMap<String, InstalledModule>,
    modules: HashMap<PathBuf, Rc<Module>>,
    calls: usize,
}

impl Loader<'_> {
    fn module(&mut self, directory: &Path) -> Result<Rc<Module>> {
        let directory = directory_at(directory, self.reader.draft)?;
        if let Some(known) = self.modules.get(&directory) {
            return Ok(known.clone());
        }
        let module = Rc::new(Module::load(&directory, self.reader)?);
        self.modules.insert(directory, module.clone());
        Ok(module)
    }

    fn with_children(&mut self, mut call: Call) -> Result<Call> {
        self.calls += 1;
        if call.address.0.len() > MAX_DEPTH || self.calls > MAX_CALLS {
            return Err(hinted(
                format!("modules nest deeper than {MAX_DEPTH}, or have over {MAX_CALLS} calls"),
                format!("look for a module that calls itself at {}", call.address),
            ));
        }
        for (_, item) in call.module.clone().items() {
            if let Kind::Named(name) = &item.kind
                && name.is_module()
                && !call.children.contains_key(name)
            {
                let child = self.child(&call, name)?;
                call.children.insert(name.clone(), child);
            }
        }
        Ok(call)
    }

    fn child(&mut self, caller: &Call, name: &BlockName) -> Result<Call> {
        let (kind, address) = (Kind::Named(name.clone()), caller.address.join(name, None));
        let source = caller.module.constant(&kind, "source").and_then(Value::as_str);
        let source = source.unwrap_or_default().replace('\\', "/");
        let labels: Vec<_> = address.0.iter().map(|segment| segment.name.label.as_str()).collect();
        let installed = self.installed.get(&labels.join(".")).cloned();
        let is_remote = caller.is_remote || !is_path(&source);
        let directory = match is_path(&source) {
            true => Some(caller.module.directory.join(&source)),
            // `init` has not run since the call was pointed back from a copy.
            false => installed.clone().filter(|it| !is_path(&it.source)).map(|it| it.dir),
        };
        let module = match directory.map(|directory| self.module(&directory)) {
            Some(Err(_)) if is_remote || self.reader.forgives => None,
            other => other.transpose()?,
        };
        let arguments = caller.module.find(&kind).into_iter().flat_map(|(_, item)| &item.arguments);
        self.with_children(Call {
            inputs: arguments.map(|input| (input.name.clone(), input.constant.clone())).collect(),
            is_repeated: caller.is_repeated || caller.module.repetition(name) != Repetition::Single,
            is_remote: is_remote || module.is_none(),
            module: module.unwrap_or_default(),
            version: installed.and_then(|installed| installed.version),
            children: BTreeMap::new(),
            address,
            source,
        })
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
