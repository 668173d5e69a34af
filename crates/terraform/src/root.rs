//! A directory in which Terraform runs: its state, its code, and how a release must go there.

use std::path::Path;

use anyhow::Result;
use semver::Version;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::Source;

use super::config::Config;
use super::config::moves::Moves;
use super::config::sharing::Sharing;
use super::draft::CodeDraft;
use super::history::ReleaseSettings;
use super::instance::Instance;
use crate::tool::{Flavor, Tool};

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
    pub lineage: Option<String>,
    pub instances: Vec<Instance>,
    flavor: Flavor,
    version: Option<Version>,
    sharer: Option<String>,
}

impl Root {
    /// With a state file it runs no program, and takes the version from the file.
    pub fn open(settings: &ReleaseSettings, state_file: Option<&Path>) -> Result<Self> {
        let tool = Tool::new(&settings.directory, settings.program.as_deref())?;
        let state = match state_file {
            Some(path) => {
                let bytes = tf2kcc_core::files::read_bytes(path)?;
                tf2kcc_core::state::parse(&path.display().to_string(), &bytes)?
            }
            None => parse(&tool, &tool.pull_state()?)?,
        };
        let (flavor, version) = match (tool.flavor, state_file) {
            (Flavor::Terragrunt, _) => (tool.flavor, None),
            (flavor, Some(_)) => (flavor, state.terraform_version.and_then(|it| it.parse().ok())),
            (_, None) => tool.version().map(|(flavor, version)| (flavor, Some(version)))?,
        };
        let sharer = if settings.shared_code {
            Some("--shared-code says that other states use it".to_owned())
        } else if flavor == Flavor::Terragrunt {
            Some("other Terragrunt units may use it".to_owned())
        } else {
            let others = if state_file.is_some() {
                local_workspaces(&tool)
            } else {
                workspaces_in_use(&tool)?
            };
            (!others.is_empty()).then(|| format!("other workspaces use it: {}", others.join(", ")))
        };
        let instances = state.resources.into_iter().map(Instance::new).collect::<Result<_>>()?;
        Ok(Self { tool, lineage: state.lineage, instances, flavor, version, sharer })
    }

    /// Reads the code as the draft leaves it, and gives each instance the address it has there.
    pub fn load_config(&mut self, draft: &CodeDraft) -> Result<Config> {
        let directory = &self.tool.directory;
        let config = match self.flavor {
            Flavor::Terragrunt => Config::of_unit(directory)?,
            flavor => Config::load(directory, flavor, draft)?,
        };
        if config.root.module.files.is_empty() && self.flavor != Flavor::Terragrunt {
            return Err(hinted(
                format!("{} holds no Terraform configuration", directory.display()),
                "give --config the directory in which you run Terraform",
            ));
        }
        let moves = Moves::of(&config);
        self.instances.iter_mut().for_each(|it| it.address = moves.follow(&it.stored));
        Ok(config)
    }

    pub fn method(&self, config: &Config, sharing: &Sharing) -> Method {
        let first_to_forget = if self.flavor == Flavor::OpenTofu { (1, 10) } else { (1, 7) };
        match self.sharer.clone().or_else(|| sharing.objection(&config.root)) {
            Some(why) => Method::SharedCode(why),
            None if self.is_older_than(first_to_forget) => Method::OldTool,
            None => Method::Removed,
        }
    }

    pub fn has_import_blocks(&self) -> bool {
        !self.is_older_than((1, 5))
    }

    fn is_older_than(&self, release: (u64, u64)) -> bool {
        self.version.as_ref().is_some_and(|version| (version.major, version.minor) < release)
    }
}

fn parse(tool: &Tool, pulled: &[u8]) -> Result<Source> {
    tf2kcc_core::state::parse(&format!("the state of {}", tool.directory.display()), pulled)
}

/// `default` is always listed, so only a workspace that manages something counts.
fn workspaces_in_use(tool: &Tool) -> Result<Vec<String>> {
    let mut in_use = Vec::new();
    for name in tool.workspaces()?.others {
        let pulled = tool.pull_state_of(&name)?;
        if !pulled.trim_ascii().is_empty() && !parse(tool, &pulled)?.resources.is_empty() {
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
    let selected = tf2kcc_core::files::read_text(&tool.directory.join(".terraform/environment"));
    names.extend(selected.ok().map(|name| name.trim().to_owned()).filter(|name| name != "default"));
    names.sort();
    names.dedup();
    names
}
