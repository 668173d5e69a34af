//! Choosing the blocks and keys to take out, so that exactly the leaving instances go.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tf2kcc_core::state::address::{Address, BlockName, Key};

use super::refusal::Obstacle;
use super::scope::{ModuleScope, ScopeMember};
use crate::blocks::Block;
use crate::config::moves::Removal;
use crate::config::references::{Reference, TraversalStep};
use crate::config::sharing::Sharing;
use crate::config::syntax::Kind;
use crate::config::{Call, Repetition};
use crate::instance::Instance;

#[derive(PartialEq)]
pub enum Extent {
    Whole,
    Keys(BTreeSet<Key>),
}

/// A module that may be edited, and those of its instances that stay.
pub struct Site<'a> {
    pub call: &'a Call,
    pub scopes: Vec<&'a ModuleScope<'a>>,
}

#[derive(Default)]
pub struct Selection<'a> {
    /// By the block's address without keys.
    pub extents: BTreeMap<Address, Extent>,
    pub sites: Vec<Site<'a>>,
    pub blocks: Vec<Block>,
    pub refused: Vec<(Address, Obstacle, Vec<&'a Instance>)>,
}

pub struct InstanceSelector<'a> {
    pub sharing: &'a Sharing,
    pub removals: &'a HashMap<Address, Removal>,
    /// Blocks whose edits have failed in an earlier round.
    pub obstacles: &'a HashMap<Address, Obstacle>,
    pub selection: Selection<'a>,
}

/// One block's instances, in all instances of its module.
struct Group<'a> {
    block: Address,
    name: &'a BlockName,
    members: Vec<(&'a ModuleScope<'a>, &'a Option<Key>, &'a ScopeMember<'a>)>,
}

impl Extent {
    /// Whether the reference picks a leaving instance. It is open if it may pick either sort.
    pub fn covers(&self, reference: &Reference) -> Option<bool> {
        let Self::Keys(keys) = self else { return Some(true) };
        let label = reference.steps.get(1).and_then(TraversalStep::member)?;
        let is_index = label.parse().is_ok_and(|index| keys.contains(&Key::Count(index)));
        Some(is_index || keys.contains(&Key::ForEach(label)))
    }
}

impl<'a> InstanceSelector<'a> {
    /// `inherited` is why a module further up must stay as it is.
    pub fn module(
        &mut self,
        call: &'a Call,
        scopes: Vec<&'a ModuleScope<'a>>,
        inherited: Option<&Obstacle>,
    ) {
        let objection =
            inherited.cloned().or_else(|| self.sharing.objection(call).map(Obstacle::Shared));
        for mut group in groups(&call.address, &scopes) {
            if call.module.declaration(group.name).is_none() && !call.is_unread() {
                self.undeclared(group);
                continue;
            }
            let obstacle = objection.clone().or_else(|| self.obstacles.get(&group.block).cloned());
            let obstacle = obstacle.or_else(|| group.held_by_provider(call));
            if obstacle.is_none() {
                self.take_out(call, &mut group);
            }
            match (call.children.get(group.name), obstacle) {
                // What keeps the call from going says more than that its code is shared.
                (Some(child), Some(obstacle))
                    if objection.is_none() && self.sharing.objection(child).is_some() =>
                {
                    self.refuse(&group, obstacle);
                }
                (Some(child), _) => self.module(child, group.scopes(), objection.as_ref()),
                (None, Some(obstacle)) => self.refuse(&group, obstacle),
                (None, None) if scopes.len() == 1 && group.is_counted(call) => {
                    let all = group.instances().map(|it| it.address.clone()).collect();
                    self.refuse(&group, Obstacle::MiddleIndex(all));
                }
                (None, None) => self.refuse(&group, Obstacle::KeptElsewhere),
            }
        }
        if objection.is_none() && !scopes.is_empty() {
            self.selection.sites.push(Site { call, scopes });
        }
    }

