//! What an edit of manifests will do in Google Cloud.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::finding::{Finding, Location, Severity};
use super::rehearsal::RehearsalOutcome;

pub const VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Diff {
    pub version: u32,
    pub kcc_version: String,
    pub from_kcc_version: String,
    /// Those that change, or have a finding.
    pub objects: Vec<ObjectDiff>,
    /// What could not be followed.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ObjectDiff {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub action: Action,
    /// For an object that goes, its place on the old side.
    pub location: Location,
    pub fields: Vec<FieldEdit>,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rehearsal: Option<EditRehearsal>,
    /// The old and the new object, secrets and all.
    #[serde(skip)]
    pub manifests: [Option<Value>; 2],
}

/// What the user's own controller did with the new side, once it had adopted the old.
#[derive(Debug, Serialize)]
pub struct EditRehearsal {
    pub outcome: RehearsalOutcome,
    /// The paths of `writes`.
    pub changes: BTreeSet<String>,
    pub writes: Vec<FieldWrite>,
    /// What the old side makes it write already.
    pub drift: Vec<FieldWrite>,
    /// Why it failed or was not judged, or the request that creates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<semver::Version>,
    /// Whether it `fails` at the API server or the webhook already.
    #[serde(skip)]
    pub is_refused: bool,
}

#[derive(Debug, Serialize)]
pub struct FieldWrite {
    /// In the API's spelling, without indexes; or an action, such as `(resize)`.
    pub path: String,
    pub live: Value,
    pub sent: Value,
    /// The path of the edit that it carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    /// The object goes, and its resource stays.
    Abandon,
    Delete,
    None,
}

#[derive(Debug, Serialize)]
pub struct FieldEdit {
    pub path: String,
    pub old: Option<Value>,
    pub new: Option<Value>,
    #[serde(flatten)]
    pub prediction: Prediction,
    /// What was expected, where a rehearsal has then decided the effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted: Option<Effect>,
    pub line: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    pub effect: Effect,
    pub basis: Basis,
    /// Whether it is `ignored`, and GCP has what the manifest means all the same.
    pub harmless: bool,
    pub cause: String,
    /// The edit that works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// Of two edits in one value, the later of these tells what becomes of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Ignored,
    Unknown,
    Applied,
    Fails,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The user's own controller did this with this very edit.
    Rehearsed,
    /// The real controller and webhook did this with the same edit of the same field.
    Observed,
    /// The CRD or the webhook's source says so.
    Schema,
    /// It is the habit of the controller's family.
    Rule,
    None,
}

impl Action {
    pub const ALL: [Self; 5] =
        [Self::Create, Self::Update, Self::Abandon, Self::Delete, Self::None];

    pub fn name(self) -> &'static str {
        ["create", "update", "abandon", "delete", "none"][self as usize]
    }
}

impl Effect {
    pub fn name(self) -> &'static str {
        ["ignored", "unknown", "applied", "fails", "refused"][self as usize]
    }
}

impl Prediction {
    pub fn new(effect: Effect, basis: Basis, cause: impl Into<String>) -> Self {
        Self { effect, basis, harmless: false, cause: cause.into(), fix: None }
    }

    pub fn harmless(cause: &str) -> Self {
        Self { harmless: true, ..Self::new(Effect::Ignored, Basis::Rule, cause) }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn is_clean(&self) -> bool {
        self.harmless || matches!(self.effect, Effect::Applied | Effect::Unknown)
    }
}

impl ObjectDiff {
    pub fn is_clean(&self) -> bool {
        self.action != Action::Delete
            && self.fields.iter().all(|field| field.prediction.is_clean())
            && self.findings.iter().all(|finding| finding.severity == Severity::Note)
    }

    /// As in `StorageBucket shop/logs`.
    pub fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
        format!("{} {namespace}{}", self.kind, self.name)
    }
}

impl Diff {
    /// Whether each edit does what it says and nothing else, and no resource is deleted.
    pub fn is_clean(&self) -> bool {
        self.objects.iter().all(ObjectDiff::is_clean)
    }
}
