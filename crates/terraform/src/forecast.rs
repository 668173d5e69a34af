//! What a release would refuse, for the steps that come before it. Nothing runs in the directory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::secrets::Vault;
use tf2kcc_core::state::address::Address;

use crate::config::neighbours::Neighbours;
use crate::config::{Copying, unit};
use crate::draft::CodeDraft;
use crate::instance::Instance;
use crate::planner::and_callers;
use crate::planner::refusal::Refusal;
use crate::root::{Method, Root};
use crate::secrets::Secrets;
use crate::settings::ReleaseSettings;
use crate::snapshot::Snapshot;
use crate::value::schema::TypeSource;
use crate::wave::WaveDrafter;

/// Serves the states of one run, so that their repository is searched once.
pub struct Forecaster {
    /// Those of the release that will follow. The directory is given with each state.
    settings: ReleaseSettings,
    secrets: Secrets,
    neighbours: Option<Rc<Neighbours>>,
}

impl Forecaster {
    /// The vault is the one that the states were sealed with.
    pub fn new(settings: ReleaseSettings, vault: Arc<Vault>) -> Self {
        let secrets = Secrets::of_vault(vault, Catalog::load(None), &settings.secret_marks);
        Self { settings, secrets, neighbours: None }
    }

    /// `leaving` has the addresses of the instances that are to be handed over. A remote module
    /// that is not installed is no refusal here: `init` comes before any release.
    pub fn forecast(
        &mut self,
        directory: &Path,
        source: Source,
        leaving: &HashSet<String>,
    ) -> Result<Forecast> {
        let settings = ReleaseSettings { directory: directory.to_owned(), ..self.settings.clone() };
        let mut root = Root::of(&settings, Snapshot::of(source)?)?;
        root.neighbours = self.neighbours.take().filter(|it| it.are_around(&root.home.directory));
        root.type_source = TypeSource::Guess;
        root.home.cache = unit::find_cache(&root.home.directory).filter(|_| root.is_unit());
        let config = root.load_config(&CodeDraft::default())?;
        let mut method = root.method(&config, &settings)?;
        let mut root_copy = None;
        if let Method::SharedCode(why) = &method
            && root.can_be_copied(&settings)
        {
            (root_copy, root.home.copying) = (Some(why.clone()), Copying::Assumed);
            method = if root.can_forget() { Method::Removed } else { Method::OldTool };
        }
        self.neighbours = Some(root.neighbours());
        let is_due = |it: &Instance| leaving.contains(&*it.stored.to_string());
        let is_read = |it: &Instance| {
            let mut calls = and_callers(&it.address).filter_map(|module| config.call(&module));
            !calls.any(|call| call.is_unread())
        };
        let unread = root.instances.iter().filter(|it| is_due(it) && !is_read(it)).count();
        let unjudged = Forecast {
            due: root.instances.iter().filter(|it| is_due(it)).count(),
            unread,
            root_copy,
            ..Forecast::default()
        };
        if let Method::SharedCode(why) = &method {
            return Ok(Forecast {
                shared_code: Some(why.clone()).filter(|_| !config.root.is_unread()),
                ..unjudged
            });
        }
        let drafter = WaveDrafter {
            settings: &settings,
            secrets: &self.secrets,
            is_scripted: method == Method::OldTool,
        };
        let attempt = |root: &mut Root| {
            root.mark(|it| is_due(it) && is_read(it));
            drafter.refusals(root)
        };
        // Working out a module's outputs can only avert a refusal, so Terraform is asked only then.
        let tool = root.evaluating_tool.take();
        let mut refusals = attempt(&mut root)?;
        if !refusals.is_empty() {
            root.evaluating_tool = tool;
            refusals = attempt(&mut root)?;
        }
        // Freeing a large state's values takes about as long as all of the above.
        let instances = std::mem::take(&mut root.instances);
        rayon::spawn(|| drop(instances));
        Ok(Forecast { refusals, ..unjudged })
    }
}

#[derive(Default)]
pub struct Forecast {
    pub refusals: Vec<Refusal>,
    /// Why the code cannot be edited at all.
    pub shared_code: Option<String>,
    /// Why the edits go into a copy of the root module.
    root_copy: Option<String>,
    due: usize,
    /// Those in modules that are not installed.
    unread: usize,
}

impl Forecast {
    pub fn is_whole(&self) -> bool {
        self.refusals.is_empty() && self.shared_code.is_none() && self.unread == 0
    }

    /// By the address of each instance that is refused.
    pub fn reasons(&self) -> HashMap<String, String> {
        let all = self
            .refusals
            .iter()
            .flat_map(|it| it.instances.iter().map(move |address| (address, it)));
        all.map(|(address, refusal)| (address.to_string(), refusal.reason.clone())).collect()
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(why) = &self.shared_code {
            return write!(out, "Its release takes `state rm` and changes by hand, because {why}.");
        }
        let mut refused: BTreeMap<Address, usize> = BTreeMap::new();
        for address in self.refusals.iter().flat_map(|refusal| &refusal.instances) {
            *refused.entry(address.without_keys().parent().unwrap_or_default()).or_default() += 1;
        }
        let fine = self.due - self.unread - refused.values().sum::<usize>();
        write!(
            out,
            "Terraform {} release all that is ready.",
            if fine == self.due { "can" } else { "cannot" }
        )?;
        for (call, count) in refused {
            let place = if call.0.is_empty() { "the root module".into() } else { call.to_string() };
            write!(out, " {count} in {place} would be refused.")?;
        }
        if let Some(why) = &self.root_copy {
            write!(out, " The state gets its own copy of the root module, because {why}.")?;
        }
        match self.unread {
            0 => Ok(()),
            count => write!(
                out,
                " The code of {count} is not installed; `tf2kcc release --preview` tells after `init`."
            ),
        }
    }
}
