//! What a run found. Its serialised form is `report.json`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_catalog::evidence::Evidence;

use crate::model::finding::{Finding, Location, Verdict};
use crate::model::ledger::{Phase, ReleaseOutlook};
use crate::model::plan::Plan;
use crate::model::rehearsal::RehearsalSummary;

pub const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    /// The Config Connector release that hazards were judged for.
    pub kcc_version: String,
    pub sources: Vec<SourceSummary>,
    pub resources: Vec<Entry>,
    /// The Kubernetes Secrets that the manifests refer to.
    pub secrets: Vec<NeededSecret>,
    /// Resources that Terraform has forgotten, and that only the ledger still knows.
    pub released: Vec<Entry>,
    /// The settings' `[[accept]]` entries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub acceptances: Vec<AcceptanceUse>,
    /// For the formats that show it. `tf2kcc plan` has it as JSON.
    #[serde(skip)]
    pub plan: Option<Plan>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AcceptanceUse {
    pub code: String,
    pub reason: String,
    /// Whether it holds whatever the values are.
    pub policy: bool,
    pub covered: Vec<CoveredResource>,
    /// Why it matches nothing, unless it is for resources that this run has not judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unused: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CoveredResource {
    pub source: String,
    pub address: String,
}

impl Report {
    /// This run's resources, and then those that only the ledger knows.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.resources.iter().chain(&self.released)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text as keys") + "\n"
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SourceSummary {
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Where its code is, if that was given. Relative to the output folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terraform_dir: Option<String>,
    /// Known where its code is, given or not. The ledger stores it.
    #[serde(skip)]
    pub release: Option<ReleaseOutlook>,
}

/// One managed instance or live resource, or a manifest that matches none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub source: String,
    pub address: String,
    #[serde(rename = "type")]
    pub terraform_type: String,
    /// The module's address, keys included; empty in the root module.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub module: String,
    /// Config Connector's name for the service, such as `storage`; empty if there is none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub service: String,
    pub verdict: Verdict,
    /// How far the handover has come. Without objects there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// What the verdict rests on: the weakest of its objects'. Without objects there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// Only in the report of a rehearsal, for the resources that it tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rehearsal: Option<RehearsalSummary>,
    pub objects: Vec<ObjectSummary>,
    pub findings: Vec<Finding>,
    /// Where the `resource` block is, if the Terraform directory was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_at: Option<Location>,
    /// What GCP calls it, the ID first. Filled only for the reports that show it.
    #[serde(skip)]
    pub cloud_names: Vec<String>,
}

impl Entry {
    /// Whether its objects belong in `manifests/`: it is `equal`, or every finding is accepted.
    pub fn is_ready(&self) -> bool {
        matches!(self.verdict, Verdict::Equal | Verdict::Review)
            && !self.findings.iter().any(Finding::holds_back)
    }

    /// Whether nothing but a read of GCP stands between it and `manifests/`.
    pub fn awaits_refresh(&self) -> bool {
        self.verdict == Verdict::Review && Finding::await_refresh(&self.findings)
    }

    /// For an entry of a run's own: whether a state has it although it is in the cluster.
    pub fn has_two_owners(&self) -> bool {
        self.is_under_way() && !self.address.starts_with("//")
    }

    /// Whether its handover has begun.
    pub fn is_under_way(&self) -> bool {
        self.phase > Some(Phase::Generated)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectSummary {
    pub kind: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Relative to the output folder, with forward slashes.
    pub file: String,
    /// The line of `file` where the object starts, from 1.
    pub line: usize,
    /// Source and manifest side by side. Filled only for the reports that show them.
    #[serde(skip)]
    pub fields: Vec<FieldRow>,
}

/// One value of the source or the manifest. Secrets are already redacted.
#[derive(Clone, Debug)]
pub struct FieldRow {
    /// The path in the source, such as `lifecycle_rule[0].action.type`; empty if there is none.
    pub attribute: String,
    pub source_value: Option<Value>,
    /// The path in the manifest, such as `spec.lifecycleRule[0].action.type`; empty if there is none.
    pub field: String,
    pub manifest_value: Option<Value>,
    pub outcome: RowOutcome,
    /// For a reference by name: the object that it points at, as `Kind/name`.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowOutcome {
    Same,
    /// The same, and written although it is a default, a zero or only implied by the source.
    MadeExplicit,
    /// Omitted for a reason in the catalog.
    LeftAlone,
    Differs,
    /// It is in a Secret, or the source does not say what the resource has.
    NotCompared,
    NotExpressible,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NeededSecret {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    pub key: String,
    /// The address of the resource that needs it, and the field that refers to it.
    pub address: String,
    pub field: String,
}

impl NeededSecret {
    /// As `namespace/name`, if it has a namespace.
    pub fn full_name(&self) -> String {
        let parts: Vec<&str> =
            self.namespace.iter().chain([&self.name]).map(String::as_str).collect();
        parts.join("/")
    }
}

/// A key of a Kubernetes Secret, in clear. Only `--write-secrets` writes one.
pub struct SecretValue {
    pub namespace: Option<String>,
    pub name: String,
    pub key: String,
    pub value: String,
}
