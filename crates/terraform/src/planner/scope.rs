//! A state's instances, arranged like the modules that hold them.

use std::collections::BTreeMap;

use tf2kcc_core::state::address::{Address, BlockName, Key, Segment};

use crate::config::Call;
use crate::instance::Instance;

/// One instance of a module.
#[derive(Default)]
pub struct ModuleScope<'a> {
    pub address: Address,
    pub blocks: BTreeMap<BlockName, ScopeMembers<'a>>,
}

pub type ScopeMembers<'a> = BTreeMap<Option<Key>, ScopeMember<'a>>;

pub enum ScopeMember<'a> {
    Resource(&'a Instance),
    Module(ModuleScope<'a>),
}

impl<'a> ModuleScope<'a> {
    pub fn root(instances: &'a [Instance]) -> Self {
        let mut root = Self::default();
        instances.iter().for_each(|instance| root.insert(&instance.address.0, instance));
        root
    }

    fn insert(&mut self, path: &[Segment], instance: &'a Instance) {
        let Some((Segment { name, key }, rest)) = path.split_first() else { return };
        let member = self.blocks.entry(name.clone()).or_default().entry(key.clone());
        let member = member.or_insert_with(|| match rest {
            [] => ScopeMember::Resource(instance),
            _ => ScopeMember::Module(Self {
                address: self.address.join(name, key.clone()),
                ..Self::default()
            }),
        });
        if let ScopeMember::Module(scope) = member {
            scope.insert(rest, instance);
        }
    }
}

impl<'a> ScopeMember<'a> {
    pub fn instances(&self) -> Vec<&'a Instance> {
        match self {
            Self::Resource(instance) => vec![instance],
            Self::Module(scope) => scope
                .blocks
                .values()
                .flat_map(ScopeMembers::values)
                .flat_map(Self::instances)
                .collect(),
        }
    }

    pub fn leaves_wholly(&self) -> bool {
        self.instances().iter().all(|instance| instance.leaves)
    }

    pub fn scope(&self) -> Option<&ModuleScope<'a>> {
        match self {
            Self::Module(scope) => Some(scope),
            Self::Resource(_) => None,
        }
    }
}

/// An instance of a module, with its code.
#[derive(Clone, Copy)]
pub struct ModuleInstance<'a> {
    pub call: &'a Call,
    pub scope: &'a ModuleScope<'a>,
}

/// A key as the member that it is of its block's value.
pub fn label(key: &Option<Key>) -> String {
    match key {
        Some(Key::Count(index)) => index.to_string(),
        Some(Key::ForEach(text)) => text.clone(),
        None => String::new(),
    }
}

/// What tells an instance of a module from its others: the keys in its address.
pub fn instance_name(module: &Address) -> String {
    let keyed = module.0.iter().filter(|segment| segment.key.is_some());
    keyed.map(|segment| label(&segment.key)).collect::<Vec<_>>().join("/")
}
