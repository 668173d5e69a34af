//! All that a tree holds, for a rehearsal.

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::tree::{Layout, Placed, Tree};
use crate::manifest::{Object, read};
use crate::model::finding::Location;

const KINDS_BESIDE: [&str; 3] = ["ConfigConnector", "Namespace", "Secret"];

pub struct Inventory {
    /// As the kustomizations build them.
    pub resources: Vec<(Object, Location)>,
    /// At least the Namespaces, the Secrets and Config Connector's settings, as their files have them.
    pub others: Vec<Value>,
}

impl Inventory {
    pub fn of(tree: &Tree) -> Result<Self> {
        let located = |it: Placed| {
            let location = it.locate(tree, "");
            (it.object, location)
        };
        let resources = Layout::of(tree).objects(&|_| true)?.into_par_iter().map(located).collect();
        let texts = tree
            .files
            .par_iter()
            .map(|it| it.1)
            .filter(|text| KINDS_BESIDE.iter().any(|kind| text.contains(kind)));
        // Another tool's template is no concern here.
        let objects = texts.flat_map(|text| read::objects(text).unwrap_or_default());
        Ok(Self {
            resources,
            others: objects.map(|it| it.json).filter(|it| !read::is_resource(it)).collect(),
        })
    }
}
