//! The schemas of the Declarative Client Library, which Config Connector's DCL controller runs on.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::{files, read_yaml, squash};

const SERVICES: &str = "third_party/github.com/GoogleCloudPlatform/declarative-resource-client-library/services/google";

pub struct Library {
    /// By title without its slash and case, which is how a kind is named.
    schemas: BTreeMap<String, Value>,
}

impl Library {
    pub fn read(kcc: &Path) -> Result<Self> {
        let mut paths = files(&kcc.join(SERVICES), ".yaml")?;
        // A service's beta schema has all that its GA one has, so it goes last and wins.
        paths.sort_by_key(|path| {
            path.parent().map(|folder| (folder.ends_with("beta"), !folder.ends_with("alpha")))
        });
        let documents: Vec<Value> =
            paths.par_iter().map(|path| read_yaml(path)).collect::<Result<_>>()?;
        let entry = |document: &Value| {
            let title = document["info"]["title"].as_str()?;
            let schema = document["components"]["schemas"].get(title.rsplit('/').next()?)?;
            Some((squash(&title.replace('/', "")), schema.clone()))
        };
        Ok(Self { schemas: documents.iter().filter_map(entry).collect() })
    }

    pub fn schema(&self, kind: &str) -> Option<&Value> {
        let title = kind
            .replace("IdentityPlatform", "IdentityToolkit")
            .replace("DataprocMetastore", "Metastore");
        self.schemas.get(&squash(&title))
    }
}

/// The schema of one element, if it is of a list or a map.
pub fn object(schema: &Value) -> &Value {
    schema.get("items").or(schema.get("additionalProperties")).unwrap_or(schema)
}

/// The schema of the property that a spec field stands for.
pub fn property<'a>(schema: &'a Value, field: &str) -> &'a Value {
    let properties = &object(schema)["properties"];
    // Config Connector puts `Ref` in the place of these endings.
    let endings = ["", "Name", "Id", "IdOrNum", "Email", "Link", "Reference"];
    let stem = field.strip_suffix("Ref");
    let mut names =
        stem.into_iter().flat_map(|stem| endings.map(|ending| format!("{stem}{ending}")));
    properties
        .get(field)
        .or_else(|| names.find_map(|name| properties.get(name)))
        .unwrap_or(&Value::Null)
}
