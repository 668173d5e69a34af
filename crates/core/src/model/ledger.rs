//! `DIR/tf2kcc.lock`: what the folder holds, where it came from, and how far each handover is.
//!
//! `output::ledger_file` reads and writes it, and fills in the members that the file leaves out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tf2kcc_catalog::grouping::GROUPING;

use crate::model::name::Name;
use crate::model::refresh::RefreshResult;
use crate::model::rehearsal::RehearsalRecord;

pub const FILE_NAME: &str = "tf2kcc.lock";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Of what the root kustomization has besides the records' files; see `output::authorship`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kustomization_digest: String,
    #[serde(default, skip_serializing_if = "Scaffolding::is_unused")]
    pub scaffolding: Scaffolding,
    /// By the source's name.
    pub sources: BTreeMap<String, SourceRecord>,
    /// By the cloud resource's identity. Each has one object, which the grants of a policy share.
    #[serde(skip_serializing)]
    pub resources: BTreeMap<String, Record>,
    /// By the source's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub releases: BTreeMap<String, ReleaseRecord>,
}

/// What tf2kcc writes for Kustomize, besides the list in `manifests/kustomization.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaffolding {
    /// Whether each folder of `manifests/` has a kustomization of its own.
    pub units: bool,
    /// Whether the kustomizations state the namespaces that objects were handed over to.
    pub namespaces: bool,
    /// Of the files that hold no object of their own, by path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
}

impl Scaffolding {
    fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

/// What the plan check must know of a state's release, besides the phases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleaseRecord {
    /// What leaves without a handover: by its address, its `id` unless that may be a secret.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub forgotten: BTreeMap<String, Option<String>>,
    /// The addresses that the last run has refused.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub refused: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceRecord {
    /// What `--state` would take: a `gs://` URL, or a path relative to the output folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    /// Tells an older copy of the state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terraform_version: Option<String>,
    /// The states that it reads through `terraform_remote_state`: each one's name, or else its place.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub reads: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<ReleaseOutlook>,
    /// Of a state, by type: how many of its instances own no record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staying: Option<BTreeMap<String, usize>>,
}

/// What the last `migrate` foretold of a state's release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleaseOutlook {
    /// Where its code is, relative to the output folder.
    pub directory: String,
    /// Empty if nothing was ready, or the code could not be read.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// Whether Terraform can release all that is ready.
    #[serde(rename = "whole")]
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub phase: Phase,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    /// Relative to the output folder, with forward slashes.
    pub file: String,
    /// Of the text that tf2kcc wrote. A file with another digest has been edited.
    pub file_digest: String,
    /// Who manages it today. An IAM binding owns several records; a dataset and its grants share one.
    pub owners: Vec<Owner>,
    /// Why it may not be handed over, where the place of its file does not say so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// From `Applied` on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rehearsal: Option<RehearsalRecord>,
    /// Whether only a read of GCP keeps it in `review/`, so that a handover may take it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_refresh: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refresh: Option<Box<RefreshResult>>,
    /// Its block's `ignore_changes`, for the runs that do not know the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<Vec<String>>,
    /// The attributes in use that have no field, and that an edit of the manifest can erase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unheld: Option<Vec<String>>,
    /// What references to this object resolve from, kept for when no state has it any more.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exports: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hold {
    /// It has an open finding, and its file is in `manifests/` or its policy has been.
    Findings,
    /// `handover` has verified it against GCP, and moved it to `review/`.
    Verification,
    /// `handover` has moved it to `review/` for another cause.
    Handover,
}

impl Hold {
    pub fn is_of_handover(self) -> bool {
        self != Self::Findings
    }

    /// Whether it keeps the object out of `manifests/` in a run that finds nothing wrong.
    pub fn stands(self, has_read_gcp: bool) -> bool {
        self == Self::Handover || (self == Self::Verification && !has_read_gcp)
    }
}

/// Where an object was handed over to, so that no later run looks for it elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    /// The API server's address.
    pub cluster: String,
    pub namespace: String,
    /// Whether another tool applies it.
    pub gitops: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Owner {
    /// A key of [`Ledger::sources`].
    pub source: String,
    /// The Terraform instance address, or the full resource name.
    pub address: String,
    #[serde(rename = "type", default, skip_serializing_if = "String::is_empty")]
    pub terraform_type: String,
    /// The `id` in the state; a live resource has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// From the release's edit on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forgetting: Option<Forgetting>,
    /// Whether its state was seen without it, although no release made it forget.
    #[serde(rename = "left", default, skip_serializing_if = "std::ops::Not::not")]
    pub has_left: bool,
}

/// How far an owner's release is. `model::forgetting` moves it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Forgetting {
    /// The code asks Terraform to forget it.
    Asked,
    /// Its state was seen without it after that.
    Seen,
}

impl Owner {
    /// Whether it is an instance in a state, and not a resource that was read from GCP.
    pub fn is_terraform(&self) -> bool {
        !self.address.starts_with("//")
    }
}

/// From `Applied` on, the file is the user's: tf2kcc never rewrites or removes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Generated,
    Applied,
    Adopted,
    /// Every state that had it was seen to forget it.
    Released,
}

impl Record {
    pub fn object_name(&self) -> Name {
        Name { namespace: self.namespace.clone(), name: self.name.clone() }
    }

    /// Whether its object stands for other cloud resources too, as a policy does for its grants.
    pub fn is_shared(&self) -> bool {
        self.kind == GROUPING.policy.kind
    }

    /// The namespace that its object is in although its file states none.
    pub fn pin(&self) -> Option<&str> {
        Some(&self.placement.as_ref().filter(|_| self.namespace.is_none())?.namespace)
    }

    pub fn is_released(&self) -> bool {
        self.phase == Phase::Released
    }
}

/// The records of one object: one, or the grants of a policy. Each comes with its identity.
pub type ObjectRecords<'a> = Vec<(&'a String, &'a Record)>;

impl Ledger {
    pub fn by_object(&self) -> Vec<ObjectRecords<'_>> {
        let (mut objects, mut policies) = (Vec::<ObjectRecords>::new(), BTreeMap::new());
        for (identity, record) in &self.resources {
            let mut position = objects.len();
            if record.is_shared() {
                let name = (&record.file, &record.namespace, &record.name);
                position = *policies.entry(name).or_insert(position);
            }
            objects.resize_with(objects.len().max(position + 1), Vec::new);
            objects[position].push((identity, record));
        }
        objects
    }

    pub fn set_phase(&mut self, resource: &str, phase: Phase) {
        if let Some(record) = self.resources.get_mut(resource) {
            record.phase = phase;
            if phase == Phase::Generated {
                record.placement = None;
                record.owners.iter_mut().for_each(|owner| owner.forgetting = None);
            }
        }
    }
}
