//! One release: from the ledger and a directory to the files that make its state forget.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;

use super::blocks::{self, RELEASED_FILE, RELEASED_HEADER};
use super::claims::{self, Claim};
use super::config::moves::Moves;
use super::config::sharing::Sharing;
use super::config::{Config, resolve};
use super::draft::CodeDraft;
use super::history::{BACKUP, History, PLAN, ReleaseSettings, ReleasedWave, Releases, STATE_RM};
use super::instance::Instance;
use super::planner::refusal::{Adviser, Refusal};
use super::planner::{self, Patch};
use super::root::{Method, Root};
use super::secrets::Secrets;
use super::{script, shared_code};
use crate::tool::Tool;

pub struct ReleaseRequest<'a> {
    pub settings: ReleaseSettings,
    pub state_file: Option<&'a Path>,
    pub source: Option<&'a str>,
}

impl ReleaseRequest<'_> {
    /// The name that the ledger has for the directory's state.
    pub fn choose_source(&self, ledger: &Ledger) -> Result<String> {
        let root = Root::open(&self.settings, self.state_file)?;
        claims::choose_source(ledger, self.source, root.lineage.as_deref(), &root.instances)
    }
}

/// A release that is worked out. Nothing has been written.
pub struct Release {
    pub source: String,
    pub tool: Tool,
    pub method: Method,
    /// What is still in the state, and will leave it.
    pub leaving: Vec<Address>,
    pub refusals: Vec<Refusal>,
    pub outputs: Vec<String>,
    /// With secrets hidden. For an old tool it is made only after the script has run.
    pub diff: String,
    /// The `state rm` script, if the state needs one.
    pub script: Option<PathBuf>,
    /// What the user must change in shared code or its inputs, after the script.
    pub changes_by_hand: Vec<String>,
    pub plan_file: PathBuf,
    history: History,
    ledger: Ledger,
}

/// How the ledger's adopted instances stand in the state.
#[derive(Default)]
struct Matching {
    /// By the address in the ledger: the one in the state, or the same again for one that has left.
    addresses: HashMap<String, Address>,
    refusals: Vec<Refusal>,
}

impl Release {
    pub fn prepare(folder: &Path, lock: &FolderLock, request: ReleaseRequest) -> Result<Self> {
        let mut ledger = Ledger::load(folder)?;
        let mut history = History::load(lock)?;
        let mut root = Root::open(&request.settings, request.state_file)?;
        let source = claims::choose_source(
            &ledger,
            request.source,
            root.lineage.as_deref(),
            &root.instances,
        )?;
        let in_state = root.instances.len();
        let mut releases = history.sources.remove(&source).unwrap_or_default();
        add_scripted(&mut root.instances, &mut releases);
        let config = root.load_config(&history.draft)?;
        let matching = match_claims(&claims::of(&ledger, &source), &config, &mut root.instances)?;
        let sharing = Sharing::find(&config, &request.settings.own_modules)?;
        let method = root.method(&config, &sharing);
        let secrets = Secrets::of(&root.instances)?;
        let old_tool = (method == Method::OldTool).then_some(&root.tool);
        let adviser = Adviser { config: &config, old_tool, instances: &root.instances };
        let mut patch = match method {
            Method::SharedCode(_) => Patch::default(),
            _ => planner::plan(&adviser, &sharing, &secrets)?,
        };
        patch.refusals.extend(matching.refusals);
        let refused: HashSet<_> =
            patch.refusals.iter().flat_map(|it| it.instances.clone()).collect();
        root.instances.iter_mut().for_each(|it| it.leaves &= !refused.contains(&it.stored));
        mark_released(&mut ledger, &source, &matching.addresses, &refused);
        let leaving = root.instances[..in_state].iter().filter(|instance| instance.leaves);
        let mut release = Self {
            leaving: leaving.map(|instance| instance.stored.clone()).collect(),
            refusals: std::mem::take(&mut patch.refusals),
            outputs: std::mem::take(&mut patch.outputs),
            diff: String::new(),
            script: None,
            changes_by_hand: Vec::new(),
            plan_file: history.path(&source, PLAN),
            tool: root.tool.clone(),
            source,
            method,
            history,
            ledger,
        };
        let wave = release.stage(&root, &config, patch, &secrets)?;
        let releases = Releases { settings: request.settings, lineage: root.lineage, ..releases };
        release.record(releases, wave, root.instances);
        Ok(release)
    }

    /// Drafts the script or the edits.
    fn stage(
        &mut self,
        root: &Root,
        config: &Config,
        mut patch: Patch,
        secrets: &Secrets,
    ) -> Result<ReleasedWave> {
        let path = self.history.path(&self.source, STATE_RM);
        let needs_script = self.method != Method::Removed && !self.leaving.is_empty();
        let backup = self.history.path(&self.source, BACKUP);
        let text = script::state_rm(&root.tool, root.lineage.as_deref(), &backup, &self.leaving);
        self.history.own_files.insert(path.clone(), needs_script.then_some(text));
        self.script = needs_script.then_some(path);
        match self.method {
            Method::Removed => {}
            Method::OldTool => patch.blocks.clear(),
            Method::SharedCode(_) => {
                self.changes_by_hand = shared_code::changes(config, &root.instances)
            }
        }
        let mut draft = self.history.draft.clone();
        let wave = draft_patch(&mut draft, config, patch)?;
        self.diff = secrets.mask(&draft.diff(config.directory()));
        // Without `removed`, an apply between the edit and the script would destroy.
        if needs_script {
            return Ok(ReleasedWave {
                awaits_edit: self.method == Method::OldTool,
                ..ReleasedWave::default()
            });
        }
        self.history.draft = draft;
        Ok(wave)
    }

