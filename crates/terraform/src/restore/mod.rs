//! Giving released instances back to Terraform.
//!
//! The waves that hold them are undone, newest first, and what is to stay released is released
//! again. So any part of any wave can come back. Whatever the code then declares and the state
//! lacks is imported, whatever its phase.

mod holdings;
mod import_id;
mod imports;
mod place;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Forgetting, Ledger, Phase};
use tf2kcc_core::model::settings::SecretMarks;
use tf2kcc_core::model::source::Resource;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;

use self::holdings::Holding;
use self::imports::Returning;
use self::place::{Finder, Place};
use crate::blocks::{self, Block, IMPORTS_FILE, IMPORTS_HEADER};
use crate::claims::{self, Claim};
use crate::copy::ModuleCopy;
use crate::helpers;
use crate::history::History;
use crate::instance::{Instance, InstanceSet};
use crate::kept_values::add_absent;
use crate::root::{Method, Root};
use crate::secrets::Secrets;
use crate::settings::ReleaseSettings;
use crate::tool::Tool;
use crate::wave::Releases;
use crate::wave::{ReleasedWave, WaveDrafter, instances_of};

/// Stands in for what the release has recorded.
#[derive(Clone, Copy)]
pub struct Overrides<'a> {
    pub directory: Option<&'a Path>,
    pub program: Option<&'a Path>,
    pub state_file: Option<&'a Path>,
    pub secret_marks: &'a SecretMarks,
}

/// Of these resources, by identity, gives those that GCP no longer has.
pub type GoneFinder<'a> = dyn Fn(BTreeMap<String, Resource>) -> Result<BTreeSet<String>> + 'a;

