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
use tf2kcc_core::model::settings::SecretMarks;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;

use crate::blocks::{self, Block, IMPORTS_FILE, IMPORTS_HEADER};
use crate::claims::{self, Claim};
use crate::copy::ModuleCopy;
use crate::helpers;
use crate::history::{History, ReleaseSettings, Releases};
use crate::instance::{Instance, add_absent};
use crate::root::{Method, Root};
use crate::secrets::Secrets;
use crate::tool::Tool;
use crate::wave::{ReleasedWave, WaveDrafter, instances_of};

/// Stands in for what the release has recorded.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    pub directory: Option<&'a Path>,
    pub program: Option<&'a Path>,
    pub state_file: Option<&'a Path>,
    pub secret_marks: &'a SecretMarks,
}

/// A restoration that is worked out. Nothing has been written.
pub struct Restoration {
    /// With secrets hidden.
    pub diff: String,
    pub warnings: Vec<String>,
    /// What the user does once it is written.
    pub steps: Vec<String>,
    pub instances: usize,
    /// Where a call has been pointed back from a copy.
    to_install: Vec<Tool>,
    history: History,
}

impl Restoration {
    /// `identities` are keys of the ledger's resources. Those never released are passed over.
    pub fn prepare(
        folder: &Path,
        ledger: &Ledger,
        identities: &BTreeSet<String>,
        overrides: Overrides,
    ) -> Result<Self> {
        let history = History::load(folder)?;
        let wanted = released_owners(ledger, &history, identities);
        let mut restoration = Self {
            diff: String::new(),
            warnings: Vec::new(),
            steps: Vec::new(),
            instances: 0,
            to_install: Vec::new(),
            history,
        };
        for (source, owners) in &wanted {
            let mut releases = restoration.history.sources.remove(*source).unwrap_or_default();
            releases.lineage =
                releases.lineage.or_else(|| ledger.sources.get(*source)?.lineage.clone());
            let (root, failure) = open(source, &mut releases, overrides, wanted.len() == 1)?;
            restoration.warnings.extend(failure.map(|failure| {
                format!("the state cannot be read, so everything gets an `import` block, which does nothing to what the state still has: {failure}")
            }));
            restoration.restore(ledger, source, owners, root, &mut releases)?;
            restoration.history.sources.insert((*source).to_owned(), releases);
        }
        Ok(restoration)
    }

    pub fn write(&self, _: &FolderLock) -> Result<()> {
        self.history.commit()?;
        // The steps ask for `init` in any case.
        self.to_install.iter().for_each(|tool| drop(tool.install_modules()));
        Ok(())
    }

    fn restore(
        &mut self,
        ledger: &Ledger,
        source: &str,
        owners: &[&Owner],
        mut root: Root,
        releases: &mut Releases,
    ) -> Result<()> {
        let earlier_changes = self.history.draft.clone();
        let mut wanted: HashSet<Address> =
            owners.iter().map(|it| it.address.parse()).collect::<Result<_>>()?;
        let in_state = root.instances.len();
        let undone = take_waves(releases, &wanted, &mut root.instances);
        add_absent(&mut root.instances, owners.iter().filter_map(|owner| from_ledger(owner)));
        let claims = claims::of(ledger, source);
        root.instances
            .iter_mut()
            .for_each(|it| it.is_claimed = claims.contains_key(&*it.stored.to_string()));
        let secrets = Secrets::of(&root.instances, &releases.settings.secret_marks)?;
        let mut remaining: Vec<_> =
            instances_of(&undone).filter(|it| !wanted.contains(&it.stored)).collect();
        // What has left without a handover comes back with the last of its wave.
        let is_handed_over =
            |it: &&Instance| claims.get(&*it.stored.to_string()).is_some_and(Claim::is_adopted);
        if !remaining.iter().any(is_handed_over) {
            remaining.clear();
        }
        let is_needed = |copy: &ModuleCopy| {
            remaining.iter().any(|it| it.address.without_keys().0.starts_with(&copy.call.0))
        };
        let copies = self.undo(&undone, &mut root, is_needed)?;
        let released = instances_of(&releases.waves).chain(remaining.iter().copied());
        let released: HashSet<_> =
            released.map(|it| &it.stored).filter(|it| !wanted.contains(it)).collect();
        // Helpers are chosen anew.
        root.mark(|it| released.contains(&it.stored) && !helpers::may_follow(it, &secrets));
        if !remaining.is_empty() {
            let wave = self.release_again(&undone, &mut root, &releases.settings, &secrets)?;
            releases.waves.push(ReleasedWave { copies: [copies, wave.copies].concat(), ..wave });
        }
        let left: HashSet<_> = root.leaving().map(|instance| &instance.stored).collect();
        wanted.extend(
            instances_of(&undone).map(|it| it.stored.clone()).filter(|it| !left.contains(it)),
        );
        let config = root.load_config(&self.history.draft)?;
        let method = root.method(&config, &releases.settings)?;
        let is_by_hand =
            undone.is_empty() && (root.is_unit() || matches!(method, Method::SharedCode(_)));
        let returning =
            root.instances.iter().enumerate().filter(|(_, it)| wanted.contains(&it.stored));
        let (kept, forgotten): (Vec<_>, Vec<_>) = returning.partition(|(at, _)| *at < in_state);
        // Terragrunt has yet to fetch the source that the unit is pointed back at.
        let is_unfetched = root.is_unit() && root.home.cache.is_none();
        if !is_by_hand && !is_unfetched {
            imports::check_declared(&config, kept.iter().chain(&forgotten).map(|(_, it)| *it))?;
        }
        let forgotten = forgotten.iter().map(|it| it.1);
        let imports = self.imports(&config, &root.instances[..in_state], forgotten, &secrets);
        self.stage_imports(source, &root, &config, is_by_hand, imports)?;
        self.instances += wanted.len();
        self.diff +=
            &secrets.mask(&self.history.draft.since(&earlier_changes).diff(config.directory()));
        Ok(())
    }

