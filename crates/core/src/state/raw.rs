//! The raw state, format version 4.

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::address::Key;
use super::instance::{Mode, StateInstance, merge_deposed};
use super::{Document, damaged, member, remote};
use crate::model::source::{RemoteRead, Resource, Source};

#[derive(Deserialize)]
struct RawResource<'a> {
    #[serde(default)]
    module: String,
    mode: Mode,
    r#type: String,
    name: String,
    #[serde(default)]
    provider: String,
    #[serde(borrow)]
    instances: Option<Vec<RawInstance<'a>>>,
}

#[derive(Deserialize)]
struct RawInstance<'a> {
    index_key: Option<Key>,
    status: Option<String>,
    deposed: Option<String>,
    /// OpenTofu's provider `for_each` puts it here.
    provider: Option<String>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    #[serde(default)]
    sensitive_attributes: Value,
}

pub fn read(document: &Document) -> Result<Source> {
    let blocks = document.resources.as_deref().unwrap_or_default();
    let (instances, reads): (Vec<_>, Vec<_>) = blocks
        .par_iter()
        .enumerate()
        .map(|(position, block)| read_block(position, block))
        .collect::<Result<_>>()?;
    Ok(Source {
        lineage: member(document, "lineage")?,
        serial: member(document, "serial").unwrap_or_default(),
        terraform_version: member(document, "terraform_version")?,
        resources: merge_deposed(instances.into_iter().flatten().collect()),
        reads: reads.into_iter().flatten().collect(),
        outputs: remote::outputs_digest(document.members.get("outputs").copied()),
        ..Source::default()
    })
}

/// The managed instances, each with whether it is deposed, and the other states that are read.
type BlockContent = (Vec<(Resource, bool)>, Vec<RemoteRead>);

fn read_block(position: usize, block: &RawValue) -> Result<BlockContent> {
    let block: RawResource = serde_json::from_str(block.get())
        .map_err(|_| damaged(&format!("resources[{position}]")))?;
    if block.mode != Mode::Managed {
        let reads = block.instances.iter().flatten().filter(|_| block.r#type == remote::TYPE);
        return Ok((Vec::new(), reads.filter_map(|it| remote::read(it.attributes?)).collect()));
    }
    let separator = if block.module.is_empty() { "" } else { "." };
    let read = |instance: &RawInstance| {
        let key = instance.index_key.as_ref().map(Key::to_string).unwrap_or_default();
        StateInstance {
            address: format!("{}{separator}{}.{}{key}", block.module, block.r#type, block.name),
            module: &block.module,
            terraform_type: &block.r#type,
            provider: instance.provider.as_deref().unwrap_or(&block.provider),
            attributes: instance.attributes,
            marks: instance
                .sensitive_attributes
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(steps)
                .collect(),
            tainted: instance.status.as_deref() == Some("tainted"),
            deposed: instance.deposed.is_some(),
        }
        .read()
    };
    Ok((block.instances.as_deref().unwrap_or_default().par_iter().map(read).collect(), Vec::new()))
}

/// A step is `{"value": NAME}`, or for an index `{"value": {"value": KEY}}`.
fn steps(path: &Value) -> Option<Vec<Value>> {
    let step = |step: &Value| step["value"].get("value").unwrap_or(&step["value"]).clone();
    Some(path.as_array()?.iter().map(step).collect())
}
