//! The order in which an estate is handed over, and what that needs. `plan --format json` prints it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::ledger::ReleaseOutlook;

#[derive(Debug, Serialize)]
pub struct Plan {
    pub version: u32,
    pub waves: Vec<PlannedWave>,
    /// Each holds states that depend on each other, and so share a wave.
    pub cycles: Vec<Vec<String>>,
    pub needs: Needs,
    /// What no manifest holds, by its type.
    pub staying: Vec<Staying>,
    /// Files that do not hold the object that the ledger has for them. The plan lacks what they refer to.
    pub unread: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct PlannedWave {
    pub sources: Vec<String>,
    /// In the order of `sources`.
    pub states: Vec<PlannedState>,
    pub needs: Needs,
}

/// The counts are of cloud resources.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PlannedState {
    pub source: String,
    pub ready: usize,
    /// In `review/` or `blocked/`.
    pub open: usize,
    pub handed_over: usize,
    /// The states that it refers to or reads.
    pub after: BTreeSet<String>,
    /// The states that it reads, and that are no sources of the folder.
    pub reads_elsewhere: BTreeSet<String>,
    /// None if its code is not known.
    pub release: Option<ReleaseOutlook>,
    /// Whether nothing needs Terraform once all that can be handed over is released. None for a
    /// reading of GCP, and for a state that was last migrated by an earlier version.
    pub can_be_retired: Option<bool>,
    /// By type: how many instances need Terraform.
    pub kept_by: BTreeMap<String, usize>,
    /// The states that stay, and read its outputs.
    pub read_by: BTreeSet<String>,
}

/// The instances of one type that stay behind.
#[derive(Debug, Serialize)]
pub struct Staying {
    #[serde(rename = "type")]
    pub terraform_type: String,
    pub count: usize,
    pub sources: BTreeSet<String>,
    pub reason: String,
    pub way_out: String,
    /// Whether it needs Terraform.
    pub keeps_state: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Needs {
    pub apis: BTreeSet<String>,
    pub roles: BTreeSet<String>,
    /// By what they are granted on, such as `projects/acme`, or else [`UNKNOWN_PLACE`] or
    /// [`UNKNOWN_ORGANIZATION`].
    pub roles_by_place: BTreeMap<String, BTreeSet<String>>,
    pub kinds_without_role: BTreeSet<String>,
    /// What the roles are for.
    pub permissions: BTreeSet<String>,
    pub namespaces: BTreeSet<String>,
    pub workload_identity: Vec<WorkloadIdentity>,
    /// How many objects go where `handover --namespace` says.
    pub objects_without_namespace: usize,
    /// Each is `NAMESPACE/NAME`, or the name alone.
    pub secrets: BTreeSet<String>,
}

/// The grant on Config Connector's Google account that lets a namespace's controller use it.
#[derive(Debug, Serialize)]
pub struct WorkloadIdentity {
    /// None for the one that `handover --namespace` names.
    pub namespace: Option<String>,
    pub role: &'static str,
    pub member: String,
}

pub const WORKLOAD_IDENTITY_USER: &str = "roles/iam.workloadIdentityUser";
pub const UNKNOWN_PLACE: &str = "unknown";
pub const UNKNOWN_ORGANIZATION: &str = "organizations/unknown";
