//! One release: from the ledger and a directory to the files that make its state forget.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;

use crate::claims::{self, Claim};
use crate::copy::ModuleCopy;
use crate::copy_causes;
use crate::earlier::{Standing, observe, reopen};
use crate::history::{BACKUP, History, PLAN, STATE_RM};
use crate::instance::{Instance, InstanceSet};
use crate::matching::{self, Matching};
use crate::planner::EditSummary;
use crate::planner::refusal::Refusal;
use crate::preview::{self, CallPreview};
use crate::root::{Method, Root};
use crate::secrets::Secrets;
use crate::settings::ReleaseSettings;
use crate::snapshot::Snapshot;
use crate::tool::{Flavor, Tool};
use crate::wave::Releases;
use crate::wave::{DraftedWave, ReleasedWave, WaveDrafter, instances_of};
use crate::{helpers, script, shared_code};

pub struct ReleaseRequest<'a> {
    pub settings: ReleaseSettings,
    pub state_file: Option<&'a Path>,
    pub source: Option<&'a str>,
    /// What is to leave the state although it has not been handed over.
    pub named: &'a [Address],
    /// Whether to take all of `manifests/` as adopted.
    pub is_preview: bool,
}

/// A release that is worked out. Nothing has been written.
pub struct Release {
    pub source: String,
    pub tool: Tool,
    pub method: Method,
    /// What is still in the state, and will leave it.
    pub leaving: Vec<Address>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
    pub summary: EditSummary,
    pub copies: Vec<ModuleCopy>,
    pub calls: Vec<CallPreview>,
    /// With secrets hidden. For an old tool it is made only after the script has run.
    pub diff: String,
    /// The `state rm` script, if the state needs one.
    pub script: Option<PathBuf>,
    /// What the user must change in shared code or its inputs, after the script.
    pub changes_by_hand: Vec<String>,
    pub plan_file: PathBuf,
    lineage: Option<String>,
    secrets: Secrets,
    history: History,
    ledger: Ledger,
}

impl ReleaseRequest<'_> {
    fn is_due(&self, claim: &Claim) -> bool {
        claim.is_adopted() || (self.is_preview && claim.is_safe)
    }

    /// The name that the ledger has for the directory's state, which need not be readable.
    pub fn choose_source(&self, folder: &Path, ledger: &Ledger) -> Result<String> {
        let (root, failure) = Root::open_anyhow(&self.settings, self.state_file)?;
        let Some(failure) = failure else { return self.source_of(&root, ledger) };
        let history = History::load(folder, ledger)?;
        let is_it = |name: &&String| {
            let directory = history.settings(name).and_then(|it| it.directory.canonicalize().ok());
            self.source.map_or(directory.as_ref() == Some(&root.home.directory), |it| it == *name)
        };
        ledger.sources.keys().find(is_it).cloned().ok_or(failure)
    }

    fn source_of(&self, root: &Root, ledger: &Ledger) -> Result<String> {
        if root.lineage.is_none() && root.instances.is_empty() {
            return Err(hinted(
                format!("{} has no state", root.tool.directory.display()),
                "run `terraform init` there, and select the workspace that has been applied",
            ));
        }
        claims::choose_source(ledger, self.source, root.lineage.as_deref(), &root.instances)
    }
}

impl Release {
    pub fn prepare(folder: &Path, request: &ReleaseRequest) -> Result<Self> {
        Self::prepare_if_due(folder, request)?
    }

