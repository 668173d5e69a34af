//! A directory in which Terraform runs: its state, its code, and how a release must go there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use semver::Version;
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;

use crate::backend::root_copy::{self, Marker};
use crate::config::moves::Moves;
use crate::config::neighbours::Neighbours;
use crate::config::other_states::OtherStates;
use crate::config::sharing::Sharing;
use crate::config::unit::UNIT_FILE;
use crate::config::{CodeHome, Config, Copying, generated};
use crate::draft::CodeDraft;
use crate::instance::Instance;
use crate::settings::ReleaseSettings;
use crate::snapshot::{Snapshot, StoredOutput};
use crate::tool::{Flavor, Tool};
use crate::value::schema::TypeSource;

#[derive(Clone, PartialEq)]
pub enum Method {
    /// Edit the configuration and add `removed` blocks.
    Removed,
    /// `state rm` first, since this tool's `removed` cannot forget; then edit the configuration.
    OldTool,
    /// Why the code must stay as it is. Unless a copy takes its place, only `state rm` is left.
    SharedCode(String),
}

pub struct Root {
    pub tool: Tool,
    pub home: CodeHome,
    pub lineage: Option<String>,
    pub serial: Option<u64>,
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
    /// The other workspaces that run this directory.
    workspaces: Vec<String>,
    state_file: Option<PathBuf>,
}

impl Root {
    /// With a state file it runs nothing in the directory, and takes the version from the file.
    /// If the state has its own copy of the directory, that is opened instead.
    pub fn open(settings: &ReleaseSettings, state_file: Option<&Path>) -> Result<Self> {
        if let Some(path) = state_file {
            let state = Snapshot::parse(&path.display().to_string(), &files::read_bytes(path)?)?;
            return Ok(Self { state_file: Some(path.to_owned()), ..Self::of(settings, state)? });
        }
        let tool = Tool::new(&settings.directory, settings.program.as_deref())?;
        let mut root = Self::of(settings, parse(&tool, &tool.pull_state()?)?)?;
        if root.tool.directory != tool.directory {
            let directory = root.tool.directory;
            let copy = Self::open(&ReleaseSettings { directory, ..settings.clone() }, None)?;
            if copy.lineage != root.lineage {
                return Err(another_state(&copy.tool.directory));
            }
            return Ok(copy);
        }
        let is_unit = tool.flavor == Flavor::Terragrunt;
        let engine = if is_unit { tool.behind_terragrunt()? } else { tool.clone() };
        let (flavor, version) = engine.version()?;
        (root.flavor, root.version) = (flavor, Some(version));
        match is_unit {
            true => root.home.cache = Some(engine.directory.clone()),
            false => root.home.flavor = flavor,
        }
        if root.home.copying == Copying::No {
            root.workspaces = workspaces_in_use(&tool)?;
        }
        root.type_source = TypeSource::Providers(engine.clone());
        root.evaluating_tool = Some(engine);
        Ok(root)
    }

