//! A directory in which Terraform runs: its state, its code, and how a release must go there.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use semver::Version;
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;

use crate::backend::STACK_FOLDER;
use crate::config::moves::Moves;
use crate::config::neighbours::Neighbours;
use crate::config::sharing::Sharing;
use crate::config::unit::UNIT_FILE;
use crate::config::{CodeHome, Config};
use crate::draft::CodeDraft;
use crate::history::ReleaseSettings;
use crate::instance::Instance;
use crate::snapshot::{Snapshot, StoredOutput};
use crate::tool::{Flavor, Tool};
use crate::value::schema::TypeSource;

#[derive(Clone, PartialEq)]
pub enum Method {
    /// Edit the configuration and add `removed` blocks.
    Removed,
    /// `state rm` first, since this tool's `removed` cannot forget; then edit the configuration.
    OldTool,
    /// `state rm` only, and why the code must stay as it is.
    SharedCode(String),
}

pub struct Root {
    pub tool: Tool,
    pub home: CodeHome,
    pub lineage: Option<String>,
    pub instances: Vec<Instance>,
    pub data_sources: Vec<Instance>,
    pub outputs: HashMap<String, StoredOutput>,
    pub type_source: TypeSource,
    /// Terraform or OpenTofu, for outputs that have to be worked out.
    pub evaluating_tool: Option<Tool>,
    pub neighbours: Option<Rc<Neighbours>>,
    /// Whether to do with the code that can be read.
    pub forgives: bool,
    /// Behind Terragrunt, that of the program which it runs.
    flavor: Flavor,
    version: Option<Version>,
    sharer: Option<String>,
}

impl Root {
    /// With a state file it runs nothing in the directory, and takes the version from the file.
    pub fn open(settings: &ReleaseSettings, state_file: Option<&Path>) -> Result<Self> {
        if let Some(path) = state_file {
            let state = Snapshot::parse(&path.display().to_string(), &files::read_bytes(path)?)?;
            return Self::of(settings, state);
        }
        let tool = Tool::new(&settings.directory, settings.program.as_deref())?;
        let mut root = Self::of(settings, parse(&tool, &tool.pull_state()?)?)?;
        let is_unit = tool.flavor == Flavor::Terragrunt;
        let engine = if is_unit { tool.behind_terragrunt()? } else { tool.clone() };
        let (flavor, version) = engine.version()?;
        (root.flavor, root.version) = (flavor, Some(version));
        match is_unit {
            true => root.home.cache = Some(engine.directory.clone()),
            false => root.home.flavor = flavor,
        }
        root.sharer = sharer(settings, workspaces_in_use(&tool)?);
        root.type_source = TypeSource::Providers(engine.clone());
        root.evaluating_tool = Some(engine);
        Ok(root)
    }

    /// For a state that has been read already.
    pub fn of(settings: &ReleaseSettings, state: Snapshot) -> Result<Self> {
        let tool = Tool::new(&settings.directory, settings.program.as_deref())?;
        Ok(Self {
            home: CodeHome::new(&tool.directory, tool.flavor)?,
            lineage: state.lineage,
            instances: state.instances,
            data_sources: state.data_sources,
            outputs: state.outputs,
            type_source: TypeSource::Catalog,
            evaluating_tool: (tool.flavor != Flavor::Terragrunt).then(|| tool.clone()),
            neighbours: None,
            forgives: false,
            flavor: tool.flavor,
            version: state.terraform_version.and_then(|version| version.parse().ok()),
            sharer: sharer(settings, local_workspaces(&tool)),
            tool,
        })
    }

    /// Terraform refuses every command while the code is invalid. A local state can be read all
    /// the same. Of any other there is no more than the cause.
    pub fn open_anyhow(
        settings: &ReleaseSettings,
        state_file: Option<&Path>,
    ) -> Result<(Self, Option<anyhow::Error>)> {
        let (root, failure) = match Self::open(settings, state_file) {
            Err(error) if state_file.is_none() => match local_state(&settings.directory) {
                Some(path) => (Self::open(settings, Some(&path))?, None),
                None => (Self::of(settings, Snapshot::default())?, Some(error)),
            },
            root => (root?, None),
        };
        Ok((Self { forgives: true, ..root }, failure))
    }

    /// Reads the code as the draft leaves it, and gives each instance the address it has there.
    pub fn load_config(&mut self, draft: &CodeDraft) -> Result<Config> {
        let config = match self.forgives {
            true => Config::load_forgivingly(&self.home, draft)?,
            false => Config::load(&self.home, draft)?,
        };
        if config.root.module.files.is_empty() && !self.is_unit() && !self.forgives {
            return Err(hinted(
                format!("{} holds no Terraform configuration", self.tool.directory.display()),
                "give --config the directory in which you run Terraform",
            ));
        }
        let moves = Moves::of(&config);
        self.instances.iter_mut().for_each(|it| it.address = moves.follow(&it.stored));
        Ok(config)
    }

