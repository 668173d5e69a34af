//! What a run knows of the states that are not among its sources, and of what has left a state.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use crate::model::filter::Selector;
use crate::model::ledger::{Ledger, Owner};
use crate::model::source::Source;

crate::model::finding::codes! {
    LEFT_STATE = "left-state", Blocked,
        "A resource that was handed over has left its state, and no release made it. If Terraform has destroyed or revoked it, Config Connector would bring it back.",
        "If it was destroyed, replaced or revoked, delete its object from the folder and from the cluster, and run `tf2kcc migrate`. If it has moved, migrate the state that has it. If Terraform was meant to forget it, run `tf2kcc migrate --mark-released ADDRESS`.";
    STATE_GONE = "state-gone", Blocked,
        "The folder has manifests from a state that no longer exists, or that the settings no longer list. If its resources were destroyed, Config Connector would create them again.",
        "Add the state to the sources again. If it is gone for good, run `tf2kcc migrate --drop-state NAME`.";
    WRONG_STATE = "wrong-state", Blocked,
        "The state is an older copy, or another state, than the one from which resources were handed over. It cannot show who owns them.",
        "Give the current state. If this is the one, run `tf2kcc migrate --trust-state`.";
}

#[derive(Clone, Debug, Default)]
pub struct Departures {
    /// By name: the ledger's states that the run should have among its sources.
    pub expected: BTreeMap<String, Absence>,
    /// As source and address: what a state that is not in the run was seen to have no more.
    pub moved_out: BTreeSet<(String, String)>,
    /// The states that the user calls gone for good.
    pub dropped: BTreeSet<String>,
    /// What the user has made Terraform forget without a release.
    pub released: Vec<Selector>,
    /// Whether a state is taken at its word although its lineage or its serial is not as recorded.
    pub trusts_states: bool,
}

/// Why a state may be missing from a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    Deleted,
    Unlisted,
}

impl Departures {
    pub fn has_moved_out(&self, owner: &Owner) -> bool {
        !self.moved_out.is_empty()
            && self.moved_out.contains(&(owner.source.clone(), owner.address.clone()))
    }
}

/// The owners in other states whose type and `id` these sources have too. Each may have moved.
pub fn shared_with<'a>(ledger: &'a Ledger, sources: &[Source]) -> Vec<&'a Owner> {
    let is_in_place = |name: &String| {
        let location = &ledger.sources[name].location;
        sources.iter().any(|source| source.location == *location)
    };
    let others: HashSet<&String> = ledger.sources.keys().filter(|it| !is_in_place(it)).collect();
    if others.is_empty() {
        return Vec::new();
    }
    let ids = ids(sources);
    let owners = ledger.resources.values().flat_map(|record| &record.owners);
    owners.filter(|owner| others.contains(&owner.source) && is_among(owner, &ids)).collect()
}

/// Of a source's owners, those that its state lacks now. Another state, or an older one, tells nothing.
pub fn lacking<'a>(ledger: &Ledger, owners: &[&'a Owner], state: &Source) -> Vec<&'a Owner> {
    let ids = ids(std::slice::from_ref(state));
    let is_from_it = |owner: &Owner| {
        ledger.sources.get(&owner.source).is_some_and(|record| {
            state.exhaustive
                && state.lineage.is_some()
                && record.lineage == state.lineage
                && record.mismatch(state.lineage.as_deref(), state.serial).is_none()
        })
    };
    owners.iter().copied().filter(|owner| is_from_it(owner) && !is_among(owner, &ids)).collect()
}

fn ids(sources: &[Source]) -> HashSet<(&str, &str)> {
    let resources = sources.iter().flat_map(|source| &source.resources);
    resources
        .filter_map(|it| {
            Some((&*it.terraform_type, it.attributes.get("id").and_then(Value::as_str)?))
        })
        .collect()
}

fn is_among(owner: &Owner, ids: &HashSet<(&str, &str)>) -> bool {
    owner.id.as_deref().is_some_and(|id| ids.contains(&(owner.terraform_type.as_str(), id)))
}
