//! Choosing the blocks and keys to take out, so that exactly the leaving instances go.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tf2kcc_core::state::address::{Address, BlockName, Key};

use super::refusal::Obstacle;
use super::repeater::{self, BlockPart, Cut};
use super::scope::{ModuleScope, ScopeMember, instance_name, label};
use super::spares::Spares;
use super::stored_paths::StoredPaths;
use crate::blocks::Block;
use crate::config::moves::Removal;
use crate::config::references::{Reference, TraversalStep};
use crate::config::sharing::Sharing;
use crate::config::syntax::Kind;
use crate::config::{Call, Repetition};
use crate::instance::Instance;

/// The longest list that Terraform's `range` makes.
const MAX_RANGE: usize = 1024;

pub enum Extent {
    Whole,
    Part(BlockPart),
}

/// A module that is to be edited, and those of its instances that stay.
pub struct Site<'a> {
    pub call: &'a Call,
    pub scopes: Vec<&'a ModuleScope<'a>>,
}

#[derive(Default)]
pub struct Selection<'a> {
    /// By the block's address without keys.
    pub extents: BTreeMap<Address, Extent>,
    /// A module comes before its caller.
    pub sites: Vec<Site<'a>>,
    pub blocks: Vec<Block>,
    pub refused: Vec<(Address, Obstacle, Vec<&'a Instance>)>,
}

pub struct InstanceSelector<'a> {
    pub sharing: &'a Sharing<'a>,
    /// Whether to choose as if shared modules were copies already.
    pub may_copy: bool,
    pub removals: &'a HashMap<Address, Removal>,
    /// Blocks whose edits have failed in an earlier round.
    pub obstacles: &'a HashMap<Address, Obstacle>,
    pub stored_paths: &'a StoredPaths,
    pub spares: Spares<'a>,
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
    pub fn covers(&self, call: &Call, reference: &Reference) -> Option<bool> {
        let Self::Part(part) = self else { return Some(true) };
        let step = reference.steps.get(1).filter(|_| part.cut != Cut::OnlyInstance);
        let picked = step.and_then(TraversalStep::member)?;
        let leaves = part.keys.values().flatten().any(|key| label(key) == picked);
        (!leaves || !call.is_repeated).then_some(leaves)
    }
}

impl Cut {
    /// Whether the instances that stay get other keys.
    pub fn renames(self) -> bool {
        matches!(self, Self::AnyIndexes | Self::OnlyInstance)
    }
}

