//! A state as a release needs it: with its outputs, its data sources, and every provider's values.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tf2kcc_core::model::source::Source;

use crate::instance::Instance;

#[derive(Clone, Default)]
pub struct Snapshot {
    pub lineage: Option<String>,
    pub serial: Option<u64>,
    pub terraform_version: Option<String>,
    pub instances: Vec<Instance>,
    pub data_sources: Vec<Instance>,
    /// Of the root module.
    pub outputs: HashMap<String, StoredOutput>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct StoredOutput {
    pub value: Value,
    pub r#type: Value,
    pub sensitive: bool,
}

impl Snapshot {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::of(tf2kcc_core::state::parse_whole(name, bytes)?)
    }

    /// What a conversion has read is enough to tell what would be refused.
    pub fn of(source: Source) -> Result<Self> {
        let instances = |all: Vec<_>| all.into_iter().map(Instance::new).collect::<Result<_>>();
        Ok(Self {
            lineage: source.lineage,
            serial: source.serial,
            terraform_version: source.terraform_version,
            instances: instances(source.resources)?,
            data_sources: instances(source.data_sources)?,
            outputs: serde_json::from_value(source.stored_outputs).unwrap_or_default(),
        })
    }
}
