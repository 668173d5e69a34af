//! What a configuration's `moved` and `removed` blocks do to an address.

use std::collections::HashMap;

use tf2kcc_core::state::address::Address;

use super::Config;
use super::syntax::Kind;
use crate::tool::Flavor;

/// Terraform rejects a cycle; this only keeps one from hanging the run.
const MAX_CHAIN: usize = 100;

pub struct Moves {
    /// `to` by the declaring module and `from`.
    rules: HashMap<(Address, Address), Address>,
}

pub struct Removal {
    pub position: String,
    pub destroys: bool,
}

impl Moves {
    pub fn of(config: &Config) -> Self {
        let mut rules = HashMap::new();
        for call in config.root.tree() {
            for (_, item) in call.module.find(&Kind::Moved) {
                if let (Some(from), Some(to)) = (item.address("from"), item.address("to")) {
                    rules.insert((call.address.clone(), from), to);
                }
            }
        }
        Self { rules }
    }

    /// The address that an instance has after the next apply.
    pub fn follow(&self, address: &Address) -> Address {
        let chain = std::iter::successors(Some(address.clone()), |address| self.next(address));
        chain.take(MAX_CHAIN).last().unwrap_or_default()
    }

    fn next(&self, address: &Address) -> Option<Address> {
        let length = if self.rules.is_empty() { 0 } else { address.0.len() };
        let mut parts = (1..=length).rev().flat_map(|end| (0..end).map(move |start| (start, end)));
        parts.find_map(|(start, end)| {
            let (module, rest) = (&address.0[..start], &address.0[end..]);
            let declarer = Address(module.to_vec()).without_keys();
            let to = self.destination(declarer, Address(address.0[start..end].to_vec()))?;
            Some(Address([module, &to.0, rest].concat()))
        })
    }

    fn destination(&self, declarer: Address, from: Address) -> Option<Address> {
        let mut rule = (declarer, from);
        if let Some(to) = self.rules.get(&rule) {
            return Some(to.clone());
        }
        // A block with a key on neither side moves every instance, and each keeps its key.
        let key = rule.1.0.last_mut()?.key.take()?;
        let mut to = self.rules.get(&rule)?.clone();
        to.0.last_mut().filter(|last| last.key.is_none())?.key = Some(key);
        Some(to)
    }
}

/// The `removed` blocks that are in force, by the address that they cover.
pub fn removals(config: &Config) -> HashMap<Address, Removal> {
    let mut removals = HashMap::new();
    for call in config.root.tree() {
        let blocks = call.module.find(&Kind::Removed);
        for (file, item) in blocks.into_iter().filter(|(file, _)| !file.is_override()) {
            let Some(from) = item.address("from") else { continue };
            let destroys = match item.argument("lifecycle.destroy") {
                Some(destroy) => destroy.constant != Some(false.into()),
                None => config.flavor != Flavor::OpenTofu,
            };
            let removal = Removal { position: config.position(file, item.span.start), destroys };
            removals.insert(Address([&*call.address.0, &from.0].concat()), removal);
        }
    }
    removals
}
