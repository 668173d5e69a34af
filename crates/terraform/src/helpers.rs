//! Instances that leave a state without being handed over: helpers, and what the user names.

use std::collections::{HashMap, HashSet};

pub use tf2kcc_core::model::source::is_helper;
use tf2kcc_core::state::address::Address;

use crate::instance::Instance;
use crate::secrets::Secrets;

/// The state may have the only copy of it.
pub fn holds_secret(instance: &Instance, secrets: &Secrets) -> bool {
    let mut attributes = instance.attributes.as_object().into_iter().flatten();
    matches!(instance.terraform_type(), "random_password" | "random_bytes")
        || !instance.marked_values.is_empty()
        || attributes.any(|(_, value)| value.as_str().is_some_and(|text| secrets.are_in(text)))
}

/// Whether the helper's `id` is what its importer takes, and may stand in the code.
pub fn is_importable(helper: &Instance, secrets: &Secrets) -> bool {
    let types = ["random_id", "random_string", "random_uuid", "terraform_data", "time_static"];
    types.contains(&helper.terraform_type()) && !holds_secret(helper, secrets)
}

/// Whether it is a helper that needs no naming. One that the ledger knows is a resource like any other.
pub fn may_follow(instance: &Instance, secrets: &Secrets) -> bool {
    is_helper(instance.terraform_type()) && !instance.is_claimed && !holds_secret(instance, secrets)
}

/// The helpers in each module instance from which something leaves, and in which nothing else
/// stays.
pub fn following(
    instances: &[Instance],
    leaves: impl Fn(&Instance) -> bool,
    secrets: &Secrets,
) -> HashSet<Address> {
    let modules = |it: &Instance| {
        let all = std::iter::successors(it.address.parent(), Address::parent);
        all.filter(|module| !module.0.is_empty())
    };
    let (helpers, others): (Vec<_>, Vec<_>) =
        instances.iter().partition(|it| !leaves(it) && may_follow(it, secrets));
    let mut is_emptied = HashMap::new();
    for instance in others {
        modules(instance).for_each(|it| *is_emptied.entry(it).or_insert(true) &= leaves(instance));
    }
    let follows = |it: &&Instance| modules(it).any(|it| is_emptied.get(&it) == Some(&true));
    helpers.into_iter().filter(follows).map(|helper| helper.stored.clone()).collect()
}

/// Whether an address that the user gave stands for the instance. A part without a key stands for
/// every key, and a module for everything in it.
pub fn is_named_by(instance: &Address, given: &Address) -> bool {
    (1..=instance.0.len()).contains(&given.0.len())
        && given.0.iter().zip(&instance.0).all(|(given, actual)| {
            given.name == actual.name && (given.key.is_none() || given.key == actual.key)
        })
}