    fn record(&mut self, mut releases: Releases, mut wave: ReleasedWave, instances: Vec<Instance>) {
        let earlier = releases.waves.iter().flat_map(|wave| &wave.instances);
        let earlier: HashSet<_> =
            earlier.map(|instance| (&instance.stored, instance.id())).collect();
        let is_new = |it: &Instance| it.leaves && !earlier.contains(&(&it.stored, it.id()));
        wave.instances = instances.into_iter().filter(is_new).collect();
        if !(wave.instances.is_empty() && wave.files.is_empty() && wave.blocks.is_empty()) {
            releases.waves.push(wave);
            self.history.own_files.insert(self.plan_file.clone(), None);
        }
        self.history.sources.insert(self.source.clone(), releases);
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        self.history.commit()?;
        self.ledger.save(folder)
    }
}

pub fn draft_patch(draft: &mut CodeDraft, config: &Config, patch: Patch) -> Result<ReleasedWave> {
    for file in &patch.files {
        draft.set(&resolve(config.directory(), &file.path), Some(file.after()?))?;
    }
    if !patch.blocks.is_empty() {
        draft.add(
            config.directory(),
            RELEASED_FILE,
            blocks::file(RELEASED_HEADER, &patch.blocks),
        )?;
    }
    Ok(ReleasedWave { files: patch.files, blocks: patch.blocks, ..ReleasedWave::default() })
}

/// Adds what a script has taken out of the state while the configuration still has it.
fn add_scripted(instances: &mut Vec<Instance>, releases: &mut Releases) {
    let waves = releases.waves.extract_if(.., |wave| wave.awaits_edit);
    super::instance::add_absent(instances, waves.flat_map(|wave| wave.instances));
}

/// Marks the instances that are to leave.
fn match_claims(
    claims: &BTreeMap<&str, Claim>,
    config: &Config,
    instances: &mut [Instance],
) -> Result<Matching> {
    if !claims.values().any(Claim::is_adopted) {
        return Err(hinted(
            "the ledger shows nothing of this state as adopted",
            "run `tf2kcc handover` first; if someone else has, pull their tf2kcc.lock",
        ));
    }
    let moves = Moves::of(config);
    let positions: HashMap<_, _> =
        instances.iter().enumerate().map(|(at, it)| (it.address.clone(), at)).collect();
    let unclaimed = instances.iter().filter(|it| !claims.contains_key(&*it.stored.to_string()));
    let unclaimed: HashMap<_, _> =
        unclaimed.map(|it| (identity(it.terraform_type(), it.id()), it.stored.clone())).collect();
    let mut matching = Matching::default();
    for (text, claim) in claims.iter().filter(|(_, claim)| claim.is_adopted()) {
        let address: Address = text.parse()?;
        let found = positions.get(&moves.follow(&address)).map(|at| &mut instances[*at]);
        let twin = unclaimed.get(&identity(&claim.owner.terraform_type, claim.owner.id.as_deref()));
        let (reason, step) = match (found, twin) {
            (Some(instance), _) if claim.has_id(instance.id()) && instance.has_deposed => (
                "it has a deposed object, which would be forgotten too".into(),
                "Run `terraform apply` to finish the replacement.",
            ),
            (Some(instance), _) if claim.has_id(instance.id()) => {
                instance.leaves = true;
                matching.addresses.insert((*text).to_owned(), instance.stored.clone());
                continue;
            }
            (Some(_), _) if claim.phase == Phase::Adopted => (
                "the state has another object at its address now".into(),
                "Run `tf2kcc migrate` and `tf2kcc handover` again.",
            ),
            (None, Some(twin)) if claim.phase == Phase::Adopted => (
                format!("it seems to be at {twin} now"),
                "If so, add a `moved` block from the one address to the other.",
            ),
            _ => {
                matching.addresses.insert((*text).to_owned(), address);
                continue;
            }
        };
        let steps = vec![step.into(), "Run `tf2kcc release` again.".into()];
        matching.refusals.push(Refusal { instances: vec![address], reason, steps });
    }
    Ok(matching)
}

fn identity(terraform_type: &str, id: Option<&str>) -> (String, Option<String>) {
    (terraform_type.to_owned(), id.map(str::to_owned))
}

/// A record with several owners is `released` from the first of them on, so that a rollback looks
/// at it. Each owner takes the address that the plan check will see.
fn mark_released(
    ledger: &mut Ledger,
    source: &str,
    addresses: &HashMap<String, Address>,
    refused: &HashSet<Address>,
) {
    for record in ledger.resources.values_mut() {
        for owner in record.owners.iter_mut().filter(|owner| owner.source == source) {
            if let Some(address) = addresses.get(&owner.address).filter(|it| !refused.contains(it))
            {
                owner.address = address.to_string();
                record.phase = Phase::Released;
            }
        }
    }
}
