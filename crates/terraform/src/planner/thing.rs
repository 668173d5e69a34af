//! What a reference can lead to: instances, a module, an output or a value in the state.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_core::state::address::{BlockName, Key};

use super::scope::{ModuleScope, ScopeMember, ScopeMembers};
use crate::config::references::TraversalStep;
use crate::config::syntax::Kind;
use crate::config::{Call, Repetition};
use crate::instance::Instance;

/// An instance of a module, with its code.
#[derive(Clone, Copy)]
pub struct ModuleInstance<'a> {
    pub call: &'a Call,
    pub scope: &'a ModuleScope<'a>,
}

#[derive(Clone)]
pub enum Thing<'a> {
    Instances { members: &'a ScopeMembers<'a>, is_list: bool, call: Option<&'a Call> },
    Module(ModuleInstance<'a>),
    Output(ModuleInstance<'a>, String),
    Value { instance: &'a Instance, path: String, value: &'a Value },
}

impl<'a> Thing<'a> {
    pub fn block(place: ModuleInstance<'a>, name: &BlockName) -> Result<Self, String> {
        const NONE: &ScopeMembers = &ScopeMembers::new();
        let members = place.scope.blocks.get(name).unwrap_or(NONE);
        let call = place.call.children.get(name);
        let repetition = place.call.module.repetition(name);
        if repetition != Repetition::Single {
            return Ok(Self::Instances { members, is_list: repetition == Repetition::Count, call });
        }
        let only = members.values().next().and_then(|member| Self::of(member, call));
        only.ok_or_else(|| {
            format!("{}, which is not in the state", place.scope.address.join(name, None))
        })
    }

    fn of(member: &'a ScopeMember<'a>, call: Option<&'a Call>) -> Option<Self> {
        Some(match member {
            ScopeMember::Module(scope) => Self::Module(ModuleInstance { call: call?, scope }),
            ScopeMember::Resource(instance) => {
                Self::Value { instance, path: String::new(), value: &instance.attributes }
            }
        })
    }

    pub fn is_list(&self) -> bool {
        matches!(
            self,
            Self::Instances { is_list: true, .. } | Self::Value { value: Value::Array(_), .. }
        )
    }

    /// Takes steps while they are fixed and lead somewhere, and counts them.
    pub fn follow(mut self, steps: &[TraversalStep]) -> (Self, usize) {
        for (taken, step) in steps.iter().enumerate() {
            match step.member().and_then(|label| self.member(&label)) {
                Some(member) => self = member,
                None => return (self, taken),
            }
        }
        (self, steps.len())
    }

    pub fn member(&self, label: &str) -> Option<Self> {
        match self {
            Self::Instances { members, is_list, call } => {
                let key = if *is_list {
                    Key::Count(label.parse().ok()?)
                } else {
                    Key::ForEach(label.into())
                };
                Self::of(members.get(&Some(key))?, *call)
            }
            Self::Module(place) => {
                let is_declared = !place.call.module.find(&Kind::Output(label.into())).is_empty();
                is_declared.then(|| Self::Output(*place, label.into()))
            }
            Self::Output(..) => None,
            Self::Value { instance, path, value: Value::Array(items) } => {
                let value = items.get(label.parse::<usize>().ok()?)?;
                Some(Self::Value { instance, path: path.clone(), value })
            }
            Self::Value { instance, path, value } => {
                let path = if path.is_empty() { label.into() } else { format!("{path}.{label}") };
                Some(Self::Value { instance, path, value: value.get(label)? })
            }
        }
    }

    pub fn members(&self) -> Result<Vec<(String, Self)>, String> {
        let positions = |length: usize| (0..length).map(|position| position.to_string()).collect();
        let labels: Vec<String> = match self {
            Self::Instances { members, is_list: true, .. } => positions(members.len()),
            Self::Instances { members, .. } => members
                .keys()
                .flatten()
                .filter_map(|key| TraversalStep::Key(key.clone()).member())
                .collect(),
            Self::Module(place) if place.call.is_unread() => {
                return Err(format!(
                    "{}, whose code `terraform init` has not installed",
                    place.call.address
                ));
            }
            Self::Module(place) => {
                let names = place.call.module.items().filter_map(|(_, item)| match &item.kind {
                    Kind::Output(name) => Some(name.clone()),
                    _ => None,
                });
                names.collect::<BTreeSet<_>>().into_iter().collect()
            }
            Self::Value { value: Value::Array(items), .. } => positions(items.len()),
            Self::Value { value: Value::Object(members), .. } => members.keys().cloned().collect(),
            Self::Value { .. } | Self::Output(..) => Vec::new(),
        };
        let members = labels.into_iter().map(|label| self.member(&label).map(|it| (label, it)));
        members
            .collect::<Option<_>>()
            .ok_or_else(|| "instances that the state has only in part".into())
    }
}