    /// For a state that has been read already.
    pub fn of(settings: &ReleaseSettings, state: Snapshot) -> Result<Self> {
        let lineage = state.lineage.as_deref();
        let copy = root_copy::find(&settings.directory, lineage, &state.instances);
        let directory = copy.as_ref().unwrap_or(&settings.directory);
        let tool = Tool::new(directory, settings.program.as_deref())?;
        let copying = match Marker::read(directory) {
            Some(marker) if marker.allows(lineage) => Copying::Done,
            Some(_) => return Err(another_state(directory)),
            None if settings.assumes_root_copy => Copying::Assumed,
            None => Copying::No,
        };
        Ok(Self {
            home: CodeHome { copying, ..CodeHome::new(&tool.directory, tool.flavor)? },
            lineage: state.lineage,
            serial: state.serial,
            instances: state.instances,
            data_sources: state.data_sources,
            outputs: state.outputs,
            type_source: TypeSource::Catalog,
            evaluating_tool: (tool.flavor != Flavor::Terragrunt).then(|| tool.clone()),
            neighbours: None,
            forgives: false,
            flavor: tool.flavor,
            version: state.terraform_version.and_then(|version| version.parse().ok()),
            workspaces: local_workspaces(&tool),
            state_file: None,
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
                "give --terraform-dir the directory in which you run Terraform",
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
        Ok(match self.other_user(config, &neighbours, settings).or(objection) {
            Some(why) => Method::SharedCode(why),
            None if !self.can_forget() => Method::OldTool,
            None => Method::Removed,
        })
    }

    /// Why the directory is not this state's to edit. The user's word settles what is in doubt.
    fn other_user(
        &self,
        config: &Config,
        neighbours: &Neighbours,
        settings: &ReleaseSettings,
    ) -> Option<String> {
        let directory = &self.home.directory;
        let mut stated = settings.own_roots.iter().chain(&settings.own_modules);
        if self.home.copying != Copying::No {
            None
        } else if settings.shared_code {
            Some("--shared-code says that other states use it".into())
        } else if let Some(why) = generated::directory_objection(directory) {
            Some(why.into())
        } else if !self.workspaces.is_empty() {
            Some(format!("other workspaces use it: {}", self.workspaces.join(", ")))
        } else if stated.any(|own| own.canonicalize().is_ok_and(|own| own == *directory)) {
            None
        } else {
            let (lineage, state_file) = (self.lineage.as_deref(), self.state_file.as_deref());
            OtherStates { config, neighbours, lineage, state_file }.sign()
        }
    }

    /// Terragrunt derives a unit's state from its path, so a copy of one would have another.
    pub fn can_be_copied(&self, settings: &ReleaseSettings) -> bool {
        !settings.no_copy
            && !self.is_unit()
            && !self.home.directory.join(UNIT_FILE).exists()
            && generated::directory_objection(&self.home.directory).is_none()
    }

    /// Whether the tool has a `removed` block that destroys nothing.
    pub fn can_forget(&self) -> bool {
        !self.is_older_than(if self.flavor == Flavor::OpenTofu { (1, 10) } else { (1, 7) })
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
            Some("the Terragrunt unit's module has not been downloaded".into())
        } else if states.any(|name| !config.directory().join(name).exists()) {
            Some("the Terragrunt unit keeps its state in Terragrunt's cache, where a new source would not find it".into())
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

fn another_state(copy: &Path) -> anyhow::Error {
    hinted(
        format!(
            "{} is one state's copy of a root module, and has another state now",
            copy.display()
        ),
        "initialise it with the backend settings, and select the workspace, that it was made for",
    )
}

/// Before the first apply there is no state.
fn parse(tool: &Tool, pulled: &[u8]) -> Result<Snapshot> {
    match pulled.trim_ascii() {
        [] => Ok(Snapshot::default()),
        _ => Snapshot::parse(&format!("the state of {}", tool.directory.display()), pulled),
    }
}

/// The state file of a directory that has neither a backend nor workspaces.
fn local_state(directory: &Path) -> Option<PathBuf> {
    let others = [".terraform/terraform.tfstate", "terraform.tfstate.d", UNIT_FILE];
    let is_plain = !others.iter().any(|name| directory.join(name).exists());
    Some(directory.join("terraform.tfstate")).filter(|path| is_plain && path.is_file())
}

/// `default` is always listed, so only a workspace that manages something counts, and none that
/// has a copy of its own.
fn workspaces_in_use(tool: &Tool) -> Result<Vec<String>> {
    let mut in_use = Vec::new();
    for name in tool.workspaces()?.others {
        let state = parse(tool, &tool.pull_state_of(&name)?)?.instances;
        if !state.is_empty() && !state.iter().any(|it| root_copy::is_guard(&it.stored)) {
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
    names.sort();
    names
}
