//! `DIR/tf2kcc.lock`: what the folder holds, where it came from, and how far each handover is.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::hint::hinted;
use crate::model::name::Name;

pub const FILE_NAME: &str = "tf2kcc.lock";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    /// Of the kustomization that tf2kcc wrote.
    #[serde(default)]
    pub kustomization_digest: String,
    /// By the source's name.
    pub sources: BTreeMap<String, SourceRecord>,
    /// By the cloud resource's identity. Each has one object.
    pub resources: BTreeMap<String, Record>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceRecord {
    /// What `--state` would take: a `gs://` URL, or a path relative to the output folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terraform_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Who manages it today. An IAM binding owns several records; a dataset and its grants share one.
    pub owners: Vec<Owner>,
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    /// Relative to the output folder, with forward slashes.
    pub file: String,
    /// Of the text that tf2kcc wrote. A file with another digest has been edited.
    pub file_digest: String,
    /// Of the source's values that the object states.
    pub source_digest: String,
    pub phase: Phase,
    /// From `Applied` on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// What references to this object resolve from, kept for when no state has it any more.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exports: BTreeMap<String, String>,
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
    #[serde(rename = "type")]
    pub terraform_type: String,
    /// The `id` in the state; a live resource has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// From `Applied` on, the file is the user's: tf2kcc never rewrites or removes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Generated,
    Applied,
    Adopted,
    Released,
}

impl Record {
    pub fn object_name(&self) -> Name {
        Name { namespace: self.namespace.clone(), name: self.name.clone() }
    }

    pub fn is_released(&self) -> bool {
        self.phase == Phase::Released
    }
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            version: VERSION,
            kustomization_digest: String::new(),
            sources: BTreeMap::new(),
            resources: BTreeMap::new(),
        }
    }
}

impl Ledger {
    /// Gives an empty ledger for a folder that has none.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = crate::files::read_text(&path)?;
        Self::parse(&text).with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = |error: serde_json::Error| {
            hinted(error.to_string(), "restore it from Git, or resolve its merge conflict")
        };
        let Versioned { version } = serde_json::from_str(text).map_err(damaged)?;
        if version != VERSION {
            return Err(hinted(
                format!("it has format version {version}, and this tf2kcc reads version {VERSION}"),
                "upgrade tf2kcc",
            ));
        }
        let ledger: Self = serde_json::from_str(text).map_err(damaged)?;
        let inside = |file: &str| {
            Path::new(file).components().all(|part| matches!(part, std::path::Component::Normal(_)))
        };
        match ledger.resources.values().find(|record| !inside(&record.file)) {
            Some(record) => Err(hinted(
                format!("it names {:?}, which is outside the folder", record.file),
                "restore it from Git",
            )),
            None => Ok(ledger),
        }
    }

    pub fn set_phase(&mut self, resource: &str, phase: Phase) {
        if let Some(record) = self.resources.get_mut(resource) {
            record.phase = phase;
            record.placement.take_if(|_| phase == Phase::Generated);
        }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        crate::files::write_json(&folder.join(FILE_NAME), self)
    }
}
