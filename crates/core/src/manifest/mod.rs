//! Config Connector objects, and the YAML that holds them.

mod ambiguity;
pub mod grouped;
pub mod lines;
pub mod names;
pub mod patch;
pub mod read;
pub mod read_back;
mod scalars;
pub mod write;

use std::borrow::Cow;

use serde_json::{Value, json};
use tf2kcc_catalog::grouping::GROUPING;
use tf2kcc_catalog::model::{Field, Mapping, Parent};

use crate::model::name::Name;

pub const DELETION_POLICY: &str = "cnrm.cloud.google.com/deletion-policy";
pub const STATE_INTO_SPEC: &str = "cnrm.cloud.google.com/state-into-spec";
pub const CONFLICT_POLICY: &str = "cnrm.cloud.google.com/management-conflict-prevention-policy";
/// The one label that adoption adds.
pub const MANAGED_LABEL: &str = "managed-by-cnrm";

/// One object, as parsed from text.
#[derive(Clone, Debug)]
pub struct Object {
    pub json: Value,
    /// Which document of its file it is, and which item if that is a `List`.
    pub document: usize,
    pub item: Option<usize>,
    /// For one grant of a policy, which stands here as an object of its own: its binding and member.
    pub grant: Option<[usize; 2]>,
}

impl Object {
    pub fn new(json: Value) -> Self {
        Self { json, document: 0, item: None, grant: None }
    }

    pub fn kind(&self) -> &str {
        self.json["kind"].as_str().unwrap_or_default()
    }

    /// The kind of the object that is in the file.
    pub fn stored_kind(&self) -> &str {
        if self.grant.is_some() { &GROUPING.policy.kind } else { self.kind() }
    }

    pub fn api_version(&self) -> &str {
        self.json["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> Name {
        let text = |key: &str| self.json["metadata"][key].as_str().map(str::to_owned);
        Name { namespace: text("namespace"), name: text("name").unwrap_or_default() }
    }

    pub fn annotation(&self, key: &str) -> &Value {
        &self.json["metadata"]["annotations"][key]
    }

    pub fn spec(&self) -> &Value {
        &self.json["spec"]
    }

    /// The value of a top-level field, after the defaults that Config Connector's webhooks fill in.
    pub fn identity_value(&self, mapping: &Mapping, field: &Field) -> Option<Cow<'_, Value>> {
        let is = |other: &Field| std::ptr::eq(field, other);
        let name = &self.json["metadata"]["name"];
        let stated = match () {
            () if mapping.annotations.iter().any(is) => self.annotation(&field.name),
            () if mapping.object_name.iter().any(is) => name,
            () => &self.spec()[&field.name],
        };
        let has_parent = || Parent::ALL.iter().any(|parent| !self.spec()[parent.field()].is_null());
        match field.name.as_str() {
            _ if !stated.is_null() => Some(Cow::Borrowed(stated)),
            "resourceID" if !mapping.server_generated_id => Some(Cow::Borrowed(name)),
            "projectRef" if !has_parent() => {
                let project = self.annotation("cnrm.cloud.google.com/project-id").as_str()?;
                Some(Cow::Owned(json!({"external": project})))
            }
            _ => None,
        }
    }
}
