//! The kind that holds all grants on one target.
//!
//! `grouping.json` is written by hand, from the files of Config Connector 1.155.1 that it names.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Field, Mapping};

pub static GROUPING: LazyLock<Grouping> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../grouping.json")).expect("a test reads it")
});

#[derive(Deserialize)]
pub struct Grouping {
    /// It has the CRD's fields, and no Terraform type: each grant is judged by its own mapping.
    pub policy: Mapping,
    /// The kind of a single grant.
    pub grant_kind: String,
    /// The kind that replaces the whole policy of its target.
    pub authoritative_kind: String,
    /// The targets whose whole policy the controller cannot set, or sets although nothing differs.
    single_targets: Vec<String>,
}

impl Grouping {
    /// Whether the objects of this mapping are grants that a policy can hold.
    pub fn takes(&self, mapping: &Mapping) -> bool {
        let target = || mapping.spec.field("resourceRef")?.reference.as_ref();
        mapping.kind == self.grant_kind
            && target().is_some_and(|it| !self.single_targets.contains(&it.kind))
    }

    /// The one form of `memberFrom` that can be followed.
    pub fn account_field(&self) -> &Field {
        let path = ["bindings", "members", "memberFrom", "serviceAccountRef"];
        path.iter()
            .try_fold(&self.policy.spec, |field, name| field.field(name))
            .expect("a test reads it")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    #[test]
    fn it_agrees_with_the_generated_facts() {
        let catalog = Catalog::load(None);
        let account = GROUPING.account_field().reference.as_ref().unwrap();
        let exports = &catalog.index.kinds[&account.kind].exports;
        let mut variables = crate::template::variables(account.resolves.as_ref().unwrap());
        assert!(variables.all(|name| exports.iter().any(|it| it == name)));
        // The controller reaches these targets by other means than its Terraform provider.
        for mapping in catalog.mappings_of_kind(&GROUPING.grant_kind) {
            let is_apart = mapping.hazards.iter().any(|it| it.code == "reference-not-accepted");
            assert_eq!(GROUPING.takes(mapping), !is_apart, "{}", mapping.name);
        }
    }
}
