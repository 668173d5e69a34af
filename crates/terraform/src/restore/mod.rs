//! Giving released instances back to Terraform.
//!
//! The waves that hold them are undone, newest first, and what is to stay released is released
//! again. So any part of any wave can come back.

mod import_id;
mod imports;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase};
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;

use super::blocks::{Block, RELEASED_HEADER};
use super::config::resolve;
use super::config::sharing::Sharing;
use super::config::syntax::CodeFile;
use super::forget::draft_patch;
use super::history::{History, ReleasedWave, Releases};
use super::instance::{Instance, add_absent};
use super::planner::refusal::Adviser;
use super::root::{Method, Root};
use super::secrets::Secrets;
use super::{edit, planner};

/// Stands in for what the release has recorded.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    pub directory: Option<&'a Path>,
    pub program: Option<&'a Path>,
}

/// A restoration that is worked out. Nothing has been written.
pub struct Restoration {
    /// With secrets hidden.
    pub diff: String,
    pub warnings: Vec<String>,
    /// What the user does once it is written.
    pub steps: Vec<String>,
    pub instances: usize,
    history: History,
}

impl Restoration {
    /// `identities` are keys of the ledger's resources. Those never released are passed over.
    pub fn prepare(
        ledger: &Ledger,
        lock: &FolderLock,
        identities: &BTreeSet<String>,
        overrides: Overrides,
    ) -> Result<Self> {
        let history = History::load(lock)?;
        let wanted = released_owners(ledger, &history, identities);
        let mut restoration = Self {
            diff: String::new(),
            warnings: Vec::new(),
            steps: Vec::new(),
            instances: 0,
            history,
        };
        for (source, owners) in &wanted {
            let mut releases = restoration.history.sources.remove(*source).unwrap_or_default();
            releases.lineage =
                releases.lineage.or_else(|| ledger.sources.get(*source)?.lineage.clone());
            let root = open(source, &mut releases, overrides, wanted.len() == 1)?;
            restoration.restore(source, owners, root, &mut releases)?;
            restoration.history.sources.insert((*source).to_owned(), releases);
        }
        Ok(restoration)
    }

    pub fn write(&self) -> Result<()> {
        self.history.commit()
    }

    fn restore(
        &mut self,
        source: &str,
        owners: &[&Owner],
        mut root: Root,
        releases: &mut Releases,
    ) -> Result<()> {
        let earlier_changes = self.history.draft.clone();
        let wanted: HashSet<Address> =
            owners.iter().map(|it| it.address.parse()).collect::<Result<_>>()?;
        let in_state = root.instances.len();
        let undone = take_waves(releases, &wanted, &mut root.instances);
        add_absent(&mut root.instances, owners.iter().filter_map(|owner| from_ledger(owner)));
        for wave in undone.iter().rev() {
            self.undo(wave, &mut root)?;
        }
        let released = releases.waves.iter().chain(&undone).flat_map(|wave| &wave.instances);
        let released: HashSet<_> = released.map(|instance| &instance.stored).collect();
        for instance in &mut root.instances {
            instance.leaves =
                released.contains(&instance.stored) && !wanted.contains(&instance.stored);
        }
        let secrets = Secrets::of(&root.instances)?;
        let replayed = self.release_again(undone, &wanted, &mut root, releases, &secrets)?;
        releases.waves.extend(replayed);
        let config = root.load_config(&self.history.draft)?;
        let method = root.method(&config, &Sharing::find(&config, &releases.settings.own_modules)?);
        let returning =
            root.instances.iter().enumerate().filter(|(_, it)| wanted.contains(&it.stored));
        let (kept, forgotten): (Vec<_>, Vec<_>) = returning.partition(|(at, _)| *at < in_state);
        if !matches!(method, Method::SharedCode(_)) {
            imports::check_declared(&config, kept.iter().chain(&forgotten).map(|(_, it)| *it))?;
        }
        let imports =
            self.imports(&config, &root.instances[..in_state], forgotten.iter().map(|it| it.1));
        self.stage_imports(source, &root, &config, &method, imports)?;
        self.instances += wanted.len();
        self.diff +=
            &secrets.mask(&self.history.draft.since(&earlier_changes).diff(config.directory()));
        Ok(())
    }

    fn undo(&mut self, wave: &ReleasedWave, root: &mut Root) -> Result<()> {
        let config = root.load_config(&self.history.draft)?;
        let draft = &mut self.history.draft;
        for file in &wave.files {
            let path = resolve(config.directory(), &file.path);
            let undone = file.undo(&draft.read(&path)?.unwrap_or_default())?;
            self.warnings.extend(undone.kept_lines.iter().map(|line| {
                format!("{}: what was line {line} has been edited since the release, and stays as it is", file.path.display())
            }));
            draft.set(&path, Some(undone.text))?;
        }
        let ours: HashSet<_> = wave.blocks.iter().collect();
        let config = root.load_config(draft)?;
        for file in &config.root.module.files {
            draft.set(&file.path, without_blocks(file, &ours)?)?;
        }
        Ok(())
    }

