//! How a state's earlier releases stand now, by the ledger, the code and the state.

use std::collections::BTreeMap;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::forgetting::{SeenInstance, SeenState};
use tf2kcc_core::model::ledger::{Ledger, Phase};

use crate::claims::Claim;
use crate::copy::ModuleCopy;
use crate::history::History;
use crate::instance::{Instance, InstanceSet};
use crate::kept_values::add_absent;
use crate::root::Root;
use crate::wave::Releases;
use crate::wave::{ReleasedWave, instances_of};

/// Brings the phases up to date with the state. A release that the code shows has asked for its
/// instances to be forgotten, even if the ledger has been reverted or was never saved.
pub fn observe(ledger: &mut Ledger, source: &str, root: &Root, releases: &Releases) -> Result<()> {
    let asked = InstanceSet::of(instances_of(&releases.waves));
    for record in ledger.resources.values_mut().filter(|record| record.phase == Phase::Adopted) {
        let unmarked = record.owners.iter_mut().filter(|it| it.forgetting.is_none());
        for owner in unmarked.filter(|it| it.source == source && asked.has_owner(it)) {
            owner.ask_to_forget();
            owner.has_left = false;
        }
    }
    let instances = root.instances.iter().map(|it| SeenInstance {
        address: it.stored.to_string(),
        terraform_type: it.terraform_type(),
        id: it.id(),
    });
    let (lineage, instances) = (root.lineage.as_deref(), instances.collect());
    let seen = ledger.observe(source, &SeenState { lineage, serial: root.serial, instances });
    seen.map_err(|mismatch| {
        hinted(
            format!("what was read as {source:?} {mismatch}"),
            "give the current state; if this one has replaced it, run `tf2kcc migrate` first",
        )
    })
}

/// What the ledger lets leave one state.
pub struct Standing<'a> {
    pub claims: &'a BTreeMap<&'a str, Claim<'a>>,
    pub forgotten: &'a BTreeMap<String, Option<String>>,
}

impl Standing<'_> {
    /// Whether an earlier run has let it go without a handover.
    pub fn has_let_go(&self, instance: &Instance) -> bool {
        let id = self.forgotten.get(&instance.stored.to_string());
        id.is_some_and(|id| id.is_none() || id.as_deref() == instance.id())
    }

    fn claim(&self, instance: &Instance) -> Option<&Claim<'_>> {
        let claim = self.claims.get(&*instance.stored.to_string());
        claim.filter(|claim| claim.is_adopted() && claim.has_id(instance.id()))
    }
}

/// Takes from the history what has to be drafted again, and gives its instances and kept copies:
/// waves whose edits have waited for a script, and unapplied ones that are no longer whole or hold
/// what is no longer adopted. Those that the state has forgotten already are added to it.
pub fn reopen(
    releases: &mut Releases,
    root: &mut Root,
    history: &mut History,
    standing: &Standing,
) -> Result<ReleasedWave> {
    let present = InstanceSet::of(&root.instances);
    let is_withdrawn =
        |it: &Instance| present.has(it) && standing.claim(it).is_none() && !standing.has_let_go(it);
    let mut first = releases.waves.len();
    for (position, wave) in releases.waves.iter().enumerate().rev() {
        let is_unapplied = wave.instances.iter().any(|it| present.has(it));
        if wave.instances.iter().any(is_withdrawn)
            || (is_unapplied && !wave.is_in_place(&history.draft, root)?)
        {
            first = position;
        }
    }
    let (mut reopened, base) = (ReleasedWave::default(), root.home.directory.clone());
    for wave in releases.waves.split_off(first).into_iter().rev() {
        let is_wanted = !wave.instances.iter().all(is_withdrawn);
        let keeps = |copy: &ModuleCopy, draft: &_| is_wanted && copy.is_in_place(draft, &base);
        reopened.copies.splice(..0, wave.undo(&mut history.draft, root, keeps, &mut Vec::new())?);
        reopened.instances.extend(wave.instances);
    }
    let awaiting = releases.waves.extract_if(.., |wave| wave.awaits_edit);
    reopened.instances.extend(awaiting.flat_map(|wave| wave.instances));
    // Only the code has been reverted, so Terraform would create these again.
    let is_released =
        |it: &Instance| standing.claim(it).is_some_and(|it| it.is_asked) || standing.has_let_go(it);
    reopened
        .instances
        .extend(std::mem::take(&mut releases.reverted).into_iter().filter(is_released));
    add_absent(&mut root.instances, reopened.instances.iter().cloned());
    Ok(reopened)
}
