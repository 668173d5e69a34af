//! One value of a manifest, beside the source's.

use serde_json::Value;
use tf2kcc_catalog::model::{Field, Reason};

use crate::model::finding::{Code, Finding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    /// Omitted for a reason in the catalog.
    LeftAlone,
    /// The source has a value that should be stated, and the manifest has none.
    Omitted,
    Differs,
    /// The same, but the catalog has a reason to omit it.
    Unwanted(Reason),
    /// The manifest has a value, or the controller a default, and the source does not say.
    Unknown,
    /// A reference by name that leads nowhere, or out of `manifests/`.
    Unresolved,
    /// A reference by name to what never publishes the value.
    Unpublished,
    SecretReference,
    /// The same, but a secret in plain text.
    PlainSecret,
    /// A part of the source's value that the field has no place for.
    Lost,
}

pub struct Leaf<'a> {
    pub field: &'a Field,
    pub relation: Relation,
    pub path: String,
    pub attribute: String,
    pub source: Option<Value>,
    pub manifest: Option<Value>,
    pub in_list: bool,
    pub identity: bool,
    /// For a reference by name: `Kind/name`.
    pub target: Option<String>,
}

impl Leaf<'_> {
    pub fn finding(&self, code: &Code, message: impl Into<String>) -> Finding {
        Finding::new(code, message)
            .at(&self.path)
            .values(self.source.clone(), self.manifest.clone())
    }
}