    /// The inner error says why the ledger has nothing to release from this directory.
    pub fn prepare_if_due(folder: &Path, request: &ReleaseRequest) -> Result<Result<Self>> {
        let mut ledger = Ledger::load(folder)?;
        let mut history = History::load(folder, &ledger)?;
        let root = Root::open(&request.settings, request.state_file)?;
        let source = match request.source_of(&root, &ledger) {
            Ok(source) => source,
            Err(error) => return Ok(Err(error)),
        };
        let releases = history.take(&source, &root, &ledger)?;
        observe(&mut ledger, &source, &root, &releases)?;
        let is_due =
            claims::of(&ledger, &source, &root.instances).values().any(|it| request.is_due(it));
        // An edit that the ledger no longer stands behind has to be taken back.
        let present = InstanceSet::of(&root.instances);
        if is_due || instances_of(&releases.waves).any(|it| present.has(it)) {
            return Self::work_out(request, source, root, ledger, history, releases).map(Ok);
        }
        Ok(Err(match request.is_preview {
            true => hinted(
                "manifests/ holds nothing of this state",
                "`tf2kcc verify` shows what holds it back",
            ),
            false => hinted(
                "tf2kcc.lock shows nothing of this state as adopted",
                "run `tf2kcc handover` first; if someone else has, pull their tf2kcc.lock. --preview needs no handover",
            ),
        }))
    }

    fn work_out(
        request: &ReleaseRequest,
        source: String,
        mut root: Root,
        ledger: Ledger,
        mut history: History,
        mut releases: Releases,
    ) -> Result<Self> {
        let in_state = root.instances.len();
        let claims = claims::of(&ledger, &source, &root.instances);
        let forgotten =
            ledger.releases.get(&source).map(|it| it.forgotten.clone()).unwrap_or_default();
        let standing = Standing { claims: &claims, forgotten: &forgotten };
        let mut reopened = reopen(&mut releases, &mut root, &mut history, &standing)?;
        let config = root.load_config(&history.draft)?;
        let mut matching =
            Matching::of(&claims, |it| request.is_due(it), &config, &mut root.instances)?;
        let earlier = InstanceSet::of(instances_of(&releases.waves).chain(&reopened.instances));
        for (position, instance) in root.instances.iter_mut().enumerate() {
            instance.leaves |= position >= in_state || standing.has_let_go(instance);
            instance.was_released &= !earlier.has(instance);
        }
        let secrets = Secrets::of(
            root.instances.iter().chain(&root.data_sources),
            &request.settings.secret_marks,
        )?;
        let mut warnings =
            matching::mark_named(request.named, &forgotten, &mut root.instances, &secrets)?;
        let is_taken_back = InstanceSet::of(&reopened.instances);
        let staying = root.instances.iter().filter(|it| !it.leaves && is_taken_back.has(it));
        warnings.extend(staying.map(|it| {
            format!("{} is not adopted any more, so its release is taken back", it.stored)
        }));
        let method = root.method(&config, &request.settings)?;
        let mut draft = history.draft.clone();
        let drafter = WaveDrafter {
            settings: &request.settings,
            secrets: &secrets,
            is_scripted: method == Method::OldTool,
        };
        let DraftedWave { mut wave, mut refusals, summary } = match method {
            Method::SharedCode(_) => DraftedWave::default(),
            _ => drafter.draft(&mut root, &mut draft)?,
        };
        refusals.append(&mut matching.refusals);
        copy_causes::explain(&mut wave.copies, &root.instances[..in_state], &refusals, &secrets);
        let leaving = root.instances[..in_state].iter().filter(|instance| instance.leaves);
        let mut release = Self {
            leaving: leaving.map(|instance| instance.stored.clone()).collect(),
            calls: preview::by_call(&root.instances[..in_state], &refusals, &summary, &wave.copies),
            copies: wave.copies.clone(),
            diff: secrets.mask(&draft.diff(config.directory())),
            script: None,
            changes_by_hand: match method {
                Method::SharedCode(_) => shared_code::changes(&config, &root.instances),
                _ => Vec::new(),
            },
            plan_file: history.path(&source, PLAN),
            tool: root.tool.clone(),
            lineage: root.lineage.clone(),
            source,
            method,
            refusals,
            warnings,
            summary,
            secrets,
            history,
            ledger,
        };
        release.stage_script();
        wave.copies.splice(..0, reopened.copies.drain(..));
        // Without `removed`, an apply between the edit and the script would destroy.
        if release.script.is_some() {
            wave = ReleasedWave {
                awaits_edit: release.method == Method::OldTool,
                ..ReleasedWave::default()
            };
        } else {
            release.history.draft = draft;
        }
        release.update_ledger(&matching, &root, in_state);
        let earlier = InstanceSet::of(instances_of(&releases.waves));
        wave.instances = root.leaving().filter(|it| !earlier.has(it)).cloned().collect();
        if !wave.instances.is_empty() || wave.has_edits() || !reopened.instances.is_empty() {
            release.history.own_files.insert(release.plan_file.clone(), None);
        }
        releases.waves.push(wave);
        releases.settings = request.settings.clone();
        release.history.put(&release.source, releases, &root, &config, &release.secrets)?;
        Ok(release)
    }

