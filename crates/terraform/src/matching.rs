//! Finding what the ledger has handed over, and what the user names, among a state's instances.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::state::address::Address;

use crate::claims::Claim;
use crate::config::Config;
use crate::config::moves::Moves;
use crate::helpers;
use crate::instance::{Instance, InstanceSet};
use crate::planner::refusal::Refusal;
use crate::secrets::Secrets;

/// How the instances that are due stand in the state.
#[derive(Default)]
pub struct Matching {
    /// By the address and the id in the ledger: the address in the state.
    addresses: HashMap<(String, Option<String>), Address>,
    pub refusals: Vec<Refusal>,
}

impl Matching {
    /// Marks the instances that the ledger knows, and of those the ones that are to leave.
    pub fn of(
        claims: &BTreeMap<&str, Claim>,
        is_due: impl Fn(&Claim) -> bool,
        config: &Config,
        instances: &mut [Instance],
    ) -> Result<Self> {
        let moves = Moves::of(config);
        let positions: HashMap<_, _> =
            instances.iter().enumerate().map(|(at, it)| (it.address.clone(), at)).collect();
        let unclaimed = instances.iter().enumerate().filter(|(_, it)| {
            !claims.get(&*it.stored.to_string()).is_some_and(|own| own.has_id(it.id()))
        });
        let unclaimed: HashMap<_, _> =
            unclaimed.map(|(at, it)| (identity(it.terraform_type(), it.id()), at)).collect();
        let mut matching = Self::default();
        for (text, claim) in claims {
            let address: Address = text.parse()?;
            let twin =
                unclaimed.get(&identity(&claim.owner.terraform_type, claim.owner.id.as_deref()));
            // A release gives instances other keys, and its `moved` blocks may have been deleted.
            let rekeyed =
                twin.filter(|at| instances[**at].stored.without_keys() == address.without_keys());
            let found = positions.get(&moves.follow(&address)).or(rekeyed);
            let twin = twin.map(|at| instances[*at].stored.clone());
            let mut found = found.map(|at| &mut instances[*at]);
            found.iter_mut().for_each(|instance| instance.is_claimed = true);
            let (reason, step) = match (found, twin) {
                _ if !is_due(claim) => continue,
                (Some(instance), _) if claim.has_id(instance.id()) && instance.has_deposed => (
                    "it has a deposed object, which would be forgotten too".into(),
                    "Run `terraform apply` to finish the replacement.",
                ),
                (Some(instance), _) if claim.has_id(instance.id()) => {
                    (instance.leaves, instance.was_released) = (true, claim.is_asked);
                    let owner = ((*text).to_owned(), claim.owner.id.clone());
                    matching.addresses.insert(owner, instance.stored.clone());
                    continue;
                }
                (_, Some(twin)) => (
                    format!("it seems to be at {twin} now"),
                    "If so, run `tf2kcc migrate`, or add a `moved` block from the one address to the other.",
                ),
                _ if claim.is_asked => continue,
                (Some(_), None) => (
                    "the state has another object at its address now".into(),
                    "Run `tf2kcc migrate`, which says what to do with the manifest of the old one. Then hand the new one over.",
                ),
                (None, None) => (
                    "the state does not have it, and no release has made it leave".into(),
                    "If a release was reverted in Git after its apply, revert the revert, or import it with `tf2kcc rollback`. Otherwise run `tf2kcc migrate` with all states: it follows a move, and says what to do about a deletion.",
                ),
            };
            let steps = vec![step.into(), "Run `tf2kcc release` again.".into()];
            matching.refusals.push(Refusal { instances: vec![address], reason, steps });
        }
        Ok(matching)
    }

    /// Marks the owners that the code now asks to be forgotten, and no other that the state has.
    /// Each takes the address that the plan check will see.
    pub fn mark_asked(&self, ledger: &mut Ledger, source: &str, state: &[Instance]) {
        let leaving: HashSet<_> =
            state.iter().filter(|it| it.leaves).map(|it| &it.stored).collect();
        let present = InstanceSet::of(state);
        let owners = ledger.resources.values_mut().flat_map(|record| &mut record.owners);
        for owner in owners.filter(|owner| owner.source == source) {
            let address = self.addresses.get(&(owner.address.clone(), owner.id.clone()));
            if let Some(address) = address.filter(|it| leaving.contains(it)) {
                owner.address = address.to_string();
                owner.ask_to_forget();
            } else if present.has_owner(owner) {
                owner.forgetting = None;
            }
        }
    }
}

fn identity(terraform_type: &str, id: Option<&str>) -> (String, Option<String>) {
    (terraform_type.to_owned(), id.map(str::to_owned))
}

/// Marks what the user has named, and gives the warnings for it. A module's name does not stand
/// for a secret in it.
pub fn mark_named(
    named: &[Address],
    forgotten: &BTreeMap<String, Option<String>>,
    instances: &mut [Instance],
    secrets: &Secrets,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for given in named {
        let is_it = |it: &Instance| helpers::is_named_by(&it.stored, given);
        let has_left =
            |text: &String| text.parse().is_ok_and(|it| helpers::is_named_by(&it, given));
        if !instances.iter().any(is_it) && !forgotten.keys().any(has_left) {
            return Err(hinted(
                format!("--forget {given} names nothing in the state"),
                "give an address that `terraform state list` shows",
            ));
        }
        for instance in instances.iter_mut().filter(|it| is_it(it) && !it.leaves) {
            let address = &instance.stored;
            if instance.has_deposed {
                warnings.push(format!("{address} has a deposed object, so it stays"));
                continue;
            } else if helpers::holds_secret(instance, secrets) {
                if given.0.len() < address.0.len() {
                    warnings.push(format!(
                        "{address} holds a secret, so it stays unless you name it by itself"
                    ));
                    continue;
                }
                warnings.push(format!(
                    "{address} holds a secret, of which the state may have the only copy. Save it before you apply: `terraform state pull` shows it"
                ));
            } else if !helpers::is_helper(instance.terraform_type()) {
                warnings
                    .push(format!("{address} has not been handed over, so nothing will manage it"));
            }
            instance.leaves = true;
        }
    }
    Ok(warnings)
}