/// What is to come back.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// All that was released from this state. The cluster keeps its objects.
    Undo(&'a str),
    /// These keys of the ledger's resources. Their objects go, so each needs Terraform for an owner.
    Rollback(&'a BTreeSet<String>, &'a GoneFinder<'a>),
}

/// A restoration that is worked out. Nothing has been written.
pub struct Restoration {
    /// With secrets hidden.
    pub diff: String,
    pub warnings: Vec<String>,
    /// What the user does once it is written.
    pub steps: Vec<String>,
    pub instances: usize,
    /// The identities of what neither a state nor GCP has.
    pub gone: BTreeSet<String>,
    /// By source, the addresses in the ledger that no release holds any more.
    returned: BTreeMap<String, HashSet<String>>,
    /// Where a call has been pointed back from a copy.
    to_install: Vec<Tool>,
    history: History,
}

impl Restoration {
    pub fn prepare(
        folder: &Path,
        ledger: &Ledger,
        scope: Scope,
        overrides: Overrides,
    ) -> Result<Self> {
        let mut restoration = Self {
            diff: String::new(),
            warnings: Vec::new(),
            steps: Vec::new(),
            instances: 0,
            gone: BTreeSet::new(),
            returned: BTreeMap::new(),
            to_install: Vec::new(),
            history: History::load(folder, ledger)?,
        };
        let (selected, sources) = scope.select(ledger);
        let handed_over = sources.values().filter(|is_handed_over| **is_handed_over).count();
        let finder = Finder { folder, ledger, overrides };
        for (source, is_handed_over) in &sources {
            let has_record = restoration.history.is_in_git(source);
            if !(*is_handed_over || has_record || handed_over == 0) {
                continue;
            }
            let holdings = holdings::of(ledger, source, &selected)?;
            let is_only = sources.len() == 1 || (*is_handed_over && handed_over == 1);
            match finder.open(source, &restoration.history, is_only)? {
                Some(place) => restoration.restore(ledger, source, scope, holdings, place)?,
                None if *is_handed_over => confirm_kept(&finder, source, holdings)?,
                None => {}
            }
        }
        Ok(restoration)
    }

    pub fn write(&self, _: &FolderLock) -> Result<()> {
        if self.returned.is_empty() {
            return Ok(());
        }
        self.history.commit()?;
        self.history.settle()?;
        // The steps ask for `init` in any case.
        self.to_install.iter().for_each(|tool| drop(tool.install_modules()));
        Ok(())
    }

    /// Once it is written: what has come back is released no more.
    pub fn update(&self, ledger: &mut Ledger) {
        for record in ledger.resources.values_mut() {
            let (was_released, mut is_back) = (record.is_released(), false);
            for owner in record.owners.iter_mut().filter(|owner| owner.is_terraform()) {
                if self.returned.get(&owner.source).is_some_and(|it| it.contains(&owner.address)) {
                    (owner.forgetting, owner.has_left, is_back) = (None, false, true);
                } else if was_released && owner.forgetting.is_none() {
                    owner.forgetting = Some(Forgetting::Seen);
                }
            }
            if was_released && is_back {
                record.phase = Phase::Adopted;
            }
        }
        ledger.releases.retain(|source, record| {
            let stays =
                |it: &String| !self.returned.get(source).is_some_and(|all| all.contains(it));
            record.forgotten.retain(|address, _| stays(address));
            record.refused.retain(stays);
            !(record.forgotten.is_empty() && record.refused.is_empty())
        });
    }

    fn restore(
        &mut self,
        ledger: &Ledger,
        source: &str,
        scope: Scope,
        mut holdings: Vec<Holding>,
        Place { settings, mut root, failure }: Place,
    ) -> Result<()> {
        let earlier_changes = self.history.draft.clone();
        let mut releases = Releases { settings, ..self.history.take(source, &root, ledger)? };
        holdings::follow(&mut holdings, root.instances.iter().chain(instances_of(&releases.waves)));
        let (in_state, present) = (root.instances.len(), InstanceSet::of(&root.instances));
        let held = InstanceSet::of(instances_of(&releases.waves));
        let selected = holdings.iter().filter(|it| it.is_selected && held.has(&it.instance));
        let mut wanted: HashSet<_> = selected.map(|it| it.instance.stored.clone()).collect();
        if let Scope::Undo(_) = scope {
            wanted.extend(instances_of(&releases.waves).map(|it| it.stored.clone()));
        }
        let undone = take_waves(&mut releases, &wanted, &mut root.instances);
        let reverted = InstanceSet::of(&releases.reverted);
        add_absent(&mut root.instances, std::mem::take(&mut releases.reverted));
        let recorded = root.instances.len();
        // Of a resource and its replacement, the one that is still there takes the address.
        holdings.sort_by_key(|holding| holding.owner.has_left);
        add_absent(&mut root.instances, holdings.iter().map(|holding| holding.instance.clone()));
        let claimed: HashSet<_> = holdings.iter().map(|it| &it.instance.stored).collect();
        root.instances.iter_mut().for_each(|it| it.is_claimed = claimed.contains(&it.stored));
        let secrets = Secrets::of(&root.instances[..recorded], &releases.settings.secret_marks)?;
        let claims = claims::of(ledger, source, &root.instances);
        let mut remaining: Vec<_> =
            instances_of(&undone).filter(|it| !wanted.contains(&it.stored)).collect();
        // What has left without a handover comes back with the last of its wave.
        let is_handed_over =
            |it: &&Instance| claims.get(&*it.stored.to_string()).is_some_and(Claim::is_adopted);
        if !remaining.iter().any(is_handed_over) {
            remaining.clear();
        }
        let let_go = ledger.releases.get(source).map(|it| &it.forgotten);
        let is_let_go =
            |it: &Instance| let_go.is_some_and(|all| all.contains_key(&it.stored.to_string()));
        remaining.retain(|it| is_handed_over(it) || is_let_go(it));
        let is_needed = |copy: &ModuleCopy| {
            remaining.iter().any(|it| it.stored.without_keys().0.starts_with(&copy.call.0))
        };
        let copies = self.undo(&undone, &mut root, is_needed)?;
        let unreleased = root.load_config(&self.history.draft)?;
        let released = instances_of(&releases.waves).chain(remaining.iter().copied());
        let released: HashSet<_> = released.map(|it| it.stored.clone()).collect();
        // Helpers are chosen anew.
        root.mark(|it| released.contains(&it.stored) && !helpers::may_follow(it, &secrets));
        if !remaining.is_empty() {
            let wave = self.release_again(&undone, &mut root, &releases.settings, &secrets)?;
            releases.waves.push(ReleasedWave { copies: [copies, wave.copies].concat(), ..wave });
        }
        let still_held = InstanceSet::of(instances_of(&releases.waves));
        wanted.extend(
            instances_of(&undone).filter(|it| !still_held.has(it)).map(|it| it.stored.clone()),
        );
        let config = root.load_config(&self.history.draft)?;
        let is_shared = matches!(root.method(&config, &releases.settings)?, Method::SharedCode(_));
        let returning = Returning {
            scope,
            root: &root,
            in_state,
            config: &config,
            holdings: &holdings,
            wanted: &wanted,
            present: &present,
            still_held: &still_held,
            reverted: &reverted,
            is_read: failure.is_none(),
            // Terragrunt has yet to fetch the source that a unit is pointed back at.
            is_unjudged: (undone.is_empty() && is_shared)
                || (root.is_unit() && root.home.cache.is_none()),
        };
        let (back, imports) = self.imports(&returning, &secrets)?;
        if back.is_empty() {
            return self.history.put(source, releases, &root, &unreleased, &secrets);
        }
        self.warnings.extend(failure.map(|failure| {
            format!("the state cannot be read, so everything gets an `import` block, which does nothing to what the state still has: {failure}")
        }));
        self.stage_imports(source, &root, &config, undone.is_empty() && is_shared, imports)?;
        self.instances += back.len();
        let owners = holdings.iter().filter(|it| back.contains(&it.instance.stored));
        let addresses =
            owners.map(|it| it.owner.address.clone()).chain(back.iter().map(Address::to_string));
        self.returned.insert(source.to_owned(), addresses.collect());
        self.diff +=
            &secrets.mask(&self.history.draft.since(&earlier_changes).diff(config.directory()));
        self.history.put(source, releases, &root, &unreleased, &secrets)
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

impl Scope<'_> {
    /// Gives the identities, and for each of their states whether one of them is handed over.
    fn select<'a>(&self, ledger: &'a Ledger) -> (BTreeSet<String>, BTreeMap<&'a str, bool>) {
        let (mut identities, mut sources) = (BTreeSet::new(), BTreeMap::new());
        for (identity, record) in &ledger.resources {
            for owner in record.owners.iter().filter(|owner| owner.is_terraform()) {
                let is_selected = match self {
                    Self::Undo(source) => owner.source == *source,
                    Self::Rollback(selected, _) => selected.contains(identity),
                };
                if is_selected {
                    identities.insert(identity.clone());
                    *sources.entry(&*owner.source).or_default() |= record.phase > Phase::Generated;
                }
            }
        }
        (identities, sources)
    }
}

/// Without the code nothing can be imported, so the state must be seen to have everything.
fn confirm_kept(finder: &Finder, source: &str, mut holdings: Vec<Holding>) -> Result<()> {
    let state = finder.state_file(source)?.unwrap_or_default().instances;
    holdings::follow(&mut holdings, state.iter());
    let present = InstanceSet::of(&state);
    let is_kept = |it: &Holding| present.has(&it.instance) && !it.is_asked;
    match holdings.iter().find(|it| it.is_selected && it.is_handed_over && !is_kept(it)) {
        None => Ok(()),
        Some(holding) => Err(hinted(
            format!(
                "nothing shows that {source:?} still manages {}, and its Terraform directory is not known",
                holding.owner.address
            ),
            "give it with --terraform-dir, for one state at a time",
        )),
    }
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
            wave.record.take_if(|_| wave.instances.iter().any(is_wanted));
            add_absent(instances, wave.instances.extract_if(.., |instance| is_wanted(instance)));
            releases.waves.push(wave);
        } else {
            add_absent(instances, wave.instances.iter().cloned());
            undone.push(wave);
        }
    }
    undone
}
