//! The instances of a state.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_core::model::ledger::Owner;
use tf2kcc_core::model::source::{Attributes, Resource};
use tf2kcc_core::state::address::Address;
use tf2kcc_core::state::codes;

/// Starts what stands for a value that a release's record does not keep.
pub const WITHHELD: &str = "(withheld by tf2kcc)";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "RecordedInstance", into = "RecordedInstance")]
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
    pub is_claimed: bool,
    /// Whether the ledger shows it as released by a run of which there is no record.
    pub was_released: bool,
}

#[derive(Serialize, Deserialize)]
struct RecordedInstance {
    stored: Address,
    attributes: Value,
    /// Only the history of an earlier version has these two.
    #[serde(default, skip_serializing)]
    sensitive: Vec<String>,
    #[serde(default, skip_serializing)]
    marked_values: Vec<String>,
}

impl From<RecordedInstance> for Instance {
    fn from(recorded: RecordedInstance) -> Self {
        let RecordedInstance { stored, attributes, sensitive, marked_values } = recorded;
        Self { sensitive, marked_values, ..Self::at(stored, attributes) }
    }
}

impl From<Instance> for RecordedInstance {
    fn from(Instance { stored, attributes, sensitive, marked_values, .. }: Instance) -> Self {
        Self { stored, attributes, sensitive, marked_values }
    }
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
        self.attributes["id"].as_str().filter(|id| !id.starts_with(WITHHELD))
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

/// The ids at some addresses. One that is unknown, as that of a secret is, stands for any.
pub struct InstanceSet(HashMap<Address, Vec<Option<String>>>);

impl InstanceSet {
    pub fn of<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Self {
        let mut ids: HashMap<_, Vec<_>> = HashMap::new();
        for instance in instances {
            ids.entry(instance.stored.clone()).or_default().push(instance.id().map(str::to_owned));
        }
        Self(ids)
    }

    pub fn has(&self, instance: &Instance) -> bool {
        self.has_at(&instance.stored, instance.id())
    }

    pub fn has_owner(&self, owner: &Owner) -> bool {
        owner.address.parse().is_ok_and(|address| self.has_at(&address, owner.id.as_deref()))
    }

    fn has_at(&self, address: &Address, id: Option<&str>) -> bool {
        let mut ids = self.0.get(address).into_iter().flatten();
        ids.any(|own| own.is_none() || id.is_none() || own.as_deref() == id)
    }
}
