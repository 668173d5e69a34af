//! What a release does to each module call.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use tf2kcc_core::state::address::Address;

use crate::copy::ModuleCopy;
use crate::instance::Instance;
use crate::planner::refusal::Refusal;
use crate::planner::{EditSummary, and_callers};

#[derive(Default)]
pub struct CallPreview {
    /// Without keys, and empty for the root module. What its own children hold counts for them.
    pub call: Address,
    pub released: usize,
    /// Helpers, and what the user has named.
    pub forgotten_too: usize,
    pub refused: usize,
    pub staying: usize,
    /// What becomes of its code.
    pub edit: Option<String>,
}

pub(crate) fn by_call(
    instances: &[Instance],
    refusals: &[Refusal],
    summary: &EditSummary,
    copies: &[ModuleCopy],
) -> Vec<CallPreview> {
    let refused: HashSet<_> = refusals.iter().flat_map(|refusal| &refusal.instances).collect();
    let mut calls: BTreeMap<Address, CallPreview> = BTreeMap::new();
    for instance in instances {
        let call =
            calls.entry(instance.stored.without_keys().parent().unwrap_or_default()).or_default();
        *match (instance.leaves, instance.is_claimed) {
            (true, true) => &mut call.released,
            (true, false) => &mut call.forgotten_too,
            _ if refused.contains(&instance.stored) => &mut call.refused,
            _ => &mut call.staying,
        } += 1;
    }
    let edit = |call: &Address| {
        let copy = and_callers(call).find_map(|it| copies.iter().find(|copy| copy.call == it));
        match and_callers(call).find(|it| summary.deleted_calls.contains(it)) {
            Some(deleted) if deleted == *call => Some("the call goes".to_owned()),
            Some(deleted) => Some(format!("it goes with {deleted}")),
            None if !summary.edited_modules.contains(call) => None,
            None => Some(match copy {
                Some(copy) => format!("a copy in {} is edited", copy.directory.display()),
                None => "its code is edited".to_owned(),
            }),
        }
    };
    calls
        .into_iter()
        .map(|(call, counts)| CallPreview { edit: edit(&call), call, ..counts })
        .collect()
}

impl fmt::Display for CallPreview {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.released, "released"),
            (self.forgotten_too, "forgotten too"),
            (self.refused, "REFUSED"),
            (self.staying, "left with Terraform"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        let name =
            if self.call.0.is_empty() { "the root module".into() } else { self.call.to_string() };
        write!(out, "{name}: {}", counts.join(", "))?;
        self.edit.iter().try_for_each(|edit| write!(out, "; {edit}"))
    }
}
