//! The output of `show -json`, for a state or a plan.

use anyhow::Result;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::address::Key;
use super::instance::{Mode, Reach, StateInstance, merge_deposed};
use super::{Document, member, remote};
use crate::hint::hinted;
use crate::model::source::Source;

#[derive(Deserialize)]
struct PriorState<'a> {
    #[serde(borrow)]
    values: Option<ShownValues<'a>>,
}

#[derive(Deserialize)]
struct ShownValues<'a> {
    #[serde(borrow)]
    root_module: Option<ShownModule<'a>>,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ShownModule<'a> {
    #[serde(default)]
    address: String,
    #[serde(borrow)]
    resources: Option<Vec<ShownInstance<'a>>>,
    child_modules: Option<Vec<ShownModule<'a>>>,
}

#[derive(Deserialize)]
struct ShownInstance<'a> {
    mode: Mode,
    r#type: String,
    name: String,
    index: Option<Key>,
    #[serde(default)]
    provider_name: String,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    sensitive_values: Option<&'a RawValue>,
    #[serde(default)]
    tainted: bool,
    deposed_key: Option<String>,
}

pub fn read_state(document: &Document, reach: Reach) -> Result<Source> {
    read(document, member(document, "values")?, reach)
}

/// Reads the prior state only: the planned values describe objects that may never exist.
pub fn read_plan(document: &Document, reach: Reach) -> Result<Source> {
    let prior_state: Option<PriorState> = member(document, "prior_state")?;
    let mut source = read(document, prior_state.and_then(|state| state.values), reach)?;
    #[derive(Deserialize)]
    struct ShownResourceChange {
        change: ShownChange,
    }
    #[derive(Deserialize)]
    struct ShownChange {
        actions: Vec<String>,
    }
    let changes: Vec<ShownResourceChange> =
        member(document, "resource_changes")?.unwrap_or_default();
    let creations = changes.iter().filter(|entry| entry.change.actions == ["create"]).count();
    if creations > 0 {
        source.notes.push(format!(
            "This plan would create {creations} resource(s) that do not exist yet. They are left out: apply the plan first."
        ));
    }
    Ok(source)
}

fn read(document: &Document, values: Option<ShownValues>, reach: Reach) -> Result<Source> {
    let format: String = member(document, "format_version")?.unwrap_or_default();
    if !format.starts_with("0.") && !format.starts_with("1.") {
        return Err(hinted(
            format!(
                "it has format version {format:?}, and this tf2kcc reads `show -json` up to 1.x"
            ),
            "give the output of `terraform state pull`, or upgrade tf2kcc",
        ));
    }
    let outputs = values.as_ref().and_then(|values| values.outputs);
    let root = values.and_then(|values| values.root_module);
    let mut instances = Vec::new();
    if let Some(root) = &root {
        collect(root, &mut instances);
    }
    let mut data =
        Vec::from_iter(instances.extract_if(.., |(_, shown)| shown.mode != Mode::Managed));
    let reads = data.iter().filter(|(_, shown)| shown.r#type == remote::TYPE);
    let reads = reads.filter_map(|(_, shown)| remote::read(shown.values?)).collect();
    data.retain(|(_, shown)| reach == Reach::Whole && shown.mode == Mode::Data);
    let [resources, data_sources] = [instances, data].map(|all| {
        merge_deposed(
            all.into_par_iter()
                .map(|(module, it)| instance(module, it).read(reach))
                .collect::<Vec<_>>(),
        )
    });
    Ok(Source {
        terraform_version: member(document, "terraform_version")?,
        resources,
        data_sources,
        reads,
        outputs: remote::outputs_digest(outputs),
        stored_outputs: reach.outputs(outputs),
        ..Source::default()
    })
}

fn collect<'a>(module: &'a ShownModule<'a>, instances: &mut Vec<(&'a str, &'a ShownInstance<'a>)>) {
    instances
        .extend(module.resources.iter().flatten().map(|shown| (module.address.as_str(), shown)));
    for child in module.child_modules.iter().flatten() {
        collect(child, instances);
    }
}

fn instance<'a>(module: &'a str, shown: &'a ShownInstance<'a>) -> StateInstance<'a> {
    let mut sensitive = Vec::new();
    let marks = shown.sensitive_values.and_then(|raw| serde_json::from_str(raw.get()).ok());
    marked_paths(&marks.unwrap_or_default(), &mut Vec::new(), &mut sensitive);
    // Built from its parts, since the `address` of Terraform 0.12 lacks the module and the key.
    let key = shown.index.as_ref().map(Key::to_string).unwrap_or_default();
    StateInstance {
        address: format!("{}{}.{}{key}", shown.mode.prefix(module), shown.r#type, shown.name),
        module,
        terraform_type: &shown.r#type,
        provider: &shown.provider_name,
        attributes: shown.values,
        marks: sensitive,
        tainted: shown.tainted,
        deposed: shown.deposed_key.is_some(),
    }
}

fn marked_paths(marks: &Value, path: &mut Vec<Value>, paths: &mut Vec<Vec<Value>>) {
    let steps: Vec<(Value, &Value)> = match marks {
        Value::Bool(true) => return paths.push(path.clone()),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.into(), item)).collect()
        }
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.as_str().into(), member)).collect()
        }
        _ => return,
    };
    for (step, marks) in steps {
        path.push(step);
        marked_paths(marks, path, paths);
        path.pop();
    }
}
