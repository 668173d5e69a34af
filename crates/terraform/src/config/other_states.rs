//! Whether other states may run a root module. Unless its code shows where the one state is, and
//! nothing around it says otherwise, they may.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tf2kcc_core::files;

use crate::config::backend::{self, Backend};
use crate::config::neighbours::{LooseState, Neighbours};
use crate::config::sharing::Sharing;
use crate::config::syntax::{CodeFile, Kind};
use crate::config::{Config, generated, native, relative};
use crate::directories::has_code;
use crate::tool::Flavor;

pub struct OtherStates<'a> {
    pub config: &'a Config,
    pub neighbours: &'a Neighbours,
    pub lineage: Option<&'a str>,
    /// The file that the user has given in place of `state pull`.
    pub state_file: Option<&'a Path>,
}

impl OtherStates<'_> {
    /// The first sign of one, to follow the word "because". It quotes no setting of a backend.
    pub fn sign(&self) -> Option<String> {
        let own_sign = match self.config.flavor {
            Flavor::Terragrunt => self.computed_backend(),
            _ => (self.backend().or_else(environment))
                .or_else(|| self.backend_template())
                .or_else(|| self.variable_files())
                .or_else(|| self.linked_resources()),
        };
        own_sign.or_else(|| self.workspace())
    }

    fn backend(&self) -> Option<String> {
        let Some(backend) = Backend::declared(&self.config.root.module) else {
            return self
                .backend_files(None)
                .or_else(|| self.state_files())
                .or_else(|| self.inputs());
        };
        let kind = &backend.kind;
        let Some(keys) = backend.location_keys() else {
            return Some(format!(
                "it is not known which settings of the {kind} backend pick a state"
            ));
        };
        if let Some(key) = keys.iter().find(|key| !backend.settings.contains_key(**key)) {
            return Some(format!("the code does not fix `{key}` of its {kind} backend"));
        }
        let inside = std::fs::read_dir(self.config.directory()).into_iter().flatten().flatten();
        let data = inside.map(|entry| entry.path()).filter(|path| is_data_directory(path));
        let mut initialised = data.filter_map(|it| Backend::initialised(&it));
        match initialised.find_map(|it| backend.changed_by(&it.settings)) {
            Some(key) => Some(format!("`init` was given another `{key}` than the code has")),
            None if kind == "local" => {
                self.backend_files(Some(&backend)).or_else(|| self.state_files())
            }
            None => self.backend_files(Some(&backend)),
        }
    }

    /// A script can write the `backend` block for each state before it runs Terraform.
    fn backend_template(&self) -> Option<String> {
        let entries = std::fs::read_dir(self.config.directory()).into_iter().flatten().flatten();
        let template = entries.map(|it| it.file_name().display().to_string()).filter(|name| {
            let ending = name.rsplit('.').next().unwrap_or_default();
            name.contains("backend")
                && ["tpl", "tmpl", "tftpl", "template", "j2", "in"].contains(&ending)
        });
        Some(format!("{} is a template for the backend", template.min()?))
    }

    /// Where the state and the inputs both come from elsewhere, as in a workspace of HCP Terraform
    /// that follows a repository, there may be any number of them.
    fn inputs(&self) -> Option<String> {
        let (base, module) = (self.config.directory(), &self.config.root.module);
        if self.state_file.is_none() || base.join("terraform.tfstate").exists() {
            return None;
        }
        let own = self.own_files(&self.neighbours.settings_files);
        let loaded = own.filter(|file| is_loaded_by_itself(&self.shown(file)));
        let texts = loaded.flat_map(files::read_text);
        let set: HashSet<_> = texts.flat_map(|text| native::variable_names(&text)).collect();
        module.items().find_map(|(_, item)| match &item.kind {
            Kind::Variable(name)
                if !set.contains(name) && module.argument(&item.kind, "default").is_none() =>
            {
                Some(format!("the code gives neither a backend nor a value for `var.{name}`"))
            }
            _ => None,
        })
    }

    /// Two roots that a link gives the same resources are one root with two states.
    fn linked_resources(&self) -> Option<String> {
        let sharing = Sharing::of(self.config, self.neighbours, &[]).ok()?;
        let declares =
            |file: &&CodeFile| file.items.iter().any(|it| matches!(it.kind, Kind::Named(_)));
        let mut files = self.config.root.module.files.iter().filter(declares);
        files.find_map(|file| sharing.file_objection(&file.path))
    }

    /// One that moves the declared backend, or any two that are named for the purpose.
    fn backend_files(&self, declared: Option<&Backend>) -> Option<String> {
        let files = || self.own_files(&self.neighbours.settings_files);
        let moved =
            files().filter(|it| !is_variable_file(it) || names_backend(it)).find_map(|file| {
                let key = declared?.changed_by(&backend::settings_in_file(file))?;
                Some(format!("{} gives the backend another `{key}`", self.shown(file)))
            });
        moved.or_else(|| {
            let mut named = files().filter(|it| it.extension().is_some_and(|it| it == "tfbackend"));
            Some(self.suggest_several(named.next()?, named.next()?))
        })
    }

    /// Two that Terraform does not load by itself, and that set the same variable.
    fn variable_files(&self) -> Option<String> {
        let mut earlier: Vec<(&Path, HashSet<String>)> = Vec::new();
        for file in self.own_files(&self.neighbours.settings_files) {
            if !is_variable_file(file) || is_loaded_by_itself(&self.shown(file)) {
                continue;
            }
            let names = native::variable_names(&files::read_text(file).unwrap_or_default());
            let names = HashSet::from_iter(names);
            if let Some((first, _)) = earlier.iter().find(|(_, it)| !it.is_disjoint(&names)) {
                return Some(self.suggest_several(first, file));
            }
            earlier.push((file, names));
        }
        None
    }

    /// With a local backend, `-state` can name any file.
    fn state_files(&self) -> Option<String> {
        let module = &self.config.root.module;
        let is_other = |state: &&LooseState| {
            state.lineage.as_deref().zip(self.lineage).is_some_and(|(its, ours)| its != ours)
                && !state.blocks.is_empty()
                && state.blocks.iter().all(|block| module.declaration(block).is_some())
        };
        let beside = self.state_file.map(|file| {
            let folder =
                std::path::absolute(file).ok().and_then(|it| Some(it.parent()?.to_owned()));
            let entries = folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
            let usual = self.config.directory().join("terraform.tfstate");
            let paths = entries.map(|it| it.path()).filter(|it| it.extension() == file.extension());
            Vec::from_iter(paths.chain([usual]).filter_map(|path| LooseState::read(&path)))
        });
        let other =
            self.neighbours.loose_states().iter().chain(beside.iter().flatten()).find(is_other);
        match other {
            Some(other) => Some(format!("{} is another state of it", self.shown(&other.path))),
            // Terraform leaves that backup beside a file that it writes.
            None => self.state_file.and_then(|file| {
                let is_written = file.with_added_extension("backup").exists();
                let is_usual = crate::discovery::home_of(file).is_some();
                (is_written && !is_usual && Backend::declared(module).is_none())
                    .then(|| "`-state` picks the state, not the code".into())
            }),
        }
    }

    fn workspace(&self) -> Option<String> {
        let calls = self.config.root.tree().into_iter().filter(|call| !call.is_remote);
        let mut seen = HashSet::new();
        let modules = calls.map(|call| &call.module).filter(|it| seen.insert(&it.directory));
        let reads_it = modules.flat_map(|it| &it.files).find_map(|file| {
            let arguments = file.items.iter().flat_map(|item| &item.arguments);
            let mut references = arguments.flat_map(|argument| &argument.references);
            let found =
                references.find(|it| file.slice(&it.span).starts_with("terraform.workspace"));
            Some(self.config.position(file, found?.span.start))
        });
        let selected = backend::selected_workspace(self.config.directory());
        let declared = Backend::declared(&self.config.root.module);
        // A backend that names its one workspace has no other.
        if declared.is_some_and(|it| it.settings.contains_key("workspaces.name")) {
            None
        } else if selected != "default" {
            Some(format!("the workspace {selected} picks the state, not the code"))
        } else {
            reads_it.map(|position| format!("{position} reads `terraform.workspace`"))
        }
    }

    fn computed_backend(&self) -> Option<String> {
        let computes_it = |file: &PathBuf| {
            let text = files::read_text(file).unwrap_or_default();
            text.contains("get_env(") && (text.contains("remote_state") || text.contains("backend"))
        };
        let file =
            generated::settings_files(self.config.directory()).into_iter().find(computes_it)?;
        Some(format!(
            "{} may take the backend from the environment (if the Terragrunt unit has one state, pass --own-root)",
            self.shown(&file)
        ))
    }

    /// Those in TFDIR, or in folders of it that have no code of their own.
    fn own_files<'a>(&'a self, files: &'a [PathBuf]) -> impl Iterator<Item = &'a Path> {
        let base = self.config.directory();
        files.iter().map(PathBuf::as_path).filter(move |file| {
            let mut folders = file.ancestors().skip(1).take_while(|it| *it != base);
            file.starts_with(base) && !folders.any(has_code)
        })
    }

    fn suggest_several(&self, first: &Path, second: &Path) -> String {
        let (first, second) = (self.shown(first), self.shown(second));
        format!("{first} and {second} suggest that several states run TFDIR")
    }

    fn shown(&self, path: &Path) -> String {
        relative(path, self.config.directory()).display().to_string()
    }
}

fn environment() -> Option<String> {
    if backend::chosen_data_directory().is_some() {
        return Some("TF_DATA_DIR is set".into());
    }
    std::env::vars_os().find_map(|(name, value)| {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let flag = ["-state", "-backend-config"].into_iter().find(|flag| {
            name.starts_with("TF_CLI_ARGS")
                && value.split_whitespace().any(|it| it.starts_with(flag))
        })?;
        Some(format!("{name} has `{flag}`"))
    })
}

/// Unlike a state, the record of a backend is small.
fn is_data_directory(path: &Path) -> bool {
    path.join("terraform.tfstate").metadata().is_ok_and(|it| it.len() < 100_000)
}

fn is_variable_file(file: &Path) -> bool {
    file.to_string_lossy().trim_end_matches(".json").ends_with(".tfvars")
}

fn is_loaded_by_itself(path_from_root: &str) -> bool {
    let name = path_from_root.trim_end_matches(".json");
    name == "terraform.tfvars" || (name.ends_with(".auto.tfvars") && !name.contains(['/', '\\']))
}

fn names_backend(file: &Path) -> bool {
    file.iter().rev().take(2).any(|part| part.to_string_lossy().contains("backend"))
}
