//! What the ledger has from one state, and how each of those instances stands in it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde_json::json;
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase};
use tf2kcc_core::state::address::Address;

use crate::instance::{Instance, InstanceSet};

/// A Terraform instance that the ledger knows.
pub struct Holding<'a> {
    pub owner: &'a Owner,
    /// Of one of its records.
    pub identity: &'a str,
    /// All that the ledger knows of it.
    pub instance: Instance,
    pub is_selected: bool,
    pub is_handed_over: bool,
    pub is_asked: bool,
}

pub fn of<'a>(
    ledger: &'a Ledger,
    source: &str,
    selected: &BTreeSet<String>,
) -> Result<Vec<Holding<'a>>> {
    let mut holdings = BTreeMap::new();
    for (identity, record) in &ledger.resources {
        // The state to which a resource has moved is its owner now.
        let has_moved = |it: &Owner| it.has_left && record.owners.iter().any(|it| !it.has_left);
        let owners = record.owners.iter().filter(|it| it.source == source && it.is_terraform());
        for owner in owners.filter(|owner| !has_moved(owner)) {
            let mut attributes = json!(record.exports);
            for (name, attribute) in [("project-id=", "project"), ("member=", "member")] {
                if let Some(value) = identity.split(' ').find_map(|it| it.strip_prefix(name)) {
                    attributes[attribute] = value.into();
                }
            }
            attributes["id"] = json!(owner.id);
            let instance = Instance::at(owner.address.parse()?, attributes);
            let holding = holdings.entry((&owner.address, &owner.id)).or_insert(Holding {
                owner,
                identity,
                instance,
                is_selected: false,
                is_handed_over: false,
                is_asked: false,
            });
            holding.is_selected |= selected.contains(identity);
            holding.is_handed_over |= record.phase > Phase::Generated;
            holding.is_asked |= owner.forgetting.is_some() || record.is_released();
        }
    }
    Ok(holdings.into_values().collect())
}

/// Gives each the address that it has in the state or in a release's record, if that is another.
pub fn follow<'a>(holdings: &mut [Holding], known: impl Iterator<Item = &'a Instance>) {
    let in_place = InstanceSet::of(holdings.iter().map(|holding| &holding.instance));
    let known: Vec<_> = known.collect();
    let taken: HashSet<_> = known.iter().map(|it| (&it.stored, it.id())).collect();
    // An `id` is not unique for every type, so it tells a move only to an address that is new.
    let moved = known.iter().filter(|it| !in_place.has(it));
    let moved: HashMap<_, &Address> =
        moved.filter_map(|it| Some(((it.terraform_type(), it.id()?), &it.stored))).collect();
    for Holding { instance, owner, .. } in holdings {
        let id = owner.id.as_deref();
        let address = id.and_then(|id| moved.get(&(owner.terraform_type.as_str(), id)));
        if let Some(address) = address.filter(|_| !taken.contains(&(&instance.stored, id))) {
            *instance = Instance::at((*address).clone(), instance.attributes.take());
        }
    }
}
