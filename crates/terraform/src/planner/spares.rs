//! The addresses that instances move to in order to be forgotten.
//!
//! `removed` takes no key, so single instances first move to a name of their own. And Terraform
//! counts forgetting as a change of the module in which it happens. A data source that waits for
//! that module is then not read until the apply, and whatever uses it is updated or replaced. So
//! where one may wait, instances leave their module first.

use std::collections::{HashMap, HashSet};

use tf2kcc_catalog::data_sources::secret_reader;
use tf2kcc_core::state::address::{Address, BlockName, Key};

use super::scope::ModuleScope;
use crate::blocks::Block;
use crate::config::Call;
use crate::config::moves::Removal;
use crate::config::syntax::{Argument, Item, Kind};

/// An instance of a block, by the instance of its module and its own key.
pub type MemberKey<'a> = (&'a ModuleScope<'a>, &'a Option<Key>);

pub struct Spares<'a> {
    root: &'a Call,
    root_scope: &'a ModuleScope<'a>,
    removals: &'a HashMap<Address, Removal>,
    has_waiting_data: bool,
    taken: HashSet<Address>,
}

impl<'a> Spares<'a> {
    pub fn new(
        root: &'a Call,
        root_scope: &'a ModuleScope<'a>,
        removals: &'a HashMap<Address, Removal>,
    ) -> Self {
        let has_waiting_data = has_waiting_data(root, false);
        Self { root, root_scope, removals, has_waiting_data, taken: HashSet::new() }
    }

    fn leaves_module(&self, call: &Call) -> bool {
        self.has_waiting_data && !call.address.0.is_empty()
    }

    /// For a block that goes with all its instances.
    pub fn forget_block(&mut self, call: &Call, name: &BlockName, all: &[MemberKey]) -> Vec<Block> {
        let removed = Block::Removed { from: call.address.join(name, None) };
        if !self.leaves_module(call) {
            return vec![removed];
        }
        let mut blocks = self.forget_instances(call, name, all);
        // A later run tells by it that a call has been deleted on purpose.
        blocks.extend(name.is_module().then_some(removed));
        blocks
    }

    pub fn forget_instances(
        &mut self,
        call: &Call,
        name: &BlockName,
        leaving: &[MemberKey],
    ) -> Vec<Block> {
        let leaves_module = self.leaves_module(call);
        let (home, spare) = if leaves_module {
            let labels = call.address.0.iter().map(|it| &it.name).chain([name]);
            let label = labels.map(|it| it.label.as_str()).collect::<Vec<_>>().join("_");
            (self.root, self.free_name(self.root, &[self.root_scope], &name.kind, &label))
        } else {
            let mut scopes: Vec<_> = leaving.iter().map(|(scope, _)| *scope).collect();
            scopes.dedup_by_key(|scope| &scope.address);
            (call, self.free_name(call, &scopes, &name.kind, &name.label))
        };
        let moved = |&(scope, key): &MemberKey| {
            let from = scope.address.join(name, key.clone());
            let to = match leaves_module {
                true => home.address.join(&spare, Some(key_of(&from))),
                // Without a key on either side, Terraform would take it for a move of the block.
                false => scope.address.join(&spare, key.clone().or(Some(Key::Count(0)))),
            };
            Block::Moved { from, to }
        };
        let removed = Block::Removed { from: home.address.join(&spare, None) };
        leaving.iter().map(moved).chain([removed]).collect()
    }

    fn free_name(
        &mut self,
        call: &Call,
        scopes: &[&ModuleScope],
        kind: &str,
        label: &str,
    ) -> BlockName {
        let mut name = BlockName::new(kind, format!("{label}_released"));
        for number in 2.. {
            let address = call.address.join(&name, None);
            if call.module.declaration(&name).is_none()
                && !self.removals.contains_key(&address)
                && scopes.iter().all(|scope| !scope.blocks.contains_key(&name))
                && self.taken.insert(address)
            {
                break;
            }
            name.label = format!("{label}_released_{number}");
        }
        name
    }
}

/// The key under which an instance of any module stands in the root module.
pub fn key_of(instance: &Address) -> Key {
    Key::ForEach(instance.to_string().replace('"', ""))
}

/// A data source waits for what its own `depends_on` names and that of each call above it. With a
/// condition, it waits for all that it depends on in any way.
fn has_waiting_data(call: &Call, is_waiting: bool) -> bool {
    let waits = |item: &Item| {
        let mut named = item.argument("depends_on").into_iter().flat_map(|it| &it.references);
        is_waiting || named.any(|it| matches!(it.root.as_str(), "module" | "var" | "local"))
    };
    let mut data_sources = call.module.find(&Kind::Data).into_iter();
    // A release can add one for the secret of a resource.
    let may_gain = |(_, item): (_, &Item)| matches!(&item.kind, Kind::Named(it) if secret_reader(&it.kind).is_some());
    (is_waiting && (call.is_unread() || call.module.items().any(may_gain)))
        || data_sources.any(|(_, it)| waits(it) || it.arguments.iter().any(Argument::is_condition))
        || call.children.iter().any(|(name, child)| {
            has_waiting_data(child, call.module.declaration(name).is_some_and(|(_, it)| waits(it)))
        })
}
