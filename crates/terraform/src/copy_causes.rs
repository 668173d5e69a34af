//! What would avoid a module's copy. A call goes whole, and needs none, once nothing stays in it.

use std::collections::{BTreeMap, HashMap, HashSet};

use tf2kcc_core::state::address::Address;

use crate::copy::ModuleCopy;
use crate::helpers;
use crate::instance::Instance;
use crate::planner::and_callers;
use crate::planner::refusal::Refusal;
use crate::script::quote;
use crate::secrets::Secrets;

const BLOCKS_NAMED: usize = 3;

/// Why an instance stays.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    HeldBack,
    Refused,
    Secret,
    NoManifest,
}

/// Tells each copy what keeps its call.
pub fn explain(
    copies: &mut [ModuleCopy],
    instances: &[Instance],
    refusals: &[Refusal],
    secrets: &Secrets,
) {
    let refused: HashSet<_> = refusals.iter().flat_map(|refusal| &refusal.instances).collect();
    let mut by_call: HashMap<_, BTreeMap<Cause, Vec<Address>>> =
        copies.iter().map(|copy| (copy.call.clone(), BTreeMap::new())).collect();
    for instance in instances.iter().filter(|it| !it.leaves && !helpers::may_follow(it, secrets)) {
        let cause = match () {
            () if refused.contains(&instance.stored) => Cause::Refused,
            () if instance.is_claimed => Cause::HeldBack,
            () if helpers::is_helper(instance.terraform_type()) => Cause::Secret,
            () => Cause::NoManifest,
        };
        let block = instance.address.without_keys();
        for call in and_callers(&block) {
            by_call
                .get_mut(&call)
                .into_iter()
                .for_each(|it| it.entry(cause).or_default().push(block.clone()));
        }
    }
    for copy in copies {
        let causes = by_call.remove(&copy.call).unwrap_or_default();
        copy.remedies = causes.into_iter().map(|(cause, blocks)| remedy(cause, blocks)).collect();
    }
}

fn remedy(cause: Cause, mut blocks: Vec<Address>) -> String {
    blocks.sort();
    blocks.dedup();
    let named = blocks.iter().take(BLOCKS_NAMED).map(|it| match cause {
        Cause::Secret | Cause::NoManifest => format!("--forget {}", quote(&it.to_string())),
        Cause::HeldBack | Cause::Refused => it.to_string(),
    });
    let mut names = Vec::from_iter(named).join(if cause < Cause::Secret { ", " } else { " " });
    if blocks.len() > BLOCKS_NAMED {
        names += &format!(" and {} more", blocks.len() - BLOCKS_NAMED);
    }
    match cause {
        Cause::HeldBack => {
            format!("resolve or accept the findings of {names}, and hand them over too")
        }
        Cause::Refused => format!("settle the refusal of {names}"),
        Cause::Secret => format!("store the secret elsewhere, and give {names}"),
        Cause::NoManifest => {
            format!("migrate what has no manifest, or manage it in another way and give {names}")
        }
    }
}
