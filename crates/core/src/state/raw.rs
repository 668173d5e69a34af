//! The raw state, format version 4.

use std::sync::mpsc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::address::Key;
use super::instance::{Mode, Reach, StateInstance, merge_deposed};
use super::{Document, member, remote};
use crate::model::source::{RemoteRead, Resource, Source};

#[derive(Deserialize)]
pub struct RawResource<'a> {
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

/// Fewer would cost more in waking threads than they save.
const BLOCKS_OF_A_TASK: usize = 64;

/// What some blocks hold. Each instance comes with whether it is deposed.
#[derive(Default)]
pub struct Blocks {
    managed: Vec<(Resource, bool)>,
    data: Vec<(Resource, bool)>,
    reads: Vec<RemoteRead>,
}

/// One thread has to find the blocks, so the others read them meanwhile.
pub fn reading_blocks<'a, T: Send>(
    reach: Reach,
    find: impl FnOnce(&mut dyn FnMut(RawResource<'a>)) -> T + Send,
) -> (T, Vec<Blocks>) {
    let (sender, receiver) = mpsc::channel();
    let found = rayon::scope(move |scope| {
        let mut start = {
            let mut positions = 0_usize..;
            move |batch: Vec<RawResource<'a>>| {
                let (sender, position) = (sender.clone(), positions.next());
                scope.spawn(move |_| {
                    let mut blocks = Blocks::default();
                    batch.iter().for_each(|block| read_block(block, reach, &mut blocks));
                    let _ = sender.send((position, blocks));
                });
            }
        };
        let mut batch = Vec::new();
        let found = find(&mut |block| {
            batch.push(block);
            if batch.len() == BLOCKS_OF_A_TASK {
                start(std::mem::take(&mut batch));
            }
        });
        start(batch);
        found
    });
    let mut all = Vec::from_iter(receiver);
    all.sort_by_key(|(position, _)| *position);
    (found, all.into_iter().map(|(_, blocks)| blocks).collect())
}

pub fn read(document: &Document, mut all: Vec<Blocks>, reach: Reach) -> Result<Source> {
    Ok(Source {
        lineage: member(document, "lineage")?,
        serial: member(document, "serial").unwrap_or_default(),
        terraform_version: member(document, "terraform_version")?,
        resources: merge_deposed(all.iter_mut().flat_map(|it| std::mem::take(&mut it.managed))),
        data_sources: merge_deposed(all.iter_mut().flat_map(|it| it.data.drain(..))),
        stored_outputs: reach.outputs(document.members.get("outputs").copied()),
        reads: all.into_iter().flat_map(|it| it.reads).collect(),
        outputs: remote::outputs_digest(document.members.get("outputs").copied()),
        ..Source::default()
    })
}

fn read_block(block: &RawResource, reach: Reach, into: &mut Blocks) {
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
    match block.mode {
        Mode::Managed => into.managed.par_extend(instances.par_iter().map(read)),
        Mode::Data if reach == Reach::Whole => into.data.extend(instances.iter().map(read)),
        _ => {}
    }
    if block.mode != Mode::Managed && block.r#type == remote::TYPE {
        into.reads.extend(instances.iter().filter_map(|it| remote::read(it.attributes?)));
    }
}

/// A step is `{"value": NAME}`, or for an index `{"value": {"value": KEY}}`.
fn steps(path: &Value) -> Option<Vec<Value>> {
    let step = |step: &Value| step["value"].get("value").unwrap_or(&step["value"]).clone();
    Some(path.as_array()?.iter().map(step).collect())
}