impl<'a> InstanceSelector<'a> {
    pub fn select(mut self, root: &'a Call, scope: &'a ModuleScope<'a>) -> Selection<'a> {
        self.module(root, vec![scope], self.objection(root));
        self.selection
    }

    /// `objection` is why this module, or one further up, must stay as it is.
    fn module(
        &mut self,
        call: &'a Call,
        scopes: Vec<&'a ModuleScope<'a>>,
        objection: Option<Obstacle>,
    ) {
        let names: HashSet<_> = scopes.iter().map(|scope| instance_name(&scope.address)).collect();
        let objection =
            objection.or((names.len() < scopes.len()).then_some(Obstacle::KeptElsewhere));
        for mut group in groups(&call.address, &scopes) {
            if call.module.declaration(group.name).is_none() && !call.is_unread() {
                self.undeclared(group);
                continue;
            }
            let obstacle = objection.clone().or_else(|| self.obstacles.get(&group.block).cloned());
            let obstacle = obstacle.or_else(|| group.held_by_provider(call));
            let obstacle = obstacle.or_else(|| self.take_out(call, &mut group).err());
            let Some(child) = call.children.get(group.name) else {
                self.refuse(&group, obstacle.unwrap_or(Obstacle::KeptElsewhere));
                continue;
            };
            let inner = self.objection(child).or_else(|| self.linked_call(call, group.name, child));
            match obstacle {
                // What keeps the call from going says more than that its code is shared.
                Some(obstacle) if objection.is_none() && inner.is_some() => {
                    self.refuse(&group, obstacle)
                }
                _ => self.module(child, group.scopes(), objection.clone().or(inner)),
            }
        }
        if objection.is_none() && !scopes.is_empty() {
            self.selection.sites.push(Site { call, scopes });
        }
    }

    fn objection(&self, call: &Call) -> Option<Obstacle> {
        if call.is_unread() {
            return Some(Obstacle::NotInstalled(call.address.clone()));
        }
        if !self.may_copy {
            return self.sharing.objection(call).map(Obstacle::Shared);
        }
        let holder = self.stored_paths.holder(call)?.clone();
        Some(Obstacle::StoredPath { module: call.address.clone(), holder })
    }

    /// A copy, and telling a module's instances apart, both take an edit of the call.
    fn linked_call(&self, caller: &Call, name: &BlockName, child: &Call) -> Option<Obstacle> {
        let (file, _) = caller.module.declaration(name).filter(|_| caller.address.0.is_empty())?;
        let obstacle = Obstacle::of_file(self.sharing, &file.path)?;
        (child.is_repeated || self.sharing.objection(child).is_some()).then_some(obstacle)
    }

    /// Takes out the whole block, or else what instances it can. The rest is left in the group.
    fn take_out(&mut self, call: &Call, group: &mut Group<'a>) -> Result<(), Obstacle> {
        if group.members.iter().all(|(_, _, member)| member.leaves_wholly()) {
            self.selection.extents.insert(group.block.clone(), Extent::Whole);
            let all: Vec<_> = group.members.drain(..).map(|(scope, key, _)| (scope, key)).collect();
            self.selection.blocks.extend(self.spares.forget_block(call, group.name, &all));
            return Ok(());
        }
        let staying = group.members.iter().filter(|(_, _, member)| !member.leaves_wholly());
        let last_staying: HashMap<_, _> =
            staying.map(|(scope, key, _)| (&scope.address, *key)).collect();
        let is_last = |scope: &ModuleScope, key: &Option<Key>| {
            last_staying.get(&scope.address).is_none_or(|it| key > *it)
        };
        let mut going = group.members.iter().filter(|(_, _, member)| member.leaves_wholly());
        // A module's instances keep their keys: what cannot go whole is emptied instead.
        let cut = match (call.module.repetition(group.name), group.name.is_module()) {
            (Repetition::ForEach, _) => Cut::Keys,
            (Repetition::Count, false) if !going.all(|(scope, key, _)| is_last(scope, key)) => {
                Cut::AnyIndexes
            }
            (Repetition::Count, _) => Cut::LastIndexes,
            (Repetition::Single, false) => Cut::OnlyInstance,
            (Repetition::Single, true) => return Ok(()),
        };
        group.check_cut(call, cut)?;
        let mut keys: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let taken = group.members.extract_if(.., |(scope, key, member)| {
            member.leaves_wholly() && (cut != Cut::LastIndexes || is_last(scope, key))
        });
        let taken: Vec<_> = taken.map(|(scope, key, _)| (scope, key)).collect();
        for &(scope, key) in &taken {
            keys.entry(instance_name(&scope.address)).or_default().insert(key.clone());
        }
        for (scope, key, _) in group.members.iter().filter(|_| cut.renames()) {
            let new = key.as_ref().map_or(Key::Count(0), |_| Key::ForEach(label(key)));
            let at = |key| scope.address.join(group.name, key);
            self.selection
                .blocks
                .push(Block::Moved { from: at((*key).clone()), to: at(Some(new)) });
        }
        if !keys.is_empty() {
            self.selection.blocks.extend(self.spares.forget_instances(call, group.name, &taken));
            self.selection
                .extents
                .insert(group.block.clone(), Extent::Part(BlockPart { cut, keys }));
        }
        Ok(())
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

    fn check_cut(&self, call: &Call, cut: Cut) -> Result<(), Obstacle> {
        let fits = |key: &Option<Key>| match key {
            Some(Key::ForEach(_)) => cut == Cut::Keys,
            Some(Key::Count(_)) => matches!(cut, Cut::LastIndexes | Cut::AnyIndexes),
            None => cut == Cut::OnlyInstance,
        };
        let was_cut = self.members.iter().any(|(_, key, member)| {
            member.instances().iter().any(|it| it.was_released && it.leaves)
                && repeater::may_lack(call, self.name, key)
        });
        let is_overridden = call.module.find(&Kind::Named(self.name.clone())).len() > 1;
        if was_cut {
            Err(Obstacle::HalfReleased)
        } else if !self.members.iter().all(|(_, key, _)| fits(key)) {
            Err(Obstacle::UnappliedKeys)
        } else if cut == Cut::AnyIndexes && (is_overridden || self.members.len() > MAX_RANGE) {
            Err(Obstacle::MiddleIndex(self.instances().map(|it| it.address.clone()).collect()))
        } else {
            Ok(())
        }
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
