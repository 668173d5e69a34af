//! `terraform_remote_state`: which other states a state reads.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::source::RemoteRead;

pub(super) const TYPE: &str = "terraform_remote_state";

/// Where the `gcs` backend keeps a workspace's state.
pub fn bucket_url(bucket: &str, prefix: &str, workspace: &str) -> String {
    let steps = prefix.split('/').filter(|step| !step.is_empty());
    let folders: String = steps.map(|step| format!("{step}/")).collect();
    format!("gs://{bucket}/{folders}{workspace}.tfstate")
}

/// It takes only what names the state: a backend's other settings can be credentials.
pub(super) fn read(attributes: &RawValue) -> Option<RemoteRead> {
    let attributes: Value = serde_json::from_str(attributes.get()).ok()?;
    let config = untyped(&attributes["config"]);
    let text = |key: &str| config[key].as_str();
    let workspace = attributes["workspace"].as_str().filter(|it| !["", "default"].contains(it));
    let backend = attributes["backend"].as_str()?;
    let place = match (backend, workspace) {
        ("gcs", _) => bucket_url(
            text("bucket")?,
            text("prefix").unwrap_or_default(),
            workspace.unwrap_or("default"),
        ),
        ("local", None) => text("path")?.to_owned(),
        ("local", Some(workspace)) => {
            let folder = text("workspace_dir").unwrap_or("terraform.tfstate.d");
            format!("{folder}/{workspace}/terraform.tfstate")
        }
        _ => {
            let name = text("key").or(config["workspaces"]["name"].as_str());
            Vec::from_iter(name.into_iter().chain(workspace)).join("/")
        }
    };
    let place = if place.is_empty() { format!("a state in the {backend} backend") } else { place };
    let outputs = untyped(&attributes["outputs"]).as_object().and_then(digest);
    Some(RemoteRead { place, is_local: backend == "local", outputs })
}

/// Of a state's own `outputs`.
pub(super) fn outputs_digest(outputs: Option<&RawValue>) -> Option<String> {
    let mut outputs: Map<String, Value> = serde_json::from_str(outputs?.get()).ok()?;
    for output in outputs.values_mut() {
        *output = output.get_mut("value").map(Value::take).unwrap_or_default();
    }
    digest(&outputs)
}

fn digest(outputs: &Map<String, Value>) -> Option<String> {
    let mut outputs = Value::from(Some(outputs).filter(|it| !it.is_empty())?.clone());
    outputs.sort_all_objects();
    Some(crate::digest::hex(outputs.to_string(), 32))
}

/// A raw state keeps a value of no fixed type together with its type.
fn untyped(value: &Value) -> &Value {
    let is_typed = value.as_object().is_some_and(|it| it.len() == 2) && value["type"].is_array();
    if is_typed { &value["value"] } else { value }
}
