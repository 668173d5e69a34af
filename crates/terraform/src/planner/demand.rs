//! What is read of each output and local value.
//!
//! A published module has an output for everything. Writing out each value would bury the few that
//! count, and would fail on secrets that nobody asked for. So in a trimmed module, what depends on
//! a leaving block and is never read goes, and of the rest only the parts that are read are written.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tf2kcc_core::state::address::Address;

use super::select::Extent;
use crate::config::references::{self, Reference, TraversalStep, Use, within};
use crate::config::syntax::{Argument, Item, Kind};
use crate::config::{Call, Repetition};

/// Bounds the paths that chains of local values can spell.
const MAX_STEPS: usize = 8;
const MAX_PATHS: usize = 200;

/// A local value or an output, with its module.
pub type ValueName = (Address, Kind);

pub struct Demand<'a> {
    trimmed: &'a HashSet<Address>,
    extents: &'a BTreeMap<Address, Extent>,
    uses: HashMap<ValueName, BTreeSet<Use>>,
    /// What depends on a leaving block.
    affected: HashSet<ValueName>,
}

impl<'a> Demand<'a> {
    pub fn of(
        root: &Call,
        trimmed: &'a HashSet<Address>,
        extents: &'a BTreeMap<Address, Extent>,
    ) -> Self {
        let mut demand = Self { trimmed, extents, uses: HashMap::new(), affected: HashSet::new() };
        demand.spread_uses(root);
        demand.spread_effects(root);
        demand
    }

    /// Whether only the items that read it keep it. A root module's outputs are for anyone.
    fn is_optional(&self, call: &Call, kind: &Kind) -> bool {
        let is_inner = matches!(kind, Kind::Output(_)) && !call.address.0.is_empty();
        (is_inner || matches!(kind, Kind::Local(_))) && self.trimmed.contains(&call.address)
    }

    /// The user's own root module loses nothing.
    fn is_unread(&self, call: &Call, kind: &Kind) -> bool {
        self.is_optional(call, kind)
            && (call.is_copy() || !call.address.0.is_empty() || call.is_remote)
            && !self.uses.contains_key(&(call.address.clone(), kind.clone()))
    }

    pub fn drops(&self, call: &Call, item: &Item) -> bool {
        self.is_unread(call, &item.kind)
            && self.affected.contains(&(call.address.clone(), item.kind.clone()))
    }

    /// An argument's references, each with what is read of it in the end.
    pub fn references<'b>(
        &self,
        call: &Call,
        item: &Item,
        argument: &'b Argument,
    ) -> Cow<'b, [Reference]> {
        let Some(expression) = argument.expression.as_ref() else {
            return Cow::Borrowed(&argument.references);
        };
        let uses = self.uses.get(&(call.address.clone(), item.kind.clone()));
        match uses.filter(|_| self.is_optional(call, &item.kind)) {
            Some(uses) => references::in_part_of(expression, &Vec::from_iter(uses.clone())).into(),
            None => Cow::Borrowed(&argument.references),
        }
    }

    fn goes(&self, call: &Call, kind: &Kind) -> bool {
        let Kind::Named(name) = kind else { return false };
        matches!(self.extents.get(&call.address.join(name, None)), Some(Extent::Whole))
    }

    /// A module's callers come before it, so one visit settles it.
    fn spread_uses(&mut self, call: &Call) {
        let mut pending: Vec<_> = call.module.items().map(|(_, item)| item).collect();
        while let Some(item) = pending.pop() {
            if self.goes(call, &item.kind) || self.is_unread(call, &item.kind) {
                continue;
            }
            for argument in &item.arguments {
                let is_order = item.kind.takes_addresses(&argument.name);
                for reference in self.references(call, item, argument).iter() {
                    for (name, path) in reads(call, reference, is_order) {
                        let is_here = name.0 == call.address && self.is_optional(call, &name.1);
                        if self.add(&name, path) && is_here {
                            pending.extend(call.module.find(&name.1).iter().map(|(_, item)| item));
                        }
                    }
                }
            }
        }
        for (name, child) in &call.children {
            if !self.goes(call, &Kind::Named(name.clone())) {
                self.spread_uses(child);
            }
        }
    }

    fn add(&mut self, name: &ValueName, mut path: Use) -> bool {
        let uses = self.uses.entry(name.clone()).or_default();
        path.truncate(if uses.len() < MAX_PATHS { MAX_STEPS } else { 0 });
        !uses.contains(&Vec::new()) && uses.insert(path)
    }

    fn spread_effects(&mut self, call: &Call) {
        call.children.values().for_each(|child| self.spread_effects(child));
        let mut known = usize::MAX;
        while std::mem::replace(&mut known, self.affected.len()) != self.affected.len() {
            for (_, item) in call.module.items() {
                let is_affected = |reference: &Reference| {
                    let block = reference.name().map(|name| call.address.join(&name, None));
                    block.is_some_and(|block| self.extents.contains_key(&block))
                        || reads(call, reference, false)
                            .iter()
                            .any(|it| self.affected.contains(&it.0))
                };
                let mut references = item.arguments.iter().flat_map(|it| &it.references);
                if matches!(item.kind, Kind::Local(_) | Kind::Output(_))
                    && references.any(is_affected)
                {
                    self.affected.insert((call.address.clone(), item.kind.clone()));
                }
            }
        }
    }
}

/// The local value, or the outputs of a child module, that a reference reads, and what of them.
/// With `is_order` it only waits for them.
pub fn reads(call: &Call, reference: &Reference, is_order: bool) -> Vec<(ValueName, Use)> {
    let Some(name) = reference.name() else { return Vec::new() };
    let uses = match is_order {
        true => vec![[&reference.steps[1..], &[TraversalStep::Unread]].concat()],
        false => reference.uses_after(1),
    };
    if name.kind == "local" {
        let local = (call.address.clone(), Kind::Local(name.label));
        return uses.into_iter().map(|path| (local.clone(), path)).collect();
    }
    let Some(child) = call.children.get(&name) else { return Vec::new() };
    let paths: Vec<_> = uses.iter().map(Vec::as_slice).collect();
    let paths = match call.module.repetition(&name) {
        Repetition::Single => paths,
        repetition => within(&paths, None, repetition == Repetition::Count),
    };
    let mut found = Vec::new();
    for output in child.module.outputs() {
        let name = (child.address.clone(), Kind::Output(output.to_owned()));
        let paths = within(&paths, Some(output), false).into_iter();
        found.extend(paths.map(|path| (name.clone(), path.to_vec())));
    }
    found
}