    /// Releases the rest of the undone waves as one new wave.
    fn release_again(
        &mut self,
        undone: Vec<ReleasedWave>,
        wanted: &HashSet<Address>,
        root: &mut Root,
        releases: &Releases,
        secrets: &Secrets,
    ) -> Result<Option<ReleasedWave>> {
        let had_blocks = undone.iter().any(|wave| !wave.blocks.is_empty());
        let instances = undone.into_iter().flat_map(|wave| wave.instances);
        let instances: Vec<_> = instances.filter(|it| !wanted.contains(&it.stored)).collect();
        if instances.is_empty() {
            return Ok(None);
        }
        let config = root.load_config(&self.history.draft)?;
        let sharing = Sharing::find(&config, &releases.settings.own_modules)?;
        let adviser = Adviser { config: &config, old_tool: None, instances: &root.instances };
        let mut patch = planner::plan(&adviser, &sharing, secrets)?;
        if let Some(refusal) = patch.refusals.first() {
            let addresses: Vec<_> = refusal.instances.iter().map(Address::to_string).collect();
            return Err(hinted(
                format!(
                    "{} could not stay released, because {}",
                    addresses.join(", "),
                    refusal.reason
                ),
                "roll those back in the same run",
            ));
        }
        patch.blocks.retain(|_| had_blocks);
        Ok(Some(ReleasedWave {
            instances,
            ..draft_patch(&mut self.history.draft, &config, patch)?
        }))
    }
}

/// By the source's name. A release that was killed may be in the history and not yet in the ledger.
fn released_owners<'a>(
    ledger: &'a Ledger,
    history: &History,
    identities: &BTreeSet<String>,
) -> BTreeMap<&'a str, Vec<&'a Owner>> {
    let mut recorded = HashSet::new();
    for (source, releases) in &history.sources {
        let instances = releases.waves.iter().flat_map(|wave| &wave.instances);
        recorded.extend(instances.map(|instance| (source, instance.stored.to_string())));
    }
    let mut wanted: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in identities.iter().filter_map(|identity| ledger.resources.get(identity)) {
        for owner in record.owners.iter().filter(|owner| !owner.address.starts_with("//")) {
            if record.phase == Phase::Released
                || recorded.contains(&(&owner.source, owner.address.clone()))
            {
                wanted.entry(owner.source.as_str()).or_default().push(owner);
            }
        }
    }
    wanted
}

/// `--config` can name one directory only, so with several states the recorded ones come first.
fn open(
    source: &str,
    releases: &mut Releases,
    overrides: Overrides,
    is_only: bool,
) -> Result<Root> {
    let settings = &mut releases.settings;
    if let Some(directory) = overrides.directory.filter(|_| is_only || !settings.directory.is_dir())
    {
        settings.directory = std::path::absolute(directory)?;
    }
    settings.program = overrides.program.map(PathBuf::from).or(settings.program.take());
    if !settings.directory.is_dir() {
        return Err(hinted(
            format!("the Terraform directory of {source:?} is not known on this machine"),
            "give it with --config",
        ));
    }
    let root = Root::open(settings, None)?;
    if root.lineage.as_ref().zip(releases.lineage.as_ref()).is_some_and(|(now, then)| now != then) {
        return Err(hinted(
            format!("the state of {} is not {source:?}", settings.directory.display()),
            "check --config and the selected workspace, and roll back one state at a time",
        ));
    }
    Ok(root)
}

/// Takes the edited waves from the first wanted one on. A wave that edited nothing only loses the
/// wanted instances. All that the state has forgotten of them is added to `instances`.
fn take_waves(
    releases: &mut Releases,
    wanted: &HashSet<Address>,
    instances: &mut Vec<Instance>,
) -> Vec<ReleasedWave> {
    let is_wanted = |instance: &Instance| wanted.contains(&instance.stored);
    let first = releases.waves.iter().position(|wave| wave.instances.iter().any(is_wanted));
    let mut undone = Vec::new();
    for mut wave in releases.waves.split_off(first.unwrap_or(releases.waves.len())) {
        if wave.files.is_empty() && wave.blocks.is_empty() {
            add_absent(instances, wave.instances.extract_if(.., |instance| is_wanted(instance)));
            releases.waves.push(wave);
        } else {
            add_absent(instances, wave.instances.iter().cloned());
            undone.push(wave);
        }
    }
    undone
}

/// All that is known of an instance that was released on another machine.
fn from_ledger(owner: &Owner) -> Option<Instance> {
    Some(Instance::at(owner.address.parse().ok()?, json!({ "id": owner.id })))
}

/// Gives no text for a file of tf2kcc's that has nothing else left.
fn without_blocks(file: &CodeFile, ours: &HashSet<&Block>) -> Result<Option<String>> {
    let going =
        file.items.iter().filter(|item| Block::read(item).is_some_and(|it| ours.contains(&it)));
    let mut edits = planner::delete_items(file, going.map(|item| item.span.clone()).collect())?;
    let text = edit::apply(&file.text, &mut edits).unwrap_or_else(|| file.text.clone());
    let is_spent = text.split_whitespace().eq(RELEASED_HEADER.split_whitespace());
    Ok((!is_spent).then_some(text))
}
