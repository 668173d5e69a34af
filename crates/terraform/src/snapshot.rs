//! A state as a release needs it: with its outputs, its data sources, and every provider's values.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::address::{Address, BlockName, Key};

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

/// What a conversion passes over. Of `show -json` only the outputs are read.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Remainder<'a> {
    outputs: HashMap<String, StoredOutput>,
    #[serde(borrow)]
    resources: Vec<StoredBlock<'a>>,
    #[serde(borrow)]
    values: Option<Box<Remainder<'a>>>,
}

#[derive(Deserialize)]
struct StoredBlock<'a> {
    #[serde(default)]
    module: Address,
    mode: String,
    r#type: String,
    name: String,
    #[serde(borrow, default)]
    instances: Vec<StoredObject<'a>>,
}

#[derive(Deserialize)]
struct StoredObject<'a> {
    index_key: Option<Key>,
    deposed: Option<String>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    #[serde(default)]
    sensitive_attributes: Value,
}

impl Snapshot {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut snapshot = Self::of(tf2kcc_core::state::parse(name, bytes)?)?;
        let text = tf2kcc_core::files::decode(bytes)?;
        let remainder: Remainder = serde_json::from_str(&text).unwrap_or_default();
        snapshot.outputs = remainder.values.map_or(remainder.outputs, |shown| shown.outputs);
        let mut others = HashMap::new();
        for block in &remainder.resources {
            if block.mode == "data" {
                snapshot.data_sources.extend(block.read(&format!("data.{}", block.r#type)));
            } else if !block.r#type.starts_with("google_") {
                others.extend(block.read(&block.r#type).map(|it| (it.stored, it.attributes)));
            }
        }
        for instance in &mut snapshot.instances {
            if let Some(attributes) = others.remove(&instance.stored) {
                instance.attributes = attributes;
            }
        }
        Ok(snapshot)
    }

    /// From what a conversion has read. That is enough to tell what would be refused.
    pub fn of(source: Source) -> Result<Self> {
        Ok(Self {
            lineage: source.lineage,
            serial: source.serial,
            terraform_version: source.terraform_version,
            instances: source.resources.into_iter().map(Instance::new).collect::<Result<_>>()?,
            ..Self::default()
        })
    }
}

impl StoredBlock<'_> {
    fn read(&self, kind: &str) -> impl Iterator<Item = Instance> {
        let name = BlockName::new(kind, &self.name);
        let current = self.instances.iter().filter(|object| object.deposed.is_none());
        current.filter_map(move |object| {
            let attributes = serde_json::from_str(object.attributes?.get()).ok()?;
            let marks = object.sensitive_attributes.as_array().into_iter().flatten();
            let marked = marks.filter_map(|path| Some(path[0]["value"].as_str()?.to_owned()));
            let address = self.module.join(&name, object.index_key.clone());
            Some(Instance { sensitive: marked.collect(), ..Instance::at(address, attributes) })
        })
    }
}