    fn stage_script(&mut self) {
        let path = self.history.path(&self.source, STATE_RM);
        let needs_script = self.method != Method::Removed && !self.leaving.is_empty();
        let backup = self.history.path(&self.source, BACKUP);
        let text = script::state_rm(&self.tool, self.lineage.as_deref(), &backup, &self.leaving);
        self.history.own_files.insert(path.clone(), needs_script.then_some(text));
        self.script = needs_script.then_some(path);
    }

    fn update_ledger(&mut self, matching: &Matching, root: &Root, in_state: usize) {
        let refused: HashSet<_> = self.refusals.iter().flat_map(|it| &it.instances).collect();
        matching.mark_asked(&mut self.ledger, &self.source, &root.instances[..in_state]);
        let claims = claims::of(&self.ledger, &self.source, &root.instances);
        let is_handed_over =
            |it: &Instance| claims.get(&*it.stored.to_string()).is_some_and(Claim::is_adopted);
        // The id of a `random_string` is its value.
        let id = |it: &Instance| {
            it.id().filter(|_| !helpers::holds_secret(it, &self.secrets)).map(str::to_owned)
        };
        let others = root.leaving().filter(|it| !is_handed_over(it));
        let others: Vec<_> = others.map(|it| (it.stored.to_string(), id(it))).collect();
        let record = self.ledger.releases.entry(self.source.clone()).or_default();
        record.forgotten.extend(others);
        record.refused = refused.iter().map(|address| address.to_string()).collect();
        self.ledger.releases.retain(|_, it| !(it.forgotten.is_empty() && it.refused.is_empty()));
    }

    /// With `validates`, the tool is asked about the edited code, and an edit that it finds fault
    /// with is taken back.
    pub fn write(&self, folder: &Path, _: &FolderLock, validates: bool) -> Result<()> {
        let committed = self.history.commit()?;
        if validates
            && !self.history.draft.is_empty()
            && let Err(fault) = self.check_code()
        {
            self.history.take_back(&committed)?;
            let has_modules = self.copies.is_empty() || self.tool.install_modules().is_ok();
            let init = if has_modules { "" } else { "run `terraform init`; " };
            return Err(hinted(
                format!(
                    "the edit has been taken back, because {}",
                    self.secrets.mask(&fault.to_string())
                ),
                format!(
                    "{init}see that `terraform validate` passes before the release, or give --no-validate"
                ),
            ));
        }
        self.history.settle()?;
        self.ledger.save(folder)
    }

    fn check_code(&self) -> Result<()> {
        if !self.copies.is_empty() {
            self.tool.install_modules()?;
        }
        self.tool.validate()?;
        if self.tool.flavor == Flavor::Terragrunt {
            let state = Snapshot::parse("the Terragrunt unit's state", &self.tool.pull_state()?);
            let state = state.map_err(|_| anyhow!("the Terragrunt unit then finds no state"))?;
            ensure!(state.lineage == self.lineage, "the Terragrunt unit then finds another state");
        }
        Ok(())
    }
}
