//! What the ledger says of one state's instances.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase};

use super::instance::{Instance, InstanceSet};

/// A Terraform instance that owns records. An IAM binding owns one for each member.
pub struct Claim<'a> {
    pub owner: &'a Owner,
    /// That of the record that is least far.
    pub phase: Phase,
    /// Whether all its objects are in `manifests/`, or wait only for the read that a handover makes.
    pub is_safe: bool,
    /// Whether a release has asked its state to forget it.
    pub is_asked: bool,
}

impl Claim<'_> {
    pub fn is_adopted(&self) -> bool {
        self.phase >= Phase::Adopted
    }

    pub fn has_id(&self, id: Option<&str>) -> bool {
        self.owner.id.is_none() || self.owner.id.as_deref() == id
    }
}

/// By the instance's address. A resource and its replacement have the same one, so there the
/// claim on what `state` has comes first, and then the one that a release has asked for.
pub fn of<'a>(
    ledger: &'a Ledger,
    source: &str,
    state: &[Instance],
) -> BTreeMap<&'a str, Claim<'a>> {
    let mut by_id = BTreeMap::new();
    for record in ledger.resources.values() {
        for owner in record.owners.iter().filter(|it| it.source == source && !it.has_left) {
            let new = Claim { owner, phase: record.phase, is_safe: true, is_asked: true };
            let claim = by_id.entry((owner.address.as_str(), owner.id.as_deref())).or_insert(new);
            claim.phase = claim.phase.min(record.phase);
            claim.is_safe &= record.file.starts_with("manifests/") || record.needs_refresh;
            claim.is_asked &= owner.forgetting.is_some() || record.is_released();
        }
    }
    let present = InstanceSet::of(state);
    let mut claims: Vec<_> = by_id.into_values().collect();
    claims.sort_by_cached_key(|claim| (present.has_owner(claim.owner), claim.is_asked));
    claims.into_iter().map(|claim| (claim.owner.address.as_str(), claim)).collect()
}

/// Tells which of the ledger's states this one is. Addresses repeat across states, so they count
/// only together with the id.
pub fn choose_source(
    ledger: &Ledger,
    named: Option<&str>,
    lineage: Option<&str>,
    instances: &[Instance],
) -> Result<String> {
    let present: HashSet<_> = instances.iter().map(|it| (it.stored.to_string(), it.id())).collect();
    let mut overlaps: BTreeMap<&str, usize> = BTreeMap::new();
    let owners = ledger.resources.values().flat_map(|record| &record.owners);
    for owner in owners.filter(|owner| !owner.address.starts_with("//")) {
        let is_present = present.contains(&(owner.address.clone(), owner.id.as_deref()));
        *overlaps.entry(&owner.source).or_default() += usize::from(is_present);
    }
    let choices = overlaps.keys().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    let refuse = |cause: String| {
        hinted(
            cause,
            format!("check the directory and its workspace, or give --source one of: {choices}"),
        )
    };
    let agrees = |name: &str| Some(ledger.sources.get(name)?.lineage.as_deref()? == lineage?);
    if overlaps.is_empty() {
        return Err(hinted(
            "tf2kcc.lock lists no resource from a Terraform state",
            "give the folder that `tf2kcc migrate --out` wrote",
        ));
    }
    if let Some(name) = named {
        return match overlaps.get(name) {
            None => Err(refuse(format!("tf2kcc.lock has no state named {name:?}"))),
            Some(0) if agrees(name) == Some(false) => {
                Err(refuse(format!("this is another state than {name:?}")))
            }
            Some(_) => Ok(name.to_owned()),
        };
    }
    let ranks = overlaps.iter().map(|(name, overlap)| ((agrees(name), *overlap), *name));
    let mut ranks: Vec<_> = ranks.filter(|((agrees, _), _)| *agrees != Some(false)).collect();
    ranks.sort_by(|a, b| b.cmp(a));
    // A plan has no lineage. If it shares nothing with the only state, the plan check says so.
    match ranks[..] {
        [(best, _), (next, _), ..] if best == next => {
            Err(refuse("several states in tf2kcc.lock could be this one".into()))
        }
        [((None, 0), _), ..] if overlaps.len() > 1 || lineage.is_some() => {
            Err(refuse("no state in tf2kcc.lock is known to be this one".into()))
        }
        [(_, name), ..] => Ok(name.to_owned()),
        [] => Err(refuse("no state in tf2kcc.lock has this state's lineage".into())),
    }
}
