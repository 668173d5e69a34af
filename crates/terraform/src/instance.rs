//! The instances of a state.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_core::model::source::{Attributes, Resource};
use tf2kcc_core::state::address::Address;
use tf2kcc_core::state::codes;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    /// As the state has it.
    pub stored: Address,
    /// After the configuration's `moved` blocks.
    pub address: Address,
    pub attributes: Value,
    pub sensitive: Vec<String>,
    pub marked_values: Vec<String>,
    pub has_deposed: bool,
    /// Whether Terraform is to forget it.
    pub leaves: bool,
    /// Whether the ledger has a record of it.
    #[serde(skip)]
    pub is_claimed: bool,
    /// Whether the ledger shows it as released by a run that this machine knows nothing of.
    #[serde(skip)]
    pub was_released: bool,
}

impl Instance {
    pub fn new(resource: Resource) -> Result<Self> {
        Ok(Self {
            sensitive: resource.sensitive,
            marked_values: resource.marked_values,
            has_deposed: resource.findings.iter().any(|finding| finding.code == codes::DEPOSED.id),
            ..Self::at(resource.address.parse()?, resource.attributes.into())
        })
    }

    pub fn at(address: Address, attributes: Value) -> Self {
        let stored = address.clone();
        Self {
            stored,
            address,
            attributes,
            sensitive: Vec::new(),
            marked_values: Vec::new(),
            has_deposed: false,
            leaves: false,
            is_claimed: false,
            was_released: false,
        }
    }

    pub fn id(&self) -> Option<&str> {
        self.attributes["id"].as_str()
    }

    pub fn terraform_type(&self) -> &str {
        self.stored.0.last().map_or("", |last| &last.name.kind)
    }

    /// For the search for secrets, which needs the attributes only where it scans them.
    pub fn to_resource(&self, attributes: Attributes) -> Resource {
        Resource {
            terraform_type: self.terraform_type().to_owned(),
            address: self.stored.to_string(),
            skipped: !self.terraform_type().starts_with("google_"),
            attributes,
            sensitive: self.sensitive.clone(),
            marked_values: self.marked_values.clone(),
            ..Resource::default()
        }
    }
}

/// Adds those that are at no address of the state.
pub fn add_absent(instances: &mut Vec<Instance>, others: impl IntoIterator<Item = Instance>) {
    let mut present: HashSet<_> =
        instances.iter().map(|instance| instance.stored.clone()).collect();
    instances.extend(others.into_iter().filter(|other| present.insert(other.stored.clone())));
}
