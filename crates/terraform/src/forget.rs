//! One release: from the ledger and a directory to the files that make its state forget.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;

use crate::claims::{self, Claim};
use crate::copy::ModuleCopy;
use crate::history::{BACKUP, History, PLAN, ReleaseSettings, Releases, STATE_RM};
use crate::instance::{Instance, add_absent};
use crate::matching::{self, Matching};
use crate::planner::EditSummary;
use crate::planner::refusal::Refusal;
use crate::preview::{self, CallPreview};
use crate::root::{Method, Root};
use crate::secrets::Secrets;
use crate::snapshot::Snapshot;
use crate::tool::{Flavor, Tool};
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
    earlier_history: History,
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
        let mut sources = History::load(folder)?.sources.into_iter();
        let is_here = |it: &Releases| {
            it.settings.directory.canonicalize().is_ok_and(|it| it == root.home.directory)
        };
        let known = sources.find(|(name, it)| self.source.map_or(is_here(it), |it| it == name));
        known.map(|(name, _)| name).ok_or(failure)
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
        let (ledger, history) = (Ledger::load(folder)?, History::load(folder)?);
        let root = Root::open(&request.settings, request.state_file)?;
        let source = match request.source_of(&root, &ledger) {
            Ok(source) => source,
            Err(error) => return Ok(Err(error)),
        };
        if claims::of(&ledger, &source).values().any(|claim| request.is_due(claim)) {
            return Self::work_out(request, source, root, ledger, history).map(Ok);
        }
        Ok(Err(match request.is_preview {
            true => hinted(
                "manifests/ holds nothing of this state",
                "`tf2kcc verify` shows what holds it back",
            ),
            false => hinted(
                "the ledger shows nothing of this state as adopted",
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
    ) -> Result<Self> {
        let earlier_history = history.clone();
        let in_state = root.instances.len();
        let mut releases = history.sources.remove(&source).unwrap_or_default();
        let mut reopened = reopen(&mut releases, &mut root, &mut history)?;
        let config = root.load_config(&history.draft)?;
        let claims = claims::of(&ledger, &source);
        let mut matching =
            Matching::of(&claims, |it| request.is_due(it), &config, &mut root.instances)?;
        let earlier = instances_of(&releases.waves).chain(&reopened.instances);
        mark_earlier(&mut root, earlier, &claims);
        let secrets = Secrets::of(
            root.instances.iter().chain(&root.data_sources),
            &request.settings.secret_marks,
        )?;
        let forgotten =
            ledger.releases.get(&source).map(|it| it.forgotten.clone()).unwrap_or_default();
        let warnings =
            matching::mark_named(request.named, &forgotten, &mut root.instances, &secrets)?;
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
            earlier_history,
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
        release.update_ledger(&matching, &root);
        let releases =
            Releases { settings: request.settings.clone(), lineage: root.lineage, ..releases };
        release.record(releases, wave, root.instances);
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

    fn update_ledger(&mut self, matching: &Matching, root: &Root) {
        let refused: HashSet<_> = self.refusals.iter().flat_map(|it| &it.instances).collect();
        matching.mark_released(&mut self.ledger, &self.source, &refused);
        let claims = claims::of(&self.ledger, &self.source);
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

    fn record(&mut self, mut releases: Releases, mut wave: ReleasedWave, instances: Vec<Instance>) {
        let earlier = instances_of(&releases.waves);
        let earlier: HashSet<_> =
            earlier.map(|instance| (&instance.stored, instance.id())).collect();
        let is_new = |it: &Instance| it.leaves && !earlier.contains(&(&it.stored, it.id()));
        wave.instances = instances.into_iter().filter(is_new).collect();
        if !wave.instances.is_empty() || wave.has_edits() {
            releases.waves.push(wave);
            self.history.own_files.insert(self.plan_file.clone(), None);
        }
        self.history.sources.insert(self.source.clone(), releases);
    }

    /// With `validates`, the tool is asked about the edited code, and an edit that it finds fault
    /// with is taken back.
    pub fn write(&self, folder: &Path, _: &FolderLock, validates: bool) -> Result<()> {
        self.history.commit()?;
        if validates
            && !self.history.draft.is_empty()
            && let Err(fault) = self.check_code()
        {
            let mut history = self.earlier_history.clone();
            history.draft = self.history.draft.reversed();
            history.commit()?;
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
        self.ledger.save(folder)
    }

    fn check_code(&self) -> Result<()> {
        if !self.copies.is_empty() {
            self.tool.install_modules()?;
        }
        self.tool.validate()?;
        if self.tool.flavor == Flavor::Terragrunt {
            let state = Snapshot::parse("the unit's state", &self.tool.pull_state()?);
            let state = state.map_err(|_| anyhow!("the unit then finds no state"))?;
            ensure!(state.lineage == self.lineage, "the unit then finds another state");
        }
        Ok(())
    }
}

/// Takes from the history what has to be drafted again, and gives its instances and kept copies:
/// waves whose edits have waited for a script, and unapplied ones that are no longer whole.
fn reopen(releases: &mut Releases, root: &mut Root, history: &mut History) -> Result<ReleasedWave> {
    let present: HashSet<_> = root.instances.iter().map(|it| (&it.stored, it.id())).collect();
    let mut first = releases.waves.len();
    for (position, wave) in releases.waves.iter().enumerate().rev() {
        let is_unapplied = wave.instances.iter().any(|it| present.contains(&(&it.stored, it.id())));
        if is_unapplied && !wave.is_in_place(&history.draft, root)? {
            first = position;
        }
    }
    let (mut reopened, base) = (ReleasedWave::default(), root.home.directory.clone());
    for wave in releases.waves.split_off(first).into_iter().rev() {
        let keeps = |copy: &ModuleCopy, draft: &_| copy.is_in_place(draft, &base);
        reopened.copies.splice(..0, wave.undo(&mut history.draft, root, keeps, &mut Vec::new())?);
        reopened.instances.extend(wave.instances);
    }
    for wave in releases.waves.extract_if(.., |wave| wave.awaits_edit) {
        add_absent(&mut root.instances, wave.instances.iter().cloned());
        reopened.instances.extend(wave.instances);
    }
    Ok(reopened)
}

/// What an earlier run has let go without a handover goes on leaving.
fn mark_earlier<'a>(
    root: &mut Root,
    earlier: impl Iterator<Item = &'a Instance>,
    claims: &BTreeMap<&str, Claim>,
) {
    let earlier: HashSet<_> = earlier.map(|it| (&it.stored, it.id())).collect();
    for instance in &mut root.instances {
        if earlier.contains(&(&instance.stored, instance.id())) {
            let claim = claims.get(&*instance.stored.to_string());
            instance.leaves |= !claim.is_some_and(Claim::is_adopted);
            instance.was_released = false;
        }
    }
}
