//! The raw state, format version 4.

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::address::Key;
use super::instance::{Mode, Reach, StateInstance, merge_deposed};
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

pub fn read(document: &Document, reach: Reach) -> Result<Source> {
    let blocks = document.resources.as_deref().unwrap_or_default();
    let (managed, (data, reads)): (Vec<_>, (Vec<_>, Vec<_>)) = blocks
        .par_iter()
        .enumerate()
        .map(|(position, block)| read_block(position, block, reach))
        .collect::<Result<_>>()?;
    Ok(Source {
        lineage: member(document, "lineage")?,
        serial: member(document, "serial").unwrap_or_default(),
        terraform_version: member(document, "terraform_version")?,
        resources: merge_deposed(managed.into_iter().flatten().collect()),
        data_sources: merge_deposed(data.into_iter().flatten().collect()),
        stored_outputs: reach.outputs(document.members.get("outputs").copied()),
        reads: reads.into_iter().flatten().collect(),
        outputs: remote::outputs_digest(document.members.get("outputs").copied()),
        ..Source::default()
    })
}

/// Each with whether it is deposed.
type Instances = Vec<(Resource, bool)>;

/// Gives the managed instances, the data sources, and the other states that are read.
fn read_block(
    position: usize,
    block: &RawValue,
    reach: Reach,
) -> Result<(Instances, (Instances, Vec<RemoteRead>))> {
    let block: RawResource = serde_json::from_str(block.get())
        .map_err(|_| damaged(&format!("resources[{position}]")))?;
    let (prefix, instances) =
        (block.mode.prefix(&block.module), block.instances.as_deref().unwrap_or_default());
    let read = |instance: &RawInstance| {
        let key = instance.index_key.as_ref().map(Key::to_string).unwrap_or_default();
        StateInstance {
            address: format!("{prefix}{}.{}{key}", block.r#type, block.name),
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
        .read(reach)
    };
    if block.mode == Mode::Managed {
        return Ok((instances.par_iter().map(read).collect(), Default::default()));
    }
    let data = instances.iter().filter(|_| reach == Reach::Whole && block.mode == Mode::Data);
    let reads = instances.iter().filter(|_| block.r#type == remote::TYPE);
    Ok((
        Vec::new(),
        (data.map(read).collect(), reads.filter_map(|it| remote::read(it.attributes?)).collect()),
    ))
}

/// A step is `{"value": NAME}`, or for an index `{"value": {"value": KEY}}`.
fn steps(path: &Value) -> Option<Vec<Value>> {
    let step = |step: &Value| step["value"].get("value").unwrap_or(&step["value"]).clone();
    Some(path.as_array()?.iter().map(step).collect())
}