    /// Gives the copies that stay.
    fn undo(
        &mut self,
        waves: &[ReleasedWave],
        root: &mut Root,
        is_needed: impl Fn(&ModuleCopy) -> bool,
    ) -> Result<Vec<ModuleCopy>> {
        let (draft, mut kept) = (&mut self.history.draft, Vec::new());
        for wave in waves.iter().rev() {
            kept.splice(
                ..0,
                wave.undo(draft, root, |copy, _| is_needed(copy), &mut self.warnings)?,
            );
        }
        if waves.iter().any(|wave| !wave.copies.is_empty()) {
            self.to_install.push(root.tool.clone());
        }
        // Instances that have been given other keys would be destroyed without a move back.
        let stored: HashSet<_> = root.instances.iter().map(|instance| &instance.stored).collect();
        let is_applied = |block: &Block| {
            root.lineage.is_none()
                || matches!(block, Block::Moved { from, .. } if stored.contains(from))
        };
        let moves = waves.iter().flat_map(|wave| &wave.blocks).filter_map(Block::reversed_rename);
        imports::retarget(draft, &root.home, &moves.clone().collect::<Vec<_>>())?;
        let moves: Vec<_> = moves.filter(is_applied).collect();
        if !moves.is_empty() {
            draft.add(&root.home.directory, IMPORTS_FILE, blocks::file(IMPORTS_HEADER, &moves))?;
        }
        Ok(kept)
    }

    /// Releases the rest of the undone waves as one new wave.
    fn release_again(
        &mut self,
        undone: &[ReleasedWave],
        root: &mut Root,
        settings: &ReleaseSettings,
        secrets: &Secrets,
    ) -> Result<ReleasedWave> {
        let mut blocks = undone.iter().flat_map(|wave| &wave.blocks);
        let is_scripted = !blocks.any(|block| matches!(block, Block::Removed { .. }));
        let drafted =
            WaveDrafter { settings, secrets, is_scripted }.draft(root, &mut self.history.draft)?;
        if let Some(refusal) = drafted.refusals.first() {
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
        let left: HashSet<_> = root.leaving().map(|instance| &instance.stored).collect();
        let instances =
            instances_of(undone).filter(|it| left.contains(&it.stored)).cloned().collect();
        Ok(ReleasedWave { instances, ..drafted.wave })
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
        let instances = instances_of(&releases.waves);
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
) -> Result<(Root, Option<anyhow::Error>)> {
    let settings = &mut releases.settings;
    if let Some(directory) = overrides.directory.filter(|_| is_only || !settings.directory.is_dir())
    {
        settings.directory = std::path::absolute(directory)?;
    }
    settings.secret_marks = overrides.secret_marks.clone();
    settings.program = overrides.program.map(PathBuf::from).or(settings.program.take());
    if !settings.directory.is_dir() {
        return Err(hinted(
            format!("the Terraform directory of {source:?} is not known on this machine"),
            "give it with --config",
        ));
    }
    let (root, failure) = match releases.waves.is_empty() {
        true => (Root::open(settings, overrides.state_file)?, None),
        false => Root::open_anyhow(settings, overrides.state_file)?,
    };
    if root.lineage.as_ref().zip(releases.lineage.as_ref()).is_some_and(|(now, then)| now != then) {
        return Err(hinted(
            format!("the state of {} is not {source:?}", settings.directory.display()),
            "check --config and the selected workspace, and roll back one state at a time",
        ));
    }
    Ok((root, failure))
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
        if !wave.has_edits() {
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