    /// Takes out the whole block, or else what keys it can. The rest is left in the group.
    fn take_out(&mut self, call: &Call, group: &mut Group<'a>) {
        let staying = group.members.iter().filter(|(_, _, member)| !member.leaves_wholly());
        let staying: BTreeSet<_> = staying.map(|(_, key, _)| *key).collect();
        let Some(last_staying) = staying.last() else {
            self.selection.extents.insert(group.block.clone(), Extent::Whole);
            self.selection.blocks.push(Block::Removed { from: group.block.clone() });
            return group.members.clear();
        };
        let repetition = call.module.repetition(group.name);
        let can_go = |key: &Option<Key>| match (repetition, key) {
            (Repetition::ForEach, Some(Key::ForEach(_))) => !staying.contains(key),
            (Repetition::Count, Some(Key::Count(_))) => key > *last_staying,
            _ => false,
        };
        let spare = self.spare_name(call, group);
        let mut keys = BTreeSet::new();
        for (scope, key, _) in group.members.extract_if(.., |(_, key, _)| can_go(key)) {
            let at = |name| scope.address.join(name, key.clone());
            self.selection.blocks.push(Block::Moved { from: at(group.name), to: at(&spare) });
            keys.extend(key.clone());
        }
        if !keys.is_empty() {
            self.selection.blocks.push(Block::Removed { from: call.address.join(&spare, None) });
            self.selection.extents.insert(group.block.clone(), Extent::Keys(keys));
        }
    }

    /// `removed` takes no key, so single instances first move to a name of their own.
    fn spare_name(&self, call: &Call, group: &Group) -> BlockName {
        let is_free = |name: &BlockName| {
            call.module.declaration(name).is_none()
                && !self.removals.contains_key(&call.address.join(name, None))
                && group.members.iter().all(|(scope, ..)| !scope.blocks.contains_key(name))
        };
        let BlockName { kind, label } = group.name;
        let numbered = (2..).map(|number| format!("{label}_released_{number}"));
        let labels = [format!("{label}_released")].into_iter().chain(numbered);
        labels.map(|label| BlockName::new(kind, label)).find(is_free).unwrap_or(group.name.clone())
    }

    /// The block has gone, in an earlier wave or by hand. Without `removed` it would be destroyed.
    fn undeclared(&mut self, group: Group<'a>) {
        let mut enclosing = std::iter::successors(Some(group.block.clone()), Address::parent);
        match enclosing.find_map(|address| self.removals.get(&address)) {
            Some(Removal { position, destroys: true }) => {
                self.refuse(&group, Obstacle::Destroyed(position.clone()));
            }
            Some(_) => {}
            None if group.name.is_module() => {
                groups(&group.block, &group.scopes())
                    .into_iter()
                    .for_each(|it| self.undeclared(it));
            }
            None if group.members.iter().all(|(_, _, member)| member.leaves_wholly()) => {
                self.selection.blocks.push(Block::Removed { from: group.block });
            }
            None => self.refuse(&group, Obstacle::Undeclared),
        }
    }

    fn refuse(&mut self, group: &Group<'a>, obstacle: Obstacle) {
        let leaving = group.leaving();
        if !leaving.is_empty() {
            self.selection.refused.push((group.block.clone(), obstacle, leaving));
        }
    }
}

impl<'a> Group<'a> {
    fn scopes(&self) -> Vec<&'a ModuleScope<'a>> {
        self.members.iter().filter_map(|(_, _, member)| member.scope()).collect()
    }

    fn is_counted(&self, call: &Call) -> bool {
        call.module.repetition(self.name) == Repetition::Count
    }

    /// A `provider` block must stay until the apply, and so must the call of its module.
    fn held_by_provider(&self, call: &Call) -> Option<Obstacle> {
        let mut calls = call.children.get(self.name).into_iter().flat_map(Call::tree);
        let holder = calls.find(|call| !call.module.find(&Kind::Provider).is_empty())?;
        let would_go = self.members.iter().all(|(_, _, member)| member.leaves_wholly());
        would_go.then(|| Obstacle::Provider(holder.address.clone()))
    }

    fn instances(&self) -> impl Iterator<Item = &'a Instance> {
        self.members.iter().flat_map(|(_, _, member)| member.instances())
    }

    fn leaving(&self) -> Vec<&'a Instance> {
        self.instances().filter(|instance| instance.leaves).collect()
    }
}

/// The blocks of a module that hold a leaving instance.
fn groups<'a>(module: &Address, scopes: &[&'a ModuleScope<'a>]) -> Vec<Group<'a>> {
    let mut groups = BTreeMap::new();
    for &scope in scopes {
        for (name, members) in &scope.blocks {
            let new = || Group { block: module.join(name, None), name, members: Vec::new() };
            let members = members.iter().map(|(key, member)| (scope, key, member));
            groups.entry(name).or_insert_with(new).members.extend(members);
        }
    }
    groups.into_values().filter(|group| !group.leaving().is_empty()).collect()
}