    pub fn is_unit(&self) -> bool {
        self.home.flavor == Flavor::Terragrunt
    }

    pub fn neighbours(&mut self) -> Rc<Neighbours> {
        self.neighbours
            .get_or_insert_with(|| Neighbours::around(&self.home.directory).into())
            .clone()
    }

    pub fn leaving(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| instance.leaves)
    }

    pub fn mark(&mut self, leaves: impl Fn(&Instance) -> bool) {
        self.instances.iter_mut().for_each(|instance| instance.leaves = leaves(instance));
    }

    pub fn method(&mut self, config: &Config, settings: &ReleaseSettings) -> Result<Method> {
        let neighbours = self.neighbours();
        let sharing = Sharing::of(config, &neighbours, &settings.own_modules)?;
        let objection = sharing
            .objection(&config.root)
            .and_then(|why| self.hindrance_to_copy(config, &sharing, why));
        let first_to_forget = if self.flavor == Flavor::OpenTofu { (1, 10) } else { (1, 7) };
        Ok(match self.sharer.clone().or(objection) {
            Some(why) => Method::SharedCode(why),
            None if self.is_older_than(first_to_forget) => Method::OldTool,
            None => Method::Removed,
        })
    }

    /// Only a unit can be pointed at a copy of its root module.
    fn hindrance_to_copy(&self, config: &Config, sharing: &Sharing, why: String) -> Option<String> {
        let unit_file = config.directory().join(UNIT_FILE);
        let cached = self.home.cache.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut states =
            cached.map(|it| it.file_name()).filter(|it| it.to_string_lossy().contains(".tfstate"));
        if config.root.module.directory == config.directory() || !unit_file.is_file() {
            Some(why)
        } else if config.root.is_unread() {
            Some("the unit's module has not been downloaded".into())
        } else if states.any(|name| !config.directory().join(name).exists()) {
            Some("the unit keeps its state in Terragrunt's cache, where a new source would not find it".into())
        } else {
            sharing.file_objection(&unit_file)
        }
    }

    pub fn has_import_blocks(&self) -> bool {
        !self.is_older_than((1, 5))
    }

    fn is_older_than(&self, release: (u64, u64)) -> bool {
        self.version.as_ref().is_some_and(|version| (version.major, version.minor) < release)
    }
}

fn sharer(settings: &ReleaseSettings, workspaces: Vec<String>) -> Option<String> {
    let is_generated = settings.directory.iter().any(|part| part == STACK_FOLDER);
    match settings.shared_code {
        true => Some("--shared-code says that other states use it".into()),
        false if is_generated => Some("Terragrunt generates the unit from a stack".into()),
        false if workspaces.is_empty() => None,
        false => Some(format!("other workspaces use it: {}", workspaces.join(", "))),
    }
}

/// Before the first apply there is no state.
fn parse(tool: &Tool, pulled: &[u8]) -> Result<Snapshot> {
    match pulled.trim_ascii() {
        [] => Ok(Snapshot::default()),
        _ => Snapshot::parse(&format!("the state of {}", tool.directory.display()), pulled),
    }
}

/// The state file of a directory that has neither a backend nor workspaces.
fn local_state(directory: &Path) -> Option<std::path::PathBuf> {
    let others = [".terraform/terraform.tfstate", "terraform.tfstate.d", UNIT_FILE];
    let is_plain = !others.iter().any(|name| directory.join(name).exists());
    Some(directory.join("terraform.tfstate")).filter(|path| is_plain && path.is_file())
}

/// `default` is always listed, so only a workspace that manages something counts.
fn workspaces_in_use(tool: &Tool) -> Result<Vec<String>> {
    let mut in_use = Vec::new();
    for name in tool.workspaces()?.others {
        if !parse(tool, &tool.pull_state_of(&name)?)?.instances.is_empty() {
            in_use.push(name);
        }
    }
    Ok(in_use)
}

/// All that shows without the backend. It cannot tell which of them the state file is.
fn local_workspaces(tool: &Tool) -> Vec<String> {
    let entries = std::fs::read_dir(tool.directory.join("terraform.tfstate.d"));
    let entries = entries.into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    let selected = files::read_text(&tool.directory.join(".terraform/environment"));
    names.extend(selected.ok().map(|name| name.trim().to_owned()).filter(|name| name != "default"));
    names.sort();
    names.dedup();
    names
}
