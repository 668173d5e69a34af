//! Parses YAML and JSON as Kubernetes would.

use anyhow::Result;
use serde_json::Value;
use tf2kcc_catalog::crd::GROUP_SUFFIX;

use super::Object;
use crate::hint::hinted;

const MAX_DEPTH: usize = 100;
/// Counts the nodes that aliases expand to, over a whole file.
const MAX_ALIAS_EXPANSION: usize = 1_000_000;
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// YAML 1.1 as `kubectl` reads it: a bare `yes` is true, and `0755` is octal.
pub fn options(text: &str) -> serde_saphyr::Options {
    let unlimited = usize::MAX;
    serde_saphyr::options! {
        // The file's size bounds what is unlimited here.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: 2 * text.len() + MAX_ALIASED_BYTES,
            max_documents: unlimited,
            max_events: unlimited,
            max_nodes: unlimited,
            max_total_comment_bytes: unlimited,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_EXPANSION },
        legacy_octal_numbers: true,
        // A snippet could show a secret.
        with_snippet: false,
    }
}

/// Every object in a text, those inside a `List` too.
pub fn objects(text: &str) -> Result<Vec<Object>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options(text))
        .map_err(|error| {
            hinted(
                format!("it is not valid YAML: {error}"),
                "mend the file, or move it out of the folder",
            )
        })?;
    let mut objects = Vec::new();
    for (document, mut json) in documents.into_iter().enumerate() {
        let is_list = json["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match json.get_mut("items").filter(|_| is_list) {
            Some(Value::Array(items)) => {
                objects.extend(items.drain(..).enumerate().map(|(item, json)| Object {
                    json,
                    document,
                    item: Some(item),
                }));
            }
            _ => objects.push(Object { json, document, item: None }),
        }
    }
    Ok(objects)
}

/// The objects that stand for cloud resources. Config Connector's own settings do not.
pub fn resources(text: &str) -> Result<Vec<Object>> {
    let is_resource = |object: &Object| {
        let group = object.api_version().split('/').next().unwrap_or_default();
        group.strip_suffix(GROUP_SUFFIX).is_some_and(|service| !service.ends_with("core"))
    };
    Ok(objects(text)?.into_iter().filter(is_resource).collect())
}
