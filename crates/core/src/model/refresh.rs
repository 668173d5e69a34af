//! What `--refresh` has learnt of a resource, as the ledger keeps it for later runs.

use serde::{Deserialize, Serialize};

use crate::model::finding::Finding;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefreshResult {
    /// A digest of the state's settings, without their secrets. The result holds while they stay.
    pub state: String,
    /// From the state's settings to GCP's. It holds no secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patch: Vec<json_patch::PatchOperation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}
